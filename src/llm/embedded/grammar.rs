//! A finite grammar over tokens: the replies that are allowed, each with a prior weight.

/// The replies that still fit what has been written.
pub struct Grammar {
    /// Each one's position among all, its tokens and its weight.
    live: Vec<(usize, Vec<u32>, f32)>,
    written: usize,
}

impl Grammar {
    /// Every reply ends with the same token, which is nowhere else in it. Weights are logarithms.
    pub fn new(replies: Vec<Vec<u32>>, weights: impl Iterator<Item = f32>) -> Self {
        let live = replies
            .into_iter()
            .zip(weights)
            .enumerate()
            .map(|(position, (tokens, weight))| (position, tokens, weight));
        Self { live: live.collect(), written: 0 }
    }

    /// The position and length of the reply, once no other fits.
    pub fn settled(&self) -> Option<(usize, usize)> {
        let (position, tokens, _) = self.live.first()?;
        self.live.iter().all(|(_, other, _)| other == tokens).then_some((*position, tokens.len()))
    }

    /// Each token that may come next, with the weight of the best reply that it leads to.
    pub fn next_tokens(&self) -> Vec<(u32, f32)> {
        let mut next: Vec<(u32, f32)> =
            self.live.iter().map(|(_, tokens, weight)| (tokens[self.written], *weight)).collect();
        next.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        next.dedup_by_key(|(token, _)| *token);
        next
    }

    /// The next token of each reply that still fits.
    pub fn upcoming(&self) -> impl Iterator<Item = u32> {
        self.live.iter().map(|(_, tokens, _)| tokens[self.written])
    }

    pub fn advance(&mut self, token: u32) {
        self.live.retain(|(_, tokens, _)| tokens[self.written] == token);
        self.written += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tokens_that_lead_to_a_reply_are_allowed() {
        let mut grammar =
            Grammar::new(vec![vec![5, 0], vec![5, 7, 0], vec![5, 7, 8, 0]], [-1.0, -3.0, -2.0].into_iter());
        assert_eq!(grammar.next_tokens(), [(5, -1.0)]);
        grammar.advance(5);
        assert_eq!((grammar.next_tokens(), grammar.settled()), (vec![(0, -1.0), (7, -2.0)], None));
        grammar.advance(7);
        grammar.advance(0);
        assert_eq!(grammar.settled(), Some((1, 3)));
    }
}

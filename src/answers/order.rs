//! Which of some things came first or last, or in what order, by their spans.

use crate::moments::Span;
use crate::query::words;

/// A span with this share of the best one's score is about as good.
const AS_GOOD: f32 = 0.7;

/// The spans that are about as good as the best, which is the first.
pub(super) fn clear(spans: &[Span]) -> impl Iterator<Item = &Span> {
    spans.iter().filter(|span| span.score >= AS_GOOD * spans[0].score)
}

/// The things that an option lists in order: "a hen, then a goat".
pub(super) fn steps(option: &str) -> Vec<String> {
    let words = words(&option.replace([',', ';', '>', '→'], " then "));
    let steps = words.split(|word| ["then", "followed", "before"].contains(&word.as_str())).map(|step| {
        let is_filler =
            |word: &&String| ["and", "by", "first", "last", "next", "finally"].contains(&word.as_str());
        step.iter().filter(|word| !is_filler(word)).cloned().collect::<Vec<_>>().join(" ")
    });
    let steps: Vec<String> = steps.filter(|step| !step.is_empty()).collect();
    if steps.is_empty() { vec![option.to_owned()] } else { steps }
}

/// How well each option answers a question of order, given the spans of each thing.
pub(super) fn order<'s>(
    wants_last: bool,
    options: &[Vec<String>],
    of: impl Fn(&str) -> &'s [Span],
) -> Vec<f32> {
    let there = |thing: &str| of(thing).first().map_or(0.0, |span| span.score);
    let surest = options.iter().flatten().map(|thing| there(thing)).fold(1e-6, f32::max);
    // Judged against the surest, since an option may be worded badly and still be there.
    let belief = |thing: &str| (3.0 * there(thing) / surest).min(1.0);
    let start = |thing: &str| clear(of(thing)).map(|span| span.start_s).fold(f64::INFINITY, f64::min);
    let end = |thing: &str| clear(of(thing)).map(|span| -span.end_s).fold(f64::INFINITY, f64::min);
    let lateness = |thing: &str| if wants_last { end(thing) } else { start(thing) };
    let odds = |steps: &Vec<String>| {
        let faults: f32 = match &steps[..] {
            [only] => {
                let rivals = options.iter().map(|steps| &steps[0]);
                rivals.filter(|rival| lateness(rival) < lateness(only)).map(|rival| belief(rival)).sum()
            }
            _ => steps.windows(2).filter(|pair| start(&pair[0]) > start(&pair[1])).count() as f32,
        };
        steps.iter().map(|thing| (belief(thing) + 0.01).ln()).sum::<f32>() - faults
    };
    options.iter().map(odds).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answers::state::best_of;

    #[test]
    fn order_is_judged_among_what_is_there() {
        let span = |start_s: f64, score| vec![Span { start_s, end_s: start_s + 2.0, score, heard: false }];
        let found = [
            ("hen", span(4.0, 0.9)),
            ("goat", span(2.0, 0.6)),
            ("yak", span(0.0, 0.02)),
            ("cart", span(8.0, 0.9)),
        ];
        let of = |thing: &str| &found.iter().find(|(name, _)| *name == thing).unwrap().1[..];
        let best = |wants_last, options: [&'static str; 3]| {
            options[best_of(&order(wants_last, &options.map(steps), of)).unwrap()]
        };
        assert_eq!(best(false, ["hen", "yak", "goat"]), "goat");
        assert_eq!(best(true, ["hen", "cart", "goat"]), "cart");
        let lists = ["hen, goat, cart", "First goat, then hen, and finally cart", "cart > hen > goat"];
        assert_eq!(best(false, lists), lists[1]);
    }
}

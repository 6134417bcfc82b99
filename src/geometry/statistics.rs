//! Summaries of noisy measures.

/// `count` of the values in `range`, evenly from its first to its last; the middle one if `count` is 1.
pub fn spread(range: std::ops::Range<usize>, count: usize) -> Vec<usize> {
    let (count, last) = (count.min(range.len()), range.len().saturating_sub(1));
    let step = |at: usize| if count == 1 { last / 2 } else { (at * last + (count - 1) / 2) / (count - 1) };
    (0..count).map(|at| range.start + step(at)).collect()
}

/// The middle value, or 0 of none.
pub fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

pub fn mean(values: impl Iterator<Item = f32>) -> Option<f32> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f32)
}

pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The largest value, or minus infinity of none.
pub fn highest(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(f32::NEG_INFINITY, f32::max)
}

/// The logarithm of the summed odds of some `logits`; of none, it is finite and far below any.
pub fn log_sum_exp(logits: impl IntoIterator<Item = f32>) -> f32 {
    logits.into_iter().map(|logit| f64::from(logit).exp()).sum::<f64>().max(f64::MIN_POSITIVE).ln() as f32
}

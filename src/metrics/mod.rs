//! The benchmarks' measures, as pure functions. Every score is a fraction.

pub mod average_jaccard;
pub mod box_iou;
pub mod hota;
pub mod j_and_f;
pub mod mean_ap;
pub mod ref_avs;
#[cfg(test)]
mod tests;

/// The mean, or `None` of no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The one-to-one `(row, column)` pairs with the largest total gain. A gain that is not finite counts as 0.
pub fn best_assignment(
    rows: usize,
    columns: usize,
    gain: impl Fn(usize, usize) -> f64,
) -> Vec<(usize, usize)> {
    let gains = (0..rows * columns)
        .map(|cell| gain(cell / columns, cell % columns))
        .map(|gain| if gain.is_finite() { gain } else { 0.0 })
        .collect();
    let (rows, columns) =
        lsap::solve(rows, columns, &gains, true).expect("finite gains have a best assignment");
    rows.into_iter().zip(columns).collect()
}

/// Those of the best pairs that gain anything.
pub fn best_pairs(rows: usize, columns: usize, gain: impl Fn(usize, usize) -> f64) -> Vec<(usize, usize)> {
    let gains = Vec::from_iter((0..rows * columns).map(|cell| gain(cell / columns, cell % columns)));
    let mut pairs = best_assignment(rows, columns, |row, column| gains[row * columns + column]);
    pairs.retain(|(row, column)| gains[row * columns + column] > 0.0);
    pairs
}

/// `part / whole`, or 0 where there is no whole.
fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

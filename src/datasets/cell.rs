//! Text that a spreadsheet shows and never evaluates.

/// `text` as a CSV cell's content: with an apostrophe in front if it could be read as a formula.
pub fn guarded(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

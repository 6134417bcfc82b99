//! Splitting a sentence into words.

/// The lower-case words of a text, without the punctuation around them.
pub fn words(text: &str) -> Vec<String> {
    let is_inside = |letter: char| letter.is_alphanumeric() || "-'’".contains(letter);
    let words = text
        .split(|letter| !is_inside(letter))
        .map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(|word| word.to_lowercase().replace('’', "'")).collect()
}

/// Roughly, a word without its inflection.
pub fn stem(word: &str) -> &str {
    let endings = ["wards", "ward", "most", "ing", "est", "ed", "er", "ly", "s"];
    let cut = endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2));
    cut.unwrap_or(word).trim_end_matches(['e', '-'])
}

/// The same, with commas and a possessive's ending as words of their own.
pub fn tokens(text: &str) -> Vec<String> {
    let parted = |word: String| {
        word.strip_suffix("'s").map_or(vec![word.clone()], |owner| vec![owner.into(), "'s".into()])
    };
    let parts = text.split([',', ';']).map(|part| words(part).into_iter().flat_map(parted).collect());
    parts.collect::<Vec<Vec<_>>>().join(&",".to_owned())
}

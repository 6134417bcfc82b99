//! Splitting a sentence into words.

/// So many words of a sentence are read, which fit the encoders' 512 positions.
pub const MOST_WORDS: usize = 48;
const NUMBERS: &str = "zero/no/none/never one/once/single two/twice/both three/thrice four five six seven eight nine ten \
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty";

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

/// In digits or as a word.
pub fn number(word: &str) -> Option<usize> {
    word.parse()
        .ok()
        .or_else(|| NUMBERS.split(' ').position(|names| names.split('/').any(|name| name == word)))
}

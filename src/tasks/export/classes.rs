//! The name of an object's class in a dataset: a plain noun in the singular.

const PEOPLE: &str = "everyone everybody someone somebody anyone anybody who whoever human individual";
const THINGS: &str = "one thing it they them what whatever whichever something anything everything";
/// What may stand before a noun without telling its kind.
const DETERMINERS: &str = "a an the this that these those all both each every some any several many of \
    his her its their two three four five six seven eight nine ten";
const COLLECTIVES: &str = "group pair couple crowd herd flock pack school bunch";
/// Their singular is another thing, or no word.
const WITHOUT_SINGULAR: &str =
    "glasses sunglasses goggles trousers pants jeans shorts scissors clothes bagpipes binoculars headphones";

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s").or(word.strip_suffix('\'')).unwrap_or(word)
}

fn singular(noun: &str) -> String {
    if is_among(WITHOUT_SINGULAR, noun) { noun.to_owned() } else { pluralizer::pluralize(noun, 1, false) }
}

/// From a label that was taken out of a sentence, such as "people" or "everyone's".
pub fn class_name(label: &str) -> String {
    let label = label.to_lowercase().replace('’', "'");
    let all = Vec::from_iter(label.split_whitespace());
    let only_leads = |at: usize| {
        is_among(DETERMINERS, all[at])
            || without_possessive(all[at]) != all[at]
            || (all[at + 1] == "of" && is_among(COLLECTIVES, &singular(all[at])))
    };
    let last = all.len().saturating_sub(1);
    // What is owned is the object, as in "the old man's hat".
    let owned = (0..last).rfind(|&at| without_possessive(all[at]) != all[at]).unwrap_or(0);
    let first = (owned..last).find(|&at| !only_leads(at)).unwrap_or(last);
    let mut words = Vec::from_iter(all[first..].iter().map(|word| without_possessive(word).to_owned()));
    let head = words.iter().position(|word| word == "of").unwrap_or(words.len()).saturating_sub(1);
    if let Some(head) = words.get_mut(head) {
        *head = singular(head);
    }
    match words.join(" ") {
        name if is_among(PEOPLE, &name) => "person".into(),
        name if name.is_empty() || is_among(THINGS, &name) || is_among(DETERMINERS, &name) => "object".into(),
        name => name,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn classes_are_plain_singular_nouns() {
        let cases = "people=person,Everyone’s=person,everyone's faces=face,the old man's hat=hat,men=man,\
            children=child,two sheep=sheep,geese=goose,buses=bus,bus=bus,horses=horse,glasses=glasses,\
            stop signs=stop sign,group of people=person,sheets of paper=sheet of paper,dogs'=dog,ones=object,\
            =object,both=object,knives=knife,dress=dress";
        for (label, class) in cases.split(',').filter_map(|case| case.split_once('=')) {
            assert_eq!(super::class_name(label), class, "{label}");
        }
    }
}

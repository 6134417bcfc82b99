//! The embedded model on its real weights, against transformers' logits.

use serde::Deserialize;

use super::*;

const REFERENCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/references");

#[derive(Deserialize)]
struct Case {
    text: String,
    picture: bool,
    length: usize,
    tokens: Vec<usize>,
    logits: Vec<f32>,
}

/// Gives each case to `check`, with our logits for its next token.
fn each_case(runtime: &Runtime, check: impl Fn(&Case, &[f32])) {
    let model = Embedded::new(runtime, &Cache::off(), 0.0, 0).unwrap();
    // Not compressed again, so that the pixels are those that the peer saw.
    let picture = std::fs::read(format!("{REFERENCES}/frames/0.png")).unwrap();
    for case in
        serde_json::from_slice::<Vec<Case>>(&std::fs::read(format!("{REFERENCES}/smolvlm.json")).unwrap())
            .unwrap()
    {
        let mut message = Turn::text(Role::User, case.text.clone());
        if case.picture {
            message.content.splice(..0, [Content::Text(String::new()), Content::Jpeg(picture.clone())]);
        }
        let (mut context, prompt) = model.prompt(&Prompt::new(vec![message], Form::YesNo, 1)).unwrap();
        assert_eq!(prompt.len() / WIDTH, case.length);
        // In three calls, so that the cache is read after a batch and before a single token.
        let (first, last) = (5 * WIDTH, prompt.len() - WIDTH);
        let logits = [&prompt[..first], &prompt[first..last], &prompt[last..]]
            .map(|part| model.read(&mut context, part).unwrap());
        check(&case, &logits[2]);
    }
}

/// Each kind of CPU rounds 8-bit products in its own way, so the logits themselves have no fixed bound.
#[test]
fn in_8_bits_it_prefers_the_peers_tokens_with_and_without_a_picture() {
    each_case(&Runtime::for_tests(), |case, logits| {
        let mut ranked = Vec::from_iter(0..logits.len());
        ranked.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        assert_eq!(ranked[0], case.tokens[0], "{}", case.text);
        assert!(ranked[..5].iter().all(|token| case.tokens.contains(token)), "{:?}", &ranked[..5]);
    });
}

#[test]
#[ignore = "slow on a CPU; tools/full/graphs runs it"]
fn the_graphs_for_cuda_compute_the_same_on_a_cpu() {
    each_case(&Runtime { cuda_graphs: true, ..Runtime::for_tests() }, |case, logits| {
        let errors =
            case.tokens.iter().zip(&case.logits).map(|(&token, logit)| (logits[token] - logit).abs());
        let worst = crate::geometry::highest(errors);
        println!("{}: the logits differ by at most {worst}", case.text);
        assert!(worst < 0.1);
    });
}

#[test]
fn the_model_itself_chooses_and_a_cached_prefix_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(folder.path(), u64::MAX);
    let model = Embedded::new(&Runtime::for_tests(), &cache, 0.0, 0).unwrap();
    let cities = Form::OneOf(["Rome", "Paris", "Tokyo"].map(|city| (city.to_owned(), 0.0)).to_vec());
    for (country, capital) in [("Japan", "Tokyo"), ("Italy", "Rome")] {
        let turns = [
            (Role::User, "Capital of Spain?".to_owned()),
            (Role::Assistant, "Madrid".to_owned()),
            (Role::User, format!("Capital of {country}?")),
        ];
        let messages = turns.map(|(role, text)| Turn::text(role, text)).to_vec();
        assert_eq!(
            model.reply(&Prompt { shared: 2, ..Prompt::new(messages, cities.clone(), 8) }).unwrap().text,
            capital
        );
    }
    assert_eq!(cache.list().unwrap().iter().find(|used| used.kind == "prompt-prefixes").unwrap().entries, 1);
    assert!(
        !model.vocabulary().unwrap().tokens("<end_of_utterance>").unwrap().contains(&vocabulary::END_OF_TURN)
    );
}

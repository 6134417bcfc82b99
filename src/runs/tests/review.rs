use std::collections::BTreeSet;

use super::*;
use crate::report::{Expected, Run};
use crate::runs::Key;

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn every_golden_has_truth_to_show_for_each_of_its_scores() {
    for case in crate::datasets::tests::goldens::GOLDENS.into_iter().map(Case::golden) {
        let (dataset, scores) = (case.dataset, case.score().unwrap());
        let header = json!({ "dataset": dataset.name(), "splits": scores.splits });
        let run = Run { folder: case.path("run"), header, scores: Value::Null, items: Default::default() };
        let expected = Key::find(&run, Some(&case.path("data"))).unwrap().unwrap().expected;
        let named = expected.iter().flat_map(|(id, it)| {
            if it.score_ids.is_empty() { vec![id.clone()] } else { it.score_ids.clone() }
        });
        let named: BTreeSet<_> = named.collect();
        assert_eq!(
            scores.items.iter().map(|item| &item.id).find(|id| !named.contains(*id)),
            None,
            "{dataset}"
        );

        let shows = |it: &&Expected| {
            let frame = it.frames.iter().flatten().next().map_or(0, |&frame| frame);
            let mask = it.mask.as_ref().map(|mask| mask(frame, Size::new(160, 90)).unwrap());
            mask.is_some_and(|mask| !mask.is_empty()) || it.answer.is_some() || !it.segments.is_empty()
        };
        assert!(2 * expected.values().filter(shows).count() > expected.len(), "{dataset}");
    }
}

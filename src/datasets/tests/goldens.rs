use super::*;

pub const GOLDENS: [&str; 10] = [
    "mevis-v1",
    "mevis-v2",
    "ref-davis17",
    "ref-avs",
    "grounded-qa",
    "mc-qa",
    "object-tracking",
    "point-tracking",
    "action-localisation",
    "sound-localisation",
];

#[track_caller]
fn assert_golden(case: &Case, scores: Result<Scores>) {
    let scores = scores.unwrap();
    let mut flat = scores.flat();
    // These goldens leave out one video's predictions.
    let missing = match case.dataset {
        Dataset::Mevis if scores.version == "v1" => 5,
        Dataset::ActionLocalisation | Dataset::SoundLocalisation => 1,
        _ => 0,
    };
    assert_eq!(flat.remove("missing"), Some(json!(missing)), "{scores}");
    assert_eq!(flat.remove("items"), Some(json!(scores.items.len())));
    let tolerance = if case.dataset == Dataset::RefAvs { 1e-4 } else { 1e-6 };
    for (key, expected) in case.read("expected.json").as_object().unwrap() {
        let found = flat.remove(key).and_then(|found| found.as_f64());
        let is_near = found.is_some_and(|found| (found - expected.as_f64().unwrap()).abs() < tolerance);
        assert!(is_near, "{key} should be {expected} in {scores}");
    }
    assert!(flat.is_empty(), "{flat:?} should not be in {scores}");
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn every_golden_matches() {
    for case in GOLDENS.into_iter().map(Case::golden) {
        assert_golden(&case, case.score());
    }
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn a_run_without_predictions_is_the_worst_case_everywhere() {
    for case in GOLDENS.into_iter().map(Case::golden) {
        case.write("run/run.json", json!({ "settings": { "limit": 0 } }));
        let scores = case.score_at("data", "run").unwrap();
        assert_eq!(scores.missing(), scores.items.len());
        assert!(scores.to_string().contains("--limit 0; the rest count as missing"));
        for key in case.read("expected.json").as_object().unwrap().keys() {
            assert_eq!(scores.flat()[key], f64::from(key == "test_n/S"), "{key} in {scores}");
        }
    }
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn mevis_needs_only_a_splits_folder_and_no_photographs() {
    let case = Case::golden("mevis-v2");
    case.remove("data/valid_u/JPEGImages");
    assert_golden(&case, case.score_at("data/valid_u", "pred"));
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn both_layouts_of_davis_give_the_same_items_and_scores() {
    let case = Case::golden("ref-davis17");
    let items = |root| {
        let split = Split::open(case.dataset, &case.path(root), Some("val")).unwrap().remove(0);
        split.items.into_iter().map(|item| (item.id, item.text, item.frame_stems)).collect::<Vec<_>>()
    };
    assert_eq!(items("data/DAVIS"), items("data/valid"));
    assert_golden(&case, case.score_at("data/DAVIS", "pred"));
    case.remove("data/DAVIS");
    assert_golden(&case, case.score());
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn ref_avs_reads_its_table_as_a_spreadsheet_saves_it() {
    let case = Case::golden("ref-avs");
    let rows = csv::Reader::from_path(case.path("data/metadata.csv")).unwrap().into_records();
    let rows: String =
        rows.map(|row| row.unwrap().iter().collect::<Vec<_>>().join(";") + "\r\n;;;;\r\n").collect();
    case.write("data/metadata.csv", format!("\u{feff}My copy;;;;\r\n\r\nVID;UID;Split;FID;Exp\r\n{rows}"));
    assert_golden(&case, case.score());
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn perception_scores_the_split_that_was_predicted() {
    let case = Case::golden("mc-qa");
    case.write("data/mc_question_train.json", json!({ "other": { "mc_question": [] } }));
    let mut nested = case.read("pred/mc_question_valid_results.json");
    nested.as_object_mut().unwrap().values_mut().for_each(|list| *list = json!({ "mc_question": list }));
    case.write("mine.json", nested);
    assert_golden(&case, case.score_at("data", "mine.json"));
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_truth_of_real_clips_scores_one() {
    let root = shared("clips/dev");
    let (case, mut split) = (Case::new(Dataset::Mevis), Split::open(Dataset::Mevis, &root, None).unwrap());
    let (split, meta) =
        (split.remove(0), super::super::json::read::<Value>(&root.join("meta_expressions.json")).unwrap());
    let dict: Value = super::super::json::read(&root.join("mask_dict.json")).unwrap();
    let item = &split.items[0];
    let id = &meta["videos"][&item.video_id]["expressions"]["0"]["anno_id"][0];
    let rles: Vec<Option<Rle>> = serde_json::from_value(dict[id.to_string()].clone()).unwrap();
    let size = rles.iter().flatten().next().unwrap().mask_size();
    for rle in rles.iter().flatten() {
        assert_eq!(&Rle::encode(&rle.decode().unwrap()), rle);
    }
    let masks =
        rles.iter().map(|rle| Ok(rle.as_ref().map_or(Mask::empty(size), |rle| rle.decode().unwrap())));
    split.write_prediction(&case.path("pred"), item, masks).unwrap();
    let scores = score(case.dataset, &root, &case.path("pred"), None, &Progress::default()).unwrap();
    assert_eq!(json!(scores.items[0])["values"]["J&F"], 1.0);
    assert_eq!((scores.missing(), scores.splits), (split.items.len() - 1, vec!["dev".to_owned()]));
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn a_runs_folder_scores_like_its_predictions() {
    for case in ["mevis-v1", "mc-qa"].into_iter().map(Case::golden) {
        case.write("run/run.json", json!({ "settings": { "limit": null } }));
        fs::rename(case.path("pred"), case.path("run/predictions")).unwrap();
        assert_golden(&case, case.score_at("data", "run"));
        assert_golden(&case, case.score_at("data", "run/predictions"));
    }
}

use super::*;

#[test]
fn dataset_names_forgive_case_and_underscores() {
    for dataset in Dataset::ALL {
        assert_eq!(dataset.to_string().to_uppercase().replace('-', "_").parse::<Dataset>().unwrap(), dataset);
    }
    assert_refused("davis".parse::<Dataset>(), "ref-davis17");
}

#[test]
fn ids_that_are_not_one_name_are_refused() {
    for id in ["../x", "..", ".", "a/b", "a\\b", "/x", "", "a\nb", "a\0", &"x".repeat(300)] {
        let case = Case::tiny(id);
        assert_refused(case.open(None), "meta_expressions.json: the video id");
        for (frame, expression, kind) in [(id, "0", "the frame"), ("0", id, "the expression id")] {
            let video = json!({ "frames": [frame], "expressions": { expression: { "exp": "it" } } });
            case.write("data/dev/meta_expressions.json", json!({ "videos": { "v": video } }));
            assert_refused(case.open(None), kind);
        }
    }
    let case = Case::new(Dataset::RefAvs);
    for uid in ["../x_a_1", ".._a_1", "_a_1", "a/b_c_1", ""] {
        case.write("data/metadata.csv", format!("uid,split,fid,exp\n{uid},test_s,0,it"));
        assert_refused(case.open(None), "cannot be the name");
    }
}

#[test]
fn odd_ids_are_plain_names() {
    for id in ["-abc", "a b", "vidéo", ".hidden"] {
        assert_eq!(Case::tiny(id).score().unwrap().flat()["Final"], 1.0);
    }
}

#[test]
fn a_missing_no_target_item_is_not_right() {
    let case = Case::tiny("v");
    fs::remove_file(case.path("pred/v/1/b.png")).unwrap();
    let flat = json!(case.score().unwrap().flat());
    let expected = json!({ "J": 0.5, "F": 0.5, "J&F": 0.5, "N-acc": 0.0, "T-acc": 1.0, "Final": 0.5, "items": 2, "missing": 1 });
    assert_eq!(flat, expected);
}

#[test]
fn bad_masks_are_counted_and_named() {
    let case = Case::tiny("v");
    image::GrayImage::new(3, 2).save(case.path("pred/v/0/b.png")).unwrap();
    case.write("pred/v/1/a.png", "text");
    let shown = case.score().unwrap().to_string();
    assert!(shown.contains("worst case: 2."), "{shown}");
    assert!(shown.contains("b.png: the mask is 3x2, but must be 8x6"), "{shown}");
    assert!(shown.contains("a.png: cannot be read as a PNG"), "{shown}");
}

#[test]
fn bad_truth_is_refused() {
    let case = Case::tiny("v");
    let rle = |size: [u32; 2], counts: Value| json!({ "size": size, "counts": counts });
    for (dict, words) in [
        (json!([]), "mask_dict.json: invalid type"),
        (json!({}), "lacks id 7"),
        (json!({ "7": [null] }), "has 1 masks"),
        (json!({ "7": [rle([6, 8], json!("1")), null] }), "do not add up"),
        (json!({ "7": [rle([6, 8], json!([-1])), null] }), "list of whole numbers"),
        (json!({ "7": [rle([6, 8], json!([48])), rle([8, 6], json!([48]))] }), "frame 1: the mask is 6x8"),
    ] {
        case.write("data/dev/mask_dict.json", dict);
        assert_refused(case.score(), words);
    }
    let video = json!({ "frames": ["a"], "expressions": { "0": { "exp": "it" } } });
    let named = json!({ "frames": ["a"], "expressions": { "0": { "exp": "none", "anno_id": [] } } });
    case.write("data/dev/meta_expressions.json", json!({ "videos": { "v": video, "w": named } }));
    assert_refused(case.score(), "has no anno_id");
    fs::remove_file(case.path("data/dev/mask_dict.json")).unwrap();
    assert_refused(case.score(), "dev has no truth");
    case.write("data/dev/meta_expressions.json", format!(r#"{{"videos":{{"v":{video},"v":{video}}}}}"#));
    assert_refused(case.score(), "occurs twice");
}

#[test]
fn several_splits_need_a_choice_unless_predictions_make_it() {
    let case = Case::tiny("v");
    copy(&Case::tiny("w").path("data/dev"), &case.path("data/train"));
    assert_refused(case.open(None), "choose with --split: dev, train");
    assert_refused(case.open(Some("test")), "has no split \"test\"; it has dev, train");
    assert_eq!(case.score().unwrap().splits, ["dev"]);
    copy(&case.path("pred/v"), &case.path("pred/w"));
    assert_eq!(case.score().unwrap().flat()["train/J"], 1.0);
}

#[test]
fn a_bad_entry_costs_only_its_own_item() {
    let case = Case::new(Dataset::McQa);
    let questions = [0, 1, 2, 3].map(|id| json!({ "id": id, "options": ["a", "b"], "answer_id": 1 }));
    case.write("data/mc_question_valid.json", json!({ "v": { "mc_question": questions } }));
    let answers = json!([{ "id": 0, "answer_id": "1" }, { "id": 1, "answer_id": 2 }, { "id": 2 }, 5]);
    case.write("pred/mine.json", json!({ "v": answers }));
    assert_eq!(json!(case.score().unwrap().flat()), json!({ "top1": 0.25, "items": 4, "missing": 3 }));
    case.write("pred/mine.json", "{");
    assert_refused(case.score(), "mine.json: EOF");
}

#[test]
fn scoring_stops_when_cancelled() {
    let (case, progress) = (Case::tiny("v"), Progress::default());
    progress.cancel();
    let result = score(case.dataset, &case.path("data"), &case.path("pred"), None, &progress);
    assert!(matches!(result, Err(crate::Error::Interrupted)));
}

#[test]
fn davis_sentences_are_read_despite_their_encoding_and_misspelt_names() {
    let case = Case::new(Dataset::RefDavis17);
    case.write("data/DAVIS/ImageSets/2017/val.txt", "motorbike\r\n\r\n");
    case.write("data/DAVIS/JPEGImages/480p/motorbike/00000.jpg", "");
    let file = |name: &str| format!("data/davis_text_annotations/Davis17_{name}.txt");
    for suffix in ["", "_full_video"] {
        case.write(&file(&format!("annot1{suffix}")), "motor-bike 1 \"café\"\n");
        fs::write(case.path(&file(&format!("annot2{suffix}"))), b"motorbike\t1  \"caf\xe9\"\r\n").unwrap();
    }
    let texts: Vec<_> = case.open(None).unwrap().remove(0).items.into_iter().map(|item| item.text).collect();
    assert_eq!(texts, ["café"; 4]);
    case.write(&file("annot1"), "\nmotorbike one \"it\"");
    assert_refused(case.open(None), "Davis17_annot1.txt: line 2");
    case.write(&file("annot1"), "");
    case.write("data/DAVIS/ImageSets/2017/val.txt", "../x");
    assert_refused(case.open(None), "val.txt: the sequence");
}

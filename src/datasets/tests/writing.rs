use super::*;
use crate::datasets::segmentation::Item;

fn archived(case: &Case, split: &Split) -> (Vec<String>, usize) {
    let absent = split.archive(&case.path("pred"), &case.path("out/all.zip")).unwrap();
    let mut zip = zip::ZipArchive::new(fs::File::open(case.path("out/all.zip")).unwrap()).unwrap();
    zip.extract(case.path("unpacked")).unwrap();
    (zip.file_names().map(|name| name.unwrap().to_string()).collect(), absent)
}

/// Object 1 on the left and object 2 on the right of the one frame of the video `v`.
fn two_objects(dataset: Dataset, expressions: Value) -> Case {
    let case = Case::new(dataset);
    let video = json!({ "frames": ["00005"], "expressions": expressions });
    case.write("data/meta_expressions/valid/meta_expressions.json", json!({ "videos": { "v": video } }));
    fs::create_dir_all(case.path("data/valid/Annotations/v")).unwrap();
    let truth = image::GrayImage::from_fn(8, 6, |x, _| [1 + u8::from(x >= 4)].into());
    truth.save(case.path("data/valid/Annotations/v/00005.png")).unwrap();
    case
}

fn half(item: &Item) -> Mask {
    Mask::from_fn(Size::new(8, 6), |x, _| (x < 4) == (item.text == "left"))
}

#[test]
fn an_unfinished_write_never_counts_as_a_prediction() {
    let case = Case::tiny("v");
    let split = case.open(None).unwrap().remove(0);
    for count in [1, 3] {
        let masks = std::iter::repeat_with(|| Ok(corner())).take(count);
        assert!(split.write_prediction(&case.path("pred"), &split.items[0], masks).is_err());
        assert_eq!(case.score().unwrap().missing(), 1);
    }
    assert_eq!(
        archived(&case, &split),
        (["v/0/a.png", "v/1/a.png", "v/1/b.png"].map(String::from).into(), 1)
    );
}

#[test]
fn youtube_vos_round_trips_and_leaves_out_the_test_videos() {
    let expressions =
        json!({ "0": { "exp": "left", "obj_id": "1" }, "1": { "exp": "right", "obj_id": "2" } });
    let case = two_objects(Dataset::RefYoutubeVos, expressions);
    let mut valid = case.read("data/meta_expressions/valid/meta_expressions.json");
    valid["videos"]["moved"] = valid["videos"]["v"].clone();
    let test = json!({ "videos": { "moved": valid["videos"]["v"] } });
    case.write("data/meta_expressions/test/meta_expressions.json", test);
    case.write("data/meta_expressions/valid/meta_expressions.json", valid);
    let split = case.open(Some("valid")).unwrap().remove(0);
    for item in &split.items {
        split.write_prediction(&case.path("pred"), item, [Ok(half(item))].into_iter()).unwrap();
    }
    assert_eq!(archived(&case, &split).0, ["Annotations/v/0/00005.png", "Annotations/v/1/00005.png"]);
    for predictions in ["pred", "unpacked"] {
        let flat = json!(case.score_at("data/valid", predictions).unwrap().flat());
        assert_eq!(flat, json!({ "J": 1.0, "F": 1.0, "J&F": 1.0, "items": 2, "missing": 0 }));
    }
}

#[test]
fn davis_counts_an_unfinished_object_until_it_finishes() {
    let expression =
        |id: usize| (id.to_string(), json!({ "exp": (["left", "right"][id / 4]), "obj_id": id / 4 + 1 }));
    let case = two_objects(Dataset::RefDavis17, (0..8).map(expression).collect());
    let split = case.open(None).unwrap().remove(0);
    split.assemble(&case.path("pred"), |item| Ok((item.id != "v_1").then(|| vec![half(item)]))).unwrap();
    let flat = case.score().unwrap().flat();
    assert_eq!(json!([flat["missing"], flat["anno_0/J&F"], flat["anno_1/J&F"]]), json!([1, 1.0, 0.5]));
    assert_eq!(archived(&case, &split).0.len(), 4);
    split.assemble(&case.path("pred"), |item| Ok(Some(vec![half(item)]))).unwrap();
    let flat = case.score().unwrap().flat();
    assert_eq!(json!([flat["missing"], flat["J&F"]]), json!([0, 1.0]));
}

#[test]
fn ref_avs_keeps_the_rows_of_a_repeated_uid_apart() {
    let case = Case::new(Dataset::RefAvs);
    case.write(
        "data/metadata.csv",
        "uid,split,fid,exp\n-c_x_1,test_n,0,a\n-c_x_1,test_n,0,b\nc_x_1,TODO,,\nd_x_1,val,0,c",
    );
    let [split] = case.open(None).unwrap().try_into().unwrap();
    let [first, second] = split.items.as_slice() else { panic!("{split:?}") };
    assert_eq!([&first.id, &second.id, &second.video_id], ["-c_x_1", "-c_x_1~2", "-c"]);
    split.write_prediction(&case.path("pred"), first, (0..10).map(|_| Ok(corner()))).unwrap();
    assert_eq!(case.score().unwrap().flat()["test_n/S"], 0.5);

    case.write("run/run.json", "{}");
    copy(&case.path("pred"), &case.path("run/predictions"));
    assert_eq!(case.score_at("data", "run").unwrap().missing(), 1);
    let empty = (0..10).map(|_| Ok(Mask::empty(corner().size())));
    split.write_prediction(&case.path("run/predictions"), second, empty).unwrap();
    assert_eq!(case.score_at("data", "run").unwrap().flat()["test_n/S"], 0.125_f64.sqrt());
}

#[test]
fn palettes_of_fewer_than_eight_bits_keep_their_indices() {
    let case = two_objects(Dataset::RefYoutubeVos, json!({ "0": { "exp": "right", "obj_id": "2" } }));
    let file = fs::File::create(case.path("data/valid/Annotations/v/00005.png")).unwrap();
    let mut encoder = png::Encoder::new(file, 7, 6);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Two);
    encoder.set_palette(&[0; 9]);
    encoder.write_header().unwrap().write_image_data(&[0b0101_0110, 0b1010_1000].repeat(6)).unwrap();
    let split = case.open(None).unwrap().remove(0);
    let mask = Mask::from_fn(Size::new(7, 6), |x, _| x >= 3);
    split.write_prediction(&case.path("pred"), &split.items[0], [Ok(mask)].into_iter()).unwrap();
    assert_eq!(case.score().unwrap().flat()["J&F"], 1.0);
}

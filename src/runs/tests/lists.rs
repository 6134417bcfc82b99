use super::runs::{options, pretend, sentence};
use super::*;
use crate::Job;
use crate::runs::{List, Request, RunFolder, run};

/// The summary's rows. A text that begins with `!` fails.
fn summary(case: &Case, list: &[u8]) -> Result<Vec<String>> {
    let path = case.path("list.csv");
    fs::write(&path, list).unwrap();
    let work = |job: &Job, request: &Request| {
        let text = sentence(request);
        assert_eq!(job.video, case.path("clips/é.mp4"));
        text.strip_prefix('!').map_or_else(|| pretend(job, text), |cause| Err(crate::Error::input(cause)))
    };
    let (list, folder) = (List::read(&path)?, RunFolder::at(&case.path("out"), &path)?);
    run(&list, &folder, &options("0/1"), &work, &Progress::default())?;
    Ok(fs::read_to_string(case.path("out/summary.csv")).unwrap().lines().map(str::to_owned).collect())
}

#[test]
fn a_list_is_read_as_spreadsheets_save_it() {
    let case = Case::new(Dataset::Mevis);
    let clean = summary(&case, "video,text\nclips/é.mp4,\"a dog, brown\"\n".as_bytes()).unwrap();
    let id = clean[1].rsplit(',').nth(5).unwrap();
    assert!(id.starts_with("items/__a_dog__brown_") && case.path("out").join(id).is_dir(), "{id}");
    let wide =
        "\u{feff}video\ttext\r\nclips/é.mp4\ta dog, brown\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    for list in [
        "\u{feff}My clips;;\r\n\r\n;Text ;VIDEO\r\n;;\r\n;a dog, brown; clips/é.mp4\r\n".into(),
        "video|text|task\rclips/é.mp4|a\u{a0}dog,  brown|Segment".into(),
        wide.collect::<Vec<u8>>(),
        "video,text,options,note\nclips/é.mp4,\"a dog, brown\",, north".into(),
        b"sep=;\r\nvideo;text;note\r\nclips/\xe9.mp4;a dog, brown;filmed in the caf\xe9\r\n".into(),
        "video, text, note\nclips/é.mp4,\"a dog, brown\", north".into(),
        "video,text,note\nclips/é.mp4,\"a dog, brown\", north".into(),
    ] {
        let rows = summary(&case, &list).unwrap();
        assert!(rows.len() == 2 && rows[1].contains(id), "{rows:?}");
    }
    assert!(summary(&case, "video,text\nclips\\é.mp4,a dog".as_bytes()).unwrap()[1].contains(",found,1,"));
}

#[test]
fn the_summary_keeps_the_users_columns_as_text() {
    let list = "=who;video;text\n-2,5;clips/é.mp4;absent\n@me;clips/é.mp4;!=1+1\n-2,5;clips/é.mp4;absent";
    let rows = summary(&Case::new(Dataset::Mevis), list.as_bytes()).unwrap();
    assert_eq!(
        rows[0],
        "\u{feff}'=who;video;text;result_status;result_objects;result_folder;result_notes;result_answer;\
         result_confidence;result_close_call;result_corrected"
    );
    assert!(rows[1].starts_with("-2,5;clips/é.mp4;absent;absent;0;items/"), "{rows:?}");
    assert_eq!(rows[2], "'@me;clips/é.mp4;!=1+1;failed;;;'=1+1;;;;");
    assert!(rows[3].ends_with("~2;;;40%;yes;no"), "{rows:?}");
}

#[test]
fn a_doubtful_list_is_refused_before_any_work() {
    let case = Case::new(Dataset::Mevis);
    for (list, words) in [
        (&b"a.mp4,a dog"[..], "no header row with the columns video, text"),
        (b"video,text\n", "no rows"),
        (b"video,text,Text\na,b,c", "several columns named text"),
        (b"video,text\r\n\r\n\r\na.mp4,a dog, brown", "line 4 has 3 cells"),
        (b"video,text\na.mp4,\"a dog\nb.mp4,a cat\n", "line 2 opens a quote"),
        (b"video,text\n,a dog", "line 2 names no video"),
        (b"video,text,task\na.mp4,why?,guess", "unknown task \"guess\""),
        (b"video,text,task,options\na.mp4,why?,ask,so|", "line 2 has one option"),
        (b"video,text,options\na.mp4,why?,so", "line 2 has one option"),
        (b"\xef\xbb\xbfvideo,text\n\xe9.mp4,a dog", "is damaged"),
        (b"video,text,notes\na.mp4,two hens, not the rooster,", "may be more of the text \"two hens\""),
        (b"video,text,notes\na.mp4,two hens, not the rooster", "line 2: \"not the rooster\" may be"),
        (b"video,text,notes\na.mp4,a cow,\na.mp4,two hens,not the rooster,", "line 3: "),
        (b"video, text, notes\na.mp4, \"two hens, not the rooster\"", "no space before them"),
        (b"video,text,options,notes\na.mp4,Which?,tan|red, white", "may be more of the options"),
    ] {
        assert_refused(summary(&case, list), words);
        assert!(!case.path("out").exists());
    }
}

#[test]
fn a_separator_at_the_end_of_every_row_is_no_doubt() {
    let list = "video,text,site\nclips/é.mp4,a dog,north,\nclips/é.mp4,a cat,south,\n";
    let rows = summary(&Case::new(Dataset::Mevis), list.as_bytes()).unwrap();
    assert!(rows[2].starts_with("clips/é.mp4,a cat,south,found,"), "{rows:?}");
}

#[test]
fn a_list_past_each_limit_is_refused() {
    let wide =
        |columns: usize, rows: usize| format!("video,text{}\n{}", ",x".repeat(columns), "a,b\n".repeat(rows));
    for (list, words) in [
        (wide(200_000, 5000), "more than 16384 columns"),
        (wide(10_000, 5000), "more than 2000000 cells"),
        (wide(0, 9 << 20), "larger than 32 MB"),
    ] {
        assert_refused(summary(&Case::new(Dataset::Mevis), list.as_bytes()), words);
    }
}

proptest::proptest! {
    #![proptest_config(crate::geometry::tests::seeded(64))]

    #[test]
    fn a_sentence_is_read_whole_or_refused(text in "[a-z]{1,5}(,? [a-zé\"]{1,5}){0,3}", rest in "(,|,north)?", is_quoted: bool) {
        let (case, quoted) = (Case::new(Dataset::Mevis), format!("\"{}\"", text.replace('"', "\"\"")));
        case.write("list.csv", format!("video,text,notes\na.mp4,{}{rest}\n", if is_quoted { &quoted } else { &text }));
        let path = case.path("list.csv");
        match List::read(&path) {
            Ok(_) => assert_eq!(crate::datasets::sheet::Sheet::read(&path, ["text"]).unwrap().0.rows[0].1[1], text),
            Err(refusal) => assert!(!is_quoted && text.contains(','), "{refusal}"),
        }
    }
}

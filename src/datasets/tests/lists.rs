use super::runs::{options, pretend, sentence};
use super::*;
use crate::Job;
use crate::datasets::run::{List, Request, RunFolder, run};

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
    let id = clean[1].rsplit(',').nth(2).unwrap();
    assert!(id.starts_with("items/__a_dog__brown_") && case.path("out").join(id).is_dir(), "{id}");
    let wide =
        "\u{feff}video\ttext\r\nclips/é.mp4\ta dog, brown\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    for list in [
        "\u{feff}My clips;;\r\n\r\n;Text ;VIDEO\r\n;;\r\n;a dog, brown; clips/é.mp4\r\n".into(),
        "video|text|task\rclips/é.mp4|a\u{a0}dog,  brown|Segment".into(),
        wide.collect::<Vec<u8>>(),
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
        "\u{feff}'=who;video;text;result_status;result_objects;result_folder;result_notes;result_answer"
    );
    assert!(rows[1].starts_with("-2,5;clips/é.mp4;absent;absent;0;items/"), "{rows:?}");
    assert_eq!(rows[2], "'@me;clips/é.mp4;!=1+1;failed;;;'=1+1;");
    assert!(rows[3].ends_with("~2;;"), "{rows:?}");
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
        (b"video,text\n\xe9.mp4,a dog", "not UTF-8"),
    ] {
        assert_refused(summary(&case, list), words);
        assert!(!case.path("out").exists());
    }
}

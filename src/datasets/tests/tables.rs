use super::*;
use crate::datasets::{Format, sheet, table};

#[test]
fn formulas_stay_text() {
    for text in ["=1+1", "+1+1", "-inf", "-abc", "@x", " =1", "\tx"] {
        assert_eq!(sheet::guarded(text), format!("'{text}"));
    }
    assert_eq!(["a=b", "-2,5"].map(sheet::guarded), ["a=b", "-2,5"]);
}

#[test]
fn names_are_escaped_in_each_format() {
    let runs = [("=a_b,\\&\n%".to_owned(), Case::tiny("v").score().unwrap())];
    let csv = table(&runs, Format::Csv);
    assert!(csv.starts_with("run,dataset,version,split,J,F,J&F,"), "{csv}");
    assert!(csv.contains("\n\"'=a_b,\\&\n%\",mevis,v2,dev,1.000000,"), "{csv}");
    let latex = table(&runs, Format::Latex);
    assert!(
        latex.contains(r"& J\&F &")
            && latex.contains(r"=a\_b,\textbackslash{}\& \% & mevis & v2 & dev & 100.0")
    );
    let widths: Vec<_> = table(&runs, Format::Text).lines().map(str::len).collect();
    assert_eq!(widths, [widths[0]; 2]);
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn ref_avs_has_the_papers_columns() {
    let case = Case::golden("ref-avs");
    let scores = case.score().unwrap();
    let of = |key: &str| scores.flat()[key].as_f64().unwrap();
    let mix = format!("{:.6}", (of("test_s/F") + of("test_u/F")) / 2.0);
    let csv = table(&[("all".to_owned(), scores)], Format::Csv);
    let rows: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        rows[0][4..11],
        ["Seen mIoU", "Seen F", "Unseen mIoU", "Unseen F", "Mix mIoU", "Mix F", "Null S"]
    );
    assert_eq!(rows[1][9], mix);

    for item in &case.open(Some("test_u")).unwrap()[0].items {
        case.remove(&format!("pred/{}", item.id));
    }
    let shown = case.score().unwrap().to_string();
    assert!(shown.contains("test_u has no predictions") && !shown.contains("Mix"), "{shown}");
}

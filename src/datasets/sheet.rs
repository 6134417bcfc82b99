//! CSV as spreadsheets save it, and CSV that is safe to open in one.

use std::path::Path;

use super::json::read_text;
use crate::{Error, Result};

/// Read as one more row after the file's own, unless a quote was left open.
const END: &str = "\u{3}";

pub struct Sheet {
    pub separator: u8,
    pub header: Vec<String>,
    /// The line and cells of each row that is not empty. All are as wide as the header.
    pub rows: Vec<(u64, Vec<String>)>,
}

impl Sheet {
    /// Reads the table below the first row that has all the `needed` columns, and tells where those are.
    pub fn read<const N: usize>(path: &Path, needed: [&str; N]) -> Result<(Self, [usize; N])> {
        let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n") + "\n" + END;
        let is_header = |cells: &[String]| needed.iter().all(|name| positions(cells, name).next().is_some());
        for separator in *b",;\t|" {
            let mut rows =
                records(&text, separator).map_err(|cause| Error::in_file(path, cause))?.into_iter();
            let Some((_, header)) = rows.find(|(_, cells)| is_header(cells)) else { continue };
            let mut sheet = Self { separator, header, rows: rows.collect() };
            let mut columns = [0; N];
            for (column, name) in columns.iter_mut().zip(needed) {
                *column = sheet.column(path, name)?.unwrap_or_default();
            }
            sheet.tidy(&columns).map_err(|cause| Error::in_file(path, cause))?;
            return Ok((sheet, columns));
        }
        Err(Error::in_file(path, format!("has no header row with the columns {}", needed.join(", "))))
    }

    pub fn column(&self, path: &Path, name: &str) -> Result<Option<usize>> {
        match positions(&self.header, name).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(Error::in_file(path, format!("has several columns named {name}"))),
        }
    }

    fn tidy(&mut self, needed: &[usize]) -> Result<(), String> {
        if let Some((line, _)) = self.rows.pop().filter(|(_, cells)| *cells != [END]) {
            return Err(format!("line {line} opens a quote that is never closed"));
        }
        self.rows.retain(|(_, cells)| *cells != self.header && cells.iter().any(|cell| !cell.is_empty()));
        let width = self.header.len();
        for (line, cells) in &mut self.rows {
            let spills = cells.iter().skip(width).any(|cell| !cell.is_empty());
            if spills || needed.iter().any(|&column| column >= cells.len()) {
                let advice = if spills { "; put quotes around a cell that holds the separator" } else { "" };
                return Err(format!(
                    "line {line} has {} cells, but the header has {width}{advice}",
                    cells.len()
                ));
            }
            cells.resize(width, String::new());
        }
        Ok(())
    }
}

fn positions(header: &[String], name: &str) -> impl Iterator<Item = usize> {
    (0..header.len()).filter(move |&column| header[column].eq_ignore_ascii_case(name))
}

fn records(text: &str, separator: u8) -> csv::Result<Vec<(u64, Vec<String>)>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    let row = |record: csv::StringRecord| {
        // A record's position is that of the blank lines before it.
        let (byte, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line()));
        let blank = text.bytes().skip(byte).take_while(|&byte| byte == b'\n').count();
        (line + blank as u64, record.iter().map(|cell| cell.trim().to_owned()).collect())
    };
    reader.from_reader(text.as_bytes()).into_records().map(|record| record.map(row)).collect()
}

/// `rows`, which have one length, as CSV in which a spreadsheet evaluates nothing.
pub fn write(rows: &[Vec<String>], separator: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|text| guarded(text))).expect("rows have one length");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("memory takes any write")).into_owned()
}

/// `text` with an apostrophe in front if it could be read as a formula.
pub fn guarded(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_number = text.replace(',', ".").parse().is_ok_and(f64::is_finite);
    if is_formula && !is_number { format!("'{text}") } else { text.to_owned() }
}

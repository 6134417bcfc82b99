//! CSV as spreadsheets save it, and CSV that is safe to open in one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;

use crate::{Error, Result};

/// Read as one more row after the file's own, unless a quote was left open.
const END: &str = "\u{3}";
const MOST_MEGABYTES: u64 = 32;
/// As many as Excel has.
const MOST_COLUMNS: usize = 16_384;
const MOST_CELLS: usize = 2_000_000;
const QUOTE_ADVICE: &str = "put quotes around a cell that holds the separator, with no space before them";

#[derive(Clone)]
pub struct Sheet {
    pub separator: u8,
    pub header: Vec<String>,
    /// The line and cells of each row that is not empty. All are as wide as the header.
    pub rows: Vec<(u64, Vec<String>)>,
    /// The line and column of each cell that the next one seems to continue.
    split_cells: Vec<(u64, usize)>,
    /// The lines with more cells than the header, all of them empty.
    long_lines: Vec<u64>,
}

fn read_text(path: &Path) -> Result<String> {
    let (mut bytes, most) = (Vec::new(), MOST_MEGABYTES << 20);
    let read = File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::in_file(path, cause))? as u64 > most {
        return Err(Error::in_file(path, format!("is larger than {MOST_MEGABYTES} MB")));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    match detector.guess(None, Utf8Detection::Allow).decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::in_file(path, "is damaged or not text; save it as CSV UTF-8")),
    }
}

impl Sheet {
    /// Reads the table below the first row that has all the `needed` columns, and tells where those are.
    pub fn read<const N: usize>(path: &Path, needed: [&str; N]) -> Result<(Self, [usize; N])> {
        let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n") + "\n" + END;
        let has =
            |record: &StringRecord, name| record.iter().any(|cell| cell.trim().eq_ignore_ascii_case(name));
        for separator in *b",;\t|" {
            let mut records = records(&text, separator);
            let Some(header) = records.find(|row| needed.iter().all(|name| has(&row.cells, name))) else {
                continue;
            };
            if header.cells.len() > MOST_COLUMNS {
                return Err(Error::in_file(path, format!("has more than {MOST_COLUMNS} columns")));
            }
            let (rows, split_cells, long_lines) = Default::default();
            let mut sheet =
                Self { separator, header: header.trimmed().collect(), rows, split_cells, long_lines };
            let mut columns = [0; N];
            for (column, name) in columns.iter_mut().zip(needed) {
                *column = sheet.column(path, name)?.unwrap_or_default();
            }
            sheet.fill(&header, records, &columns).map_err(|cause| Error::in_file(path, cause))?;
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

    /// Refuses a row in which a separator may have cut this column's words short.
    pub fn check_whole(&self, path: &Path, column: usize) -> Result<()> {
        // A separator at the end of each of several rows is the file's habit.
        let is_habit = self.rows.len() > 1 && self.long_lines.len() == self.rows.len();
        let has_next =
            |cells: &[String]| cells.get(column..column + 2).is_some_and(|two| !two.contains(&String::new()));
        let is_long = |line: &u64| !is_habit && self.long_lines.binary_search(line).is_ok();
        let is_doubtful = |(line, cells): &&(u64, Vec<String>)| {
            has_next(cells) && (is_long(line) || self.split_cells.binary_search(&(*line, column)).is_ok())
        };
        self.rows.iter().find(is_doubtful).map_or(Ok(()), |(line, cells)| {
            let ([own, next], name) = ([column, column + 1].map(|at| &cells[at]), &self.header[column]);
            let cause = format!("line {line}: \"{next:.60}\" may be more of the {name} \"{own:.60}\"");
            Err(Error::in_file(path, format!("{}; {QUOTE_ADVICE}", cause.replace(char::is_control, " "))))
        })
    }

    fn fill<'a>(
        &mut self,
        header: &Row,
        rows: impl Iterator<Item = Row<'a>>,
        needed: &[usize],
    ) -> Result<(), String> {
        let (width, mut rows) = (self.header.len(), rows.peekable());
        while let Some(row) = rows.next() {
            let (line, count) = (row.line, row.cells.len());
            if rows.peek().is_none() && row.trimmed().eq([END]) {
                return Ok(());
            } else if rows.peek().is_none() {
                return Err(format!("line {line} opens a quote that is never closed"));
            } else if row.trimmed().all(|cell| cell.is_empty())
                || row.trimmed().eq(self.header.iter().cloned())
            {
                continue;
            }
            let spills = row.trimmed().skip(width).any(|cell| !cell.is_empty());
            if spills || needed.iter().any(|&column| column >= count) {
                let advice = if spills { format!("; {QUOTE_ADVICE}") } else { String::new() };
                return Err(format!("line {line} has {count} cells, but the header has {width}{advice}"));
            } else if (self.rows.len() + 1) * width > MOST_CELLS {
                return Err(format!(
                    "has more than {MOST_CELLS} cells; take out the columns that are not needed"
                ));
            }
            let split = (0..count.min(width) - 1).filter(|&at| row.seems_split(at, header, self.separator));
            self.split_cells.extend(split.map(|column| (line, column)));
            self.long_lines.extend((count > width).then_some(line));
            self.rows
                .push((line, row.trimmed().chain(std::iter::repeat(String::new())).take(width).collect()));
        }
        Ok(())
    }
}

struct Row<'a> {
    line: u64,
    cells: StringRecord,
    /// As the file has it.
    text: &'a str,
}

impl Row<'_> {
    fn trimmed(&self) -> impl Iterator<Item = String> {
        self.cells.iter().map(|cell| cell.trim().to_owned())
    }

    /// Whether the separator after this `column` looks like a sentence's own punctuation.
    fn seems_split(&self, column: usize, header: &Row, separator: u8) -> bool {
        let (own, next) = (&self.cells[column], &self.cells[column + 1]);
        let is_spaced = |cell: &str| cell.starts_with([' ', '\u{a0}']);
        // After a space, a quote does not protect what follows it.
        let opens_quote =
            is_spaced(own) && own.trim_start().starts_with('"') && own.matches('"').count() == 1;
        let has_lone_space = is_spaced(next)
            && !next.ends_with(' ')
            && !is_spaced(own)
            && !is_spaced(&header.cells[column + 1]);
        opens_quote
            || has_lone_space
                && b",;".contains(&separator)
                && self.text.contains(&format!("{own}{}{next}", char::from(separator)))
    }
}

fn positions(header: &[String], name: &str) -> impl Iterator<Item = usize> {
    (0..header.len()).filter(move |&column| header[column].eq_ignore_ascii_case(name))
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader =
        builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let mut cells = StringRecord::new();
        // Text in memory, in rows of any length, cannot fail to be read.
        reader.read_record(&mut cells).ok().filter(|&is_read| is_read)?;
        // A record's position is that of the blank lines before it.
        let (start, line) = cells.position().map_or((0, 0), |at| (at.byte() as usize, at.line()));
        let text = text.get(start..reader.position().byte() as usize).unwrap_or_default();
        let blank = text.bytes().take_while(|&byte| byte == b'\n').count();
        Some(Row { line: line + blank as u64, cells, text })
    })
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

//! The `FromCSV` generator.

mod records;
mod table;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::stage::{Extent, Reader, Repeats, Setup, Source};
use spillway_core::{Result, SettingError};

use self::table::Table;
use super::estimate::lines_in;
use super::page::{Fill, PageBuilder, Quota};
use super::{Entries, Files};

/// Makes a JSON object of strings from each row.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct CsvSettings {
    /// The character between fields. The default is a comma, or what a first line such as `sep=;` says.
    pub delimiter: Option<String>,
    /// Whether the first row names the columns.
    pub has_header_record: bool,
    /// The names, for files without a header. The default is `Column1`, `Column2` and so on.
    pub column_names: Vec<String>,
    /// Skips the rows in which every field is empty.
    pub skip_empty_rows: bool,
    /// Removes the white space around each field and name.
    pub trim_white_space: bool,
    /// Lines to skip at the top of each file, such as a title.
    pub skip_lines: u64,
}

impl Default for CsvSettings {
    fn default() -> Self {
        Self {
            delimiter: None,
            has_header_record: true,
            column_names: Vec::new(),
            skip_empty_rows: true,
            trim_white_space: false,
            skip_lines: 0,
        }
    }
}

impl CsvSettings {
    fn delimiter(&self) -> Option<u8> {
        self.delimiter.as_ref()?.bytes().next()
    }
}

/// A source of the rows of CSV files, which may be compressed.
#[derive(Clone)]
pub struct Csv {
    files: Files,
    settings: CsvSettings,
}

impl Csv {
    /// The files are listed and read each time the source is opened.
    pub fn new(files: Files, settings: CsvSettings) -> Result<Self, SettingError> {
        let is_delimiter = |text: &String| text.len() == 1 && !text.contains(['"', '\r', '\n']);
        if !settings.delimiter.iter().all(is_delimiter) {
            let error =
                SettingError::new("a delimiter is one ASCII character, and not a quote or a line break");
            return Err(error.under("Delimiter").help(r#"a tab is "\t", in double quotes"#));
        }
        if let Some(fault) = table::fault_in_names(settings.column_names.iter().map(String::as_str)) {
            return Err(SettingError::new(fault).under("ColumnNames"));
        }
        Ok(Self { files, settings })
    }

    /// Checks the top of the first file, where a wrong setting shows. May give a warning.
    pub fn check_first_file(&self) -> Result<Option<&'static str>> {
        let first = self.files.list()?.next().transpose()?;
        let table = first.map_or(Ok(None), |entry| Table::open(self, &entry))?;
        let warning = "a column's name has white space around it, which only `TrimWhiteSpace: true` removes";
        Ok(table.filter(|table| table.has_padded_names).map(|_| warning))
    }
}

impl Source for Csv {
    fn open(&self, _setup: &Setup) -> Result<Box<dyn Reader>> {
        let (entries, quota) = (self.files.list()?, self.files.quota());
        Ok(Rows { source: self.clone(), entries, quota, table: None }.into_reader())
    }

    fn extent(&self) -> Extent {
        self.files.extent(lines_in)
    }

    fn repeats(&self) -> Result<Repeats> {
        self.files.repeats(u64::MAX)
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.files.shelf.covers(path)
    }
}

struct Rows {
    source: Csv,
    entries: Entries,
    quota: Quota,
    table: Option<Table>,
}

impl Fill for Rows {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        while self.quota.left() > 0 && page.has_room() {
            let Some(table) = &mut self.table else {
                let Some(entry) = self.entries.next() else {
                    return self.source.files.end(self.quota, "rows");
                };
                self.table = Table::open(&self.source, &entry?)?;
                continue;
            };
            match table.add_row(page)? {
                true => self.quota.taken += 1,
                false => self.table = None,
            }
        }
        Ok(self.quota.left() == 0)
    }
}

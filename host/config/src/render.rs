//! One problem as text: the message, the offending line and the help.

use std::fmt::{self, Display};
use std::ops::Range;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    Severity, SourceCode, SourceSpan, SpanContents,
};
use spillway_core::text::printable;

use crate::problems::Problem;
use crate::secrets::{self, MASK};
use crate::source::{Origin, Place};

/// A longer line, as in a minified file, is named but not shown.
const MAX_LINE_BYTES: usize = 1000;
const MAX_MESSAGE_CHARS: usize = 2000;

pub(crate) fn report(problem: &Problem, color: bool) -> String {
    let place = &problem.at.place;
    let lines = place.lines_so_far();
    let line = lines.last().copied().unwrap_or_default();
    let is_shown = !line.trim().is_empty() && line.len() <= MAX_LINE_BYTES;
    let hidden = if is_shown { place.source.secrets.in_line(&lines) } else { Vec::new() };
    let excerpt = is_shown.then(|| Excerpt::new(place, line, &hidden));
    let is_masked =
        excerpt.as_ref().is_some_and(|excerpt| excerpt.text[excerpt.marked.clone()].contains(MASK));
    let subject = problem.at.scalar().filter(|scalar| {
        scalar.secret || is_masked || !place.source.secrets.in_value(&scalar.text).is_empty()
    });
    let subject = subject.map(|scalar| &*scalar.text);
    let clean = |text: &str| {
        let masked = secrets::mask(text, place.source.secrets.in_message(text, subject, &place.source.text));
        masked.lines().map(|line| printable(line, MAX_MESSAGE_CHARS)).collect::<Vec<_>>().join("\n")
    };
    let mut message = clean(&problem.message);
    if excerpt.is_none() {
        let location = place.to_string();
        let location = secrets::mask(&location, secrets::embedded(&location));
        message = format!("{}: {message}", printable(&location, MAX_MESSAGE_CHARS));
    }
    let help =
        problem.help.as_deref().map(|help| if problem.is_help_fixed { help.into() } else { clean(help) });
    let report = Report { message, help, is_error: problem.is_error, excerpt };

    let theme = if color { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_context_lines(0).with_wrap_lines(false);
    let mut text = String::new();
    handler.render_report(&mut text, &report).expect("an excerpt holds its span, and memory takes any text");
    text
}

/// One line, safe to print, that knows its number.
struct Excerpt {
    place: Place,
    text: String,
    marked: Range<usize>,
}

impl Excerpt {
    fn new(place: &Place, line: &str, hidden: &[Range<usize>]) -> Self {
        let mut text = String::new();
        // Where each character of the line starts and ends in `text`.
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut was_hidden = false;
        for (at, character) in line.trim_end().char_indices() {
            let is_hidden = hidden.iter().any(|range| range.contains(&at));
            let start = text.len() - if is_hidden && was_hidden { MASK.len() } else { 0 };
            match character {
                _ if is_hidden && was_hidden => {}
                _ if is_hidden => text.push_str(MASK),
                '\t' => text.push(character),
                _ => text.push_str(&printable(character.encode_utf8(&mut [0; 4]), 1)),
            }
            spans.push(start..text.len());
            was_hidden = is_hidden;
        }
        let span_of = |column: u32| &spans[(column as usize).min(spans.len() - 1)];
        let last = place.column.saturating_add(place.width.saturating_sub(1));
        Self { place: place.clone(), text, marked: span_of(place.column).start..span_of(last).end }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (data, span) = (self.text.as_bytes(), (0..self.text.len()).into());
        let (line, column) = (self.place.line as usize - 1, self.place.column as usize);
        let name = printable(&self.place.source.name, MAX_MESSAGE_CHARS);
        Ok(Box::new(match self.place.source.origin {
            Origin::File => MietteSpanContents::new_named(name, data, span, line, column, 1),
            Origin::Argument | Origin::Environment => MietteSpanContents::new(data, span, line, column, 1),
        }))
    }
}

struct Report {
    message: String,
    help: Option<String>,
    is_error: bool,
    excerpt: Option<Excerpt>,
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Report {}

impl Diagnostic for Report {
    fn severity(&self) -> Option<Severity> {
        Some(if self.is_error { Severity::Error } else { Severity::Warning })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let excerpt = self.excerpt.as_ref()?;
        let label = match excerpt.place.source.origin {
            Origin::File => None,
            Origin::Argument => Some("on the command line".to_owned()),
            Origin::Environment => Some("in the environment".to_owned()),
        };
        Some(Box::new(std::iter::once(LabeledSpan::new_with_span(label, excerpt.marked.clone()))))
    }
}

//! Errors, warnings and notes, with the lines that they concern.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use spam_core::sorting::SharedSort;
use spam_core::{Finding, Severity};

/// Of each severity, no more than this many are shown.
const SHOWN: usize = 50;

/// In characters: a message, and a name or a text that it quotes. Only the note on a loop, which names all of it, is longer.
const LONGEST_ERROR: usize = 1_000;
const LONGEST_QUOTE: usize = 120;

/// A scene file, or the argument of a `--set`.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) is_argument: bool,
}

impl Source {
    /// Without a byte order mark, and with line ends that RON knows.
    pub(crate) fn file(name: String, mut text: String) -> Self {
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        Self { name, text: if text.contains('\n') { text } else { text.replace('\r', "\n") }, is_argument: false }
    }
}

/// Some bytes of one of a scene's sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    /// 0 is the file.
    pub(crate) source: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// A finding, with its places in the sources.
#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    pub(crate) finding: Box<Finding>,
    /// The primary span comes first.
    pub(crate) spans: Vec<Span>,
    /// The diagnostics of another file that this diagnostic refers to, such as a nested scene.
    pub(crate) inner: Option<Box<Report>>,
}

impl From<Finding> for Diagnostic {
    fn from(finding: Finding) -> Self {
        Self { finding: Box::new(finding), spans: Vec::new(), inner: None }
    }
}

impl Diagnostic {
    pub(crate) fn error(message: impl fmt::Display) -> Self {
        Finding::error(message).into()
    }

    pub(crate) fn warning(message: impl fmt::Display) -> Self {
        Finding::new(Severity::Warning, message).into()
    }

    pub(crate) fn severity(&self) -> Severity {
        self.finding.severity()
    }

    pub(crate) fn with_severity(self, severity: Severity) -> Self {
        Self { finding: Box::new(self.finding.with_severity(severity)), ..self }
    }

    pub(crate) fn at(mut self, span: Span) -> Self {
        self.spans.push(span);
        self
    }

    pub(crate) fn caused_by(self, inner: Report) -> Self {
        Self { inner: Some(Box::new(inner)), ..self }
    }

    pub(crate) fn with_help(self, help: Option<impl Into<String>>) -> Self {
        Self { finding: Box::new(self.finding.with_help(help)), ..self }
    }
}

/// So that a diagnostic can pass through a user's code, inside an `AgentError`.
impl std::error::Error for Diagnostic {}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.finding.message())
    }
}

/// What reading a scene has found, in the order of the file. As an error, it holds all the errors.
///
/// It displays as a compiler's messages do: `file:line:column`, the lines concerned, the cause,
/// and the name that was probably meant. The alternate form, `{:#}`, is in colour.
#[derive(Clone)]
pub struct Report {
    sources: Vec<Arc<Source>>,
    diagnostics: Vec<Diagnostic>,
}

impl Report {
    pub(crate) fn new(sources: &[Arc<Source>], mut diagnostics: Vec<Diagnostic>) -> Self {
        diagnostics.shared_sort_by_key(|diagnostic| (diagnostic.severity(), diagnostic.spans.first().copied()));
        diagnostics.dedup_by(|a, b| a.finding.message() == b.finding.message() && a.spans == b.spans);
        Self { sources: sources.to_vec(), diagnostics }
    }

    /// An error that has no place in a file.
    pub(crate) fn plain(message: impl fmt::Display, help: Option<String>) -> Self {
        Self::new(&[], vec![Diagnostic::error(message).with_help(help)])
    }

    #[cfg(feature = "command")]
    pub(crate) fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// How many findings there are of this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity() == severity).count()
    }

    /// Its first finding in one line, with the place.
    pub fn summary(&self) -> String {
        let Some(first) = self.diagnostics.first() else { return String::new() };
        let place = first.spans.first().map(|span| {
            let Source { name, text, is_argument } = &*self.sources[span.source];
            let line = 1 + text[..span.start].matches('\n').count();
            if *is_argument { format!("{}: ", printable(text, LONGEST_QUOTE)) } else { format!("{name}:{line}: ") }
        });
        let own = || format!("{}{}", place.unwrap_or_default(), brief(first.finding.message(), LONGEST_ERROR));
        first.inner.as_ref().map_or_else(own, |inner| inner.summary())
    }

    /// Leaves out the notes.
    pub fn without_notes(mut self) -> Self {
        self.diagnostics.retain(|diagnostic| diagnostic.severity() != Severity::Note);
        self.diagnostics.iter_mut().for_each(|diagnostic| {
            diagnostic.inner = diagnostic.inner.take().map(|inner| Box::new(inner.without_notes()))
        });
        self
    }

    fn render(&self, diagnostic: &Diagnostic, renderer: &Renderer) -> String {
        let (level, limit) = match diagnostic.severity() {
            Severity::Error => (Level::ERROR, LONGEST_ERROR),
            Severity::Warning => (Level::WARNING, usize::MAX),
            _ => (Level::NOTE, usize::MAX),
        };
        let mut sources: Vec<_> = diagnostic.spans.iter().map(|span| span.source).collect();
        sources.dedup();
        let snippets = sources.into_iter().map(|index| {
            let Source { name, text, .. } = &*self.sources[index];
            let marks =
                diagnostic.spans.iter().enumerate().filter(|(_, span)| span.source == index).map(|(rank, span)| {
                    // Of a span that runs over many lines, only the first line is marked.
                    let end =
                        text[span.start..span.end].find(['\r', '\n']).map_or(span.end, |length| span.start + length);
                    if rank == 0 { AnnotationKind::Primary } else { AnnotationKind::Context }.span(span.start..end)
                });
            Snippet::source(text).path(name).annotations(marks)
        });
        let help = diagnostic.finding.help().map(|help| Level::HELP.message(brief(help, LONGEST_ERROR)));
        renderer.render(&[level
            .primary_title(brief(diagnostic.finding.message(), limit))
            .elements(snippets)
            .elements(help)])
    }
}

/// A message in which nothing long stands between backticks, and no word is long either.
fn brief(message: &str, limit: usize) -> String {
    // A path is one word, and its end matters most.
    let word = |word: &str| match word.char_indices().rev().nth(2 * LONGEST_QUOTE) {
        Some((cut, _)) => format!("…{}", &word[cut..]),
        None => word.into(),
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split(' ').take(limit).map(word).collect::<Vec<_>>().join(" "),
        _ => printable(part, LONGEST_QUOTE),
    };
    printable(&message.split('`').take(limit).enumerate().map(part).collect::<Vec<_>>().join("`"), limit)
}

/// `text`, cut at `limit` characters.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// `text` with nothing in it that a terminal would obey, and cut at `limit` characters.
pub(crate) fn printable(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    for c in shortened(text, limit).chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    // An escape is longer than what it stands for.
    shortened(&shown, limit)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let renderer = if f.alternate() { Renderer::styled() } else { Renderer::plain() };
        for alike in self.diagnostics.chunk_by(|a, b| a.severity() == b.severity()) {
            for diagnostic in alike.iter().take(SHOWN) {
                writeln!(f, "{}\n", self.render(diagnostic, &renderer))?;
                diagnostic.inner.iter().try_for_each(|inner| fmt::Display::fmt(inner, f))?;
            }
            if alike.len() > SHOWN {
                writeln!(f, "… and {} more like these\n", alike.len() - SHOWN)?;
            }
        }
        Ok(())
    }
}

/// The same as `Display`, since this is what `main` prints when it returns the error.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Report {}

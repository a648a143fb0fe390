//! The scene as its text now has it. While that has errors, the run is of an earlier text.

use std::sync::Arc;

use spam_core::Severity;

use crate::report::{Diagnostic, Report, Span, printable};
use crate::scene::Scene;
use crate::syntax::Item;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) text: Arc<str>,
    /// None if the text is not RON.
    pub(super) scene: Option<Scene>,
    /// The errors and warnings that have a place.
    pub(super) faults: Vec<Diagnostic>,
    pub(super) has_errors: bool,
    /// The first actuator whose writers overlap with no resolver to decide.
    pub(super) unresolved: Option<String>,
}

/// As the page shows a fault.
impl Diagnostic {
    pub(super) fn span(&self) -> Span {
        self.spans[0]
    }

    pub(super) fn is_error(&self) -> bool {
        self.severity() == Severity::Error
    }

    pub(super) fn one_line(&self) -> String {
        let inner = self.inner.iter().map(|inner| inner.summary());
        let words: Vec<_> =
            [self.to_string()].into_iter().chain(inner).chain(self.finding.help().map(Into::into)).collect();
        printable(&words.join("; "), 400)
    }
}

impl Draft {
    pub(super) fn new(text: &Arc<str>, scene: Option<Scene>, report: &Report) -> Self {
        let found = || report.diagnostics().iter().filter(|it| it.severity() != Severity::Note);
        let faults = found().take(1000).filter(|it| !it.spans.is_empty()).cloned();
        let unresolved = found().find_map(|it| it.finding.unresolved()).map(String::from);
        Self {
            text: text.clone(),
            scene,
            faults: faults.collect(),
            has_errors: report.count(Severity::Error) > 0,
            unresolved,
        }
    }

    pub(super) fn root(&self) -> Option<&Item> {
        self.scene.as_ref().map(|scene| &scene.root)
    }

    /// The faults that lie in a `span`, the errors first.
    pub(super) fn faults_in(&self, span: Span) -> impl Iterator<Item = &Diagnostic> {
        self.faults.iter().filter(move |fault| span.contains(fault.span()))
    }

    /// An item as it is written.
    pub(super) fn source(&self, item: &Item) -> &str {
        let sources = self.scene.as_ref().map(|scene| &scene.sources[..]).unwrap_or_default();
        sources.get(item.span.source).and_then(|it| it.text.get(item.span.start..item.span.end)).unwrap_or_default()
    }
}

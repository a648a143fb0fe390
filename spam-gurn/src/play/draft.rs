//! The scene as its text now has it. While that has errors, the run is of an earlier text.

use std::sync::Arc;

use spam_core::Severity;

use crate::report::{Report, Span, printable};
use crate::scene::Scene;
use crate::syntax::Item;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) text: Arc<str>,
    /// None if the text is not RON.
    pub(super) scene: Option<Scene>,
    pub(super) faults: Vec<Fault>,
    pub(super) has_errors: bool,
    /// The first actuator whose writers overlap with no resolver to decide.
    pub(super) unresolved: Option<String>,
}

/// An error or a warning.
pub(super) struct Fault {
    pub(super) span: Span,
    pub(super) is_error: bool,
    pub(super) text: String,
}

impl Draft {
    pub(super) fn new(text: &Arc<str>, scene: Option<Scene>, report: &Report) -> Self {
        let found = || report.diagnostics().iter().filter(|it| it.severity != Severity::Note);
        let faults = found().take(1000).filter_map(|it| {
            let inner = it.inner.iter().map(|inner| inner.summary());
            let words: Vec<_> = [it.message.clone()].into_iter().chain(inner).chain(it.help.clone()).collect();
            Some(Fault {
                span: *it.spans.first()?,
                is_error: it.severity == Severity::Error,
                text: printable(&words.join("; "), 400),
            })
        });
        let unresolved = found().find_map(|it| it.unresolved.as_deref()).map(String::from);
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
    pub(super) fn faults_in(&self, span: Span) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(move |fault| span.contains(fault.span))
    }

    /// An item as it is written.
    pub(super) fn source(&self, item: &Item) -> &str {
        let sources = self.scene.as_ref().map(|scene| &scene.sources[..]).unwrap_or_default();
        sources.get(item.span.source).and_then(|it| it.text.get(item.span.start..item.span.end)).unwrap_or_default()
    }
}

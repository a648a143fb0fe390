//! What is wrong with a cast, by its place.

use std::fmt;

use spam_core::Severity;
use spam_core::names::suggest;

use crate::Flaw;

#[derive(Default)]
pub(super) struct Flaws(pub(super) Vec<Flaw>);

impl Flaws {
    pub(super) fn refuse(&mut self, path: impl fmt::Display, cause: impl fmt::Display) {
        self.0.push(Flaw::error(path, cause));
    }

    pub(super) fn warn(&mut self, path: impl fmt::Display, cause: impl fmt::Display) {
        self.0.push(Flaw::warning(path, cause));
    }

    pub(super) fn require(&mut self, holds: bool, path: impl fmt::Display, cause: impl fmt::Display) {
        if !holds {
            self.refuse(path, cause);
        }
    }

    pub(super) fn errors(&self) -> usize {
        self.0.iter().filter(|flaw| flaw.severity == Severity::Error).count()
    }

    /// The index of `name` in `known`. An unknown name is refused with "there is no `noun`".
    pub(super) fn find<'a>(
        &mut self,
        path: impl fmt::Display,
        noun: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a String, IntoIter: Clone>,
    ) -> Option<usize> {
        let known = known.into_iter().map(String::as_str);
        known.clone().position(|known| known == name).or_else(|| {
            let help = suggest(name, known).map(|help| format!("; {help}")).unwrap_or_default();
            self.refuse(path, format_args!("there is no {noun} `{name}`{help}"));
            None
        })
    }
}

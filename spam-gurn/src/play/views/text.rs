//! The view of the scene's text.

use serde::Serialize;

use crate::play::draft::Draft;
use crate::syntax::Path;

/// A page gets no more bytes of a scene's text.
const LONGEST_TEXT: usize = 1 << 20;

/// Lines count from 0.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Text<'a> {
    text: &'a str,
    is_cut: bool,
    faults: Vec<(usize, String)>,
    selected: Option<[usize; 2]>,
}

impl<'a> Text<'a> {
    pub(super) fn of(draft: &'a Draft, selected: Option<&Path>) -> Self {
        let text =
            (0..=draft.text.len().min(LONGEST_TEXT)).rev().find_map(|end| draft.text.get(..end)).unwrap_or_default();
        let line = |at: usize| text.as_bytes().iter().take(at).filter(|&&byte| byte == b'\n').count();
        let faults = draft.faults.iter().filter(|it| it.span().source == 0).take(50);
        let selected = selected.filter(|path| !path.is_empty()).and_then(|path| draft.root()?.at(path));
        Self {
            text,
            is_cut: text.len() < draft.text.len(),
            faults: faults.map(|it| (line(it.span().start), it.one_line())).collect(),
            selected: selected.filter(|it| it.span.source == 0).map(|it| [it.span.start, it.span.end].map(line)),
        }
    }
}

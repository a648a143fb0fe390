//! Making one agent outside any scene, for `spam agents` to describe.

use std::sync::Arc;

use spam_core::AnyAgent;

use super::budget::Budget;
use super::context::{BuildContext, Nesting};
use super::registry::{Kind, Registry};
use super::units::OuterUnits;
use crate::report::Source;
use crate::syntax::{Decoded, Decoder, parse};

impl Registry {
    /// An agent that is written as `text`, with no scene around it. None if that is not RON.
    pub(crate) fn make_alone(&self, kind: &Kind, text: String) -> Option<Decoded<AnyAgent>> {
        let (sources, budget) = ([Arc::new(Source::file(String::new(), text))], Budget::default());
        let units = OuterUnits::default();
        let context = BuildContext::new(Decoder::new(&sources), Nesting::outermost(self, &budget, &units), &[]);
        Some((kind.make)(&context, &parse(&sources[0].text, 0, 0).ok()?))
    }
}

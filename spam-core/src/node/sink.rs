//! A sink never fires: its actuator's steward reads the channel that feeds it.

use super::rule::Rule;

pub(super) struct Sink;

impl Rule for Sink {
    fn kind(&self) -> &'static str {
        "sink"
    }
}

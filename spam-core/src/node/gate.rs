//! A gate clips tokens to a window.

use super::channel::Channel;
use super::rule::Rule;
use crate::time::Interval;

#[derive(Clone)]
pub(crate) struct Gate(pub(crate) Interval);

impl Rule for Gate {
    fn kind(&self) -> &'static str {
        "gate"
    }

    fn label(&self) -> String {
        self.0.to_string()
    }

    fn clip<'a>(&self, interval: Interval, _: &dyn Fn(usize) -> &'a Channel) -> Option<Interval> {
        interval.clip(self.0)
    }
}

//! Where agents find their inputs at the start of a cycle.

use crate::steward::Ledger;
use crate::value::Value;

/// Where an actuator's agent finds its value at the start of a cycle.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Feed {
    /// In the ledger of this index, at the other end of a wire.
    Wire(u32),
    /// In its own ledger, since nothing will write it in this cycle.
    Own,
    /// In its field: it is an output, or a state that nothing will write.
    Field,
    /// It has a course, which has to be read.
    Course,
}

/// The values with which a cycle starts. All go by the actuator's index.
#[derive(Clone, Copy)]
pub(crate) struct Supply<'a> {
    pub(crate) feeds: &'a [Feed],
    pub(crate) ledgers: &'a [Ledger],
    /// Whether its course in this cycle starts with its committed value, and has no marks.
    pub(crate) is_steady: &'a [bool],
}

impl<'a> Supply<'a> {
    /// An input's value, and whether it is written. `None` if it takes more than a look to know.
    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Option<(&'a Value, bool)> {
        match self.feeds[index] {
            Feed::Wire(from) if self.is_steady[from as usize] => {
                Some((self.ledgers[from as usize].committed.get()?, true))
            }
            Feed::Own => Some((self.ledgers[index].committed.get()?, self.ledgers[index].written)),
            _ => None,
        }
    }
}

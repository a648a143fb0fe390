//! What a steward remembers from one cycle to the next.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Claim, Sample, Sizing};
use crate::course::{Order, Queue};
use crate::storage::{Sparse, blank, clone_by_field};
use crate::time::Time;
use crate::value::Value;

/// A writer that is not part of the graph, and comes and goes at run time.
///
/// The application and hosts join the steward's resolver, with weight 1 and priority 0, and win
/// ties. With no resolver, the last of them to write wins over every link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Outsider {
    /// The program that runs the simulation.
    Application,
    /// A remote host, by name.
    Host(Arc<str>),
    /// A person. An override outranks the resolver, and can stand in for an output too.
    Override,
}

/// One steward's part of a snapshot.
#[derive(Debug, Default)]
pub(crate) struct StewardState {
    /// The value at the settled instant. It is empty, and computed when it is read, for an unresolved conflict, an
    /// alias, or a steward that sleeps.
    pub(crate) committed: OnceLock<Value>,
    /// Whether a writer was open at the settled instant.
    pub(crate) written: bool,
    /// Its mark at the settled instant.
    pub(crate) mark: Order,
    pub(crate) extra: Sparse<Extra>,
}

/// State that most stewards never need.
#[derive(Debug, Default)]
pub(crate) struct Extra {
    /// Open outside writes, the most recent last.
    pub(crate) outside: Vec<(Outsider, Claim)>,
    /// The writers of an outer graph.
    pub(crate) forwarded: Vec<Claim>,
    /// The conflict that decides the committed value, if one does, and its time.
    pub(crate) claims: Vec<Claim>,
    pub(crate) claimed_at: Time,
    /// What was committed a cycle earlier. Kept only for an algebraic loop, which reads that.
    pub(crate) previous: Option<Value>,
    /// Committed values since the last jump. Kept only where a forecast uses them.
    pub(crate) history: Vec<Sample>,
    /// The largest magnitude that it has had in a solved loop.
    pub(crate) peak: f64,
    /// The coupled group's sub-cycle size, if this is the first actuator that the group guesses.
    pub(crate) sizing: Sizing,
    /// An output's events of the settled instant. They are counted there, and pass in the next cycle.
    pub(crate) waiting_events: Queue,
    /// How many events it has had since the last row.
    pub(crate) events_since_row: i64,
}

clone_by_field!(Extra {
    outside,
    forwarded,
    claims,
    claimed_at,
    previous,
    history,
    peak,
    sizing,
    waiting_events,
    events_since_row
});
blank!(Extra);

impl Clone for StewardState {
    fn clone(&self) -> Self {
        Self { committed: self.committed.clone(), extra: self.extra.clone(), ..*self }
    }

    fn clone_from(&mut self, other: &Self) {
        match (self.committed.get_mut(), other.committed.get()) {
            (Some(own), Some(value)) => own.clone_from(value),
            _ => self.committed = other.committed.clone(),
        }
        (self.written, self.mark) = (other.written, other.mark);
        self.extra.clone_from(&other.extra);
    }
}

/// Its committed value.
impl StewardState {
    #[inline]
    pub(crate) fn set(&mut self, value: Value) {
        if let Some(extra) = self.extra.get_mut() {
            extra.claims.clear();
        }
        match self.committed.get_mut() {
            Some(committed) => *committed = value,
            None => self.committed = value.into(),
        }
    }

    /// Like [`set`](Self::set), in place.
    #[inline]
    pub(crate) fn set_real(&mut self, real: f64) {
        match self.committed.get_mut() {
            Some(Value::Real(committed)) if self.extra.get().is_none() => *committed = real,
            _ => self.set(Value::Real(real)),
        }
    }

    /// Stores a conflict, to be resolved when the value is read.
    pub(crate) fn defer(&mut self, claims: impl Iterator<Item = Claim>, time: Time) {
        self.extra.claims.clear();
        self.extra.claims.extend(claims);
        (self.committed, self.extra.claimed_at) = (OnceLock::new(), time);
    }

    /// Clears the value, to be computed from its origin when it is read.
    #[inline]
    pub(crate) fn forget(&mut self) {
        self.committed.take();
        if let Some(extra) = self.extra.get_mut() {
            extra.claims.clear();
        }
    }

    /// Moves the committed value, or its conflict, out of the buffer `other`.
    pub(crate) fn adopt(&mut self, other: &mut Self) {
        match other.committed.take() {
            Some(value) => self.set(value),
            None => {
                let time = other.extra.claimed_at;
                self.defer(other.extra.claims.drain(..), time);
            }
        }
    }
}

impl StewardState {
    /// Opens or changes an outside write, and says whether its value changed.
    pub(crate) fn write(&mut self, outsider: &Outsider, value: Value, time: Time) -> bool {
        let (claim, changed) = match self.release(outsider) {
            Some(old) => {
                let changed = !old.value.is_identical(&value);
                (Claim { value, ..old }, changed)
            }
            None => {
                let writer = match outsider {
                    Outsider::Application => "application".into(),
                    Outsider::Host(name) => name.clone().into(),
                    Outsider::Override => "override".into(),
                };
                (Claim::from_outside(writer, value, time, *outsider == Outsider::Override), true)
            }
        };
        self.extra.outside.push((outsider.clone(), claim));
        changed || self.extra.outside.len() > 1
    }

    pub(crate) fn release(&mut self, outsider: &Outsider) -> Option<Claim> {
        let place = self.extra.outside.iter().position(|(open, _)| open == outsider)?;
        Some(self.extra.outside.remove(place).1)
    }

    /// Replaces the outer graph's claims. Returns whether they changed.
    pub(crate) fn forward(&mut self, claims: &[Claim]) -> bool {
        let is_same = |(old, new): (&Claim, &Claim)| {
            (&old.writer, &old.value, old.weight, old.priority) == (&new.writer, &new.value, new.weight, new.priority)
        };
        if self.extra.forwarded.len() == claims.len() && self.extra.forwarded.iter().zip(claims).all(is_same) {
            return false;
        }
        self.extra.forwarded.clear();
        self.extra.forwarded.extend(claims.iter().map(|claim| Claim { outside: true, ..claim.clone() }));
        true
    }

    /// Whether an outside writer is open.
    #[inline(always)]
    pub(crate) fn is_claimed(&self) -> bool {
        self.extra.get().is_some_and(|extra| !(extra.outside.is_empty() && extra.forwarded.is_empty()))
    }

    pub(crate) fn overridden(&self) -> Option<&Value> {
        self.outside_claims().find(|claim| claim.overrides).map(Claim::value)
    }

    /// The outside write that wins where there is no resolver.
    #[inline]
    pub(crate) fn outside_value(&self) -> Option<&Value> {
        if !self.is_claimed() {
            return None;
        }
        self.overridden().or_else(|| self.outside_claims().next_back().map(Claim::value))
    }

    pub(crate) fn outside_claims(&self) -> impl DoubleEndedIterator<Item = &Claim> {
        self.extra.forwarded.iter().chain(self.extra.outside.iter().map(|(_, claim)| claim))
    }

    /// Adds the value of a settled instant to the history. Settling an instant again replaces it.
    pub(crate) fn remember(&mut self, sample: Sample, jumped: bool, depth: usize) {
        self.extra.history.retain(|old| !jumped && old.time < sample.time);
        if self.extra.history.len() >= depth {
            self.extra.history.remove(0);
        }
        self.extra.history.push(sample);
    }
}

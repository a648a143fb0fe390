//! What a steward remembers from one cycle to the next.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Claim, Sample};
use crate::course::Order;
use crate::storage::{Sparse, blank, clone_by_field, kept_apart};
use crate::time::Time;
use crate::value::{Type, Value};

/// A writer that is no part of the graph, and comes and goes at run time.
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

fn write_decided<S: Serializer>(decided: &OnceLock<Value>, serializer: S) -> Result<S::Ok, S::Error> {
    decided.get().serialize(serializer)
}

fn read_decided<'de, D: Deserializer<'de>>(deserializer: D) -> Result<OnceLock<Value>, D::Error> {
    Ok(Option::<Value>::deserialize(deserializer)?.map_or_else(OnceLock::new, OnceLock::from))
}

/// Zeros are equal whatever their signs, but may have different effects.
fn have_equal_signs(a: &Value, b: &Value) -> bool {
    a.components().iter().zip(b.components()).all(|(a, b)| a.is_sign_negative() == b.is_sign_negative())
}

/// How long a loop's sub-cycles are.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sizing {
    /// In seconds.
    pub(crate) size: f64,
    /// The size that the sub-cycle before suggested.
    pub(crate) suggested: Option<f64>,
    /// How many sub-cycles in a row have been tiny.
    pub(crate) tiny: u32,
    /// Where the last one ended.
    pub(crate) reached: Option<Time>,
}

impl Sizing {
    /// Learns that a sub-cycle of this length could have been `factor` times as long.
    pub(crate) fn adjust(&mut self, length: f64, factor: f64) {
        // A sliver's error is mostly rounding.
        if length > self.size / 10.0 {
            // An error can pass through zero by chance, so it takes two small ones in a row to lengthen them.
            let ideal = (length * factor).min(f64::MAX);
            let earlier = self.suggested.replace(ideal).unwrap_or(ideal);
            self.size = ideal.min(earlier).clamp(length / 5.0, self.size.max(2.0 * length));
        }
    }
}

/// One steward's part of a snapshot.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The value at the settled instant, unless nobody has needed it yet: it is a conflict, it is that of a wire's source,
    /// or its steward rests. It is then worked out when it is read.
    #[serde(serialize_with = "write_decided", deserialize_with = "read_decided")]
    pub(crate) committed: OnceLock<Value>,
    /// Whether a writer was open at the settled instant.
    pub(crate) written: bool,
    /// Its mark at the settled instant.
    pub(crate) mark: Order,
    annex: Sparse<Annex>,
}

kept_apart!(Ledger, annex: Annex);

/// What few stewards have.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Annex {
    /// Open outside writes, the most recent last.
    outside: Vec<(Outsider, Claim)>,
    /// The writers of an outer graph.
    forwarded: Vec<Claim>,
    /// The conflict that decides the committed value, if one does, and its time.
    pub(crate) claims: Vec<Claim>,
    pub(crate) claimed_at: Time,
    /// What was committed a cycle earlier. Kept only for an algebraic loop, which reads that.
    pub(crate) previous: Option<Value>,
    /// Committed values since the last jump. Kept only where a forecast uses them.
    pub(crate) history: Vec<Sample>,
    /// Of the tangle in which this is the first actuator to be guessed.
    pub(crate) sizing: Sizing,
}

clone_by_field!(Annex { outside, forwarded, claims, claimed_at, previous, history, sizing });
blank!(Annex);

impl Clone for Ledger {
    fn clone(&self) -> Self {
        Self { committed: self.committed.clone(), annex: self.annex.clone(), ..*self }
    }

    fn clone_from(&mut self, other: &Self) {
        match (self.committed.get_mut(), other.committed.get()) {
            (Some(own), Some(value)) => own.clone_from(value),
            _ => self.committed = other.committed.clone(),
        }
        (self.written, self.mark) = (other.written, other.mark);
        self.annex.clone_from(&other.annex);
    }
}

/// The committed value.
impl Ledger {
    #[inline]
    pub(crate) fn set(&mut self, value: Value) {
        self.annex.get_mut().into_iter().for_each(|annex| annex.claims.clear());
        match self.committed.get_mut() {
            Some(committed) => *committed = value,
            None => self.committed = value.into(),
        }
    }

    /// [`set`](Self::set), for a steward that has no conflict.
    #[inline(always)]
    pub(crate) fn copy(&mut self, value: &Value) {
        match self.committed.get_mut() {
            Some(committed) => committed.clone_from(value),
            None => self.set(value.clone()),
        }
    }

    /// Leaves it to this conflict.
    pub(crate) fn defer(&mut self, claims: impl Iterator<Item = Claim>, time: Time) {
        self.claims.clear();
        self.claims.extend(claims);
        (self.committed, self.claimed_at) = (OnceLock::new(), time);
    }

    /// Leaves it to be worked out from where it comes from.
    #[inline]
    pub(crate) fn forget(&mut self) {
        self.committed.take();
        self.annex.get_mut().into_iter().for_each(|annex| annex.claims.clear());
    }

    /// Takes over that of a ledger which is only a buffer.
    pub(crate) fn adopt(&mut self, other: &mut Self) {
        match other.committed.take() {
            Some(value) => self.set(value),
            None => {
                let time = other.claimed_at;
                self.defer(other.claims.drain(..), time);
            }
        }
    }
}

impl Ledger {
    /// Opens or changes an outside write, and says whether its value changed.
    pub(crate) fn write(&mut self, outsider: &Outsider, value: Value, time: Time) -> bool {
        let (claim, changed) = match self.release(outsider) {
            Some(old) => {
                let changed = old.value != value || !have_equal_signs(&old.value, &value);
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
        self.outside.push((outsider.clone(), claim));
        changed || self.outside.len() > 1
    }

    pub(crate) fn release(&mut self, outsider: &Outsider) -> Option<Claim> {
        let place = self.outside.iter().position(|(open, _)| open == outsider)?;
        Some(self.outside.remove(place).1)
    }

    /// Says whether anything has changed.
    pub(crate) fn forward(&mut self, claims: &[Claim]) -> bool {
        let is_same = |(old, new): (&Claim, &Claim)| {
            (&old.writer, &old.value, old.weight, old.priority) == (&new.writer, &new.value, new.weight, new.priority)
        };
        if self.forwarded.len() == claims.len() && self.forwarded.iter().zip(claims).all(is_same) {
            return false;
        }
        self.forwarded.clear();
        self.forwarded.extend(claims.iter().map(|claim| Claim { outside: true, ..claim.clone() }));
        true
    }

    /// Whether an outside writer is open.
    #[inline(always)]
    pub(crate) fn is_claimed(&self) -> bool {
        self.annex.get().is_some_and(|annex| !(annex.outside.is_empty() && annex.forwarded.is_empty()))
    }

    pub(crate) fn overridden(&self) -> Option<&Value> {
        self.outside_claims().find(|claim| claim.overrides).map(Claim::value)
    }

    /// What the outside writers make of it where there is no resolver.
    #[inline]
    pub(crate) fn outside_value(&self) -> Option<&Value> {
        if !self.is_claimed() {
            return None;
        }
        self.overridden().or_else(|| self.outside_claims().next_back().map(Claim::value))
    }

    pub(crate) fn outside_claims(&self) -> impl DoubleEndedIterator<Item = &Claim> {
        self.forwarded.iter().chain(self.outside.iter().map(|(_, claim)| claim))
    }

    /// Adds the value of a settled instant to the history. Settling an instant again replaces it.
    pub(crate) fn remember(&mut self, sample: Sample, jumped: bool, depth: usize) {
        self.history.retain(|old| !jumped && old.time < sample.time);
        if self.history.len() >= depth {
            self.history.remove(0);
        }
        self.history.push(sample);
    }

    /// Whether a ledger out of a checkpoint can be read safely.
    pub(crate) fn fits(&self, ty: &Type, needs_history: bool) -> bool {
        let claimed = self.claims.iter().chain(self.outside_claims()).map(Claim::value);
        let remembered = self.history.iter().map(|sample| &sample.value).chain(&self.previous);
        !(needs_history && self.history.is_empty())
            && claimed.chain(remembered).chain(self.committed.get()).all(|value| value.is(ty))
    }
}

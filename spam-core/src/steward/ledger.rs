//! What a steward remembers from one cycle to the next.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Claim, Sample};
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

/// A committed value, which may still be an unresolved conflict: it is decided when first read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    #[serde(serialize_with = "write_decided", deserialize_with = "read_decided")]
    pub(crate) decided: OnceLock<Value>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) time: Time,
}

impl Verdict {
    pub(crate) fn set(&mut self, value: Value) {
        self.claims.clear();
        match self.decided.get_mut() {
            Some(decided) => *decided = value,
            None => self.decided = value.into(),
        }
    }

    pub(crate) fn defer(&mut self, claims: impl Iterator<Item = Claim>, time: Time) {
        self.claims.clear();
        self.claims.extend(claims);
        (self.decided, self.time) = (OnceLock::new(), time);
    }
}

fn write_decided<S: Serializer>(decided: &OnceLock<Value>, serializer: S) -> Result<S::Ok, S::Error> {
    decided.get().serialize(serializer)
}

fn read_decided<'de, D: Deserializer<'de>>(deserializer: D) -> Result<OnceLock<Value>, D::Error> {
    Ok(Option::<Value>::deserialize(deserializer)?.map_or_else(OnceLock::new, OnceLock::from))
}

/// One steward's part of a snapshot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) committed: Verdict,
    /// Whether a writer was open at the settled instant.
    pub(crate) written: bool,
    /// What was committed a cycle earlier. Kept only for an algebraic loop, which reads that.
    pub(crate) previous: Option<Value>,
    /// Committed values since the last jump. Kept only where a forecast uses them.
    pub(crate) history: Vec<Sample>,
    /// Open outside writes, the most recent last.
    outside: Vec<(Outsider, Claim)>,
}

impl Ledger {
    pub(crate) fn new(initial: Value) -> Self {
        let mut ledger = Self::default();
        ledger.committed.set(initial);
        ledger
    }

    /// Opens or changes an outside write, and says whether its value changed.
    pub(crate) fn write(&mut self, outsider: &Outsider, value: Value, time: Time) -> bool {
        let (claim, changed) = match self.release(outsider) {
            Some(old) => {
                let changed = old.value != value;
                (Claim { value, ..old }, changed)
            }
            None => {
                let writer = match outsider {
                    Outsider::Application => "application".into(),
                    Outsider::Host(name) => name.clone(),
                    Outsider::Override => "override".into(),
                };
                (Claim { writer, value, weight: 1.0, priority: 0.0, opened: time, outside: true }, true)
            }
        };
        self.outside.push((outsider.clone(), claim));
        changed || self.outside.len() > 1
    }

    pub(crate) fn release(&mut self, outsider: &Outsider) -> Option<Claim> {
        let place = self.outside.iter().position(|(open, _)| open == outsider)?;
        Some(self.outside.remove(place).1)
    }

    pub(crate) fn overridden(&self) -> Option<&Value> {
        self.outside.iter().find(|(outsider, _)| *outsider == Outsider::Override).map(|(_, claim)| &claim.value)
    }

    pub(crate) fn outside_claims(&self) -> impl DoubleEndedIterator<Item = &Claim> {
        self.outside.iter().map(|(_, claim)| claim)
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
        let Verdict { decided, claims, .. } = &self.committed;
        let claimed = claims.iter().chain(self.outside_claims()).map(Claim::value);
        let remembered = self.history.iter().map(|sample| &sample.value).chain(&self.previous);
        (decided.get().is_some() || !claims.is_empty())
            && !(needs_history && self.history.is_empty())
            && claimed.chain(remembered).chain(decided.get()).all(|value| value.is(ty))
    }
}

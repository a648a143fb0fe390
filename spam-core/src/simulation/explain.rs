//! Looking at a steward without touching the run: its value, and why it has it.

use std::sync::Arc;

use super::Status;
use super::handle::Handle;
use super::{Simulation, context};
use crate::agent::Origin;
use crate::error::Error;
use crate::plan::{ActuatorId, Attribute, NodeId};
use crate::program::ReadMode;
use crate::steward::{Claim, Forecast, Resolve};
use crate::time::{Interval, Time};
use crate::value::Value;

/// Why an actuator has its value at the settled instant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// What decided it.
    pub reason: Reason,
    /// The steward's resolver.
    pub resolver: Option<Resolve>,
    /// The graph's writers, open or not, and then the open outside ones.
    pub writers: Vec<Writer>,
    /// The links and nodes that read a guess of it in the last cycle, since they are in a loop.
    pub guessers: Vec<Guesser>,
}

/// A reader in a loop, in an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guesser {
    /// The link or the node.
    pub name: Arc<str>,
    /// How it got its value.
    pub guessed: Guessed,
}

/// What decided an actuator's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// A person's override, which outranks every other writer.
    Overridden,
    /// The open writers, through the resolver if there is one.
    Written,
    /// No writer is open, and it keeps its last value.
    Kept,
    /// No writer is open, and it has fallen back to its declared value.
    Reset,
    /// Its agent.
    Agent,
    /// It counts the events of the last cycle.
    Events,
}

/// One writer in an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Writer {
    /// The link, the sink or the outsider.
    pub name: Arc<str>,
    /// What it writes, if it is open.
    pub value: Option<Value>,
    /// Its weight, if the resolver uses one.
    pub weight: Option<f64>,
    /// Its priority, likewise.
    pub priority: Option<f64>,
    /// How it got what it read in the last cycle, if it is in a loop.
    pub guessed: Option<Guessed>,
}

/// How a read in a loop was answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Guessed {
    /// From committed history.
    Forecast(Forecast),
    /// By solving the loop to its tolerance.
    Solved,
}

/// Explaining.
impl Simulation {
    /// Like [`read`](Self::read), but it never settles, never asks the application to resolve, and never fails the run.
    ///
    /// There is no value while the instant is unsettled, or for a conflict that nobody has decided.
    pub fn peek(&mut self, handle: Handle) -> Option<Value> {
        let steward = self.steward(handle).ok().filter(|_| matches!(self.status, Status::Settled))?;
        if steward.is_on_demand() {
            return self.demand(handle.id).ok();
        }
        self.peek_committed(handle.id)
    }

    /// Whether a person's [override](crate::Outsider::Override) of this actuator is open.
    pub fn is_overridden<T>(&self, handle: Handle<T>) -> bool {
        self.steward(handle).is_ok() && self.evaluator.state.signals.stewards[handle.id].overridden().is_some()
    }

    /// Why an actuator has its value. This leaves no trace in the run.
    pub fn explain<T>(&self, handle: Handle<T>) -> Result<Explanation, Error> {
        let (steward, id) = (self.steward(handle)?, handle.id);
        let (state, resolver) = (&self.evaluator.state.signals.stewards[id], steward.settings.resolve.clone());
        let reason = match steward.actuator.origin() {
            _ if steward.actuator.carries_events() => Reason::Events,
            _ if state.overridden().is_some() => Reason::Overridden,
            _ if state.written => Reason::Written,
            _ if steward.actuator.is_proxy() && !self.writers(handle)?.iter().all(|it| it.value.is_none()) => {
                Reason::Written
            }
            Origin::Steward if steward.resets() => Reason::Reset,
            Origin::Steward => Reason::Kept,
            _ => Reason::Agent,
        };
        let plan = self.plan();
        let readers = NodeId::all(plan.nodes.len()).filter(|&node| plan.nodes[node].source() == Some(id));
        let guessers = readers.filter_map(|node| {
            Some(Guesser { name: plan.nodes[node].name.clone().into(), guessed: self.guess(node)? })
        });
        let mut writers = self.writers(handle)?;
        for (writer, &sink) in writers.iter_mut().zip(&steward.writers) {
            writer.guessed = plan.feeders(sink).find_map(|node| self.guess(node));
        }
        Ok(Explanation { reason, resolver, writers, guessers: guessers.collect() })
    }

    /// For each of the graph's writers of an actuator, in the order of its [`Explanation`], whether it is open.
    pub fn open_writers<T>(&self, handle: Handle<T>) -> Result<impl Iterator<Item = bool>, Error> {
        Ok(self.steward(handle)?.writers.iter().map(move |&sink| self.write_of(handle.id, sink).is_some()))
    }

    pub(super) fn peek_committed(&self, id: ActuatorId) -> Option<Value> {
        let known = self.evaluator.known_value(self.plan(), id).cloned();
        known.or_else(|| {
            self.evaluator.state.signals.look_up(&context(&self.whole, self.replay.as_ref(), self.time), id, false).ok()
        })
    }

    fn writers<T>(&self, handle: Handle<T>) -> Result<Vec<Writer>, Error> {
        let (steward, plan) = (self.steward(handle)?, self.plan());
        let (weighs, ranks) = (steward.uses_weight(), steward.uses_priority());
        let level = |attribute: Attribute| {
            attribute.actuator.and_then(|id| self.peek_committed(id)?.get()).unwrap_or(attribute.first)
        };
        let inside = steward.writers.iter().map(|&sink| Writer {
            name: plan.nodes[sink].name.clone().into(),
            value: self.write_of(handle.id, sink),
            weight: weighs.then(|| level(plan.nodes[sink].weight())),
            priority: ranks.then(|| level(plan.nodes[sink].priority())),
            guessed: None,
        });
        let outside = |claim: &Claim| Writer {
            name: claim.writer.clone().into(),
            value: Some(claim.value.clone()),
            weight: (weighs && !claim.overrides).then_some(claim.weight),
            priority: (ranks && !claim.overrides).then_some(claim.priority),
            guessed: None,
        };
        Ok(inside.chain(self.evaluator.state.signals.stewards[handle.id].outside_claims().map(outside)).collect())
    }

    /// What a sink writes at the settled instant. A link that was compiled to a copy has no values in its nodes.
    fn write_of(&self, id: ActuatorId, sink: NodeId) -> Option<Value> {
        let (plan, steward) = (self.plan(), &self.plan().stewards[id]);
        let copier = steward
            .demand
            .alias
            .map(|alias| alias.node)
            .or(steward.demand.constant.and_then(|constant| constant.source));
        let is_claimed = self.evaluator.state.signals.stewards[id].is_claimed();
        match copier {
            _ if steward.actuator.carries_events() => None,
            Some(source) => self.peek_committed(plan.nodes[source].read()),
            None if steward.demand.slot.is_some() && !is_claimed => self.peek_committed(id),
            None => self.evaluator.state.signals.settled_write(plan, sink, self.time),
        }
    }

    /// A node's read mode in the cycle that has just ended, or at the start in the first cycle.
    fn read_mode(&self, id: NodeId) -> ReadMode {
        let time = (self.time - Time::TICK).max(self.clock().start());
        let (cycle, block) = (Interval::new(time, time + Time::TICK), self.plan().nodes[id].block);
        block.map_or_else(|| self.whole.schedule(cycle), |block| self.whole.general_steps(cycle, block).0).read_modes
            [id]
    }

    fn guess(&self, id: NodeId) -> Option<Guessed> {
        let node = &self.plan().nodes[id];
        match self.read_mode(id) {
            _ if node.source().is_none() => None,
            ReadMode::Forecast => Some(Guessed::Forecast(node.looping.forecast.clone())),
            ReadMode::Guessed | ReadMode::Circular => Some(Guessed::Solved),
            ReadMode::Direct | ReadMode::Recorded => None,
        }
    }
}

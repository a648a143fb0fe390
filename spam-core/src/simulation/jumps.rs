//! Telling an observer where an actuator has jumped.
//!
//! A run works out jumps only where a forecast or a loop needs them. So
//! this looks upstream once for all that can cause a jump, and afterwards only at those causes.

use std::collections::HashSet;

use super::Simulation;
use super::handle::Handle;
use crate::agent::Origin;
use crate::course::{Order, marks_of};
use crate::error::{Error, guarded};

use crate::plan::{ActuatorId, AgentId, NodeId};
use crate::time::{Interval, Time};
use crate::value::Value;

/// At most this many actuators upstream are searched, the nearest first.
const FURTHEST: usize = 256;

/// One actuator's jumps, as an observer watches them. [`Simulation::watch_jumps`] makes it.
#[derive(Debug)]
pub struct Jumps {
    /// Each with the sink through which it acts, while that is open.
    causes: Vec<(Option<NodeId>, Cause)>,
    seen: Time,
    fingerprint: u64,
}

#[derive(Debug)]
enum Cause {
    Curve(ActuatorId),
    /// A position among an agent's tracks, with the jump that was last seen there.
    Track(AgentId, usize, Option<Time>),
    /// A held actuator, with its last value. Any change is a jump.
    Held(ActuatorId, Option<Value>),
    /// The edges of a sink's windows.
    Windows(NodeId),
    /// A node that works out its own jumps.
    Node(NodeId),
    /// A sink that acts on intervals only.
    EveryCycle,
}

impl Jumps {
    /// The last jump since the call before. It is to be called after each cycle of the simulation that made it.
    ///
    /// A held value jumps at the end of the cycle in which it changed. A jump inside a formula is not known.
    pub fn last(&mut self, simulation: &Simulation) -> Option<Time> {
        let (since, now) = (std::mem::replace(&mut self.seen, simulation.time), simulation.time);
        let (plan, evaluator) = (simulation.plan(), &simulation.evaluator);
        if since >= now || self.fingerprint != plan.fingerprint {
            return None;
        }
        let find = |(sink, cause): &mut (Option<NodeId>, Cause)| {
            let found = match cause {
                Cause::Curve(id) => {
                    let Origin::Curve(curve) = plan.stewards[*id].actuator.origin() else { return None };
                    let jumps = || marks_of(&**curve, since, now).filter(|&(_, order)| order == Order::JUMP);
                    guarded(|| Ok(jumps().take(1000).last())).ok()?.map(|(time, _)| time)
                }
                Cause::Track(agent, position, seen) => {
                    let last = evaluator.state.agents.instances[*agent].log.details.timeline.as_ref()?.jumps[*position];
                    last.filter(|&last| seen.replace(last) != Some(last) && last >= since)
                }
                Cause::Held(id, seen) => {
                    let value = simulation.peek_committed(*id);
                    let has_changed = value != *seen;
                    *seen = value;
                    has_changed.then_some(now)
                }
                Cause::Windows(sink) => plan.nodes[*sink].windows.last_change(since, now),
                Cause::Node(id) => evaluator.state.signals.nodes[*id].instant.discontinuity.jumped.then_some(now),
                Cause::EveryCycle => Some(now),
            };
            found.filter(|_| sink.is_none_or(|sink| plan.nodes[sink].windows.meet(Interval::new(since, now))))
        };
        self.causes.iter_mut().filter_map(find).max()
    }
}

impl Simulation {
    /// Starts to follow where an actuator jumps, which changes nothing in the run.
    pub fn watch_jumps<T>(&mut self, handle: Handle<T>) -> Result<Jumps, Error> {
        self.steward(handle)?;
        let (plan, mut causes) = (self.plan().clone(), Vec::new());
        let (mut reached, mut known) = (vec![(None, handle.id)], HashSet::new());
        for next in 0..FURTHEST {
            let Some(&(through, id)) = reached.get(next) else { break };
            let (steward, mut upstream) = (&plan.stewards[id], Vec::new());
            let value = self.peek_committed(id);
            let held = || Cause::Held(id, value);
            let is_discrete = !steward.actuator.ty().is_continuous() || steward.actuator.carries_events();
            match (steward.actuator.origin(), steward.owner()) {
                (Origin::Curve(_), _) => causes.push((through, Cause::Curve(id))),
                _ if is_discrete || steward.shows_committed() => causes.push((through, held())),
                (Origin::Track, Some((agent, position))) if steward.actuator.is_continuous() => {
                    self.timeline(agent);
                    causes.push((through, Cause::Track(agent, position, None)));
                }
                (Origin::Track, _) if steward.is_on_demand() => causes.push((through, Cause::EveryCycle)),
                (Origin::Track, _) => causes.push((through, held())),
                (Origin::Steward, _) if steward.writers.is_empty() => causes.push((through, held())),
                _ => {}
            }
            upstream.extend(plan.followed(id).map(|input| (through, input)));
            for &sink in steward.writers.iter().filter(|_| !steward.actuator.carries_events()) {
                causes.push((through, Cause::Windows(sink)));
                let through = through.or(Some(sink));
                causes.extend((!plan.nodes[sink].is_instantaneous).then_some((Some(sink), Cause::EveryCycle)));
                upstream.extend(plan.attributes(steward, sink).map(|attribute| (through, attribute)));
                for (id, node) in plan.feeders(sink).map(|id| (id, &plan.nodes[id])) {
                    if node.rule().is_dynamic() || node.recall().is_some() {
                        causes.push((through, Cause::Node(id)));
                    } else {
                        upstream.extend(node.source().map(|read| (through, read)));
                    }
                }
            }
            reached.extend(upstream.into_iter().filter(|&found| known.insert(found)));
        }
        Ok(Jumps { causes, seen: self.time, fingerprint: plan.fingerprint })
    }
}

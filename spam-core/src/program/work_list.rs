//! Lists of operations in which some can sleep.

use std::sync::Arc;

use crate::agent::Origin;
use crate::plan::{ActuatorId, AgentId, AgentPlan, NodeId, Plan};
use crate::sorting::SharedSort;

/// What an item of work is about. All items of one subject sleep and wake together.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Node(NodeId),
    /// What is written to an actuator.
    Writes(ActuatorId),
    /// An actuator's value, from its writers or its agent.
    Value(ActuatorId),
    /// Its value, as far as nodes read it within cycles.
    Course(ActuatorId),
    /// An agent's steps, and the tracks that they leave.
    Steps(AgentId),
    /// What is done with an agent at an instant that it has reached.
    Arrival(AgentId),
}

impl Subject {
    /// Whether it can ever be idle.
    pub(crate) fn may_sleep(self, plan: &Plan) -> bool {
        // Whether an actuator's agent is of some kind, and steps too often to sleep.
        let is_busy = |id, is_of_kind: fn(&AgentPlan) -> bool| {
            plan.owner(id).is_some_and(|agent| agent.advances() && !agent.sleeps && is_of_kind(agent))
        };
        match self {
            _ if plan.demands_everything => false,
            Self::Node(id) => plan.can_close(id),
            Self::Writes(id) => {
                let steward = &plan.stewards[id];
                let can_be_unwritten =
                    steward.writers.iter().all(|&sink| plan.can_close(sink)) && !steward.outer.is_written;
                let is_loaded = steward.is_loaded_input() && is_busy(id, AgentPlan::loads_between_steps);
                let is_forwarded = steward.actuator.is_proxy() && !steward.demand.is_unused;
                (can_be_unwritten || steward.demand.alias.is_some()) && !is_loaded && !is_forwarded
            }
            Self::Value(id) => {
                let steward = &plan.stewards[id];
                // An agent with effects may send events in any commit.
                let sends_at_commits =
                    steward.actuator.carries_events() && plan.owner(id).is_some_and(AgentPlan::has_effects);
                let can_stand = match steward.actuator.origin() {
                    Origin::Steward => true,
                    Origin::Track => !is_busy(id, |_| true) && !sends_at_commits,
                    Origin::Curve(_) | Origin::Derived(_) => steward.demand.is_lazy,
                };
                can_stand && Self::Writes(id).may_sleep(plan)
            }
            Self::Course(id) => plan.stewards[id].demand.gated_reads.is_some() || Self::Value(id).may_sleep(plan),
            Self::Steps(id) | Self::Arrival(id) => plan.agents[id].sleeps,
        }
    }

    pub(crate) fn actuator(self) -> Option<ActuatorId> {
        match self {
            Self::Writes(id) | Self::Value(id) | Self::Course(id) => Some(id),
            Self::Node(_) | Self::Steps(_) | Self::Arrival(_) => None,
        }
    }
}

/// An item of work.
pub(crate) trait Work: Copy {
    /// What it is about, unless it is due in every cycle.
    fn subject(self, plan: &Plan) -> Option<Subject>;
}

/// A sink, in its steward's list of writers.
impl Work for NodeId {
    fn subject(self, _: &Plan) -> Option<Subject> {
        Some(Subject::Node(self))
    }
}

/// Work in its order. Clones are cheap.
#[derive(Clone)]
pub(crate) struct WorkList<T> {
    items: Arc<[T]>,
    /// The indices of the items that [may sleep](Subject::may_sleep), sorted by the actuator whose outside writes wake
    /// them.
    sleepers: Arc<[(Option<ActuatorId>, u32)]>,
}

impl<T: Work> WorkList<T> {
    pub(crate) fn new(plan: &Plan, items: impl IntoIterator<Item = T>) -> Self {
        let items: Arc<[T]> = items.into_iter().collect();
        let sleeper = |(item, index): (&T, u32)| {
            item.subject(plan).filter(|&subject| subject.may_sleep(plan)).map(|subject| (subject.actuator(), index))
        };
        let mut sleepers: Box<[_]> = items.iter().zip(0..).filter_map(sleeper).collect();
        sleepers.shared_sort();
        Self { items, sleepers: sleepers.into() }
    }

    pub(crate) fn filter(&self, plan: &Plan, keep: impl Fn(T) -> bool) -> Self {
        Self::new(plan, self.items().iter().copied().filter(|&item| keep(item)))
    }
}

impl<T> WorkList<T> {
    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items)
    }

    pub(crate) fn sleepers(&self) -> impl ExactSizeIterator<Item = u32> {
        self.sleepers.iter().map(|&(_, index)| index)
    }

    pub(crate) fn sleepers_of(&self, id: ActuatorId) -> impl Iterator<Item = u32> {
        let from = &self.sleepers[self.sleepers.partition_point(|&(of, _)| of < Some(id))..];
        from.iter().map_while(move |&(of, index)| (of == Some(id)).then_some(index))
    }
}

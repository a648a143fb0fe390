//! Lists of work in which some items can be passed over.

use std::sync::Arc;

use super::{ActuatorId, AgentId, NodeId, Plan};

/// What an item of work is about. All items of one concern rest and wake together.
#[derive(Clone, Copy)]
pub(crate) enum Concern {
    Node(NodeId),
    /// What is written to an actuator.
    Writes(ActuatorId),
    /// That, and what its agent gives it.
    Value(ActuatorId),
    /// Its value, as far as nodes read it within cycles.
    Course(ActuatorId),
    /// An agent's steps, and the tracks that they leave.
    Steps(AgentId),
    /// What is done with an agent at an instant that it has reached.
    Arrival(AgentId),
}

impl Concern {
    pub(super) fn actuator(self) -> Option<ActuatorId> {
        match self {
            Self::Writes(id) | Self::Value(id) | Self::Course(id) => Some(id),
            Self::Node(_) | Self::Steps(_) | Self::Arrival(_) => None,
        }
    }
}

/// An item of work.
pub(crate) trait Work: Copy {
    /// What it is about, unless it is due in every cycle.
    fn concern(self, plan: &Plan) -> Option<Concern>;
}

/// Work in its order. Clones are cheap.
#[derive(Clone)]
pub(crate) struct Rota<T>(Arc<Lists<T>>);

struct Lists<T> {
    items: Box<[T]>,
    /// The places of those that [may rest](Plan::may_rest), by the actuator that wakes them when the outside touches it.
    sleepers: Box<[(Option<ActuatorId>, u32)]>,
}

impl<T: Work> Rota<T> {
    pub(super) fn new(plan: &Plan, items: impl IntoIterator<Item = T>) -> Self {
        let items: Box<[T]> = items.into_iter().collect();
        let sleeper = |(item, place): (&T, u32)| {
            item.concern(plan).filter(|&concern| plan.may_rest(concern)).map(|concern| (concern.actuator(), place))
        };
        let mut sleepers: Box<[_]> = items.iter().zip(0..).filter_map(sleeper).collect();
        sleepers.sort_unstable();
        Self(Arc::new(Lists { items, sleepers }))
    }

    pub(super) fn filter(&self, plan: &Plan, keep: impl Fn(T) -> bool) -> Self {
        Self::new(plan, self.items().iter().copied().filter(|&item| keep(item)))
    }
}

impl<T> Rota<T> {
    pub(crate) fn items(&self) -> &[T] {
        &self.0.items
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn sleepers(&self) -> impl ExactSizeIterator<Item = u32> {
        self.0.sleepers.iter().map(|&(_, place)| place)
    }

    pub(crate) fn sleepers_of(&self, id: ActuatorId) -> impl Iterator<Item = u32> {
        let from = &self.0.sleepers[self.0.sleepers.partition_point(|&(of, _)| of < Some(id))..];
        from.iter().map_while(move |&(of, place)| (of == Some(id)).then_some(place))
    }
}

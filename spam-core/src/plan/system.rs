//! A system in the plan: agents whose equations are integrated together.
//!
//! A system computes for itself what its members' inputs get, as far as links, nodes and stewards can be *inlined*. What lies
//! further upstream, it *imports*. The inlined parts still run for whoever else reads them.

use super::Plan;
use super::agent::AgentPlan;
use super::ids::{ActuatorId, AgentId, NodeId, SystemId};
use super::vertex::Vertex;
use crate::agent::{Origin, Role};
use crate::steward::Loops;

#[derive(Clone, Default)]
pub(crate) struct SystemPlan {
    /// In order. The first stands for the system in a schedule.
    pub(crate) members: Vec<AgentId>,
    /// What it reads in each cycle, and so waits for.
    pub(crate) imports: Vec<Vertex>,
    /// Each of its members' outputs and states with each import that it follows at once, in order.
    pub(crate) feedthrough: Vec<(ActuatorId, Vertex)>,
    /// The actuators whose outside writes change its equations, in order.
    pub(crate) actuators: Vec<ActuatorId>,
}

/// How a system gets the value of an actuator that an inlined node or steward reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// It is a member's output or state.
    Own,
    /// It is known for all time.
    Curve,
    /// Its steward is inlined too.
    Steward,
    Import,
}

impl SystemPlan {
    /// The imports that one of its outputs or states follows at once.
    pub(crate) fn followed_by(&self, id: ActuatorId) -> impl Iterator<Item = Vertex> {
        let from = &self.feedthrough[self.feedthrough.partition_point(|&(own, _)| own < id)..];
        from.iter().map_while(move |&(own, import)| (own == id).then_some(import))
    }
}

impl Plan {
    /// The system that gives an actuator its value.
    #[inline]
    pub(crate) fn integrator_of(&self, id: ActuatorId) -> Option<SystemId> {
        self.owner(id)?.system.filter(|_| self.stewards[id].is_integrated)
    }

    /// The systems whose equations an outside write to an actuator changes.
    pub(crate) fn inliners(&self, id: ActuatorId) -> impl Iterator<Item = SystemId> {
        let from = &self.inlined_by[self.inlined_by.partition_point(|&(inlined, _)| inlined < id)..];
        from.iter().map_while(move |&(inlined, system)| (inlined == id).then_some(system))
    }

    /// `is_member` says which agents belong to the system that reads.
    pub(crate) fn reading(&self, id: ActuatorId, is_member: impl Fn(AgentId) -> bool) -> Reading {
        let steward = &self.stewards[id];
        match steward.actuator.origin() {
            _ if steward.shows_committed() => Reading::Import,
            Origin::Track if steward.agent.is_some_and(is_member) => Reading::Own,
            Origin::Curve(_) if steward.actuator.role() == Role::Output => Reading::Curve,
            Origin::Steward if steward.is_inlined => Reading::Steward,
            _ => Reading::Import,
        }
    }

    /// Whether a system imports a node's value, and does not compute it.
    pub(crate) fn is_imported(&self, id: NodeId, is_member: impl Fn(AgentId) -> bool) -> bool {
        let node = &self.nodes[id];
        !node.is_inlined || node.source().is_some_and(|read| self.reading(read, is_member) == Reading::Import)
    }

    /// By actuator: whether its course may be read other than by its own system.
    pub(crate) fn exports(&self) -> Vec<bool> {
        let mut is_internal = vec![false; self.nodes.len()];
        for (id, input) in self.actuator_ids().zip(&self.stewards).filter(|(_, input)| input.is_inlined) {
            let Some(system) = self.owner(id).and_then(|agent| agent.system) else { continue };
            let links = input.writers.iter().filter(|&&sink| self.nodes[sink].in_link);
            for node in links.flat_map(|&sink| self.feeders(sink)).filter(|&node| self.nodes[node].is_inlined) {
                is_internal[node] =
                    self.nodes[node].source().is_some_and(|read| self.integrator_of(read) == Some(system));
            }
        }
        self.read_by(|node| !is_internal[node])
    }

    /// Whether a system of an outer graph can inline all of it.
    pub(crate) fn is_all_equations(&self) -> bool {
        let is_exposed = |agent: AgentId| self.agents[agent].exposed.is_some();
        let is_passive = |agent: &AgentPlan| !agent.advances() && !agent.abilities().has_hooks;
        let are_agents_inlined = self.agents.iter().all(|it| {
            is_passive(it)
                || (it.exposed.is_some()
                    && (it.system.is_none() || !it.has_effects())
                    && !it.abilities().has(crate::agent::Hook::Ready))
        });
        let are_stewards_inlined =
            self.actuator_ids().zip(&self.stewards).all(|(id, it)| match it.actuator.carries_events() {
                true => it.writers.is_empty() && it.agent.is_some_and(is_exposed),
                false => {
                    it.is_inlined
                        && self.reading(id, is_exposed) != Reading::Import
                        && (it.writers.is_empty() || !it.actuator.has_slopes())
                }
            });
        self.agent_ids().any(is_exposed)
            && are_agents_inlined
            && are_stewards_inlined
            && self.clock.stop().is_none()
            && self.stops.is_empty()
            && self.policy == Loops::Auto
            && !self.node_ids().any(|id| self.is_imported(id, is_exposed))
    }

    /// An agent alone, or the whole system that it stands for.
    pub(crate) fn with_its_system<'a>(&'a self, agent: &'a AgentId) -> &'a [AgentId] {
        self.agents[*agent].system.map_or(std::slice::from_ref(agent), |system| &self.systems[system].members)
    }

    /// The actuators of all those agents.
    pub(crate) fn actuators_with_its_system<'a>(&'a self, agent: &'a AgentId) -> impl Iterator<Item = ActuatorId> {
        self.with_its_system(agent).iter().flat_map(|&member| self.agents[member].actuators())
    }
}

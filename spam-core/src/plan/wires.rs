//! Links that are compiled away, and agents that can take a cycle in one stride.
//!
//! A *wire* is a link that is always open and changes nothing, to an input that has no other writer and that only its
//! agent reads. It has no tokens, no cache and no value of its own. The agent reads the source where that is.

use super::held::{is_plain, plain_source};
use super::{ActuatorId, AgentId, AgentPlan, Plan, Wire};
use crate::agent::{Abilities, Gait, Origin, Pace};
use crate::steward::{Deliver, Forecast};

/// Where loops are solved, the members' inputs need their caches.
pub(super) fn find(plan: &mut Plan) {
    let is_read = plan.read_by(|_| true);
    for id in ActuatorId::all(plan.stewards.len()).filter(|&id| !is_read[id]) {
        plan.stewards[id].wire = wire_to(plan, id).filter(|_| !plan.solves());
    }
    for id in AgentId::all(plan.agents.len()) {
        let gait = gait(plan, &plan.agents[id]);
        plan.edit_agent(id, |layout| layout.gait = gait);
    }
    // Wiring has put the links that may be copies last, each as a source and a sink.
    let is_copied = |id: ActuatorId| plan.stewards[id].wire.is_some() || plan.stewards[id].held.is_some();
    let copies =
        plan.nodes.rchunks_exact(2).take_while(|link| link[1].is_sink() && link[1].actuator.is_some_and(is_copied));
    plan.working = plan.nodes.len() - 2 * copies.count();
}

/// An agent has one if it has no events and no proxies, any grid of its own is the clock's, and it has no effects that
/// could change it after it has settled.
fn gait(plan: &Plan, agent: &AgentPlan) -> Option<Gait> {
    let (positions, clock) = (&agent.positions, plan.clock);
    let is_in_step = agent.grid(&clock).is_none_or(|grid| (grid.anchor, grid.period) == (clock.start(), clock.step()));
    let is_plain = agent.actuators().map(|id| &plan.stewards[id].actuator).all(|it| !it.events && !it.is_proxy);
    (is_in_step && is_plain && !agent.has_effects()).then(|| Gait {
        inputs: positions.restless.iter().chain(positions.held(false)).copied().collect(),
        outputs: positions.tracked.iter().copied().collect(),
        has_grid: agent.has_grid(),
        has_ports: agent.abilities.has_ports,
    })
}

fn wire_to(plan: &Plan, id: ActuatorId) -> Option<Wire> {
    let input = &plan.stewards[id];
    let [sink] = input.writers[..] else { return None };
    let node = plain_source(plan, sink)?;
    let (from, is_delivered) =
        (plan.nodes[node].read(), input.actuator.is_loaded() && input.settings.deliver == Deliver::All);
    let source = &plan.stewards[from];
    let has_track = source.is_plain_track() && !source.shows_committed();
    let is_foreseen = (has_track || matches!(source.actuator.origin, Origin::Curve(_)))
        && plan.nodes[node].forecast == Forecast::Hold;
    let is_copy = is_plain(input) && input.held.is_none() && is_delivered && !source.lags;
    is_copy.then_some(Wire { node, from, has_track, is_foreseen })
}

impl Plan {
    /// By node: whether it is the source of a wire that is `chosen`, by that and by the agent that it leads to.
    pub(super) fn wire_nodes(&self, chosen: impl Fn(Wire, AgentId) -> bool) -> Vec<bool> {
        let mut is_chosen = vec![false; self.nodes.len()];
        for (wire, agent) in self.stewards.iter().filter_map(|steward| steward.wire.zip(steward.agent)) {
            is_chosen[wire.node] = chosen(wire, agent);
        }
        is_chosen
    }

    /// By actuator: whether it has a reader other than a wire to an agent that looks only where a cycle starts.
    pub(crate) fn followed_within(&self) -> Vec<bool> {
        let only_samples = self.wire_nodes(|_, agent| {
            let Abilities { pace, interpolates, .. } = self.agents[agent].abilities;
            pace == Pace::Stateless || (pace == Pace::Cycle && !interpolates)
        });
        self.read_by(|node| !only_samples[node])
    }
}

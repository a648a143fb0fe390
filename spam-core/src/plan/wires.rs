//! Links that are compiled down to a copy.
//!
//! A *wire* is a link that is always open and changes nothing, to an input that has no other writer and that only its
//! agent reads. It has no tokens and no cache. The agent reads the source's course and marks where they are, and a
//! settled instant copies the value.

use smallvec::SmallVec;

use super::held::{is_plain, plain_source};
use super::{ActuatorId, AgentId, AgentPlan, NodeId, Plan};
use crate::agent::{Abilities, Hook, Origin, Pace};
use crate::steward::{Deliver, Forecast};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    /// The link's source node, by which it is known whether the read is forecast.
    pub(crate) node: NodeId,
    pub(crate) from: ActuatorId,
    /// The agent and the position of the track that has all there is to know of the source, if one has.
    pub(crate) track: Option<(AgentId, usize)>,
}

/// An agent that can take a cycle in one stride. All its restless inputs are wires from tracks or curves, its outputs are plain, any
/// grid of its own is the clock's, and it has no effects that could change it after it has settled.
pub(crate) struct Strider {
    pub(crate) sources: SmallVec<[AgentId; 4]>,
    pub(crate) curves: Vec<ActuatorId>,
    /// Positions.
    pub(crate) outputs: SmallVec<[usize; 2]>,
    pub(crate) has_grid: bool,
    pub(crate) has_held: bool,
    pub(crate) has_ports: bool,
}

/// Where loops are solved, the members' inputs need their caches.
pub(super) fn find(plan: &mut Plan) {
    let is_read = plan.read_by(|_| true);
    for id in ActuatorId::all(plan.stewards.len()).filter(|&id| !is_read[id]) {
        plan.stewards[id].wire = wire_to(plan, id).filter(|_| !plan.solves());
    }
    for id in AgentId::all(plan.agents.len()) {
        plan.agents[id].strider = strider(plan, &plan.agents[id]);
    }
}

fn strider(plan: &Plan, agent: &AgentPlan) -> Option<Strider> {
    let steward = |position: usize| &plan.stewards[agent.actuator(position)];
    let (mut sources, mut curves) = (SmallVec::new(), Vec::new());
    for &position in &agent.positions.restless {
        let wire = steward(position).wire.filter(|wire| matches!(plan.nodes[wire.node].forecast, Forecast::Hold))?;
        match (wire.track, &plan.stewards[wire.from].actuator.origin) {
            (Some((source, _)), _) => sources.push(source),
            (None, Origin::Curve(_)) => curves.push(wire.from),
            _ => return None,
        }
    }
    let (positions, clock) = (&agent.positions, plan.clock);
    let is_in_step = agent.grid(&clock).is_none_or(|grid| (grid.anchor, grid.period) == (clock.start(), clock.step()));
    let is_plain = positions.tracked.iter().all(|&position| steward(position).is_plain_output());
    Some(Strider {
        sources,
        curves,
        outputs: positions.tracked.clone(),
        has_grid: agent.has_grid(),
        has_held: !positions.held(false).is_empty(),
        has_ports: agent.abilities.has_ports,
    })
    .filter(|_| is_in_step && is_plain && !agent.abilities.has(Hook::Commit))
}

fn wire_to(plan: &Plan, id: ActuatorId) -> Option<Wire> {
    let input = &plan.stewards[id];
    let [sink] = input.writers[..] else { return None };
    let node = plain_source(plan, sink)?;
    let (from, is_delivered) =
        (plan.nodes[node].read(), input.actuator.is_loaded() && input.settings.deliver == Deliver::All);
    let source = &plan.stewards[from];
    let is_own = source.is_plain_output() && !source.shows_committed();
    (is_plain(input) && input.held.is_none() && is_delivered && !source.lags).then_some(Wire {
        node,
        from,
        track: source.owner.filter(|_| is_own),
    })
}

impl Plan {
    /// By actuator: whether it has a reader other than a wire to an agent that looks only where a cycle starts.
    pub(crate) fn followed_within(&self) -> Vec<bool> {
        let mut only_samples = vec![false; self.nodes.len()];
        for (wire, (agent, _)) in self.stewards.iter().filter_map(|steward| steward.wire.zip(steward.owner)) {
            let Abilities { pace, interpolates, .. } = self.agents[agent].abilities;
            only_samples[wire.node] = pace == Pace::Stateless || (pace == Pace::Cycle && !interpolates);
        }
        self.read_by(|node| !only_samples[node])
    }
}

//! Laying one direct block out: its slots, its batches, and the order of its updates.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use super::links::{DirectLinks, follows_input, owner};
use super::{bundles, centred};
use crate::agent::{Binding, PortLayout};
use crate::formula::Formula;
use crate::node::{Op, Transform};
use crate::plan::{
    ActuatorId, AgentId, BatchPlan, BlockId, DirectPlan, Import, MapPlan, NodePlan, Plan, SinglePlan, Slot, Update,
};
use crate::sorting::SharedSort;
use crate::value::{Type, Value};

pub(super) struct Builder<'a> {
    links: &'a DirectLinks,
    /// See [`DirectLinks::feedthrough_depths`].
    depths: &'a [Option<u32>],
    /// By actuator: whether anything outside its block needs it, and its slot there.
    is_exported: Vec<bool>,
    slots: Vec<u32>,
    block: DirectPlan,
    /// Each with its feedthrough depth, and its stage at that depth: a link's conversion, then its map, then the agent.
    updates: Vec<(u32, usize, Update)>,
    /// Indices of the block's maps, by depth, stage and formula; and of its batches, by depth and formulas.
    maps: HashMap<(u32, usize, String), usize>,
    batches: HashMap<(u32, usize), usize>,
}

const AGENT_STAGE: usize = 2;

impl<'a> Builder<'a> {
    pub(super) fn new(plan: &Plan, links: &'a DirectLinks, depths: &'a [Option<u32>], is_exported: Vec<bool>) -> Self {
        Self {
            links,
            depths,
            is_exported,
            slots: vec![0; plan.stewards.len()],
            block: DirectPlan::default(),
            updates: Vec::new(),
            maps: HashMap::new(),
            batches: HashMap::new(),
        }
    }

    /// `members` come upstream first.
    pub(super) fn build(&mut self, plan: &mut Plan, id: BlockId, members: Vec<AgentId>) -> DirectPlan {
        for output in members.iter().flat_map(|&member| plan.agents[member].tracked()) {
            let slot = self.add_slot(plan, output);
            if self.is_exported[output] { &mut self.block.exports } else { &mut self.block.internal }.push(slot);
        }
        for &member in &members {
            inputs(plan, member).for_each(|input| self.add_input(plan, input));
            let depth = self.depths[member].expect("a member is in no circle");
            match plan.agents[member].formulas {
                Some(_) => self.add_to_batch(plan, member, depth),
                None => self.add_single(plan, member, depth),
            }
        }
        members.iter().for_each(|&member| plan.agents[member].block = Some(id));
        for slot in &self.block.internal {
            plan.stewards[slot.id].demand.slot = Some((id, slot.index));
            self.links
                .to(slot.id)
                .into_iter()
                .flat_map(|link| &link.nodes)
                .for_each(|&node| plan.nodes[node].block = Some(id));
        }
        let DirectPlan { samples, singles, internal, .. } = &mut self.block;
        samples.shrink_to_fit();
        singles.shrink_to_fit();
        internal.shrink_to_fit();
        self.updates.shared_sort();
        self.maps.clear();
        self.batches.clear();
        let (grid, updates) =
            (plan.agents[members[0]].grid(&plan.clock), self.updates.drain(..).map(|it| it.2).collect());
        let mut block = DirectPlan { grid, members, updates, ..std::mem::take(&mut self.block) };
        block.centred = centred::lay_out(plan, &block).map(Box::new);
        if block.centred.is_none() {
            block.bundles = bundles::find(plan, &block.singles);
        }
        block
    }

    fn add_slot(&mut self, plan: &Plan, id: ActuatorId) -> Slot {
        self.slots[id] = self.new_slot(plan.stewards[id].actuator.initial.clone());
        Slot { id, index: self.slots[id] }
    }

    fn new_slot(&mut self, sample: Value) -> u32 {
        self.block.samples.push(sample);
        self.block.is_read.push(false);
        self.block.samples.len() as u32 - 1
    }

    fn add_input(&mut self, plan: &Plan, id: ActuatorId) {
        let Some(link) = self.links.to(id) else {
            let (slot, is_settled) = (self.add_slot(plan, id), plan.agents[owner(plan, id)].loads_between_steps());
            return self.block.imports.push(Import {
                slot,
                is_constant: plan.stewards[id].demand.constant.is_some(),
                is_settled,
            });
        };
        let upstream = self.depths[owner(plan, link.from)].filter(|_| follows_input(plan, link.from));
        let (depth, mut slot) = (upstream.map_or(0, |depth| depth + 1), self.slots[link.from]);
        self.block.is_read[slot as usize] = true;
        for (stage, &node) in link.nodes[1..link.nodes.len() - 1].iter().enumerate() {
            slot = self.add_map(&plan.nodes[node], slot, depth, stage);
        }
        self.slots[id] = slot;
        self.block.internal.push(Slot { id, index: slot });
    }

    /// Gives the slot of the result.
    fn add_map(&mut self, node: &NodePlan, from: u32, depth: u32, stage: usize) -> u32 {
        let Op::Transform(Transform(transformer)) = &*node.op else {
            unreachable!("a direct link has only transformers")
        };
        let is_real = node.ty == Type::Real && self.block.samples[from as usize].is(&Type::Real);
        let formula = (&**transformer as &dyn Any).downcast_ref::<Formula>().filter(|it| is_real && it.has_columns());
        let fresh = self.block.maps.len();
        let index = formula.map_or(fresh, |it| *self.maps.entry((depth, stage, it.text().into())).or_insert(fresh));
        if index == fresh {
            let (transformer, ty, is_columnar) = (transformer.clone(), node.ty.clone(), formula.is_some());
            self.block.maps.push(MapPlan { transformer, ty, is_columnar, from: Vec::new(), to: Vec::new() });
            self.updates.push((depth, stage, Update::Map(index as u32)));
        }
        let to = self.new_slot(node.ty.sample());
        self.block.maps[index].from.push(from);
        self.block.maps[index].to.push(to);
        to
    }

    fn add_single(&mut self, plan: &Plan, id: AgentId, depth: u32) {
        let agent = &plan.agents[id];
        let bind = |id: ActuatorId| Binding { position: plan.stewards[id].position, slot: self.slots[id] };
        let follows = |&id: &ActuatorId| !plan.stewards[id].actuator.follows().is_empty();
        let following = || agent.tracked().filter(follows);
        let ports = PortLayout {
            inputs: inputs(plan, id).map(bind).collect(),
            outputs: following().chain(agent.tracked().filter(|id| !follows(id))).map(bind).collect(),
        };
        if agent.loads_between_steps() {
            self.updates.push((depth, AGENT_STAGE, Update::Single(self.block.singles.len() as u32)));
        }
        self.block.singles.push(SinglePlan { agent: id, ports, following_count: following().count() as u32 });
    }

    fn add_to_batch(&mut self, plan: &Plan, id: AgentId, depth: u32) {
        let agent = &plan.agents[id];
        let recurrence = &agent.formulas.as_ref().expect("it has formulas").recurrence;
        let fresh = self.block.batches.len();
        let index = *self.batches.entry((depth, Arc::as_ptr(recurrence).addr())).or_insert(fresh);
        if index == fresh {
            let inputs = inputs(plan, id).map(|input| plan.stewards[input].position as usize).collect();
            let slots = vec![Vec::new(); agent.layout.count];
            self.block.batches.push(BatchPlan { recurrence: recurrence.clone(), agents: Vec::new(), slots, inputs });
            if agent.tracked().any(|output| follows_input(plan, output)) {
                self.updates.push((depth, AGENT_STAGE, Update::Batch(index as u32)));
            }
        }
        let batch = &mut self.block.batches[index];
        batch.agents.push(id);
        batch.slots.iter_mut().zip(agent.actuators()).for_each(|(slots, id)| slots.push(self.slots[id]));
    }
}

/// An agent's inputs that the graph uses.
fn inputs(plan: &Plan, agent: AgentId) -> impl Iterator<Item = ActuatorId> {
    plan.agents[agent]
        .actuators()
        .filter(|&id| plan.stewards[id].is_loaded_input() && !plan.stewards[id].demand.is_unused)
}

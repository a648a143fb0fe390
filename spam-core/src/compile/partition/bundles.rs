//! Finding the members of a direct block that one call can step, since they differ only in their values.

use std::any::TypeId;

use crate::agent::{Binding, BundleLayout, Column, LARGEST_BUNDLE, PortLayout};
use crate::plan::{BundlePlan, Plan, SinglePlan};

/// Fewer members are stepped sooner one by one.
const SMALLEST: usize = 8;

/// Cuts each row of like `singles` into bundles.
pub(super) fn find(plan: &Plan, singles: &[SinglePlan]) -> Vec<BundlePlan> {
    let (mut bundles, mut first) = (Vec::new(), 0);
    let rows = singles.chunk_by(|a, b| a.agent < b.agent && are_alike(plan, a, b));
    for members in rows.flat_map(|row| row.chunks(LARGEST_BUNDLE)) {
        if members.len() >= SMALLEST {
            let (inputs, outputs) = (columns(members, |it| &it.inputs), columns(members, |it| &it.outputs));
            let agents = members.iter().map(|it| it.agent).collect();
            bundles.push(BundlePlan { first, agents, ports: BundleLayout { inputs, outputs } });
        }
        first += members.len();
    }
    bundles
}

/// Whether both use the same fields at the same positions. They must use one at least, which shows that they are of one type.
fn are_alike(plan: &Plan, a: &SinglePlan, b: &SinglePlan) -> bool {
    fields(plan, a).next().is_some()
        && fields(plan, a).all(|(_, accessor)| accessor.is_some())
        && fields(plan, a).eq(fields(plan, b))
        && a.ports.inputs.len() == b.ports.inputs.len()
}

fn fields(plan: &Plan, single: &SinglePlan) -> impl Iterator<Item = (u32, Option<TypeId>)> {
    single.ports.inputs.iter().chain(&single.ports.outputs).map(|&Binding { position, .. }| {
        (position, plan.stewards[plan.agents[single.agent].actuator(position as usize)].actuator.profile.accessor)
    })
}

fn columns(members: &[SinglePlan], of: fn(&PortLayout) -> &[Binding]) -> Box<[Column]> {
    let column = |(index, first): (usize, &Binding)| Column {
        position: first.position,
        slots: members.iter().map(|member| of(&member.ports)[index].slot).collect(),
    };
    of(&members[0].ports).iter().enumerate().map(column).collect()
}

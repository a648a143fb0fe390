//! One operation of a settled instant, of those that can be part of an algebraic loop.

use super::continuous::System;
use super::signal;
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::program::{OutputOp, Settling};

#[inline]
pub(super) fn settle_one(
    state: &mut State,
    systems: &mut [System],
    cx: &Context<'_>,
    settling: &Settling,
    op: OutputOp,
) -> Result<(), Error> {
    match op {
        OutputOp::Preview(system) => systems[system].preview(state, cx),
        OutputOp::Export(id) => systems[cx.plan.integrator_of(id).expect("a system exports it")].export(state, cx, id),
        OutputOp::System(system) => systems[system].settle(state, cx),
        _ => signal::settle(state, cx, settling, op),
    }
}

//! How a steward hears its writers, inside a cycle and at a settled instant alike.

use super::Context;
use crate::error::Error;
use crate::plan::{ActuatorId, Knob, NodeId};
use crate::steward::{Claim, Conflict, Ledger};
use crate::time::{Interval, Moment, Time};
use crate::value::{Value, sound};

/// The graph as seen at one moment.
pub(super) trait Witness {
    fn moment(&self) -> Moment;
    /// What a sink writes, if it is open.
    fn write(&mut self, sink: NodeId) -> Result<Option<Value>, Error>;
    fn read(&mut self, id: ActuatorId) -> Result<Value, Error>;
    /// A stack, since hearing one steward may mean hearing others.
    fn claims(&mut self) -> &mut Vec<Claim>;

    fn knob(&mut self, knob: Knob) -> Result<f64, Error> {
        Ok(knob.actuator.map(|id| self.read(id)).transpose()?.and_then(|value| value.get()).unwrap_or(knob.first))
    }
}

pub(super) enum Heard {
    Nothing,
    Value(Value),
    /// Claims for the resolver, which lie on the witness's stack from this index on.
    Claims(usize),
}

impl Heard {
    /// Makes this the committed value, unresolved, and says whether there was anything.
    pub(super) fn enter(self, ledger: &mut Ledger, claims: &mut Vec<Claim>, time: Time) -> bool {
        match self {
            Self::Nothing => return false,
            Self::Value(value) => ledger.set(value),
            Self::Claims(base) => ledger.defer(claims.drain(base..), time),
        }
        true
    }
}

/// Of the `writers`, none that is open may be left out.
pub(super) fn hear(
    cx: &Context<'_>,
    (id, ledger): (ActuatorId, &Ledger),
    writers: &[NodeId],
    witness: &mut impl Witness,
) -> Result<Heard, Error> {
    let steward = &cx.plan.stewards[id];
    if let Some(value) = ledger.overridden() {
        return Ok(Heard::Value(value.clone()));
    }
    let Some(resolve) = &steward.settings.resolve else {
        if let Some(claim) = ledger.outside_claims().next_back() {
            return Ok(Heard::Value(claim.value.clone()));
        }
        // The graph was built, so at most one is open.
        let first = writers.iter().find_map(|&sink| witness.write(sink).transpose());
        return Ok(first.transpose()?.map_or(Heard::Nothing, Heard::Value));
    };
    let base = witness.claims().len();
    for &sink in writers {
        let Some(value) = witness.write(sink)? else { continue };
        let node = &cx.plan.nodes[sink];
        let weight = if resolve.uses_weight() { witness.knob(node.weight)? } else { 1.0 };
        let priority = if resolve.uses_priority() { witness.knob(node.priority)? } else { 0.0 };
        let opened = node.windows.around(witness.moment()).map_or(cx.plan.clock.start(), Interval::start);
        witness.claims().push(Claim {
            writer: node.name.clone(),
            value,
            weight,
            priority,
            opened,
            outside: false,
            overrides: false,
        });
    }
    let claims = witness.claims();
    claims.extend(ledger.outside_claims().cloned());
    if resolve.admit(&mut claims[base..]) {
        return Ok(Heard::Claims(base));
    }
    claims.truncate(base);
    Ok(Heard::Nothing)
}

/// Runs the resolver on claims that were heard.
pub(super) fn decide(cx: &Context<'_>, id: ActuatorId, claims: &[Claim], time: Time) -> Result<Value, Error> {
    let steward = &cx.plan.stewards[id];
    let resolve = steward.settings.resolve.as_ref().expect("only a steward with a resolver hears claims");
    let decided = resolve.decide(&Conflict { actuator: &steward.name, time, claims }, cx.answers);
    decided.and_then(|value| sound(value, &steward.actuator.ty)).map_err(|cause| steward.blame(cause, time))
}

/// Hands what was heard to a proxy. A resolver that the outer graph has set goes first.
pub(super) fn forward(
    cx: &Context<'_>,
    (id, ledger): (ActuatorId, &Ledger),
    heard: Heard,
    (stack, time): (&mut Vec<Claim>, Time),
    proxy: &mut Vec<Claim>,
) -> Result<(), Error> {
    let steward = &cx.plan.stewards[id];
    let lone = |value| Claim::from_outside(steward.name.clone(), value, time, ledger.overridden().is_some());
    proxy.clear();
    match heard {
        Heard::Nothing => {}
        Heard::Value(value) => proxy.push(lone(value)),
        Heard::Claims(base) if steward.forwards => proxy.extend(stack.drain(base..)),
        Heard::Claims(base) => {
            proxy.push(lone(decide(cx, id, &stack[base..], time)?));
            stack.truncate(base);
        }
    }
    Ok(())
}

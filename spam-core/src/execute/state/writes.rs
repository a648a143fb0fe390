//! How a steward collects its writes, inside a cycle and at a settled instant alike.

use crate::error::Error;
use crate::execute::context::Context;
use crate::plan::{ActuatorId, Attribute, NodeId};
use crate::steward::{Claim, Conflict, StewardState};
use crate::time::{Interval, Moment, Time};
use crate::value::{Value, checked};

/// A steward's writers at one moment.
pub(crate) trait Writers {
    fn moment(&self) -> Moment;
    /// What a sink writes, if it is open.
    fn write(&mut self, sink: NodeId) -> Result<Option<Value>, Error>;
    fn read(&mut self, id: ActuatorId) -> Result<Value, Error>;
    /// A stack, since one steward's writes may come through others.
    fn claims(&mut self) -> &mut Vec<Claim>;

    /// Adds the claims of an outer graph.
    fn add_outer(&mut self, _id: ActuatorId, state: &StewardState) -> Result<(), Error> {
        self.claims().extend_from_slice(&state.extra.forwarded);
        Ok(())
    }

    fn attribute(&mut self, attribute: Attribute) -> Result<f64, Error> {
        Ok(attribute
            .actuator
            .map(|id| self.read(id))
            .transpose()?
            .and_then(|value| value.get())
            .unwrap_or(attribute.first))
    }
}

pub(crate) enum Writes {
    Nothing,
    Value(Value),
    /// Claims for the resolver, which lie on the writers' stack from this index on.
    Claims(usize),
}

impl Writes {
    /// Makes this the committed value, unresolved, and says whether there was anything.
    pub(crate) fn commit(self, state: &mut StewardState, claims: &mut Vec<Claim>, time: Time) -> bool {
        match self {
            Self::Nothing => return false,
            Self::Value(value) => state.set(value),
            Self::Claims(base) => state.defer(claims.drain(base..), time),
        }
        true
    }
}

/// `sinks` must include every open writer of the actuator.
pub(crate) fn collect_writes(
    cx: &Context<'_>,
    id: ActuatorId,
    state: &StewardState,
    sinks: &[NodeId],
    writers: &mut impl Writers,
) -> Result<Writes, Error> {
    let (steward, is_claimed, base) = (&cx.plan.stewards[id], state.is_claimed(), writers.claims().len());
    if is_claimed && let Some(value) = state.overridden() {
        return Ok(Writes::Value(value.clone()));
    }
    let add_outside = |writers: &mut _| -> Result<(), Error> {
        if is_claimed {
            Writers::add_outer(writers, id, state)?;
            Writers::claims(writers).extend(state.extra.outside.iter().map(|(_, claim)| claim.clone()));
        }
        Ok(())
    };
    let Some(resolve) = steward.settings.get().and_then(|settings| settings.resolve.as_ref()) else {
        add_outside(writers)?;
        if let Some(claim) = writers.claims().drain(base..).next_back() {
            return Ok(Writes::Value(claim.value));
        }
        // Building the graph refused overlapping writers, so at most one is open.
        let first = sinks.iter().find_map(|&sink| writers.write(sink).transpose());
        return Ok(first.transpose()?.map_or(Writes::Nothing, Writes::Value));
    };
    let (uses_weight, uses_priority) = (steward.uses_weight(), steward.uses_priority());
    for &sink in sinks {
        let Some(value) = writers.write(sink)? else { continue };
        let node = &cx.plan.nodes[sink];
        let weight = if uses_weight { writers.attribute(node.weight())? } else { 1.0 };
        let priority = if uses_priority { writers.attribute(node.priority())? } else { 0.0 };
        let opened = node.windows.around(writers.moment()).map_or(cx.plan.clock.start(), Interval::start);
        writers.claims().push(Claim {
            writer: node.name.clone(),
            value,
            weight,
            priority,
            opened,
            outside: false,
            overrides: false,
        });
    }
    add_outside(writers)?;
    let claims = writers.claims();
    if resolve.admit(&mut claims[base..]) {
        return Ok(Writes::Claims(base));
    }
    claims.truncate(base);
    Ok(Writes::Nothing)
}

/// Runs the resolver on claims that were collected.
pub(super) fn resolve(cx: &Context<'_>, id: ActuatorId, claims: &[Claim], time: Time) -> Result<Value, Error> {
    let steward = &cx.plan.stewards[id];
    let resolve = steward.settings.resolve.as_ref().expect("only a steward with a resolver has claims");
    let decided = resolve.decide(&Conflict { actuator: &steward.name, time, claims }, cx.answers);
    decided.and_then(|value| checked(value, steward.actuator.ty())).map_err(|cause| steward.blame(cause, time))
}

/// Hands `writes` to a proxy as claims. If this graph names a resolver, that first reduces them to one.
pub(crate) fn forward(
    cx: &Context<'_>,
    id: ActuatorId,
    state: &StewardState,
    writes: Writes,
    writers: &mut impl Writers,
    proxy: &mut Vec<Claim>,
) -> Result<(), Error> {
    let (steward, time) = (&cx.plan.stewards[id], writers.moment().time());
    let lone = |value| Claim::from_outside(steward.name.clone(), value, time, state.overridden().is_some());
    proxy.clear();
    match writes {
        Writes::Nothing => {}
        Writes::Value(value) => proxy.push(lone(value)),
        Writes::Claims(base) if steward.forwards => proxy.extend(writers.claims().drain(base..)),
        Writes::Claims(base) => {
            proxy.push(lone(resolve(cx, id, &writers.claims()[base..], time)?));
            writers.claims().truncate(base);
        }
    }
    Ok(())
}

//! What a system reads from outside itself.

use std::sync::Arc;

use crate::course::{Fit, Marks, Order, Varying};
use crate::error::{Error, guarded};
use crate::execute::state::{Reader, Signals};
use crate::node::Payload;
use crate::plan::{ActuatorId, NodeId, Plan, StewardPlan};
use crate::steward::{Claim, Resolve};
use crate::tape::{unpack, width};
use crate::time::{Moment, Time, Windows};
use crate::value::{Type, Value};

/// After its value, each has the further parts that are named here.
pub(super) enum Source {
    /// An actuator that only outside writes change. Whether it is written.
    Constant(ActuatorId),
    /// A curve of this plan.
    Curve(Arc<Plan>, ActuatorId),
    /// Whether these are open.
    Open(Windows),
    /// When they have opened, in seconds.
    Opened(Windows),
    /// An actuator's outside writers, or all that a proxy gets, as one claim under this resolver. Whether there is any, its
    /// weight, its priority, when it has opened, and whether it overrides.
    Claims {
        id: ActuatorId,
        resolver: Option<Resolve>,
        is_whole: bool,
    },
    /// Whether it is open.
    Node(NodeId),
    /// What its steward delivers. Whether it is written.
    Input(ActuatorId),
    Actuator(ActuatorId),
}

/// How far ahead an import is known.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Horizon {
    /// Until the next outside write.
    Constant,
    /// For all time.
    Known,
    Cycle,
}

pub(super) struct Import {
    pub(super) source: Source,
    pub(super) ty: Type,
    /// The index of its first part.
    pub(super) first: usize,
    pub(super) horizon: Horizon,
    /// Whether it may change between its marks.
    pub(super) varies: bool,
}

#[derive(Default)]
pub(super) struct Imports {
    pub(super) all: Vec<Import>,
    /// By part: its first value, which for a boxed value is its index.
    pub(super) initial: Vec<f64>,
    pub(super) boxed: Vec<Value>,
    /// The indices of the boxed values that are imported.
    pub(super) boxes: Vec<usize>,
    pub(super) varying: Vec<Varying>,
    /// Whether one is known only to the end of the cycle, and whether one is not constant.
    pub(super) needs_cycle: bool,
    pub(super) moves: bool,
}

/// When imports are read.
#[derive(Clone, Copy)]
pub(super) enum When {
    InCycle(Moment),
    Settled(Time),
}

impl When {
    fn moment(self) -> Moment {
        match self {
            Self::InCycle(moment) => moment,
            Self::Settled(time) => Moment::at(time),
        }
    }
}

impl Source {
    /// For each further part, whether it is a flag.
    pub(super) fn extras(&self) -> &'static [bool] {
        match self {
            Self::Constant(_) | Self::Node(_) | Self::Input(_) => &[true],
            Self::Claims { .. } => &[true, false, false, false, true],
            _ => &[],
        }
    }

    /// How far ahead it is known, and whether it may change between its marks.
    pub(super) fn timing(&self, plan: &Plan, ty: &Type) -> (Horizon, bool) {
        let is_held = |steward: &StewardPlan| {
            steward.shows_committed() || (steward.is_plain_track() && !steward.actuator.is_continuous())
        };
        match *self {
            Self::Constant(_) => (Horizon::Constant, false),
            Self::Claims { id, is_whole: false, .. } if !plan.stewards[id].outer.is_written => {
                (Horizon::Constant, false)
            }
            Self::Curve(..) => (Horizon::Known, ty.is_of_reals()),
            Self::Open(_) | Self::Opened(_) => (Horizon::Known, false),
            Self::Node(id) => {
                let node = &plan.nodes[id];
                let is_held = node.source().is_some_and(|read| is_held(&plan.stewards[read]));
                (Horizon::Cycle, !(is_held || node.payload == Payload::Held || node.every().is_some()))
            }
            Self::Actuator(id) => (Horizon::Cycle, !is_held(&plan.stewards[id])),
            Self::Input(_) | Self::Claims { .. } => (Horizon::Cycle, true),
        }
    }
}

/// The value of an actuator that only outside writes change, and whether one is open.
pub(super) fn constant(reader: &Reader<'_>, id: ActuatorId) -> Result<(Value, bool), Error> {
    let steward = &reader.cx.plan.stewards[id];
    Ok(match reader.signals.stewards[id].outside_value() {
        Some(value) => (value.clone(), true),
        None if steward.resets() => (steward.actuator.initial.clone(), false),
        None => (reader.signals.committed(reader.cx, id)?, false),
    })
}

impl Import {
    /// Writes its own among all imports' `parts`.
    pub(super) fn read(
        &self,
        reader: &mut Reader<'_>,
        when: When,
        parts: &mut [f64],
        boxed: &mut [Value],
    ) -> Result<(), Error> {
        let (cx, signals, moment) = (reader.cx, reader.signals, when.moment());
        let (own, extras) = parts[self.first..].split_at_mut(width(&self.ty));
        let (value, flag) = match (&self.source, when) {
            (&Source::Constant(id), _) => constant(reader, id).map(|(value, is_written)| (Some(value), is_written))?,
            (Source::Curve(plan, id), _) => (Some(plan.stewards[*id].compute(&[], moment)?), true),
            (Source::Open(windows), _) => (Some(Value::Flag(windows.around(moment).is_some())), true),
            (Source::Opened(windows), _) => {
                (windows.around(moment).map(|it| Value::Real(it.start().as_secs_f64())), true)
            }
            (Source::Claims { id, resolver, is_whole }, _) => {
                let mut claims = Vec::new();
                match when {
                    When::InCycle(_) if *is_whole => reader.forward(*id, moment, &mut claims)?,
                    When::InCycle(_) => reader.outside_claims(*id, moment, &mut claims)?,
                    When::Settled(_) if *is_whole => claims.clone_from(&signals.caches[*id].course.forwarded),
                    When::Settled(_) => claims.extend(signals.stewards[*id].outside_claims().cloned()),
                }
                let merged = merge(resolver.as_ref(), claims);
                let numbers =
                    merged.as_ref().map(|it| [it.weight, it.priority, it.opened.as_secs_f64(), it.overrides.into()]);
                extras[1..5].copy_from_slice(&numbers.unwrap_or_default());
                (merged.map(|claim| claim.value), numbers.is_some())
            }
            (&Source::Node(id), _) => {
                let value = match when {
                    When::InCycle(_) => reader.node(id, moment)?,
                    When::Settled(_) => signals.nodes[id].instant.value.clone(),
                };
                let is_open = value.is_some();
                (value, is_open)
            }
            (&Source::Input(id), When::InCycle(_)) => reader.deliver(id, moment).map(|it| (it.value, it.written))?,
            (&Source::Input(id), When::Settled(_)) => {
                let is_written = signals.stewards[id].written;
                (
                    (is_written || !cx.plan.stewards[id].actuator.is_tracked())
                        .then(|| signals.committed(cx, id))
                        .transpose()?,
                    is_written,
                )
            }
            (&Source::Actuator(id), When::InCycle(_)) => (Some(reader.actuator(id, moment)?), true),
            (&Source::Actuator(id), When::Settled(_)) => (Some(signals.committed(cx, id)?), true),
        };
        match value {
            Some(value) => unpack(&value, own, boxed),
            None if self.ty.is_of_reals() => own.fill(0.0),
            None => {}
        }
        if !self.source.extras().is_empty() {
            extras[0] = flag.into();
        }
        Ok(())
    }

    /// Its first mark after `time`.
    fn next_mark(&self, reader: &Reader<'_>, time: Time) -> Result<Option<(Time, Order)>, Error> {
        Ok(match &self.source {
            Source::Curve(plan, id) => {
                let crate::agent::Origin::Curve(curve) = plan.stewards[*id].actuator.origin() else { return Ok(None) };
                let next =
                    guarded(|| Ok(curve.next_mark(time))).map_err(|cause| plan.stewards[*id].blame(cause, time))?;
                next.filter(|&(next, _)| next > time).map(|(next, mark)| (next, mark.into()))
            }
            Source::Open(windows) | Source::Opened(windows) => {
                windows.next_change(time).map(|next| (next, Order::JUMP))
            }
            _ => self.marks(reader).and_then(|marks| marks.after(time).next()),
        })
    }

    fn marks<'a>(&self, reader: &Reader<'a>) -> Option<&'a Marks> {
        let signals: &'a Signals = reader.signals;
        match self.source {
            Source::Node(id) => Some(&signals.channel(id).marks),
            Source::Input(id) => reader.input_marks(id),
            Source::Claims { id, is_whole: true, .. } => Some(&signals.caches[id].course.write_marks),
            Source::Actuator(id) => Some(&signals.caches[id].course.marks),
            _ => None,
        }
    }
}

impl Imports {
    /// Registers an import, and gives it back.
    pub(super) fn add(
        &mut self,
        plan: &Plan,
        source: Source,
        ty: &Type,
        has_slopes: bool,
        index_of_box: Option<usize>,
    ) -> &Import {
        let ((horizon, varies), first) = (source.timing(plan, ty), self.initial.len());
        self.boxes.extend(index_of_box);
        self.initial.extend(std::iter::repeat_n(index_of_box.unwrap_or(0) as f64, width(ty) + source.extras().len()));
        let own = match ty.is_of_reals() {
            true if has_slopes => Fit::Slope,
            true => Fit::Value,
            false => Fit::Discrete,
        };
        let extras = source.extras().iter().map(|&is_flag| if is_flag { Fit::Discrete } else { Fit::Value });
        let fits = std::iter::repeat_n(own, width(ty)).chain(extras).take_while(|_| varies);
        self.varying.extend(fits.zip(first..).map(|(fit, index)| Varying { index, fit }));
        self.needs_cycle |= horizon == Horizon::Cycle;
        self.moves |= horizon > Horizon::Constant;
        self.all.push(Import { source, ty: ty.clone(), first, horizon, varies });
        &self.all[self.all.len() - 1]
    }

    /// Reads those that are known at least as far ahead as this.
    pub(super) fn read(
        &self,
        reader: &mut Reader<'_>,
        when: When,
        horizon: Horizon,
        parts: &mut [f64],
        boxed: &mut [Value],
    ) -> Result<(), Error> {
        self.all.iter().filter(|it| it.horizon <= horizon).try_for_each(|it| it.read(reader, when, parts, boxed))
    }

    /// The first mark after `time` of those that are known for all time, and that of the others.
    pub(super) fn next_marks(&self, reader: &Reader<'_>, time: Time) -> Result<[(Time, Order); 2], Error> {
        let mut first = [(Time::FOREVER, Order::SMOOTH); 2];
        for import in self.all.iter().filter(|it| it.horizon > Horizon::Constant) {
            let own = &mut first[usize::from(import.horizon == Horizon::Cycle)];
            *own = import.next_mark(reader, time)?.map_or(*own, |next| next.min(*own));
        }
        Ok(first)
    }

    /// The sharpest mark at `time` of those that are known to the end of the cycle.
    pub(super) fn mark_at(&self, reader: &Reader<'_>, time: Time) -> Order {
        let is_first = time == reader.cx.interval.start();
        let each = self.all.iter().filter(|it| it.horizon == Horizon::Cycle).map(|import| {
            let settled = match import.source {
                Source::Node(id) if reader.cx.plan.nodes[id].windows.change_between(time - Time::TICK, time) => {
                    Order::JUMP
                }
                Source::Input(id) | Source::Claims { id, .. } if is_first => reader.signals.stewards[id].mark,
                _ => Order::SMOOTH,
            };
            import.marks(reader).map_or(settled, |marks| marks.at(time).min(settled))
        });
        each.min().unwrap_or_default()
    }
}

/// One claim that has the effect of all `claims`, among further ones.
fn merge(resolver: Option<&Resolve>, mut claims: Vec<Claim>) -> Option<Claim> {
    if let Some(place) = claims.iter().position(|claim| claim.overrides) {
        return Some(claims.swap_remove(place));
    }
    let Some(resolver @ (Resolve::Sum | Resolve::Blend)) = resolver else {
        return match resolver {
            Some(Resolve::Priority) => claims.into_iter().max_by(|a, b| a.priority.total_cmp(&b.priority)),
            Some(Resolve::Latest) => claims.into_iter().max_by_key(|claim| claim.opened),
            _ => claims.pop(),
        };
    };
    let total: f64 = claims.iter().map(Claim::weight).sum();
    let (mut merged, divisor) =
        (claims.last()?.clone(), if *resolver == Resolve::Blend && total != 0.0 { total } else { 1.0 });
    for (index, component) in merged.value.components_mut().iter_mut().enumerate() {
        *component = claims.iter().map(|claim| claim.weight * claim.value.components()[index]).sum::<f64>() / divisor;
    }
    merged.weight = if *resolver == Resolve::Blend { total } else { 1.0 };
    Some(merged)
}

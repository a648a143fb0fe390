//! Making one value of several writes (the paper's §3.4).

use std::fmt;
use std::sync::Arc;

use ordered_float::OrderedFloat;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::error::{AgentError, guarded};
use crate::names::list;
use crate::time::Time;
use crate::value::{Layer, Pose, Rotation, Type, Value};

/// One writer's bid for an actuator's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub(crate) writer: SmolStr,
    pub(crate) value: Value,
    pub(crate) weight: f64,
    pub(crate) priority: f64,
    pub(crate) opened: Time,
    /// Whether it is an outside write. Those come at run time, so their ties cannot be refused beforehand, and they
    /// win.
    pub(crate) outside: bool,
    pub(crate) overrides: bool,
}

impl Claim {
    /// The claim of a link that is always open, to test a [`Resolver`] with.
    pub fn new(writer: &str, value: Value, weight: f64, priority: f64) -> Self {
        Self {
            writer: writer.into(),
            value,
            weight,
            priority,
            opened: Time::EARLIEST,
            outside: false,
            overrides: false,
        }
    }

    pub(crate) fn from_outside(writer: SmolStr, value: Value, opened: Time, overrides: bool) -> Self {
        Self { writer, value, weight: 1.0, priority: 0.0, opened, outside: true, overrides }
    }

    /// The name of the link, the sink or the outside writer.
    pub fn writer(&self) -> &str {
        &self.writer
    }

    /// What it writes.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Its weight at this instant.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// Its priority at this instant.
    pub fn priority(&self) -> f64 {
        self.priority
    }

    /// When its window opened, which may be before the run, or for ever ago.
    pub fn opened(&self) -> Time {
        self.opened
    }
}

/// The claims on one actuator at one instant.
#[derive(Clone, Copy, Debug)]
pub struct Conflict<'a> {
    pub(crate) actuator: &'a str,
    pub(crate) time: Time,
    pub(crate) claims: &'a [Claim],
}

impl<'a> Conflict<'a> {
    /// These `claims` on an `actuator` at one `time`, to test a [`Resolver`] with.
    pub fn new(actuator: &'a str, time: Time, claims: &'a [Claim]) -> Self {
        Self { actuator, time, claims }
    }

    /// The actuator's full name.
    pub fn actuator(&self) -> &'a str {
        self.actuator
    }

    /// The instant that is being read.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The claims, in an order that does not depend on the order of declaration.
    pub fn claims(&self) -> &'a [Claim] {
        self.claims
    }
}

/// A user's own way to resolve. It is asked only about instants that someone reads.
/// A closure of the same shape as [`resolve`](Self::resolve) is one.
///
/// ```
/// use spam_core::{AgentError, Claim, Conflict, Resolver, Time, Value};
///
/// let largest = |conflict: &Conflict<'_>| {
///     let reals = conflict.claims().iter().filter_map(|claim| claim.value().get());
///     Ok(Value::Real(reals.fold(f64::MIN, f64::max)))
/// };
///
/// let claims = [("a", 2.0), ("b", 5.0)].map(|(writer, real)| Claim::new(writer, Value::Real(real), 1.0, 0.0));
/// assert_eq!(largest.resolve(&Conflict::new("arm.angle", Time::ZERO, &claims))?, Value::Real(5.0));
/// # Ok::<(), AgentError>(())
/// ```
pub trait Resolver: Send + Sync + 'static {
    /// The actuator's value.
    fn resolve(&self, conflict: &Conflict<'_>) -> Result<Value, AgentError>;

    /// Whether it is asked about a lone writer too. If not, that writer's value passes as it is.
    fn sees_lone_writers(&self) -> bool {
        false
    }
}

impl<F: Fn(&Conflict<'_>) -> Result<Value, AgentError> + Send + Sync + 'static> Resolver for F {
    fn resolve(&self, conflict: &Conflict<'_>) -> Result<Value, AgentError> {
        self(conflict)
    }
}

/// How a steward makes one value of overlapping writes.
#[derive(Clone)]
#[non_exhaustive]
pub enum Resolve {
    /// Σ w·v, with one writer too. Integers are rounded to the nearest. Rotations turn one after the other, in order of
    /// priority, and those of one priority add as rotation vectors.
    Sum,
    /// Σ w·v / Σ w. Rotations blend the short way. A total weight of zero counts as unwritten.
    Blend,
    /// The highest priority wins. A tie is an error. Poses win joint by joint, and as far as their weights from 0 to 1 say.
    Priority,
    /// The writer whose window opened last wins. A tie is an error.
    Latest,
    /// The application decides: see [`Simulation::answer_with`](crate::Simulation::answer_with).
    Ask,
    /// See [`Resolve::custom`].
    #[non_exhaustive]
    Custom(Arc<dyn Resolver>),
}

/// A user's own resolver is equal only to its clones.
impl PartialEq for Resolve {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Custom(this), Self::Custom(other)) => Arc::ptr_eq(this, other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Resolve {
    /// A user's own.
    pub fn custom(resolver: impl Resolver) -> Self {
        Self::Custom(Arc::new(resolver))
    }

    pub(crate) fn accepts(&self, ty: &Type) -> bool {
        match self {
            Self::Sum => ty.is_continuous() || *ty == Type::Integer,
            Self::Blend => ty.is_continuous(),
            _ => true,
        }
    }

    pub(crate) fn uses_weight(&self, ty: &Type) -> bool {
        !matches!(self, Self::Priority | Self::Latest) || matches!(ty, Type::Pose)
    }

    pub(crate) fn uses_priority(&self, ty: &Type) -> bool {
        match self {
            Self::Sum => matches!(ty, Type::Rotation | Type::Pose),
            _ => !matches!(self, Self::Blend | Self::Latest),
        }
    }

    /// Puts `claims` in the order in which they are resolved, and says whether they count as a write.
    pub(crate) fn admit(&self, claims: &mut [Claim]) -> bool {
        // Rounding depends on the order of a sum's terms. Sorting by value makes it independent of the writers' names.
        if matches!(self, Self::Sum | Self::Blend) {
            claims.sort_unstable_by(|a, b| terms(a).cmp(terms(b)));
        }
        match self {
            Self::Blend => total_weight(claims) != 0.0,
            _ => !claims.is_empty(),
        }
    }

    /// The value of claims that were [admitted](Self::admit).
    pub(crate) fn decide(&self, conflict: &Conflict<'_>, answers: Option<&dyn Resolver>) -> Result<Value, AgentError> {
        let consult = |resolver: &dyn Resolver| match conflict.claims {
            [lone] if !resolver.sees_lone_writers() => Ok(lone.value.clone()),
            _ => guarded(|| resolver.resolve(conflict)),
        };
        if let (Self::Ask, Some(answers)) = (self, answers) {
            return consult(answers);
        }
        match (self, conflict.claims) {
            (Self::Sum, claims) => sum(claims),
            (Self::Custom(resolver), _) => consult(&**resolver),
            (_, [lone]) => Ok(lone.value.clone()),
            (Self::Blend, claims) => Ok(blend(claims)),
            (Self::Priority, claims) => best(claims, "have the same priority", |claim| OrderedFloat(claim.priority)),
            (Self::Latest, claims) => best(claims, "opened together", |claim| claim.opened),
            (Self::Ask, claims) => Err(AgentError::new(format_args!(
                "{} write it, its resolver is `Ask`, and nobody is there to answer",
                list(claims.iter().map(Claim::writer))
            ))),
        }
    }
}

impl fmt::Debug for Resolve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sum => "Sum",
            Self::Blend => "Blend",
            Self::Priority => "Priority",
            Self::Latest => "Latest",
            Self::Ask => "Ask",
            Self::Custom(_) => "Custom",
        })
    }
}

fn terms(claim: &Claim) -> impl Iterator<Item = OrderedFloat<f64>> {
    [claim.weight].into_iter().chain(claim.value.components().iter().copied()).map(OrderedFloat)
}

fn total_weight(claims: &[Claim]) -> f64 {
    claims.iter().map(Claim::weight).sum()
}

/// Σ w·v / `divisor`, for reals, vectors and matrices.
fn weighted(claims: &[Claim], divisor: f64) -> Value {
    let component = |index| {
        let term = |claim: &Claim| claim.weight * claim.value.components().get(index).unwrap_or(&f64::NAN);
        claims.iter().map(term).sum::<f64>() / divisor
    };
    let mut total = claims[0].value.clone();
    total.components_mut().iter_mut().enumerate().for_each(|(index, own)| *own = component(index));
    total
}

fn sum(claims: &[Claim]) -> Result<Value, AgentError> {
    match claims[0].value {
        Value::Integer(_) => {}
        Value::Pose(_) => return Ok(Value::Pose(Pose::sum(&layers(claims.iter())))),
        Value::Rotation(_) => {
            let term = |claim: &Claim| (claim.value.get().unwrap_or_default(), claim.weight, claim.priority);
            return Ok(Value::Rotation(Rotation::sum(&mut claims.iter().map(term).collect::<SmallVec<[_; 4]>>())));
        }
        _ => return Ok(weighted(claims, 1.0)),
    }
    // Whole weights keep every digit. The other terms are rounded together.
    let terms = || claims.iter().filter_map(|claim| Some((claim.value.get::<i64>()?, claim.weight)));
    let rest: f64 =
        terms().filter(|(_, weight)| weight.fract() != 0.0).map(|(integer, weight)| integer as f64 * weight).sum();
    let total = terms()
        .filter(|(_, weight)| weight.fract() == 0.0)
        .try_fold(rest.round() as i128, |total, (integer, weight)| {
            total.checked_add(i128::from(integer).checked_mul(weight as i128)?)
        });
    let total = total.and_then(|total| i64::try_from(total).ok());
    total.map(Value::Integer).ok_or_else(|| AgentError::new("the sum does not fit in 64 bits"))
}

fn blend(claims: &[Claim]) -> Value {
    let total = total_weight(claims);
    match claims[0].value {
        Value::Pose(_) => Value::Pose(Pose::blend(&layers(claims.iter()))),
        // The last claim has the largest weight.
        Value::Rotation(_) => Value::Rotation(Rotation::mean(
            claims.iter().map(|it| (it.value.get().unwrap_or_default(), it.weight / total)),
        )),
        _ => weighted(claims, total),
    }
}

fn layers<'a>(claims: impl Iterator<Item = &'a Claim>) -> SmallVec<[Layer<'a>; 4]> {
    let layer = |Claim { writer, value, weight, priority, .. }: &'a Claim| {
        let Value::Pose(pose) = value else { return None };
        Some(Layer {
            pose,
            weight: *weight,
            priority: *priority,
            writer: twox_hash::XxHash3_64::oneshot(writer.as_bytes()),
        })
    };
    claims.filter_map(layer).collect()
}

fn best<K: Ord>(claims: &[Claim], tie: &str, rank: impl Fn(&Claim) -> K) -> Result<Value, AgentError> {
    let (place, winner) = claims.iter().enumerate().max_by_key(|(_, claim)| rank(claim)).expect("there are claims");
    match claims[..place].iter().find(|other| rank(other) == rank(winner)) {
        Some(rival) if !winner.outside => {
            Err(AgentError::new(format_args!("its writers `{}` and `{}` {tie}", rival.writer, winner.writer)))
        }
        _ if matches!(winner.value, Value::Pose(_)) => {
            let mut ranked: SmallVec<[_; 4]> = claims.iter().collect();
            ranked.sort_by_key(|claim| rank(claim));
            Ok(Value::Pose(Pose::stack(&layers(ranked.into_iter()))))
        }
        _ => Ok(winner.value.clone()),
    }
}

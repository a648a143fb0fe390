//! Constraints. Each reads the actuator `from`, and writes the nearest value that it allows `to` another.
//! Their numbers are in the unit of `to`.

use serde::Deserialize;
use spam_agents::Variable;
use spam_core::{AgentError, Call, Data, Formula, Node, Period, Read, Rotation, Time, Transformer, Type, Value};

use super::transformers::{checked_transform, from_real, require, transform};
use super::{Site, SubGraph};

/// A type check that needs all inputs to be reals, or vectors of one length.
fn same_real_type(inputs: &[Type]) -> Result<Type, AgentError> {
    match inputs.iter().find(|&ty| *ty != inputs[0] || !matches!(ty, Type::Real | Type::Vector(_))) {
        None => Ok(inputs[0].clone()),
        Some(odd) => {
            Err(AgentError::new(format_args!("it needs reals, or vectors of one length, and gets type {odd}")))
        }
    }
}

/// The type of those `actuators` that are known by now. Checking it here gives a plainer message than a formula would.
fn declared_type(site: &Site<'_>, field: &str, actuators: &[&str]) -> Result<Option<Type>, AgentError> {
    let types: Vec<_> = actuators.iter().filter_map(|name| Some(site.actuator(name)?.ty().clone())).collect();
    (!types.is_empty()).then(|| same_real_type(&types)).transpose().map_err(|cause| AgentError::parameter(field, cause))
}

fn read_for(site: &mut Site<'_>, from: &str, to: &str) -> String {
    let course = site.read(from);
    site.convert(&course, from, to)
}

fn each(call: &Call<'_>, change: impl Fn(usize, f64) -> f64) -> Result<Value, AgentError> {
    let mut value: Value = call.get(0)?;
    value.components_mut().iter_mut().enumerate().for_each(|(index, component)| *component = change(index, *component));
    Ok(value)
}

/// Keeps a real, or each component of a vector, between bounds.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct Clamp {
    from: String,
    to: String,
    min: Option<f64>,
    max: Option<f64>,
}

impl Clamp {
    /// A bound may be infinite.
    pub fn new(from: impl Into<String>, to: impl Into<String>, bounds: std::ops::RangeInclusive<f64>) -> Self {
        Self { from: from.into(), to: to.into(), min: Some(*bounds.start()), max: Some(*bounds.end()) }
    }
}

impl SubGraph for Clamp {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let (min, max) = (self.min.unwrap_or(f64::NEG_INFINITY), self.max.unwrap_or(f64::INFINITY));
        require(min <= max, "max", "it must not be below `min`")?;
        declared_type(site, "from", &[&self.from])?;
        let given = read_for(site, &self.from, &self.to);
        // Stored checkpoints count these two nodes, which do nothing.
        let region = site.node("region", Node::transform([site.input()], Formula::parse("true", &[])?));
        site.node("corners", Node::splitter_on_change(region));
        // A formula's corners are located, and it can be part of a system of equations.
        let text = match (min == f64::NEG_INFINITY, max == f64::INFINITY) {
            (false, false) => format!("clamp(x, {min:?}, {max:?})"),
            (false, true) => format!("max(x, {min:?})"),
            (true, false) => format!("min(x, {max:?})"),
            (true, true) => "x".into(),
        };
        let clamped = site.output(Node::transform([given], Formula::parse(&text, &["x"])?));
        site.write(&clamped, &self.to);
        Ok(())
    }
}

/// Follows another actuator, scaled and then offset, perhaps some time behind. A rotation has its angle scaled, and then turns on by
/// the offset in its own frame.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct Follow {
    from: String,
    to: String,
    scale: Option<f64>,
    offset: Option<Value>,
    delay: Option<Time>,
}

impl Follow {
    /// `to = scale · from + offset`.
    pub fn new(from: impl Into<String>, to: impl Into<String>, scale: f64, offset: impl Data) -> Self {
        Self { from: from.into(), to: to.into(), scale: Some(scale), offset: Some(offset.to_value()), delay: None }
    }

    /// Has it stay this far behind.
    pub fn delay(self, delay: Time) -> Self {
        Self { delay: Some(delay), ..self }
    }
}

impl SubGraph for Follow {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let leader = match self.delay {
            Some(delay) => site.node("recall", Node::recall(&self.from, delay, None)),
            None => site.read(&self.from),
        };
        let leader = site.convert(&leader, &self.from, &self.to);
        let (scale, offset, offset_type) =
            (self.scale.unwrap_or(1.0), self.offset.clone(), self.offset.as_ref().map(Value::ty));
        let typed = move |inputs: &[Type]| match [inputs[0].clone(), offset_type.clone().unwrap_or(inputs[0].clone())] {
            [Type::Rotation, Type::Rotation] => Ok(Type::Rotation),
            [Type::Rotation, other] => {
                Err(AgentError::new(format_args!("the offset of a rotation must be one too, and is of type {other}")))
            }
            both => same_real_type(&both),
        };
        let further: Rotation = offset.as_ref().and_then(Value::get).unwrap_or_default();
        let shift = move |index: usize| offset.as_ref().map_or(0.0, |offset| offset.components()[index]);
        let follower = site.output(checked_transform("follow", [leader, site.input()], typed, move |call| match call
            .inputs()[0]
        {
            Value::Rotation(leader) if scale == 1.0 => Ok(Value::Rotation(leader * further)),
            Value::Rotation(leader) => Ok(Value::Rotation(Rotation::IDENTITY.slerp(leader, scale) * further)),
            _ => each(call, |index, x| scale * x + shift(index)),
        }));
        site.write(&follower, &self.to);
        Ok(())
    }
}

/// Keeps a point at a distance from the actuator `anchor`, in the direction of `from`.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct HoldDistance {
    from: String,
    to: String,
    anchor: String,
    distance: f64,
}

impl HoldDistance {
    /// All three actuators are vectors of one length, or reals.
    pub fn new(from: impl Into<String>, to: impl Into<String>, anchor: impl Into<String>, distance: f64) -> Self {
        Self { from: from.into(), to: to.into(), anchor: anchor.into(), distance }
    }
}

impl SubGraph for HoldDistance {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let distance = self.distance;
        require(distance >= 0.0, "distance", "it must be zero or more")?;
        let ty = declared_type(site, "anchor", &[&self.from, &self.anchor])?;
        // As a formula, it has a solver find where the point passes the anchor, and the direction turns.
        let text = match ty {
            Some(Type::Real) => format!("if(x < a, a - {distance:?}, a + {distance:?})"),
            _ => format!("a + (x - a) * {distance:?} / norm(x - a)"),
        };
        let hold = Formula::parse(&text, &["x", "a"])?;
        let points = [&self.from, &self.anchor].map(|point| read_for(site, point, &self.to));
        let held = site.output(Node::transform(points, hold));
        site.write(&held, &self.to);
        Ok(())
    }
}

/// Samples a real, and moves towards the latest sample at no more than `rate` a second. It starts at the first.
///
/// It samples on a grid of `step`, and at the start of each cycle. So it is a sample behind a
/// [`RateLimit`](super::RateLimit), and writes nothing at the run's first instant.
// Checkpoints of version 0.1 hold these nodes for a `RateLimit`, so their names and kinds must stay.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct SampledRateLimit {
    from: String,
    to: String,
    rate: f64,
    step: Option<Period>,
}

impl SampledRateLimit {
    /// With no `step`, the target is sampled once in a cycle.
    pub fn new(from: impl Into<String>, to: impl Into<String>, rate: f64, step: Option<Period>) -> Self {
        Self { from: from.into(), to: to.into(), rate, step }
    }
}

/// One piece of a rate limit, as `[first value, last value, target, seconds since the run's start]`.
/// A negative time stands for no piece yet.
struct SampleAndSlew {
    rate: f64,
    origin: Time,
}

fn slewed(first: f64, target: f64, reach: f64) -> f64 {
    target.clamp(first - reach, first + reach)
}

impl Transformer for SampleAndSlew {
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        from_real(Type::Vector(4))(inputs)
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        let (target, [_, last, _, began]) = (call.get::<f64>(0)?, call.get::<[f64; 4]>(1)?);
        let first = if began < 0.0 { target } else { last };
        let last = slewed(first, target, self.rate * call.length().as_secs_f64());
        Ok([first, last, target, (call.time() - self.origin).as_secs_f64()].to_value())
    }

    fn reads_length(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        format!("at most {} a second", self.rate)
    }
}

impl SubGraph for SampledRateLimit {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let (rate, clock) = (self.rate, site.clock());
        require(rate > 0.0, "rate", "it must be above zero")?;
        // The last piece goes round the feedback edge within a cycle, and through this variable between cycles.
        let (kept, cycle) =
            (format!("{}.value", site.agent("kept", Variable::new([0.0, 0.0, 0.0, -1.0]))), site.starter());
        let seed = site.node("seed", Node::source(cycle, &kept, Read::Start));
        let pieces = site.node("pieces", Node::splitter(site.input(), self.step.unwrap_or(clock.step())));
        let target = site.node("target", Node::source(pieces, &self.from, Read::Start));
        let target = site.convert(&target, &self.from, &self.to);
        let piece = site.name("piece");
        let before = site.node("before", Node::or([&seed, &piece]));
        site.node_named(
            piece.clone(),
            Node::transform([target, before], SampleAndSlew { rate, origin: clock.start() }),
        );
        site.node("keep", Node::sink(&piece, kept));
        let course = transform("along the piece", [piece, site.time()], Type::Real, move |call| {
            let [first, _, target, began] = call.get::<[f64; 4]>(0)?;
            Ok(Value::Real(slewed(first, target, rate * (call.get::<f64>(1)? - began).max(0.0))))
        });
        let limited = site.output(course);
        site.write(&limited, &self.to);
        Ok(())
    }
}

//! From one value to another: over time, or under a parameter.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_agents::Interpolation;
use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, Data, Formula, Interval, Node, Time, Type, Value};

use super::transformers::{checked_transform, from_real, require, transform};
use super::{Site, SubGraph};

/// Goes from one value to another over its [window](super::Placement::during), and gives that course as its tokens.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct Interpolate {
    from: Value,
    to: Value,
    curve: Option<Interpolation>,
    /// Written too, if it is given.
    actuator: Option<String>,
}

impl Interpolate {
    /// Goes from one value to the other along this curve, over the window in which it is placed.
    pub fn new<T: Data>(from: T, to: T, curve: Interpolation) -> Self {
        Self { from: from.to_value(), to: to.to_value(), curve: Some(curve), actuator: None }
    }

    /// Has it write the course as well.
    pub fn writing(self, actuator: impl Into<String>) -> Self {
        Self { actuator: Some(actuator.into()), ..self }
    }
}

/// A node that goes from one value to another over `interval`, wherever `open` has tokens.
pub(super) fn between(
    site: &mut Site<'_>,
    open: String,
    interval: Interval,
    from: Value,
    to: Value,
    curve: Interpolation,
) -> Node {
    transform(format!("{from} to {to}"), [open, site.time()], from.ty(), move |call| {
        Ok(from.lerp(&to, curve.ease(interval.fraction(call.time()))))
    })
}

impl SubGraph for Interpolate {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let is_finite =
            |during: &Interval| !during.is_empty() && during.start() > -Time::FOREVER && during.end() < Time::FOREVER;
        let during = site
            .during()
            .filter(is_finite)
            .ok_or(AgentError::parameter("during", "it needs a finite interval to go over"))?;
        require(self.from.ty() == self.to.ty(), "to", "it must be of the type of `from`")?;
        let node = between(
            site,
            site.input(),
            during,
            self.from.clone(),
            self.to.clone(),
            self.curve.unwrap_or(Interpolation::Linear),
        );
        let output = site.output(node);
        self.actuator.iter().for_each(|actuator| site.write(&output, actuator));
        Ok(())
    }
}

/// One parameter drives many actuators between poses (the paper's §1).
///
/// Outside its poses' levels, it holds the first or the last.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct Group {
    parameter: String,
    poses: Vec<(f64, BTreeMap<String, Value>)>,
    curve: Option<Interpolation>,
}

impl Group {
    /// Driven by this actuator.
    pub fn new(parameter: impl Into<String>) -> Self {
        Self { parameter: parameter.into(), poses: Vec::new(), curve: None }
    }

    /// Adds the pose at this level of the parameter, which must be above the last.
    pub fn pose<S: Into<String>, T: Data>(mut self, level: f64, values: impl IntoIterator<Item = (S, T)>) -> Self {
        self.poses.push((
            level,
            values.into_iter().map(|(actuator, value)| (actuator.into(), value.to_value())).collect_ordered(),
        ));
        self
    }

    /// Chooses the curve between two poses, in place of straight lines.
    pub fn curve(self, curve: Interpolation) -> Self {
        Self { curve: Some(curve), ..self }
    }
}

impl SubGraph for Group {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        require(self.poses.len() >= 2, "poses", "a group needs two poses or more")?;
        for (index, pair) in self.poses.windows(2).enumerate() {
            let (path, [(low, earlier), (high, later)]) = (format!("poses.{}", index + 1), [&pair[0], &pair[1]]);
            require(low < high, &path, "each pose's level must be above the one before")?;
            let types = |pose: &BTreeMap<String, Value>| {
                pose.iter().map(|(name, value)| (name.clone(), value.ty())).collect::<Vec<_>>()
            };
            require(
                types(earlier) == types(later),
                &path,
                "each pose must give the same actuators, with values of the same types",
            )?;
        }
        let is_real = site.actuator(&self.parameter).is_none_or(|it| *it.ty() == Type::Real);
        require(is_real, "parameter", "it must be a real")?;
        let (parameter, curve) = (site.read(&self.parameter), self.curve.unwrap_or(Interpolation::Linear));
        let levels: Vec<_> = self.poses.iter().map(|(level, _)| *level).collect();
        // A formula's switches are located however briefly the parameter passes a level. Cutting the tokens there ends a solver's step.
        let region =
            site.node("region", Node::transform([&parameter], Formula::parse(&count_below(&levels, 0), &["x"])?));
        let corners = site.node("corners", Node::splitter_on_change(region));
        for (actuator, first) in &self.poses[0].1 {
            let keys: Vec<_> = self.poses.iter().map(|(level, pose)| (*level, pose[actuator].clone())).collect();
            let pose = checked_transform("between poses", [&parameter, &corners], from_real(first.ty()), move |call| {
                // The region holds during a solver's step, so a step of the curve cannot fall inside one.
                let (level, region) = (call.get::<f64>(0)?, call.get::<i64>(1)? as usize);
                let next = region.clamp(1, keys.len() - 1);
                let ((low, from), (high, to)) = (&keys[next - 1], &keys[next]);
                let fraction = match region {
                    0 => 0.0,
                    _ if region == keys.len() => 1.0,
                    _ => ((level - low) / (high - low)).clamp(0.0, 1f64.next_down()),
                };
                Ok(from.lerp(to, curve.ease(fraction)))
            });
            let pose = site.node("pose", pose);
            site.write(&pose, actuator);
        }
        Ok(())
    }
}

/// A formula for the number of rising `levels` that are not above `x`, plus `passed`. It searches by halving.
fn count_below(levels: &[f64], passed: usize) -> String {
    let (lower, [middle, higher @ ..]) = levels.split_at(levels.len() / 2) else { return format!("int({passed})") };
    format!("if(x < {middle:?}, {}, {})", count_below(lower, passed), count_below(higher, passed + lower.len() + 1))
}

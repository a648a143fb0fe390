//! A person's answers to stewards that resolve by `Ask`.
//!
//! An answer is found by the conflict alone, and not by when the question came up. So a run that reads a conflict
//! earlier or later, as a scrub does, gets the same one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_agents::Nested;
use spam_core::{AgentError, Claim, Conflict, Simulation, Time, Value};

/// Identifies a conflict between writers, in any run of the scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConflictId {
    pub(crate) actuator: String,
    /// The end of the cycle in which, or at whose end, the actuator is read.
    pub(crate) cycle: Time,
    pub(crate) writers: Vec<String>,
    /// When the last of the writers opened, which tells one overlap from the next.
    pub(crate) opened: Time,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Answer {
    pub(crate) to: ConflictId,
    /// One weight for each writer.
    pub(crate) weights: Vec<f64>,
    /// Whether it holds for the rest of the overlap, and not for that cycle alone.
    pub(crate) lasts: bool,
}

impl Answer {
    pub(crate) fn is_valid(&self) -> bool {
        let total: f64 = self.weights.iter().sum();
        self.weights.len() == self.to.writers.len() && self.weights.iter().all(|&it| it >= 0.0) && total.is_normal()
    }

    /// The weights of the latest answer that fits.
    pub(crate) fn find(answers: &[Self], conflict_id: &ConflictId) -> Option<Vec<f64>> {
        let fits = |Self { to, lasts, .. }: &&Self| {
            (to.cycle == conflict_id.cycle || (*lasts && to.cycle < conflict_id.cycle))
                && (to.opened, &to.actuator) == (conflict_id.opened, &conflict_id.actuator)
        };
        answers.iter().rev().filter(fits).find_map(|answer| answer.weights_of(&conflict_id.writers))
    }

    /// None unless these are its writers. A rename may have changed their order.
    fn weights_of(&self, writers: &[String]) -> Option<Vec<f64>> {
        let mut own: Vec<_> = self.to.writers.iter().zip(&self.weights).collect();
        let take = |writer| Some(*own.remove(own.iter().position(|(name, _)| *name == writer)?).1);
        writers.iter().map(take).collect::<Option<_>>().filter(|_| own.is_empty())
    }

    /// The latest answer that has been given by `time` for these writers of an actuator.
    pub(crate) fn last_for<'a>(answers: &'a [Self], actuator: &str, writers: &[&str], time: Time) -> Option<&'a Self> {
        let is_about =
            |to: &ConflictId| to.writers.len() == writers.len() && to.writers.iter().all(|it| writers.contains(&&**it));
        answers.iter().rev().find(|Self { to, .. }| to.cycle <= time && to.actuator == actuator && is_about(to))
    }
}

type Answerer = dyn Fn(ConflictId, &[Claim]) -> Result<Vec<f64>, AgentError> + Send + Sync;

/// Has the `answerer` give the weights for each conflict that is asked about, in nested scenes too.
pub(crate) fn set_answerer(
    simulation: &mut Simulation,
    answerer: impl Fn(ConflictId, &[Claim]) -> Result<Vec<f64>, AgentError> + Send + Sync + 'static,
) {
    attach(simulation, "", Time::ZERO, &(Arc::new(answerer) as Arc<Answerer>));
}

/// The `prefix` and the `offset` take this simulation's names and times to those of the outermost one.
fn attach(simulation: &mut Simulation, prefix: &str, offset: Time, answerer: &Arc<Answerer>) {
    let nested = simulation.agents().filter(|name| simulation.agent::<Nested>(name).is_ok()).map(String::from);
    for name in nested.collect::<Vec<_>>() {
        let Ok(nested) = simulation.agent_mut::<Nested>(&name) else { continue };
        let inner_offset = offset + nested.offset();
        attach(nested.inner_mut(), &format!("{prefix}{name}."), inner_offset, answerer);
    }
    // With no stop, the same answers serve a run that is longer or shorter.
    let (clock, answerer) = (simulation.clock().until(Time::FOREVER), answerer.clone());
    let prefix = prefix.to_string();
    simulation.answer_with(move |conflict: &Conflict<'_>| {
        let claims = conflict.claims();
        let conflict_id = ConflictId {
            actuator: format!("{prefix}{}", conflict.actuator()),
            cycle: clock.cycle_end(conflict.time() - Time::TICK) + offset,
            writers: claims.iter().map(|claim| claim.writer().into()).collect(),
            opened: claims.iter().map(Claim::opened).fold(clock.start(), Time::max) + offset,
        };
        blend(claims, &answerer(conflict_id, claims)?)
    });
}

/// With one weight above zero, this is that writer's value to the bit.
fn blend(claims: &[Claim], weights: &[f64]) -> Result<Value, AgentError> {
    let mut chosen = claims.iter().map(Claim::value).zip(weights).filter(|&(_, &weight)| weight > 0.0);
    let (first, &weight) = chosen.next().ok_or_else(|| AgentError::new("the answer picks no writer"))?;
    let add = |(mean, total): (Value, f64), (value, weight): (&Value, &f64)| match value.ty() {
        ty if ty.is_continuous() => Ok((mean.lerp(value, weight / (total + weight)), total + weight)),
        ty => Err(AgentError::new(format_args!("the answer blends values of type {ty}"))),
    };
    chosen.try_fold((first.clone(), weight), add).map(|(mean, _)| mean)
}

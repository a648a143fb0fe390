//! Why the picked actuator has its value.

use std::sync::Arc;

use serde::Serialize;
use spam_core::Simulation;
use spam_core::inspect::{Guessed, Reason};
use spam_core::sorting::SharedSort;

use crate::inputs::Answer;
use crate::play::catalogue::find;
use crate::play::json;

/// No more writers or readers are listed. Open writers come first.
const MOST: usize = 50;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Explanation"))]
pub(in crate::play) struct Why<'a> {
    actuator: &'a str,
    #[cfg_attr(test, ts(type = "Value | null"))]
    value: Option<serde_json::Value>,
    unit: Option<String>,
    about: Option<String>,
    reason: Cause,
    resolver: Option<String>,
    writers: Vec<Writer>,
    more_writers: usize,
    /// The readers that got a forecast or a solved value of the actuator, and which of the two.
    guessers: Vec<(Arc<str>, String)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum Cause {
    Overridden,
    Written,
    Kept,
    Reset,
    Events,
    Own,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Writer {
    name: Arc<str>,
    /// None while it is closed.
    #[cfg_attr(test, ts(type = "Value | null"))]
    value: Option<serde_json::Value>,
    weight: Option<f64>,
    priority: Option<f64>,
    guessed: Option<String>,
}

impl<'a> Why<'a> {
    pub(super) fn of(simulation: &mut Simulation, actuator: &'a str, answers: &[Answer]) -> Option<Self> {
        let handle = find(simulation, actuator)?;
        let (value, mut explanation) = (simulation.peek(handle), simulation.explain(handle).ok()?);
        let described = simulation.describe(handle).ok()?.1;
        let show = |value| json::from_value(&value, described.is_unsigned());
        explanation.writers.shared_sort_by_key(|writer| writer.value.is_none());
        let open: Vec<_> = explanation.writers.iter().filter(|it| it.value.is_some()).map(|it| &*it.name).collect();
        if let Some(Answer { to, weights, .. }) = Answer::last_for(answers, actuator, &open, simulation.time()) {
            for writer in &mut explanation.writers {
                writer.weight = to.writers.iter().position(|name| **name == *writer.name).map(|place| weights[place]);
            }
        }
        let more_writers = explanation.writers.len().saturating_sub(MOST);
        let writer = |it: spam_core::inspect::Writer| Writer {
            name: it.name,
            value: it.value.map(show),
            weight: it.weight,
            priority: it.priority,
            guessed: it.guessed.as_ref().map(how),
        };
        Some(Self {
            actuator,
            value: value.map(show),
            unit: described.unit().map(Into::into),
            about: described.about().map(Into::into),
            reason: match explanation.reason {
                Reason::Overridden => Cause::Overridden,
                Reason::Written => Cause::Written,
                Reason::Kept => Cause::Kept,
                Reason::Reset => Cause::Reset,
                Reason::Events => Cause::Events,
                _ => Cause::Own,
            },
            resolver: explanation.resolver.map(|resolver| format!("{resolver:?}")),
            writers: explanation.writers.into_iter().take(MOST).map(writer).collect(),
            more_writers,
            guessers: explanation.guessers.iter().take(MOST).map(|it| (it.name.clone(), how(&it.guessed))).collect(),
        })
    }
}

fn how(guessed: &Guessed) -> String {
    if let Guessed::Forecast(forecast) = guessed {
        format!("forecast by {forecast:?}")
    } else {
        "solved in a loop".into()
    }
}

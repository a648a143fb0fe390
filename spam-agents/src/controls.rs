//! How a person operates an agent. Nothing here knows a screen or a keyboard.

use serde::{Deserialize, Serialize};
use spam_core::{Agent, Value};

use crate::picture::{Point, Shape};

/// An agent that takes a person's keys and drags as events, or wants the editors of some actuators to be always in view.
///
/// ```
/// use spam_agents::controls::{Control, Controls, Operation};
/// use spam_core::{Agent, Declare, Events, Value};
///
/// struct Horn { sounds: Events<bool> }
///
/// impl Agent for Horn {
///     fn declare(&self, d: &mut Declare<Self>) {
///         d.input("sounds", |horn| &mut horn.sounds);
///     }
/// }
///
/// impl Controls for Horn {
///     fn controls(&self) -> Vec<Control> {
///         vec![Control::keys("sound the horn", [["h"]])]
///     }
///
///     fn event(&self, operation: &Operation) -> Option<(String, Value)> {
///         Some(("sounds".into(), Value::Flag(matches!(operation, Operation::Press(_)))))
///     }
/// }
/// ```
pub trait Controls: Agent {
    /// They must not change during a run.
    fn controls(&self) -> Vec<Control>;

    /// The event that stands for an `operation` of its controls, with the name of its input.
    fn event(&self, operation: &Operation) -> Option<(String, Value)> {
        let _ = operation;
        None
    }

    /// What to draw over the pictures that have its [handles](Control::handles), to show what the person is doing.
    fn feedback(&self) -> Vec<Shape> {
        Vec::new()
    }
}

/// One line in the list of an agent's controls. Its form in serde is for the page, and may change.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Control {
    /// What it does, in a few words.
    pub label: String,
    /// Each key, with all its names.
    pub keys: Vec<Vec<String>>,
    /// The [handles](Shape::handle) that it takes over.
    pub handles: Vec<String>,
    /// The actuator that it edits.
    pub actuator: Option<String>,
}

/// Something that a person does with a [`Control`]. Each `Press` is followed by its `Lift`, and each `Grab` by a `Release`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum Operation {
    /// A key goes down. It goes by its first name.
    Press(String),
    /// It comes up.
    Lift(String),
    /// A drag begins.
    #[non_exhaustive]
    Grab {
        /// Its name in the picture.
        handle: String,
        /// Where the pointer is.
        at: Point,
        /// Whether Shift is down.
        shift: bool,
    },
    /// The pointer is now here.
    Move(Point),
    /// The drag ends.
    Release,
}

impl Control {
    /// Keys that are held. Each has one name or more: a lower-case letter, or a browser's name such as `ArrowLeft`.
    pub fn keys<'a>(label: &str, keys: impl IntoIterator<Item = impl IntoIterator<Item = &'a str>>) -> Self {
        let keys = keys.into_iter().map(|names| names.into_iter().map(String::from).collect()).collect();
        Self { label: label.into(), keys, ..Self::default() }
    }

    /// The handles of these names in any picture. A drag of one then comes to this agent, and starts a run that is paused.
    pub fn handles<'a>(label: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { label: label.into(), handles: names.into_iter().map(String::from).collect(), ..Self::default() }
    }

    /// The editor of one of the agent's actuators. With an empty `label`, it has the actuator's full name.
    pub fn editor(label: &str, actuator: &str) -> Self {
        Self { label: label.into(), actuator: Some(actuator.into()), ..Self::default() }
    }
}

impl Operation {
    /// The one that ends what this has begun.
    pub fn end(&self) -> Option<Self> {
        match self {
            Self::Press(key) => Some(Self::Lift(key.clone())),
            Self::Grab { .. } => Some(Self::Release),
            _ => None,
        }
    }
}

//! Bodies, joints and ragdolls as they are written.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_core::{AgentError, Period, Rotation, Value};

use crate::picture::Colour;

/// The name by which joints and contacts know the floor.
pub(super) const FLOOR: &str = "floor";

/// All that is in one world of [`RigidBodies`](super::RigidBodies), in metres, kilograms and radians.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RigidSettings {
    /// Its own step.
    pub step: Period,
    /// An acceleration.
    pub gravity: [f64; 3],
    /// The floor's height, if there is one.
    pub floor: Option<f64>,
    /// By name.
    pub bodies: BTreeMap<String, Body>,
    /// By name.
    pub joints: BTreeMap<String, Joint>,
    /// By name.
    pub ragdolls: BTreeMap<String, RagdollSettings>,
}

/// One solid of even density.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Body {
    /// About its centre.
    pub shape: Solid,
    /// What moves it.
    pub motion: Motion,
    /// Its centre at the start.
    pub at: [f64; 3],
    /// Its rotation at the start.
    pub turn: Value,
    /// At the start.
    pub velocity: [f64; 3],
    /// At the start, about the world's axes.
    pub angular_velocity: [f64; 3],
    /// In kilograms.
    pub mass: f64,
    /// Coulomb's coefficient. Of two bodies, the lower counts. The floor has no say.
    pub friction: f64,
    /// The share of its speed that it keeps in a bounce. Of two bodies, the higher counts.
    pub bounce: f64,
    /// How it is drawn.
    pub colour: Colour,
}

/// A body's shape. What has a length lies along y.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Solid {
    Ball {
        radius: f64,
    },
    Box {
        size: [f64; 3],
    },
    /// Its `length` is between the centres of its round ends.
    Capsule {
        radius: f64,
        length: f64,
    },
    Cylinder {
        radius: f64,
        length: f64,
    },
}

/// What moves a body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Motion {
    /// Forces and contacts.
    #[default]
    Free,
    /// Nothing.
    Fixed,
    /// What is written to its `position` and its `rotation`. Nothing can hold it back.
    Driven,
}

/// What ties two bodies, or one to the world. Places and axes are the world's, at the start.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Joint {
    /// It turns about one axis.
    Hinge { bodies: Vec<String>, at: [f64; 3], axis: [f64; 3], limits: Option<(f64, f64)> },
    /// It slides along one axis.
    Slider { bodies: Vec<String>, axis: [f64; 3], limits: Option<(f64, f64)> },
    /// It turns about any axis.
    Ball { bodies: Vec<String>, at: [f64; 3] },
    /// It does not move.
    Weld { bodies: Vec<String> },
}

/// Bodies for the bones of a skeleton.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RagdollSettings {
    /// The `Skeleton`, where a scene names it.
    pub skeleton: String,
    /// Of the whole.
    pub mass: f64,
    /// As a body's.
    pub friction: f64,
    /// The first value of that input.
    pub limp: f64,
    /// Likewise.
    pub drive: f64,
    /// Whether it goes back to the place of its base, and does not get up where it lies.
    pub returns: bool,
}

impl Default for RigidSettings {
    fn default() -> Self {
        Self {
            step: Period::hertz(240),
            gravity: [0.0, -9.81, 0.0],
            floor: Some(0.0),
            bodies: BTreeMap::new(),
            joints: BTreeMap::new(),
            ragdolls: BTreeMap::new(),
        }
    }
}

impl Default for Body {
    fn default() -> Self {
        let (shape, turn) = (Solid::Ball { radius: 0.1 }, Value::Rotation(Rotation::IDENTITY));
        Self {
            shape,
            motion: Motion::default(),
            at: Default::default(),
            turn,
            velocity: Default::default(),
            angular_velocity: Default::default(),
            mass: 1.0,
            friction: 0.6,
            bounce: 0.0,
            colour: Colour::Green,
        }
    }
}

impl Default for RagdollSettings {
    fn default() -> Self {
        Self { skeleton: String::new(), mass: 70.0, friction: 0.8, limp: 0.0, drive: 0.0, returns: false }
    }
}

impl RagdollSettings {
    /// Refuses a figure whose size is far from fitting its mass, since it is then not in metres.
    pub(super) fn check_size(&self, name: &str, size: f64) -> Result<(), AgentError> {
        /// In kilograms for each cubic metre of the figure's size. A person has about 12.
        const LEAST_DENSITY: f64 = 0.05;
        /// That of the densest metal is less.
        const MOST_DENSITY: f64 = 25_000.0;
        let mass = self.mass;
        let cause = match mass / (size * size * size) {
            ..LEAST_DENSITY => format!(
                "the figure is {size:.1} m across and has only {mass} kg; give the skeleton a `scale`, like 0.01 for a file in centimetres, or the ragdoll its true `mass`"
            ),
            MOST_DENSITY.. => format!(
                "the figure is only {size:.3} m across and has {mass} kg; give the skeleton the `scale` that makes it metres, or the ragdoll its true `mass`"
            ),
            _ => return Ok(()),
        };
        Err(AgentError::parameter(format!("ragdolls.{name}.skeleton"), cause))
    }
}

impl Joint {
    pub(super) fn bodies(&self) -> &[String] {
        let (Self::Hinge { bodies, .. }
        | Self::Slider { bodies, .. }
        | Self::Ball { bodies, .. }
        | Self::Weld { bodies }) = self;
        bodies
    }
}

impl Solid {
    /// From its centre to its furthest point.
    pub(super) fn reach(self) -> f64 {
        match self {
            Self::Ball { radius } => radius,
            Self::Box { size: [x, y, z] } => (x * x + y * y + z * z).sqrt() / 2.0,
            Self::Capsule { radius, length } => radius + length / 2.0,
            Self::Cylinder { radius, length } => (radius * radius + length * length / 4.0).sqrt(),
        }
    }

    pub(super) fn half_thickness(self) -> f64 {
        match self {
            Self::Ball { radius } | Self::Capsule { radius, .. } => radius,
            Self::Box { size: [x, y, z] } => x.min(y).min(z) / 2.0,
            Self::Cylinder { radius, length } => radius.min(length / 2.0),
        }
    }

    fn sizes(self) -> Vec<f64> {
        match self {
            Self::Ball { radius } => vec![radius],
            Self::Box { size } => size.map(|edge| edge / 2.0).into(),
            Self::Capsule { radius, length } | Self::Cylinder { radius, length } => vec![radius, length / 2.0],
        }
    }
}

impl RigidSettings {
    pub(super) fn check(&self) -> Result<(), AgentError> {
        let require = |holds: bool, path: String, cause: &str| {
            if holds { Ok(()) } else { Err(AgentError::parameter(path, cause)) }
        };
        let is_size = |size: f64| (1e-9..=1e9).contains(&size);
        let (sizes, taken) = ("it must be from 1e-9 to 1e9", "that name is taken");
        for (name, body) in &self.bodies {
            let path = |field: &str| format!("bodies.{name}{field}");
            require(name != FLOOR, path(""), taken)?;
            require(body.shape.sizes().into_iter().all(is_size), path(".shape"), "each size must be from 1e-9 to 1e9")?;
            require(is_size(body.mass), path(".mass"), sizes)?;
            require(
                body.turn.get::<Rotation>().is_some(),
                path(".turn"),
                "it must be like Rotation(axis: [0, 0, 1], angle: 1.2)",
            )?;
            require(body.friction >= 0.0, path(".friction"), "it must be zero or more")?;
            require((0.0..=1.0).contains(&body.bounce), path(".bounce"), "it must be from 0 to 1")?;
        }
        for (name, joint) in &self.joints {
            let path = |field: &str| format!("joints.{name}{field}");
            require(!self.bodies.contains_key(name), path(""), taken)?;
            let is_pair = matches!(joint.bodies(), [_]) || matches!(joint.bodies(), [first, second] if first != second);
            require(is_pair, path(".bodies"), "it ties two bodies, or one to the world")?;
            for (index, body) in joint.bodies().iter().enumerate().filter(|(_, body)| !self.bodies.contains_key(*body))
            {
                let help = spam_core::names::suggest(body, self.bodies.keys().map(String::as_str)).unwrap_or_default();
                require(false, path(&format!(".bodies.{index}")), &format!("there is no body `{body}`; {help}"))?;
            }
            if let Joint::Hinge { axis, limits, .. } | Joint::Slider { axis, limits, .. } = joint {
                require(*axis != [0.0; 3], path(".axis"), "it cannot be zero")?;
                require(limits.is_none_or(|(low, high)| low <= high), path(".limits"), "the lower one comes first")?;
            }
        }
        self.ragdolls.iter().try_for_each(|(name, ragdoll)| {
            let path = |field: &str| format!("ragdolls.{name}{field}");
            require(
                name != FLOOR && !self.bodies.contains_key(name) && !self.joints.contains_key(name),
                path(""),
                taken,
            )?;
            require(is_size(ragdoll.mass), path(".mass"), sizes)?;
            require(ragdoll.friction >= 0.0, path(".friction"), "it must be zero or more")
        })
    }
}

//! What display agents draw. Nothing here knows a screen.

mod shape;
mod trail;

use serde::Serialize;
use spam_core::{Agent, Value};

pub use shape::{Colour, Point, Shape};
pub(crate) use trail::Trail;

/// An agent that can be seen. An application asks for its picture between cycles, as often as it likes.
///
/// ```
/// use spam_agents::picture::{Colour, Draw, Picture, Shape};
/// use spam_core::{Agent, Declare};
///
/// struct Gauge { level: f64 }
///
/// impl Agent for Gauge {
///     fn declare(&self, d: &mut Declare<Self>) {
///         d.input("level", |gauge| &mut gauge.level);
///         d.stateless();
///     }
/// }
///
/// impl Draw for Gauge {
///     fn draw(&self) -> Picture {
///         Picture::flat([-1.0, 0.0], [1.0, 2.0]).with(Shape::disc([0.0, self.level], 0.1).colour(Colour::Blue))
///     }
/// }
/// ```
pub trait Draw: Agent {
    /// How it looks now.
    fn draw(&self) -> Picture;

    /// The values that its own actuators are to have, by name, while a person holds this [handle](Shape::handle) at `pointer`.
    fn drag(&self, handle: &str, pointer: Point) -> Vec<(String, Value)> {
        let _ = (handle, pointer);
        Vec::new()
    }
}

/// Shapes in a plane or in space. Axes are right-handed, with y up. Its form in serde is for the page, and may change.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Picture {
    title: String,
    view: [Point; 2],
    /// None in a plane.
    eye: Option<Point>,
    shapes: Vec<Shape>,
}

impl Picture {
    /// An empty one in a plane, of which the part between these corners is in view at first.
    pub fn flat(low: [f64; 2], high: [f64; 2]) -> Self {
        Self { title: String::new(), view: [low.into(), high.into()], eye: None, shapes: Vec::new() }
    }

    /// Likewise in space, seen from the direction `eye`.
    pub fn solid(low: [f64; 3], high: [f64; 3], eye: [f64; 3]) -> Self {
        Self { title: String::new(), view: [low.into(), high.into()], eye: Some(eye.into()), shapes: Vec::new() }
    }

    /// Gives it a caption in place of its agent's name.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds a shape, in a plane on top of the others. One with a number that is not finite is left out.
    pub fn with(mut self, shape: Shape) -> Self {
        self.extend([shape]);
        self
    }
}

impl Extend<Shape> for Picture {
    fn extend<I: IntoIterator<Item = Shape>>(&mut self, shapes: I) {
        self.shapes.extend(shapes.into_iter().filter(Shape::is_finite));
    }
}

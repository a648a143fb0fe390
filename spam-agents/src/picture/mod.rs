//! What display agents draw. Nothing here knows a screen.

mod model;
mod shape;
mod trail;

use serde::Serialize;
use spam_core::{Agent, Value};

pub use model::Model;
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

    /// Whether it has anything to draw. This must not change during a run.
    fn is_visible(&self) -> bool {
        true
    }

    /// All the models that its pictures may show.
    fn models(&self) -> Vec<Model> {
        Vec::new()
    }

    /// The values that its own actuators are to have, by name, while a person holds this [handle](Shape::handle) at `pointer`.
    fn drag(&self, handle: &str, pointer: Point) -> Vec<(String, Value)> {
        let _ = (handle, pointer);
        Vec::new()
    }
}

/// Shapes in a plane or in space. Axes are right-handed, with y up. Its form in serde is for the page, and may change.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[must_use]
pub struct Picture {
    title: String,
    view: [Point; 2],
    /// None in a plane.
    eye: Option<Point>,
    shapes: Vec<Shape>,
    is_shared: bool,
    /// The height of the floor, if that is not the bottom of the view.
    floor: Option<f64>,
}

impl Picture {
    /// An empty one in a plane, of which the part between these corners is in view at first.
    pub fn flat(low: [f64; 2], high: [f64; 2]) -> Self {
        Self {
            title: String::new(),
            view: [low.into(), high.into()],
            eye: None,
            shapes: Vec::new(),
            is_shared: false,
            floor: None,
        }
    }

    /// Likewise in space, seen from the direction `eye`.
    pub fn solid(low: [f64; 3], high: [f64; 3], eye: [f64; 3]) -> Self {
        Self { view: [low.into(), high.into()], eye: Some(eye.into()), ..Self::flat([0.0; 2], [1.0; 2]) }
    }

    /// One in the space that all such pictures of a scene share, as figures and bodies do. The view keeps all these `points` in
    /// sight with a `margin` around them, and follows them as they move. With no margin, the view is left to the others.
    pub fn shared(points: impl IntoIterator<Item = [f64; 3]>, margin: f64) -> Self {
        let widen = |[low, high]: [[f64; 3]; 2], point: [f64; 3]| {
            [
                [0, 1, 2].map(|axis| low[axis].min(point[axis] - margin)),
                [0, 1, 2].map(|axis| high[axis].max(point[axis] + margin)),
            ]
        };
        let mut points = points.into_iter().peekable();
        let first = points.peek().copied().unwrap_or_default();
        let [low, high] = points.chain([first]).fold([first; 2], widen);
        Self { is_shared: true, ..Self::solid(low, high, [1.0, 0.35, 0.7]) }
    }

    /// Has the floor at this height.
    pub fn floor(self, height: f64) -> Self {
        Self { floor: Some(height), ..self }
    }

    /// Has it in a space of its own, seen from the direction `eye`.
    pub fn apart(self, eye: [f64; 3]) -> Self {
        Self { is_shared: false, eye: Some(eye.into()), ..self }
    }

    /// Whether it is in the [shared](Self::shared) space.
    pub fn is_shared(&self) -> bool {
        self.is_shared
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

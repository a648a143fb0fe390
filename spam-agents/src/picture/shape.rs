//! The things in a picture.

use serde::{Deserialize, Serialize};
use spam_core::Rotation;

use super::Model;

/// A place in a picture. In a plane, z is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Point(pub [f64; 3]);

/// The page has a shade of each for light and for dark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Colour {
    #[default]
    Plain,
    Faint,
    /// Barely off the background, for grids and scales.
    Grid,
    Blue,
    Orange,
    Green,
    Violet,
    Red,
}

/// One thing in a [`Picture`](super::Picture). Sizes are in the picture's own units.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[must_use]
pub struct Shape {
    kind: Kind,
    colour: Colour,
    points: Vec<Point>,
    size: f64,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional, type = "{ id: string, nodes: number[] }"))]
    model: Option<Model>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ShapeKind"))]
enum Kind {
    Points,
    Line,
    Arrow,
    Disc,
    Ring,
    Polygon,
    Cuboid,
    Bone,
    Cylinder,
    Model,
    Label,
    Trail,
    Handle,
}

impl Shape {
    /// Dots, of one size at any zoom.
    pub fn points(points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self::new(Kind::Points, points, 0.0)
    }

    /// A thin line through points.
    pub fn line(points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self::new(Kind::Line, points, 0.0)
    }

    /// An arrow.
    pub fn arrow<P: Into<Point>>(from: P, to: P) -> Self {
        Self::new(Kind::Arrow, [from, to], 0.0)
    }

    /// A disc, or in space a ball.
    pub fn disc(centre: impl Into<Point>, radius: f64) -> Self {
        Self::new(Kind::Disc, [centre], radius)
    }

    /// The outline of one.
    pub fn ring(centre: impl Into<Point>, radius: f64) -> Self {
        Self::new(Kind::Ring, [centre], radius)
    }

    /// A filled polygon.
    pub fn polygon(corners: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self::new(Kind::Polygon, corners, 0.0)
    }

    /// A box with edges of these lengths, turned about its centre.
    pub fn cuboid<P: Into<Point>>(centre: P, edges: P, turn: Rotation) -> Self {
        let (centre, Point(edges)) = (centre.into(), edges.into());
        let corner = |bits: usize| [0, 1, 2].map(|axis| edges[axis] * ((bits >> axis & 1) as f64 - 0.5));
        Self::new(Kind::Cuboid, (0..8).map(|bits| centre.moved(turn.apply(corner(bits)))), 0.0)
    }

    /// A rounded bar of a jointed figure, with its joint at `from`.
    pub fn bone<P: Into<Point>>(from: P, to: P, radius: f64) -> Self {
        Self::new(Kind::Bone, [from, to], radius)
    }

    /// Many such bars of one radius.
    pub fn bones<P: Into<Point>>(ends: impl IntoIterator<Item = [P; 2]>, radius: f64) -> Self {
        Self::new(Kind::Bone, ends.into_iter().flatten(), radius)
    }

    /// A bar with flat ends.
    pub fn cylinder<P: Into<Point>>(from: P, to: P, radius: f64) -> Self {
        Self::new(Kind::Cylinder, [from, to], radius)
    }

    /// `frames` has that of the model as a whole, and then that of each joint: three axes and an origin each.
    pub(crate) fn model(model: Model, frames: impl IntoIterator<Item = [[f64; 3]; 4]>) -> Self {
        Self { model: Some(model), ..Self::new(Kind::Model, frames.into_iter().flatten(), 0.0) }
    }

    /// Text about its centre, of one size at any zoom.
    pub fn label(at: impl Into<Point>, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::new(Kind::Label, [at], 0.0) }
    }

    /// Something for a person to [drag](super::Draw::drag). No two in a picture may have one name.
    pub fn handle(at: impl Into<Point>, name: impl Into<String>) -> Self {
        Self { text: name.into(), ..Self::new(Kind::Handle, [at], 0.0) }
    }

    /// Gives it a colour.
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    pub(super) fn trail(points: impl IntoIterator<Item = Point>) -> Self {
        Self::new(Kind::Trail, points, 0.0)
    }

    pub(super) fn is_finite(&self) -> bool {
        self.size.is_finite() && self.points.iter().all(Point::is_finite)
    }

    fn new(kind: Kind, points: impl IntoIterator<Item = impl Into<Point>>, size: f64) -> Self {
        let points = points.into_iter().map(Into::into).collect();
        Self { kind, colour: Colour::Plain, points, size: size.abs(), text: String::new(), model: None }
    }
}

impl Point {
    pub(crate) fn moved(self, by: [f64; 3]) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] + by[axis]))
    }

    pub(super) fn is_finite(&self) -> bool {
        self.0.iter().all(|x| x.is_finite())
    }
}

impl From<[f64; 2]> for Point {
    fn from([x, y]: [f64; 2]) -> Self {
        Self([x, y, 0.0])
    }
}

impl From<[f64; 3]> for Point {
    fn from(xyz: [f64; 3]) -> Self {
        Self(xyz)
    }
}

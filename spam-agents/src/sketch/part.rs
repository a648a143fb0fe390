//! One shape of a sketch, as formulas, and how it is drawn from the inputs.

use spam_core::{Call, Formula, Rotation, Transformer, Value};

use crate::picture::{Colour, Point, Shape, Trail};

#[derive(Clone, Debug)]
pub(super) struct CompiledShape {
    pub(super) form: Form,
    pub(super) colour: Colour,
    pub(super) when: Formula,
}

#[derive(Clone, Debug)]
pub(super) enum Form {
    Points(Vec<Formula>),
    Line(Vec<Formula>),
    Polygon(Vec<Formula>),
    Arrow(Formula, Formula),
    Disc(Formula, Formula),
    Ring(Formula, Formula),
    Box {
        at: Formula,
        size: Formula,
        turn: Formula,
    },
    Label {
        at: Formula,
        text: String,
        value: Option<Formula>,
    },
    Trail(Formula, Trail),
    Figure(Formula, Vec<Bone>),
    /// With the inputs that it sets.
    Handle(Formula, Vec<(String, Formula)>),
}

/// It starts at the end of another, is turned there, and reaches along a vector of its own turned frame.
#[derive(Clone, Debug)]
pub(super) struct Bone {
    /// None for the figure's root.
    pub(super) on: Option<usize>,
    pub(super) turn: Formula,
    pub(super) reach: Formula,
    pub(super) radius: f64,
    pub(super) colour: Colour,
}

impl CompiledShape {
    /// A trail is the one shape that must not miss a commit.
    pub(super) fn commit(&mut self, call: &Call<'_>) {
        if let Form::Trail(at, trail) = &mut self.form {
            trail.note(call.time(), point(at, call).filter(|_| holds(&self.when, call)));
        }
    }

    /// None while it is hidden, or a formula has no value.
    pub(super) fn draw(&self, call: &Call<'_>) -> Option<Vec<Shape>> {
        if !holds(&self.when, call) {
            return None;
        }
        let point = |formula| point(formula, call);
        let points = |formulas| <[_]>::iter(formulas).map(point).collect::<Option<Vec<_>>>();
        let real = |formula: &Formula| formula.apply(call).ok()?.get::<f64>();
        let shape = match &self.form {
            Form::Points(all) => Shape::points(points(all)?),
            Form::Line(all) => Shape::line(points(all)?),
            Form::Polygon(all) => Shape::polygon(points(all)?),
            Form::Arrow(from, to) => Shape::arrow(point(from)?, point(to)?),
            Form::Disc(at, radius) => Shape::disc(point(at)?, real(radius)?),
            Form::Ring(at, radius) => Shape::ring(point(at)?, real(radius)?),
            Form::Box { at, size, turn } => Shape::cuboid(point(at)?, point(size)?, rotation(turn, call)?),
            Form::Label { at, text, value: None } => Shape::label(point(at)?, text),
            Form::Label { at, text, value: Some(value) } => {
                Shape::label(point(at)?, format!("{text}{}", briefly(&value.apply(call).ok()?)))
            }
            Form::Trail(_, trail) => trail.shape(call.time()),
            Form::Figure(at, bones) => return figure(point(at)?, bones, call),
            Form::Handle(at, sets) => Shape::handle(point(at)?, handle_name(sets)),
        };
        Some(vec![shape.colour(self.colour)])
    }

    /// What it sets, if it is the handle of this name.
    pub(super) fn sets(&self, handle: &str) -> Option<&[(String, Formula)]> {
        if let Form::Handle(_, sets) = &self.form {
            Some(&sets[..]).filter(|it| handle_name(it) == handle)
        } else {
            None
        }
    }

    pub(super) fn handle(&self) -> Option<String> {
        if let Form::Handle(_, sets) = &self.form { Some(handle_name(sets)) } else { None }
    }
}

fn handle_name(sets: &[(String, Formula)]) -> String {
    sets.iter().map(|(input, _)| input.as_str()).collect::<Vec<_>>().join(", ")
}

fn figure(root: Point, bones: &[Bone], call: &Call<'_>) -> Option<Vec<Shape>> {
    let mut ends = Vec::with_capacity(bones.len());
    let draw = |bone: &Bone| {
        let (joint, frame) = bone.on.map_or((root, Rotation::IDENTITY), |earlier| ends[earlier]);
        let frame = frame * rotation(&bone.turn, call)?;
        let end = joint.moved(frame.apply(point(&bone.reach, call)?.0));
        ends.push((end, frame));
        Some(Shape::bone(joint, end, bone.radius).colour(bone.colour))
    };
    bones.iter().map(draw).collect()
}

fn holds(condition: &Formula, call: &Call<'_>) -> bool {
    matches!(condition.apply(call), Ok(Value::Flag(true)))
}

fn point(formula: &Formula, call: &Call<'_>) -> Option<Point> {
    let value = formula.apply(call).ok()?;
    value.get::<[f64; 2]>().map(Point::from).or_else(|| value.get().map(Point))
}

/// A real is an angle about z, and so turns within a plane.
fn rotation(formula: &Formula, call: &Call<'_>) -> Option<Rotation> {
    let value = formula.apply(call).ok()?;
    value.get().or_else(|| Some(Rotation::about([0.0, 0.0, 1.0], value.get()?)))
}

/// Reals get four digits.
fn briefly(value: &Value) -> String {
    let real =
        |real: &f64| format!("{real:.3e}").parse::<f64>().map_or(String::new(), |rounded| format!("{rounded:?}"));
    match value {
        Value::Text(text) => text.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(_) | Value::Vector(_) => value.components().iter().map(real).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

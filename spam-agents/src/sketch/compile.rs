//! From written shapes to typed formulas.

use std::collections::BTreeMap;
use std::sync::Arc;

use spam_core::names::suggest;
use spam_core::{Constants, Formula, Type, Value};

use super::part::{Bone, CompiledShape, Form};
use super::written::{WrittenBone, WrittenShape};
use crate::picture::{Colour, Trail};
use crate::typed::typed_formula;

const POINT: &[Type] = &[Type::Vector(2), Type::Vector(3)];
const TURN: &[Type] = &[Type::Real, Type::Rotation];

pub(super) struct Compiler {
    /// The inputs, and last `pointer`, which only a handle's `sets` see.
    names: Vec<String>,
    samples: Vec<Value>,
    constants: Arc<Constants>,
    /// The path of the shape that is being compiled.
    path: String,
    /// Each with the path of its parameter.
    pub(super) faults: Vec<(String, String)>,
}

impl Compiler {
    pub(super) fn new(inputs: &BTreeMap<String, Value>, dimensions: usize, constants: Arc<Constants>) -> Self {
        let pointer = ("pointer".to_string(), Type::Vector(dimensions).sample());
        let (names, samples) = inputs.clone().into_iter().chain([pointer]).unzip();
        Self { names, samples, constants, path: String::new(), faults: Vec::new() }
    }

    /// None if there is a fault in it.
    pub(super) fn part(&mut self, index: usize, shape: WrittenShape) -> Option<CompiledShape> {
        use WrittenShape as W;
        self.path = format!("shapes.{index}");
        let (form, colour, when) = match shape {
            W::Points { points, colour, when } => (self.points(&points).map(Form::Points), colour, when),
            W::Line { points, colour, when } => (self.points(&points).map(Form::Line), colour, when),
            W::Polygon { points, colour, when } => (self.points(&points).map(Form::Polygon), colour, when),
            W::Arrow { from, to, colour, when } => {
                let ends = self.formula("from", &from, POINT).zip(self.formula("to", &to, POINT));
                (ends.map(|(from, to)| Form::Arrow(from, to)), colour, when)
            }
            W::Disc { at, radius, colour, when } => (self.round(&at, &radius, Form::Disc), colour, when),
            W::Ring { at, radius, colour, when } => (self.round(&at, &radius, Form::Ring), colour, when),
            W::Box { at, size, turn, colour, when } => {
                let parts = self.formula("at", &at, POINT).zip(self.formula("size", &size, POINT));
                let parts = parts.zip(self.formula("turn", &turn.unwrap_or_default(), TURN));
                (parts.map(|((at, size), turn)| Form::Box { at, size, turn }), colour, when)
            }
            W::Label { at, text, value, colour, when } => {
                let (text, value) = (text.unwrap_or_default(), value.and_then(|it| self.formula("value", &it, &[])));
                (self.formula("at", &at, POINT).map(|at| Form::Label { at, text, value }), colour, when)
            }
            W::Trail { at, seconds, colour, when } => {
                self.require(seconds > 0.0 && seconds.is_finite(), "seconds", "it must be above zero, and finite");
                (self.formula("at", &at, POINT).map(|at| Form::Trail(at, Trail::new(seconds))), colour, when)
            }
            W::Figure { at, radius, bones, colour, when } => {
                self.require(radius >= 0.0, "radius", "it must be zero or more");
                let parts = self.formula("at", &at, POINT).zip(self.bones(&bones, radius, colour));
                (parts.map(|(at, bones)| Form::Figure(at, bones)), colour, when)
            }
            W::Handle { moves, at, sets, colour, when } => (self.handle(moves, at, sets), colour, when),
        };
        let when = self.formula("when", &when.unwrap_or(Value::Flag(true)), &[Type::Flag]);
        Some(CompiledShape { form: form?, colour: colour.unwrap_or_default(), when: when? })
    }

    fn points(&mut self, points: &[Value]) -> Option<Vec<Formula>> {
        all(points.iter().enumerate().map(|(index, point)| self.formula(&format!("points.{index}"), point, POINT)))
    }

    fn round(&mut self, at: &Value, radius: &Value, form: fn(Formula, Formula) -> Form) -> Option<Form> {
        self.require(radius.get().is_none_or(|radius: f64| radius >= 0.0), "radius", "it must be zero or more");
        let parts = self.formula("at", at, POINT).zip(self.formula("radius", radius, &[Type::Real]));
        parts.map(|(at, radius)| form(at, radius))
    }

    fn bones(&mut self, bones: &[WrittenBone], radius: f64, colour: Option<Colour>) -> Option<Vec<Bone>> {
        all(bones.iter().enumerate().map(|(index, bone)| {
            let (field, earlier) = (|name| format!("bones.{index}.{name}"), &bones[..index]);
            let on = match bone.on.as_deref() {
                None => Some(index.checked_sub(1)),
                Some("root") => Some(None),
                name => earlier.iter().rposition(|other| other.name.as_deref() == name).map(Some),
            };
            let names = earlier.iter().filter_map(|other| other.name.as_deref()).chain(["root"]);
            let help = bone.on.as_deref().and_then(|name| suggest(name, names)).map(|help| format!("; {help}"));
            self.require(
                on.is_some(),
                &field("on"),
                format!("no earlier bone has this name{}", help.unwrap_or_default()),
            );
            let turn = self.formula(&field("turn"), &bone.turn.clone().unwrap_or_default(), TURN);
            let reach = self.formula(&field("reach"), &bone.reach, POINT);
            let (radius, colour) = (bone.radius.unwrap_or(radius), bone.colour.or(colour).unwrap_or_default());
            Some(Bone { on: on?, turn: turn?, reach: reach?, radius, colour })
        }))
    }

    fn handle(&mut self, moves: Option<String>, at: Option<Value>, sets: BTreeMap<String, Value>) -> Option<Form> {
        let text = |text: String| Value::Text(text.into());
        let (at, sets): (_, Vec<_>) = match (moves, at) {
            (Some(input), None) if sets.is_empty() => {
                self.input("moves", &input)?;
                let at = self.formula("moves", &text(format!("`{input}`")), POINT);
                (at, vec![("moves".into(), input, text("pointer".into()))])
            }
            (None, Some(at)) if !sets.is_empty() => {
                let sets = sets.into_iter().map(|(input, formula)| (format!("sets.{input}"), input, formula));
                (self.formula("at", &at, POINT), sets.collect())
            }
            _ => return self.fault("", "a handle has either `moves`, or `at` and `sets`"),
        };
        let sets = all(sets.into_iter().map(|(field, input, formula)| {
            let ty = self.input(&field, &input)?;
            Some((input, self.formula_of(self.names.len(), &field, &formula, &[ty])?))
        }));
        Some(Form::Handle(at?, sets?))
    }

    /// The type of an input that a handle writes.
    fn input(&mut self, field: &str, name: &str) -> Option<Type> {
        let inputs = &self.names[..self.names.len() - 1];
        let ty = inputs.iter().position(|input| input == name).map(|place| self.samples[place].ty());
        let help = suggest(name, inputs.iter().map(String::as_str)).map(|help| format!("; {help}"));
        ty.or_else(|| self.fault(field, format!("the sketch has no input `{name}`{}", help.unwrap_or_default())))
    }

    fn formula(&mut self, field: &str, written: &Value, wanted: &[Type]) -> Option<Formula> {
        self.formula_of(self.names.len() - 1, field, written, wanted)
    }

    /// A formula of the first `count` names that gives one of the `wanted` types, or any if there are none.
    fn formula_of(&mut self, count: usize, field: &str, written: &Value, wanted: &[Type]) -> Option<Formula> {
        let text = match written {
            Value::Text(text) => text.to_string(),
            Value::Rotation(turn) => format!("rotation({:?}, {:?})", turn.axis(), turn.angle()),
            Value::Integer(integer) => format!("int({integer})"),
            constant => constant.to_string(),
        };
        let names: Vec<_> = self.names[..count].iter().map(String::as_str).collect();
        match typed_formula(&text, &names, &self.samples[..count], &self.constants) {
            Ok((formula, ty)) if wanted.is_empty() || wanted.contains(&ty) => Some(formula),
            Ok((_, ty)) => {
                let wanted: Vec<_> = wanted.iter().map(Type::to_string).collect();
                self.fault(field, format!("it gives type {ty}, and must give type {}", wanted.join(" or ")))
            }
            Err(cause) => self.fault(field, cause),
        }
    }

    fn require(&mut self, holds: bool, field: &str, cause: impl Into<String>) {
        if !holds {
            self.fault::<()>(field, cause);
        }
    }

    fn fault<T>(&mut self, field: &str, cause: impl Into<String>) -> Option<T> {
        self.faults.push((format!("{}.{field}", self.path).trim_end_matches('.').into(), cause.into()));
        None
    }
}

/// All the items, or `None` if any is `None`. Every item is evaluated, so that each reports its faults.
fn all<T>(each: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    each.collect::<Vec<_>>().into_iter().collect()
}

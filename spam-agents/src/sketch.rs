//! A display that a scene can describe with no code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Call, Declare, Formula, Time, Transformer, Type, Value};

use crate::typed::{of_type, typed_formula};

/// Draws shapes in a plane, at places that are formulas of its inputs. It knows no screen: an
/// application takes its [`Picture`] between cycles.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
pub struct Sketch {
    names: Vec<String>,
    inputs: Vec<Value>,
    /// By shape: whether it shows, and its points.
    formulas: Vec<(Formula, Vec<Formula>)>,
    faults: Vec<(String, String)>,
    picture: Picture,
}

/// What a [`Sketch`] shows. Its form in serde is for a page to draw.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Picture {
    title: String,
    view: [[f64; 2]; 2],
    shapes: Vec<Drawn>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Drawn {
    kind: &'static str,
    colour: Colour,
    /// None while it is hidden.
    points: Vec<[f64; 2]>,
    size: f64,
    text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Colour {
    #[default]
    Plain,
    Faint,
    Blue,
    Orange,
    Green,
    Violet,
    Red,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    title: String,
    view: [[f64; 2]; 2],
    #[serde(default)]
    inputs: BTreeMap<String, Value>,
    shapes: Vec<Shape>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
enum Shape {
    Disc { at: String, radius: f64, colour: Option<Colour>, when: Option<String> },
    Ring { at: String, radius: f64, colour: Option<Colour>, when: Option<String> },
    Line { points: Vec<String>, colour: Option<Colour>, when: Option<String> },
    Label { at: String, text: String, colour: Option<Colour>, when: Option<String> },
    Trail { at: String, seconds: f64, colour: Option<Colour>, when: Option<String> },
}

impl From<Written> for Sketch {
    fn from(Written { title, view, inputs, shapes }: Written) -> Self {
        let (names, inputs) = inputs.into_iter().unzip();
        let picture = Picture { title, view, shapes: Vec::new() };
        let mut sketch = Self { names, inputs, formulas: Vec::new(), faults: Vec::new(), picture };
        if !(0..2).all(|axis| view[0][axis] < view[1][axis]) {
            sketch
                .faults
                .push(("view".into(), "it must be the lower left corner, and then the upper right one".into()));
        }
        shapes.into_iter().for_each(|shape| sketch.add(shape));
        sketch
    }
}

impl Sketch {
    /// The picture of the last commit.
    pub fn picture(&self) -> &Picture {
        &self.picture
    }

    fn add(&mut self, shape: Shape) {
        let at = |formula| vec![("at".to_string(), formula)];
        let (kind, points, size, text, colour, when) = match shape {
            Shape::Disc { at: point, radius, colour, when } => ("Disc", at(point), radius, String::new(), colour, when),
            Shape::Ring { at: point, radius, colour, when } => ("Ring", at(point), radius, String::new(), colour, when),
            Shape::Trail { at: point, seconds, colour, when } => {
                ("Trail", at(point), seconds, String::new(), colour, when)
            }
            Shape::Label { at: point, text, colour, when } => ("Label", at(point), 0.0, text, colour, when),
            Shape::Line { points, colour, when } => {
                let points = points.into_iter().enumerate().map(|(index, point)| (format!("points.{index}"), point));
                ("Line", points.collect(), 0.0, String::new(), colour, when)
            }
        };
        let path = format!("shapes.{}", self.picture.shapes.len());
        self.faults.extend((size < 0.0).then(|| (path.clone(), "its size must be zero or more".into())));
        let when = self.compile(format!("{path}.when"), when.as_deref().unwrap_or("true"), Type::Flag);
        let points =
            points.iter().filter_map(|(field, point)| self.compile(format!("{path}.{field}"), point, Type::Vector(2)));
        let points = points.collect();
        self.formulas.extend(when.map(|when| (when, points)));
        self.picture.shapes.push(Drawn { kind, colour: colour.unwrap_or_default(), points: Vec::new(), size, text });
    }

    fn compile(&mut self, path: String, text: &str, wanted: Type) -> Option<Formula> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        let typed = typed_formula(text, &names, &self.inputs).and_then(|formula| of_type(formula, &wanted));
        typed.map_err(|cause| self.faults.push((path, cause))).ok()
    }

    fn redraw(&mut self, time: Time) -> Result<(), AgentError> {
        let call = Call::new(&self.inputs, time, Time::ZERO);
        for ((when, points), drawn) in self.formulas.iter().zip(&mut self.picture.shapes) {
            drawn.points.clear();
            for point in if when.apply(&call)? == Value::Flag(true) { &points[..] } else { &[] } {
                drawn
                    .points
                    .extend(Some(point.apply(&call)?).filter(Value::is_finite).and_then(|it| it.get::<[f64; 2]>()));
            }
        }
        Ok(())
    }
}

impl Agent for Sketch {
    fn declare(&self, d: &mut Declare<Self>) {
        self.faults.iter().for_each(|(path, cause)| d.refuse(path, cause));
        for (index, name) in self.names.iter().enumerate() {
            d.input(name, move |sketch| &mut sketch.inputs[index]);
        }
        d.stateless();
        d.on_commit(Self::redraw);
    }
}

//! A display that a scene can describe with no code.

mod compile;
mod part;
mod written;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{Agent, AgentError, AnyAgent, Call, Constants, Data, Declare, Time, Transformer, Value};

use crate::AgentSpec;
use crate::picture::{Draw, Picture, Point};
use compile::Compiler;
use part::CompiledShape;
use written::Written;

const EYE: [f64; 3] = [0.6, 0.5, 1.0];

/// Draws shapes in a plane or in space, at places that are formulas of its inputs.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
pub struct Sketch {
    names: Vec<String>,
    inputs: Vec<Value>,
    /// The time of the last commit.
    time: Time,
    dimensions: usize,
    blank: Picture,
    parts: Vec<CompiledShape>,
    faults: Vec<(String, String)>,
}

/// A [`Sketch`] as a scene writes it.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct SketchSpec(Written);

impl fmt::Debug for SketchSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SketchSpec").field("title", &self.0.title).finish_non_exhaustive()
    }
}

impl AgentSpec for SketchSpec {
    fn build(self, constants: &Arc<Constants>, _: &str) -> Result<AnyAgent, AgentError> {
        Ok(Sketch::new(self.0, constants.clone()).into())
    }
}

impl From<Written> for Sketch {
    fn from(written: Written) -> Self {
        Self::new(written, Arc::default())
    }
}

impl Sketch {
    fn new(Written { title, view: [low, high], eye, inputs, shapes }: Written, constants: Arc<Constants>) -> Self {
        let dimensions = low.len().clamp(2, 3);
        let mut compiler = Compiler::new(&inputs, dimensions, constants);
        let parts: Vec<_> = shapes.into_iter().enumerate().map(|(index, shape)| compiler.part(index, shape)).collect();
        let mut faults = compiler.faults;
        let mut require =
            |holds: bool, path: &str, cause: &str| faults.extend((!holds).then(|| (path.into(), cause.into())));
        let blank = match (&low[..], &high[..]) {
            (&[a, b], &[c, d]) => Some(Picture::flat([a, b], [c, d])),
            (&[a, b, c], &[d, e, f]) => Some(Picture::solid([a, b, c], [d, e, f], eye.unwrap_or(EYE))),
            _ => None,
        };
        let is_box = blank.is_some() && low.iter().zip(&high).all(|(low, high)| low < high && (high - low).is_finite());
        require(is_box, "view", "it must be the lowest corner and then the highest, with two or three numbers each");
        require(eye.is_none() || dimensions == 3, "eye", "only a view in space has one");
        let is_direction = |eye: [f64; 3]| eye != [0.0; 3] && eye.iter().all(|x| x.is_finite());
        require(eye.is_none_or(is_direction), "eye", "it must be a direction");
        let mut handles = HashSet::new();
        for (index, handle) in parts.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?.handle()?)))
        {
            require(handles.insert(handle), &format!("shapes.{index}"), "another handle sets the same inputs");
        }
        let (names, inputs) = inputs.into_iter().unzip();
        let blank = blank.unwrap_or(Picture::flat([0.0; 2], [1.0; 2])).title(title);
        Self {
            names,
            inputs,
            time: Time::ZERO,
            dimensions,
            blank,
            parts: parts.into_iter().flatten().collect(),
            faults,
        }
    }
}

impl Agent for Sketch {
    fn declare(&self, d: &mut Declare<Self>) {
        self.faults.iter().for_each(|(path, cause)| d.refuse(path, cause));
        for (index, name) in self.names.iter().enumerate() {
            d.input(name, move |sketch| &mut sketch.inputs[index]);
        }
        d.stateless();
        d.on_commit(|sketch, time| {
            sketch.time = time;
            sketch.parts.iter_mut().for_each(|part| part.commit(&Call::new(&sketch.inputs, time, Time::ZERO)));
            Ok(())
        });
    }
}

impl Draw for Sketch {
    fn draw(&self) -> Picture {
        let (mut picture, call) = (self.blank.clone(), Call::new(&self.inputs, self.time, Time::ZERO));
        picture.extend(self.parts.iter().filter_map(|part| part.draw(&call)).flatten());
        picture
    }

    fn drag(&self, handle: &str, Point(pointer): Point) -> Vec<(String, Value)> {
        let values = [&self.inputs[..], &[pointer[..self.dimensions].to_vec().to_value()]].concat();
        let call = Call::new(&values, self.time, Time::ZERO);
        let sets = self.parts.iter().find_map(|part| part.sets(handle)).unwrap_or_default();
        sets.iter().filter_map(|(input, formula)| Some((input.clone(), formula.apply(&call).ok()?))).collect()
    }
}

//! One formula on a tape of its own, whose imports are the parts of its inputs.

use std::sync::Arc;

use super::code::Op;
use super::lower::lower;
use crate::tape::{
    Courses, Expressions, Leaf, Need, NoHost, Register, Registers, Slice, Symbol, Tape, Widening, is_boxed, unpack,
    width,
};
use crate::time::Time;
use crate::value::{Type, Value};

pub(crate) struct Switching {
    pub(crate) frame: Registers,
    ty: Type,
    /// The inputs that were last loaded.
    parts: Vec<f64>,
}

impl Switching {
    /// The `code` must have been typed with these types of its inputs.
    pub(super) fn new(code: &[Op], types: impl Iterator<Item = Type>) -> Self {
        let (mut graph, mut parts, mut inputs) = (Expressions::default(), Vec::new(), Vec::new());
        for ty in types {
            let (first, index_of_box) = (parts.len() as u32, is_boxed(&ty).then(|| graph.add_box(ty.sample())));
            parts.resize(parts.len() + width(&ty), index_of_box.unwrap_or(0) as f64);
            let leaf = |part| {
                graph.leaf(if is_boxed(&ty) { Leaf::Held(part) } else { Leaf::Course(part, 0) }, !ty.is_of_reals())
            };
            let parts = (first..parts.len() as u32).map(leaf).collect();
            inputs.push(graph.frozen(Symbol { ty, parts }));
        }
        let Symbol { ty, parts: roots } = lower(code, &mut graph, &mut |_, index| inputs[index].clone());
        graph.roots = roots.to_vec();
        Self { frame: Registers::new(Arc::new(Tape::new(&graph.simplified()))), ty, parts }
    }

    pub(crate) fn parts(&self) -> &[f64] {
        &self.parts
    }

    pub(crate) fn load(&mut self, inputs: &[Value], time: Time) {
        let mut first = 0;
        for input in inputs {
            let count = input.components().len().max(1);
            unpack(input, &mut self.parts[first..first + count], self.frame.boxed());
            first += count;
        }
        self.frame.set_time(time.as_secs_f64());
        for &(register, leaf) in &self.frame.tape.clone().leaves {
            if let Leaf::Course(part, _) | Leaf::Held(part) = leaf {
                self.frame.set(register, self.parts[part as usize]);
            }
        }
    }

    /// Loads the inputs that vary from their `courses`.
    pub(crate) fn load_courses(&mut self, courses: &Courses<'_>, time: Time) {
        let tape = self.frame.tape.clone();
        self.frame.set_time(time.as_secs_f64());
        courses.load(&mut self.frame, &tape.leaves, time);
    }

    /// Its value under the frozen modes.
    pub(crate) fn value(&mut self) -> Value {
        self.frame.evaluate_all(&mut NoHost);
        self.frame.value(&self.ty, &self.frame.tape.roots)
    }

    /// Its value if one switch had another mode.
    pub(crate) fn value_in_mode(&mut self, switch: Register, mode: f64) -> Value {
        let own = self.frame.get(switch);
        self.frame.set(switch, mode);
        let value = self.value();
        self.frame.set(switch, own);
        self.frame.evaluate_all(&mut NoHost);
        value
    }

    /// Its value with each argument on the edge of its domain, if none is further outside than the inputs' `error` accounts for.
    pub(crate) fn value_on_edge(&mut self, inputs: &[Value], time: Time, error: impl Fn(f64) -> f64) -> Option<Value> {
        self.load(inputs, time);
        self.frame.update_all(&mut NoHost);
        let (tape, mut slice, imports): (_, _, Vec<_>) =
            (self.frame.tape.clone(), Slice::default(), self.parts.iter().map(|&part| error(part)).collect());
        slice.collect(&mut self.frame, tape.roots.iter().map(|&root| (root, Need::Value)));
        let fault = self.frame.domain_fault(
            &mut NoHost,
            &slice,
            Widening { states: &[], imports: &imports, factor: 1.0, relative: 0.0 },
        );
        (fault.is_none() && tape.roots.iter().all(|&root| self.frame.get(root).is_finite())).then(|| self.value())
    }
}

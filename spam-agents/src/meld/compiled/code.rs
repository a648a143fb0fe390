//! Expressions, compiled against the slots that they read and set.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Call, Formula, Time, Transformer, Type, Value};

use super::flaws::Flaws;
use crate::meld::cast::{Assignments, Expression, Function, Source};
use crate::typed::{of_type, typed_formula};

/// The most numbers that go in one packet: those of one variable, of a net's variables, or of a part of a body.
const MAX_NUMBERS: usize = 64;
const MAX_BODY_NUMBERS: usize = 1024;

/// An avatar's random generator, SplitMix64. It is written out here since checkpoints depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rng(pub(crate) u64);

impl Rng {
    /// From 0 up to, but not including, 1.
    pub(crate) fn draw(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (splitmix(self.0) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// SplitMix64's finaliser: a bijection that spreads each bit over all the others.
pub(crate) fn splitmix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// The variables that some code sees, by slot. The first is `random`.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) names: Vec<String>,
    pub(crate) initial: Vec<Value>,
    is_settable: Vec<bool>,
}

#[derive(Clone, Debug)]
pub(crate) struct Code {
    body: Body,
    draws: bool,
    /// A rough measure of its cost.
    pub(super) weight: usize,
}

#[derive(Clone, Debug)]
enum Body {
    Formula(Formula),
    Constant(Value),
    Rust(Vec<Read>, Function, Type),
}

#[derive(Clone, Copy, Debug)]
enum Read {
    Slot(usize),
    Time,
    Length,
}

/// Assignments, each with the slot that it sets and that variable's name.
#[derive(Clone, Debug, Default)]
pub(crate) struct CompiledAssignments(pub(crate) Vec<(usize, String, Code)>);

/// Evaluates compiled expressions over a row of slots.
#[derive(Default)]
pub(crate) struct Interpreter {
    pub(crate) slots: Vec<Value>,
    pub(crate) rng: Rng,
    pub(crate) t: Time,
    pub(crate) dt: Time,
    results: Vec<(usize, Value)>,
    arguments: Vec<Value>,
}

impl Scope {
    pub(super) fn new() -> Self {
        Self { names: vec!["random".into()], initial: vec![Value::default()], is_settable: vec![false] }
    }

    /// Adds variables and returns their slots. Flaws are reported under `path`.
    pub(super) fn add<'a>(
        &mut self,
        variables: impl IntoIterator<Item = (&'a String, &'a Value)>,
        is_settable: bool,
        path: &str,
        flaws: &mut Flaws,
    ) -> Range<usize> {
        let start = self.names.len();
        for (name, first) in variables {
            let (path, is_free) = (format!("{path}.{name}"), !self.names.contains(name) && name != "t" && name != "dt");
            flaws.require(is_free, &path, format_args!("the name `{name}` is taken"));
            flaws.require(is_plain(first), &path, "it must be a finite number, vector or rotation, or a flag");
            self.names.push(name.clone());
            self.initial.push(first.clone());
            self.is_settable.push(is_settable);
        }
        start..self.names.len()
    }

    /// Refuses the variables in these slots if they would not fit in a packet.
    fn limit(&self, slots: Range<usize>, most: usize, path: &str, flaws: &mut Flaws) {
        let numbers: usize = self.initial[slots].iter().map(numbers).sum();
        flaws.require(numbers <= most, path, format_args!("these are {numbers} numbers, and {most} fit"));
    }

    /// Divides a body into parts that fit in a packet each, as ranges of its values.
    pub(super) fn parts(&self, path: &str, flaws: &mut Flaws) -> Vec<Range<usize>> {
        self.limit(1..self.names.len(), MAX_BODY_NUMBERS, path, flaws);
        let (mut parts, mut room) = (Vec::<Range<usize>>::new(), 0);
        for (index, value) in self.initial[1..].iter().enumerate() {
            self.limit(index + 1..index + 2, MAX_NUMBERS, &format!("{path}.{}", self.names[index + 1]), flaws);
            match parts.last_mut().filter(|_| numbers(value) <= room) {
                Some(part) => part.end += 1,
                None => {
                    parts.push(index..index + 1);
                    room = MAX_NUMBERS;
                }
            }
            room = room.saturating_sub(numbers(value));
        }
        parts
    }

    /// The type that an expression gives, if it is valid.
    pub(super) fn type_of(&self, expression: &Expression) -> Option<Type> {
        self.compile(&expression.0).ok().map(|(_, ty)| ty)
    }

    pub(super) fn with(&self, variables: &BTreeMap<String, Value>, path: &str, flaws: &mut Flaws) -> Self {
        let mut inner = self.clone();
        let slots = inner.add(variables, true, path, flaws);
        inner.limit(slots, MAX_NUMBERS, path, flaws);
        inner
    }

    /// Compiles an expression. A refused expression becomes a constant, so that checking can go on.
    pub(super) fn code(&self, expression: &Expression, wanted: &Type, path: &str, flaws: &mut Flaws) -> Code {
        let typed = self.compile(&expression.0).and_then(|code| of_type(code, wanted));
        typed.unwrap_or_else(|cause| {
            flaws.refuse(path, cause);
            Code { body: Body::Constant(wanted.sample()), draws: false, weight: 0 }
        })
    }

    pub(super) fn assignments(&self, assignments: &Assignments, path: &str, flaws: &mut Flaws) -> CompiledAssignments {
        let settable = self.names.iter().zip(&self.is_settable).filter(|(_, can)| **can).map(|(name, _)| name);
        let one = |(name, expression): (&String, _)| {
            let path = format!("{path}.{name}");
            let Some(slot) = self.names.iter().position(|known| known == name) else {
                return flaws.find(&path, "variable", name, settable.clone()).and(None);
            };
            flaws.require(
                self.is_settable[slot],
                &path,
                format_args!("`{name}` cannot be set: only the pose and a net's own variables can"),
            );
            Some((slot, name.clone(), self.code(expression, &self.initial[slot].ty(), &path, flaws)))
        };
        CompiledAssignments(assignments.iter().filter_map(one).collect())
    }

    fn compile(&self, source: &Source) -> Result<(Code, Type), String> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        match source {
            Source::Constant(value) => {
                Ok((Code { body: Body::Constant(value.clone()), draws: false, weight: 1 }, value.ty()))
            }
            Source::Formula(text) => {
                let (formula, ty) = typed_formula(text, &names, &self.initial, &spam_core::Constants::default())?;
                let (draws, weight) = (formula.uses().any(|slot| slot == 0), formula.size());
                Ok((Code { body: Body::Formula(formula), draws, weight }, ty))
            }
            Source::Rust(reads, function) => {
                let read = |name: &String| match (names.iter().position(|known| known == name), name.as_str()) {
                    (Some(slot), _) => Ok(Read::Slot(slot)),
                    (_, "t") => Ok(Read::Time),
                    (_, "dt") => Ok(Read::Length),
                    _ => Err(format!("there is no variable `{name}`")),
                };
                let reads: Vec<_> = reads.iter().map(read).collect::<Result<_, _>>()?;
                let samples: Vec<_> = reads.iter().map(|read| read.of(&self.initial, Time::ZERO, Time::ZERO)).collect();
                let (ty, draws) = (function.0(&samples).ty(), reads.iter().any(|read| matches!(read, Read::Slot(0))));
                Ok((Code { weight: 1 + reads.len(), body: Body::Rust(reads, function.clone(), ty.clone()), draws }, ty))
            }
        }
    }
}

fn numbers(value: &Value) -> usize {
    value.components().len().max(1)
}

/// Whether the value is finite and of a type with a fixed size.
fn is_plain(value: &Value) -> bool {
    value.is_finite() && (value.ty().is_of_reals() || matches!(value, Value::Integer(_) | Value::Flag(_)))
}

/// Whether there is one finite value for each of the `samples`, of the same type.
pub(crate) fn fit(values: &[Value], samples: &[Value]) -> bool {
    values.len() == samples.len()
        && values.iter().zip(samples).all(|(it, sample)| it.is(&sample.ty()) && it.is_finite())
}

impl Read {
    fn of(self, slots: &[Value], t: Time, dt: Time) -> Value {
        match self {
            Self::Slot(slot) => slots[slot].clone(),
            Self::Time => Value::Real(t.as_secs_f64()),
            Self::Length => Value::Real(dt.as_secs_f64()),
        }
    }
}

impl CompiledAssignments {
    pub(super) fn weight(&self) -> usize {
        self.0.iter().map(|(.., code)| code.weight).sum()
    }
}

impl Interpreter {
    /// Swaps `values` with the slots from `first` on. A second call undoes the first.
    pub(crate) fn swap(&mut self, first: usize, values: &mut [Value]) {
        if self.slots.len() < first + values.len() {
            self.slots.resize(first + values.len(), Value::default());
        }
        self.slots[first..first + values.len()].swap_with_slice(values);
    }

    pub(crate) fn value(&mut self, code: &Code) -> Result<Value, AgentError> {
        if code.draws {
            self.slots[0] = Value::Real(self.rng.draw());
        }
        match &code.body {
            Body::Constant(value) => Ok(value.clone()),
            Body::Formula(formula) => formula.apply(&Call::new(&self.slots, self.t, self.dt)),
            Body::Rust(reads, function, ty) => {
                self.arguments.clear();
                self.arguments.extend(reads.iter().map(|read| read.of(&self.slots, self.t, self.dt)));
                let value = Some(function.0(&self.arguments)).filter(|value| value.is(ty));
                value.ok_or_else(|| AgentError::new(format_args!("a function that gave type {ty} has given another")))
            }
        }
    }

    pub(crate) fn holds(&mut self, condition: &Code) -> Result<bool, AgentError> {
        Ok(matches!(self.value(condition)?, Value::Flag(true)))
    }

    /// Computes the new values, each with its slot, and assigns none of them.
    pub(crate) fn compute(
        &mut self,
        assignments: &CompiledAssignments,
    ) -> Result<impl Iterator<Item = (usize, Value)>, AgentError> {
        self.prepare(assignments).map(|()| self.results.drain(..))
    }

    pub(crate) fn set(&mut self, assignments: &CompiledAssignments) -> Result<(), AgentError> {
        if !assignments.0.is_empty() {
            self.prepare(assignments)?;
            self.results.drain(..).for_each(|(slot, value)| self.slots[slot] = value);
        }
        Ok(())
    }

    fn prepare(&mut self, assignments: &CompiledAssignments) -> Result<(), AgentError> {
        self.results.clear();
        for (slot, name, code) in &assignments.0 {
            match self.value(code)? {
                value if value.is_finite() => self.results.push((*slot, value)),
                value => return Err(AgentError::new(format_args!("`{name}` is not finite: {value}"))),
            }
        }
        Ok(())
    }
}

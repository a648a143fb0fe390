//! Formulas: parsed once into postfix code, then run on a stack of values.

mod code;
mod columns;
mod constants;
mod definition;
mod error;
mod functions;
mod lookup;
mod lower;
mod matrices;
mod operators;
mod parse;
mod random;
mod reals;
mod switching;

use std::cell::RefCell;

use crate::error::AgentError;
use crate::tape::{Expressions, Symbol};
use crate::time::Time;
use crate::transformer::{Call, Transformer};
use crate::value::{Type, Value};
use code::Op;
pub(crate) use columns::Columns;
pub use constants::Constants;
pub use definition::Definition;
pub use error::FormulaError;
pub use lookup::LookupTable;
use operators::Fault;
pub use random::{Distribution, Seed};
use reals::Reals;
pub(crate) use switching::Switching;

/// A [`Transformer`] written as text.
///
/// ```
/// use spam_core::{Call, Formula, Time, Transformer, Value};
///
/// let formula = Formula::parse("if(t < 1, -x^2, norm([3, 4]))", &["x"])?;
/// let result = formula.apply(&Call::new(&[Value::Real(3.0)], Time::ZERO, Time::ZERO))?;
/// assert_eq!(result, Value::Real(-9.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    code: Vec<Op>,
    reals: Option<Reals>,
}

impl Formula {
    /// The names of the functions that every formula can call.
    pub fn functions() -> impl Iterator<Item = &'static str> {
        functions::FUNCTIONS.iter().map(|function| function.name)
    }

    /// Parses `text`. The `variables` name the transformer's inputs, in order, and hide the
    /// built-in `t`, `dt`, `pi`, `tau` and `e`.
    pub fn parse(text: &str, variables: &[&str]) -> Result<Self, FormulaError> {
        let find = |name: &str| variables.iter().position(|variable| *variable == name);
        Self::parse_in(text, variables, &find, &Constants::default())
    }

    /// Like [`parse`](Self::parse), for so many `variables` that they are better looked up by `find`.
    pub fn parse_among(
        text: &str,
        variables: &[&str],
        find: &dyn Fn(&str) -> Option<usize>,
    ) -> Result<Self, FormulaError> {
        Self::parse_in(text, variables, find, &Constants::default())
    }

    /// Like [`parse_among`](Self::parse_among), for a formula that also sees these `constants`.
    pub fn parse_in(
        text: &str,
        variables: &[&str],
        find: &dyn Fn(&str) -> Option<usize>,
        constants: &Constants,
    ) -> Result<Self, FormulaError> {
        parse::parse(text, variables, find, constants, None).map(|code| Self::of(text, code))
    }

    /// Parses a formula of actuators, like `ball.height < 0`, and gives their names in the order of its inputs.
    pub fn of_actuators(text: &str) -> Result<(Self, Vec<String>), FormulaError> {
        Self::of_actuators_in(text, &Constants::default())
    }

    /// The same, for a formula that also sees these `constants`.
    pub fn of_actuators_in(text: &str, constants: &Constants) -> Result<(Self, Vec<String>), FormulaError> {
        let mut actuators = Vec::new();
        Ok((Self::of(text, parse::parse(text, &[], &|_| None, constants, Some(&mut actuators))?), actuators))
    }

    /// Lets it use `random()` and `normal()` with no key, which give new numbers at each instant. That suits only a formula which
    /// is applied on a grid. Its numbers are independent of those of any other `place`.
    #[must_use]
    pub fn drawing_as(mut self, place: &str) -> Self {
        for op in &mut self.code {
            if let Op::Draw { seed, is_placed, .. } = op {
                (*seed, *is_placed) = (seed.derive(place), true);
            }
        }
        self
    }

    /// As it is in a step of this `length` that starts at `time`, so that it can be lowered.
    pub(crate) fn in_step(&self, time: Time, length: Time) -> Self {
        let fixed = |op: &Op| match *op {
            Op::Length => Op::Constant(Value::Real(length.as_secs_f64())),
            Op::Draw { distribution, seed, .. } => Op::Constant(Value::Real(seed.at(time).draw(distribution))),
            _ => op.clone(),
        };
        Self::of(&self.text, self.code.iter().map(fixed).collect())
    }

    /// The inputs that it uses, by index, perhaps more than once each.
    pub fn uses(&self) -> impl Iterator<Item = usize> {
        self.code.iter().filter_map(|op| if let Op::Variable(index) = op { Some(*index) } else { None })
    }

    /// The inputs that it takes for angles in radians: those that go into `sin`, `cos`, `tan` or `rotation` alone or as terms of a sum.
    /// `None` if it has none of these functions.
    pub fn angles(&self) -> Option<Vec<usize>> {
        // For each value on the stack: the inputs that are terms of it.
        let (mut stack, mut angles) = (Vec::<Vec<usize>>::new(), None::<Vec<_>>);
        for op in &self.code {
            let (name, count) = match op {
                Op::Apply(function, count) => (function.name, *count),
                Op::Lookup(table) => ("", table.dimensions()),
                Op::Component(_) => ("", 1),
                _ => ("", 0),
            };
            let mut arguments = stack.split_off(stack.len() - count);
            if matches!(name, "sin" | "cos" | "tan" | "rotation") {
                angles.get_or_insert_default().extend(arguments.pop().unwrap_or_default());
            }
            stack.push(match op {
                Op::Variable(index) => vec![*index],
                _ if matches!(name, "+" | "-") => arguments.concat(),
                _ => Vec::new(),
            });
        }
        angles
    }

    /// Its factor and its offset, if it is written as a straight line in one real variable, like `2 * (x - 1)`.
    pub fn straight_line(&self) -> Option<[f64; 2]> {
        let mut stack = Vec::<[f64; 2]>::new();
        for op in self.code.iter() {
            let line = match op {
                Op::Constant(value) => [0.0, value.get()?],
                Op::Variable(0) => [1.0, 0.0],
                Op::Apply(function, count) => match (function.name, &stack.split_off(stack.len() - count)[..]) {
                    ("-", &[[a, b]]) => [-a, -b],
                    ("+", &[line]) => line,
                    ("+", &[[a, b], [c, d]]) => [a + c, b + d],
                    ("-", &[[a, b], [c, d]]) => [a - c, b - d],
                    ("*", &[[a, b], [0.0, factor]] | &[[0.0, factor], [a, b]]) => [a * factor, b * factor],
                    ("/", &[[a, b], [0.0, divisor]]) => [a / divisor, b / divisor],
                    (_, lines) if lines.iter().all(|line| line[0] == 0.0) => {
                        [0.0, function.apply(&Vec::from_iter(lines.iter().map(|it| Value::Real(it[1])))).ok()?.get()?]
                    }
                    _ => return None,
                },
                _ => return None,
            };
            stack.push(line);
        }
        stack.pop().filter(|line| line.iter().all(|it| it.is_finite()))
    }

    /// How many operations it has, as a rough measure of its cost. The count is that of its text.
    pub fn size(&self) -> usize {
        self.code.len()
    }

    /// Whether it maps reals to a real, and can be [evaluated on columns](Self::apply_to_columns).
    pub(crate) fn has_columns(&self) -> bool {
        self.reals.as_ref().is_some_and(|reals| !reals.gives_flag)
    }

    /// `stack` is working space.
    pub(crate) fn apply_to_columns(&self, columns: Columns<'_>, results: &mut [f64], stack: &mut Vec<f64>) {
        self.reals.as_ref().expect("the formula has columns").run_columns(columns, results, stack);
    }

    /// Adds it to a graph of expressions, in which `variable` gives each of its inputs.
    pub(crate) fn lower(
        &self,
        graph: &mut Expressions,
        mut variable: impl FnMut(&mut Expressions, usize) -> Symbol,
    ) -> Symbol {
        lower::lower(&self.code, graph, &mut variable)
    }

    /// It must have been typed with these types of its inputs.
    pub(crate) fn switching(&self, types: impl Iterator<Item = Type>) -> Switching {
        Switching::new(&self.code, types)
    }

    /// Whether it can jump, kink or rise out of nothing while its inputs do not.
    pub(crate) fn has_switches(&self) -> bool {
        const KINKING: [&str; 10] = ["noise", "abs", "min", "max", "clamp", "atan2", "exp", "tanh", "cosh", "atan"];
        let kinks = |pair: &[Op]| match pair {
            [Op::Constant(_), Op::Apply(function, _)] if function.name == "/" => false,
            [Op::Constant(exponent), Op::Apply(function, _)] if ["^", "pow"].contains(&function.name) => {
                !exponent.get().is_some_and(lower::is_gentle)
            }
            [_, Op::Apply(function, _)] => KINKING.iter().chain(&["/", "^", "pow"]).any(|&name| name == function.name),
            [_, Op::Lookup(_)] => true,
            _ => false,
        };
        self.switches() || self.code.windows(2).any(kinks)
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn of(text: &str, code: Vec<Op>) -> Self {
        Self { text: text.into(), reals: Reals::compile(&code), code }
    }

    fn run(code: &[Op], call: &Call<'_>, on_overflow: Option<&Value>) -> Result<Value, AgentError> {
        thread_local! {
            static STACK: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
        }
        STACK.with_borrow_mut(|stack| {
            stack.clear();
            for op in code {
                match op {
                    Op::Constant(value) => push(stack, value),
                    Op::Variable(index) => match call.inputs().get(*index) {
                        Some(value) => push(stack, value),
                        None => return call.get(*index),
                    },
                    Op::Time => stack.push(Value::Real(call.time().as_secs_f64())),
                    Op::Length => stack.push(Value::Real(call.length().as_secs_f64())),
                    Op::Component(component) => {
                        let top = stack.len() - 1;
                        stack[top] = component.of(&stack[top])?;
                    }
                    Op::Draw { distribution, seed, .. } => {
                        stack.push(Value::Real(seed.at(call.time()).draw(*distribution)))
                    }
                    Op::Lookup(table) => {
                        let (first, mut arguments) = (stack.len() - table.dimensions(), [0.0; 2]);
                        for (argument, value) in arguments.iter_mut().zip(&stack[first..]) {
                            *argument =
                                operators::real(value).map_err(|fault| fault.explain("Lookup", &stack[first..]))?;
                        }
                        stack.truncate(first);
                        stack.push(Value::Real(table.at(&arguments)));
                    }
                    Op::Apply(function, count) => {
                        let first = stack.len() - count;
                        if !function.apply_in_place(&mut stack[first..]) {
                            stack[first] = match (function.apply(&stack[first..]), on_overflow) {
                                (Ok(value), _) => value,
                                (Err(Fault::Overflow), Some(stand_in)) => stand_in.clone(),
                                (Err(fault), _) => return Err(fault.explain(function.name, &stack[first..])),
                            };
                        }
                        stack.truncate(first + 1);
                    }
                }
            }
            Ok(stack.pop().expect("parsed code leaves one value"))
        })
    }
}

/// A fast path for reals. Cloning a general value and then moving it takes several times as long.
#[inline(always)]
fn push(stack: &mut Vec<Value>, value: &Value) {
    if let Value::Real(real) = *value { stack.push(Value::Real(real)) } else { stack.push(value.clone()) }
}

impl Transformer for Formula {
    /// No operation's type depends on a value, so one run on samples checks the whole formula.
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        if self.code.iter().any(|op| matches!(op, Op::Draw { is_placed: false, .. })) {
            return Err(AgentError::new(
                "only `params`, start values and a `Discrete` can draw a random number with no key; `random(100 * t)` holds each for 0.01 s, and `noise(t)` is smooth",
            ));
        }
        // Only the inputs that it uses are sampled, since an agent may have thousands.
        let (mut code, mut samples) = (self.code.clone(), Vec::new());
        for index in code.iter_mut().filter_map(|op| if let Op::Variable(index) = op { Some(index) } else { None }) {
            let ty = inputs.get(*index).ok_or_else(|| AgentError::new(format_args!("it has no input {index}")))?;
            *index = samples.len();
            samples.push(ty.sample());
        }
        let call = Call::new(&samples, Default::default(), Default::default());
        Ok(Self::run(&code, &call, Some(&Value::Integer(0)))?.ty())
    }

    #[inline(always)]
    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        self.reals.as_ref().and_then(|reals| reals.run(call)).map_or_else(|| Self::run(&self.code, call, None), Ok)
    }

    fn reads_time(&self) -> bool {
        self.code.iter().any(|op| matches!(op, Op::Time | Op::Draw { .. }))
    }

    fn reads_length(&self) -> bool {
        self.code.iter().any(|op| matches!(op, Op::Length))
    }

    fn switches(&self) -> bool {
        const SWITCHING: [&str; 17] = [
            "random", "normal", "<", "<=", ">", ">=", "==", "!=", "%", "[]", "mod", "int", "sign", "floor", "ceil",
            "round", "trunc",
        ];
        self.code.iter().any(|op| matches!(op, Op::Apply(function, _) if SWITCHING.contains(&function.name)))
    }

    fn describe(&self) -> String {
        self.text.clone()
    }
}

//! Running instructions on registers.

use super::code::{Code, Instruction, Register, Tape};
use super::expressions::Target;
use super::switch::remainder;
use super::symbol::{pack, unpack, width};
use crate::error::AgentError;
use crate::time::Time;
use crate::transformer::Call;
use crate::value::Value;

/// Runs the calls that a tape knows only by number.
pub(crate) trait ExternalCalls {
    /// The first of the `args` is the time. Both they and the `results` are [parts](super::Symbol).
    fn call(&mut self, target: u32, args: &[f64], results: &mut [f64], boxed: &mut [Value]) -> Result<(), AgentError>;

    /// Gives the results' derivatives by the argument at one `place`, and says whether it can.
    fn differentiate(
        &mut self,
        _target: u32,
        _place: usize,
        _args: &[f64],
        _column: &mut [f64],
        _boxed: &mut [Value],
    ) -> bool {
        false
    }
}

/// For a tape that has no such calls.
pub(crate) struct NoHost;

impl ExternalCalls for NoHost {
    fn call(&mut self, _: u32, _: &[f64], _: &mut [f64], _: &mut [Value]) -> Result<(), AgentError> {
        unreachable!("the tape has no hosted calls")
    }
}

/// What one evaluation of a tape works on.
pub(super) struct Memory {
    pub(super) registers: Vec<f64>,
    pub(super) boxed: Vec<Value>,
    /// By switch: how far its mode may overrun its range. With an infinite band, it is never updated.
    pub(super) bands: Vec<f64>,
    /// By call: why it last failed.
    pub(super) failures: Vec<Option<AgentError>>,
    args: Vec<f64>,
    values: Vec<Value>,
}

impl Memory {
    pub(super) fn new(tape: &Tape) -> Self {
        Self {
            registers: tape.initial.clone(),
            boxed: tape.boxed.clone(),
            bands: vec![0.0; tape.switches.len()],
            failures: vec![None; tape.calls.len()],
            args: Vec::new(),
            values: Vec::new(),
        }
    }
}

pub(super) struct Machine<'a> {
    pub(super) tape: &'a Tape,
    pub(super) memory: &'a mut Memory,
    pub(super) host: &'a mut dyn ExternalCalls,
}

impl Machine<'_> {
    #[inline]
    pub(super) fn get(&self, register: Register) -> f64 {
        self.memory.registers[register as usize]
    }

    #[inline]
    pub(super) fn set(&mut self, register: Register, value: f64) {
        self.memory.registers[register as usize] = value;
    }

    /// Runs instructions up to the first that solves a loop, and gives those from there on. Modes change only if it `updates`.
    #[inline]
    pub(super) fn run<'i>(&mut self, mut instructions: &'i [Instruction], updates: bool) -> &'i [Instruction] {
        loop {
            instructions = &instructions[compute(&mut self.memory.registers, instructions)..];
            let Some((first, rest)) = instructions.split_first() else { return instructions };
            match first.code {
                Code::Call => self.call(first.args[0] as usize),
                Code::Solve => return instructions,
                _ if updates => _ = self.update(first),
                _ => {}
            }
            instructions = rest;
        }
    }

    /// Gives a switch the mode of its argument, unless its own still holds. Says whether that has changed.
    pub(super) fn update(&mut self, switch: &Instruction) -> bool {
        let Instruction { code: Code::Switch(kind), to, args: [x, divisor, number] } = *switch else { return false };
        let (mode, band, x, divisor) =
            (self.get(to), self.memory.bands[number as usize], self.get(x), self.get(divisor));
        let has_changed = !kind.holds(mode, band, x, divisor);
        if has_changed {
            self.set(to, kind.mode(x, divisor));
        }
        has_changed
    }

    /// See [`ExternalCalls::differentiate`].
    pub(super) fn differentiate_call(&mut self, index: usize, place: usize, column: &mut [f64]) -> bool {
        let (site, Memory { registers, boxed, args, .. }) = (&self.tape.calls[index], &mut *self.memory);
        let Target::Hosted(target) = site.callee.target else { return false };
        args.clear();
        args.extend(site.args.iter().map(|&arg| registers[arg as usize]));
        self.host.differentiate(target, place, args, column, boxed) && column.iter().all(|it| it.is_finite())
    }

    /// A call that fails gives NaN.
    pub(super) fn call(&mut self, index: usize) {
        let (site, Memory { registers, boxed, failures, args, values, .. }) =
            (&self.tape.calls[index], &mut *self.memory);
        args.clear();
        args.extend(site.args.iter().map(|&arg| registers[arg as usize]));
        let results = &mut registers[site.results.clone()];
        if failures[index].is_some() {
            failures[index] = None;
            results.copy_from_slice(&self.tape.initial[site.results.clone()]);
        }
        let outcome = match &site.callee.target {
            &Target::Hosted(target) => self.host.call(target, args, results, boxed),
            Target::Transformer(transformer) => {
                let mut parts = args[1..].iter().copied();
                values.clear();
                values.extend(site.callee.inputs.iter().map(|ty| pack(ty, parts.by_ref().take(width(ty)), boxed)));
                let call = Call::new(values, Time::ZERO.after(args[0]), Time::ZERO);
                call.run(&**transformer, &site.callee.outputs[0]).map(|value| unpack(&value, results, boxed))
            }
        };
        if let Err(failure) = outcome {
            failures[index] = Some(failure);
            results.fill(f64::NAN);
        }
    }
}

/// Runs the instructions that need nothing but the registers, and says how many come before one that does.
#[inline]
fn compute(registers: &mut [f64], instructions: &[Instruction]) -> usize {
    for (done, &Instruction { code, to, args: [a, b, c] }) in instructions.iter().enumerate() {
        let get = |register: Register| registers[register as usize];
        registers[to as usize] = match code {
            Code::Add => get(a) + get(b),
            Code::Subtract => get(a) - get(b),
            Code::Multiply => get(a) * get(b),
            Code::Divide => get(a) / get(b),
            Code::Copy => get(a),
            Code::Unary(function) => function.apply(get(a)),
            Code::Binary(function) => function.apply(get(a), get(b)),
            Code::Remainder => remainder(get(a), get(b), get(c)),
            Code::Logic(logic) => logic.apply(get(a), get(b)),
            Code::Select => match get(a) {
                1.0 => get(b),
                0.0 => get(c),
                _ => f64::NAN,
            },
            Code::Unfrozen(kind) => kind.mode(get(a), get(b)),
            Code::Switch(_) | Code::Call | Code::Solve => return done,
        };
    }
    instructions.len()
}

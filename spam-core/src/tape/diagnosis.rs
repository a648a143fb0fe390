//! Saying why a result has no value.

use super::code::{Code, Instruction, Register, Source};
use super::enclosure::Widening;
use super::machine::ExternalCalls;
use super::registers::Registers;
use super::slice::Slice;
use crate::error::AgentError;

pub(crate) enum Fault {
    /// An operation has no finite result. With the [origin](super::Expressions::origin) of its expression.
    Operation {
        origin: u32,
        cause: String,
    },
    Call {
        origin: u32,
        cause: AgentError,
    },
    /// With the numbers of the loop's links, and the smallest residual that was found.
    Unsolved {
        links: Vec<u32>,
        residual: f64,
    },
}

impl Registers {
    /// The first operation whose argument is further outside its domain than the `widening` accounts for.
    #[inline]
    pub(crate) fn domain_fault(
        &mut self,
        host: &mut dyn ExternalCalls,
        slice: &Slice,
        widening: Widening<'_>,
    ) -> Option<Fault> {
        if !slice.leaves_a_domain(self) {
            return None;
        }
        let bounds = self.widen(host, widening);
        let outside = slice.limited.iter().filter(|(instruction, domain)| {
            let x = bounds[instruction.args[0] as usize];
            x.high < domain.low || x.low > domain.high
        });
        let first = outside.map(|(instruction, _)| *instruction).min_by_key(|instruction| instruction.to)?;
        (!self.overruns_a_mode(host, slice)).then(|| self.describe(&first))
    }

    /// Whether a frozen mode no longer holds. An argument may then be outside its domain, as for `sqrt(abs(x))`, with no fault.
    fn overruns_a_mode(&mut self, host: &mut dyn ExternalCalls, slice: &Slice) -> bool {
        self.evaluate_all(host);
        let watched = slice.switches.iter().filter(|&&number| self.memory.bands[number as usize] < f64::INFINITY);
        let changes_values = |&&number: &&u32| self.tape.switch(number).is_some_and(|(kind, ..)| !kind.is_smooth());
        watched.filter(changes_values).any(|&number| self.overdue_mode(number, 0.0).is_some())
    }

    /// Follows a result that is not finite to the operation that has made it so.
    pub(crate) fn diagnose(&self, mut register: Register) -> Fault {
        let tape = &*self.tape;
        loop {
            let Source::Computed(instruction, place) = tape.definitions[register as usize].source else {
                return Fault::Operation { origin: tape.origin(register), cause: "a value is no longer finite".into() };
            };
            let whole = tape.instructions[place as usize];
            let is_lost = |&&arg: &&Register| !self.get(arg).is_finite();
            if whole.code == Code::Solve
                && let Some(residual) = self.loops.misses[whole.args[0] as usize]
            {
                let own = &tape.loops[whole.args[0] as usize];
                let inputs =
                    own.body.iter().flat_map(|it| tape.args(it)).filter(|&&arg| (arg as usize) < own.registers.start);
                match inputs.filter(|_| residual == f64::INFINITY).find(is_lost) {
                    Some(&input) => register = input,
                    None => return Fault::Unsolved { links: own.links.clone(), residual },
                }
                continue;
            }
            let args = match (instruction.code, self.get(instruction.args[0])) {
                (Code::Select, 1.0) => &instruction.args[1..2],
                (Code::Select, 0.0) => &instruction.args[2..],
                _ => tape.args(&instruction),
            };
            match args.iter().find(is_lost).filter(|&&arg| arg < register) {
                Some(&arg) => register = arg,
                None => return self.describe(&instruction),
            }
        }
    }

    fn describe(&self, instruction: &Instruction) -> Fault {
        let origin = self.tape.origin(instruction.to);
        if instruction.code == Code::Call {
            let failure = self.memory.failures[instruction.args[0] as usize].clone();
            return Fault::Call { origin, cause: failure.unwrap_or_else(|| AgentError::new("a result is not finite")) };
        }
        let [x, y] = [0, 1].map(|index| self.get(instruction.args[index]));
        let operation = match (instruction.code, instruction.code.binary().map(|function| function.name())) {
            (_, Some(name)) if name.len() == 1 => format!("{x:?} {name} {y:?}"),
            (_, Some(name)) => format!("{name}({x:?}, {y:?})"),
            (Code::Unary(super::functions::Unary::Square), _) => format!("{x:?} ^ 2"),
            (Code::Unary(function), _) => format!("{}({x:?})", function.name()),
            _ => format!("mod({x:?}, {y:?})"),
        };
        Fault::Operation { origin, cause: format!("`{operation}` has no finite value") }
    }
}

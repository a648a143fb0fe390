//! One evaluation of a tape: its registers, its modes, and its loops' guesses.

use std::sync::Arc;

use super::algebraic::Solver;
use super::code::{Code, Cone, Instruction, Register, Tape};
use super::jacobian::Jacobian;
use super::machine::{ExternalCalls, Machine, Memory};
use super::symbol::pack;
use crate::numeric::Bounds;
use crate::value::{Type, Value};

pub(crate) struct Registers {
    pub(crate) tape: Arc<Tape>,
    pub(super) memory: Memory,
    pub(super) loops: Solver,
    /// By register, while a slice is collected.
    pub(super) needs: Vec<Need>,
    /// By register, after it has been [widened](Self::widen).
    pub(super) widened: Vec<Bounds>,
    /// By row of the last Jacobian.
    rounding: Vec<f64>,
}

/// What is wanted of a register.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Need {
    #[default]
    Nothing,
    /// Only the switches upstream.
    Modes,
    Value,
}

impl Registers {
    pub(crate) fn new(tape: Arc<Tape>) -> Self {
        let needs = vec![Need::Nothing; tape.initial.len()];
        Self {
            memory: Memory::new(&tape),
            loops: Solver::new(&tape),
            needs,
            widened: Vec::new(),
            rounding: Vec::new(),
            tape,
        }
    }

    #[inline]
    pub(crate) fn get(&self, register: Register) -> f64 {
        self.memory.registers[register as usize]
    }

    #[inline]
    pub(crate) fn set(&mut self, register: Register, value: f64) {
        self.memory.registers[register as usize] = value;
    }

    /// The value that has these parts.
    #[inline]
    pub(crate) fn value(&self, ty: &Type, parts: &[Register]) -> Value {
        pack(ty, parts.iter().map(|&part| self.get(part)), &self.memory.boxed)
    }

    #[inline]
    pub(crate) fn set_time(&mut self, seconds: f64) {
        self.memory.registers[0] = seconds;
    }

    #[inline]
    pub(crate) fn states(&mut self) -> &mut [f64] {
        &mut self.memory.registers[1..=self.tape.state_count]
    }

    pub(crate) fn boxed(&mut self) -> &mut [Value] {
        &mut self.memory.boxed
    }

    /// By unknown: its last solution, from which the next search starts.
    pub(crate) fn guesses(&mut self) -> &mut [f64] {
        &mut self.loops.guesses
    }

    /// By switch: how far its mode may overrun its range. With an infinite band, it is never updated.
    pub(crate) fn bands(&mut self) -> &mut [f64] {
        &mut self.memory.bands
    }

    /// By switch.
    pub(crate) fn modes(&self) -> impl Iterator<Item = f64> {
        self.tape.switches.iter().map(|switch| switch.map_or(f64::NAN, |it| self.get(it.to)))
    }

    /// The mode that a switch's argument has, if that is not its own, give or take this `band`.
    pub(crate) fn overdue_mode(&self, number: u32, band: f64) -> Option<f64> {
        let Instruction { code: Code::Switch(kind), to, args: [x, divisor, _] } = self.tape.switches[number as usize]?
        else {
            return None;
        };
        let (x, divisor) = (self.get(x), self.get(divisor));
        (!kind.holds(self.get(to), band, x, divisor)).then(|| kind.mode(x, divisor))
    }

    pub(crate) fn set_modes(&mut self, modes: &[f64]) {
        for (switch, &mode) in self.tape.switches.iter().zip(modes) {
            switch.iter().for_each(|switch| self.memory.registers[switch.to as usize] = mode);
        }
    }

    /// Computes everything under the frozen modes.
    pub(crate) fn evaluate_all(&mut self, host: &mut dyn ExternalCalls) {
        run(&self.tape, &mut self.memory, &mut self.loops, host, &self.tape.instructions, false);
    }

    /// Computes everything, and gives each switch the mode of its argument.
    pub(crate) fn update_all(&mut self, host: &mut dyn ExternalCalls) {
        run(&self.tape, &mut self.memory, &mut self.loops, host, &self.tape.instructions, true);
    }

    /// The same for a part.
    pub(crate) fn update(&mut self, host: &mut dyn ExternalCalls, cone: &Cone) {
        run(&self.tape, &mut self.memory, &mut self.loops, host, &cone.instructions, true);
    }

    #[inline]
    pub(super) fn run(&mut self, host: &mut dyn ExternalCalls, instructions: &[Instruction]) {
        run(&self.tape, &mut self.memory, &mut self.loops, host, instructions, false);
    }

    /// A Jacobian's `values` where the registers stand. `scales` are those of the states.
    pub(crate) fn differentiate(
        &mut self,
        host: &mut dyn ExternalCalls,
        jacobian: &mut Jacobian,
        scales: &[f64],
        values: &mut Vec<f64>,
    ) {
        let mut machine = Machine { tape: &self.tape, memory: &mut self.memory, host };
        jacobian.evaluate(&mut machine, scales, values, &mut self.rounding);
    }
}

#[inline]
fn run(
    tape: &Tape,
    memory: &mut Memory,
    loops: &mut Solver,
    host: &mut dyn ExternalCalls,
    mut instructions: &[Instruction],
    updates: bool,
) {
    let mut machine = Machine { tape, memory, host };
    while let [solve, rest @ ..] = machine.run(instructions, updates) {
        loops.solve(&mut machine, solve.args[0] as usize, updates);
        instructions = rest;
    }
}

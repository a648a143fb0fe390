//! The part of a tape that some results need under the present modes.

use super::code::{Code, Instruction, Register, Source};
use super::expressions::Leaf;
use super::functions::{Binary, Logic};
use super::machine::ExternalCalls;
use super::registers::{Need, Registers};
use crate::numeric::Bounds;

#[derive(Default)]
pub(crate) struct Slice {
    /// Only those whose results vary. A choice has become a copy.
    pub(super) instructions: Vec<Instruction>,
    /// The leaves that vary.
    pub(crate) leaves: Vec<(Register, Leaf)>,
    /// The switches that the results depend on, and whose arguments vary.
    pub(crate) switches: Vec<u32>,
    /// The varying results of calls and loops.
    pub(super) opaque: Vec<Register>,
    /// The instructions whose first argument has a domain.
    pub(super) limited: Vec<(Instruction, Bounds)>,
    /// The conditions that it relies on, with their values. `None` until it is collected.
    choices: Option<Vec<(Register, f64)>>,
    search: Search,
}

/// Buffers for collecting a slice.
#[derive(Default)]
struct Search {
    unvisited: Vec<(Register, Need)>,
    visited: Vec<Register>,
    places: Vec<u32>,
}

impl Slice {
    /// Whether it has been collected, and under conditions that still hold.
    pub(crate) fn is_current(&self, frame: &Registers) -> bool {
        let holds = |&(register, value): &(Register, f64)| frame.get(register).to_bits() == value.to_bits();
        self.choices.as_ref().is_some_and(|choices| choices.iter().all(holds))
    }

    pub(crate) fn collect(&mut self, frame: &mut Registers, roots: impl Iterator<Item = (Register, Need)>) {
        let (Registers { tape, memory, needs, .. }, Search { unvisited, visited, places }) = (frame, &mut self.search);
        let choices = self.choices.get_or_insert_default();
        choices.clear();
        self.leaves.clear();
        self.switches.clear();
        self.opaque.clear();
        self.limited.clear();
        unvisited.extend(roots);
        while let Some((register, need)) = unvisited.pop() {
            let (known, definition) = (needs[register as usize], &tape.definitions[register as usize]);
            if need <= known {
                continue;
            }
            needs[register as usize] = need;
            visited.push(register);
            let is_computed = need == Need::Value && definition.varies;
            let (instruction, place) = match definition.source {
                Source::Computed(instruction, place) => (instruction, place),
                Source::Leaf(leaf) if is_computed => {
                    self.leaves.push((register, leaf));
                    continue;
                }
                _ => continue,
            };
            if is_computed {
                places.push(place);
                self.opaque.extend(
                    matches!(tape.instructions[place as usize].code, Code::Call | Code::Solve).then_some(register),
                );
            }
            let whole = &tape.instructions[place as usize];
            let is_certain = whole.code != Code::Solve || !tape.loops[whole.args[0] as usize].has_unfrozen;
            self.limited.extend(
                domain(&instruction).filter(|_| need == Need::Value && is_certain).map(|domain| (instruction, domain)),
            );
            // A loop is solved as a whole, so one of its results needs all the others.
            if whole.code == Code::Solve {
                let unknowns = &tape.unknowns[tape.loops[whole.args[0] as usize].unknowns.clone()];
                let others = if register == unknowns[0].register { unknowns } else { &unknowns[..1] };
                unvisited.extend(others.iter().map(|unknown| (unknown.register, need)));
            }
            let [first, second, third] = instruction.args;
            match instruction.code {
                Code::Switch(_) => {
                    self.switches.extend(
                        (known == Need::Nothing && (tape.varies(first) || tape.varies(second))).then_some(third),
                    );
                    unvisited.extend([(first, Need::Modes), (second, Need::Modes)]);
                }
                Code::Select if !tape.varies(first) => {
                    let condition = memory.registers[first as usize];
                    choices.push((first, condition));
                    unvisited.extend([(first, need), (if condition == 1.0 { second } else { third }, need)]);
                }
                // While one flag decides `&&` or `||`, the switches of the other do not count.
                Code::Logic(logic @ (Logic::And | Logic::Or)) if !definition.varies => {
                    let flags = [first, second].map(|flag| (flag, memory.registers[flag as usize]));
                    let deciding = flags.iter().find(|(_, value)| *value == f64::from(logic == Logic::Or));
                    let needed = deciding.map_or(&flags[..], std::slice::from_ref);
                    choices.extend_from_slice(needed);
                    unvisited.extend(needed.iter().map(|&(flag, _)| (flag, need)));
                }
                _ => unvisited.extend(tape.args(&instruction).iter().map(|&arg| (arg, need))),
            }
        }
        visited.drain(..).for_each(|register| needs[register as usize] = Need::Nothing);
        self.switches.sort_unstable();
        places.sort_unstable();
        places.dedup();
        self.instructions.clear();
        self.instructions.extend(places.drain(..).map(|place| match tape.instructions[place as usize] {
            select @ Instruction { code: Code::Select, args: [condition, then, otherwise], .. }
                if !tape.varies(condition) =>
            {
                match memory.registers[condition as usize] {
                    1.0 => Instruction { code: Code::Copy, args: [then; 3], ..select },
                    0.0 => Instruction { code: Code::Copy, args: [otherwise; 3], ..select },
                    _ => select,
                }
            }
            other => other,
        }));
    }

    /// Computes its results from its leaves.
    #[inline]
    pub(crate) fn evaluate(&self, frame: &mut Registers, host: &mut dyn ExternalCalls) {
        frame.run(host, &self.instructions);
    }

    pub(crate) fn has_domains(&self) -> bool {
        !self.limited.is_empty()
    }

    /// Whether an argument lies outside its function's domain, however little.
    #[inline]
    pub(crate) fn leaves_a_domain(&self, frame: &Registers) -> bool {
        self.limited.iter().any(|(instruction, domain)| {
            let x = frame.get(instruction.args[0]);
            x < domain.low || x > domain.high
        })
    }
}

fn domain(instruction: &Instruction) -> Option<Bounds> {
    match instruction.code {
        Code::Unary(function) => function.domain(),
        Code::Binary(Binary::Root) => Some(Bounds { low: 0.0, high: f64::INFINITY }),
        _ => None,
    }
}

//! Running instructions on bounds: over a part of a step, and over the tolerance around one point.

use super::code::{Code, Instruction, Register};
use super::expressions::{Leaf, Target};
use super::functions::{Algebra, Binary, OnBounds, Unary};
use super::machine::{ExternalCalls, Machine};
use super::registers::Registers;
use crate::numeric::{Bounds, largest};

/// Inside a loop, an operation passes its arguments' bounds on unless it widens them by more than this factor.
const MOST_GAIN: f64 = 1e3;

/// Bounds on a value, and on its slope.
pub(super) type Enclosure = [Bounds; 2];

/// How uncertain a tape's leaves are.
#[derive(Clone, Copy)]
pub(crate) struct Widening<'a> {
    pub(crate) states: &'a [f64],
    pub(crate) imports: &'a [f64],
    /// What the two lists are multiplied with.
    pub(crate) factor: f64,
    /// A share of its own size, for every real that is given.
    pub(crate) relative: f64,
}

impl Widening<'_> {
    pub(crate) fn relative(share: f64) -> Self {
        Self { states: &[], imports: &[], factor: 0.0, relative: share }
    }
}

/// `None` for an instruction whose results are given: a frozen switch, a call or a loop.
#[inline]
pub(super) fn enclose(instruction: &Instruction, get: impl Fn(Register) -> Enclosure) -> Option<Enclosure> {
    let (arg, on) = (|index: usize| get(instruction.args[index]), &mut OnBounds);
    let stepwise = |value: Bounds| [value, if value.is_point() { Bounds::ZERO } else { Bounds::ALL }];
    if let Some(function) = instruction.code.binary() {
        let ([x, x_slope], [y, y_slope]) = (arg(0), arg(1));
        let value = on.binary(function, x, y);
        let mut term = |slope: Bounds, by_second| match slope {
            Bounds::ZERO => slope,
            _ => slope * function.slope(on, by_second, [x, y, value]),
        };
        let slope = term(x_slope, false) + term(y_slope, true);
        return Some([value, if value == Bounds::ALL && slope != Bounds::ZERO { Bounds::ALL } else { slope }]);
    }
    Some(match instruction.code {
        Code::Copy => arg(0),
        Code::Unary(function) => {
            let [x, slope] = arg(0);
            let value = on.unary(function, x);
            match slope {
                Bounds::ZERO => [value, slope],
                // `tan` rises on both sides of its pole, but not across it. The same goes for a quotient.
                _ if value == Bounds::ALL => [value, Bounds::ALL],
                _ => [value, slope * function.slope(on, x, value)],
            }
        }
        Code::Remainder => [0, 1].map(|order| arg(0)[order] - arg(1)[0] * arg(2)[order]),
        Code::Logic(logic) => stepwise(logic.enclose(arg(0)[0], arg(1)[0])),
        Code::Select => match arg(0)[0] {
            Bounds::ZERO => arg(2),
            condition if condition.is_point() => arg(1),
            _ => [arg(1)[0].hull(arg(2)[0]), Bounds::ALL],
        },
        Code::Unfrozen(kind) => {
            let ([x, _], [divisor, _]) = (arg(0), arg(1));
            stepwise(x.map(|x| kind.mode(x, divisor.low)).hull(x.map(|x| kind.mode(x, divisor.high))))
        }
        _ => return None,
    })
}

impl Registers {
    /// By register: the bounds that follow from those of the leaves, under the frozen modes.
    ///
    /// Calls and loops are run with the states moved in a few directions, which gives only the size of theirs.
    pub(crate) fn widen(&mut self, host: &mut dyn ExternalCalls, widening: Widening<'_>) -> &[Bounds] {
        let (tape, mut bounds) = (self.tape.clone(), std::mem::take(&mut self.widened));
        let radius = |(definition, value): (&super::code::Definition, &f64)| match definition.is_discrete {
            true => Bounds::point(*value),
            false => Bounds::around(*value, widening.relative * value.abs()),
        };
        bounds.clear();
        bounds.extend(tape.definitions.iter().zip(&self.memory.registers).map(radius));
        let imports = tape.leaves.iter().filter_map(|&(register, leaf)| match leaf {
            Leaf::Course(index, 0) | Leaf::Held(index) => Some((register, widening.imports.get(index as usize)?)),
            _ => None,
        });
        let uncertain =
            (1..).zip(widening.states).chain(imports).filter(|it| !tape.definitions[it.0 as usize].is_discrete);
        let uncertain = uncertain.map(|(register, width)| (register as usize, widening.factor * width));
        uncertain
            .clone()
            .for_each(|(register, width)| bounds[register] = bounds[register] + Bounds::around(0.0, width));

        if !(tape.calls.is_empty() && tape.loops.is_empty()) {
            let kept = (
                self.memory.registers.clone(),
                self.loops.guesses.clone(),
                self.memory.failures.clone(),
                self.loops.misses.clone(),
            );
            self.evaluate_all(host);
            let centre = self.memory.registers.clone();
            for direction in [0, 1, 2] {
                for (number, (register, width)) in uncertain.clone().enumerate() {
                    self.memory.registers[register] =
                        centre[register] + if number & direction == 0 { width } else { -width };
                }
                self.evaluate_all(host);
                for ((bounds, moved), centre) in bounds.iter_mut().zip(&self.memory.registers).zip(&centre) {
                    if (moved - centre).is_finite() {
                        *bounds = bounds.hull(Bounds::around(*centre, (moved - centre).abs()));
                    }
                }
            }
            (self.memory.registers, self.loops.guesses, self.memory.failures, self.loops.misses) = kept;
        }
        for instruction in &tape.instructions {
            let own = |instruction: &Instruction, bounds: &[Bounds]| {
                // A whole exponent is exact, and a negative base needs it so.
                let is_exponent = |register| {
                    instruction.code == Code::Binary(Binary::Power)
                        && register == instruction.args[1]
                        && !tape.varies(register)
                };
                let own = |register| {
                    if is_exponent(register) { Bounds::point(self.get(register)) } else { bounds[register as usize] }
                };
                enclose(instruction, |register| [own(register), Bounds::ZERO])
            };
            if instruction.code == Code::Solve {
                // A high gain in a loop does not make its results less certain, but the cancellation in its sums does.
                let cycle = &tape.loops[instruction.args[0] as usize];
                for inner in &cycle.body {
                    let given = largest(tape.args(inner).iter().map(|&arg| bounds[arg as usize].width()));
                    if let Some([value, _]) = own(inner, &bounds) {
                        let value = if value.width() <= MOST_GAIN * given {
                            value
                        } else {
                            Bounds::around(self.get(inner.to), given / 2.0)
                        };
                        bounds[inner.to as usize] = value.hull(bounds[inner.to as usize]);
                    }
                }
                for unknown in &tape.unknowns[cycle.unknowns.clone()][..cycle.real_count] {
                    let doubt =
                        Bounds::around(self.get(unknown.register), bounds[unknown.outcome as usize].width() / 2.0);
                    bounds[unknown.register as usize] = doubt.hull(bounds[unknown.register as usize]);
                }
            } else if instruction.code == Code::Call {
                widen_call(&mut Machine { tape: &tape, memory: &mut self.memory, host }, instruction, &mut bounds);
            } else if let Some([value, _]) = own(instruction, &bounds) {
                // Where a function is flat, as `tanh` is far out, its own rounding is all that there is.
                let is_rounded = matches!(instruction.code, Code::Unary(function) if function != Unary::Real);
                let rounding = if is_rounded { widening.relative * value.abs().low } else { 0.0 };
                bounds[instruction.to as usize] = value + Bounds::around(0.0, rounding.min(f64::MAX));
            }
        }
        self.widened = bounds;
        &self.widened
    }
}

/// Widens a transformer's results by what the bounds of each argument do to them.
fn widen_call(machine: &mut Machine<'_>, instruction: &Instruction, bounds: &mut [Bounds]) {
    let (tape, index) = (machine.tape, instruction.args[0] as usize);
    let site = &tape.calls[index];
    if !matches!(site.callee.target, Target::Transformer(_)) {
        return;
    }
    let (centres, failure) =
        (machine.memory.registers[site.results.clone()].to_vec(), machine.memory.failures[index].clone());
    for &arg in site.args.iter().filter(|&&arg| !tape.definitions[arg as usize].is_discrete) {
        let (x, Bounds { low, high }) = (machine.get(arg), bounds[arg as usize]);
        for end in [low, high].into_iter().filter(|&end| end.is_finite() && end != x) {
            machine.set(arg, end);
            machine.call(index);
            for (result, centre) in site.results.clone().zip(&centres) {
                let change = (machine.memory.registers[result] - centre).abs();
                if change.is_finite() && !tape.definitions[result].is_discrete {
                    bounds[result] = bounds[result].hull(Bounds::around(*centre, change));
                }
            }
        }
        machine.set(arg, x);
    }
    machine.memory.registers[site.results.clone()].copy_from_slice(&centres);
    machine.memory.failures[index] = failure;
}

//! The courses of a tape's leaves over one step.

use super::code::Register;
use super::expressions::Leaf;
use super::registers::Registers;
use crate::numeric::{Bounds, Polynomial};
use crate::time::{Interval, Time};

/// Several courses over one interval.
#[derive(Clone, Copy, Default)]
pub(crate) struct Piece<'a> {
    pub(crate) interval: Interval,
    pub(crate) polynomials: &'a [Polynomial],
    /// The values at its end, with no rounding.
    pub(crate) ends: &'a [f64],
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Courses<'a> {
    pub(crate) states: Piece<'a>,
    pub(crate) imports: Piece<'a>,
    /// The unknowns of algebraic loops at the start and the end of the states' interval, or nothing.
    pub(crate) unknowns: [&'a [f64]; 2],
}

impl Piece<'_> {
    /// A course's derivative of this `order`.
    fn polynomial(&self, index: u32, order: u8) -> Polynomial {
        (0..order).fold(self.polynomials[index as usize], |it, _| it.derivative(self.interval.seconds()))
    }

    /// The same at a `fraction` of the interval.
    #[inline]
    pub(crate) fn at(&self, index: u32, order: u8, fraction: f64) -> f64 {
        match order {
            0 if fraction == 1.0 => self.ends[index as usize],
            0 => self.polynomials[index as usize].at(fraction),
            _ => self.polynomial(index, order).at(fraction),
        }
    }

    #[inline]
    pub(crate) fn fraction(&self, time: Time) -> f64 {
        if time == self.interval.end() { 1.0 } else { self.interval.fraction(time) }
    }
}

impl Courses<'_> {
    /// Gives these `leaves` their values at `time`, and algebraic loops their guesses.
    pub(crate) fn load(&self, frame: &mut Registers, leaves: &[(Register, Leaf)], time: Time) {
        let (of_step, mut of_imports) = (self.states.fraction(time), None);
        for &(register, leaf) in leaves {
            match leaf {
                Leaf::Time => frame.set(register, time.as_secs_f64()),
                Leaf::State(index) => frame.set(register, self.states.at(index, 0, of_step)),
                Leaf::Course(index, order) => frame.set(
                    register,
                    self.imports.at(index, order, *of_imports.get_or_insert_with(|| self.imports.fraction(time))),
                ),
                Leaf::Held(_) | Leaf::Parameter(_) => {}
            }
        }
        for (guess, (&from, &to)) in frame.guesses().iter_mut().zip(self.unknowns[0].iter().zip(self.unknowns[1])) {
            *guess = if of_step == 1.0 { to } else { from + of_step * (to - from) };
        }
    }

    /// Bounds on each leaf over `part`, and on its slope per second.
    pub(super) fn enclose(&self, leaves: &[(Register, Leaf)], part: Interval, bounds: &mut [[Bounds; 2]]) {
        let [of_step, of_imports] = [&self.states, &self.imports].map(|piece| {
            (piece.fraction(part.start()), piece.fraction(part.end()), Bounds::point(piece.interval.seconds().recip()))
        });
        for &(register, leaf) in leaves {
            let (polynomial, (from, to, pace)) = match leaf {
                Leaf::State(index) => (self.states.polynomial(index, 0), of_step),
                Leaf::Course(index, order) => (self.imports.polynomial(index, order), of_imports),
                _ => {
                    let seconds = Bounds::between(part.start().as_secs_f64(), part.end().as_secs_f64());
                    bounds[register as usize] = [seconds, Bounds::point(1.0)];
                    continue;
                }
            };
            let [value, slope] = polynomial.enclose(from, to);
            bounds[register as usize] = [value, slope * pace];
        }
    }
}

//! Solving a tape's algebraic loops, at any gain, and through kinks.
//!
//! Newton's method runs until each residual is down to its rounding error. Where a full step does not help, the line along it is
//! searched for a change of sign, which finds the narrow linear range of a clipping amplifier.

use super::code::{Code, Loop, Tape, Unknown};
use super::jacobian::Jacobian;

use super::machine::Machine;

use crate::numeric::{Factors, find_root, has_only_faded, largest};

const ITERATIONS: usize = 100;

/// How far from its guess a search may start.
const STARTS: [f64; 5] = [0.0, 1.0, -1.0, 1e3, -1e3];
/// How often the modes are changed to those of the last solution, before the loop is solved with them unfrozen.
const MODE_CHANGES: usize = 3;
/// A residual of this many rounding errors counts as zero.
const ROUNDINGS: f64 = 8.0;
/// An iteration that gets no further is accepted at this relative size, since code that is called may be noisy.
const NOISE: f64 = 1e-9;
/// Above this gain, the last bits of a guess matter.
const HIGH_GAIN: f64 = 1e3;
/// This many times as far out as it has begun, a search can lose its residual in rounding, as for `x = x + 1`.
const RUNAWAY: f64 = 1e9;
/// A search may have followed a residual that only fades if it takes more steps than this, or goes so many times as far as that was large.
const USUAL_STEPS: usize = 4;
const FLAT: f64 = 1e3;
/// A search has ended on a pole if its residual is this many times the first one and the guess together.
const POLE: f64 = 1e3;
/// A search along a line ends where this share of the correction is left.
const SHARE: f64 = 0.1;

pub(super) struct Solver {
    /// By unknown: where its next search starts.
    pub(super) guesses: Vec<f64>,
    /// By loop: the smallest residual of its last search, if that has failed.
    pub(super) misses: Vec<Option<f64>>,
    jacobians: Vec<Option<Jacobian>>,
    work: Workspace,
}

#[derive(Default)]
struct Workspace {
    /// Where the search has begun.
    origin: Vec<f64>,
    guess: Vec<f64>,
    /// Each outcome less its guess.
    residual: Vec<f64>,
    direction: Vec<f64>,
    scales: Vec<f64>,
    derivatives: Vec<f64>,
    rounding: Vec<f64>,
    factors: Factors<f64>,
}

/// One loop, while it is solved.
struct Search<'a, 'm> {
    machine: &'a mut Machine<'m>,
    own: &'m Loop,
    reals: &'m [Unknown],
    jacobian: &'a mut Jacobian,
    work: &'a mut Workspace,
    /// Whether each evaluation updates the modes.
    is_unfrozen: bool,
    closest: f64,
    /// The residual at its origin, once that is known.
    first: Option<f64>,
    steps: usize,
}

impl Solver {
    pub(super) fn new(tape: &Tape) -> Self {
        Self {
            guesses: tape.unknowns.iter().map(|unknown| unknown.first_guess).collect(),
            misses: vec![None; tape.loops.len()],
            jacobians: tape.loops.iter().map(|_| None).collect(),
            work: Workspace::default(),
        }
    }

    /// If it `updates`, the loop's modes are those of the solution. With no solution, its reals are NaN.
    pub(super) fn solve(&mut self, machine: &mut Machine<'_>, index: usize, updates: bool) {
        let (tape, own) = (machine.tape, &machine.tape.loops[index]);
        let (unknowns, guesses) = (&tape.unknowns[own.unknowns.clone()], &mut self.guesses[own.unknowns.clone()]);
        unknowns.iter().zip(&*guesses).for_each(|(unknown, &guess)| machine.set(unknown.register, guess));
        let jacobian = self.jacobians[index].get_or_insert_with(|| Jacobian::of_loop(tape, index));
        let (reals, work) = (&unknowns[..own.real_count], &mut self.work);
        let mut search = Search {
            machine,
            own,
            reals,
            jacobian,
            work,
            is_unfrozen: false,
            closest: f64::INFINITY,
            first: None,
            steps: 0,
        };
        let has_ended = if updates { search.with_modes(guesses) } else { search.newton() };
        let is_solved = has_ended && !search.has_run_away(updates);
        self.misses[index] = (!is_solved).then_some(search.closest);
        if is_solved {
            unknowns.iter().zip(guesses).for_each(|(unknown, guess)| *guess = machine.get(unknown.register));
        } else {
            let lost = own.registers.clone().filter(|&register| {
                let definition = &tape.definitions[register];
                matches!(definition.source, super::code::Source::Computed(..))
                    && (!definition.is_discrete || unknowns.iter().any(|unknown| unknown.register as usize == register))
            });
            lost.for_each(|register| machine.memory.registers[register] = f64::NAN);
        }
    }
}

impl Search<'_, '_> {
    /// The modes that the loop has had are tried first, so that it stays on its branch.
    fn with_modes(&mut self, guesses: &[f64]) -> bool {
        let (own, discrete_count) = (self.own, self.own.unknowns.len() - self.reals.len());
        let lacks_modes =
            own.body.iter().any(|it| matches!(it.code, Code::Switch(_)) && self.machine.get(it.to).is_nan());
        self.machine.run(&own.body, lacks_modes);
        for _ in 0..MODE_CHANGES + discrete_count {
            match self.newton() {
                true if !self.update() => return true,
                true => {}
                false => break,
            }
        }
        self.reals.iter().zip(guesses).for_each(|(unknown, &guess)| self.machine.set(unknown.register, guess));
        self.is_unfrozen = true;
        for _ in 0..=discrete_count {
            if !self.newton() {
                return false;
            }
            if !self.substitute() {
                return true;
            }
        }
        false
    }

    /// Gives the switches the modes of the solution, and says whether anything has changed.
    fn update(&mut self) -> bool {
        self.own.body.iter().fold(false, |has_changed, it| has_changed | self.machine.update(it)) | self.substitute()
    }

    /// Replaces each discrete guess with its outcome, and says whether one has changed.
    fn substitute(&mut self) -> bool {
        let mut has_changed = false;
        for unknown in &self.machine.tape.unknowns[self.own.unknowns.clone()][self.reals.len()..] {
            let outcome = self.machine.get(unknown.outcome);
            has_changed |= outcome != self.machine.get(unknown.register);
            self.machine.set(unknown.register, outcome);
        }
        has_changed
    }

    /// Evaluates the loop at `distance` along the direction from the guess, and gives its largest residual.
    fn evaluate(&mut self, distance: f64) -> f64 {
        let Workspace { guess, direction, residual, .. } = &mut *self.work;
        for ((unknown, guess), direction) in self.reals.iter().zip(&*guess).zip(&*direction) {
            self.machine.set(unknown.register, guess + distance * direction);
        }
        self.machine.run(&self.own.body, self.is_unfrozen);
        residual.clear();
        residual.extend(self.reals.iter().map(|it| self.machine.get(it.outcome) - self.machine.get(it.register)));
        let size = largest(residual.iter().copied());
        let rounding = ROUNDINGS * f64::EPSILON * largest(self.reals.iter().map(|it| self.machine.get(it.register)));
        if size > rounding {
            self.closest = self.closest.min(size);
        }
        size
    }

    fn take_guess(&mut self) {
        self.work.guess.clear();
        self.work.guess.extend(self.reals.iter().map(|unknown| self.machine.get(unknown.register)));
    }

    /// Evaluates the guess, and gives its residual. Where the loop has no value, as `1 / u` has none at 0, the search starts elsewhere.
    /// It also prefers a start with no infinity inside, since `1 / (1 / u)` seems to have a solution at 0.
    fn start(&mut self) -> Option<f64> {
        [true, false].into_iter().find_map(|is_strict| {
            STARTS.into_iter().find_map(|distance| {
                let residual = self.evaluate(distance);
                let is_regular =
                    || self.machine.memory.registers[self.own.registers.clone()].iter().all(|it| !it.is_infinite());
                (residual.is_finite() && (!is_strict || residual != 0.0 || is_regular())).then_some(residual)
            })
        })
    }

    /// Solves for the reals, from where they stand.
    fn newton(&mut self) -> bool {
        self.take_guess();
        self.work.direction.clear();
        self.work.direction.resize(self.reals.len(), 1.0);

        let Some(first) = self.start() else { return false };
        if first == 0.0 {
            return true;
        }
        if self.first.is_none() {
            self.first = Some(first);
            self.work.origin.clear();
            self.work.origin.extend(self.reals.iter().map(|unknown| self.machine.get(unknown.register)));
        }
        let furthest = RUNAWAY * (first + largest(self.work.guess.iter().copied()));
        for iteration in 0..ITERATIONS {
            self.take_guess();
            let Workspace { guess, residual, direction, derivatives, rounding, factors, .. } = &mut *self.work;
            self.jacobian.evaluate(self.machine, &[], derivatives, rounding);
            let is_rounding = residual.iter().zip(&*rounding).zip(&*guess).all(|((residual, rounding), guess)| {
                residual.abs() <= ROUNDINGS * (rounding + f64::EPSILON * guess.abs())
            });
            let is_far_out = largest(guess.iter().copied()) > furthest;
            // `x = x + 1` holds where the 1 is lost in rounding.
            if is_far_out && ROUNDINGS * f64::EPSILON * largest(guess.iter().copied()) > first {
                return false;
            }
            // A residual changes its sign at a pole too, where it is steep enough to pass for rounding.
            let size = largest(residual.iter().copied());
            if is_rounding && size > POLE * (first + largest(guess.iter().copied())) {
                return false;
            }
            // An old guess may be a little off, and would stay so.
            if is_rounding && iteration > 0 && !is_far_out && largest(derivatives.iter().copied()) < HIGH_GAIN {
                return true;
            }
            direction.clone_from(residual);
            let is_regular = factors.factorise(&self.jacobian.pattern, derivatives, |_| 1.0);
            if is_regular {
                factors.solve(&self.jacobian.pattern, direction);
            }
            let is_noise = direction.iter().zip(&*guess).all(|(change, guess)| change.abs() <= NOISE * guess.abs());
            if is_rounding {
                if is_regular {
                    self.jacobian
                        .nudge(self.machine, self.reals.iter().map(|it| it.register).zip(direction.iter().copied()));
                }
                return is_regular || !is_far_out;
            }
            self.steps += 1;
            if !self.advance(is_regular) {
                return is_noise
                    && !is_far_out
                    && size <= NOISE.sqrt() * largest(self.work.guess.iter().copied())
                    && self.evaluate(0.0).is_finite();
            }
        }
        false
    }

    /// Whether the residual has only faded on the way to where the search has ended. The loop is left as it stands there.
    fn has_run_away(&mut self, updates: bool) -> bool {
        let Some(first) = self.first else { return false };
        let moves = self.reals.iter().zip(&self.work.origin).map(|(it, origin)| self.machine.get(it.register) - origin);
        if self.steps <= USUAL_STEPS && largest(moves.clone()) <= FLAT * first {
            return false;
        }
        self.work.direction.clear();
        self.work.direction.extend(moves);
        self.take_guess();
        let (found, closest) = (self.machine.memory.registers[self.own.registers.clone()].to_vec(), self.closest);
        let rounding = 4.0 * ROUNDINGS * f64::EPSILON * largest(self.work.guess.iter().copied());
        self.is_unfrozen = updates;
        let has_faded = has_only_faded(rounding, |share| self.evaluate(share - 1.0));
        self.evaluate(0.0);
        self.machine.memory.registers[self.own.registers.clone()].copy_from_slice(&found);
        self.closest = if has_faded { first } else { closest };
        has_faded
    }

    /// Moves along the direction to where the next correction is smaller. That test is the same in any units. Says whether it has moved.
    fn advance(&mut self, is_regular: bool) -> bool {
        let Workspace { guess, direction, scales, .. } = &mut *self.work;
        scales.clear();
        scales.extend(
            guess.iter().zip(&*direction).map(|(guess, change)| guess.abs() + change.abs() + f64::MIN_POSITIVE),
        );
        let whole = self.along(|work| &work.direction);
        let mut left = |distance: f64| {
            self.evaluate(distance);
            if is_regular {
                self.work.factors.solve(&self.jacobian.pattern, &mut self.work.residual);
            }
            self.along(|work| &work.residual)
        };
        let distance = if left(1.0).abs() <= 0.5 * whole { Some(1.0) } else { find_root(whole, SHARE, left) };
        distance.is_some_and(|distance| {
            self.evaluate(distance).is_finite()
                && self
                    .reals
                    .iter()
                    .zip(&self.work.guess)
                    .any(|(unknown, &guess)| self.machine.get(unknown.register) != guess)
        })
    }

    /// The scaled product of a vector with the direction.
    fn along(&self, vector: impl Fn(&Workspace) -> &Vec<f64>) -> f64 {
        let terms = vector(self.work).iter().zip(&self.work.direction).zip(&self.work.scales);
        terms
            .filter(|((_, direction), _)| **direction != 0.0)
            .map(|((own, direction), scale)| (own / scale) * (direction / scale))
            .sum()
    }
}

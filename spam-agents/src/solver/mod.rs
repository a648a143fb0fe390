//! A variable-step solver for agents: Dormand–Prince 8(5,3), with dense output on demand.
//!
//! What lasts between an agent's steps is one small, copyable [`Control`], so rewinding is free.

mod tableau;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Interval, Time};

use tableau::{A, C, DENSE, END, ERRORS, Row};

/// The shortest step, a few ticks. It is accepted whatever its error, to get across an unmarked jump.
const MIN_STEP: f64 = 1e-14;

/// The step size has collapsed after this many tiny steps in a row. A step of `MIN_STEP` counts as a twentieth of them.
const MAX_TINY_STEPS: u32 = 100_000;

/// `dy/dt = f(t, y)`.
pub(crate) trait System<Y> {
    fn rate(&mut self, time: Time, state: &Y, rate: &mut Y) -> Result<(), AgentError>;

    /// What the tolerance is multiplied with for one component.
    fn scale(&self, _component: usize, size: f64) -> f64 {
        1.0 + size
    }
}

/// The choice of step size.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Control {
    /// The step that the solver would like to take next, in seconds; zero before the first.
    pub(crate) size: f64,
    /// The size that the step before suggested.
    suggested: Option<f64>,
    tiny_steps: u32,
}

/// Integrates from one state. `Y` is an array, or a vector of fixed length.
pub(crate) struct Solver<Y> {
    tolerance: f64,
    /// The last step.
    interval: Interval,
    from: Y,
    state: Y,
    stages: [Y; 16],
    /// How many of the stages of the last step are known.
    known: usize,
    dense: [Y; 7],
}

impl<Y: AsRef<[f64]> + AsMut<[f64]> + Clone> Solver<Y> {
    pub(crate) fn new(time: Time, state: Y, tolerance: f64) -> Self {
        let (stages, dense) = (std::array::from_fn(|_| state.clone()), std::array::from_fn(|_| state.clone()));
        Self { tolerance, interval: Interval::new(time, time), from: state.clone(), state, stages, known: 0, dense }
    }

    /// Starts again, from another state of the same length.
    pub(crate) fn restart(&mut self, time: Time, state: &Y) {
        self.state.clone_from(state);
        (self.interval, self.known) = (Interval::new(time, time), 0);
    }

    pub(crate) fn time(&self) -> Time {
        self.interval.end()
    }

    pub(crate) fn state(&self) -> &Y {
        &self.state
    }

    /// Takes one step that meets the tolerance and does not pass `limit`.
    pub(crate) fn step(
        &mut self,
        system: &mut impl System<Y>,
        control: &mut Control,
        limit: Time,
    ) -> Result<Interval, AgentError> {
        let start = self.time();
        if self.known > END {
            self.stages.swap(0, END);
        } else {
            system.rate(start, &self.state, &mut self.stages[0])?;
        }
        self.from.clone_from(&self.state);
        if control.size == 0.0 {
            control.size = self.first_size(system);
        }
        let (room, mut growth) = ((limit - start).as_secs_f64(), 6.0);
        loop {
            let wanted = control.size.max(MIN_STEP);
            // Two equal steps are better than a full one and a sliver.
            let end = match room / wanted {
                ..=1.0 => limit,
                ..2.0 => start.after(room / 2.0),
                _ => start.after(wanted),
            };
            self.interval = Interval::new(start, end);
            let (size, error) = (self.interval.seconds(), self.attempt(system)?);
            let ideal = size * 0.9 / error.sqrt().sqrt().sqrt();
            if error <= 1.0 || (wanted == MIN_STEP && error.is_finite()) {
                // A step that was clipped to a sliver says nothing about longer ones.
                if size > wanted / 10.0 {
                    // The error estimate can pass through zero by chance, so it takes two in a row to lengthen the step.
                    let earlier = control.suggested.replace(ideal.min(f64::MAX)).unwrap_or(ideal);
                    control.size = ideal.min(earlier).clamp(size / 3.0, (wanted * growth).min(9.0 * size));
                }
                return self.check_collapse(control, wanted, room).map(|()| self.interval);
            }
            if wanted == MIN_STEP {
                return Err(AgentError::new("its state is no longer finite").at(start));
            }
            (control.size, growth) = (if error.is_finite() { ideal.max(size / 5.0) } else { size / 10.0 }, 1.0);
        }
    }

    /// Prepares [`dense`](Self::dense) for the last step, at the price of four evaluations, of which the next step reuses one.
    pub(crate) fn densify(&mut self, system: &mut impl System<Y>) -> Result<(), AgentError> {
        self.evaluate(system, self.known..A.len())?;
        let size = self.interval.seconds();
        for i in 0..self.state.as_ref().len() {
            let change = self.state.as_ref()[i] - self.from.as_ref()[i];
            let [first, last] = [0, END].map(|stage| size * self.stages[stage].as_ref()[i]);
            let terms = [change, first - change, 2.0 * change - first - last].into_iter();
            for (term, value) in terms.chain(DENSE.map(|row| size * self.sum(row, i))).enumerate() {
                self.dense[term].as_mut()[i] = value;
            }
        }
        Ok(())
    }

    /// The state at `fraction` of the last step.
    pub(crate) fn dense(&self, fraction: f64, state: &mut Y) {
        for (i, component) in state.as_mut().iter_mut().enumerate() {
            let factor = |term: usize| if term.is_multiple_of(2) { fraction } else { 1.0 - fraction };
            let terms = self.dense.iter().enumerate().rev();
            *component = self.from.as_ref()[i] + terms.fold(0.0, |sum, (term, y)| (sum + y.as_ref()[i]) * factor(term));
        }
    }

    /// Computes the step over `self.interval`, and its error as a fraction of what is allowed.
    fn attempt(&mut self, system: &mut impl System<Y>) -> Result<f64, AgentError> {
        self.evaluate(system, 1..END)?;
        let (size, count) = (self.interval.seconds(), self.state.as_ref().len());
        let mut squares = [0.0; 2];
        for i in 0..count {
            let from = self.from.as_ref()[i];
            let to = from + size * self.sum(A[END], i);
            self.state.as_mut()[i] = to;
            let allowed = self.tolerance * system.scale(i, from.abs().max(to.abs()));
            for (square, row) in squares.iter_mut().zip(ERRORS) {
                let share = if to.is_finite() { self.sum(row, i) / allowed } else { f64::NAN };
                *square += share * share;
            }
        }
        let [fifth, third] = squares;
        Ok(if fifth == 0.0 { 0.0 } else { size * fifth / ((fifth + 0.01 * third) * count as f64).sqrt() })
    }

    fn evaluate(&mut self, system: &mut impl System<Y>, stages: std::ops::Range<usize>) -> Result<(), AgentError> {
        let size = self.interval.seconds();
        self.known = stages.end;
        for stage in stages {
            for i in 0..self.from.as_ref().len() {
                self.dense[0].as_mut()[i] = self.from.as_ref()[i] + size * self.sum(A[stage], i);
            }
            let time = if C[stage] == 1.0 { self.time() } else { self.interval.start().after(C[stage] * size) };
            system.rate(time, &self.dense[0], &mut self.stages[stage])?;
        }
        Ok(())
    }

    fn sum(&self, row: Row, component: usize) -> f64 {
        row.iter().map(|&(stage, weight)| weight * self.stages[stage].as_ref()[component]).sum()
    }

    /// A step in which no component changes by more than a hundredth of its scale.
    fn first_size(&self, system: &impl System<Y>) -> f64 {
        let components = self.state.as_ref().iter().zip(self.stages[0].as_ref()).enumerate();
        components.map(|(i, (y, rate))| 0.01 * system.scale(i, y.abs()) / rate.abs()).fold(0.01, f64::min).max(MIN_STEP)
    }

    /// Fails once it is plain that the agent will never reach the end of its step.
    fn check_collapse(&self, control: &mut Control, size: f64, room: f64) -> Result<(), AgentError> {
        control.tiny_steps = match size {
            MIN_STEP => control.tiny_steps + MAX_TINY_STEPS / 20,
            _ if size < (room * 1e-6).min(1e-8) => control.tiny_steps + 1,
            _ => 0,
        };
        if control.tiny_steps < MAX_TINY_STEPS {
            return Ok(());
        }
        Err(AgentError::new(format_args!("its solver's step has collapsed to {size:.1e} s")).at(self.time()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Counted<F>(F, usize);

    impl<F: Fn(f64, f64) -> f64> System<[f64; 1]> for Counted<F> {
        fn rate(&mut self, time: Time, state: &[f64; 1], rate: &mut [f64; 1]) -> Result<(), AgentError> {
            self.1 += 1;
            rate[0] = self.0(time.as_secs_f64(), state[0]);
            Ok(())
        }
    }

    fn solve(system: &mut impl System<[f64; 1]>, control: &mut Control, ends: &[Time]) -> Result<f64, AgentError> {
        let (mut time, mut state) = (Time::ZERO, [1.0]);
        for &end in ends {
            let mut solver = Solver::new(time, state, 1e-11);
            while solver.time() < end {
                solver.step(system, control, end)?;
            }
            (time, state) = (end, *solver.state());
        }
        Ok(state[0])
    }

    #[test]
    fn a_time_dependent_equation_is_right_at_the_steps_and_between_them() {
        let mut system = Counted(|t, y| y * libm::cos(t), 0);
        let (mut solver, mut control) = (Solver::new(Time::ZERO, [1.0], 1e-11), Control::default());
        while solver.time() < Time::from_secs(10) {
            let step = solver.step(&mut system, &mut control, Time::from_secs(10)).unwrap();
            solver.densify(&mut system).unwrap();
            for fraction in [0.0, 0.13, 0.5, 0.87, 1.0] {
                let mut state = [0.0];
                solver.dense(fraction, &mut state);
                let exact = libm::exp(libm::sin(step.at(fraction).as_secs_f64()));
                assert!((state[0] - exact).abs() < 2e-9, "{} against {exact} in {step}", state[0]);
            }
        }
        assert!(system.1 < 1500, "{} evaluations", system.1);
    }

    #[test]
    fn the_step_size_survives_a_sliver() {
        let mut control = Control::default();
        let second = Time::from_secs(1);
        solve(&mut Counted(|_, y: f64| -y, 0), &mut control, &[second, second + Time::TICK]).unwrap();
        assert!(control.size > 0.1, "{}", control.size);
    }

    #[test]
    fn an_unmarked_jump_is_crossed() {
        let mut system = Counted(|t, _| if t < 0.3 { 0.0 } else { 1e4 }, 0);
        let end = solve(&mut system, &mut Control::default(), &[Time::from_secs(1)]).unwrap();
        assert!((end - 7001.0).abs() < 1e-7, "{end}");
    }

    #[test]
    fn a_blow_up_is_an_error() {
        // y = 1 / (1 − t)
        let error = solve(&mut Counted(|_, y| y * y, 0), &mut Control::default(), &[Time::from_secs(2)]).unwrap_err();
        assert!(["collapsed", "finite"].iter().any(|word| error.to_string().contains(word)), "{error}");
    }
}

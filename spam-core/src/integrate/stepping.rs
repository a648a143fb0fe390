//! Choosing each step's size and method.

use serde::{Deserialize, Serialize};

use super::dormand_prince::DormandPrince;
use super::problem::{Attempt, Problem, Worst};
use super::radau::{Outcome, Predictor, Radau, RadauMemory};
use super::scales::Scales;
use crate::numeric::Polynomial;
use crate::storage::clone_by_field;
use crate::time::{Interval, Time};

/// In seconds. Steps grow from here, so that none is long before its neighbours have been looked at.
const FIRST_SIZE: f64 = 1e-8;
/// The shortest step, a few ticks. It is accepted whatever its error, to get across a jump that nothing marks.
const LEAST_SIZE: f64 = 1e-14;
/// After this many of those in a row, the step has collapsed.
const MOST_FORCED: u32 = 200;
/// So it has if the state changes by this share of itself in one of those.
const SINGULAR: f64 = 1e-2;
const MOST_GROWTH: f64 = 6.0;
/// Below this, the implicit method's estimate of its error is mostly rounding.
const LEAST_IMPLICIT_TOLERANCE: f64 = 1e-13;
/// An explicit step of this many time constants of the fastest mode is held back by that mode.
const STIFF_STEP: f64 = 2.0;
/// An implicit step that damps no mode by this share could have been explicit.
const STIFF_DAMPING: f64 = 0.2;
/// The implicit method looks at that in every so many steps.
const STEPS_PER_LOOK: u32 = 4;
/// So many steps must speak for the other method. That doubles each time that a change has not lasted.
const LEAST_PATIENCE: u32 = 8;
/// With more states than this, a step keeps its size, and so its factors, unless it can grow by this much.
const FEW_STATES: usize = 4;
const WORTHWHILE_GROWTH: f64 = 1.25;

/// A method for differential equations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Integrator {
    /// Dormand and Prince's explicit 8(5,3) pair. It is not for stiff equations.
    DormandPrince,
    /// The implicit Radau IIA method of order 9, for stiff equations.
    Radau,
}

pub(crate) struct Settings {
    pub(crate) tolerance: f64,
    /// With `None`, it is chosen as the run goes.
    pub(crate) method: Option<Integrator>,
    /// In seconds.
    pub(crate) longest_step: f64,
    /// By state.
    pub(crate) nominals: Vec<Option<f64>>,
    /// Each state that is an angle, with the size of one turn. Its tolerance does not grow with further turns.
    pub(crate) angles: Vec<(usize, f64)>,
}

/// The last step, and what the next one is chosen from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Solution {
    /// Empty after a restart.
    pub(crate) step: Interval,
    /// The states over it, once it is [dense](Stepper::densify).
    pub(crate) courses: Vec<Polynomial>,
    /// The states at its end, and their rates.
    pub(crate) end: Vec<f64>,
    rates: Vec<f64>,
    scales: Scales,
    radau: RadauMemory,
    control: Control,
}

clone_by_field!(Solution { step, courses, end, rates, scales, radau, control });

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Control {
    /// In seconds: the step that it would like to take next, and the one that the step before has suggested.
    size: f64,
    suggested: f64,
    /// The first step after the last jump, and whether the next step is the first after another.
    size_after_jump: f64,
    has_jumped: bool,
    /// The size of the last step, if that was implicit and the next can be guessed from it. Else zero.
    predictor_size: f64,
    elapsed: f64,
    is_implicit: bool,
    /// Steps with this method, those that speak for the other, and how often the patience has doubled.
    stint: u32,
    evidence: u32,
    doublings: u32,
    /// The steps in a row that were accepted whatever their error, and whether those began at zero.
    forced: u32,
    leaves_zero: bool,
    rejections: u32,
}

/// The solver can go no further.
pub(crate) struct Stuck {
    /// Whose error or rate is at fault.
    pub(crate) state: usize,
    /// Whether that has no value, or else changes too fast.
    pub(crate) has_no_value: bool,
}

/// Takes the steps. Nothing in it lasts.
#[derive(Default)]
pub(crate) struct Stepper {
    dormand_prince: DormandPrince,
    radau: Radau,
    /// The states and the rates at the start of the last step.
    from: Vec<f64>,
    first_rates: Vec<f64>,
    absolute: Vec<f64>,
    courses: Vec<Polynomial>,
    is_dense: bool,
    /// The state that has limited the last step.
    pub(crate) limiting: usize,
    /// By method: the steps so far.
    pub(crate) counts: [u64; 2],
}

impl Solution {
    pub(crate) fn new(time: Time, states: Vec<f64>, settings: &Settings) -> Self {
        let (count, is_implicit) = (states.len(), settings.method == Some(Integrator::Radau));
        let control = Control {
            size: FIRST_SIZE,
            suggested: f64::MAX,
            size_after_jump: f64::MAX,
            is_implicit,
            ..Control::default()
        };
        let (courses, rates, scales) = (vec![Polynomial::default(); count], vec![0.0; count], Scales::new(count));
        Self {
            step: Interval::new(time, time),
            courses,
            end: states,
            rates,
            scales,
            radau: RadauMemory::default(),
            control,
        }
    }

    /// Whether one that was stored can go on with so many states.
    pub(crate) fn fits(&self, count: usize) -> bool {
        let Control { size, suggested, size_after_jump, elapsed, .. } = self.control;
        [self.courses.len(), self.end.len(), self.rates.len()] == [count; 3]
            && self.scales.fit(count)
            && [size, suggested, size_after_jump, elapsed].iter().all(|it| (0.0..=f64::MAX).contains(it))
    }

    pub(crate) fn is_implicit(&self) -> bool {
        self.control.is_implicit
    }

    /// In seconds.
    pub(crate) fn next_size(&self) -> f64 {
        self.control.size
    }

    pub(crate) fn shorten_next(&mut self, size: f64) {
        self.control.size = self.control.size.min(size.max(LEAST_SIZE));
    }

    /// Ends the last step at `time`, if it goes on past that.
    pub(crate) fn cut(&mut self, time: Time) {
        if time < self.step.end() {
            let (fraction, control) = (self.step.fraction(time), &mut self.control);
            self.end.iter_mut().zip(&self.courses).for_each(|(end, course)| *end = course.at(fraction));
            control.size = control.size.min(self.step.seconds() * (4.0 * fraction).max(0.5));
            control.elapsed = (control.elapsed - (1.0 - fraction) * self.step.seconds()).max(0.0);
            control.predictor_size = 0.0;
        }
        self.step = Interval::new(time, time);
    }

    /// The equations may have changed, and the states too. Unless the rates `have_jumped`, they go on as they were.
    pub(crate) fn restart(&mut self, problem: &mut impl Problem, have_jumped: bool) {
        problem.rates(0.0, &self.end, &mut self.rates);
        self.scales.note(&self.end);
        self.forget_jacobian();
        if have_jumped {
            let control = &mut self.control;
            (control.has_jumped, control.predictor_size) = (true, 0.0);
        }
    }

    /// Whether a state differs from what it was `before` by more than this `share` of its size.
    pub(crate) fn has_moved(&self, state: usize, before: f64, share: f64) -> bool {
        (self.end[state] - before).abs() > share * (before.abs() + self.scales.floors[state])
    }

    /// Holds a state closer from now on, if it is so small that its floor decides its tolerance.
    pub(crate) fn lower_floor(&mut self, state: usize) {
        if self.end[state].abs() < self.scales.floors[state] {
            self.scales.lower_floor(state);
        }
    }

    /// For when the Jacobian is of other equations.
    pub(crate) fn forget_jacobian(&mut self) {
        self.radau.jacobian.clear();
    }

    /// By state: the error that one step may have here.
    pub(crate) fn tolerances(&self, tolerance: f64, tolerances: &mut Vec<f64>) {
        tolerances.clear();
        let each = self.end.iter().zip(&self.scales.floors).zip(&self.rates);
        // No instant is placed more closely than a few ticks.
        tolerances.extend(each.map(|((state, floor), rate)| {
            tolerance * (state.abs() + floor) + (4.0 * LEAST_SIZE * rate.abs()).min(f64::MAX)
        }));
    }
}

impl Stepper {
    /// For when the solution, or the pattern of the Jacobian, has been replaced.
    pub(crate) fn forget(&mut self) {
        self.radau.forget_factors();
        self.is_dense = true;
    }

    /// Takes one step that meets the tolerance and does not pass `limit`. The problem's last evaluation is at its end.
    pub(crate) fn step(
        &mut self,
        problem: &mut impl Problem,
        settings: &Settings,
        solution: &mut Solution,
        limit: Time,
    ) -> Result<(), Stuck> {
        let (start, count) = (solution.step.end(), solution.end.len());
        if let Some(state) = solution.rates.iter().position(|rate| !rate.is_finite()) {
            return Err(Stuck { state, has_no_value: true });
        }
        self.from.clone_from(&solution.end);
        self.first_rates.clone_from(&solution.rates);
        self.absolute.resize(count, 0.0);
        let (room, mut growth) =
            (if limit == Time::FOREVER { f64::INFINITY } else { (limit - start).as_secs_f64() }, MOST_GROWTH);
        loop {
            let wanted = solution.control.size.min(settings.longest_step).max(LEAST_SIZE);
            if count > 0 && solution.scales.needs_survey() {
                solution.scales.survey(problem, &self.from, &settings.nominals, [solution.control.elapsed, wanted]);
            }
            // Two equal steps are better than a full one and a sliver.
            let end = match room / wanted {
                ..=1.0 => limit,
                ..2.0 => start.after(room / 2.0),
                _ => start.after(wanted),
            };
            let size = (end - start).as_secs_f64();
            let (worst, factor, speaks_for_other) = self.attempt(problem, settings, solution, size);
            let (control, is_least) = (&mut solution.control, wanted == LEAST_SIZE || size <= LEAST_SIZE);
            self.limiting = worst.state;
            if worst.error <= 1.0 || (is_least && worst.error.is_finite()) {
                control.forced = if worst.error <= 1.0 { 0 } else { control.forced + 1 };
                if control.forced == 1 {
                    // No relative tolerance can be met where a state leaves zero as `sqrt(t)` does.
                    control.leaves_zero =
                        (solution.end[worst.state] - self.from[worst.state]).abs() >= self.from[worst.state].abs();
                }
                let is_singular = || {
                    !control.leaves_zero
                        && LEAST_SIZE * self.first_rates[worst.state].abs() > SINGULAR * self.from[worst.state].abs()
                };
                if control.forced > MOST_FORCED || (control.forced > 0 && is_singular()) {
                    solution.end.clone_from(&self.from);
                    return Err(Stuck { state: worst.state, has_no_value: false });
                }
                self.counts[usize::from(control.is_implicit)] += u64::from(count > 0);
                control.accept(size, (size * factor).min(wanted * growth), count);
                control.choose_method(settings, speaks_for_other);
                if control.forced % 16 == 1 {
                    solution.scales.doubt();
                }
                solution.scales.note(&solution.end);
                solution.step = Interval::new(start, end);
                return Ok(());
            }
            if is_least {
                solution.end.clone_from(&self.from);
                return Err(Stuck { state: worst.state, has_no_value: true });
            }
            control.rejections = control.rejections.saturating_add(1);
            (control.size, growth) = (size * if worst.error.is_finite() { factor.max(0.1) } else { 0.25 }, 1.0);
            if control.has_jumped {
                // What has followed one jump is a good guess for the next.
                control.size = control.size.min(std::mem::replace(&mut control.size_after_jump, f64::MAX));
            }
            if control.rejections >= 8 && control.rejections.is_power_of_two() {
                solution.scales.doubt();
            }
        }
    }

    /// Takes the last step back, to take it again with this share of its size.
    pub(crate) fn retract(&mut self, solution: &mut Solution, share: f64) {
        let (start, size) = (solution.step.start(), solution.step.seconds());
        solution.end.clone_from(&self.from);
        solution.rates.clone_from(&self.first_rates);
        solution.step = Interval::new(start, start);
        let control = &mut solution.control;
        (control.size, control.suggested, control.predictor_size) = (share * size, share * size, 0.0);
        control.elapsed = (control.elapsed - size).max(0.0);
    }

    /// Gives the last step its courses, unless it has them. Doing so changes no later step.
    #[inline]
    pub(crate) fn densify(&mut self, problem: &mut impl Problem, solution: &mut Solution) {
        if !std::mem::replace(&mut self.is_dense, true) {
            self.dormand_prince.densify(
                problem,
                solution.step.seconds(),
                [&self.from, &solution.end],
                &mut solution.courses,
            );
        }
    }

    /// Tries a step into `solution.end`. Gives its error, the factor for its size that this suggests, and whether it speaks
    /// for the other method, if it was looked at for that.
    #[inline]
    fn attempt(
        &mut self,
        problem: &mut impl Problem,
        settings: &Settings,
        solution: &mut Solution,
        size: f64,
    ) -> (Worst, f64, Option<bool>) {
        let Solution { courses, end, rates, scales, radau: memory, control, .. } = solution;
        self.is_dense = control.is_implicit || end.is_empty();
        if end.is_empty() {
            return (Worst::default(), MOST_GROWTH, None);
        }
        let tolerance = settings.tolerance.max(if control.is_implicit { LEAST_IMPLICIT_TOLERANCE } else { 0.0 });
        scales.allow(tolerance, size, &mut self.absolute);
        for &(state, turn) in &settings.angles {
            let magnitude = self.from[state].abs();
            self.absolute[state] -= (tolerance * (magnitude - turn) - f64::EPSILON * magnitude).max(0.0);
        }
        let attempt = Attempt { size, from: &self.from, tolerance, absolute: &self.absolute };
        let (mut worst, factor) = if control.is_implicit {
            let predictor =
                (control.predictor_size > 0.0).then_some(Predictor { courses, size: control.predictor_size });
            self.courses.resize(end.len(), Polynomial::default());
            match self.radau.attempt(problem, &attempt, memory, predictor, &scales.floors, &mut self.courses) {
                Outcome::Solved(worst, iterations) => {
                    self.radau.end(&self.from, end);
                    let factor = 0.85 / libm::cbrt(worst.error.sqrt());
                    (worst, if iterations > 5 { factor.min(1.0) } else { factor })
                }
                // At the least size, the explicit method gets across.
                Outcome::Diverged(_) if size <= 2.0 * LEAST_SIZE => {
                    self.is_dense = false;
                    (self.dormand_prince.attempt(problem, &attempt, &self.first_rates, end), 2.0)
                }
                Outcome::Diverged(worst) => return (Worst { error: f64::MAX, ..worst }, 0.35, None),
            }
        } else {
            let worst = self.dormand_prince.attempt(problem, &attempt, &self.first_rates, end);
            (worst, 0.85 / worst.error.sqrt().sqrt().sqrt())
        };
        if worst.error > 1.0 && size > 2.0 * LEAST_SIZE {
            return (worst, factor, None);
        }

        problem.rates(size, end, rates);
        rates
            .iter()
            .enumerate()
            .filter(|(_, rate)| !rate.is_finite())
            .for_each(|(state, &rate)| worst.add(state, rate));
        if !self.is_dense {
            control.predictor_size = 0.0;
            let stiffness = self.dormand_prince.conclude(&attempt, end, rates);
            return (worst, factor, (!control.is_implicit).then_some(stiffness > STIFF_STEP));
        }
        if worst.error.is_finite() {
            std::mem::swap(courses, &mut self.courses);
            control.predictor_size = size;
        }
        let looks = settings.method.is_none() && control.stint % STEPS_PER_LOOK == STEPS_PER_LOOK - 1;
        (worst, factor, looks.then(|| self.radau.stiffness(&attempt) < STIFF_DAMPING))
    }
}

impl Control {
    /// After a step of this `size`, which suggests an `ideal` one.
    fn accept(&mut self, size: f64, ideal: f64, state_count: usize) {
        self.elapsed += size;
        if std::mem::take(&mut self.has_jumped) {
            self.size_after_jump = ideal;
        }
        // A step that was clipped to a sliver says nothing about longer ones.
        if size < self.size / 10.0 {
            return;
        }
        // An estimate can be small by chance, so it takes two in a row to lengthen an explicit step much.
        let earlier = std::mem::replace(&mut self.suggested, ideal);
        let next = ideal.min(earlier.max(size) * if self.is_implicit { MOST_GROWTH } else { 2.0 }).max(size / 3.0);
        let keeps_factors =
            self.is_implicit && state_count > FEW_STATES && (1.0..WORTHWHILE_GROWTH).contains(&(next / size));
        self.size = if keeps_factors { size } else { next.min(MOST_GROWTH * self.elapsed.max(FIRST_SIZE)) };
    }

    fn choose_method(&mut self, settings: &Settings, speaks_for_other: Option<bool>) {
        self.stint = self.stint.wrapping_add(1);
        let (Some(speaks), None) = (speaks_for_other, settings.method) else { return };
        let (steps, patience) =
            (if self.is_implicit { STEPS_PER_LOOK } else { 1 }, LEAST_PATIENCE << self.doublings.min(8));
        self.evidence = if speaks { self.evidence.saturating_add(steps) } else { self.evidence.saturating_sub(steps) };
        if self.evidence >= patience {
            self.doublings = if self.stint < 3 * patience { self.doublings.min(7) + 1 } else { 0 };
            (self.is_implicit, self.stint, self.evidence, self.predictor_size) = (!self.is_implicit, 0, 0, 0.0);
        }
    }
}

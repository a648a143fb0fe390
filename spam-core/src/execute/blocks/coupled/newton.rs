//! Solving `x = F(x)` at any gain and scale.

use nalgebra::{DMatrix, DVector};

use crate::error::Error;
use crate::numeric::{find_root, has_only_faded, largest};
use crate::plan::Method;
use crate::value::Value;

const ITERATIONS: usize = 100;

/// A step of a difference quotient, relative to the unknown's size. A power of two adds no rounding.
const PERTURBATION: f64 = 1.0 / (1 << 26) as f64;

/// Above this gain, that step may reach past a narrow linear range, so a finer one is taken.
const HIGH_GAIN: f64 = 1e5;
const FINE_PERTURBATION: f64 = 1.0 / (1u64 << 44) as f64;
/// A search along a line ends where this share of the correction is left.
const SHARE: f64 = 1e-3;
/// The relative rounding error of a guess, which the loop's gain amplifies.
const ROUNDING: f64 = 32.0 * f64::EPSILON;
/// A residual above this is a jump with no solution in it, however steep the loop seems.
const MOST_KINK_NOISE: f64 = 1e-5;
/// Above this condition number, finite differences cannot tell a Jacobian from a singular one.
const WORST_CONDITION: f64 = 1e6;
/// Finite differences can split a repeated real eigenvalue into a complex pair, by up to this share of it.
const NEARLY_REAL: f64 = 1e-2;

/// Where a correction is this many times its residual, that may have only faded.
const FLAT: f64 = 1e3;

/// `F`: from the guesses to what the loop makes of them.
type Substitution<'a> = dyn FnMut(&[Value]) -> Result<Vec<Value>, Error> + 'a;

pub(crate) struct Newton {
    /// The inverse of `I − ∂F/∂x`, over the components of all reals and vectors.
    inverse: DMatrix<f64>,
    /// The rounding error as the loop's gain amplifies it. No tighter tolerance can be met.
    pub(crate) noise: f64,
    /// If so, the identity stands in for the inverse.
    is_singular: bool,
}

pub(crate) struct Problem<'a> {
    /// By unknown.
    pub(crate) nominals: &'a [f64],
    pub(crate) method: Method,
}

/// The best guess of a failed solve: its largest residual, and the index of the unknown that has it.
#[derive(Clone, Copy)]
pub(crate) struct Closest {
    pub(crate) index: usize,
    pub(crate) difference: f64,
}

impl Closest {
    fn of(guess: &[Value], outcome: &[Value]) -> Self {
        let each = guess.iter().zip(outcome).map(|(guess, outcome)| guess.distance(outcome)).enumerate();
        let (index, difference) = each.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        Self { index, difference }
    }
}

/// What the evaluations of one solve have shown.
struct Trials {
    first: DVector<f64>,
    /// The last guess and its outcome.
    last: Option<[DVector<f64>; 2]>,
    /// The largest gain between two evaluations in a row, and the least distance that this is taken over.
    steepest: f64,
    resolution: f64,
    best: Vec<Value>,
    closest: Closest,
}

impl Trials {
    fn new(guess: &[Value], nominal: f64) -> Self {
        Self {
            first: flatten(guess),
            last: None,
            steepest: 0.0,
            resolution: ROUNDING * nominal,
            best: guess.into(),
            closest: Closest { index: 0, difference: f64::INFINITY },
        }
    }

    fn add(&mut self, guess: &[Value], outcome: &[Value]) {
        let (this, [x, y]) = (Closest::of(guess, outcome), [guess, outcome].map(flatten));
        let distance = |a: &DVector<f64>, b: &DVector<f64>| largest((a - b).iter().copied());
        // Far enough out, any residual is lost in rounding.
        if this.difference < self.closest.difference && this.difference >= f64::EPSILON * distance(&x, &self.first) {
            (self.closest, self.best) = (this, guess.into());
        }
        if let Some([last_x, last_y]) = &self.last {
            self.steepest = self.steepest.max(distance(&y, last_y) / distance(&x, last_x).max(self.resolution));
        }
        self.last = Some([x, y]);
    }
}

fn flatten(values: &[Value]) -> DVector<f64> {
    let movable = values.iter().filter(|value| !matches!(value, Value::Rotation(_) | Value::Pose(_)));
    movable.flat_map(Value::components).copied().collect::<Vec<_>>().into()
}

/// A copy of `like` with these real and vector components. Other values are kept, so they converge by fixed-point
/// iteration.
fn rebuild(like: &[Value], components: &DVector<f64>) -> Vec<Value> {
    let mut values = like.to_vec();
    values.iter_mut().flat_map(Value::components_mut).zip(components).for_each(|(old, new)| *old = *new);
    values
}

impl Newton {
    fn singular(size: usize, noise: f64) -> Self {
        Self { inverse: DMatrix::identity(size, size), noise, is_singular: true }
    }

    /// One Newton step from a guess and its outcome `F(guess)`.
    pub(super) fn improve(&self, guess: &[Value], outcome: &[Value]) -> Vec<Value> {
        let x = flatten(guess);
        rebuild(outcome, &(&self.inverse * (flatten(outcome) - &x) + x))
    }

    /// Whether repeating `x ← F(x)` for the last unknowns, with the others solved, leads away from the solution on one side.
    /// That takes a real gain λ above 1, which is a negative eigenvalue 1 / (1 − λ) of their block of the inverse.
    pub(super) fn grows_in_last(&self, unknowns: &[Value]) -> bool {
        let count = flatten(unknowns).len();
        let first = self.inverse.nrows().checked_sub(count).filter(|_| count > 0);
        let block = first.map(|first| self.inverse.view((first, first), (count, count)).into_owned());
        let schur = block.and_then(|block| block.try_schur(f64::EPSILON, 100 * count));
        schur.is_some_and(|it| it.complex_eigenvalues().iter().any(|root| root.im.abs() < -NEARLY_REAL * root.re))
    }

    fn at(guess: &[Value], outcome: &[Value], scales: &DVector<f64>, f: &mut Substitution<'_>) -> Option<Self> {
        let (x, y) = (flatten(guess), flatten(outcome));
        let mut matrix = DMatrix::identity(x.len(), x.len());
        for column in 0..x.len() {
            let mut quotient = |perturbation: f64| {
                // At the edge of a function's domain, only one side has values.
                [perturbation, -perturbation].into_iter().find_map(|perturbation| {
                    let mut perturbed = x.clone();
                    perturbed[column] += perturbation * scales[column];
                    Some((flatten(&f(&rebuild(guess, &perturbed)).ok()?) - &y) / (perturbed[column] - x[column]))
                })
            };
            let mut slope = quotient(PERTURBATION);
            if slope.as_ref().is_some_and(|slope| slope.component_div(scales).amax() * scales[column] > HIGH_GAIN) {
                slope = quotient(FINE_PERTURBATION).or(slope);
            }
            matrix.set_column(column, &(matrix.column(column) - slope?));
        }
        let inverse = if x.is_empty() { matrix.clone() } else { matrix.clone().lu().try_inverse()? };
        // Unlike the usual condition number, this one is the same in any units.
        let condition = |index| inverse.row(index).abs().tr_dot(&matrix.column(index).abs());
        let noise = (matrix.abs() * scales).component_div(scales).iter().copied().fold(0.0, f64::max) * ROUNDING;
        (0..x.len()).all(|index| condition(index) < WORST_CONDITION).then_some(Self {
            inverse,
            noise,
            is_singular: false,
        })
    }

    /// Moves `guess` to a solution, at which `f` is called last. The residual and the correction must both be within
    /// the tolerance, and the Jacobian non-singular. The default policy also accepts a solution that is not unique.
    pub(crate) fn solve(
        guess: &mut Vec<Value>,
        problem: &Problem<'_>,
        mut f: impl FnMut(&[Value]) -> Result<Vec<Value>, Error>,
    ) -> Result<Result<Self, Closest>, Error> {
        let least_nominal = problem.nominals.iter().copied().fold(f64::INFINITY, f64::min);
        let mut trials = Trials::new(guess, least_nominal);
        let mut first = None;
        let mut solved = Self::iterate(guess, problem, &mut |guess| {
            f(guess).inspect(|outcome| {
                trials.add(guess, outcome);
                first.get_or_insert_with(|| (flatten(guess), (flatten(outcome) - flatten(guess)).amax()));
            })
        })?;
        let moved = first.filter(|(_, residual)| *residual > 0.0);
        // `x = x + 1` holds where the 1 is lost in rounding.
        if let Some((start, residual)) = &moved
            && (flatten(guess) - start).amax() * ROUNDING > *residual
        {
            return Ok(Err(Closest { difference: *residual, ..trials.closest }));
        }
        // On a kink the Jacobian is of neither side, so it hides the gain, and the iteration can pass a solution by.
        let noise = (ROUNDING * trials.steepest).min(MOST_KINK_NOISE);
        if solved.is_none()
            && problem.method.is_default
            && trials.closest.difference <= problem.method.tolerance.max(noise) * least_nominal
        {
            *guess = trials.best;
            solved = Some(Self::singular(flatten(&f(guess)?).len(), noise));
        }
        let Some(newton) = solved else { return Ok(Err(trials.closest)) };
        if let Some((start, residual)) = moved.filter(|_| newton.is_singular || newton.inverse.amax() > FLAT)
            && Self::has_run_away(&start, guess, &mut f)?
        {
            return Ok(Err(Closest { difference: residual, ..trials.closest }));
        }
        Ok(Ok(Self { noise: newton.noise.max(noise), ..newton }))
    }

    /// Whether the residual has only faded on the way from `start` to `found`, where `f` is called last.
    fn has_run_away(start: &DVector<f64>, found: &[Value], f: &mut Substitution<'_>) -> Result<bool, Error> {
        let end = flatten(found);
        if end == *start {
            return Ok(false);
        }
        let has_faded = has_only_faded(ROUNDING * end.amax(), |share| {
            let guess = start.lerp(&end, share);
            f(&rebuild(found, &guess)).map_or(f64::INFINITY, |outcome| (flatten(&outcome) - guess).amax())
        });
        f(found).map(|_| has_faded)
    }

    /// Evaluates the first guess. If the loop fails there, as `1 / x` does at 0, the guess is moved by its nominal.
    fn first_outcome(guess: &mut [Value], nominals: &[f64], f: &mut Substitution<'_>) -> Result<Vec<Value>, Error> {
        f(guess).or_else(|failure| {
            for (value, nominal) in guess.iter_mut().zip(nominals) {
                value.components_mut().iter_mut().for_each(|component| *component += nominal);
            }
            f(guess).map_err(|_| failure)
        })
    }

    fn iterate(
        guess: &mut Vec<Value>,
        &Problem { nominals, method }: &Problem<'_>,
        f: &mut Substitution<'_>,
    ) -> Result<Option<Self>, Error> {
        let tolerance = method.tolerance;
        let scaled_error = |a: &[Value], b: &[Value]| {
            let each = a.iter().zip(b).zip(nominals).map(|((a, b), &nominal)| a.disagreement(b, nominal, 1.0));
            each.fold(0.0, f64::max)
        };
        let (mut outcome, mut widening) = (Self::first_outcome(guess, nominals, f)?, 0.0);
        for _ in 0..ITERATIONS {
            let mut sizes = guess.clone();
            for (size, nominal) in sizes.iter_mut().zip(nominals) {
                size.components_mut().iter_mut().for_each(|component| *component = nominal + component.abs());
            }
            let scales = flatten(&sizes);
            let Some(newton) = Self::at(guess, &outcome, &scales.add_scalar(widening), f) else {
                if method.is_default && scaled_error(guess, &outcome) <= tolerance {
                    f(guess)?;
                    return Ok(Some(Self::singular(scales.len(), 0.0)));
                }
                // A fixed-point step may reach a point where the Jacobian is not singular.
                *guess = outcome;
                let Ok(next) = f(guess) else { break };
                outcome = next;
                continue;
            };
            let better = newton.improve(guess, &outcome);
            // Far from a solution the noise estimate can be huge. The cap keeps such a point from being accepted.
            let allowed = tolerance.max(newton.noise.min(1e-2));
            let residual = scaled_error(guess, &outcome);
            let is_close = residual <= allowed && scaled_error(guess, &better) <= allowed;
            let mut line = Line::new(&newton, guess, &better, &scales, f);
            let whole = line.at(1.0);
            if is_close {
                // Beside a kink, a guess that is close enough for one side can be far off for the other.
                let is_within = |point: &Point, most: f64| scaled_error(&point.guess, &point.outcome) <= most;
                let is_exact = method.is_loose
                    || whole.as_ref().is_some_and(|it| is_within(it, newton.noise.max(SHARE * residual)));
                let exact = (!is_exact)
                    .then(|| line.zero(f64::EPSILON / residual))
                    .flatten()
                    .filter(|it| is_within(it, allowed.max(MOST_KINK_NOISE)));
                match (exact, whole.filter(|it| is_within(it, allowed))) {
                    (Some(point), _) => *guess = point.guess,
                    (None, Some(point)) if is_exact => *guess = point.guess,
                    _ => drop(f(guess)?),
                }
                return Ok(Some(newton));
            }

            let x = flatten(guess);
            let is_progress = |point: &Point| {
                let is_discrete = point.guess.iter().zip(&*guess).any(|(a, b)| a.components().is_empty() && a != b);
                is_discrete || flatten(&point.guess) == x || point.left.abs() <= 0.5 * line.length
            };
            match whole.filter(is_progress).or_else(|| line.zero(SHARE).filter(|it| flatten(&it.guess) != x)) {
                Some(next) => (*guess, outcome, widening) = (next.guess, next.outcome, 0.0),
                // Far from the solution's scale, a small perturbation is lost in rounding, so try a larger one.
                None if widening == 0.0 => widening = (flatten(&outcome) - x).amax().max(f64::MIN_POSITIVE),
                None => break,
            }
        }
        Ok(None)
    }
}

/// A search along one Newton step.
struct Line<'a, 'f> {
    newton: &'a Newton,
    start: DVector<f64>,
    end: &'a [Value],
    step: DVector<f64>,
    /// What a correction is multiplied with to measure it along the step, which is the same in any units.
    direction: DVector<f64>,
    length: f64,
    f: &'a mut Substitution<'f>,
}

struct Point {
    guess: Vec<Value>,
    outcome: Vec<Value>,
    /// The correction that is left, along the step.
    left: f64,
}

impl<'a, 'f> Line<'a, 'f> {
    fn new(
        newton: &'a Newton,
        start: &[Value],
        end: &'a [Value],
        scales: &DVector<f64>,
        f: &'a mut Substitution<'f>,
    ) -> Self {
        let start = flatten(start);
        let step = flatten(end) - &start;
        let direction = step.component_div(scales).component_div(scales);
        Self { newton, length: step.dot(&direction), start, end, step, direction, f }
    }

    /// `None` where the loop fails.
    fn at(&mut self, share: f64) -> Option<Point> {
        let guess = rebuild(self.end, &(&self.start + &self.step * share));
        let outcome = (self.f)(&guess).ok()?;
        let left = (&self.newton.inverse * (flatten(&outcome) - flatten(&guess))).dot(&self.direction);
        Some(Point { guess, outcome, left })
    }

    /// Where at most this `share` of the correction is left. The loop is evaluated there last.
    fn zero(&mut self, share: f64) -> Option<Point> {
        let found = find_root(self.length, share, |share| self.at(share).map_or(f64::NAN, |point| point.left))?;
        self.at(found)
    }
}

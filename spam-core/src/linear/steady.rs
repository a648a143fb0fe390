//! Finding a steady state.

use nalgebra::{DMatrix, DVector};

use super::system::{Evaluation, Kind, System};
use crate::error::Error;

/// A residual of this share of its terms counts as zero.
const TOLERANCE: f64 = 1e-11;
const NEWTON_STEPS: usize = 60;
const HALVINGS: usize = 30;
/// Where Newton's method stalls, as in a saturation, the dynamics are followed in so many ever longer implicit steps.
const TRANSIENT_STEPS: usize = 600;
const GROWTH: f64 = 1.1;
/// A singular value below this share of the largest counts as zero.
const RANK: f64 = 1e-13;

struct Problem<'a> {
    system: &'a System,
    unknowns: Vec<usize>,
    /// Of all variables.
    values: &'a mut [f64],
    evaluate: &'a mut dyn FnMut(&[f64]) -> Result<Evaluation, Error>,
}

#[derive(Clone)]
struct Point {
    unknowns: DVector<f64>,
    residuals: DVector<f64>,
    jacobian: DMatrix<f64>,
}

/// Moves the `values` to a steady state of the variables that are `kept`, and of the dynamics that drive those. Gives notes.
pub(super) fn solve(
    system: &System,
    kept: &[usize],
    values: &mut [f64],
    evaluate: &mut dyn FnMut(&[f64]) -> Result<Evaluation, Error>,
) -> Result<Vec<String>, Error> {
    // A sampled agent that nothing drives is a source. A state that drives nothing, as the angle of a motor, may keep moving.
    let is_driven = system.downstream(system.all(|kind| matches!(kind, Kind::Input | Kind::State(_))));
    let is_upstream = system.upstream(kept.into());
    let relevant = || (0..values.len()).filter(|&it| is_driven[it] && is_upstream[it]);
    let states = relevant().filter(|&it| matches!(system.variables[it].kind, Kind::State(_) | Kind::Stored(_)));
    let drives = system.upstream(states.flat_map(|it| system.sources(it)).collect());
    let is_free = |it: usize| matches!(system.variables[it].kind, Kind::State(_)) && !drives[it];
    let unknowns = relevant()
        .filter(|&it| !is_free(it) && !matches!(system.variables[it].kind, Kind::Input | Kind::Opaque(_)))
        .collect();
    let free: Vec<_> = relevant().filter(|&it| is_free(it)).collect();

    let mut problem = Problem { system, unknowns, values, evaluate };
    let first = problem
        .at(DVector::from_iterator(problem.unknowns.len(), problem.unknowns.iter().map(|&it| problem.values[it])))?;
    let mut found = problem.newton(first.clone(), &first);
    if found.worst(&first).is_some() {
        found = problem.follow_dynamics(&first).unwrap_or(found);
    }
    if let Some(worst) = found.worst(&first) {
        let name = &system.variables[problem.unknowns[worst]].quantity.name;
        return Err(Error::refusal(format_args!(
            "no steady state was found: `{name}` keeps changing; start from another instant, or linearise at one"
        )));
    }
    problem.at(found.unknowns)?;
    let results = (problem.evaluate)(problem.values)?.results;
    let rates =
        free.into_iter().map(|it| (&system.variables[it].quantity.name, results[system.variables[it].results[0]]));
    let moving = rates.filter(|(_, rate)| rate.abs() > TOLERANCE);
    Ok(moving
        .map(|(name, rate)| {
            format!("`{name}` keeps moving at {rate:.6} a second in the steady state, since no rate depends on it")
        })
        .collect())
}

impl Problem<'_> {
    fn at(&mut self, unknowns: DVector<f64>) -> Result<Point, Error> {
        self.unknowns.iter().zip(&unknowns).for_each(|(&index, &value)| self.values[index] = value);
        let (Evaluation { results, jacobian, .. }, count) = ((self.evaluate)(self.values)?, unknowns.len());
        let variable = |row: usize| &self.system.variables[self.unknowns[row]];
        // A state's rate is to be zero. Any other variable is to equal its result.
        let own = |row: usize| f64::from(!matches!(variable(row).kind, Kind::State(_)));
        let residuals = DVector::from_fn(count, |row, _| results[variable(row).results[0]] - own(row) * unknowns[row]);
        let entry = |row: usize, column: usize| {
            let slope = jacobian[(variable(row).results[0], self.unknowns[column])]
                - if row == column { own(row) } else { 0.0 };
            if slope.is_finite() { slope } else { 0.0 }
        };
        Ok(Point { jacobian: DMatrix::from_fn(count, count, entry), unknowns, residuals })
    }

    /// It ends where no shorter step lessens the residuals, which for a solution is at their rounding.
    fn newton(&mut self, mut point: Point, first: &Point) -> Point {
        for _ in 0..NEWTON_STEPS {
            let (Some(step), sizes) = (least_squares(&point.jacobian, &point.residuals), point.sizes(first)) else {
                break;
            };
            let merit = |it: &Point| {
                it.residuals.zip_map(&sizes, |residual, size| if size > 0.0 { residual / size } else { 0.0 }).norm()
            };
            let mut trials =
                (0..HALVINGS).filter_map(|halving| self.at(&point.unknowns - &step / f64::from(1 << halving)).ok());
            let Some(better) = trials.find(|trial| merit(trial) < merit(&point)) else { break };
            point = better;
        }
        point
    }

    /// Pseudo-transient continuation, with Newton's method tried on the way.
    fn follow_dynamics(&mut self, first: &Point) -> Option<Point> {
        let inertia = |&index: &usize| match self.system.variables[index].kind {
            Kind::State(_) => 1.0,
            Kind::Stored(step) => step.length().as_secs_f64(),
            _ => 0.0,
        };
        let inertias =
            DMatrix::from_diagonal(&DVector::from_iterator(self.unknowns.len(), self.unknowns.iter().map(inertia)));
        let (mut point, mut seconds) = (first.clone(), 0.1 / first.jacobian.amax().max(1.0));
        for count in 1..=TRANSIENT_STEPS {
            let step = least_squares(&(&point.jacobian - &inertias / seconds), &point.residuals)?;
            match self.at(&point.unknowns - step) {
                Ok(next) => (point, seconds) = (next, GROWTH * seconds),
                Err(_) => seconds /= 4.0,
            }
            // A state that has run away makes any residual look small.
            let is_steady = |it: &Point| it.worst(first).is_none();
            if let Some(found) = count.is_multiple_of(10).then(|| self.newton(point.clone(), first)).filter(is_steady) {
                return Some(found);
            }
        }
        None
    }
}

impl Point {
    /// By equation: the size of its terms, here and where the search has begun.
    fn sizes(&self, first: &Self) -> DVector<f64> {
        self.jacobian.abs() * self.unknowns.abs() + first.jacobian.abs() * first.unknowns.abs() + first.residuals.abs()
    }

    /// The index of the equation that is furthest from holding, unless all hold.
    fn worst(&self, first: &Self) -> Option<usize> {
        let (sizes, largest) = (self.sizes(first), first.residuals.amax());
        // An equation whose terms all vanish at the solution is measured against the others.
        let floor =
            f64::EPSILON * (self.jacobian.amax() * self.unknowns.amax()).min(largest / TOLERANCE.sqrt()).max(largest);
        let is_off = |&row: &usize| {
            self.residuals[row].abs() > (TOLERANCE * sizes[row]).max(floor)
                || self.residuals[row].abs() > 1e-6 * largest.max(floor / f64::EPSILON)
        };
        let share = |&row: &usize| self.residuals[row].abs() / sizes[row];
        (0..sizes.len()).filter(is_off).max_by(|a, b| share(a).total_cmp(&share(b)))
    }
}

/// The shortest `x` that brings `matrix · x` nearest to `side`, with rows and columns scaled to one size.
fn least_squares(matrix: &DMatrix<f64>, side: &DVector<f64>) -> Option<DVector<f64>> {
    let scale = |largest: f64| if largest > 0.0 { 1.0 / largest } else { 1.0 };
    let rows = DVector::from_fn(side.len(), |row, _| scale(matrix.row(row).amax()));
    let scaled = DMatrix::from_diagonal(&rows) * matrix;
    let columns = DVector::from_fn(side.len(), |column, _| scale(scaled.column(column).amax()));
    let scaled = Some(scaled * DMatrix::from_diagonal(&columns)).filter(|it| !it.is_empty())?;
    let solution =
        scaled.try_svd(true, true, f64::EPSILON, 100 * side.len())?.solve(&side.component_mul(&rows), RANK).ok()?;
    Some(solution.component_mul(&columns))
}

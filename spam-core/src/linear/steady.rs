//! Finding a steady state.

use nalgebra::{DMatrix, DVector};

use super::cut_graph::{CutGraph, Evaluation, Kind, Variable};
use crate::error::Error;

/// A residual of this share of its terms counts as zero, if Newton's next step is below the second share of the unknowns.
const TOLERANCE: f64 = 1e-11;
const STEP_TOLERANCE: f64 = 1e-6;
const NEWTON_STEPS: usize = 150;
const HALVINGS: usize = 30;
/// A step is trusted if the residuals miss their linear forecast by no more than this share of their change.
const CURVATURE: f64 = 0.5;
/// Where Newton's method stalls, as in a saturation, the dynamics are followed for up to so many implicit steps.
const TRANSIENT_STEPS: usize = 4000;
/// A singular value below this share of the largest counts as zero.
const RANK: f64 = 1e-13;

struct Problem<'a> {
    system: &'a CutGraph,
    unknowns: Vec<usize>,
    /// By unknown: its residual is this times its rate.
    inertias: DVector<f64>,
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
///
/// If there is none, those that no output depends on may keep moving.
pub(super) fn solve(
    system: &CutGraph,
    kept: &[usize],
    values: &mut [f64],
    evaluate: &mut dyn FnMut(&[f64]) -> Result<Evaluation, Error>,
) -> Result<Vec<String>, Error> {
    let start = values.to_vec();
    solve_upstream(system, kept.into(), values, evaluate).or_else(|_| {
        values.copy_from_slice(&start);
        let read = system.outputs.iter().flat_map(|output| &system.dependencies[output.1]);
        solve_upstream(system, read.copied().collect(), values, evaluate)
    })?;
    let results = evaluate(values)?.results;
    let (rates_before, states) = (evaluate(&start)?.results, kept.iter().map(|&it| &system.variables[it]));
    let is_moving = |rate: usize| results[rate].abs() > STEP_TOLERANCE * rates_before[rate].abs().max(1.0);
    let moving = states.filter(|it| matches!(it.kind, Kind::State(_)) && is_moving(it.results[0]));
    let note = |it: &Variable| {
        format!("`{}` keeps moving at {:.6} a second in the steady state", it.quantity.name, results[it.results[0]])
    };
    Ok(moving.map(note).collect())
}

/// The same for all that the `wanted` variables depend on.
fn solve_upstream(
    system: &CutGraph,
    wanted: Vec<usize>,
    values: &mut [f64],
    evaluate: &mut dyn FnMut(&[f64]) -> Result<Evaluation, Error>,
) -> Result<(), Error> {
    // A sampled agent that nothing drives is a source. A state that drives nothing, as the angle of a motor, may keep moving.
    let is_driven = system.downstream(system.all(|kind| matches!(kind, Kind::Input | Kind::State(_))));
    let is_upstream = system.upstream(wanted);
    let relevant = || (0..values.len()).filter(|&it| is_driven[it] && is_upstream[it]);
    let states = relevant().filter(|&it| matches!(system.variables[it].kind, Kind::State(_) | Kind::Stored(_)));
    let drives = system.upstream(states.flat_map(|it| system.sources(it)).collect());
    let is_free = |it: usize| matches!(system.variables[it].kind, Kind::State(_)) && !drives[it];
    let is_unknown = |&it: &usize| !is_free(it) && !matches!(system.variables[it].kind, Kind::Input | Kind::Opaque(_));
    let unknowns: Vec<_> = relevant().filter(is_unknown).collect();
    let inertia = |&index: &usize| match system.variables[index].kind {
        Kind::State(_) => 1.0,
        Kind::Stored(step) => step.length().as_secs_f64(),
        _ => 0.0,
    };
    let inertias = DVector::from_iterator(unknowns.len(), unknowns.iter().map(inertia));
    let start = DVector::from_iterator(unknowns.len(), unknowns.iter().map(|&it| values[it]));

    let mut problem = Problem { system, unknowns, inertias, values, evaluate };
    let first = problem.at(start)?;
    let found = problem.newton(first.clone(), &first).or_else(|worst| problem.follow_dynamics(&first).ok_or(worst));
    let found = found.map_err(|worst| {
        let name = &system.variables[problem.unknowns[worst]].quantity.name;
        Error::refusal(format_args!(
            "no steady state was found: `{name}` keeps changing; start from another instant, or linearise at one"
        ))
    })?;
    problem.at(found.unknowns).map(drop)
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

    /// It follows the path on which all residuals shrink alike, and so ends at a near solution. It fails with the index of the worst equation.
    fn newton(&mut self, mut point: Point, first: &Point) -> Result<Point, usize> {
        let (mut peaks, mut step) = (first.unknowns.abs(), DVector::zeros(first.unknowns.len()));
        for _ in 0..NEWTON_STEPS {
            let Some(next) = self.newton_step(&point) else { break };
            (step, peaks) = (next, peaks.sup(&point.unknowns.abs()));
            let (sizes, change) = (point.sizes(first), &point.jacobian * &step);
            let mut trials = (0..HALVINGS).map(|halving| 1.0 / f64::from(1 << halving));
            let mut is_linear = |share: f64| {
                let trial = self.at(&point.unknowns - &step * share).ok()?;
                let miss = relative_norm(&(&trial.residuals - &point.residuals + &change * share), &sizes);
                (miss <= CURVATURE * share * relative_norm(&change, &sizes)).then_some(trial)
            };
            // A second point on the way keeps a leap over many waves from seeming straight.
            let trusted = trials.find_map(|share| is_linear(0.38 * share).and_then(|_| is_linear(share)));
            let merit = |it: &Point| relative_norm(&it.residuals, &sizes);
            let Some(better) = trusted.filter(|trial| merit(trial) < merit(&point)) else { break };
            point = better;
        }
        // Where a state runs away, the residual vanishes and the step does not.
        let is_far = |&row: &usize| step[row].abs() > STEP_TOLERANCE * peaks[row].max(STEP_TOLERANCE * peaks.amax());
        point.worst(first).or((0..step.len()).find(is_far)).map_or(Ok(point), Err)
    }

    /// Where the equations leave a choice, it keeps each sum of states that the dynamics conserve.
    fn newton_step(&self, Point { jacobian, residuals, .. }: &Point) -> Option<DVector<f64>> {
        let (count, (scaled, rows, _)) = (residuals.len(), equilibrated(jacobian));
        let svd = Some(scaled).filter(|it| !it.is_empty())?.try_svd(true, false, f64::EPSILON, 100 * count)?;
        let (left, least) = (svd.u?, RANK * svd.singular_values.amax());
        let mut system = jacobian.clone();
        for index in (0..count).filter(|&it| svd.singular_values[it] <= least) {
            let weights = left.column(index).map(|it| if it.abs() > RANK.sqrt() { it } else { 0.0 });
            let (conserved, last) = (weights.component_mul(&rows).component_mul(&self.inertias), system.nrows());
            system = system.insert_row(last, 0.0);
            system.set_row(last, &conserved.transpose());
        }
        least_squares(&system, &residuals.clone().resize_vertically(system.nrows(), 0.0))
    }

    /// Pseudo-transient continuation, in steps over which the equations are nearly linear. Newton's method is tried on the way.
    fn follow_dynamics(&mut self, first: &Point) -> Option<Point> {
        let (mut point, mut seconds) = (first.clone(), 0.1 / first.jacobian.amax().max(1.0));
        let mut tried = DMatrix::zeros(0, 0);
        for count in 1..=TRANSIENT_STEPS {
            let step =
                least_squares(&(&point.jacobian - DMatrix::from_diagonal(&self.inertias) / seconds), &point.residuals)?;
            let (forecast, sizes) = (&point.residuals - &point.jacobian * &step, point.sizes(first));
            let allowed = 0.2 * relative_norm(&point.residuals, &sizes);
            let next = self.at(&point.unknowns - step).ok();
            match next.filter(|it| relative_norm(&(&it.residuals - &forecast), &sizes) <= allowed) {
                Some(next) => (point, seconds) = (next, (1.5 * seconds).min(1e30)),
                None => seconds /= 4.0,
            }
            if count.is_multiple_of(20) && tried != point.jacobian {
                tried.clone_from(&point.jacobian);
                if let Ok(found) = self.newton(point.clone(), first) {
                    return Some(found);
                }
            }
        }
        None
    }
}

fn relative_norm(residuals: &DVector<f64>, sizes: &DVector<f64>) -> f64 {
    residuals.zip_map(sizes, |residual, size| if size > 0.0 { residual / size } else { 0.0 }).norm()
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

/// With its rows and its columns scaled to one size, and the factors of those.
fn equilibrated(matrix: &DMatrix<f64>) -> (DMatrix<f64>, DVector<f64>, DVector<f64>) {
    let scale = |largest: f64| if largest > 0.0 { 1.0 / largest } else { 1.0 };
    let rows = DVector::from_fn(matrix.nrows(), |row, _| scale(matrix.row(row).amax()));
    let scaled = DMatrix::from_diagonal(&rows) * matrix;
    let columns = DVector::from_fn(matrix.ncols(), |column, _| scale(scaled.column(column).amax()));
    (scaled * DMatrix::from_diagonal(&columns), rows, columns)
}

/// The shortest `x` that brings `matrix · x` nearest to `side`, once the matrix is equilibrated.
fn least_squares(matrix: &DMatrix<f64>, side: &DVector<f64>) -> Option<DVector<f64>> {
    let (scaled, rows, columns) = equilibrated(matrix);
    let svd = Some(scaled).filter(|it| !it.is_empty())?.try_svd(true, true, f64::EPSILON, 100 * side.len())?;
    Some(svd.solve(&side.component_mul(&rows), RANK).ok()?.component_mul(&columns))
}

//! From the derivatives of a system that is cut open to the matrices of its linear model.

use nalgebra::DMatrix;

use super::cut_graph::{CutGraph, Evaluation, Kind};
use super::model::{LinearModel, Quantity};
use crate::error::Error;
use crate::time::{Period, Time};

/// A delay of more steps than this gets a Padé approximant, and no state for each.
const LONGEST_SHIFT: i128 = 200;

/// Each variable's result and each output as a linear function of the variables.
struct Matrices {
    variables: Vec<(Quantity, Kind)>,
    results: DMatrix<f64>,
    outputs: DMatrix<f64>,
}

/// The model of the variables that are `kept`, around the `point` at which they have these `values`.
pub(super) fn close(
    system: &CutGraph,
    kept: &[usize],
    values: &[f64],
    point: &Evaluation,
    pade_order: usize,
    mut notes: Vec<String>,
) -> Result<LinearModel, Error> {
    let describe = |&index: &usize| {
        let own = &system.variables[index];
        let value = if own.kind == Kind::Input { point.results[own.results[0]] } else { values[index] };
        (Quantity { value, ..own.quantity.clone() }, own.kind.clone())
    };
    let rows = |results: Vec<usize>| point.jacobian.select_rows(&results).select_columns(kept);
    let mut all = Matrices {
        variables: kept.iter().map(describe).collect(),
        results: rows(kept.iter().map(|&it| system.variables[it].results[0]).collect()),
        outputs: rows(system.outputs.iter().map(|it| it.1).collect()),
    };
    let outputs: Vec<_> =
        system.outputs.iter().map(|(own, result)| Quantity { value: point.results[*result], ..own.clone() }).collect();
    let named = all
        .variables
        .iter()
        .map(|it| &it.0)
        .zip(all.results.row_iter())
        .chain(outputs.iter().zip(all.outputs.row_iter()));
    if let Some((own, _)) = named.into_iter().find(|(_, row)| !row.iter().all(|it| it.is_finite())) {
        return Err(Error::refusal(format_args!("the equation of `{}` has no finite slope at this point", own.name)));
    }

    let step = all.common_step()?;
    all.substitute(|kind| *kind == Kind::Alias)?;
    let delays: Vec<_> = (0..kept.len())
        .filter_map(|it| {
            if let Kind::Delayed(delay) = all.variables[it].1 {
                Some((it, delay, step.and_then(|step| all.exact_shift(it, delay, step))))
            } else {
                None
            }
        })
        .collect();
    for (delayed, delay, shift) in delays {
        match shift.zip(step) {
            Some((count, step)) => all.add_shift(delayed, count, step),
            None => {
                notes.push(format!(
                    "the delay of `{}` stands as a Padé approximant of order {pade_order}",
                    all.variables[delayed].0.name
                ));
                all.add_pade(delayed, delay.as_secs_f64(), pade_order);
            }
        }
        all.variables[delayed].1 = Kind::Alias;
    }
    all.substitute(|kind| *kind == Kind::Alias)?;
    if let Some(step) = step {
        all.discretise(step)?;
        all.substitute(|kind| matches!(kind, Kind::Held(_)))?;
    }

    let (states, inputs) =
        (all.all(|kind| matches!(kind, Kind::State(_) | Kind::Stored(_))), all.all(|kind| *kind == Kind::Input));
    let (dynamics, named) = (all.results.select_rows(&states), |indices: &[usize]| {
        indices.iter().map(|&it| all.variables[it].0.clone()).collect()
    });
    let [a, b, c, d] = [(&dynamics, &states), (&dynamics, &inputs), (&all.outputs, &states), (&all.outputs, &inputs)]
        .map(|(rows, columns)| {
            rows.select_columns(columns).row_iter().map(|row| row.iter().map(|it| it + 0.0).collect()).collect()
        });
    Ok(LinearModel { a, b, c, d, states: named(&states), inputs: named(&inputs), outputs, step, notes })
}

impl Matrices {
    fn all(&self, is_wanted: impl Fn(&Kind) -> bool) -> Vec<usize> {
        (0..self.variables.len()).filter(|&index| is_wanted(&self.variables[index].1)).collect()
    }

    fn common_step(&self) -> Result<Option<Period>, Error> {
        let mut sampled = self.variables.iter().filter_map(|(own, kind)| {
            if let Kind::Held(step) | Kind::Stored(step) = kind { Some((&own.name, *step)) } else { None }
        });
        let Some((first, step)) = sampled.next() else { return Ok(None) };
        match sampled.find(|other| other.1 != step) {
            Some((name, other)) => Err(Error::refusal(format_args!(
                "`{first}` is sampled every {step} and `{name}` every {other}, but a linear model has one step"
            ))),
            None => Ok(Some(step)),
        }
    }

    /// Replaces each variable that `equals_result` with that, wherever it is used.
    fn substitute(&mut self, equals_result: impl Fn(&Kind) -> bool) -> Result<(), Error> {
        let gone = self.all(equals_result);
        let Some(&first) = gone.first() else { return Ok(()) };
        let mut others = self.results.select_rows(&gone);
        let closed = DMatrix::identity(gone.len(), gone.len()) - others.select_columns(&gone);
        gone.iter().for_each(|&it| others.column_mut(it).fill(0.0));
        let solution = closed.lu().solve(&others).ok_or_else(|| {
            Error::refusal(format_args!(
                "a loop near `{}` has the gain 1 with no state in it, so it has no linear model",
                self.variables[first].0.name
            ))
        })?;
        for matrix in [&mut self.results, &mut self.outputs] {
            *matrix += matrix.select_columns(&gone) * &solution;
            gone.iter().for_each(|&it| matrix.column_mut(it).fill(0.0));
        }
        Ok(())
    }

    /// Adds so many variables of one `kind` for the memory of a `delayed` one, and gives the index of the first.
    fn add_memory(&mut self, delayed: usize, count: usize, kind: &Kind) -> usize {
        let (first, own) = (self.variables.len(), self.variables[delayed].0.clone());
        self.variables
            .extend((0..count).map(|index| {
                (Quantity { name: format!("{} (delay {index})", own.name), ..own.clone() }, kind.clone())
            }));
        self.results.resize_mut(first + count, first + count, 0.0);
        self.outputs.resize_horizontally_mut(first + count, 0.0);
        first
    }

    /// A delay of whole steps is a chain of stored values, unless it both reads and drives what moves between the samples.
    fn exact_shift(&self, delayed: usize, delay: Time, step: Period) -> Option<usize> {
        let moving = self.all(|kind| matches!(kind, Kind::State(_) | Kind::Delayed(_)));
        let reads = moving.iter().any(|&it| self.results[(delayed, it)] != 0.0);
        let drives = moving.iter().any(|&it| self.results[(it, delayed)] != 0.0);
        let count = delay.ticks() / step.length().ticks().max(1);
        (delay.modulo(step.length()) == Some(Time::ZERO) && count <= LONGEST_SHIFT && !(reads && drives))
            .then_some(count as usize)
    }

    fn add_shift(&mut self, delayed: usize, count: usize, step: Period) {
        let first = self.add_memory(delayed, count, &Kind::Stored(step));
        self.results.swap_rows(first, delayed);
        (first + 1..first + count).for_each(|later| self.results[(later, later - 1)] = 1.0);
        self.results[(delayed, first + count - 1)] = 1.0;
    }

    /// The first state follows the source, and each other is the rate of the one before, times the delay.
    fn add_pade(&mut self, delayed: usize, seconds: f64, order: usize) {
        let first = self.add_memory(delayed, order, &Kind::State(usize::MAX));
        let (last, mut coefficient, highest_sign) =
            (first + order - 1, 1.0, if order.is_multiple_of(2) { 1.0 } else { -1.0 });
        let mut highest = self.results.row(delayed).into_owned();
        self.results.row_mut(delayed).fill(0.0);
        for (power, state) in (first..=last).enumerate() {
            highest[state] = -coefficient;
            self.results[(delayed, state)] = if power.is_multiple_of(2) { coefficient } else { -coefficient };
            coefficient *= (order - power) as f64 / ((2 * order - power) * (power + 1)) as f64;
            if power > 0 {
                self.results[(state - 1, state)] = 1.0 / seconds;
                self.variables[state].0.value = 0.0;
            }
        }
        let output = self.results.row(delayed) + &highest * highest_sign;
        self.results.set_row(delayed, &output);
        self.results.set_row(last, &(highest / (coefficient * seconds)));
    }

    /// Replaces each state's rate with its value a `step` later, over which all other variables hold.
    fn discretise(&mut self, step: Period) -> Result<(), Error> {
        let states = self.all(|kind| matches!(kind, Kind::State(_)));
        let mut rates = DMatrix::zeros(self.variables.len(), self.variables.len());
        states.iter().for_each(|&it| rates.set_row(it, &(self.results.row(it) * step.length().as_secs_f64())));
        let transition =
            (rates.amax() < 1e100).then(|| rates.exp()).filter(|it| it.iter().all(|entry| entry.is_finite()));
        let transition = transition
            .ok_or_else(|| Error::refusal(format_args!("the model grows beyond all bounds within a step of {step}")))?;
        states.iter().for_each(|&it| self.results.set_row(it, &transition.row(it)));
        Ok(())
    }
}

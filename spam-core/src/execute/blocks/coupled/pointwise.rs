//! Iterating an algebraic loop across a kink or at a high gain, where the Jacobian from the sub-cycle's start is of no use.
//!
//! The members are taken from point to point of the sub-cycle, and the loop is solved anew at each.

use super::rewind::Start;
use super::solver::Solver;
use crate::course::Track;
use crate::error::Error;
use crate::numeric::NODES;
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

const SWEEPS: u64 = 6;
/// A residual between the nodes of up to this many times that at the nodes is rounding, which the loop's gain has amplified.
const NOISE: f64 = 8.0;

/// The fractions of a sub-cycle at which the loop is solved: the nodes, with a point between each two.
fn fractions() -> impl Iterator<Item = f64> {
    [0.0].into_iter().chain(NODES.windows(2).flat_map(|pair| [pair[0].midpoint(pair[1]), pair[1]]))
}

impl Solver<'_> {
    /// Leaves the members at the end of `sub_cycle`. Gives its residual and its misfit, as multiples of the tolerance.
    pub(super) fn converge_pointwise(
        &mut self,
        start: &Start,
        sub_cycle: Interval,
        passes: &mut u64,
    ) -> Result<[f64; 2], Error> {
        self.restore_guesses(start);
        let first = self.latest_guesses();
        let mut courses: Vec<_> = first.iter().cloned().map(Track::new).collect();
        courses.iter_mut().for_each(|course| course.extend(sub_cycle, None));
        let (mut change, mut misfit) = (0.0, 0.0);
        for sweep in 1..=SWEEPS {
            *passes += 1;
            let rows = self.sweep(start, sub_cycle, &courses)?;
            change = self.distance(sub_cycle, &courses, &rows, 0);
            for (index, (course, guess)) in courses.iter_mut().zip(&self.group.guesses).enumerate() {
                if guess.check.is_curve() && course.latest.ty().is_continuous() {
                    course.restart(rows[rows.len() - 1][index].clone());
                    course
                        .trace(sub_cycle, rows.iter().step_by(2).map(|row| Ok(row[index].clone())))
                        .expect("no sample fails");
                }
            }
            misfit = self.distance(sub_cycle, &courses, &rows, 0).max(self.distance(sub_cycle, &courses, &rows, 1));
            if change <= 1.0 || (misfit > 1.0 && (sweep > 1 || misfit > change / 100.0)) {
                break;
            }
        }
        self.begin_pass(start)?;
        self.advance_along(&courses, sub_cycle)?;
        if change.max(misfit) > 1.0 {
            return Ok([change.max(misfit), misfit]);
        }
        let mut rows = Vec::new();
        for moment in fractions().map(|fraction| sub_cycle.moment(fraction)) {
            rows.push(
                self.group
                    .guesses
                    .iter()
                    .map(|guess| self.outcome(guess.actuator, moment))
                    .collect::<Result<_, _>>()?,
            );
        }
        let residual = self.distance(sub_cycle, &courses, &rows, 1)
            / (NOISE * self.distance(sub_cycle, &courses, &rows, 0)).max(1.0);
        Ok([residual, misfit])
    }

    /// The loop's solution at each of the fractions, where the members have followed these `courses`.
    fn sweep(&mut self, start: &Start, sub_cycle: Interval, courses: &[Track]) -> Result<Vec<Vec<Value>>, Error> {
        self.begin_pass(start)?;
        let (mut rows, mut time) = (vec![self.latest_guesses()], sub_cycle.start());
        for end in fractions().skip(1).map(|fraction| sub_cycle.at(fraction).min(sub_cycle.end() - Time::TICK)) {
            if end > time {
                self.advance_along(courses, Interval::new(std::mem::replace(&mut time, end), end))?;
                self.agree_at(end)?;
            }
            rows.push(self.latest_guesses());
        }
        Ok(rows)
    }

    fn begin_pass(&mut self, start: &Start) -> Result<(), Error> {
        self.restore_guesses(start);
        self.rewind(start)
    }

    fn advance_along(&mut self, courses: &[Track], sub_cycle: Interval) -> Result<(), Error> {
        for (guess, course) in self.group.guesses.iter().zip(courses) {
            self.state.signals.guess_mut(guess.actuator).append(course, sub_cycle, Time::ZERO);
        }
        self.prepare(sub_cycle)?;
        self.advance(sub_cycle)
    }

    fn latest_guesses(&self) -> Vec<Value> {
        self.group.guesses.iter().map(|guess| self.state.signals.guess(guess.actuator).latest.clone()).collect()
    }

    /// How far the `courses` are from every other of the `rows`, from that of index `first` on.
    fn distance(&self, sub_cycle: Interval, courses: &[Track], rows: &[Vec<Value>], first: usize) -> f64 {
        let at = |moment: Moment| courses.iter().map(|course| course.value(moment)).collect::<Vec<_>>();
        let each = fractions().zip(rows).skip(first).step_by(2);
        each.map(|(fraction, row)| self.largest_error(&at(sub_cycle.moment(fraction)), row)).fold(0.0, f64::max)
    }
}

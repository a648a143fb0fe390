//! Several courses as one polynomial each, so that they can be bounded and differentiated.

use serde::{Deserialize, Serialize};

use crate::numeric::{NODES, Polynomial, largest};
use crate::storage::clone_by_field;
use crate::tape::Piece;
use crate::time::{Interval, Moment, Time};

/// A piece of this many seconds is not split further, since it must hold an unmarked jump.
const SHORTEST: f64 = 1e-13;
/// In seconds: the first piece of a course that has no end in sight.
const FIRST_REACH: f64 = 1e-3;
/// Where a fit is checked.
const PROBES: [f64; 2] = [0.29, 0.52];
/// A misfit that halving hardly reduces comes from the joints of another solver's steps. Up to this many times the fidelity,
/// it is accepted.
const JOINTS: f64 = 100.0;

/// In a piece of this share of the time, the rounding of that time lets a jump pass for a joint.
const BLURRED: f64 = 1e-11;

/// An unmarked jump is noise if it follows another at once, or is this share of the peak, or is this small and one of many.
const NOISE_SHARE: f64 = 1e-6;
const SMALL_NOISE: f64 = 1e-12;
const MANY_MISSES: u32 = 16;
/// This share of what a course has further ahead counts towards its peak.
const AHEAD: f64 = 1e-3;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) interval: Interval,
    /// These three are by course.
    polynomials: Vec<Polynomial>,
    pub(crate) ends: Vec<f64>,
    peaks: Vec<f64>,
    /// In seconds: the length to try next, or zero for all that there is.
    reach: f64,
    /// How many pieces have missed the fidelity at the shortest length, and whether the last one has.
    miss_count: u32,
    misses_fidelity: bool,
}

clone_by_field!(Segment { interval, polynomials, ends, peaks, reach, miss_count, misses_fidelity });

/// A course that may vary between its marks.
#[derive(Clone, Copy)]
pub(crate) struct Varying {
    pub(crate) index: usize,
    pub(crate) fit: Fit,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fit {
    /// It must be constant.
    Discrete,
    Value,
    /// Its slope must be as close as its value.
    Slope,
}

/// Working space for fitting.
#[derive(Default)]
pub(crate) struct Samples {
    row: Vec<f64>,
    /// By varying course.
    columns: Vec<[f64; 8]>,
}

impl Segment {
    pub(crate) fn new(values: Vec<f64>) -> Self {
        let count = values.len();
        Self {
            polynomials: vec![Polynomial::default(); count],
            ends: values,
            peaks: vec![0.0; count],
            ..Self::default()
        }
    }

    /// Forgets all, and starts from these `values`.
    pub(crate) fn begin(&mut self, values: &[f64]) {
        self.ends.copy_from_slice(values);
        self.peaks.fill(0.0);
        (self.reach, self.miss_count, self.misses_fidelity) = (0.0, 0, false);
    }

    /// Whether one that was stored has so many courses.
    pub(crate) fn fits(&self, count: usize) -> bool {
        [self.polynomials.len(), self.ends.len(), self.peaks.len()] == [count; 3]
    }

    pub(crate) fn piece(&self) -> Piece<'_> {
        Piece { interval: self.interval, polynomials: &self.polynomials, ends: &self.ends }
    }

    /// By course: its largest magnitude so far.
    pub(crate) fn peaks(&self) -> &[f64] {
        &self.peaks
    }

    /// Holds the `ends` over `interval`.
    pub(crate) fn hold(&mut self, interval: Interval) {
        self.interval = interval;
        for ((polynomial, peak), &value) in self.polynomials.iter_mut().zip(&mut self.peaks).zip(&self.ends) {
            (*polynomial, *peak) = (Polynomial::line(value, value), peak.max(value.abs()));
        }
    }

    /// Ends it at an earlier `time`.
    pub(crate) fn shorten(&mut self, time: Time) {
        let fraction = self.piece().fraction(time);
        for (polynomial, end) in self.polynomials.iter_mut().zip(&mut self.ends) {
            *end = polynomial.at(fraction);
            // At its very start, its slopes are kept over the tick before.
            *polynomial =
                polynomial.stretched(fraction.max(Time::TICK.over(self.interval.end() - self.interval.start())));
        }
        self.interval = Interval::new(self.interval.start().min(time - Time::TICK), time);
    }

    /// Whether one of the courses has a jump, if they go from the values `before` an instant to those `after` it.
    pub(crate) fn jumps_between(&self, before: &[f64], after: &[f64]) -> bool {
        /// The least jump, as a share of the peak.
        const LEAST: f64 = 1e-6;
        before.iter().zip(after).zip(self.peaks()).any(|((old, new), peak)| (new - old).abs() > LEAST * peak)
    }

    /// Goes on from `time` with the `ends` as values, and with the slopes that the courses have there.
    pub(crate) fn extrapolate(&mut self, time: Time) {
        let (fraction, seconds) = (self.piece().fraction(time), self.interval.seconds());
        for (polynomial, &value) in self.polynomials.iter_mut().zip(&self.ends) {
            let slope = polynomial.derivative(seconds);
            let (slope, bend) = (slope.at(fraction), slope.derivative(seconds).at(fraction));
            *polynomial = Polynomial([value, slope, bend / 2.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        }
        self.interval = Interval::new(time, time + Time::from_secs(1));
    }

    /// Fits as much of `whole` as one polynomial each can, to the relative `fidelity`. The `ends` must hold the values at its start.
    /// `read` gives at least the `varying` ones at any moment.
    pub(crate) fn fit<E>(
        &mut self,
        whole: Interval,
        varying: &[Varying],
        fidelity: f64,
        samples: &mut Samples,
        mut read: impl FnMut(Moment, &mut [f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let last = self.interval.seconds();
        self.hold(whole);
        if varying.is_empty() {
            return Ok(());
        }
        samples.row.clone_from(&self.ends);
        samples.columns.clear();
        samples.columns.extend(varying.iter().map(|it| [self.ends[it.index]; 8]));
        let mut length = match self.reach {
            reach if reach > 0.0 => reach,
            _ if whole.end() == Time::FOREVER => last.clamp(FIRST_REACH, 1.0),
            _ => f64::INFINITY,
        };
        let mut before = f64::INFINITY;
        let misses_fidelity = loop {
            let is_rest = 1.5 * length >= whole.seconds();
            self.interval = Interval::new(
                whole.start(),
                if is_rest { whole.end() } else { whole.start().after(length.max(SHORTEST / 2.0)) },
            );
            let is_shortest = self.interval.seconds() < SHORTEST;
            match self.try_piece(varying, fidelity, samples, &mut read) {
                Ok(misfit) if misfit <= 1.0 => break false,
                Ok(misfit) if misfit <= JOINTS && misfit > before / 8.0 => {
                    break self.interval.seconds() < BLURRED * whole.start().as_secs_f64().abs();
                }
                Ok(_) if is_shortest => break true,
                Ok(misfit) => before = misfit,
                Err(failure) if is_shortest => return Err(failure),
                Err(_) => {}
            }
            length = self.interval.seconds() / 2.0;
        };
        if misses_fidelity {
            self.allow_for_noise(varying, fidelity, samples);
        }
        if self.interval.seconds() < SHORTEST.max(BLURRED * whole.start().as_secs_f64().abs()) {
            self.flatten_jumps(varying, samples);
        }
        self.misses_fidelity = misses_fidelity;
        self.reach = if self.interval.end() == whole.end() { 0.0 } else { 2.0 * self.interval.seconds() };
        for (it, column) in varying.iter().zip(&samples.columns) {
            self.ends[it.index] = if it.fit == Fit::Discrete { column[0] } else { column[7] };
            self.peaks[it.index] = self.peaks[it.index].max(largest(*column));
        }
        Ok(())
    }

    /// For a piece so short that a large change in it is an unmarked jump, which has no slope.
    fn flatten_jumps(&mut self, varying: &[Varying], samples: &Samples) {
        for (it, column) in varying.iter().zip(&samples.columns).filter(|(it, _)| it.fit == Fit::Slope) {
            if (column[7] - column[0]).abs() > NOISE_SHARE * self.peaks[it.index].max(largest(*column)) {
                self.polynomials[it.index] = Polynomial::line(column[0], column[0]);
            }
        }
    }

    /// After a piece that missed the fidelity at the shortest length. If that is noise and no jump, the peak is raised until the fidelity
    /// covers it.
    fn allow_for_noise(&mut self, varying: &[Varying], fidelity: f64, samples: &Samples) {
        self.miss_count = self.miss_count.saturating_add(1);
        for (it, column) in varying.iter().zip(&samples.columns).filter(|(it, _)| it.fit != Fit::Discrete) {
            let (line, peak) = (Polynomial::line(column[0], column[7]), &mut self.peaks[it.index]);
            let bend = largest(column.iter().zip(NODES).map(|(value, node)| value - line.at(node)));
            if self.misses_fidelity
                || bend <= NOISE_SHARE * *peak
                || (self.miss_count > MANY_MISSES && bend <= SMALL_NOISE)
            {
                *peak = peak.max(8.0 * bend / fidelity);
            }
        }
    }

    /// Fits its interval, and gives the worst misfit as a multiple of what is allowed.
    fn try_piece<E>(
        &mut self,
        varying: &[Varying],
        fidelity: f64,
        Samples { row, columns }: &mut Samples,
        read: &mut impl FnMut(Moment, &mut [f64]) -> Result<(), E>,
    ) -> Result<f64, E> {
        let (piece, seconds) = (self.interval, self.interval.seconds());
        // The instants are whole ticks, so they lie a little off the nodes.
        let mut points = NODES;
        for node in 1..8 {
            let moment = piece.moment(NODES[node]);
            read(moment, row)?;
            points[node] = piece.fraction(moment.time());
            columns.iter_mut().zip(varying).for_each(|(column, it)| column[node] = row[it.index]);
        }
        let rounding = |column: &[f64; 8]| {
            let time = 4.0 * f64::EPSILON * piece.start().as_secs_f64().abs();
            8.0 * f64::EPSILON * largest(*column) + time * largest(column.map(|it| it - column[0])) / seconds
        };
        let mut worst = 0.0f64;
        for (column, it) in columns.iter().zip(varying) {
            self.peaks[it.index] = self.peaks[it.index].max(AHEAD * largest(*column));
            let line = Polynomial::line(column[0], if it.fit == Fit::Discrete { column[0] } else { column[7] });
            let bend = largest(column.iter().zip(points).map(|(value, point)| value - line.at(point)));
            self.polynomials[it.index] = match it.fit {
                Fit::Discrete if bend > 0.0 => {
                    worst = f64::INFINITY;
                    line
                }
                _ if bend <= rounding(column) || seconds < SHORTEST => line,
                _ => Polynomial::through(&points, *column),
            };
        }
        for moment in PROBES.map(|probe| piece.moment(probe)) {
            read(moment, row)?;
            for (column, it) in columns.iter().zip(varying) {
                let misfit = (row[it.index] - self.polynomials[it.index].at(piece.fraction(moment.time()))).abs();
                let share = if it.fit == Fit::Slope { seconds.min(1.0) } else { 1.0 };
                let allowed = share * fidelity * self.peaks[it.index].max(largest(*column)) + 4.0 * rounding(column);
                worst = worst.max(misfit / allowed.max(f64::MIN_POSITIVE.sqrt()));
            }
        }
        Ok(worst)
    }
}

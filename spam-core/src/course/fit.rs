//! Fitting polynomials to a course that can only be read point by point.

use super::locate::locate;
use super::track::Track;
use crate::error::AgentError;
use crate::numeric::{NODES, largest};
use crate::time::{Interval, Moment};
use crate::value::Value;

/// A piece of this many seconds is not split further, since it must hold an unmarked jump.
const SHORTEST: f64 = 1e-13;
/// A course with more unmarked jumps than this between two marks is taken for noise.
const MOST_JUMPS: u32 = 10_000;
/// A miss that halving does not shrink is the course's own rounding, if it is at most this many times what is allowed.
const MOST_NOISE: f64 = 1e3;

/// Adds pieces to `track` that fit a course over an `interval` in which it has no marks, to the relative `fidelity`.
pub(crate) fn fit(
    track: &mut Track,
    interval: Interval,
    nominal: f64,
    fidelity: f64,
    read: &mut impl FnMut(Moment) -> Result<Value, AgentError>,
) -> Result<(), AgentError> {
    if !track.latest.ty().is_continuous() {
        let mut start = interval.start();
        locate(interval, &mut |time| read(Moment::at(time)), &mut |time, value: &Value| {
            if let Some(held) = Interval::new(start, time).clip(interval) {
                track.extend(held, None);
            }
            (start, track.latest) = (time, value.clone());
            Ok(())
        })?;
        track.extend(Interval::new(start, interval.end()), None);
        return Ok(());
    }
    let (mut start, mut reach, mut jumps) = (interval.start(), interval.seconds(), 0);
    let (mut noise, mut miss_of_double) = (1.0, f64::INFINITY);
    while start < interval.end() {
        let is_rest = 1.5 * reach >= (interval.end() - start).as_secs_f64();
        let piece = Interval::new(start, if is_rest { interval.end() } else { start.after(reach) });
        let mut at = |fraction| read(piece.moment(fraction));
        let samples = NODES.map(&mut at);
        track.trace(piece, samples.iter().cloned())?;
        let [first, .., last] = samples;
        let (first, last) = (first?, last?);
        let changes = first.components().iter().zip(last.components()).map(|(a, b)| (a - b).abs());
        // Rounding of the sample times adds an error in proportion to the slope.
        let jitter = changes.fold(0.0, f64::max) / piece.seconds() * start.rounding();
        let share =
            |(a, b): (&f64, &f64)| (a - b).abs() / (fidelity * (nominal + a.abs()) + jitter + f64::MIN_POSITIVE);
        let mut miss = 0.0;
        for fraction in [0.11, 0.5, 0.9] {
            let (true_value, kept) = (at(fraction)?, track.value(Moment::at(piece.at(fraction))));
            let shares = true_value.components().iter().zip(kept.components()).map(share);
            miss = largest(shares.chain([miss]));
        }
        if miss > noise && (miss_of_double / 2.0..=MOST_NOISE).contains(&miss) {
            noise = (4.0 * miss).min(MOST_NOISE);
        }
        let meets = miss <= noise;
        miss_of_double = if meets { f64::INFINITY } else { miss };
        if meets || piece.seconds() < SHORTEST {
            jumps += u32::from(!meets);
            (start, reach, track.latest) = (piece.end(), 2.0 * piece.seconds(), last);
        } else {
            track.drop_last();
            reach = piece.seconds() / 2.0;
        }
        if track.is_full() || jumps > MOST_JUMPS {
            return Err(AgentError::new("its course varies too fast to be fitted").at(start));
        }
    }
    Ok(())
}

//! Finding where a discrete course changes, if it can only be read point by point.

use crate::time::{Interval, Time};

/// How many parts an interval is probed in. A change that is undone within one part goes unseen.
const PROBES: u8 = 4;

/// Calls `found` with the start of `interval` and with the tick of each change, and with the value from there on.
pub(crate) fn locate<T: PartialEq, E>(
    interval: Interval,
    probe: &mut impl FnMut(Time) -> Result<T, E>,
    found: &mut impl FnMut(Time, &T) -> Result<(), E>,
) -> Result<(), E> {
    let (mut time, mut value) = (interval.start(), probe(interval.start())?);
    found(time, &value)?;
    for part in 1..=PROBES {
        let end = interval.at(f64::from(part) / f64::from(PROBES)).min(interval.end() - Time::TICK);
        let at_end = probe(end)?;
        while value != at_end && time < end {
            let mut changed = end;
            while changed - time > Time::TICK {
                let middle = time.halfway_to(changed);
                if probe(middle)? == value { time = middle } else { changed = middle }
            }
            (time, value) = (changed, probe(changed)?);
            found(time, &value)?;
        }
        time = end;
    }
    Ok(())
}

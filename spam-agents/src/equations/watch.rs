//! What an ODE's solver has to stop for: events, and changes of discrete outputs.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Events, Formula, Step, Time, Value};

use super::compiled::Compiled;

/// How many parts a piece is scanned in, for a change of sign.
const SCAN: u32 = 32;

pub(super) struct Watch {
    pub(super) subject: Subject,
    /// A smooth function at whose zeros it may change, if there is one.
    pub(super) difference: Option<Formula>,
}

#[derive(Clone, Copy)]
pub(super) enum Subject {
    Event(usize),
    /// By its slot.
    Output(usize),
}

impl Watch {
    pub(super) fn all(compiled: &Compiled) -> Vec<Self> {
        let events =
            compiled.events.iter().enumerate().map(|(index, event)| (Subject::Event(index), Some(&event.when)));
        let discrete = compiled.outputs.clone().filter(|&slot| !compiled.samples[slot].ty().is_continuous());
        let subjects = events.chain(discrete.map(|slot| (Subject::Output(slot), compiled.formula_of(slot))));
        let each = |(subject, formula): (Subject, Option<&Formula>)| {
            let differences = formula.map(Formula::differences).unwrap_or_default();
            let unwatched = differences.is_empty().then_some(None);
            differences.into_iter().map(Some).chain(unwatched).map(move |difference| Self { subject, difference })
        };
        subjects.flat_map(each).collect()
    }
}

/// The fractions of a piece at which a function with these samples may have the other sign: after
/// each zero, and at each turn towards zero.
pub(super) fn sign_changes(samples: &[Value; 8], found: &mut Vec<f64>) {
    let at = |fraction: f64| Step::interpolate(samples, fraction).components()[0];
    let scan: [f64; SCAN as usize + 1] = std::array::from_fn(|index| at(index as f64 / f64::from(SCAN)));
    for index in 0..scan.len() {
        let (before, here, after) = (scan[index.saturating_sub(1)], scan[index], scan[(index + 1).min(scan.len() - 1)]);
        if (before < 0.0) != (here < 0.0) {
            found.push(index as f64 / f64::from(SCAN));
        } else if here.abs() <= before.abs().min(after.abs()).min((here - before).abs().max((here - after).abs())) {
            let [mut low, mut high] = [-1.0, 1.0].map(|side| ((index as f64 + side) / f64::from(SCAN)).clamp(0.0, 1.0));
            for _ in 0..40 {
                let third = (high - low) / 3.0;
                if (at(low + third) - at(high - third)) * here < 0.0 { high -= third } else { low += third }
            }
            found.push(low);
        }
    }
}

/// One event's past.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Occurrences {
    pub(super) sent: Events<f64>,
    /// Whether its condition was false when last seen. One that is true at the start has not turned true.
    pub(super) is_armed: bool,
    count: u64,
    /// When it last happened, and how long that was after the time before.
    last: Option<(Time, f64)>,
    /// How many times in a row that gap has shrunk, and how many times it was tiny.
    shrinking: u32,
    tiny: u32,
    longest: f64,
}

impl Occurrences {
    pub(super) fn happen(&mut self, name: &str, time: Time) -> Result<(), AgentError> {
        let (gap, earlier) =
            self.last.map_or((f64::MAX, f64::MAX), |(last, earlier)| ((time - last).as_secs_f64(), earlier));
        self.shrinking = if gap < earlier { self.shrinking + 1 } else { 0 };
        self.longest = if self.last.is_some() { self.longest.max(gap) } else { 0.0 };
        self.tiny = if gap < 1e-7 { self.tiny + 1 } else { 0 };
        if (self.shrinking >= 4 && gap < 1e-6) || self.tiny > 10_000 {
            return Err(pile_up(name, gap, time));
        }
        (self.count, self.last) = (self.count + 1, Some((time, gap)));
        self.sent.push(time, self.count as f64);
        Ok(())
    }

    /// For a condition that has stayed true since its last reset. After ever shorter gaps, that means a
    /// next one too short to find, as where a ball's last hop is lost in rounding and it falls through the floor.
    pub(super) fn check_still_true(&self, name: &str, time: Time) -> Result<(), AgentError> {
        match self.last {
            Some((last, gap)) if gap < 1e-3f64.min(self.longest / 100.0) && (time - last).as_secs_f64() > 2.0 * gap => {
                Err(pile_up(name, gap, last))
            }
            _ => Ok(()),
        }
    }
}

fn pile_up(name: &str, gap: f64, time: Time) -> AgentError {
    AgentError::new(format_args!("its event `{name}` piles up without end: it last came after {gap:.1e} s")).at(time)
}

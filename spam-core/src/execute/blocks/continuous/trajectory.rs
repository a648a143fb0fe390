//! All of a system that lasts from cycle to cycle, as plain data.

use serde::{Deserialize, Serialize};

use crate::course::Segment;
use crate::integrate::Solution;
use crate::storage::clone_by_field;
use crate::tape::{Courses, Crossing, Piece, Surface};
use crate::time::Time;
use crate::value::Value;

/// The solver may be ahead of the run. Nothing that it has found there has had any effect yet.
///
/// Checkpoints hold it, so a change to it or to its parts needs a new number for the layout of their solvers.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trajectory {
    /// The time that the members have reached.
    pub(super) time: Time,
    /// The solver's last step holds up to here.
    pub(super) valid_until: Time,
    /// Why it has to restart there, if it has.
    pub(super) pending: Option<Cause>,
    /// The actuators that its equations take to have outside writers.
    pub(super) claimed: Vec<u32>,
    /// The digest of the tape that its numbers refer to.
    pub(super) code: u64,
    pub(super) solution: Solution,
    pub(super) imports: ImportCourses,
    pub(super) unknowns: Unknowns,
    pub(super) switches: Switches,
    pub(super) events: Events,
    /// How many steps in a row were so short that the run could never end.
    pub(super) tiny_steps: u32,
}

clone_by_field!(Trajectory {
    time,
    valid_until,
    pending,
    claimed,
    code,
    solution,
    imports,
    unknowns,
    switches,
    events,
    tiny_steps
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Cause {
    /// The run has started, or something was changed from outside.
    Outside,
    Crossing(Crossing),
    /// The imports' polynomials end, or a member has asked for it.
    Limit,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ImportCourses {
    pub(super) segment: Segment,
    /// Up to where that holds.
    pub(super) until: Time,
    /// The next mark of the imports that are known for all time, with its order.
    pub(super) known_mark: (Time, u8),
    pub(super) boxed: Vec<Value>,
}

clone_by_field!(ImportCourses { segment, until, known_mark, boxed });

/// All are by unknown of the algebraic loops.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Unknowns {
    /// At the start and at the end of the solver's last step.
    pub(super) from: Vec<f64>,
    pub(super) to: Vec<f64>,
    pub(super) peaks: Vec<f64>,
}

clone_by_field!(Unknowns { from, to, peaks });

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Switches {
    /// These three are by switch.
    pub(super) modes: Vec<f64>,
    /// How far each mode may overrun its range.
    pub(super) bands: Vec<f64>,
    pub(super) histories: Vec<History>,
    /// The surfaces that the state slides along, and their parameters.
    pub(super) sliding: Vec<Surface>,
    pub(super) parameters: Vec<f64>,
}

clone_by_field!(Switches { modes, bands, histories, sliding, parameters });

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct History {
    pub(super) crossed_at: Time,
    /// How far its argument has been from the edge since then.
    pub(super) excursion: f64,
    /// How many crossings in a row had no excursion beyond the tolerance.
    pub(super) chatters: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Events {
    /// The flags that the members have last been told of, or nothing before the first time.
    pub(super) flags: Vec<bool>,
    /// Each member that has asked for a restart, by index, with the time.
    pub(super) requests: Vec<(usize, Time)>,
    /// When code last changed its states at a switch, how long that was after the time before, and how often that gap has shrunk.
    pub(super) last_change: Option<(Time, f64, u32)>,
}

clone_by_field!(Events { flags, requests, last_change });

impl Trajectory {
    /// The time that the members have reached.
    pub(crate) fn time(&self) -> Time {
        self.time
    }

    #[inline]
    pub(super) fn courses(&self) -> Courses<'_> {
        let Solution { step, courses, end, .. } = &self.solution;
        let states = Piece { interval: *step, polynomials: courses, ends: end };
        Courses { states, imports: self.imports.segment.piece(), unknowns: [&self.unknowns.from, &self.unknowns.to] }
    }

    /// Whether the solver stands at the members' time, and is to restart there.
    pub(super) fn awaits_restart(&self) -> bool {
        self.time == self.valid_until && self.pending.is_some()
    }

    pub(super) fn next_request(&self) -> Time {
        self.events.requests.iter().map(|request| request.1).min().unwrap_or(Time::FOREVER)
    }
}

//! What `spam run` waits for before each cycle.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use spam_agents::network::{Conductor, Cue};
use spam_core::{AgentError, Simulation, Time};

use crate::conductor::{HASTE, PATIENCE};

/// The longest sleep, so that an interrupt is noticed; and how often a scene that has not started asks again.
const NAP: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_millis(5);

/// What it waits for is told once it has been so for this long.
const STEADY: Duration = Duration::from_millis(200);

pub(super) enum Pace {
    Free,
    /// By the wall clock, from this instant, at which the run had this time.
    Wall(Instant, Time),
    /// By the time that it shares with other processes.
    Shared {
        conductor: Box<dyn Conductor>,
        waiting: Waiting,
    },
}

/// For what, since when, and whether that has been told.
pub(super) struct Waiting(String, Instant, bool);

impl Pace {
    pub(super) fn new(conductor: Option<Box<dyn Conductor>>, realtime: bool, start: Time) -> Self {
        let now = Instant::now();
        match conductor {
            Some(conductor) => Self::Shared { conductor, waiting: Waiting(String::new(), now, true) },
            None if realtime => Self::Wall(now, start),
            None => Self::Free,
        }
    }

    /// Says whether the next cycle is due. If not, it has slept for a moment.
    pub(super) fn is_due(&mut self, simulation: &mut Simulation) -> Result<bool, AgentError> {
        let clock = simulation.clock();
        let due = match self {
            Self::Free => return Ok(true),
            Self::Wall(began, first) => Some(first.after(began.elapsed().as_secs_f64())),
            Self::Shared { conductor, waiting } => match conductor.cue(simulation)? {
                Cue::RunTo(due) => Some(due),
                cue => {
                    if let Cue::Wait(reason) = cue {
                        waiting.tell(reason);
                    }
                    None
                }
            },
        };
        let early = due.map_or(POLL.as_secs_f64(), |due| (clock.cycle_end(simulation.time()) - due).as_secs_f64());
        if early > 0.0 {
            std::thread::sleep(Duration::from_secs_f64(early.min(NAP.as_secs_f64())));
        }
        Ok(early <= 0.0)
    }

    /// For before the last row. An interrupt leaves less time.
    pub(super) fn finish(&mut self, simulation: &mut Simulation, is_interrupted: bool) -> Result<(), AgentError> {
        let Self::Shared { conductor, .. } = self else { return Ok(()) };
        conductor.finish(simulation, if is_interrupted { HASTE } else { PATIENCE })
    }

    pub(super) fn warnings(&mut self) -> Vec<String> {
        if let Self::Shared { conductor, .. } = self { conductor.take_warnings() } else { Vec::new() }
    }
}

impl Waiting {
    fn tell(&mut self, reason: String) {
        if reason != self.0 {
            *self = Self(reason, Instant::now(), false);
        } else if self.1.elapsed() >= STEADY && !std::mem::replace(&mut self.2, true) {
            writeln!(io::stderr(), "Waiting for {reason}.").ok();
        }
    }
}

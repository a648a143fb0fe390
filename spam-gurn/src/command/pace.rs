//! What `spam run` waits for before each cycle.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use spam_agents::network::{Conductor, Cue};
use spam_core::{AgentError, Simulation, Time};

use crate::shared_time::{FINISH_TIMEOUT, INTERRUPT_TIMEOUT};

/// The longest sleep, so that an interrupt is noticed; and how often a scene that has not started asks again.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);
const POLL: Duration = Duration::from_millis(5);

/// The reason for a wait is printed once it has stayed the same for this long.
const NOTICE_DELAY: Duration = Duration::from_millis(200);

pub(super) enum Pacing {
    Free,
    /// By the wall clock. The run was at `first` when that showed `began`.
    Wall {
        began: Instant,
        first: Time,
    },
    /// By the time that it shares with other processes.
    Shared {
        conductor: Box<dyn Conductor>,
        waiting: Waiting,
    },
}

/// Why shared time has not started.
pub(super) struct Waiting {
    reason: String,
    since: Instant,
    is_announced: bool,
}

impl Pacing {
    pub(super) fn new(conductor: Option<Box<dyn Conductor>>, realtime: bool, start: Time) -> Self {
        let now = Instant::now();
        match conductor {
            Some(conductor) => {
                Self::Shared { conductor, waiting: Waiting { reason: String::new(), since: now, is_announced: true } }
            }
            None if realtime => Self::Wall { began: now, first: start },
            None => Self::Free,
        }
    }

    /// Says whether the next cycle is due. If not, it has slept for a moment.
    pub(super) fn is_due(&mut self, simulation: &mut Simulation) -> Result<bool, AgentError> {
        let clock = simulation.clock();
        let due = match self {
            Self::Free => return Ok(true),
            Self::Wall { began, first } => Some(first.after(began.elapsed().as_secs_f64())),
            Self::Shared { conductor, waiting } => match conductor.cue(simulation)? {
                Cue::RunTo(due) => Some(due),
                cue => {
                    if let Cue::Wait(reason) = cue {
                        waiting.announce(reason);
                    }
                    None
                }
            },
        };
        let early = due.map_or(POLL.as_secs_f64(), |due| (clock.cycle_end(simulation.time()) - due).as_secs_f64());
        if early > 0.0 {
            std::thread::sleep(Duration::from_secs_f64(early.min(LONGEST_SLEEP.as_secs_f64())));
        }
        Ok(early <= 0.0)
    }

    /// Lets hosts confirm their last events, before the last row is written. An interrupt leaves them less time.
    pub(super) fn finish(&mut self, simulation: &mut Simulation, is_interrupted: bool) -> Result<(), AgentError> {
        let Self::Shared { conductor, .. } = self else { return Ok(()) };
        conductor.finish(simulation, if is_interrupted { INTERRUPT_TIMEOUT } else { FINISH_TIMEOUT })
    }

    pub(super) fn warnings(&mut self) -> Vec<String> {
        if let Self::Shared { conductor, .. } = self { conductor.take_warnings() } else { Vec::new() }
    }
}

impl Waiting {
    fn announce(&mut self, reason: String) {
        if reason != self.reason {
            *self = Self { reason, since: Instant::now(), is_announced: false };
        } else if self.since.elapsed() >= NOTICE_DELAY && !self.is_announced {
            self.is_announced = true;
            writeln!(io::stderr(), "Waiting for {reason}.").ok();
        }
    }
}

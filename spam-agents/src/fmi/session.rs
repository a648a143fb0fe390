//! A running FMU: which call follows which.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Interval, Step, Time};

use super::batches::OutputBatches;
use super::courses::Courses;
use super::error::FmuResult;
use super::inputs::{Changes, Inputs};
use super::native::{Instance, StepOutcome};
use super::terminals::Bindings;
use super::{Capabilities, FmuError};

/// An event that takes more rounds, or more events than this with no time between them, is taken never to end.
const ROUNDS: usize = 1000;

/// The FMU's times are rounded. A time within this share of a step from the step's start or end counts as that instant.
const SLACK: f64 = 1e-9;

pub(super) struct Session {
    pub(super) instance: Instance,
    pub(super) can: Capabilities,
    pub(super) phase: Phase,
    pub(super) bindings: Bindings,
    pub(super) inputs: Inputs,
    pub(super) courses: Courses,
    pub(super) uses: Uses,
    /// Whether a step needs nothing but the call, since there are no courses, events or early returns.
    pub(super) is_plain: bool,
}

/// The bindings that the graph uses.
pub(super) struct Uses {
    pub(super) inputs: Vec<usize>,
    pub(super) outputs: Vec<usize>,
    /// The outputs that can be got during initialisation, those that can change afterwards, and those that follow inputs.
    pub(super) initial: OutputBatches,
    pub(super) changing: OutputBatches,
    pub(super) following: OutputBatches,
    /// The outputs to read straight after a step, or `None` for all that can change. The others follow a linked input,
    /// and would be read again as soon as it is set. Until then they hold, as the input does.
    pub(super) after_step: Option<OutputBatches>,
}

/// What is known of the FMU beside its own state.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Phase {
    pub(super) mode: Mode,
    next_event: Option<Time>,
    /// Whether the outputs that follow inputs have yet to be read since the last step.
    is_behind: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Mode {
    #[default]
    Initialisation,
    /// Since something was set, its discrete states may be due for an update.
    Event {
        is_due: bool,
    },
    Step,
    /// It has asked to terminate, and its outputs hold.
    Ended,
}

impl Session {
    /// Ends the initialisation.
    pub(super) fn exit_initialisation(&mut self) -> FmuResult<()> {
        self.settle()?;
        self.instance.exit_initialisation()?;
        self.phase.mode = if self.can.event_mode { Mode::Event { is_due: true } } else { Mode::Step };
        self.phase.resolve(&self.instance)?;
        OutputBatches::of(&self.bindings, self.uses.outputs.iter().copied())
            .take(&self.instance, &mut self.bindings)?;
        // Some FMUs put their inputs back to their start values as they initialise.
        self.inputs.forget(|pin| self.uses.inputs.binary_search(&self.bindings.index_of(pin)).is_ok());
        Ok(())
    }

    /// Has the outputs follow the inputs. What no output follows waits for the step, so that it is sent only once.
    #[inline(always)]
    pub(super) fn settle(&mut self) -> FmuResult<()> {
        let changes = self.inputs.changes(&mut self.bindings);
        match self.phase.mode {
            Mode::Initialisation => self.initialise(),
            Mode::Event { .. } | Mode::Step if changes.followed || self.phase.is_behind => {
                if changes.followed {
                    self.deliver(changes, true)?;
                }
                self.phase.is_behind = false;
                self.uses.following.take(&self.instance, &mut self.bindings)
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn initialise(&mut self) -> FmuResult<()> {
        self.inputs.send(&self.instance, &self.bindings, false)?;
        self.uses.initial.take(&self.instance, &mut self.bindings)
    }

    /// Reads one binding that the graph does not use.
    pub(super) fn fetch(&mut self, binding: usize, follows: bool) -> FmuResult<()> {
        let changes = self.inputs.changes(&mut self.bindings);
        if follows && changes.any && self.phase.mode != Mode::Ended {
            self.deliver(changes, true)?;
        }
        OutputBatches::of(&self.bindings, [binding]).take(&self.instance, &mut self.bindings)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        // An agent settles before each step.
        let changes = self.inputs.pending;
        if changes.any && self.phase.mode != Mode::Ended {
            self.deliver(changes, false)?;
        }
        if self.is_plain && self.phase.mode == Mode::Step {
            let StepOutcome { early, terminates, .. } = self.instance.step(step.start_seconds(), step.seconds())?;
            if terminates {
                self.phase.mode = Mode::Ended;
                step.end_run_at(reached(early, step.interval(), slack(step, step.start())));
            }
            let after_step = self.uses.after_step.as_mut().filter(|_| self.phase.mode == Mode::Step);
            self.phase.is_behind = after_step.is_some();
            after_step.unwrap_or(&mut self.uses.changing).take(&self.instance, &mut self.bindings)?;
        } else {
            self.advance_in_parts(step)?;
        }
        Ok(())
    }

    /// Sends the inputs. Where there is an event mode, a discrete change is an event, and only there may a get follow a set.
    #[inline(always)]
    fn deliver(&mut self, changes: Changes, will_get: bool) -> FmuResult<()> {
        if self.can.event_mode && (changes.discrete || will_get || self.phase.mode != Mode::Step) {
            self.phase.enter_event(&self.instance)?;
        }
        self.inputs.send(&self.instance, &self.bindings, true)?;
        // Continuous inputs may be only a loop's trial values, so they must not move the states yet.
        if changes.discrete { self.phase.resolve(&self.instance) } else { Ok(()) }
    }

    /// Steps in parts, each up to the step's end, an event, or an early return. A step that is not fixed ends with its
    /// first part.
    #[inline(never)]
    fn advance_in_parts(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let was_running = self.phase.mode != Mode::Ended;
        if let Mode::Event { .. } = self.phase.mode {
            self.phase.leave_event(&self.instance, &mut self.uses.changing, &mut self.bindings)?;
            let mut pins = self.uses.outputs.iter().flat_map(|&output| self.bindings.all[output].pins.clone());
            pins.try_for_each(|pin| step.jump(&self.bindings.pins[pin].port))?;
        }
        let (mut time, mut empty_steps) = (step.start(), 0);
        while time < step.end() && self.phase.mode != Mode::Ended {
            let reached = self.take_part(step, time).map_err(|error| error.at(time))?;
            empty_steps = if reached > time { 0 } else { empty_steps + 1 };
            if empty_steps > ROUNDS {
                return Err(
                    AgentError::new(format_args!("it has returned {ROUNDS} times with no time passing")).at(time)
                );
            }
            step.end_at(reached);
            time = reached;
        }
        match self.phase.mode {
            Mode::Ended if was_running => step.end_run_at(time),
            Mode::Ended => step.end_run(),
            _ => {}
        }
        Ok(())
    }

    fn take_part(&mut self, step: &mut Step<'_>, start: Time) -> Result<Time, AgentError> {
        let Self { instance, can, phase, bindings, inputs, courses, uses, .. } = self;
        let slack = slack(step, start);
        let is_inside = |&time: &Time| can.variable_step && start + slack < time && time + slack < step.end();
        let part = Interval::new(start, phase.next_event.filter(is_inside).unwrap_or(step.end()));
        let seconds = if part == step.interval() { step.seconds() } else { part.seconds() };
        let StepOutcome { early, has_event, terminates } = courses.step(instance, bindings, step, part, seconds)?;
        if !courses.inputs.is_empty() {
            inputs.forget(|pin| courses.inputs.binary_search(&bindings.index_of(pin)).is_ok());
        }
        let reached = reached(early, part, slack);
        uses.changing.take(instance, bindings)?;
        courses.trace(instance, bindings, step, Interval::new(start, reached), !terminates)?;
        if can.event_mode && (has_event || !terminates && phase.next_event.is_some_and(|time| time <= reached + slack))
        {
            phase.enter_event(instance)?;
            courses.jump(bindings, step, reached, |bindings| {
                Ok(phase.leave_event(instance, &mut uses.changing, bindings)?)
            })?;
        }
        if terminates {
            phase.mode = Mode::Ended;
        }
        Ok(reached)
    }
}

fn slack(step: &Step<'_>, start: Time) -> Time {
    Time::ZERO.after(SLACK * step.seconds() + 4.0 * f64::EPSILON * start.as_secs_f64().abs())
}

/// How far an FMU has come in `part`, if it says that it has returned `early`.
fn reached(early: Option<f64>, part: Interval, slack: Time) -> Time {
    let start = part.start();
    match early.map(|time| start.after(time - start.as_secs_f64())) {
        Some(time) if time <= start + slack => start,
        Some(time) if time + slack < part.end() => time,
        _ => part.end(),
    }
}

impl Phase {
    fn enter_event(&mut self, instance: &Instance) -> FmuResult<()> {
        if self.mode == Mode::Step {
            instance.enter_event_mode()?;
        }
        self.mode = Mode::Event { is_due: true };
        Ok(())
    }

    /// Updates the discrete states until they stand still, if they are due.
    fn resolve(&mut self, instance: &Instance) -> FmuResult<()> {
        for _ in 0..ROUNDS {
            if self.mode != (Mode::Event { is_due: true }) {
                return Ok(());
            }
            let updated = instance.update_discrete_states()?;
            self.next_event = updated.next_event.and_then(|time| Time::from_secs_f64(time).ok());
            self.mode = if updated.terminates { Mode::Ended } else { Mode::Event { is_due: updated.needs_another } };
        }
        Err(FmuError::new(format_args!("its discrete states still change after {ROUNDS} rounds of one event")))
    }

    fn leave_event(
        &mut self,
        instance: &Instance,
        outputs: &mut OutputBatches,
        bindings: &mut Bindings,
    ) -> FmuResult<()> {
        self.resolve(instance)?;
        outputs.take(instance, bindings)?;
        if self.mode != Mode::Ended {
            instance.enter_step_mode()?;
            self.mode = Mode::Step;
        }
        Ok(())
    }
}

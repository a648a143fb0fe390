//! A running FMU: which call follows which.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Interval, Step, Time};

use super::batches::OutputBatches;
use super::courses::Courses;
use super::error::FmuResult;
use super::inputs::{Changes, Inputs};
use super::native::{Instance, StepOutcome, StepRequest};
use super::real_outputs::RealOutputs;
use super::terminals::Bindings;
use super::vectors::{Exchange, Shape};
use super::{Capabilities, Interface};

/// An event that takes more rounds, or more events than this with no time between them, is taken never to end.
pub(super) const ROUNDS: usize = 1000;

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
    pub(super) interface: Interface,
    pub(super) has_grid: bool,
    /// The seconds in one unit of its time.
    pub(super) time_unit: f64,
    pub(super) told_stop: Option<Time>,
    /// In its own unit: that stop, or else its default experiment's. No step ends above it by rounding.
    pub(super) last_time: f64,
    /// The categories that it is to log once it is initialised, if not all.
    pub(super) log_categories: Option<Vec<String>>,
    pub(super) shape: Shape,
    pub(super) rewind_check: RewindCheck,
    pub(super) progress: Progress,
}

/// What else is known of it. That is apart from the [`Phase`], since checkpoints of format 1 lack it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) now: Time,
    /// In its own unit: the next time event, and the last one that it has had.
    pub(super) announced: Option<f64>,
    pub(super) last_event: f64,
    pub(super) exchange: Exchange,
}

impl Progress {
    pub(super) fn at(now: Time) -> Self {
        Self { now, announced: None, last_event: f64::MIN, exchange: Exchange::default() }
    }
}

/// Trying out whether it rewinds as it says.
pub(super) struct RewindCheck {
    /// The references of the real outputs that are used. There are none once the check has had a result.
    pub(super) outputs: Vec<u32>,
    /// In seconds.
    pub(super) step: f64,
    pub(super) captures: u64,
    /// Whether it takes "this step may be taken back" for "take the last step back", and so stands still.
    pub(super) misreads_finality: bool,
}

/// The bindings that the graph uses.
pub(super) struct Uses {
    pub(super) inputs: Vec<usize>,
    pub(super) outputs: Vec<usize>,
    /// The outputs that can be got during initialisation, those that can change afterwards, and those that follow inputs.
    pub(super) initial: Vec<InitialOutput>,
    pub(super) changing: OutputBatches,
    pub(super) following: OutputBatches,
    /// The outputs to read straight after a step, or `None` for all that can change. The others follow a linked input,
    /// and would be read again as soon as it is set. Until then they hold, as the input does.
    pub(super) after_step: Option<OutputBatches>,
    /// All the outputs, if they are reals that can change.
    pub(super) reals: Option<RealOutputs>,
}

/// An output's binding, with those of the linked inputs that it follows.
pub(super) struct InitialOutput {
    pub(super) binding: usize,
    pub(super) follows: Vec<usize>,
}

/// What is known of the FMU beside its own state.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Phase {
    pub(super) mode: Mode,
    pub(super) next_event: Option<Time>,
    /// Whether the outputs that follow inputs have yet to be read since the last step.
    pub(super) is_behind: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Mode {
    #[default]
    Initialisation,
    /// Since something was set, its discrete states may be due for an update.
    Event { is_due: bool },
    /// For model exchange, this is continuous time.
    Step,
    /// It has asked to terminate, and its outputs hold.
    Ended,
}

impl Session {
    /// Ends the initialisation.
    pub(super) fn exit_initialisation(&mut self) -> FmuResult<()> {
        self.settle()?;
        self.start_clocks()?;
        self.instance.exit_initialisation()?;
        if let Some(categories) = self.log_categories.take() {
            self.instance.log_only(categories);
        }
        self.phase.mode = if self.can.event_mode { Mode::Event { is_due: true } } else { Mode::Step };
        self.resolve()?;
        let unclocked = self.uses.outputs.iter().copied().filter(|&output| !self.bindings.all[output].is_clocked);
        OutputBatches::of(&self.bindings, unclocked).take(&self.instance, &mut self.bindings)?;
        // Some FMUs put their inputs back to their start values as they initialise.
        let is_sent_again = |binding| {
            self.uses.inputs.binary_search(&binding).is_ok()
                && (self.interface == Interface::CoSimulation || self.bindings.all[binding].is_continuous())
        };
        self.inputs.forget(|pin| is_sent_again(self.bindings.index_of(pin)));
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
        // An output may have no value at an input's default, as `1 / u` has none at zero.
        let has_arrived =
            |&input: &usize| self.bindings.pins[self.bindings.all[input].pins.clone()].iter().any(|pin| pin.is_loaded);
        let ready = self.uses.initial.iter().filter(|output| output.follows.iter().all(has_arrived));
        OutputBatches::of(&self.bindings, ready.map(|output| output.binding)).take(&self.instance, &mut self.bindings)
    }

    /// Reads one binding that the graph does not use.
    pub(super) fn fetch(&mut self, binding: usize, follows: bool) -> FmuResult<()> {
        if self.bindings.all[binding].is_clocked {
            return Ok(());
        }
        let changes = self.inputs.changes(&mut self.bindings);
        if follows && changes.any && self.phase.mode != Mode::Ended && self.interface == Interface::CoSimulation {
            self.deliver(changes, true)?;
        }
        OutputBatches::of(&self.bindings, [binding]).take(&self.instance, &mut self.bindings)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        // An agent settles before each step.
        let changes = self.inputs.pending;
        self.progress.now = step.start();
        if changes.any && self.phase.mode != Mode::Ended {
            self.deliver(changes, false)?;
        }
        if self.is_plain && self.phase.mode == Mode::Step {
            let outcome = self.instance.step(self.step_request(step.start_seconds(), step.seconds()))?;
            if outcome.terminates {
                step.end_run_at(self.terminate(step.interval(), outcome.early));
            }
            let after_step = self.uses.after_step.as_mut().filter(|_| self.phase.mode == Mode::Step);
            self.phase.is_behind = after_step.is_some();
            after_step.unwrap_or(&mut self.uses.changing).take(&self.instance, &mut self.bindings)?;
        } else {
            self.advance_in_parts(step)?;
        }
        self.progress.now = step.end();
        Ok(())
    }

    /// After a `step` in one call in which it has asked to terminate, perhaps `early`. Gives how far it has come.
    #[cold]
    pub(super) fn terminate(&mut self, step: Interval, early: Option<f64>) -> Time {
        self.phase.mode = Mode::Ended;
        reached(early, step, slack(step.seconds(), step.start()))
    }

    /// A step that is given in seconds, in the FMU's own numbers. They are moved by their last bits so that it does not go back behind
    /// an event, reaches the next that it ends at, and does not pass the stop.
    #[inline(always)]
    pub(super) fn step_request(&self, seconds: f64, length: f64) -> StepRequest {
        let is_final = self.instance.is_final(seconds) || self.rewind_check.misreads_finality;
        let is_as_given = self.time_unit == 1.0
            && !self.can.event_mode
            && (seconds + length <= self.last_time || seconds > self.last_time);
        let (start, length) = if is_as_given { (seconds, length) } else { self.round(seconds, length) };
        StepRequest { start, length, is_final }
    }

    #[inline(never)]
    fn round(&self, start: f64, length: f64) -> (f64, f64) {
        let (mut start, mut length) = ((start / self.time_unit).max(self.progress.last_event), length / self.time_unit);
        let (end, slack) = (start + length, SLACK * length + 4.0 * f64::EPSILON * start.abs());
        let may_pass = |time: f64| time <= self.last_time || self.told_stop.is_none();
        match self
            .progress
            .announced
            .filter(|&time| self.can.variable_step && (time - end).abs() <= slack && may_pass(time))
        {
            Some(event) => {
                length = if end < event { event - start } else { length };
                length = if start + length < event { length.next_up() } else { length };
            }
            None if end <= self.last_time || end > self.last_time + slack => {}
            None if self.has_grid => {
                start = self.last_time - length;
                start = if start + length > self.last_time { start.next_down() } else { start };
            }
            None => {
                length = self.last_time - start;
                length = if start + length > self.last_time { length.next_down() } else { length };
            }
        }
        (start, length)
    }

    /// Sends the inputs. Where there is an event mode, a discrete change is an event, and only there may a get follow a set.
    #[inline(always)]
    fn deliver(&mut self, changes: Changes, will_get: bool) -> FmuResult<()> {
        if self.can.event_mode && (changes.discrete || will_get || self.phase.mode != Mode::Step) {
            self.enter_event()?;
        }
        self.inputs.send(&self.instance, &self.bindings, true)?;
        // Continuous inputs may be only a loop's trial values, so they must not move the states yet.
        if changes.discrete { self.resolve() } else { Ok(()) }
    }

    /// Steps in parts, each up to the step's end, an event, or an early return. A step that is not fixed ends with its
    /// first part.
    #[inline(never)]
    fn advance_in_parts(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let was_running = self.phase.mode != Mode::Ended;
        self.take_triggers();
        if was_running && self.next_firing().is_some_and(|firing| firing <= step.start()) {
            self.enter_event()?;
        }
        if let Mode::Event { .. } = self.phase.mode {
            self.leave_event()?;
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
        let slack = slack(step.seconds(), start);
        let is_inside = |&time: &Time| self.can.variable_step && start + slack < time && time + slack < step.end();
        let part = Interval::new(start, self.next_stop().filter(is_inside).unwrap_or(step.end()));
        let request = self
            .step_request(start.as_secs_f64(), if part == step.interval() { step.seconds() } else { part.seconds() });

        let Self { instance, bindings, inputs, courses, uses, .. } = self;
        let StepOutcome { early, has_event, terminates } = courses.step(instance, bindings, step, part, request)?;
        if !courses.inputs.is_empty() {
            inputs.forget(|pin| courses.inputs.binary_search(&bindings.index_of(pin)).is_ok());
        }
        let reached = reached(early, part, slack);
        uses.changing.take(instance, bindings)?;
        courses.trace(instance, bindings, step, Interval::new(start, reached), !terminates)?;

        self.progress.now = reached;
        let is_due = |time: Option<Time>| !terminates && time.is_some_and(|time| time <= reached + slack);
        let (is_time_event, is_clock_due) = (is_due(self.phase.next_event), is_due(self.next_firing()));
        if self.can.event_mode && (has_event || is_time_event || is_clock_due) {
            let end = request.start + request.length;
            self.progress.last_event = self
                .progress
                .announced
                .filter(|&time| is_time_event && time <= end)
                .unwrap_or(self.progress.last_event);
            self.courses.note_outputs(&self.bindings);
            self.enter_event()?;
            if is_clock_due {
                self.sample_inputs(step, reached)?;
            }
            self.leave_event()?;
            self.courses.mark_jumps(&self.bindings, step, reached)?;
        }
        if terminates {
            self.phase.mode = Mode::Ended;
        }
        Ok(reached)
    }

    /// Gives the FMU the inputs that a firing at `time` is to see, in place of those that it has held.
    fn sample_inputs(&mut self, step: &mut Step<'_>, time: Time) -> Result<(), AgentError> {
        for pin in self.uses.inputs.iter().flat_map(|&input| self.bindings.all[input].pins.clone()) {
            let port = &mut self.bindings.pins[pin].port;
            port.value = step.read(port, time)?;
        }
        self.inputs.changes(&mut self.bindings);
        Ok(self.inputs.send(&self.instance, &self.bindings, true)?)
    }
}

fn slack(step_seconds: f64, start: Time) -> Time {
    Time::ZERO.after(SLACK * step_seconds + 4.0 * f64::EPSILON * start.as_secs_f64().abs())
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

//! What happens around each of an agent's steps: its inputs are loaded, and its outputs are taken.

use super::track::{StepEnd, extend_track, jump_at_step_start};
use crate::agent::{Delivery, DynAgent, Environment, Hook, Inputs, Log, Pace, Span, Step};
use crate::course::{Order, Track};
use crate::error::{AgentError, Error};
use crate::execute::state::{Inaccuracy, Progress, Reader, read_output, take_output};
use crate::plan::{ActuatorId, AgentPlan, StewardPlan};
use crate::steward::{Claim, Deliver};
use crate::storage::Sparse;
use crate::time::{Interval, Moment, Time};

/// The graph as one agent sees it.
pub(super) struct View<'a, 'r> {
    pub(super) plan: &'r AgentPlan,
    pub(super) reader: Reader<'r>,
    pub(super) progress: &'a mut Progress,
    log: &'a mut Log,
    pub(super) inaccuracy: &'a mut Sparse<Inaccuracy>,
    /// Whether this step ends past the cycle, so that a settled instant will read its course.
    is_ahead: bool,
}

/// A step as the agent has taken it.
#[derive(Clone, Copy)]
pub(crate) struct Taken {
    pub(crate) interval: Interval,
    pub(crate) is_cut: bool,
    pub(crate) ends_run: bool,
}

impl Taken {
    #[inline]
    pub(crate) fn of(step: &Step<'_>) -> Self {
        Self { interval: step.interval(), is_cut: step.is_cut, ends_run: step.ends_run }
    }

    /// A `span` that the agent has taken as far as `end`.
    pub(crate) fn up_to(span: &Span, end: Time, ends_run: bool) -> Self {
        Self { interval: Interval::new(span.interval.start(), end), is_cut: end != span.interval.end(), ends_run }
    }
}

impl<'a, 'r> View<'a, 'r> {
    #[inline]
    pub(super) fn new(
        plan: &'r AgentPlan,
        reader: Reader<'r>,
        progress: &'a mut Progress,
        log: &'a mut Log,
        inaccuracy: &'a mut Sparse<Inaccuracy>,
    ) -> Self {
        Self { plan, reader, progress, log, inaccuracy, is_ahead: false }
    }

    /// Takes the agent through its part of the cycle. If that is empty, it only settles there.
    pub(super) fn take_steps(&mut self, agent: &mut dyn DynAgent) -> Result<(), AgentError> {
        let cx = self.reader.cx;
        if cx.sub_cycle.is_empty() && self.progress.reached == cx.sub_cycle.start() {
            self.settle(agent)?;
        }
        let keeps_pulses = self.plan.abilities().keeps_pulses && !cx.sub_cycle.is_empty();
        if keeps_pulses && cx.sub_cycle.start() == cx.interval.start() && self.progress.reached > cx.interval.start() {
            self.queue_later_jumps()?;
        }
        if self.plan.measures_held_inputs() && self.progress.reached > cx.sub_cycle.start() {
            self.measure_held_inputs(cx.sub_cycle.start()).map_err(Error::passed_on)?;
        }
        while self.progress.reached < cx.sub_cycle.end() {
            cx.check_abort()?;
            let span = match self.plan.open_loop().filter(|_| self.plan.controls_its_steps()) {
                Some(open_loop) => {
                    self.choose_step_end(open_loop).map(|end| self.next_span(end)).map_err(Error::passed_on)?
                }
                None => self.next_span(cx.sub_cycle.end()),
            };
            self.is_ahead = span.interval.end() > cx.now();
            self.begin_step(agent)?;
            if keeps_pulses {
                self.load_missed_pulses(agent, span.interval)?;
            }
            let middle = span.held_at.filter(|&time| time != span.interval.start());
            middle.map_or(Ok(()), |time| self.load_inputs(agent, Moment::at(time)))?;
            let mut step = Step::new(&span, self);
            agent.advance(&mut step)?;
            let taken = Taken::of(&step);
            self.end_step(agent, taken, middle.is_some())?;
            self.review_step(taken.interval)?;
            if keeps_pulses {
                self.queue_jumps_of(taken.interval)?;
            }
        }
        Ok(())
    }

    /// Adds a step to the outputs' tracks. If it `has_held_middle` values of its inputs, its feedthrough first gets their last.
    pub(super) fn end_step(
        &mut self,
        agent: &mut dyn DynAgent,
        Taken { interval, is_cut, ends_run }: Taken,
        has_held_middle: bool,
    ) -> Result<(), AgentError> {
        if has_held_middle && self.following().next().is_some() {
            self.load_inputs(agent, Moment::before(interval.end()))?;
        }
        self.log.steps += 1;
        self.log.details.end_step(interval.end());
        if ends_run {
            self.progress.ends_run.get_or_insert_with(|| Box::new(interval.end()));
        }
        let follows_courses = self.plan.abilities().follows_courses();
        for (position, steward) in self.at(&self.plan.positions().tracked) {
            let end = StepEnd { step: interval, is_read: self.is_read(position), follows_courses, is_cut };
            let track = &mut self.progress.tracks[position];
            if steward.actuator.carries_events() {
                take_output(agent, steward, track, None)?;
            } else {
                let value = read_output(agent, steward, &track.latest).map_err(|cause| cause.at(interval.end()))?;
                extend_track(track, steward, value, &end)?;
            }
        }
        self.progress.reached = interval.end();
        Ok(())
    }

    pub(super) fn at(&self, positions: &'r [usize]) -> impl Iterator<Item = (usize, &'r StewardPlan)> + use<'r> {
        let (stewards, plan) = (&self.reader.cx.plan.stewards, self.plan);
        positions.iter().map(move |&position| (position, &stewards[plan.actuator(position)]))
    }

    /// The constant inputs that the next step loads.
    fn loaded_constants(&self) -> &'r [usize] {
        let positions = self.plan.positions();
        if self.progress.reloads_inputs { positions.constants() } else { positions.used_constants() }
    }

    /// The outputs with direct feedthrough.
    fn following(&self) -> impl Iterator<Item = (usize, &'r StewardPlan)> + use<'r> {
        self.at(&self.plan.positions().tracked).filter(|(_, steward)| !steward.actuator.follows().is_empty())
    }

    /// The next step, which goes no further than `limit` unless it has a length of its own.
    #[inline(always)]
    fn next_span(&self, limit: Time) -> Span {
        let (cx, abilities, start) = (self.reader.cx, self.plan.abilities(), self.progress.reached);
        if let Some(grid) = self.plan.grid(&cx.plan.clock) {
            let interval = Interval::new(start, grid.cell(start).end());
            let is_whole = start > cx.plan.clock.start() || grid.has_point(start);
            let seconds = if is_whole { grid.period.length().as_secs_f64() } else { interval.seconds() };
            return Span { interval, start: None, seconds, held_at: Some(start), is_fixed: true };
        }
        let has_no_pace = abilities.pace == Pace::Cycle && abilities.inputs == Inputs::Sampled;
        let end = if has_no_pace {
            self.end_with_no_pace(start)
        } else {
            self.next_cut(start, limit, self.cutting_order(), false)
        };
        let interval = Interval::new(start, end);
        let held_at = match (abilities.pace, abilities.inputs) {
            (Pace::Cycle, Inputs::Held) => Some(if self.centres_inputs() { start.halfway_to(end) } else { start }),
            _ => (has_no_pace && cx.solves_by_default()).then_some(start),
        };
        Span { interval, start: None, seconds: interval.seconds(), held_at, is_fixed: false }
    }

    /// Where an agent with no pace ends its step. One step per cycle is its model, so the default policy lets no mark
    /// from inside its loop cut that step. But an event does, so the agent must not get ahead of those that come round a loop.
    fn end_with_no_pace(&self, start: Time) -> Time {
        let cx = self.reader.cx;
        let is_prompt = || self.at(&self.plan.positions().varying).any(|(_, steward)| steward.actuator.is_prompt());
        let limit = if cx.is_trial && is_prompt() { cx.now() } else { cx.horizon };
        self.next_cut(start, limit, self.cutting_order(), cx.solves_by_default())
    }

    /// Whether an input that is held as an approximation gets its value from the middle of the step.
    fn centres_inputs(&self) -> bool {
        self.reader.cx.centres_inputs || self.plan.controls_its_steps()
    }

    /// The mildest mark of an input that ends a step.
    fn cutting_order(&self) -> Order {
        match self.plan.abilities() {
            it if it.pace == Pace::Variable => Order::SMOOTH,
            it if it.inputs == Inputs::Interpolated => Order::CORNER,
            _ => Order::JUMP,
        }
    }

    /// The first time between `start` and `end` at which an input has an event, or a mark as sharp as `ends_on`, or else `end`.
    #[inline]
    pub(super) fn next_cut(&self, start: Time, end: Time, ends_on: Order, skips_loop: bool) -> Time {
        if self.plan.positions().varying.is_empty() { end } else { self.first_cut(start, end, ends_on, skips_loop) }
    }

    fn first_cut(&self, start: Time, end: Time, ends_on: Order, skips_loop: bool) -> Time {
        let cuts = self.at(&self.plan.positions().varying).filter_map(|(position, steward)| {
            let id = self.plan.actuator(position);
            if steward.actuator.carries_events() {
                return self.progress.tracks[position].events().next_after(start);
            }
            let (time, _) = self.reader.input_marks(id)?.after(start).find(|&(_, order)| order <= ends_on)?;
            let is_delivered = steward.settings.deliver == Deliver::All && !steward.actuator.is_delayed();
            (is_delivered && !(skips_loop && self.reader.cx.schedule.is_looped[id])).then_some(time)
        });
        cuts.fold(end, Time::min)
    }

    /// Delivers the events that are due, settles, and passes the inputs' marks on to the outputs.
    fn begin_step(&mut self, agent: &mut dyn DynAgent) -> Result<(), AgentError> {
        let (positions, time, mut has_events) = (self.plan.positions(), self.progress.reached, false);
        for (position, _) in self.at(&positions.varying).filter(|(_, steward)| steward.actuator.carries_events()) {
            let events = self.progress.tracks[position].events_mut();
            agent
                .field(position)
                .receive(&mut std::iter::from_fn(|| events.pop_by(time)).inspect(|_| has_events = true));
        }
        self.settle(agent)?;
        let inputs = self.loaded_constants().iter().chain(&positions.varying);
        self.progress.reloads_inputs = false;
        let (abilities, is_first) = (self.plan.abilities(), time == self.reader.cx.interval.start());
        // A jump at the cycle's start was noted when that was settled, and a fixed step finds its own.
        let passes_on = if is_first {
            positions.needs_marks && abilities.follows_courses()
        } else {
            !matches!(abilities.pace, Pace::Fixed(..))
        };
        if !passes_on {
            return Ok(());
        }
        let sharpest = if has_events {
            Order::JUMP
        } else {
            inputs.map(|&position| self.input_mark(position, time)).min().unwrap_or_default()
        };
        let integrated = if abilities.follows_courses() { sharpest.integrated() } else { Order::SMOOTH };
        for (position, steward) in
            self.at(&positions.tracked).filter(|(_, it)| sharpest < Order::SMOOTH && it.actuator.is_continuous())
        {
            let followed =
                steward.actuator.follows().iter().filter(|_| !is_first).map(|&input| self.input_mark(input, time));
            let order = followed.fold(integrated, Order::min);
            self.progress.tracks[position].mark(time, order);
        }
        Ok(())
    }

    /// Loads the inputs, and takes the outputs that change with them.
    fn settle(&mut self, agent: &mut dyn DynAgent) -> Result<(), AgentError> {
        let (cx, time) = (self.reader.cx, self.progress.reached);
        for &position in self.loaded_constants() {
            let state = &self.reader.signals.stewards[self.plan.actuator(position)];
            agent.load(position, state.committed.get(), state.written);
        }
        for (position, _) in self.at(&self.plan.positions().varying).filter(|(_, steward)| steward.actuator.is_proxy())
        {
            let claims = agent.field(position).claims().expect("a proxy has claims");
            self.claims(position, Moment::at(time), claims)?;
        }
        self.load_inputs(agent, Moment::at(time))?;
        let has_just_sampled = matches!(self.plan.abilities().pace, Pace::Fixed(..)) && time != cx.interval.start();
        self.following().try_for_each(|(position, steward)| {
            take_output(
                agent,
                steward,
                &mut self.progress.tracks[position],
                jump_at_step_start(&steward.actuator, time, has_just_sampled),
            )
        })
    }

    /// Loads the varying inputs, and makes the agent compute its direct feedthrough.
    fn load_inputs(&mut self, agent: &mut dyn DynAgent, moment: Moment) -> Result<(), AgentError> {
        for (position, steward) in self
            .at(&self.plan.positions().varying)
            .filter(|(_, it)| !it.actuator.carries_events() && !it.actuator.is_proxy())
        {
            let Delivery { value, written } = self.deliver(position, moment)?;
            agent.load(position, value.as_ref(), written);
            if let Some(value) =
                value.filter(|_| steward.actuator.is_tracked() && moment.time() == self.progress.reached)
            {
                self.progress.tracks[position].latest = value;
            }
        }
        // The agent is at the step's start until it has advanced, and then at its end.
        let time = if moment.has_reached(moment.time()) { self.progress.reached } else { moment.time() };
        if self.plan.settles() { agent.call(Hook::Settle, time) } else { Ok(()) }
    }

    fn id(&self, position: usize) -> ActuatorId {
        self.plan.actuator(position)
    }
}

impl Environment for View<'_, '_> {
    fn actuator_count(&self) -> usize {
        self.progress.tracks.len()
    }

    fn deliver(&mut self, position: usize, moment: Moment) -> Result<Delivery, AgentError> {
        if !self.reader.cx.plan.stewards[self.id(position)].actuator.is_loaded() {
            return Ok(Delivery { value: None, written: false });
        }
        self.reader.deliver(self.id(position), moment).map_err(Error::passed_on)
    }

    fn is_read(&self, position: usize) -> bool {
        let id = self.id(position);
        (self.is_ahead && !self.reader.cx.plan.stewards[id].demand.is_unused) || self.reader.cx.is_read(id)
    }

    fn track(&mut self, position: usize) -> (&mut Track, &str) {
        let name = self.reader.cx.plan.stewards[self.id(position)].actuator.name();
        (&mut self.progress.tracks[position], name)
    }

    fn log(&mut self) -> &mut Log {
        self.log
    }

    fn claims(&mut self, position: usize, moment: Moment, claims: &mut Vec<Claim>) -> Result<(), AgentError> {
        self.reader.forward(self.id(position), moment, claims).map_err(Error::passed_on)
    }

    fn input_mark(&self, position: usize, time: Time) -> Order {
        self.reader.input_mark(self.id(position), time)
    }

    fn inner_stepping(&self, start: Time) -> Option<(Time, bool)> {
        Some((self.end_with_no_pace(start), self.centres_inputs()))
    }

    fn reacts_at_end(&self) -> bool {
        self.plan.reactor.is_some()
    }
}

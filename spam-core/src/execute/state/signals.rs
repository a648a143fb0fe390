//! The signals between blocks: committed values, and this cycle's tokens and courses. While agents advance, they are only read.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::active_set::ActiveSet;
use super::step_control::StepControl;
use super::writes::resolve;
use crate::agent::{Actuator, Origin, Pace};
use crate::course::{Discontinuity, Event, Marks, Queue, Track};
use crate::error::Error;
use crate::execute::context::Context;
use crate::node::{Channel, Instant, Memory, Past};
use crate::plan::{ActuatorId, AgentPlan, NodeId, NodePlan, Plan, StewardPlan, Vertex};
use crate::steward::{Claim, Sample, StewardState};
use crate::storage::{Sparse, blank, clone_by_field};
use crate::time::{Moment, Time};
use crate::value::Value;

pub(crate) struct Signals {
    // These two, and the nodes' memories, last from cycle to cycle, and so go into a snapshot.
    pub(crate) stewards: Vec<StewardState>,
    pub(crate) progress: Vec<Progress>,
    pub(crate) nodes: Vec<Sparse<NodeState>>,
    pub(crate) caches: Vec<Cache>,
    /// The instant of the committed values.
    pub(crate) settled: Time,
    /// For each of the stewards with many writers.
    open_writers: Vec<OpenWriters>,
    /// The actuators that are [disturbed](Cache::is_written_from_outside).
    pub(crate) disturbed: Vec<ActuatorId>,
    /// By constant actuator: whether it is unchanged at and since the last settled instant, so that settling can skip
    /// it.
    pub(crate) is_unchanged: Vec<bool>,
    pub(crate) are_all_unchanged: bool,
    /// Incremented whenever a course may have changed, which invalidates all memos.
    pub(super) serial: u64,
}

/// The time that an agent has reached, and its actuators' tracks.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// It may be ahead of the simulation, as with a fixed step.
    pub(crate) reached: Time,
    /// By the actuator's position.
    pub(crate) tracks: Box<[Track]>,
    /// The time at which it has asked for the run to end.
    pub(crate) ends_run: Option<Box<Time>>,
    /// Whether its next step must load its unused inputs too, since one has changed or it has been restored.
    pub(crate) reloads_inputs: bool,
    /// For an agent in an open loop.
    pub(crate) control: Sparse<StepControl>,
}

clone_by_field!(Progress { reached, tracks, ends_run, reloads_inputs, control });

#[derive(Default)]
pub(crate) struct NodeState {
    pub(crate) channel: Channel,
    pub(crate) instant: Instant,
    pub(crate) memory: Memory,
}

blank!(NodeState);

/// What a steward knows of this cycle.
#[derive(Default)]
pub(crate) struct Cache {
    /// Whether an outside writer has changed something since the last settling.
    pub(crate) is_written_from_outside: bool,
    /// The discontinuities of what is written, and of what readers see.
    pub(crate) write_discontinuity: Discontinuity,
    pub(crate) discontinuity: Discontinuity,
    pub(crate) course: Sparse<CourseCache>,
}

/// A steward's marks and events in this cycle. The writes themselves stay in their sinks' channels.
#[derive(Default)]
pub(crate) struct CourseCache {
    /// The marks of what is written.
    pub(crate) write_marks: Marks,
    /// The marks of what readers see.
    pub(crate) marks: Marks,
    /// In order. The end of the cycle counts as one.
    pub(crate) closings: Vec<Closing>,
    /// The events that are passing.
    pub(crate) events: Queue,
    /// The events that were written only after the cycle's steps and rows, since a loop is cut there.
    pub(crate) late: Queue,
    /// The events that have been counted since the last commit.
    pub(crate) counted: Queue,
    /// What the members of its coupled group have read in this cycle.
    guess: Option<Box<Track>>,
    /// Whether that group is being solved.
    pub(crate) is_being_guessed: bool,
    /// The guess's last value, from which an algebraic loop is solved at the cycle's end.
    pub(crate) estimate: Option<Value>,
    /// For a proxy that a system imports: its claims at the settled instant.
    pub(crate) forwarded: Vec<Claim>,
}

blank!(CourseCache);

#[derive(Default)]
struct OpenWriters {
    set: ActiveSet<NodeId>,
    /// The sleeping writers are known to be closed only from this time on.
    since: Time,
}

/// A time at which the writing stops.
pub(crate) struct Closing {
    pub(crate) time: Time,
    /// The last moment at which there was a write.
    pub(crate) last: Moment,
    /// That write, once it has been read.
    pub(crate) kept: OnceLock<Value>,
}

/// Construction, and changing plans.
impl Signals {
    pub(super) fn new(plan: &Plan) -> Self {
        let steward = |steward: &StewardPlan| {
            let initial =
                if steward.actuator.carries_events() { Value::Integer(0) } else { steward.actuator.initial.clone() };
            let mut state = StewardState::default();
            if steward.looping.keeps_previous {
                state.extra.previous = Some(
                    steward.looping.first_guess.map_or(&initial, |id| &plan.stewards[id].actuator.initial).clone(),
                );
            }
            match steward.demand.alias {
                Some(_) => state.written = true,
                None => state.set(initial),
            }
            state
        };
        // With no field there is no course to record, and a first value would only swell each checkpoint.
        let track = |it: &Actuator| if it.has_field() { Track::new(it.initial.clone()) } else { Track::default() };
        let progress = |agent: &AgentPlan| Progress {
            reached: plan.clock.start(),
            tracks: agent.actuators().map(|id| track(&plan.stewards[id].actuator)).collect(),
            reloads_inputs: true,
            ..Progress::default()
        };
        let node = |node: &NodePlan| {
            let mut state = Sparse::<NodeState>::default();
            if node.recall().is_some() {
                let first = &plan.stewards[node.read()].actuator.initial;
                state.memory = Memory::Past(Box::new(Past { held: first.clone(), track: Track::new(first.clone()) }));
            }
            state
        };
        Self {
            stewards: plan.stewards.iter().map(steward).collect(),
            progress: plan.agents.iter().map(progress).collect(),
            nodes: plan.nodes.iter().map(node).collect(),
            caches: plan.stewards.iter().map(|_| Cache::default()).collect(),
            settled: plan.clock.start(),
            open_writers: plan.many_writers.iter().map(|_| OpenWriters::default()).collect(),
            disturbed: Vec::new(),
            is_unchanged: vec![false; plan.stewards.len()],
            are_all_unchanged: false,
            serial: 0,
        }
    }

    pub(super) fn replan(&mut self, plan: &Plan) {
        self.open_writers = plan.many_writers.iter().map(|_| OpenWriters::default()).collect();
        self.is_unchanged.fill(false);
        self.are_all_unchanged = false;
    }

    /// Fills in what this plan needs of a steward whose state comes from another plan. Returns whether a placeholder
    /// was used, so that the instant must be settled again.
    pub(crate) fn conform(&mut self, plan: &Plan, id: ActuatorId) -> bool {
        let (steward, state, now) = (&plan.stewards[id], &mut self.stewards[id], self.settled);
        if steward.demand.alias.is_some() {
            if !state.is_claimed() {
                state.forget();
            }
            return false;
        }
        let is_missing = *steward.actuator.origin() == Origin::Steward
            && state.committed.get().is_none()
            && state.extra.claims.is_empty();
        let stand_in = state.committed.get().unwrap_or(&steward.actuator.initial).clone();
        let lacks_previous = steward.looping.keeps_previous && state.extra.previous.is_none();
        if lacks_previous {
            state.extra.previous = Some(stand_in.clone());
        }
        let lacks_history =
            steward.looping.history > 0 && state.extra.history.is_empty() && steward.is_wanted(now, &plan.clock);
        if lacks_history {
            state.extra.history.push(Sample::new(now, stand_in.clone()));
        }
        if is_missing {
            state.set(stand_in);
        }
        is_missing || lacks_previous || lacks_history
    }
}

/// Committed values.
impl Signals {
    pub(crate) fn note_outside_write(&mut self, id: ActuatorId) {
        if !std::mem::replace(&mut self.caches[id].is_written_from_outside, true) {
            self.disturbed.push(id);
        }
        (self.is_unchanged[id], self.are_all_unchanged) = (false, false);
    }

    /// The value at the last settled instant. If that was a conflict, it is resolved now.
    #[inline]
    pub(crate) fn committed(&self, cx: &Context<'_>, id: ActuatorId) -> Result<Value, Error> {
        self.look_up(cx, id, true)
    }

    /// The committed value. A conflict's result is stored only with `stores_result`.
    #[inline]
    pub(crate) fn look_up(&self, cx: &Context<'_>, id: ActuatorId, stores_result: bool) -> Result<Value, Error> {
        self.stewards[id]
            .committed
            .get()
            .map_or_else(|| self.compute_committed(cx, id, stores_result), |value| Ok(value.clone()))
    }

    fn compute_committed(&self, cx: &Context<'_>, id: ActuatorId, stores_result: bool) -> Result<Value, Error> {
        let (steward, state) = (&cx.plan.stewards[id], &self.stewards[id]);
        if let Some(alias) = steward.demand.alias {
            return self.look_up(cx, alias.from, stores_result);
        }
        if !state.extra.claims.is_empty() {
            let value = resolve(cx, id, &state.extra.claims, state.extra.claimed_at)?;
            return Ok(if stores_result { state.committed.get_or_init(|| value).clone() } else { value });
        }
        let is_waiting = cx.subset.roots().is_some() && !cx.subset.scope().contains(Vertex::Known(id));
        let moment = Moment::at(if is_waiting { cx.present } else { self.settled });
        match steward.actuator.origin() {
            Origin::Track => Ok(self.track(steward).value(moment)),
            _ => {
                let inputs = cx.plan.followed(id).map(|from| self.look_up(cx, from, stores_result));
                steward.compute(&inputs.collect::<Result<SmallVec<[_; 8]>, _>>()?, moment)
            }
        }
    }

    /// What a sink writes at the settled instant `now`, if it is open.
    pub(crate) fn settled_write(&self, plan: &Plan, sink: NodeId, now: Time) -> Option<Value> {
        let node = &plan.nodes[sink];
        match node.is_instantaneous {
            true => self.nodes[node.inputs[0]].instant.value.as_ref().filter(|_| node.windows.is_open(now)).cloned(),
            false => {
                if let Memory::LastWrite(value) = &self.nodes[sink].memory {
                    Some(value.clone())
                } else {
                    None
                }
            }
        }
    }
}

/// Courses and events.
impl Signals {
    pub(crate) fn forget_memos(&mut self) {
        self.serial += 1;
    }

    #[inline]
    pub(crate) fn channel(&self, id: NodeId) -> &Channel {
        &self.nodes[id].channel
    }

    pub(crate) fn guess(&self, id: ActuatorId) -> &Track {
        self.caches[id].course.guess.as_ref().expect("a coupled group starts by making its guesses")
    }

    pub(crate) fn guess_mut(&mut self, id: ActuatorId) -> &mut Track {
        self.caches[id].course.guess.get_or_insert_default()
    }

    /// The track of an actuator that belongs to an agent.
    #[inline]
    pub(crate) fn track(&self, steward: &StewardPlan) -> &Track {
        let (agent, position) = steward.owner().expect("only an agent's actuator has a track");
        &self.progress[agent].tracks[position]
    }

    #[inline]
    pub(crate) fn track_mut(&mut self, steward: &StewardPlan) -> &mut Track {
        let (agent, position) = steward.owner().expect("only an agent's actuator has a track");
        &mut self.progress[agent].tracks[position]
    }

    /// Hands a sink's events to the steward of the input that it writes.
    pub(crate) fn post_events(&mut self, cx: &Context<'_>, sink: NodeId, arrival: Arrival) {
        let node = &cx.plan.nodes[sink];
        let (Some(id), true) = (node.actuator, node.windows.meet(cx.interval)) else { return };
        let events = std::mem::take(&mut self.nodes[node.inputs[0]].channel.events);
        events.iter().for_each(|event| self.post_event(cx.plan, id, event.clone(), arrival));
        self.nodes[node.inputs[0]].channel.events = events;
    }

    pub(crate) fn post_event(&mut self, plan: &Plan, id: ActuatorId, event: Event, arrival: Arrival) {
        let course = &mut *self.caches[id].course;
        match arrival {
            Arrival::OnTime => course.events.insert(event.clone()),
            Arrival::Late => course.late.insert(event.clone()),
        }
        self.track_mut(&plan.stewards[id]).events_mut().insert(event);
    }

    /// How many events show in a row at `time` of this cycle, after the row `before` if that is in the cycle too.
    ///
    /// An output's event shows in the row of its own instant. So does that of an input to a system or a solver, or of one that
    /// acts at once. Any other input's has had its effect only by the next.
    pub(crate) fn events_in_row(&self, cx: &Context<'_>, id: ActuatorId, before: Option<Time>, time: Time) -> i64 {
        let steward = &cx.plan.stewards[id];
        let reacts_at = |agent: &AgentPlan, time: Time| {
            let steps_there = || agent.grid(&cx.plan.clock).is_none_or(|grid| grid.has_point(time));
            agent.system.is_some()
                || agent.abilities().pace == Pace::Variable
                || (steward.actuator.profile.acts_at_once && steps_there())
        };
        let shows_at = |event: Time, row: Time| match row == cx.now() {
            true => event <= cx.last_counted(),
            false => event < row || (event == row && cx.plan.owner(id).is_some_and(|agent| reacts_at(agent, row))),
        };
        let up_to = |time: Time| match steward.actuator.is_tracked() {
            true => self.track(steward).events().iter().take_while(|event| event.time <= time).count() as i64,
            false => self.caches[id].course.events.iter().take_while(|event| shows_at(event.time, time)).count() as i64,
        };
        let starts_with_row = cx.follows_commit && cx.plan.clock.has_row_at(cx.interval.start());
        let earlier = if starts_with_row { 0 } else { self.stewards[id].extra.events_since_row };
        up_to(time) + before.map_or(earlier, |before| -up_to(before))
    }

    /// A steward's writers that may be open in this cycle or at its end.
    #[inline]
    pub(crate) fn open_writers<'a>(&'a self, cx: &Context<'_>, steward: &'a StewardPlan) -> &'a [NodeId] {
        let open = steward
            .demand
            .writer_list
            .map(|list| &self.open_writers[list as usize])
            .filter(|it| it.since <= cx.interval.start());
        open.and_then(|open| open.set.still_due(cx.now())).unwrap_or(&steward.writers)
    }

    /// When the first of a steward's sleeping writers opens.
    pub(crate) fn next_opening(&self, steward: &StewardPlan) -> Time {
        steward.demand.writer_list.map_or(Time::FOREVER, |list| self.open_writers[list as usize].set.next_alarm())
    }

    /// Brings the list of its open writers up to this cycle.
    #[inline]
    pub(crate) fn refresh_open_writers(&mut self, cx: &Context<'_>, steward: &StewardPlan) {
        let Some(list) = steward.demand.writer_list else { return };
        let OpenWriters { set, since } = &mut self.open_writers[list as usize];
        if std::mem::replace(since, cx.interval.start()) > cx.interval.start() {
            set.wake_all();
        }
        set.due(cx.subset.writers(list), cx.now());
        set.review(|sink| {
            Some(cx.plan.nodes[sink].windows.next_touch(cx.interval.start())).filter(|&time| time > cx.now())
        });
    }
}

impl Cache {
    pub(crate) fn clear_events(&mut self) {
        if let Some(CourseCache { events, late, counted, .. }) = self.course.get_mut() {
            events.clear();
            late.clear();
            counted.clear();
        }
    }
}

/// When an event reaches the steward of an input.
#[derive(Clone, Copy)]
pub(crate) enum Arrival {
    OnTime,
    /// After its agent has advanced over the cycle, since it has come round a loop or through a delayed port.
    Late,
}

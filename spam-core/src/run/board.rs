//! The state that a cycle's tasks share. While agents advance, it is only read.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Context;
use super::hear::decide;
use super::roster::Roster;
use crate::agent::{Actuator, Feed, Origin};
use crate::course::{Event, Marks, Queue, Track, Unrest};
use crate::error::Error;
use crate::graph::Op;
use crate::plan::{ActuatorId, AgentPlan, NodeId, NodePlan, Plan, Steward, Vertex};
use crate::steward::Ledger;
use crate::storage::{Sparse, blank, clone_by_field, kept_apart};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

pub(super) struct Board {
    // What lasts from cycle to cycle, and so goes into a snapshot.
    pub(super) ledgers: Vec<Ledger>,
    pub(super) progress: Vec<Progress>,
    pub(super) memories: Vec<Memory>,
    /// The instant of the ledgers' values.
    pub(super) settled: Time,
    // What each cycle fills afresh.
    pub(super) channels: Vec<Channel>,
    pub(super) caches: Vec<Cache>,
    /// See [`Supply`](crate::agent::Supply).
    pub(super) feeds: Vec<Feed>,
    pub(super) is_steady: Vec<bool>,
    pub(super) crowds: Vec<Crowd>,
    /// The actuators that are `disturbed`.
    pub(super) disturbed: Vec<ActuatorId>,
    /// By held actuator: whether it has not changed at the last settled instant or since, so that settling can pass it over.
    pub(super) is_calm: Vec<bool>,
    /// Whether all of them are.
    pub(super) is_all_calm: bool,
    /// Goes up whenever a course may have changed, to tell remembered values from stale ones.
    pub(super) serial: u64,
}

/// How far an agent has come, and what it has left in its actuators.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Only an agent with a fixed step is ever ahead of the simulation.
    pub(super) reached: Time,
    /// By the actuator's position.
    pub(super) tracks: Box<[Track]>,
    /// The time at which it has asked for the run to end.
    pub(super) ends_run: Option<Box<Time>>,
    /// Whether its next step must load all its inputs, since an optional one has changed or it has been restored.
    #[serde(skip)]
    pub(super) has_news: bool,
}

clone_by_field!(Progress { reached, tracks, ends_run, has_news });

/// What a node carries over a cycle's edge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) enum Memory {
    #[default]
    Nothing,
    /// Of a sink that acts on intervals only: the write that reached the end of the cycle.
    LastWrite(Value),
    /// Of a variable splitter: where its piece ends.
    PieceEnd(Time),
    /// Of a node that recalls: its first value, or with no delay its sample; and the course since.
    Past(Box<(Value, Track)>),
    /// Of a gate that opens for good: when it did.
    Triggered(Time),
}

/// An interval and a value. A course has no value here: it is computed as it is read.
#[derive(Clone, Debug)]
pub(super) struct Token {
    pub(super) interval: Interval,
    pub(super) value: Option<Value>,
}

/// What a node has emitted in this cycle.
#[derive(Default)]
pub(super) struct Channel {
    /// In order, none overlapping. In a channel of events they only say when it was open.
    pub(super) tokens: Vec<Token>,
    pub(super) marks: Marks,
    pub(super) events: Queue,
}

/// What a steward knows of this cycle.
#[derive(Default)]
pub(super) struct Cache {
    /// Whether an outside writer has changed something since the last settling.
    pub(super) disturbed: bool,
    /// Of what is written, and of what readers see.
    pub(super) write_unrest: Unrest,
    pub(super) unrest: Unrest,
    gathered: Sparse<Gathered>,
}

kept_apart!(Cache, gathered: Gathered);

/// What it has gathered. The writes themselves stay in their sinks' channels.
#[derive(Default)]
pub(super) struct Gathered {
    /// The marks of what is written.
    pub(super) write_marks: Marks,
    /// The marks of what readers see.
    pub(super) marks: Marks,
    /// In order. The end of the cycle counts as one.
    pub(super) closings: Vec<Closing>,
    /// The events that are passing.
    pub(super) events: Queue,
    /// Those that have passed since the last commit.
    pub(super) passed: Queue,
    /// What the members of its tangle have read in this cycle.
    guess: Option<Box<Track>>,
    /// Whether that tangle is the one under way.
    pub(super) is_being_guessed: bool,
    /// Where the guess ended.
    pub(super) estimate: Option<Value>,
}

blank!(Gathered);

/// The writers of a steward that has many.
#[derive(Default)]
pub(super) struct Crowd {
    pub(super) open: Roster<NodeId>,
    /// Those that rest are known to be closed only from this time on.
    pub(super) since: Time,
}

/// A time at which the writing stops.
pub(super) struct Closing {
    pub(super) time: Time,
    /// The last moment at which there was a write.
    pub(super) last: Moment,
    /// That write, once it has been read.
    pub(super) kept: OnceLock<Value>,
}

impl Board {
    pub(super) fn new(plan: &Plan) -> Self {
        let ledger = |steward: &Steward| {
            let initial = if steward.actuator.events { Value::Integer(0) } else { steward.actuator.initial.clone() };
            let mut ledger = Ledger::default();
            if steward.lags {
                ledger.previous =
                    Some(steward.first_guess.map_or(&initial, |id| &plan.stewards[id].actuator.initial).clone());
            }
            match steward.wire {
                Some(_) => ledger.written = true,
                None => ledger.set(initial),
            }
            ledger
        };
        // With no field there is no course to record, and a first value would only swell each checkpoint.
        let track = |it: &Actuator| if it.has_field { Track::new(it.initial.clone()) } else { Track::default() };
        let progress = |agent: &AgentPlan| Progress {
            reached: plan.clock.start(),
            tracks: agent.actuators().map(|id| track(&plan.stewards[id].actuator)).collect(),
            ends_run: None,
            has_news: true,
        };
        let memory = |node: &NodePlan| match node.op {
            Op::Recall { .. } => {
                let first = &plan.stewards[node.read()].actuator.initial;
                Memory::Past(Box::new((first.clone(), Track::new(first.clone()))))
            }
            _ => Memory::Nothing,
        };
        Self {
            ledgers: plan.stewards.iter().map(ledger).collect(),
            progress: plan.agents.iter().map(progress).collect(),
            memories: plan.nodes[..plan.working].iter().map(memory).collect(),
            settled: plan.clock.start(),
            channels: (0..plan.working).map(|_| Channel::default()).collect(),
            caches: plan.stewards.iter().map(|_| Cache::default()).collect(),
            feeds: plan.stewards.iter().map(Steward::unclaimed_feed).collect(),
            is_steady: vec![true; plan.stewards.len()],
            crowds: plan.crowds.iter().map(|_| Crowd::default()).collect(),
            disturbed: Vec::new(),
            is_calm: vec![false; plan.stewards.len()],
            is_all_calm: false,
            serial: 0,
        }
    }

    pub(super) fn disturb(&mut self, id: ActuatorId) {
        self.disturbed.extend((!std::mem::replace(&mut self.caches[id].disturbed, true)).then_some(id));
        (self.is_calm[id], self.is_all_calm) = (false, false);
    }

    pub(super) fn forget_memos(&mut self) {
        self.serial += 1;
    }

    /// The value at the last settled instant. If that was a conflict, it is resolved now.
    #[inline]
    pub(super) fn committed(&self, cx: &Context<'_>, id: ActuatorId) -> Result<Value, Error> {
        self.look_up(cx, id, true)
    }

    /// That value. Unless it is `for_good`, a conflict is left as it is.
    #[inline]
    pub(super) fn look_up(&self, cx: &Context<'_>, id: ActuatorId, for_good: bool) -> Result<Value, Error> {
        self.ledgers[id].committed.get().map_or_else(|| self.work_out(cx, id, for_good), |value| Ok(value.clone()))
    }

    fn work_out(&self, cx: &Context<'_>, id: ActuatorId, for_good: bool) -> Result<Value, Error> {
        let (steward, ledger) = (&cx.plan.stewards[id], &self.ledgers[id]);
        if let Some(wire) = steward.wire {
            return self.look_up(cx, wire.from, for_good);
        }
        if !ledger.claims.is_empty() {
            let value = decide(cx, id, &ledger.claims, ledger.claimed_at)?;
            return Ok(if for_good { ledger.committed.get_or_init(|| value).clone() } else { value });
        }
        let is_waiting = cx.subset.roots().is_some() && !cx.subset.scope().contains(Vertex::Known(id));
        let moment = Moment::at(if is_waiting { cx.present } else { self.settled });
        match steward.actuator.origin {
            Origin::Track => Ok(self.track(steward).value(moment)),
            _ => {
                let inputs = cx.plan.followed(id).map(|from| self.look_up(cx, from, for_good));
                steward.compute(&inputs.collect::<Result<SmallVec<[_; 8]>, _>>()?, moment)
            }
        }
    }

    pub(super) fn guess(&self, id: ActuatorId) -> &Track {
        self.caches[id].guess.as_ref().expect("a tangle starts by making its guesses")
    }

    pub(super) fn guess_mut(&mut self, id: ActuatorId) -> &mut Track {
        self.caches[id].guess.get_or_insert_default()
    }

    /// The track of an actuator that belongs to an agent.
    pub(super) fn track(&self, steward: &Steward) -> &Track {
        let (agent, position) = steward.owner().expect("only an agent's actuator has a track");
        &self.progress[agent].tracks[position]
    }

    pub(super) fn track_mut(&mut self, steward: &Steward) -> &mut Track {
        let (agent, position) = steward.owner().expect("only an agent's actuator has a track");
        &mut self.progress[agent].tracks[position]
    }

    /// The channel that feeds a sink, unless the sink is closed and its feeder may not have fired.
    pub(super) fn inflow(&self, cx: &Context<'_>, sink: NodeId) -> Option<&Channel> {
        let sink = &cx.plan.nodes[sink];
        sink.windows.meet(cx.interval).then(|| &self.channels[sink.inputs[0]])
    }

    /// Hands a sink's events to the steward of the input that it writes.
    pub(super) fn post_events(&mut self, cx: &Context<'_>, sink: NodeId) {
        let node = &cx.plan.nodes[sink];
        let (Some(id), true) = (node.actuator, node.windows.meet(cx.interval)) else { return };
        let events = std::mem::take(&mut self.channels[node.inputs[0]].events);
        events.iter().for_each(|event| self.post_event(cx.plan, id, event.clone()));
        self.channels[node.inputs[0]].events = events;
    }

    pub(super) fn post_event(&mut self, plan: &Plan, id: ActuatorId, event: Event) {
        self.caches[id].events.insert(event.clone());
        self.track_mut(&plan.stewards[id]).events.insert(event);
    }
}

impl Cache {
    /// Whether nothing was written in the last cycle, as far as a run can tell that `watches` marks or not.
    pub(super) fn is_unwritten(&self, watches: bool) -> bool {
        (!watches || self.write_unrest.is_calm()) && self.write_marks.is_empty() && self.closings.is_empty()
    }

    /// Whether readers have got no marks and no events.
    pub(super) fn is_quiet(&self) -> bool {
        self.marks.is_empty() && self.events.is_empty() && self.passed.is_empty()
    }

    pub(super) fn clear_marks(&mut self) {
        self.gathered.get_mut().into_iter().for_each(|gathered| gathered.marks.clear());
    }

    pub(super) fn clear_events(&mut self) {
        if let Some(Gathered { events, passed, .. }) = self.gathered.get_mut() {
            events.clear();
            passed.clear();
        }
    }
}

impl Channel {
    /// The first token that is not over at `moment`.
    pub(super) fn token_from(&self, moment: Moment) -> Option<&Token> {
        self.tokens.get(self.tokens.partition_point(|token| moment.has_reached(token.interval.end())))
    }

    pub(super) fn token_at(&self, moment: Moment) -> Option<&Token> {
        self.token_from(moment).filter(|token| token.interval.covers(moment))
    }

    pub(super) fn has_token_ending(&self, end: Time) -> bool {
        self.token_at(Moment::before(end)).is_some_and(|token| token.interval.end() == end)
    }

    pub(super) fn clear(&mut self) {
        self.tokens.clear();
        self.marks.clear();
        self.events.clear();
    }
}

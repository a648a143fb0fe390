//! Evaluating a course at one moment of the cycle, by recursing upstream through nodes and stewards.

use super::domains::node_value;
use super::signals::Signals;
use super::writes::{Writers, Writes, collect_writes, forward, resolve};
use crate::agent::{Delivery, Origin};
use crate::course::{Marks, Order, Track, fit};
use crate::error::{AgentError, Culprit, Error};
use crate::execute::context::Context;
use crate::node::{At, Memory, Operands, Payload, Pulled};
use crate::plan::{ActuatorId, Alias, NodeId};
use crate::program::ReadMode;
use crate::steward::{Claim, Deliver, Forecast, StewardState};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// A copy of a course meets it to this share of its size.
const FIDELITY: f64 = 1e-12;

/// One thread's working space.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) values: Vec<Value>,
    pub(crate) claims: Vec<Claim>,
    memos: Vec<Option<Memo>>,
}

#[derive(Clone)]
struct Memo {
    serial: u64,
    moment: Moment,
    value: Option<Value>,
}

pub(crate) struct Reader<'a> {
    pub(crate) cx: &'a Context<'a>,
    pub(crate) signals: &'a Signals,
    pub(crate) scratch: &'a mut Scratch,
}

/// Nodes.
impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn new(cx: &'a Context<'a>, signals: &'a Signals, scratch: &'a mut Scratch) -> Self {
        scratch.values.clear();
        scratch.claims.clear();
        Self { cx, signals, scratch }
    }

    /// What a node emits at `moment`, if it has a token with a value there.
    pub(crate) fn node(&mut self, id: NodeId, moment: Moment) -> Result<Option<Value>, Error> {
        let (node, state) = (&self.cx.plan.nodes[id], &*self.signals.nodes[id]);
        let Some(token) = state.channel.token_at(moment) else { return Ok(None) };
        if node.payload != Payload::Course {
            return Ok(token.value.clone());
        }
        // A formula switches at the first tick of its new branch, so its limit from the left is its value a tick earlier.
        let moment = if node.locates_switches { Moment::at(moment.tick()) } else { moment };
        if let Some(value) = state.channel.pulse_at(moment.time()) {
            return Ok(Some(value.clone()));
        }
        self.remembered(node.memo, moment, |reader| {
            let at = reader.at(id, moment, token.interval, &state.memory);
            node_value(reader.cx.plan, id, &at, &mut NodeOperands { reader, id })
        })
    }

    /// A node at one `moment` of a `token`.
    pub(crate) fn at<'m>(&self, id: NodeId, moment: Moment, token: Interval, memory: &'m Memory) -> At<'m>
    where
        'a: 'm,
    {
        let (node, clock) = (&self.cx.plan.nodes[id], &self.cx.plan.clock);
        let waits =
            node.recall().is_some() && node.waits(clock) && self.cx.schedule.read_modes[id] != ReadMode::Recorded;
        let recorded_until = if waits { self.cx.interval.start() } else { Time::FOREVER };
        At {
            moment,
            time: moment.time(),
            length: token.end() - token.start(),
            input_count: node.inputs.len(),
            ty: &node.ty,
            memory,
            clock,
            recorded_until,
        }
    }

    /// What a node gets of the actuator that it reads.
    pub(crate) fn source(&mut self, id: NodeId, moment: Moment) -> Result<Value, Error> {
        let node = &self.cx.plan.nodes[id];
        let read = node.read();
        match self.cx.schedule.read_modes[id] {
            ReadMode::Forecast if matches!(node.looping.forecast, Forecast::Hold) => {
                self.signals.committed(self.cx, read)
            }
            ReadMode::Forecast => {
                let forecast = node.looping.forecast.at(&self.signals.stewards[read].extra.history, moment.time());
                forecast.map_err(|cause| {
                    cause.blame(
                        Culprit::Other(format!("the forecast of `{}`", self.cx.plan.stewards[read].name)),
                        moment.time(),
                    )
                })
            }
            ReadMode::Guessed if !self.signals.caches[read].course.is_being_guessed => self.actuator(read, moment),
            ReadMode::Guessed | ReadMode::Circular => Ok(self.signals.guess(read).value(moment)),
            ReadMode::Direct | ReadMode::Recorded => self.actuator(read, moment),
        }
    }

    /// Calls `pull`, unless the `memo` already has the value at this moment.
    fn remembered(
        &mut self,
        memo: Option<u32>,
        moment: Moment,
        pull: impl FnOnce(&mut Self) -> Result<Option<Value>, Error>,
    ) -> Result<Option<Value>, Error> {
        let (Some(slot), serial) = (memo, self.signals.serial) else { return pull(self) };
        if self.scratch.memos.len() < self.cx.plan.memos {
            self.scratch.memos.resize(self.cx.plan.memos, None);
        }
        if let Some(memo) =
            self.scratch.memos[slot as usize].as_ref().filter(|it| (it.serial, it.moment) == (serial, moment))
        {
            return Ok(memo.value.clone());
        }
        let value = pull(self)?;
        self.scratch.memos[slot as usize] = Some(Memo { serial, moment, value: value.clone() });
        Ok(value)
    }
}

/// Actuators.
impl<'a> Reader<'a> {
    /// What readers of an actuator see.
    pub(crate) fn actuator(&mut self, id: ActuatorId, moment: Moment) -> Result<Value, Error> {
        let steward = &self.cx.plan.stewards[id];
        if steward.demand.constant.is_some() || steward.shows_committed() {
            return self.signals.committed(self.cx, id);
        }
        if steward.is_integrated {
            return Ok(self.signals.track(steward).value(moment));
        }
        self.written(id, moment)?.map_or_else(|| self.unwritten(id, moment), Ok)
    }

    /// What an actuator's own agent gets.
    pub(crate) fn deliver(&mut self, id: ActuatorId, moment: Moment) -> Result<Delivery, Error> {
        let (steward, state) = (&self.cx.plan.stewards[id], &self.signals.stewards[id]);
        if let Some(alias) = steward.demand.alias {
            let value = state.outside_value().cloned().map_or_else(|| self.source(alias.node, moment), Ok)?;
            return Ok(Delivery { value: Some(value), written: true });
        }
        let is_state = steward.actuator.is_tracked();
        if steward.actuator.is_delayed() || steward.demand.constant.is_some() {
            let value = (state.written || !is_state).then(|| self.signals.committed(self.cx, id)).transpose()?;
            return Ok(Delivery { value, written: state.written });
        }
        let moment = match steward.settings.get().map(|settings| settings.deliver) {
            Some(Deliver::Last) => self.signals.caches[id]
                .course
                .closings
                .last()
                .map_or(Moment::before(self.cx.now()), |closing| closing.last),
            _ => moment,
        };
        Ok(match self.written(id, moment)? {
            None if !is_state => Delivery { value: Some(self.unwritten(id, moment)?), written: false },
            value => Delivery { written: value.is_some(), value },
        })
    }

    /// The marks of what an actuator's own agent gets, if it can have any. Those of an alias may go on past the cycle.
    pub(crate) fn input_marks(&self, id: ActuatorId) -> Option<&'a Marks> {
        match self.cx.plan.stewards[id].demand.alias {
            None => Some(&self.signals.caches[id].course.get()?.write_marks),
            Some(Alias { node, .. }) if self.cx.schedule.read_modes[node] != ReadMode::Direct => None,
            Some(Alias { from, has_track: true, .. }) => Some(self.signals.track(&self.cx.plan.stewards[from]).marks()),
            Some(Alias { from, .. }) => Some(&self.signals.caches[from].course.marks),
        }
    }

    /// The sharpest of them at `time`, where that of a cycle's start includes what was settled there.
    pub(crate) fn input_mark(&self, id: ActuatorId, time: Time) -> Order {
        let inside = self.input_marks(id).map_or(Order::SMOOTH, |marks| marks.at(time));
        if time == self.cx.interval.start() { inside.min(self.signals.stewards[id].mark) } else { inside }
    }

    pub(crate) fn writes(&mut self, id: ActuatorId, moment: Moment) -> Result<Writes, Error> {
        let (cx, signals) = (self.cx, self.signals);
        collect_writes(
            cx,
            id,
            &signals.stewards[id],
            signals.open_writers(cx, &cx.plan.stewards[id]),
            &mut WritersAt { reader: self, moment },
        )
    }

    /// Replaces `claims` with those that a proxy has at `moment`.
    pub(crate) fn forward(&mut self, id: ActuatorId, moment: Moment, claims: &mut Vec<Claim>) -> Result<(), Error> {
        // Most of an agent's proxies have no writer at all.
        if self.cx.plan.stewards[id].writers.is_empty() && !self.signals.stewards[id].is_claimed() {
            claims.clear();
            return Ok(());
        }
        let (writes, cx, signals) = (self.writes(id, moment)?, self.cx, self.signals);
        forward(cx, id, &signals.stewards[id], writes, &mut WritersAt { reader: self, moment }, claims)
    }

    /// Replaces `claims` with those of an actuator's writers outside the graph.
    pub(crate) fn outside_claims(
        &mut self,
        id: ActuatorId,
        moment: Moment,
        claims: &mut Vec<Claim>,
    ) -> Result<(), Error> {
        let (state, base) = (&self.signals.stewards[id], self.scratch.claims.len());
        WritersAt { reader: self, moment }.add_outer(id, state)?;
        claims.clear();
        claims.extend(
            self.scratch.claims.drain(base..).chain(state.extra.outside.iter().map(|(_, claim)| claim.clone())),
        );
        Ok(())
    }

    /// What an input's agent gets, unless it is a state that nobody writes. For a proxy that is the sum of what is written,
    /// as a measure of how that changes.
    pub(crate) fn input(&mut self, id: ActuatorId, moment: Moment) -> Result<Option<Value>, Error> {
        match self.cx.plan.stewards[id].actuator.is_proxy() {
            true => self.proxied(id, moment),
            false => self.deliver(id, moment).map(|delivery| delivery.value),
        }
    }

    /// The same at the start, the middle and the end of a `step`.
    pub(crate) fn input_samples(&mut self, id: ActuatorId, step: Interval) -> Result<Option<[Value; 3]>, Error> {
        let [first, middle, last] = step.sampled_moments().map(|moment| self.input(id, moment));
        Ok(first?.zip(middle?).zip(last?).map(|((first, middle), last)| [first, middle, last]))
    }

    fn proxied(&mut self, id: ActuatorId, moment: Moment) -> Result<Option<Value>, Error> {
        let mut claims = Vec::new();
        self.forward(id, moment, &mut claims)?;
        let add = |mut sum: Value, value: Value| {
            sum.components_mut().iter_mut().zip(value.components()).for_each(|(sum, term)| *sum += term);
            sum
        };
        Ok(claims.into_iter().map(|claim| claim.value).reduce(add))
    }

    /// Adds an actuator's course over `interval` to a `track` that ends where that starts, with its marks.
    pub(crate) fn copy_course(&mut self, id: ActuatorId, interval: Interval, track: &mut Track) -> Result<(), Error> {
        let (steward, signals) = (&self.cx.plan.stewards[id], self.signals);
        let marks = &signals.caches[id].course.marks;
        marks.within(interval).for_each(|(time, order)| track.mark(time, order));
        if steward.demand.constant.is_some() || steward.shows_committed() {
            track.latest = signals.committed(self.cx, id)?;
            track.extend(interval, None);
        } else if (steward.is_integrated || (steward.is_plain_track() && !signals.stewards[id].is_claimed()))
            && signals.track(steward).covers(interval)
        {
            track.append(signals.track(steward), interval, Time::ZERO);
        } else {
            // A loop's guesses join only to within its tolerance, so a closer fit would chase each joint.
            let fidelity = self.cx.solving.map_or(FIDELITY, |method| method.tolerance.max(FIDELITY));
            let mut read = |moment| self.actuator(id, moment).map_err(Error::passed_on);
            let fitted = marks
                .smooth_parts(interval)
                .try_for_each(|part| fit(track, part, steward.actuator.nominal(), fidelity, &mut read));
            fitted.map_err(|cause| steward.blame(cause, interval.start()))?;
        }
        Ok(())
    }

    fn written(&mut self, id: ActuatorId, moment: Moment) -> Result<Option<Value>, Error> {
        let (cx, steward, state) = (self.cx, &self.cx.plan.stewards[id], &self.signals.stewards[id]);
        if (steward.writers.is_empty() && !state.is_claimed()) || steward.actuator.is_proxy() {
            return Ok(None);
        }
        // The start was resolved when it was settled, so a slow or interactive resolver is not asked again.
        if moment == Moment::at(cx.interval.start())
            && state.written
            && cx.solving.is_none()
            && steward.consults()
            && steward.writers.iter().all(|&sink| cx.plan.nodes[sink].is_instantaneous)
        {
            return self.signals.committed(cx, id).map(Some);
        }
        let memo = steward.demand.memo.filter(|_| !matches!(steward.actuator.origin(), Origin::Derived(_)));
        self.remembered(memo, moment, |this| match this.writes(id, moment)? {
            // Where a blend's weight fades to zero, its limit from the left is its value a tick earlier.
            Writes::Nothing if steward.blends() && !moment.has_reached(moment.time()) => {
                this.written(id, Moment::at(moment.time() - Time::TICK))
            }
            Writes::Nothing => Ok(None),
            Writes::Value(value) => Ok(Some(value)),
            Writes::Claims(base) => {
                let value = resolve(cx, id, &this.scratch.claims[base..], moment.time());
                this.scratch.claims.truncate(base);
                value.map(Some)
            }
        })
    }

    fn unwritten(&mut self, id: ActuatorId, moment: Moment) -> Result<Value, Error> {
        let steward = &self.cx.plan.stewards[id];
        match steward.actuator.origin() {
            Origin::Track => Ok(self.signals.track(steward).value(moment)),
            Origin::Steward if steward.resets() => Ok(steward.actuator.initial.clone()),
            Origin::Steward => {
                let closings = &self.signals.caches[id].course.closings;
                let passed = closings[..closings.partition_point(|closing| moment.has_reached(closing.time))].last();
                if let Some(closing) = passed.filter(|closing| closing.kept.get().is_none()) {
                    self.written(id, closing.last)?.map(|value| closing.kept.get_or_init(|| value));
                }
                passed
                    .and_then(|closing| closing.kept.get().cloned())
                    .map_or_else(|| self.signals.committed(self.cx, id), Ok)
            }
            Origin::Curve(_) | Origin::Derived(_) => {
                let value = self.remembered(steward.demand.memo, moment, |this| {
                    let base = this.scratch.values.len();
                    for from in this.cx.plan.followed(id) {
                        let value = this.actuator(from, moment)?;
                        this.scratch.values.push(value);
                    }
                    let value = steward.compute(&this.scratch.values[base..], moment);
                    this.scratch.values.truncate(base);
                    value.map(Some)
                });
                Ok(value?.expect("it was just computed"))
            }
        }
    }
}

/// What one node reads in this cycle.
pub(crate) struct NodeOperands<'r, 'a> {
    pub(crate) reader: &'r mut Reader<'a>,
    pub(crate) id: NodeId,
}

impl Operands for NodeOperands<'_, '_> {
    fn input(&mut self, index: usize, moment: Moment) -> Pulled {
        self.reader.node(self.reader.cx.plan.nodes[self.id].inputs[index], moment).map_err(Error::passed_on)
    }

    fn actuator(&mut self, moment: Moment) -> Result<Value, AgentError> {
        self.reader.source(self.id, moment).map_err(Error::passed_on)
    }

    fn stack(&mut self) -> &mut Vec<Value> {
        &mut self.reader.scratch.values
    }
}

struct WritersAt<'r, 'a> {
    reader: &'r mut Reader<'a>,
    moment: Moment,
}

impl Writers for WritersAt<'_, '_> {
    fn moment(&self) -> Moment {
        self.moment
    }

    fn write(&mut self, sink: NodeId) -> Result<Option<Value>, Error> {
        self.reader.node(self.reader.cx.plan.nodes[sink].inputs[0], self.moment)
    }

    fn read(&mut self, id: ActuatorId) -> Result<Value, Error> {
        self.reader.actuator(id, self.moment)
    }

    fn claims(&mut self) -> &mut Vec<Claim> {
        &mut self.reader.scratch.claims
    }

    fn add_outer(&mut self, id: ActuatorId, state: &StewardState) -> Result<(), Error> {
        match self.reader.cx.outer.filter(|_| self.reader.cx.plan.stewards[id].outer.is_written) {
            Some(outer) => outer.claims(id, self.moment, &mut self.reader.scratch.claims)?,
            None => self.claims().extend_from_slice(&state.extra.forwarded),
        }
        Ok(())
    }
}

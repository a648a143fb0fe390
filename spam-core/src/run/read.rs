//! Reading a course at one moment of the cycle, by pulling on whatever it is made of.

use super::Context;
use super::board::{Board, Memory};
use super::hear::{Heard, Witness, decide, hear};
use crate::agent::{Delivery, Origin};
use crate::course::{Event, Marks, Track};
use crate::error::{AgentError, Error, guarded};
use crate::graph::Op;
use crate::plan::{ActuatorId, NodeId, Plan, Schedule, Steward, Tap, Wire};
use crate::steward::{Claim, Deliver, Forecast};
use crate::time::{Moment, Time};
use crate::transformer::{Call, Transformer};
use crate::value::{Value, sound};

/// One thread's working space.
pub(super) struct Scratch {
    pub(super) values: Vec<Value>,
    pub(super) claims: Vec<Claim>,
    pub(super) marks: Marks,
    pub(super) spare_track: Track,
    memos: Vec<Option<(u64, Moment, Option<Value>)>>,
}

impl Scratch {
    pub(super) fn new(plan: &Plan) -> Self {
        let (values, claims, marks, spare_track) = Default::default();
        Self { values, claims, marks, spare_track, memos: vec![None; plan.memos] }
    }
}

pub(super) struct Reader<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) schedule: &'a Schedule,
    pub(super) board: &'a Board,
    pub(super) scratch: &'a mut Scratch,
}

type Pulled = Result<Option<Value>, Error>;

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(cx: &'a Context<'a>, schedule: &'a Schedule, board: &'a Board, scratch: &'a mut Scratch) -> Self {
        scratch.values.clear();
        scratch.claims.clear();
        Self { cx, schedule, board, scratch }
    }

    /// What a node emits at `moment`, if it has a token there.
    pub(super) fn node(&mut self, id: NodeId, moment: Moment) -> Pulled {
        let Some(token) = self.board.channels[id].token_at(moment) else { return Ok(None) };
        if token.value.is_some() {
            return Ok(token.value.clone());
        }
        let (node, length) = (&self.cx.plan.nodes[id], token.interval.end() - token.interval.start());
        self.remembered(node.memo, moment, |this| match &node.op {
            Op::Source(_) => this.tap(id, moment).map(Some),
            Op::Recall { .. } => this.recall(id, moment).map(Some),
            Op::Since => Ok(match this.board.memories[id] {
                Memory::Triggered(time) => Some(Value::Real((moment.time() - time).as_secs_f64())),
                _ => None,
            }),
            Op::Transform(transformer) => this.transform(id, &**transformer, moment, length, None),
            Op::Or => node.inputs.iter().rev().find_map(|&input| this.node(input, moment).transpose()).transpose(),
            _ => this.node(node.inputs[0], moment),
        })
    }

    /// Applies a node's transformer to its inputs at `moment`. An `event` stands in for the input that carries events.
    pub(super) fn transform(
        &mut self,
        id: NodeId,
        transformer: &dyn Transformer,
        moment: Moment,
        length: Time,
        event: Option<(NodeId, &Event)>,
    ) -> Pulled {
        let (node, base) = (&self.cx.plan.nodes[id], self.scratch.values.len());
        for &input in &node.inputs {
            let value = match event {
                Some((carrier, event)) if carrier == input => Some(event.value.clone()),
                _ => self.node(input, moment)?,
            };
            self.scratch.values.extend(value);
        }
        let time = event.map_or(moment.time(), |(_, event)| event.time);
        let inputs = &self.scratch.values[base..];
        let result =
            (inputs.len() == node.inputs.len()).then(|| Call::new(inputs, time, length).run(transformer, &node.ty));
        self.scratch.values.truncate(base);
        result.transpose().map_err(|cause| cause.blame(node.title(), time))
    }

    /// What a source or a variable splitter reads.
    pub(super) fn tap(&mut self, id: NodeId, moment: Moment) -> Result<Value, Error> {
        let node = &self.cx.plan.nodes[id];
        let read = node.read();
        match self.schedule.taps[id] {
            Tap::Forecast if matches!(node.forecast, Forecast::Hold) => {
                return self.board.committed(self.cx, read);
            }
            Tap::Forecast => {}
            Tap::Guessed if self.board.caches[read].is_being_guessed => {
                return Ok(self.board.guess(read).value(moment));
            }
            Tap::Circular => return Ok(self.board.guess(read).value(moment)),
            _ => return self.actuator(read, moment),
        }
        let forecast = node.forecast.at(&self.board.ledgers[read].history, moment.time());
        forecast.map_err(|cause| {
            cause.blame(format_args!("the forecast of `{}`", self.cx.plan.stewards[read].name), moment.time())
        })
    }

    /// What readers of an actuator see.
    pub(super) fn actuator(&mut self, id: ActuatorId, moment: Moment) -> Result<Value, Error> {
        let steward = &self.cx.plan.stewards[id];
        if steward.shows_committed() || steward.held.is_some() {
            return self.board.committed(self.cx, id);
        }
        self.written(id, moment)?.map_or_else(|| self.unwritten(id, moment), Ok)
    }

    /// What an actuator's own agent gets.
    pub(super) fn deliver(&mut self, id: ActuatorId, moment: Moment) -> Result<Delivery, Error> {
        let steward = &self.cx.plan.stewards[id];
        if let Some(wire) = steward.wire {
            let outside = self.board.ledgers[id].outside_value().cloned();
            return Ok(Delivery {
                value: Some(outside.map_or_else(|| self.tap(wire.node, moment), Ok)?),
                written: true,
            });
        }
        let is_state = steward.actuator.is_tracked();
        if steward.actuator.delayed || steward.held.is_some() {
            let written = self.board.ledgers[id].written;
            let value = (written || !is_state).then(|| self.board.committed(self.cx, id)).transpose()?;
            return Ok(Delivery { value, written });
        }
        let moment = match steward.settings.deliver {
            Deliver::Last => {
                self.board.caches[id].closings.last().map_or(Moment::before(self.cx.now()), |closing| closing.last)
            }
            _ => moment,
        };
        Ok(match self.written(id, moment)? {
            None if !is_state => Delivery { value: Some(self.unwritten(id, moment)?), written: false },
            value => Delivery { written: value.is_some(), value },
        })
    }

    /// The marks of what an actuator's own agent gets, if it can have any. Those of a wire may go on past the cycle.
    pub(super) fn marks_on(&self, id: ActuatorId) -> Option<&'a Marks> {
        match self.cx.plan.stewards[id].wire {
            None => Some(&self.board.caches[id].write_marks),
            Some(Wire { node, .. }) if self.schedule.taps[node] != Tap::Direct => None,
            Some(Wire { from, has_track: true, .. }) => Some(&self.board.track(&self.cx.plan.stewards[from]).marks),
            Some(Wire { from, .. }) => Some(&self.board.caches[from].marks),
        }
    }

    pub(super) fn hear(&mut self, id: ActuatorId, moment: Moment) -> Result<Heard, Error> {
        let writers = self.board.open_writers(self.cx, &self.cx.plan.stewards[id]);
        hear(self.cx, (id, &self.board.ledgers[id]), writers, &mut At(self, moment))
    }

    fn written(&mut self, id: ActuatorId, moment: Moment) -> Pulled {
        let (cx, steward) = (self.cx, &self.cx.plan.stewards[id]);
        if steward.actuator.is_proxy {
            return Ok(None);
        }
        // Nobody is asked again about the instant that has been settled.
        if steward.consults()
            && !cx.is_solving
            && moment == Moment::at(cx.interval.start())
            && self.board.ledgers[id].written
            && steward.writers.iter().all(|&sink| cx.plan.nodes[sink].live)
        {
            return self.board.committed(cx, id).map(Some);
        }
        let memo = steward.memo.filter(|_| !matches!(steward.actuator.origin, Origin::Derived(_)));
        self.remembered(memo, moment, |this| match this.hear(id, moment)? {
            // Where a blend's weight fades to zero, its limit from the left is its value a tick earlier.
            Heard::Nothing if steward.blends() && !moment.has_reached(moment.time()) => {
                this.written(id, Moment::at(moment.time() - Time::TICK))
            }
            Heard::Nothing => Ok(None),
            Heard::Value(value) => Ok(Some(value)),
            Heard::Claims(base) => {
                let value = decide(cx, id, &this.scratch.claims[base..], moment.time());
                this.scratch.claims.truncate(base);
                value.map(Some)
            }
        })
    }

    fn unwritten(&mut self, id: ActuatorId, moment: Moment) -> Result<Value, Error> {
        let steward = &self.cx.plan.stewards[id];
        match &steward.actuator.origin {
            Origin::Steward if steward.resets() => Ok(steward.actuator.initial.clone()),
            Origin::Steward => {
                let closings = &self.board.caches[id].closings;
                let passed = closings[..closings.partition_point(|closing| moment.has_reached(closing.time))].last();
                if let Some(closing) = passed.filter(|closing| closing.kept.get().is_none()) {
                    self.written(id, closing.last)?.map(|value| closing.kept.get_or_init(|| value));
                }
                passed
                    .and_then(|closing| closing.kept.get().cloned())
                    .map_or_else(|| self.board.committed(self.cx, id), Ok)
            }
            Origin::Track => {
                let track = self.board.track(steward);
                if self.cx.watches || !track.is_bare() || self.board.ledgers[id].written {
                    return Ok(track.value(moment));
                }
                let (from, cycle) = (self.board.committed(self.cx, id)?, self.cx.interval);
                Ok(match steward.actuator.continuous {
                    true => from.lerp(&track.latest, cycle.fraction(moment.time())),
                    false => {
                        if moment.has_reached(cycle.end()) {
                            track.latest.clone()
                        } else {
                            from
                        }
                    }
                })
            }
            Origin::Curve(_) | Origin::Derived(_) => {
                let value = self.remembered(steward.memo, moment, |this| {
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

    /// Pulls, unless the `memo` has the answer.
    fn remembered(&mut self, memo: Option<usize>, moment: Moment, pull: impl FnOnce(&mut Self) -> Pulled) -> Pulled {
        if let Some(Some((serial, at, value))) = memo.map(|slot| &self.scratch.memos[slot])
            && (*serial, *at) == (self.board.serial, moment)
        {
            return Ok(value.clone());
        }
        let pulled = pull(self);
        if let (Some(slot), Ok(value)) = (memo, &pulled) {
            self.scratch.memos[slot] = Some((self.board.serial, moment, value.clone()));
        }
        pulled
    }
}

struct At<'r, 'a>(&'r mut Reader<'a>, Moment);

impl Witness for At<'_, '_> {
    fn moment(&self) -> Moment {
        self.1
    }

    fn write(&mut self, sink: NodeId) -> Pulled {
        self.0.node(self.0.cx.plan.nodes[sink].inputs[0], self.1)
    }

    fn read(&mut self, id: ActuatorId) -> Result<Value, Error> {
        self.0.actuator(id, self.1)
    }

    fn claims(&mut self) -> &mut Vec<Claim> {
        &mut self.0.scratch.claims
    }
}

impl Steward {
    /// The value of a curve, or of what is derived from `inputs`.
    pub(super) fn compute(&self, inputs: &[Value], moment: Moment) -> Result<Value, Error> {
        let value = match &self.actuator.origin {
            Origin::Curve(curve) => guarded(|| sound(curve.value(moment), &self.actuator.ty)),
            Origin::Derived(function) => {
                Call::new(inputs, moment.time(), Time::ZERO).run(&**function, &self.actuator.ty)
            }
            Origin::Steward | Origin::Track => Ok(self.actuator.initial.clone()),
        };
        value.map_err(|cause| self.blame(cause, moment.time()))
    }

    pub(super) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(format_args!("actuator `{}`", self.name), time)
    }
}

//! What a node emits in a cycle, and what it carries over to the next.

use crate::course::{Marks, Order, Queue, Track};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// What the tokens in a channel carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Payload {
    Held,
    Course,
    Events,
}

/// An interval and a value. A course has no value here: it is computed as it is read.
#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) interval: Interval,
    pub(crate) value: Option<Value>,
}

/// What a node has emitted in this cycle.
#[derive(Default)]
pub(crate) struct Channel {
    /// In order, none overlapping. In a channel of events they only say when it was open.
    pub(crate) tokens: Vec<Token>,
    pub(crate) marks: Marks,
    pub(crate) events: Queue,
    /// For a formula whose switches are located: its mark at the end of the cycle.
    pub(crate) last_mark: Order,
    /// In order: each tick at which an `==` of reals is crossed but not met, with the value that the formula counts as having.
    pub(crate) pulses: Vec<(Time, Value)>,
}

/// What a node carries over a cycle's edge.
#[derive(Clone, Debug, Default)]
pub(crate) enum Memory {
    #[default]
    Nothing,
    /// For a sink that acts on intervals only: the write that reached the end of the cycle.
    LastWrite(Value),
    /// For a variable splitter: where its piece ends.
    PieceEnd(Time),
    /// For a delay or a sampler: its history.
    Past(Box<Past>),
    /// For a `since` node: when it was triggered.
    Triggered(Time),
}

#[derive(Clone, Debug)]
pub(crate) struct Past {
    /// The actuator's first value, or with no delay its last sample.
    pub(crate) held: Value,
    /// Its course since, as far as that is still needed, and its delayed events.
    pub(crate) track: Track,
}

impl Memory {
    pub(crate) fn past(&self) -> &Past {
        let Self::Past(past) = self else { unreachable!("a node that recalls has a past") };
        past
    }

    pub(crate) fn past_mut(&mut self) -> &mut Past {
        let Self::Past(past) = self else { unreachable!("a node that recalls has a past") };
        past
    }
}

impl Channel {
    /// The first token that is not over at `moment`.
    pub(crate) fn token_from(&self, moment: Moment) -> Option<&Token> {
        self.tokens.get(self.tokens.partition_point(|token| moment.has_reached(token.interval.end())))
    }

    pub(crate) fn token_at(&self, moment: Moment) -> Option<&Token> {
        self.token_from(moment).filter(|token| token.interval.covers(moment))
    }

    pub(crate) fn intervals(&self) -> impl Iterator<Item = Interval> {
        self.tokens.iter().map(|token| token.interval)
    }

    pub(crate) fn emit(&mut self, interval: Interval) {
        self.tokens.push(Token { interval, value: None });
    }

    pub(crate) fn clear(&mut self) {
        self.tokens.clear();
        self.marks.clear();
        self.events.clear();
        self.pulses.clear();
        self.last_mark = Order::SMOOTH;
    }

    #[inline]
    pub(crate) fn pulse_at(&self, time: Time) -> Option<&Value> {
        self.pulses.binary_search_by_key(&time, |pulse| pulse.0).ok().map(|place| &self.pulses[place].1)
    }

    /// Marks a jump wherever it opens, closes, or holds a new value. The start of the `cycle` was marked when it was
    /// settled.
    pub(crate) fn mark_edges(&mut self, cycle: Interval, every_edge: bool) {
        let smooth = |a: &Token, b: &Token| !every_edge && a.interval.end() == b.interval.start() && a.value == b.value;
        let edges =
            self.tokens.chunk_by(smooth).flat_map(|run| [run[0].interval.start(), run[run.len() - 1].interval.end()]);
        self.marks.gather(edges.filter(|&edge| edge > cycle.start()).map(|edge| (edge, Order::JUMP)));
    }
}

/// The first piece from `time` on over which each of the `channels` has one token.
pub(crate) fn next_shared<'a>(channels: impl Iterator<Item = &'a Channel> + Clone, mut time: Time) -> Option<Interval> {
    loop {
        let (mut start, mut end) = (time, Time::FOREVER);
        for channel in channels.clone() {
            let token = channel.token_from(Moment::at(time))?;
            (start, end) = (start.max(token.interval.start()), end.min(token.interval.end()));
        }
        if start == time {
            return Some(Interval::new(start, end));
        }
        time = start;
    }
}

//! A delay whose length is an input.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Interval, Mark, Port, Smoothness, Step, Time, Value};

/// How far a polynomial may be from what it stands for, as a share of the input's peak.
const TOLERANCE: f64 = 1e-10;
/// For that, an interval is halved up to this many times.
const MOST_HALVINGS: u32 = 14;
/// A piece of the delay's course is searched in so many parts for where it starts or stops outgrowing the time.
const TURN_SAMPLES: u32 = 32;
/// In seconds: the rounding of a delay, within which it has not left a piece.
const SLACK: f64 = 1e-12;

/// `y(t) = u(t − delay(t))`. Before the start, `u` counts as having had its first value.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[doc(alias = "transport delay", alias = "dead time")]
pub struct Delay {
    longest: Time,
    /// In seconds.
    #[serde(default)]
    delay: Port<f64>,
    #[serde(default)]
    unit: String,
    #[serde(skip)]
    u: Port<f64>,
    #[serde(skip)]
    state: State,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    y: Port<f64>,
    /// The input's past, with no gaps, and its value before that.
    pieces: VecDeque<Piece>,
    first: f64,
    peak: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Piece {
    start: Time,
    end: Time,
    /// At [`Step::TRACED`].
    samples: [f64; 8],
    /// What the input does at its start.
    mark: Option<Smoothness>,
}

impl Delay {
    /// Its input `delay` may be up to the `longest`.
    pub fn new(longest: Time) -> Self {
        Self { longest, delay: Port::default(), unit: String::new(), u: Port::default(), state: State::default() }
    }

    /// The instant whose input is the output at `time`.
    fn source(&self, time: Time, delay: f64) -> Result<Time, AgentError> {
        let longest = self.longest.as_secs_f64();
        let slack = 1e-9 * longest;
        match (-slack..=longest + slack).contains(&delay) {
            true => Ok(time.after(-delay.clamp(0.0, longest))),
            false => Err(AgentError::new(format_args!(
                "its delay is {delay} s, and must be from 0 to its `longest`, {}",
                self.longest
            ))
            .at(time)),
        }
    }

    fn source_in(&self, step: &mut Step<'_>, time: Time) -> Result<Time, AgentError> {
        self.source(time, step.read(&self.delay, time)?)
    }

    fn settle(&mut self, time: Time) -> Result<(), AgentError> {
        let (source, state) = (self.source(time, self.delay.value)?, &mut self.state);
        if state.pieces.is_empty() {
            state.first = self.u.value;
        }
        state.y.value = if source == time { self.u.value } else { state.value(state.place(source), source) };
        Ok(())
    }

    /// The instants that part the step into intervals over each of which the source moves only one way, with its end last.
    fn turning_points(&self, step: &mut Step<'_>) -> Result<Vec<Time>, AgentError> {
        let mut points = Vec::new();
        for piece in fit(step.interval(), self.longest.as_secs_f64(), &mut |time| step.read(&self.delay, time))? {
            let (span, is_backward) = (Interval::new(piece.start, piece.end), |at: f64| piece.slope(at) > 1.0);
            // By Markov's inequality, the delay cannot grow as fast as the time otherwise.
            let may_turn = piece.samples.iter().any(|it| 250.0 * (it - piece.samples[0]).abs() > piece.seconds());
            for index in (0..TURN_SAMPLES).take_while(|_| may_turn) {
                let [mut low, mut high] = [index, index + 1].map(|it| f64::from(it) / f64::from(TURN_SAMPLES));
                let goes_backward = is_backward(low);
                if goes_backward != is_backward(high) {
                    while high - low > 1e-9 {
                        let middle = low.midpoint(high);
                        *(if is_backward(middle) == goes_backward { &mut low } else { &mut high }) = middle;
                    }
                    points.push(span.at(low));
                }
            }
            points.push(piece.end);
        }
        Ok(points)
    }

    /// Gives the output over as much of an interval as comes from one piece, and says where that ends. The source does not turn in it.
    fn trace_from(&mut self, step: &mut Step<'_>, start: Time, mut end: Time) -> Result<Time, AgentError> {
        let (place, last) = (self.state.place(self.source_in(step, start)?), self.source_in(step, end)?);
        if !(self.state.place(last.after(-SLACK))..=self.state.place(last.after(SLACK))).contains(&place) {
            let mut inside = start;
            while end - inside > Time::TICK {
                let middle = Interval::new(inside, end).at(0.5).clamp(inside + Time::TICK, end - Time::TICK);
                *(if self.state.place(self.source_in(step, middle)?) == place { &mut inside } else { &mut end }) =
                    middle;
            }
        }
        let mut output = |time| Ok(self.state.value(place, self.source_in(step, time)?));
        for Piece { start, end, samples, .. } in fit(Interval::new(start, end), self.state.peak, &mut output)? {
            step.trace_samples(&self.state.y, Interval::new(start, end), samples)?;
            self.state.y.value = samples[7];
        }
        let next = self.state.place(self.source_in(step, end)?);
        let crossed = self.state.pieces.range(place.min(next)..place.max(next)).filter_map(|piece| piece.mark);
        if let Some(mark) = crossed.min() {
            step.mark(&self.state.y, end, mark)?;
        }
        Ok(end)
    }
}

impl Agent for Delay {
    fn declare(&self, d: &mut Declare<Self>) {
        if !(Time::TICK..Time::FOREVER).contains(&self.longest) {
            d.refuse("longest", "it must be above zero, and finite");
        } else if let Err(cause) = self.source(Time::ZERO, self.delay.value) {
            d.refuse("delay", cause);
        }
        d.input("u", |it| &mut it.u).unit(&self.unit).about("what is delayed");
        d.input("delay", |it| &mut it.delay).unit("s").about("by how much");
        d.output("y", |it| &mut it.state.y).unit(&self.unit).follows(["u", "delay"]).about("`u`, that much earlier");
        d.transport_delay("u", "y", Time::ZERO.after(self.delay.value.max(0.0)));
        d.variable_step();
        d.on_settle(Self::settle);
        d.save_part(|it| &mut it.state);
        d.rewind_by_clone();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let oldest = step.start() - self.longest - Time::TICK;
        while self.state.pieces.get(1).is_some_and(|second| second.end < oldest) {
            self.state.pieces.pop_front();
        }
        // Before the start, the input counts as constant.
        let first = self.state.pieces.is_empty().then_some(Mark::Corner.into());
        let mut mark = step.input_mark(&self.u)?.into_iter().chain(first).min();
        for piece in fit(step.interval(), self.state.peak, &mut |time| step.read(&self.u, time))? {
            self.state.peak = piece.peak(self.state.peak);
            self.state.pieces.push_back(Piece { mark: mark.take(), ..piece });
        }
        let mut time = step.start();
        for end in self.turning_points(step)? {
            while time < end {
                time = self.trace_from(step, time, end)?;
            }
        }
        Ok(())
    }
}

impl State {
    /// How many pieces have begun by `time`.
    fn place(&self, time: Time) -> usize {
        self.pieces.partition_point(|piece| piece.start <= time)
    }

    fn value(&self, place: usize, time: Time) -> f64 {
        let Some(piece) = place.checked_sub(1).map(|index| &self.pieces[index]) else { return self.first };
        piece.value(Interval::new(piece.start, piece.end).fraction(time).clamp(0.0, 1.0))
    }
}

impl Piece {
    fn seconds(&self) -> f64 {
        (self.end - self.start).as_secs_f64()
    }

    fn peak(&self, so_far: f64) -> f64 {
        self.samples.iter().fold(so_far, |peak, sample| peak.max(sample.abs()))
    }

    fn value(&self, fraction: f64) -> f64 {
        Step::interpolate(&self.samples.map(Value::Real), fraction).components()[0]
    }

    fn slope(&self, fraction: f64) -> f64 {
        const NEAR: f64 = 1e-5;
        (self.value(fraction + NEAR) - self.value(fraction - NEAR)) / (2.0 * NEAR * self.seconds())
    }
}

/// Polynomials that follow a smooth `course`, in order. `peak` is its size so far.
fn fit(
    whole: Interval,
    peak: f64,
    course: &mut dyn FnMut(Time) -> Result<f64, AgentError>,
) -> Result<Vec<Piece>, AgentError> {
    let (mut pieces, mut parts) = (Vec::new(), vec![(whole, MOST_HALVINGS)]);
    while let Some((part, halvings)) = parts.pop() {
        let mut piece = Piece { start: part.start(), end: part.end(), samples: [0.0; 8], mark: None };
        for (sample, fraction) in piece.samples.iter_mut().zip(Step::TRACED) {
            *sample = course(part.at(fraction))?;
        }
        let mut error = 0.0f64;
        for fraction in [1, 3, 6].map(|index| Step::TRACED[index].midpoint(Step::TRACED[index + 1])) {
            error = error.max((course(part.at(fraction))? - piece.value(fraction)).abs());
        }
        if error <= TOLERANCE * piece.peak(peak) || halvings == 0 || part.seconds() < 1e-9 {
            pieces.push(piece);
        } else {
            let middle = part.at(0.5);
            parts.extend(
                [Interval::new(middle, part.end()), Interval::new(part.start(), middle)]
                    .map(|half| (half, halvings - 1)),
            );
        }
    }
    Ok(pieces)
}

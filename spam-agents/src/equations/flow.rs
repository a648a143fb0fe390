//! How differential equations move over a step.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Call, Formula, Interval, Mark, Port, Step, Time, Transformer, Value};

use super::compiled::Compiled;
use super::watch::{Occurrences, Subject, Watch, suspects};
use crate::solver::{Control, Solver, System};

/// A piece of an output's course that is this many seconds long is not cut further.
const SHORTEST: f64 = 1e-12;

/// All that changes during a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Live {
    /// By slot.
    pub(super) ports: Vec<Port<Value>>,
    pub(super) events: Vec<Occurrences>,
    pub(super) control: Control,
}

pub(super) struct Flow {
    pub(super) compiled: Arc<Compiled>,
    pub(super) live: Live,
    watches: Vec<Watch>,
    tolerance: f64,
    /// For each component of the state, its nominal.
    nominals: Vec<f64>,
    // Buffers.
    solver: Option<Solver<Vec<f64>>>,
    slots: Vec<Value>,
    state: Vec<f64>,
    /// By slot, and then by watch.
    samples: Vec<[Value; 8]>,
    fractions: Vec<f64>,
    resets: Vec<(usize, Value)>,
}

/// The equations during one step.
struct Moving<'a, 's> {
    flow: &'a mut Flow,
    step: &'a mut Step<'s>,
}

impl Flow {
    pub(super) fn new(watches: Vec<Watch>, compiled: Arc<Compiled>, live: Live, tolerance: f64) -> Self {
        let slots = compiled.first_values.clone();
        let nominals: Vec<_> = compiled
            .states
            .clone()
            .flat_map(|slot| slots[slot].components().iter().map(|_| compiled.nominals[slot]).collect::<Vec<_>>())
            .collect();
        let (samples, state) = (vec![Default::default(); compiled.outputs.end + watches.len()], nominals.clone());
        Self {
            compiled,
            live,
            watches,
            tolerance,
            nominals,
            solver: None,
            slots,
            state,
            samples,
            fractions: Vec::new(),
            resets: Vec::new(),
        }
    }

    /// Computes the outputs from the ports of the inputs and the states.
    pub(super) fn settle(&mut self, time: Time) -> Result<(), AgentError> {
        let given = self.compiled.states.end;
        self.slots[..given].iter_mut().zip(&self.live.ports).for_each(|(slot, port)| slot.clone_from(&port.value));
        self.publish(time)
    }

    /// Computes the outputs from the slots, and copies states and outputs to their ports.
    fn publish(&mut self, time: Time) -> Result<(), AgentError> {
        self.compiled.evaluate(&mut self.slots, (time, Time::ZERO), true)?;
        let own = self.live.ports.iter_mut().zip(&self.slots).skip(self.compiled.inputs.end);
        own.for_each(|(port, slot)| port.value.clone_from(slot));
        Ok(())
    }

    fn apply(&self, formula: &Formula, time: Time) -> Result<Value, AgentError> {
        formula.apply(&Call::new(&self.slots, time, Time::ZERO))
    }

    fn holds(&self, event: usize, time: Time) -> Result<bool, AgentError> {
        Ok(self.apply(&self.compiled.events[event].when, time)? == Value::Flag(true))
    }

    /// Lets every event happen whose condition has turned true, and those that this brings about. Says whether any did.
    fn fire(&mut self, time: Time) -> Result<bool, AgentError> {
        for round in 0.. {
            let mut has_fired = false;
            self.resets.clear();
            for (index, event) in self.compiled.events.iter().enumerate() {
                let holds = self.holds(index, time)?;
                if std::mem::replace(&mut self.live.events[index].is_armed, !holds) && holds {
                    self.live.events[index].happen(&event.name, time)?;
                    has_fired = true;
                    for (slot, formula) in &event.set {
                        self.resets.push((*slot, self.apply(formula, time)?));
                    }
                } else if holds && !event.set.is_empty() {
                    self.live.events[index].check_still_true(&event.name, time)?;
                }
            }
            if !has_fired {
                return Ok(round > 0);
            }
            self.resets.drain(..).for_each(|(slot, value)| self.slots[slot] = value);
            self.publish(time)?;
        }
        unreachable!("events that go on at one instant pile up")
    }

    /// Lets the events of an instant happen, and says so to readers.
    fn fire_and_mark(&mut self, step: &mut Step<'_>, time: Time) -> Result<(), AgentError> {
        let own = self.compiled.inputs.end..self.compiled.outputs.end;
        if self.compiled.events.is_empty() {
            return Ok(());
        }
        own.clone().for_each(|slot| self.samples[slot][0].clone_from(&self.slots[slot]));
        for slot in if self.fire(time)? { own } else { 0..0 } {
            let port = &self.live.ports[slot];
            step.mark(port, time, if self.samples[slot][0] == port.value { Mark::Corner } else { Mark::Jump })?;
            if time == step.start() {
                step.jump(port)?;
            }
        }
        Ok(())
    }

    pub(super) fn euler(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.fire_and_mark(step, step.start())?;
        self.resets.clear();
        for (slot, rate) in self.compiled.states.clone().zip(&self.compiled.changes) {
            self.resets.push((slot, self.apply(rate, step.start())?));
        }
        for (slot, rate) in self.resets.drain(..).filter(|(slot, _)| !self.live.ports[*slot].is_written()) {
            self.slots[slot]
                .components_mut()
                .iter_mut()
                .zip(rate.components())
                .for_each(|(y, rate)| *y += step.seconds() * rate);
        }
        self.publish(step.end())
    }

    pub(super) fn integrate(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.fire_and_mark(step, step.start())?;
        let start = self.slots[self.compiled.states.clone()].iter().flat_map(Value::components);
        self.state.iter_mut().zip(start).for_each(|(y, start)| *y = *start);
        let mut solver =
            self.solver.take().unwrap_or_else(|| Solver::new(step.start(), self.state.clone(), self.tolerance));
        solver.restart(step.start(), &self.state);
        let mut control = self.live.control;
        let outcome = Moving { flow: self, step }.run(&mut solver, &mut control);
        (self.solver, self.live.control) = (Some(solver), control);
        outcome?;
        self.publish(step.end())?;
        self.fire_and_mark(step, step.end())
    }
}

impl Moving<'_, '_> {
    /// Integrates to the end of the step or to the first thing to stop for, and leaves the slots there.
    fn run(&mut self, solver: &mut Solver<Vec<f64>>, control: &mut Control) -> Result<(), AgentError> {
        let (own, end) = (self.flow.compiled.inputs.end.., self.step.end());
        let is_dense =
            !self.flow.watches.is_empty() || self.flow.live.ports[own].iter().any(|port| self.step.is_read(port));
        while solver.time() < end {
            let taken = solver.step(self, control, end)?;
            self.step.count_step(taken.end());
            if is_dense {
                solver.densify(self)?;
                if let Some(time) = self.follow(solver, taken)? {
                    self.step.end_at(time);
                    return self.load_dense(solver, taken, time);
                }
            }
        }
        self.load(end, solver.state())
    }

    /// Fills the slots of the inputs and the states.
    fn load(&mut self, time: Time, state: &[f64]) -> Result<(), AgentError> {
        let (Flow { compiled, live, slots, .. }, mut components) = (&mut *self.flow, state.iter());
        for slot in compiled.states.clone() {
            slots[slot].components_mut().iter_mut().zip(&mut components).for_each(|(slot, y)| *slot = *y);
        }
        for (slot, port) in
            slots.iter_mut().zip(&live.ports[..compiled.states.end]).filter(|(_, port)| port.is_written())
        {
            *slot = self.step.read(port, time)?;
        }
        Ok(())
    }

    /// Fills all slots, for a time in the solver's last step.
    fn load_dense(&mut self, solver: &Solver<Vec<f64>>, taken: Interval, time: Time) -> Result<(), AgentError> {
        let mut state = std::mem::take(&mut self.flow.state);
        solver.dense(taken.fraction(time), &mut state);
        let loaded = self.load(time, &state);
        self.flow.state = state;
        loaded.and_then(|()| self.flow.compiled.evaluate(&mut self.flow.slots, (time, Time::ZERO), true))
    }

    /// Traces and watches over one step of the solver, and gives the time to stop at, if there is one.
    ///
    /// An output can be much livelier than the states, so the step is cut into pieces on which it is a polynomial.
    fn follow(&mut self, solver: &Solver<Vec<f64>>, taken: Interval) -> Result<Option<Time>, AgentError> {
        let (mut start, mut reach) = (taken.start(), taken.seconds());
        let (mut tolerance, mut tries, mut milestone) = (self.flow.tolerance.max(1e-14), 0u32, start);
        while start < taken.end() {
            tries += 1;
            // Pieces that stay this short are chasing rounding, as a large gain makes it.
            if tries.is_multiple_of(512) && (start - std::mem::replace(&mut milestone, start)).as_secs_f64() < 1e-7 {
                tolerance *= 10.0;
            }
            let is_rest = 1.5 * reach >= (taken.end() - start).as_secs_f64();
            let mut piece = Interval::new(start, if is_rest { taken.end() } else { start.after(reach) });
            self.sample(solver, taken, piece)?;
            if piece.seconds() > SHORTEST && !self.is_polynomial(solver, taken, piece, tolerance)? {
                reach = piece.seconds() / 2.0;
                continue;
            }
            let stop = self.first_stop(solver, taken, piece)?;
            if let Some(time) = stop {
                piece = Interval::new(start, time);
                self.sample(solver, taken, piece)?;
            }
            for (port, samples) in
                self.flow.live.ports.iter().zip(&self.flow.samples).skip(self.flow.compiled.inputs.end)
            {
                if self.step.is_read(port) && port.value.ty().is_continuous() {
                    self.step.trace_samples(port, piece, samples.clone())?;
                }
            }
            if stop.is_some() {
                return Ok(stop);
            }
            (start, reach) = (piece.end(), 2.0 * piece.seconds());
        }
        Ok(None)
    }

    fn sample(&mut self, solver: &Solver<Vec<f64>>, taken: Interval, piece: Interval) -> Result<(), AgentError> {
        for (node, fraction) in Step::TRACED.into_iter().enumerate() {
            let (time, own) = (piece.at(fraction), self.flow.compiled.outputs.end);
            self.load_dense(solver, taken, time)?;
            let flow = &mut *self.flow;
            (flow.compiled.inputs.end..own).for_each(|slot| flow.samples[slot][node].clone_from(&flow.slots[slot]));
            for (index, difference) in
                flow.watches.iter().enumerate().filter_map(|(index, watch)| Some((index, watch.difference.as_ref()?)))
            {
                flow.samples[own + index][node] = flow.apply(difference, time)?;
            }
        }
        Ok(())
    }

    fn is_polynomial(
        &mut self,
        solver: &Solver<Vec<f64>>,
        taken: Interval,
        piece: Interval,
        tolerance: f64,
    ) -> Result<bool, AgentError> {
        let outputs = self.flow.compiled.outputs.clone();
        if self.flow.watches.is_empty()
            && !self.flow.live.ports[outputs.clone()].iter().any(|port| self.step.is_read(port))
        {
            return Ok(true);
        }
        for time in [0.11, 0.5, 0.9].map(|fraction| piece.at(fraction)) {
            self.load_dense(solver, taken, time)?;
            let (flow, fraction) = (&*self.flow, piece.fraction(time));
            let meets = |samples: &[Value; 8], value: &Value, allowed: f64| {
                let size = samples
                    .iter()
                    .flat_map(Value::components)
                    .fold(0.0, |size: f64, component| size.max(component.abs()));
                let swing = samples[0]
                    .components()
                    .iter()
                    .zip(samples[7].components())
                    .fold(0.0, |swing: f64, (a, b)| swing.max((a - b).abs()));
                // Time's own rounding shows in a course that moves.
                let jitter = swing / piece.seconds() * (1e-14 + 8.0 * f64::EPSILON * time.as_secs_f64().abs());
                let is_off = |(a, b): (&f64, &f64)| (a - b).abs() > tolerance * (allowed + size) + jitter;
                !Step::interpolate(samples, fraction).components().iter().zip(value.components()).any(is_off)
            };
            let is_traced =
                |&slot: &usize| self.step.is_read(&flow.live.ports[slot]) && flow.slots[slot].ty().is_continuous();
            if !outputs
                .clone()
                .filter(is_traced)
                .all(|slot| meets(&flow.samples[slot], &flow.slots[slot], flow.compiled.nominals[slot]))
            {
                return Ok(false);
            }
            for (watch, samples) in flow.watches.iter().zip(&flow.samples[outputs.end..]) {
                if watch
                    .difference
                    .as_ref()
                    .map(|difference| flow.apply(difference, time))
                    .transpose()?
                    .is_some_and(|value| !meets(samples, &value, 1.0))
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The first tick in `piece` at which an event's condition turns true, or a discrete output changes.
    fn first_stop(
        &mut self,
        solver: &Solver<Vec<f64>>,
        taken: Interval,
        piece: Interval,
    ) -> Result<Option<Time>, AgentError> {
        if self.flow.watches.is_empty() {
            return Ok(None);
        }
        let mut fractions = std::mem::take(&mut self.flow.fractions);
        fractions.clear();
        fractions.push(1.0);
        for (watch, samples) in self.flow.watches.iter().zip(&self.flow.samples[self.flow.compiled.outputs.end..]) {
            match watch.difference {
                Some(_) => suspects(samples, &mut fractions),
                None => fractions.extend((1..32).map(|part| f64::from(part) / 32.0)),
            }
        }
        // Just after an event, its condition may be false for a very short while, as in a ball's last hops.
        if piece.start() == self.step.start() && self.flow.live.events.iter().any(|event| !event.is_armed) {
            fractions.extend(std::iter::successors(Some(0.25), |fraction| Some(fraction / 4.0)).take(22));
        }
        fractions.sort_unstable_by(f64::total_cmp);
        let mut calm = piece.start();
        let mut found = None;
        for time in fractions.iter().map(|&fraction| piece.at(fraction)).filter(|&time| time > piece.start()) {
            if self.must_stop(solver, taken, time)? {
                found = Some(time);
                break;
            }
            for index in 0..self.flow.live.events.len() {
                self.flow.live.events[index].is_armed = !self.flow.holds(index, time)?;
            }
            calm = time;
        }
        self.flow.fractions = fractions;
        let Some(mut stop) = found else { return Ok(None) };
        while let Some(middle) =
            Some(Interval::new(calm, stop).at(0.5)).filter(|&middle| calm < middle && middle < stop)
        {
            if self.must_stop(solver, taken, middle)? { stop = middle } else { calm = middle }
        }
        Ok(Some(stop))
    }

    fn must_stop(&mut self, solver: &Solver<Vec<f64>>, taken: Interval, time: Time) -> Result<bool, AgentError> {
        self.load_dense(solver, taken, time)?;
        let flow = &*self.flow;
        flow.watches.iter().try_fold(false, |stops, watch| match watch.subject {
            Subject::Event(index) => Ok(stops || (flow.live.events[index].is_armed && flow.holds(index, time)?)),
            Subject::Output(slot) => {
                Ok(stops
                    || (self.step.is_read(&flow.live.ports[slot]) && flow.slots[slot] != flow.live.ports[slot].value))
            }
        })
    }
}

impl System<Vec<f64>> for Moving<'_, '_> {
    fn rate(&mut self, time: Time, state: &Vec<f64>, rate: &mut Vec<f64>) -> Result<(), AgentError> {
        self.load(time, state)?;
        let (flow, mut components) = (&mut *self.flow, rate.iter_mut());
        flow.compiled.evaluate(&mut flow.slots, (time, Time::ZERO), false)?;
        for (port, formula) in flow.live.ports[flow.compiled.states.clone()].iter().zip(&flow.compiled.changes) {
            for (rate, component) in flow.apply(formula, time)?.components().iter().zip(&mut components) {
                *component = if port.is_written() { 0.0 } else { *rate };
            }
        }
        Ok(())
    }

    fn scale(&self, component: usize, size: f64) -> f64 {
        self.flow.nominals[component] + size
    }
}

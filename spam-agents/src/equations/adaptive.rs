//! Differential equations under a variable step: tracing their courses, and finding their events.

use spam_core::{AgentError, Interval, Step, Time, Value};

use super::model::Model;
use super::watch::{Subject, Watch, sign_changes};
use crate::solver::{Control, Solver, System};

/// A piece of an output's course that is this many seconds long is not cut further.
const SHORTEST: f64 = 1e-12;

/// What the solver works with. Nothing in it lasts from step to step.
pub(super) struct Workspace {
    watches: Vec<Watch>,
    tolerance: f64,
    /// For each component of the state, its nominal.
    nominals: Vec<f64>,
    solver: Option<Solver<Vec<f64>>>,
    state: Vec<f64>,
    /// By slot, and then by watch.
    samples: Vec<[Value; 8]>,
    fractions: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fitted {
    /// The differences that events and discrete outputs depend on.
    Watches,
    /// The outputs that are read.
    Outputs,
}

/// The equations during one step.
struct Integration<'a, 's> {
    model: &'a mut Model,
    work: &'a mut Workspace,
    step: &'a mut Step<'s>,
}

impl Workspace {
    pub(super) fn new(Model { compiled, slots, .. }: &Model, tolerance: f64) -> Self {
        let each = |slot: usize| std::iter::repeat_n(compiled.nominals[slot], slots[slot].components().len());
        let (watches, nominals): (_, Vec<_>) = (Watch::all(compiled), compiled.states.clone().flat_map(each).collect());
        let (samples, state) = (vec![Default::default(); compiled.outputs.end + watches.len()], nominals.clone());
        Self { watches, tolerance, nominals, solver: None, state, samples, fractions: Vec::new() }
    }

    pub(super) fn integrate(&mut self, model: &mut Model, step: &mut Step<'_>) -> Result<(), AgentError> {
        model.begin(step)?;
        let start = model.slots[model.compiled.states.clone()].iter().flat_map(Value::components);
        self.state.iter_mut().zip(start).for_each(|(y, start)| *y = *start);
        let mut solver =
            self.solver.take().unwrap_or_else(|| Solver::new(step.start(), self.state.clone(), self.tolerance));
        solver.restart(step.start(), &self.state);
        let mut control = model.current.control;
        let outcome = Integration { model, work: self, step }.run(&mut solver, &mut control);
        (self.solver, model.current.control) = (Some(solver), control);
        outcome?;
        model.publish(step.end())?;
        model.fire_and_mark(step, step.end())
    }
}

impl Integration<'_, '_> {
    /// Integrates to the end of the step or to the first thing to stop for, and leaves the slots there.
    fn run(&mut self, solver: &mut Solver<Vec<f64>>, control: &mut Control) -> Result<(), AgentError> {
        let (end, is_dense) = (self.step.end(), !self.work.watches.is_empty() || self.is_traced());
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
        let (Model { compiled, current, slots, .. }, mut components) = (&mut *self.model, state.iter());
        for slot in compiled.states.clone() {
            slots[slot].components_mut().iter_mut().zip(&mut components).for_each(|(slot, y)| *slot = *y);
        }
        for (slot, port) in
            slots.iter_mut().zip(&current.ports[..compiled.states.end]).filter(|(_, port)| port.is_written())
        {
            *slot = self.step.read(port, time)?;
        }
        Ok(())
    }

    /// Fills all slots, for a time in the solver's last step.
    fn load_dense(&mut self, solver: &Solver<Vec<f64>>, taken: Interval, time: Time) -> Result<(), AgentError> {
        let mut state = std::mem::take(&mut self.work.state);
        solver.dense(taken.fraction(time), &mut state);
        let loaded = self.load(time, &state);
        self.work.state = state;
        loaded.and_then(|()| self.model.compiled.evaluate(&mut self.model.slots, (time, Time::ZERO), true))
    }

    /// Watches and traces over one step of the solver, and gives the time to stop at, if there is one.
    ///
    /// Where it stops does not depend on what is traced, so reading an output changes no bit.
    fn follow(&mut self, solver: &Solver<Vec<f64>>, taken: Interval) -> Result<Option<Time>, AgentError> {
        let mut stop = None;
        if !self.work.watches.is_empty() {
            stop = self.for_each_piece(solver, taken, taken, Fitted::Watches, |this, piece| {
                this.first_stop(solver, taken, piece)
            })?;
        }
        if self.is_traced() {
            let part = Interval::new(taken.start(), stop.unwrap_or(taken.end()));
            self.for_each_piece(solver, taken, part, Fitted::Outputs, |this, piece| this.trace(piece).map(|()| None))?;
        }
        Ok(stop)
    }

    fn is_traced(&self) -> bool {
        self.model.current.ports[self.model.compiled.inputs.end..].iter().any(|port| self.step.is_read(port))
    }

    fn trace(&mut self, piece: Interval) -> Result<(), AgentError> {
        for (port, samples) in
            self.model.current.ports.iter().zip(&self.work.samples).skip(self.model.compiled.inputs.end)
        {
            if self.step.is_read(port) && port.value.ty().is_continuous() {
                self.step.trace_samples(port, piece, samples.clone())?;
            }
        }
        Ok(())
    }

    /// Cuts a `part` of the solver's step into pieces on which what is `fitted` is a polynomial, since that can be much
    /// livelier than the states. `visit` gets each with its samples taken, until it gives a time.
    fn for_each_piece(
        &mut self,
        solver: &Solver<Vec<f64>>,
        taken: Interval,
        part: Interval,
        fitted: Fitted,
        mut visit: impl FnMut(&mut Self, Interval) -> Result<Option<Time>, AgentError>,
    ) -> Result<Option<Time>, AgentError> {
        let (mut start, mut reach) = (part.start(), part.seconds());
        let (mut tolerance, mut tries, mut milestone) = (self.work.tolerance.max(1e-14), 0u32, start);
        while start < part.end() {
            tries += 1;
            if tries.is_multiple_of(512) {
                // Pieces that stay this short are chasing rounding, as a large gain makes it.
                tolerance *= if (start - milestone).as_secs_f64() < 1e-7 { 10.0 } else { 1.0 };
                milestone = start;
            }
            let is_rest = 1.5 * reach >= (part.end() - start).as_secs_f64();
            let piece = Interval::new(start, if is_rest { part.end() } else { start.after(reach) });
            self.sample(solver, taken, piece)?;
            if piece.seconds() > SHORTEST && !self.is_polynomial(solver, taken, piece, fitted, tolerance)? {
                reach = piece.seconds() / 2.0;
            } else if let Some(time) = visit(self, piece)? {
                return Ok(Some(time));
            } else {
                (start, reach) = (piece.end(), 2.0 * piece.seconds());
            }
        }
        Ok(None)
    }

    fn sample(&mut self, solver: &Solver<Vec<f64>>, taken: Interval, piece: Interval) -> Result<(), AgentError> {
        for (node, fraction) in Step::TRACED.into_iter().enumerate() {
            let (time, own) = (piece.at(fraction), self.model.compiled.outputs.end);
            self.load_dense(solver, taken, time)?;
            let (model, work) = (&*self.model, &mut *self.work);
            (model.compiled.inputs.end..own).for_each(|slot| work.samples[slot][node].clone_from(&model.slots[slot]));
            for (index, difference) in
                work.watches.iter().enumerate().filter_map(|(index, watch)| Some((index, watch.difference.as_ref()?)))
            {
                work.samples[own + index][node] = model.apply(difference, time)?;
            }
        }
        Ok(())
    }

    fn is_polynomial(
        &mut self,
        solver: &Solver<Vec<f64>>,
        taken: Interval,
        piece: Interval,
        fitted: Fitted,
        tolerance: f64,
    ) -> Result<bool, AgentError> {
        let outputs = self.model.compiled.outputs.clone();
        if fitted == Fitted::Outputs
            && !self.model.current.ports[outputs.clone()].iter().any(|port| self.step.is_read(port))
        {
            return Ok(true);
        }
        for time in [0.11, 0.5, 0.9].map(|fraction| piece.at(fraction)) {
            self.load_dense(solver, taken, time)?;
            let (model, work, fraction) = (&*self.model, &*self.work, piece.fraction(time));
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
            let is_traced = |&slot: &usize| {
                fitted == Fitted::Outputs
                    && self.step.is_read(&model.current.ports[slot])
                    && model.slots[slot].ty().is_continuous()
            };
            if !outputs
                .clone()
                .filter(is_traced)
                .all(|slot| meets(&work.samples[slot], &model.slots[slot], model.compiled.nominals[slot]))
            {
                return Ok(false);
            }
            for (watch, samples) in
                work.watches.iter().zip(&work.samples[outputs.end..]).filter(|_| fitted == Fitted::Watches)
            {
                if watch
                    .difference
                    .as_ref()
                    .map(|difference| model.apply(difference, time))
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
        let mut fractions = std::mem::take(&mut self.work.fractions);
        fractions.clear();
        fractions.push(1.0);
        for (watch, samples) in self.work.watches.iter().zip(&self.work.samples[self.model.compiled.outputs.end..]) {
            match watch.difference {
                Some(_) => sign_changes(samples, &mut fractions),
                None => fractions.extend((1..32).map(|part| f64::from(part) / 32.0)),
            }
        }
        // Just after an event, its condition may be false for a very short while, as in a ball's last hops.
        if piece.start() == self.step.start() && self.model.current.events.iter().any(|event| !event.is_armed) {
            fractions.extend(std::iter::successors(Some(0.25), |fraction| Some(fraction / 4.0)).take(22));
        }
        fractions.sort_unstable_by(f64::total_cmp);
        let mut last_clear = piece.start();
        let mut found = None;
        for time in fractions.iter().map(|&fraction| piece.at(fraction)).filter(|&time| time > piece.start()) {
            if self.must_stop(solver, taken, time)? {
                found = Some(time);
                break;
            }
            for index in 0..self.model.current.events.len() {
                self.model.current.events[index].is_armed = !self.model.holds(index, time)?;
            }
            last_clear = time;
        }
        self.work.fractions = fractions;
        let Some(mut stop) = found else { return Ok(None) };
        while let Some(middle) =
            Some(Interval::new(last_clear, stop).at(0.5)).filter(|&middle| last_clear < middle && middle < stop)
        {
            if self.must_stop(solver, taken, middle)? { stop = middle } else { last_clear = middle }
        }
        Ok(Some(stop))
    }

    fn must_stop(&mut self, solver: &Solver<Vec<f64>>, taken: Interval, time: Time) -> Result<bool, AgentError> {
        self.load_dense(solver, taken, time)?;
        let (model, work) = (&*self.model, &*self.work);
        work.watches.iter().try_fold(false, |stops, watch| match watch.subject {
            Subject::Event(index) => Ok(stops || (model.current.events[index].is_armed && model.holds(index, time)?)),
            Subject::Output(slot) => Ok(stops || model.slots[slot] != model.current.ports[slot].value),
        })
    }
}

impl System<Vec<f64>> for Integration<'_, '_> {
    fn rate(&mut self, time: Time, state: &Vec<f64>, rate: &mut Vec<f64>) -> Result<(), AgentError> {
        self.load(time, state)?;
        let (model, mut components) = (&mut *self.model, rate.iter_mut());
        model.compiled.evaluate(&mut model.slots, (time, Time::ZERO), false)?;
        for (port, formula) in model.current.ports[model.compiled.states.clone()].iter().zip(&model.compiled.changes) {
            for (rate, component) in model.apply(formula, time)?.components().iter().zip(&mut components) {
                *component = if port.is_written() { 0.0 } else { *rate };
            }
        }
        Ok(())
    }

    fn scale(&self, component: usize, size: f64) -> f64 {
        self.work.nominals[component] + size
    }
}

//! A running FMU for model exchange, as its system's solver sees it.
//!
//! The solver evaluates it at any point, so only continuous inputs are sent there. All else waits for an event, and one of
//! those happens only where the solver restarts.

use spam_core::{Point, Restart, Time};

use super::error::FmuResult;
use super::native::Vector;
use super::session::{Mode, ROUNDS, Session};
use super::vectors::Exchange;

impl Session {
    /// Ends the event with which the initialisation has ended, and gives the first `states`.
    pub(super) fn begin_continuous_time(&mut self, states: &mut [f64]) -> FmuResult<()> {
        let exchange = &mut self.progress.exchange;
        (exchange.states, exchange.indicators) =
            (vec![0.0; self.shape.state_count], vec![0.0; self.shape.indicator_count]);
        self.end_event()?;
        self.progress.exchange.has_jumped = false;
        states.copy_from_slice(&self.progress.exchange.states);
        Ok(())
    }

    pub(super) fn outputs(&mut self, point: &Point<'_>, states: &[f64]) -> FmuResult<()> {
        if self.phase.mode == Mode::Initialisation {
            return self.settle();
        }
        if !self.move_to(point, states)? {
            return Ok(());
        }
        self.uses.changing.take(&self.instance, &mut self.bindings)?;
        if point.precedes_restart() && (self.inputs.pending.discrete || self.has_crossed()?) {
            return self.run_event();
        }
        Ok(())
    }

    /// Its `Rates` or its `Indicators`. Those of an FMU that is not running stand still.
    pub(super) fn evaluate(
        &mut self,
        vector: Vector,
        point: &Point<'_>,
        states: &[f64],
        results: &mut [f64],
    ) -> FmuResult<()> {
        let is_running = !results.is_empty() && self.move_to(point, states)?;
        let Exchange { spare, indicators, .. } = &mut self.progress.exchange;
        spare.resize(results.len(), 0.0);
        if is_running {
            self.instance.get_vector(vector, spare)?;
            results.copy_from_slice(spare);
            self.progress.exchange.forget_time();
        } else if vector == Vector::Indicators && indicators.len() == results.len() {
            results.copy_from_slice(indicators);
        } else {
            results.fill(0.0);
        }
        Ok(())
    }

    /// The derivatives of the rates by one `state`. An FMU that fails to give them once is not asked again.
    pub(super) fn differentiate(
        &mut self,
        point: &Point<'_>,
        states: &[f64],
        state: usize,
        column: &mut [f64],
    ) -> FmuResult<()> {
        if self.can.directional_derivatives && self.move_to(point, states)? {
            let (reference, first, count) =
                self.shape.states[self.shape.states.partition_point(|it| it.1 + it.2 <= state)];
            let seed = (first..first + count).map(|element| f64::from(element == state)).collect();
            if self
                .instance
                .attempt(|| self.instance.differentiate(&self.shape.rates, reference, seed, column))
                .is_some()
            {
                if state + 1 == states.len() {
                    self.progress.exchange.forget_time();
                }
                return Ok(());
            }
            self.can.directional_derivatives = false;
        }
        Err(super::FmuError::new("it gives no directional derivatives"))
    }

    /// Tells it that the run has got this far. Says whether it needs an event.
    pub(super) fn complete_step(&mut self, point: &Point<'_>, states: &[f64]) -> FmuResult<bool> {
        self.progress.now = Time::ZERO.after(point.seconds());
        if !self.move_to(point, states)? {
            return Ok(false);
        }
        if self.can.follows_steps {
            let completed = self.instance.complete_step(self.progress.now.as_secs_f64())?;
            self.progress.exchange.has_step_event |= completed.has_event;
            if completed.terminates {
                self.uses.changing.take(&self.instance, &mut self.bindings)?;
                self.phase.mode = Mode::Ended;
            }
        }
        Ok(self.progress.exchange.has_step_event || self.inputs.pending.discrete || self.phase.mode == Mode::Ended)
    }

    /// Has the events that are due, which may change the `states`.
    pub(super) fn restart(&mut self, restart: &mut Restart<'_>, states: &mut [f64]) -> FmuResult<()> {
        if restart.is_release() || self.phase.mode == Mode::Initialisation {
            return Ok(());
        }
        self.progress.now = restart.time();
        self.take_triggers();
        if self.move_to(restart.point(), states)? {
            let sides = self.progress.exchange.indicators.iter().map(|&it| it > 0.0);
            let has_crossed = !sides.eq(restart.conditions().iter().copied());
            let is_clock_due = self.next_firing().is_some_and(|firing| firing <= restart.time());
            let mut is_due =
                has_crossed || is_clock_due || self.inputs.pending.discrete || self.progress.exchange.has_step_event;
            for _ in 0..ROUNDS {
                if !(self.reach_time_event()? | std::mem::take(&mut is_due)) {
                    break;
                }
                self.run_event()?;
            }
        }
        if std::mem::take(&mut self.progress.exchange.has_jumped) {
            states.copy_from_slice(&self.progress.exchange.states);
            restart.jump();
        }
        match self.phase.mode {
            Mode::Ended => restart.end_run(),
            _ => self
                .phase
                .next_event
                .into_iter()
                .chain(self.next_firing())
                .chain(self.told_stop)
                .for_each(|time| restart.restart_at(time)),
        }
        Ok(())
    }

    /// Gives it the time, the states and the continuous inputs. Says whether it is running.
    #[inline]
    fn move_to(&mut self, point: &Point<'_>, states: &[f64]) -> FmuResult<bool> {
        if self.phase.mode != Mode::Step {
            return Ok(false);
        }
        let (exchange, seconds) = (&mut self.progress.exchange, point.seconds());
        let known = exchange.seconds.take();
        if known != Some(seconds) {
            self.instance.set_time(seconds, (seconds / self.time_unit).max(self.progress.last_event))?;
        }
        if !states.is_empty() && (known.is_none() || (!exchange.has_jumped && exchange.states != states)) {
            if !exchange.has_jumped {
                exchange.states.copy_from_slice(states);
            }
            self.instance.set_states(&mut exchange.states)?;
        }
        exchange.seconds = Some(seconds);
        if self.inputs.changes(&mut self.bindings).any {
            self.inputs.send_continuous(&self.instance, &self.bindings)?;
        }
        Ok(true)
    }

    /// Whether an indicator is on another side than at the last event.
    fn has_crossed(&mut self) -> FmuResult<bool> {
        let exchange = &mut self.progress.exchange;
        exchange.spare.clone_from(&exchange.indicators);
        if !exchange.spare.is_empty() {
            self.instance.get_vector(Vector::Indicators, &mut exchange.spare)?;
            exchange.forget_time();
        }
        Ok(exchange.spare.iter().zip(&exchange.indicators).any(|(new, old)| (*new > 0.0) != (*old > 0.0)))
    }

    /// If a new time event is due, this gives the FMU the very number that it has announced.
    fn reach_time_event(&mut self) -> FmuResult<bool> {
        let is_due =
            self.phase.mode == Mode::Step && self.phase.next_event.is_some_and(|time| time <= self.progress.now);
        let Some(announced) = self.progress.announced.filter(|&time| is_due && time > self.progress.last_event) else {
            return Ok(false);
        };
        let seconds = self.progress.now.as_secs_f64();
        self.progress.last_event = announced;
        self.instance.set_time(seconds, announced.max(seconds / self.time_unit)).map(|()| true)
    }

    fn run_event(&mut self) -> FmuResult<()> {
        self.enter_event()?;
        self.inputs.changes(&mut self.bindings);
        self.inputs.send(&self.instance, &self.bindings, true)?;
        self.end_event()
    }

    fn end_event(&mut self) -> FmuResult<()> {
        self.leave_event()?;
        let exchange = &mut self.progress.exchange;
        (exchange.has_jumped, exchange.has_step_event) = (true, false);
        for (vector, values) in [(Vector::States, &mut exchange.states), (Vector::Indicators, &mut exchange.indicators)]
        {
            if !values.is_empty() {
                self.instance.get_vector(vector, values)?;
            }
        }
        exchange.forget_time();
        Ok(())
    }
}

//! Firing an FMU's clocks, and passing their variables.

use spam_core::Time;

use super::FmuError;
use super::batches::OutputBatches;
use super::error::FmuResult;
use super::native::Batch;
use super::session::Session;
use super::timing::{IntervalVariability, Timing};

impl Session {
    /// Works out the first firings, at the end of the initialisation.
    pub(super) fn start_clocks(&mut self) -> FmuResult<()> {
        let (instance, start, unit) = (&self.instance, self.progress.now, self.time_unit);
        for clock in &mut self.bindings.clocks {
            let Some(Timing { interval_variability: kind, interval, shift }) = clock.timing else { continue };
            let (is_constant, stated) = (kind == IntervalVariability::Constant, interval.map(|it| it * unit));
            let own =
                if is_constant { None } else { instance.attempt(|| instance.new_interval(clock.reference)).flatten() };
            if let (None, Some(stated), false) = (own, stated, is_constant) {
                instance.attempt(|| instance.set_interval(clock.reference, stated));
            }
            let is_periodic = !matches!(kind, IntervalVariability::Changing | IntervalVariability::Countdown);
            let interval = own.or(stated).map(|seconds| clock.time(seconds, is_periodic)).transpose()?;
            if !is_periodic {
                clock.state.next = interval.map(|interval| start + interval);
                continue;
            }
            let asked = || if is_constant { None } else { instance.attempt(|| instance.shift(clock.reference)) };
            let shift = clock.time(shift.map(|it| it * unit).or_else(asked).unwrap_or(0.0), false)?;
            let interval =
                interval.ok_or_else(|| FmuError::new(format_args!("its clock `{}` has no interval", clock.name)))?;
            (clock.state.next, clock.state.interval) = (Some(start + shift), Some(interval));
        }
        Ok(())
    }

    /// Takes the events that the graph has delivered for firings that are due.
    pub(super) fn take_triggers(&mut self) {
        for clock in self.bindings.clocks.iter_mut().filter(|clock| clock.is_triggered()) {
            clock.state.triggers += std::mem::take(&mut clock.state.events).len();
            clock.state.next = (clock.state.triggers > 0).then_some(self.progress.now);
        }
    }

    pub(super) fn next_firing(&self) -> Option<Time> {
        self.bindings.clocks.iter().filter_map(|clock| clock.state.next).min()
    }

    /// In one round of an event: fires the input clocks that are due, and passes the variables of all that fire.
    pub(super) fn fire_clocks(&mut self) -> FmuResult<()> {
        let (now, mut firing, Self { instance, bindings, .. }) = (self.progress.now, Vec::new(), &mut *self);
        for is_input in [true, false] {
            for index in (0..bindings.clocks.len()).filter(|&index| bindings.clocks[index].is_input == is_input) {
                let clock = &bindings.clocks[index];
                match is_input {
                    true if clock.state.next.is_some_and(|next| next <= now) => instance.fire(clock.reference)?,
                    false if instance.is_firing(clock.reference)? => {}
                    _ => continue,
                }
                for binding in clock.inputs.iter().map(|&input| &bindings.all[input]) {
                    let values: Vec<_> =
                        bindings.pins[binding.pins.clone()].iter().map(|pin| pin.port.value.clone()).collect();
                    let mut batch = Batch::new(binding.carrier);
                    batch.push(binding.reference, &values).map_err(|cause| binding.fault(cause))?;
                    instance.set(&mut batch)?;
                }
                firing.push(index);
            }
        }
        for index in firing {
            OutputBatches::of(bindings, bindings.clocks[index].outputs.iter().copied()).take(instance, bindings)?;
            let (is_read, state) = (!bindings.clocks[index].is_triggered(), &mut bindings.clocks[index].state);
            if is_read {
                state.events.push(now, true);
            }
            state.triggers = state.triggers.saturating_sub(1);
            let periodic = state.next.zip(state.interval).map(|(next, interval)| next + interval);
            (state.last, state.next) = (Some(now), periodic.or((state.triggers > 0).then_some(now)));
        }
        self.follow_intervals()
    }

    /// Asks for the intervals that can change in an event.
    pub(super) fn follow_intervals(&mut self) -> FmuResult<()> {
        use IntervalVariability::{Changing, Countdown, Tunable};
        let now = self.progress.now;
        for clock in &mut self.bindings.clocks {
            let Some(kind @ (Tunable | Changing | Countdown)) = clock.timing.as_ref().map(|it| it.interval_variability)
            else {
                continue;
            };
            let Some(seconds) = self.instance.new_interval(clock.reference)? else { continue };
            let (interval, state) = (clock.time(seconds, kind == Tunable)?, &mut clock.state);
            if kind == Tunable {
                (state.interval, state.next) =
                    (Some(interval), state.last.map(|last| (last + interval).max(now)).or(state.next));
            } else {
                state.next = Some(now + interval);
            }
        }
        Ok(())
    }
}

//! The shortcut for a step of an FMU that exchanges only continuous reals: the calls of settling, stepping and settling
//! again, in that order, with nothing else between them.

use spam_core::{Data, Reals};

use super::error::FmuResult;
use super::real_outputs::Destination;
use super::session::{Mode, Session};

impl Session {
    /// See [`Declare::step_reals`](spam_core::Declare::step_reals).
    #[inline(always)]
    pub(super) fn step_reals(&mut self, reals: &mut Reals<'_>) -> FmuResult<bool> {
        let request = self.step_request(reals.start_seconds(), reals.seconds());
        let Self { instance, phase, bindings, inputs, uses, .. } = self;
        let is_ready = self.is_plain && phase.mode == Mode::Step && !phase.is_behind && bindings.touched.is_empty();
        let (true, Some(inputs), Some(outputs)) = (is_ready, inputs.only_reals(reals.held.len()), &mut uses.reals)
        else {
            return Ok(false);
        };
        let (references, values) = (&outputs.references[..], &mut outputs.values[..]);
        let (first_after_step, following) = (outputs.first_after_step, outputs.following);
        let Some(calls) = instance.local_calls().filter(|_| values.len() == reals.outputs.len()) else {
            return Ok(false);
        };

        if inputs.send_reals(&calls, reals.held)? && inputs.is_followed {
            calls.get(&references[..following], &mut values[..following])?;
        }
        let outcome = calls.step(request)?;
        let first = if outcome.terminates { 0 } else { first_after_step };
        calls.get(&references[first..], &mut values[first..])?;
        let last = reals.last.filter(|_| !outcome.terminates);
        if let Some(last) = last {
            let has_sent = if inputs.is_followed { inputs.send_reals(&calls, last)? } else { false };
            if has_sent || first_after_step > 0 {
                calls.get(&references[..following], &mut values[..following])?;
            }
        }
        drop(calls);

        inputs.load(bindings, last.unwrap_or(reals.held));
        for (&Destination { pin, place }, &real) in outputs.destinations.iter().zip(&outputs.values) {
            real.put(&mut bindings.pins[pin as usize].port.value);
            reals.outputs[place as usize] = real;
        }
        self.progress.now = match outcome.terminates {
            true => reals.end_run_at(self.terminate(reals.interval(), outcome.early)),
            false => reals.interval().end(),
        };
        Ok(true)
    }
}

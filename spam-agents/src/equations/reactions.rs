//! What other agents' events do to the states.

use spam_core::sorting::SharedSort;
use spam_core::{AgentError, Call, Declare, Events, Time, Transformer, Value};

use super::compiled::{Compiled, RATE};

/// In seconds.
const ON_TIME: f64 = 1e-7;

impl Compiled {
    /// Declares an input for each reaction. `received` has a field for each.
    pub(super) fn declare_reactions<A: 'static>(
        &self,
        d: &mut Declare<A>,
        received: fn(&mut A) -> &mut [Events<Value>],
    ) {
        for (index, reaction) in self.reactions.iter().enumerate() {
            let terms = d.input(&reaction.name, move |agent| &mut received(agent)[index]);
            let terms = terms.like(reaction.sample.clone()).prompt();
            // An `Ode` shows the new states at once, and a `Discrete` agent only at its next sample.
            if self.change == RATE {
                terms.acts_at_once();
            }
        }
    }

    /// A warning if an event was `received` later than one `step` after its time.
    pub(super) fn lateness(&self, received: &[Events<Value>], time: Time, step: Time) -> Option<String> {
        let each = self.reactions.iter().zip(received);
        let (sent, reaction) =
            each.filter_map(|(it, events)| Some((events.iter().next()?.time, it))).min_by_key(|it| it.0)?;
        let late = (time - sent - step).as_secs_f64();
        (late > ON_TIME).then(|| {
            format!(
                "an event has come {late:.1e} s late to `{}`; in a loop, events wait for the next cycle unless the loop is solved and all agents can rewind",
                reaction.name
            )
        })
    }

    /// Applies the events that were `received` to the `slots`, in order of time, and then of their names. Says whether there were any.
    pub(super) fn react(
        &self,
        received: &mut [Events<Value>],
        slots: &mut Vec<Value>,
        time: Time,
        length: Time,
    ) -> Result<bool, AgentError> {
        let each = self.reactions.iter().zip(&*received);
        let mut events: Vec<_> =
            each.flat_map(|(reaction, events)| events.iter().map(move |event| (event, reaction))).collect();
        events.shared_sort_by_key(|(event, _)| event.time);
        for (event, reaction) in &events {
            slots.push(event.value.clone());
            let values: Result<Vec<_>, _> =
                reaction.set.iter().map(|(_, formula)| formula.apply(&Call::new(slots, time, length))).collect();
            slots.pop();
            reaction.set.iter().zip(values?).for_each(|((slot, _), value)| slots[*slot] = value);
            self.evaluate(slots, time, length)?;
        }
        let has_any = !events.is_empty();
        received.fill_with(Events::default);
        Ok(has_any)
    }
}

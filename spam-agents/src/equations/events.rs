//! The events of differential equations, at one instant.

use std::collections::BTreeMap;

use spam_core::{AgentError, Call, Events, Formula, Mark, Restart, Step, Time, Transformer, Value};

use super::model::Model;

/// Two orders of events agree if their results differ by no more than this share.
const ROUNDING: f64 = 1e-12;

impl Model {
    /// One round of events, where the solver has stopped. It calls again if that changes a condition.
    pub(super) fn restart(&mut self, restart: &mut Restart<'_>) -> Result<(), AgentError> {
        let time = restart.time();
        self.load(self.compiled.outputs.end);
        if restart.is_first() {
            for warning in self.arm(restart.conditions()) {
                restart.warn(warning);
            }
        }
        if let Some(warning) = self.lateness(time, Time::ZERO) {
            restart.warn(warning);
        }
        if self.fire(restart.conditions(), time)? | self.react(time)? {
            self.store(self.compiled.states.clone());
        }
        for (index, event) in self.current.events.iter().enumerate().filter(|(_, event)| !event.is_armed) {
            match event.overdue() {
                Some(due) if due == time && self.is_lost(index, time)? => {
                    return Err(event.pile_up(&self.compiled.events[index].name));
                }
                due => {
                    if let Some(due) = due {
                        restart.restart_at(due);
                    }
                }
            }
        }
        Ok(())
    }

    /// All events at the start of a fixed step, with those that they bring about.
    pub(super) fn sample_events(&mut self, step: &mut Step<'_>, is_first: bool) -> Result<(), AgentError> {
        let (time, mut before) = (step.start(), None);
        if let Some(warning) = self.lateness(time, step.end() - time) {
            step.warn(warning);
        }
        let mut conditions = std::mem::take(&mut self.conditions);
        for round in 0.. {
            conditions.clear();
            for event in &self.compiled.events {
                conditions.push(self.apply(&event.when, time)? == Value::Flag(true));
            }
            if is_first && round == 0 {
                for warning in self.arm(&conditions) {
                    step.warn(warning);
                }
            }
            if !(self.fire(&conditions, time)? | self.react(time)?) {
                break;
            }
            before.get_or_insert_with(|| self.current.ports.clone());
            self.publish(time)?;
        }
        self.conditions = conditions;
        for (port, old) in self.current.ports.iter().zip(before.iter().flatten()).skip(self.compiled.inputs.end) {
            step.mark(port, time, if old.value == port.value { Mark::Corner } else { Mark::Jump })?;
            step.jump(port)?;
        }
        Ok(())
    }

    /// It warns only once.
    fn lateness(&mut self, time: Time, step: Time) -> Option<String> {
        let warning = self.compiled.lateness(&self.received, time, step).filter(|_| !self.has_been_late)?;
        self.has_been_late = true;
        Some(warning)
    }

    /// Lets other agents' events take effect, on the slots. Says whether there were any.
    fn react(&mut self, time: Time) -> Result<bool, AgentError> {
        if self.received.iter().all(Events::is_empty) {
            return Ok(false);
        }
        self.compiled.evaluate(&mut self.slots, time, Time::ZERO)?;
        self.compiled.react(&mut self.received, &mut self.slots, time, Time::ZERO)
    }

    /// Arms the events that fire at the start. Gives a warning for each whose condition holds, and that does not say.
    fn arm(&mut self, conditions: &[bool]) -> Vec<String> {
        self.current
            .events
            .iter_mut()
            .zip(&self.compiled.events)
            .for_each(|(own, event)| own.is_armed = event.at_start == Some(true));
        let ambiguous =
            self.compiled.events.iter().zip(conditions).filter(|&(event, &holds)| holds && event.at_start.is_none());
        let warning = |name: &str| {
            format!(
                "the condition of its event `{name}` is true at the start, where it does not fire; say `at_start: true` or `at_start: false`"
            )
        };
        ambiguous.map(|(event, _)| warning(&event.name)).collect()
    }

    /// Lets each event happen whose condition has turned true, on the slots. Says whether any did.
    fn fire(&mut self, conditions: &[bool], time: Time) -> Result<bool, AgentError> {
        // By slot: the events that set it.
        let (mut setters, mut has_fired) = (BTreeMap::<_, Vec<_>>::new(), false);
        for ((event, own), &holds) in self.compiled.events.iter().zip(&mut self.current.events).zip(conditions) {
            if std::mem::replace(&mut own.is_armed, !holds) && holds {
                own.happen(&event.name, time)?;
                event
                    .set
                    .iter()
                    .for_each(|(slot, formula)| setters.entry(*slot).or_default().push((&*event.name, formula)));
                has_fired = true;
            }
        }
        let values = setters.iter().map(|(&slot, setters)| Ok((slot, self.set_by(slot, setters, time)?)));
        for (slot, value) in values.collect::<Result<Vec<_>, AgentError>>()? {
            self.slots[slot] = value;
        }
        Ok(has_fired)
    }

    /// What these events make of one state. Several take effect in turn, provided that their order does not matter.
    fn set_by(&self, slot: usize, setters: &[(&str, &Formula)], time: Time) -> Result<Value, AgentError> {
        if let [(_, only)] = setters {
            return self.apply(only, time);
        }
        let in_turn = |order: &mut dyn Iterator<Item = &(&str, &Formula)>| {
            let mut slots = self.slots.clone();
            for (_, formula) in order {
                slots[slot] = formula.apply(&Call::new(&slots, time, Time::ZERO))?;
                self.compiled.evaluate(&mut slots, time, Time::ZERO)?;
            }
            Ok::<_, AgentError>(slots.swap_remove(slot))
        };
        let forwards = in_turn(&mut setters.iter())?;
        let (first, rest) = setters.split_at(1);
        for other in [in_turn(&mut setters.iter().rev())?, in_turn(&mut rest.iter().chain(first))?] {
            let mut pairs = forwards.components().iter().zip(other.components()).zip(self.slots[slot].components());
            if !pairs.all(|((a, b), old)| (a - b).abs() <= ROUNDING * (a.abs() + old.abs())) {
                return Err(AgentError::new(format_args!(
                    "its events {} set `{}` at one instant, and their order decides between {forwards} and {other}",
                    spam_core::names::list(setters.iter().map(|setter| setter.0)),
                    self.compiled.names[slot]
                )));
            }
        }
        Ok(forwards)
    }

    /// For an event whose condition has stayed true after converging gaps: whether it would still change what that depends on.
    /// Then its next occurrence was lost in rounding, as where a ball's last hop is too small and it falls through the floor.
    fn is_lost(&self, index: usize, time: Time) -> Result<bool, AgentError> {
        let (event, influences) =
            (&self.compiled.events[index], self.compiled.influences(&self.compiled.events[index].when));
        let mut relevant = event.set.iter().filter(|(slot, _)| influences.contains(slot));
        relevant.try_fold(false, |any, (slot, formula)| Ok(any || self.apply(formula, time)? != self.slots[*slot]))
    }
}

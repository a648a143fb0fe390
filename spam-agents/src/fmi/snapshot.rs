//! Rewinding and saving a running FMU.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::inputs::Member;
use super::native::State;
use super::session::{Mode, Phase, Session};
use crate::saved;

/// The FMU's own state, as an `S`, and what the agent knew of it.
#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot<S> {
    state: S,
    phase: Phase,
    /// The pins of the outputs that are used, and their values.
    outputs: Vec<(usize, Value)>,
    /// The pins of the watched inputs in order, each with its value and the value that the FMU had.
    inputs: Vec<(usize, Value, Option<Value>)>,
}

impl Session {
    pub(super) fn capture(&mut self) -> Result<Snapshot<State>, AgentError> {
        // This starts watching the inputs that have just changed.
        self.inputs.changes(&mut self.bindings);
        let value = |pin: usize| self.bindings.pins[pin].port.value.clone();
        let outputs = self.uses.outputs.iter().flat_map(|&output| self.bindings.all[output].pins.clone());
        let mut inputs: Vec<_> = self.inputs.members().map(|it| (it.pin, value(it.pin), it.sent.clone())).collect();
        inputs.sort_by_key(|(pin, ..)| *pin);
        let outputs = outputs.map(|pin| (pin, value(pin))).collect();
        Ok(Snapshot { state: self.instance.capture()?, phase: self.phase, outputs, inputs })
    }

    pub(super) fn restore(&mut self, snapshot: &Snapshot<State>) -> Result<(), AgentError> {
        self.end_initialisation()?;
        self.instance.restore(&snapshot.state)?;
        self.phase = snapshot.phase;
        self.inputs.changes(&mut self.bindings);
        for (pin, ..) in &snapshot.inputs {
            let binding = self.bindings.index_of(*pin);
            self.inputs.watch(&mut self.bindings, binding);
        }
        for Member { pin, sent, declared } in self.inputs.members() {
            let kept = snapshot.inputs.binary_search_by_key(pin, |(pin, ..)| *pin).map(|index| &snapshot.inputs[index]);
            (self.bindings.pins[*pin].port.value, *sent) = kept.map_or_else(
                |_| (declared.clone(), Some(declared.clone())),
                |(_, value, sent)| (value.clone(), sent.clone()),
            );
        }
        snapshot.outputs.iter().for_each(|(pin, value)| self.bindings.pins[*pin].port.value.clone_from(value));
        Ok(())
    }

    /// With the `digest` of its file, since an FMU's code may trust whatever bytes it is given.
    pub(super) fn save(&mut self, digest: u64) -> Result<Vec<u8>, AgentError> {
        let Snapshot { state, phase, outputs, inputs } = self.capture()?;
        Ok(postcard::to_stdvec(&(
            digest,
            Snapshot { state: self.instance.serialise(&state)?, phase, outputs, inputs },
        ))?)
    }

    pub(super) fn load(&mut self, digest: u64, bytes: &[u8]) -> Result<(), AgentError> {
        let (origin, Snapshot { state, phase, outputs, inputs }): (u64, Snapshot<&[u8]>) = saved::read(bytes)?;
        let fits =
            |pin: usize, value: &Value| self.bindings.pins.get(pin).is_some_and(|it| value.is(&it.port.value.ty()));
        if origin != digest || !outputs.iter().all(|it| fits(it.0, &it.1)) || !inputs.iter().all(|it| fits(it.0, &it.1))
        {
            return Err(AgentError::new("the checkpoint is of another FMU"));
        }
        self.end_initialisation()?;
        self.restore(&Snapshot { state: self.instance.deserialise(state)?, phase, outputs, inputs })
    }

    /// A run may begin with a restore. Many FMUs can take a state only once they have made their solver.
    fn end_initialisation(&mut self) -> Result<(), AgentError> {
        if self.phase.mode == Mode::Initialisation { Ok(self.exit_initialisation()?) } else { Ok(()) }
    }
}

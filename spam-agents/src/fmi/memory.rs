//! Rewinding and saving a running FMU.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::inputs::Member;
use super::native::State;
use super::session::{Mode, Phase, Session};
use crate::saved;

/// The FMU's own state, as an `S`, and what the agent knew of it.
#[derive(Serialize, Deserialize)]
pub(super) struct Memory<S> {
    state: S,
    phase: Phase,
    /// The pins of the outputs that are used, and their values.
    outputs: Vec<(usize, Value)>,
    /// Likewise for the inputs that are watched, with what the FMU had of them. They are in order.
    inputs: Vec<(usize, Value, Option<Value>)>,
}

impl Session {
    pub(super) fn capture(&mut self) -> Result<Memory<State>, AgentError> {
        // This has the inputs watched that have just changed.
        self.inputs.changes(&mut self.terminals);
        let value = |pin: usize| self.terminals.pins[pin].port.value.clone();
        let outputs = self.uses.outputs.iter().flat_map(|&output| self.terminals.all[output].pins.clone());
        let mut inputs: Vec<_> = self.inputs.members().map(|it| (it.pin, value(it.pin), it.sent.clone())).collect();
        inputs.sort_by_key(|(pin, ..)| *pin);
        let outputs = outputs.map(|pin| (pin, value(pin))).collect();
        Ok(Memory { state: self.instance.capture()?, phase: self.phase, outputs, inputs })
    }

    pub(super) fn restore(&mut self, memory: &Memory<State>) -> Result<(), AgentError> {
        self.end_initialisation()?;
        self.instance.restore(&memory.state)?;
        self.phase = memory.phase;
        self.inputs.changes(&mut self.terminals);
        for (pin, ..) in &memory.inputs {
            let terminal = self.terminals.index_of(*pin);
            self.inputs.watch(&mut self.terminals, terminal);
        }
        for Member { pin, sent, declared } in self.inputs.members() {
            let kept = memory.inputs.binary_search_by_key(pin, |(pin, ..)| *pin).map(|place| &memory.inputs[place]);
            (self.terminals.pins[*pin].port.value, *sent) = kept.map_or_else(
                |_| (declared.clone(), Some(declared.clone())),
                |(_, value, sent)| (value.clone(), sent.clone()),
            );
        }
        memory.outputs.iter().for_each(|(pin, value)| self.terminals.pins[*pin].port.value.clone_from(value));
        Ok(())
    }

    /// With the `digest` of its file, since an FMU's code may trust whatever bytes it is given.
    pub(super) fn save(&mut self, digest: u64) -> Result<Vec<u8>, AgentError> {
        let Memory { state, phase, outputs, inputs } = self.capture()?;
        Ok(postcard::to_stdvec(&(digest, Memory { state: self.instance.serialise(&state)?, phase, outputs, inputs }))?)
    }

    pub(super) fn load(&mut self, digest: u64, bytes: &[u8]) -> Result<(), AgentError> {
        let (origin, Memory { state, phase, outputs, inputs }): (u64, Memory<&[u8]>) = saved::read(bytes)?;
        let fits =
            |pin: usize, value: &Value| self.terminals.pins.get(pin).is_some_and(|it| value.is(&it.port.value.ty()));
        if origin != digest || !outputs.iter().all(|it| fits(it.0, &it.1)) || !inputs.iter().all(|it| fits(it.0, &it.1))
        {
            return Err(AgentError::new("the checkpoint is of another FMU"));
        }
        self.end_initialisation()?;
        self.restore(&Memory { state: self.instance.deserialise(state)?, phase, outputs, inputs })
    }

    /// A run may begin with a restore. Many FMUs can take a state only once they have made their solver.
    fn end_initialisation(&mut self) -> Result<(), AgentError> {
        if self.phase.mode == Mode::Initialisation { Ok(self.get_ready()?) } else { Ok(()) }
    }
}

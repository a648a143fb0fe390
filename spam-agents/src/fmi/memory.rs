//! Rewinding and saving a running FMU.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::native::State;
use super::session::{Mode, Phase, Session};

/// The FMU's own state, as an `S`, and what the agent knew of it.
#[derive(Serialize, Deserialize)]
pub(super) struct Memory<S> {
    state: S,
    phase: Phase,
    /// The outputs that are used and the inputs that have changed: each port, its value, and what the FMU had of it.
    ports: Vec<(usize, Value, Option<Value>)>,
}

impl Session {
    pub(super) fn capture(&mut self) -> Result<Memory<State>, AgentError> {
        // This notes the inputs that have just changed.
        self.inputs.changes(&mut self.terminals);
        let outputs = self.uses.outputs.iter().flat_map(|&output| self.terminals.all[output].ports.clone());
        let ports = outputs.chain(self.inputs.declared.keys().copied());
        let ports = ports.map(|port| (port, self.terminals.ports[port].value.clone(), self.inputs.sent[port].clone()));
        Ok(Memory { state: self.instance.capture()?, phase: self.phase, ports: ports.collect() })
    }

    pub(super) fn restore(&mut self, memory: &Memory<State>) -> Result<(), AgentError> {
        self.end_initialisation()?;
        self.instance.restore(&memory.state)?;
        self.phase = memory.phase;
        for (&port, declared) in &self.inputs.declared {
            (self.terminals.ports[port].value, self.inputs.sent[port]) = (declared.clone(), Some(declared.clone()));
        }
        for (port, value, sent) in &memory.ports {
            let index = self.terminals.all.partition_point(|terminal| terminal.ports.end <= *port);
            if self.terminals.all[index].is_input {
                self.inputs.note(index, self.terminals.all[index].ports.clone());
                self.terminals.touch(index, *port);
            }
            (self.terminals.ports[*port].value, self.inputs.sent[*port]) = (value.clone(), sent.clone());
        }
        Ok(())
    }

    pub(super) fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let Memory { state, phase, ports } = self.capture()?;
        Ok(postcard::to_stdvec(&Memory { state: self.instance.serialise(&state)?, phase, ports })?)
    }

    pub(super) fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let Memory::<&[u8]> { state, phase, ports } = postcard::from_bytes(bytes)?;
        let fits = |(port, value, _): &(usize, Value, _)| {
            self.terminals.ports.get(*port).is_some_and(|it| value.is(&it.value.ty()))
        };
        if !ports.iter().all(fits) {
            return Err(AgentError::new("the checkpoint is of another FMU"));
        }
        self.end_initialisation()?;
        self.restore(&Memory { state: self.instance.deserialise(state)?, phase, ports })
    }

    /// A run may begin with a restore. Many FMUs can take a state only once they have made their solver.
    fn end_initialisation(&mut self) -> Result<(), AgentError> {
        if self.phase.mode == Mode::Initialisation { Ok(self.get_ready()?) } else { Ok(()) }
    }
}

//! Rewinding and saving a running FMU.

use serde::{Deserialize, Serialize};
use spam_core::sorting::SharedSort;
use spam_core::{AgentError, Value};

use super::clocks::ClockState;
use super::inputs::Member;
use super::native::State;
use super::session::{Mode, Phase, Progress, Session};
use super::{FmuFile, Interface, platform};
use crate::saved;

/// The FMU's own state, as an `S`, and what the agent knew of it.
#[derive(Serialize, Deserialize)]
struct Format1State<S> {
    state: S,
    phase: Phase,
    /// The pins of the outputs that are used, and their values.
    outputs: Vec<(usize, Value)>,
    /// The pins of the watched inputs in order, each with its value and the value that the FMU had.
    inputs: Vec<(usize, Value, Option<Value>)>,
}

/// What checkpoints of format 1 lack.
#[derive(Clone, Serialize, Deserialize)]
struct Format2Additions {
    progress: Progress,
    clocks: Vec<ClockState>,
    /// For model exchange.
    states: Vec<f64>,
}

pub(super) struct Snapshot {
    basics: Format1State<State>,
    further: Format2Additions,
}

/// A platform, and the digest of the code that has run on it.
type Build = (String, u64);

impl Session {
    /// For model exchange, it has these `states`.
    pub(super) fn capture(&mut self, states: &[f64]) -> Result<Snapshot, AgentError> {
        let state = self.instance.capture(self.progress.now.as_secs_f64())?;
        self.check_rewinding(&state)?;
        // This starts watching the inputs that have just changed.
        self.inputs.changes(&mut self.bindings);
        let value = |pin: usize| self.bindings.pins[pin].port.value.clone();
        let outputs = self.uses.outputs.iter().flat_map(|&output| self.bindings.all[output].pins.clone());
        let mut inputs: Vec<_> = self.inputs.members().map(|it| (it.pin, value(it.pin), it.sent.clone())).collect();
        inputs.shared_sort_by_key(|(pin, ..)| *pin);
        let outputs = outputs.map(|pin| (pin, value(pin))).collect();
        Ok(Snapshot {
            basics: Format1State { state, phase: self.phase, outputs, inputs },
            further: self.further(states),
        })
    }

    pub(super) fn restore(
        &mut self,
        Snapshot { basics: snapshot, further }: &Snapshot,
        states: &mut [f64],
    ) -> Result<(), AgentError> {
        self.end_initialisation(states)?;
        self.instance.restore(&snapshot.state)?;
        self.phase = snapshot.phase;
        self.progress.clone_from(&further.progress);
        self.progress.exchange.forget_time();
        self.bindings.clocks.iter_mut().zip(&further.clocks).for_each(|(clock, state)| clock.state.clone_from(state));
        states.copy_from_slice(&further.states);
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

    /// With the digests of its `file`, since an FMU's code may trust whatever bytes it is given.
    pub(super) fn save(&mut self, file: &FmuFile, states: &[f64]) -> Result<Vec<u8>, AgentError> {
        let Snapshot { basics: Format1State { state, phase, outputs, inputs }, further } = self.capture(states)?;
        let basics = Format1State { state: self.instance.serialise(&state)?, phase, outputs, inputs };
        Ok(postcard::to_stdvec(&(file.digest(), basics, build_of(file), further))?)
    }

    pub(super) fn load(&mut self, file: &FmuFile, bytes: &[u8], states: &mut [f64]) -> Result<(), AgentError> {
        let ((origin, Format1State { state, phase, outputs, inputs }), rest): ((u64, Format1State<&[u8]>), _) =
            saved::read_part(bytes)?;
        let fits =
            |pin: usize, value: &Value| self.bindings.pins.get(pin).is_some_and(|it| value.is(&it.port.value.ty()));
        if origin != file.digest()
            || !outputs.iter().all(|it| fits(it.0, &it.1))
            || !inputs.iter().all(|it| fits(it.0, &it.1))
        {
            return Err(AgentError::new("the checkpoint is of another FMU"));
        }
        let (own, mut further) = (build_of(file), self.further(states));
        if !rest.is_empty() {
            let build: Build;
            (build, further) = saved::read(rest)?;
            if build.0 == own.0 && build.1 != own.1 {
                return Err(AgentError::new(format_args!(
                    "the FMU's code for {} has changed since the checkpoint",
                    own.0
                )));
            }
        }
        let is_shaped = self.interface == Interface::CoSimulation || further.progress.exchange.fits(&self.shape);
        saved::require(
            is_shaped && further.states.len() == states.len() && further.clocks.len() == self.bindings.clocks.len(),
        )?;
        self.end_initialisation(states)?;
        self.restore(
            &Snapshot {
                basics: Format1State { state: self.instance.deserialise(state)?, phase, outputs, inputs },
                further,
            },
            states,
        )
    }

    /// A run may begin with a restore. Many FMUs can take a state only once they have made their solver.
    pub(super) fn end_initialisation(&mut self, states: &mut [f64]) -> Result<(), AgentError> {
        if self.phase.mode == Mode::Initialisation {
            self.exit_initialisation()?;
            if self.interface == Interface::ModelExchange {
                self.begin_continuous_time(states)?;
            }
        }
        Ok(())
    }

    fn further(&self, states: &[f64]) -> Format2Additions {
        let clocks = self.bindings.clocks.iter().map(|clock| clock.state.clone()).collect();
        Format2Additions { progress: self.progress.clone(), clocks, states: states.into() }
    }
}

fn build_of(file: &FmuFile) -> Build {
    (platform::folders().swap_remove(0), file.code_digest())
}

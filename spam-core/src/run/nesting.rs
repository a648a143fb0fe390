//! What an agent needs to run a simulation inside another.

use super::{Handle, Simulation};
use crate::error::Error;
use crate::plan::Vertex;
use crate::steward::Claim;
use crate::time::Interval;

/// Nesting: for an agent that runs a simulation of its own.
impl Simulation {
    /// Readies it to be run by an agent. Effects wait for [`commit`](Self::commit), since the
    /// outer cycle may still fail, and [jumps](Self::has_jumped) are noted.
    pub fn nest(&mut self) {
        self.is_nested = true;
    }

    /// Shows the present instant to the displays of a [nested](Self::nest) simulation.
    pub fn commit(&mut self) -> Result<(), Error> {
        if !self.is_nested {
            return Err(Error::refusal("only a nested simulation waits to be committed"));
        }
        self.settle()?;
        self.evaluate(Interval::new(self.time, self.time), |evaluator, cx| evaluator.commit(cx)?.map_or(Ok(()), Err))
    }

    /// Lets the claims that a [`Proxy`](crate::Proxy) got join this actuator's steward, in place of those it got before.
    pub fn forward<T>(&mut self, handle: Handle<T>, claims: &[Claim]) -> Result<(), Error> {
        let steward = self.steward(handle)?;
        self.check_in_step(Vertex::Written(handle.id), &steward.name)?;
        if !claims.iter().all(|claim| claim.value.is(&steward.actuator.ty)) {
            return Err(Error::refusal(format_args!("`{}` takes type {}", steward.name, steward.actuator.ty)));
        }
        if self.evaluator.board.ledgers[handle.id].forward(claims) {
            self.evaluator.disturb(handle.id);
            self.disturb();
        }
        Ok(())
    }

    /// Whether an agent has asked for the run to end. The request is withdrawn, so the run can go on.
    pub fn take_end(&mut self) -> bool {
        std::mem::take(&mut self.ended)
    }

    /// Whether an actuator of a [nested](Self::nest) simulation jumped in the last cycle or at its end.
    pub fn has_jumped<T>(&self, handle: Handle<T>) -> Result<bool, Error> {
        let (source, caches) = (self.steward(handle)?.wire.map(|wire| wire.from), &self.evaluator.board.caches);
        Ok(source.into_iter().chain([handle.id]).any(|id| caches[id].unrest.jumped))
    }

    /// Whether an actuator's steward has a resolver.
    pub fn resolves<T>(&self, handle: Handle<T>) -> Result<bool, Error> {
        self.steward(handle).map(|steward| steward.settings.resolve.is_some())
    }

    /// For each of the [`actuators`](Self::actuators), the places in that list of those whose writes reach it at once.
    pub fn instant_dependencies(&self) -> Vec<Vec<usize>> {
        self.plan().instant_dependencies()
    }

    /// Whether one of its agents [saves opaquely](crate::Declare::saves_opaquely).
    pub fn saves_opaquely(&self) -> bool {
        self.plan().agents.iter().any(|agent| agent.abilities.saves_opaquely)
    }
}

//! A host in a checkpoint.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::Timewarp;
use super::check::Checker;
use super::host::{FrameOutput, Host};
use super::ports::Ports;
use super::results::FrameResults;
use super::state::HostState;
use super::timeline::SavedTimeline;
use crate::network::Frame;
use crate::reckoning::EntityState;
use crate::saved;

#[derive(Serialize, Deserialize)]
struct Saved {
    identities: BTreeSet<u32>,
    ports: Ports,
    state: HostState,
    states: Vec<EntityState>,
    timeline: SavedTimeline,
    /// The frame of the oldest result. Loading runs the timeline again, which rebuilds the results.
    unconfirmed: Frame,
}

impl Timewarp {
    pub(super) fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let Host { protocol, timeline, state, reckoner, results, .. } = &mut self.host;
        let saved = postcard::to_stdvec(&Saved {
            identities: protocol.identities(),
            ports: self.ports.clone(),
            state: state.clone(),
            states: reckoner.states.clone(),
            timeline: timeline.save()?,
            unconfirmed: results.first(),
        })?;
        // A host that smooths nothing has nothing more.
        Ok(self.smoothed.iter().try_fold(saved, |bytes, smoothed| postcard::to_extend(smoothed, bytes))?)
    }

    pub(super) fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let (Saved { identities, ports, state, states, timeline, unconfirmed }, mut rest) = saved::read_part(bytes)?;
        for smoothed in &mut self.smoothed {
            let earlier;
            (earlier, rest) = saved::read_part(rest)?;
            saved::require(smoothed.is_like(&earlier))?;
            *smoothed = earlier;
        }
        saved::read::<()>(rest)?;
        let host = &mut self.host;
        saved::require(ports.is_like(&self.ports))?;
        host.reckoner.load(states)?;
        host.results = host.timeline.resume(timeline, FrameResults::new)?;
        while host.results.pop_before(unconfirmed).is_some() {}
        host.results.predicted.clear();
        host.results.start_values.clear();
        host.checker.iter_mut().for_each(Checker::forget);
        (host.protocol.inherited, host.state, host.output, self.ports) =
            (identities, state, FrameOutput::default(), ports);
        self.mirrors.read(host.timeline.world_mut())
    }
}

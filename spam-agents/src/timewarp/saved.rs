//! A host in a checkpoint.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::Timewarp;
use super::check::Checker;
use super::face::Face;
use super::host::{Host, News};
use super::life::Life;
use super::outcomes::Outcomes;
use super::timeline::SavedTimeline;
use crate::network::Frame;
use crate::reckoning::State;
use crate::saved;

#[derive(Serialize, Deserialize)]
struct Saved {
    identities: BTreeSet<u32>,
    face: Face,
    life: Life,
    states: Vec<State>,
    timeline: SavedTimeline,
    /// The frame of the oldest outcome. The timeline makes those again as it runs.
    unconfirmed: Frame,
}

impl Timewarp {
    pub(super) fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let Host { protocol, timeline, life, reckoner, outcomes, .. } = &mut self.host;
        Ok(postcard::to_stdvec(&Saved {
            identities: protocol.identities(),
            face: self.face.clone(),
            life: life.clone(),
            states: reckoner.states.clone(),
            timeline: timeline.save()?,
            unconfirmed: outcomes.first(),
        })?)
    }

    pub(super) fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let (Saved { identities, face, life, states, timeline, unconfirmed }, host) =
            (saved::read(bytes)?, &mut self.host);
        saved::require(face.is_like(&self.face))?;
        host.reckoner.load(states)?;
        host.outcomes = host.timeline.resume(timeline, Outcomes::new)?;
        while host.outcomes.pop_before(unconfirmed).is_some() {}
        host.outcomes.predicted.clear();
        host.outcomes.opening.clear();
        host.checker.iter_mut().for_each(Checker::forget);
        (host.protocol.inherited, host.life, host.news, self.face) = (identities, life, News::default(), face);
        self.mirrors.read(host.timeline.world_mut())
    }
}

//! A host's work for its drones.

use spam_core::AgentError;

use super::drone::Lead;
use super::host::{Host, Life};
use super::letter::Note;
use super::peer::Peer;
use super::pilots::{Signal, blame};
use super::track::Rig;
use crate::network::Frame;

impl Host {
    /// A drone may fail where its pilot has not, on a prediction that is wrong. Then its host joins afresh.
    ///
    /// `lead` gets the frame that a pilot is estimated to run now, and the one before which all its events are here.
    pub(super) fn run_drones(&mut self, mut lead: impl FnMut(Frame, Frame) -> Lead) {
        let Self { script, rules, engine, life: Life { pilots, peers, now, .. }, news, .. } = self;
        let mut failures = Vec::new();
        for (name, Peer { line, transits, drones, .. }) in peers {
            let Some(offset) = transits.and_then(|transits| transits.offset()) else { continue };
            let frame = now.saturating_add_signed((offset as f64 / script.frame_micros()).round() as i64);
            let lead = lead(frame, line.through());
            let ticked = drones.iter_mut().try_for_each(|(&stay, replica)| {
                let from = replica.avatar;
                let Some(drone) = replica.activate().map_err(|cause| blame(script, from, cause))? else {
                    return Ok(());
                };
                let rig = &mut Rig { script, kind: script.kind_of(from), engine };
                let deeds = drone.tick(rig, rules, lead).map_err(|cause| blame(script, from, cause))?;
                (news.warps, news.repairs) =
                    (news.warps + i64::from(deeds.has_replayed), news.repairs + i64::from(deeds.is_mended));
                deeds.wants_digest.then(|| line.send(Note::Doubt(stay, from), *now));
                drone.tell(lead.through, |emission, is_confirmed| {
                    let (signal, pose) = (emission.signal, emission.pose.clone());
                    pilots.signals.push(Signal { from, signal, pose, is_confirmed: Some(is_confirmed) });
                });
                Ok::<_, AgentError>(())
            });
            failures.extend(ticked.err().map(|cause| (name.clone(), cause)));
        }
        for (name, cause) in failures {
            self.news.warnings.push(format!("it joins `{name}` again, since a drone has failed: {cause}"));
            self.reopen(&name);
        }
    }
}

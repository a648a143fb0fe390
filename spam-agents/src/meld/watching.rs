//! A host's work for its drones.

use spam_core::AgentError;

use super::drone::PilotProgress;
use super::host::{Host, HostState};
use super::message::Item;
use super::peer::Peer;
use super::pilots::{Signal, blame};
use super::trajectory::Context;
use crate::network::Frame;

impl Host {
    /// Runs all drones. A wrong prediction can make a drone fail where its pilot has not, and then this host joins the
    /// pilot's host afresh.
    ///
    /// `progress` gets the frame that a pilot is estimated to run now, and the frame before which all its events have
    /// arrived.
    pub(super) fn run_drones(&mut self, mut progress: impl FnMut(Frame, Frame) -> PilotProgress) {
        let Self { compiled, config, engine, state: HostState { pilots, peers, now, .. }, output, .. } = self;
        let mut failures = Vec::new();
        for (name, Peer { channel, transits, drones, .. }) in peers {
            let Some(offset) = transits.and_then(|transits| transits.offset()) else { continue };
            let frame = now.saturating_add_signed((offset as f64 / compiled.frame_micros()).round() as i64);
            let progress = progress(frame, channel.complete_before());
            let stepped = drones.iter_mut().try_for_each(|(&subscription, replica)| {
                let from = replica.avatar;
                let Some(drone) = replica.activate().map_err(|cause| blame(compiled, from, cause))? else {
                    return Ok(());
                };
                let context = &mut Context { compiled, kind: compiled.kind_of(from), engine };
                let outcome = drone.step(context, config, progress).map_err(|cause| blame(compiled, from, cause))?;
                (output.warps, output.repairs) =
                    (output.warps + i64::from(outcome.has_replayed), output.repairs + i64::from(outcome.is_repaired));
                if outcome.wants_digest {
                    channel.send(Item::DigestRequest(subscription, from), *now);
                }
                drone.report_signals(progress.complete_before, |emission, is_confirmed| {
                    let (signal, pose) = (emission.signal, emission.pose.clone());
                    pilots.signals.push(Signal { from, signal, pose, is_confirmed: Some(is_confirmed) });
                });
                Ok::<_, AgentError>(())
            });
            failures.extend(stepped.err().map(|cause| (name.clone(), cause)));
        }
        for (name, cause) in failures {
            self.output.warnings.push(format!("it joins `{name}` again, since a drone has failed: {cause}"));
            self.reset_channel(&name);
        }
    }
}

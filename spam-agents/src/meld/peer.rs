//! All that a host has to do with one other: the line, the drones of its pilots, and what it watches here.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::checkpoint::{DroneStage, Piece, Restart};
use super::drone::Drone;
use super::interest::Interest;
use super::letter::{LineId, Stay};
use super::line::Line;
use super::offset::{Micros, Transits};
use super::process::Input;
use super::script::{AvatarId, Script};
use crate::network::Frame;
use crate::tape::Stamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Peer {
    pub(super) line: Line,
    /// Known from its first letter on.
    pub(super) life: Option<u64>,
    pub(super) transits: Option<Transits>,
    /// With the time at which it said so.
    pub(super) interest: (Interest, Micros),
    /// The places of the pilots here that may have entered its interests, or left them.
    pub(super) unsettled: BTreeSet<usize>,
    /// How many pilots here it watches, and has ever come to.
    pub(super) watched: usize,
    pub(super) stays: Stay,
    pub(super) drones: BTreeMap<Stay, Replica>,
    /// The latest stay of each of those.
    pub(super) avatars: BTreeMap<AvatarId, Stay>,
    /// The last frames in which it was heard, and was written to.
    pub(super) heard: Frame,
    pub(super) written: Option<Frame>,
    /// Whether the two had business in the last frame. With none they send nothing.
    pub(super) is_busy: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replica {
    pub(super) avatar: AvatarId,
    pub(super) form: Form,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Form {
    Joining(Box<Joining>),
    Active(Box<Drone>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Joining {
    /// The checkpoint's.
    frame: Frame,
    restart: Restart,
    /// Those that have come meanwhile.
    events: Vec<(Stamp, Input)>,
    /// Whether a tick has passed since its nets were restored.
    is_listed: bool,
}

impl Peer {
    pub(super) fn new(line: LineId, now: Frame) -> Self {
        let (life, transits, interest, unsettled, watched, stays, drones, avatars, written, is_busy) =
            Default::default();
        let line = Line::new(line, now);
        Self {
            line,
            life,
            transits,
            interest,
            unsettled,
            watched,
            stays,
            drones,
            avatars,
            heard: now,
            written,
            is_busy,
        }
    }

    /// Whether one that was saved could be of this cast, at a host with this many pilots.
    pub(super) fn fits(&self, script: &Script, pilots: usize) -> bool {
        let fits = |Replica { avatar, form }: &Replica| {
            script.role_of(*avatar).is_some_and(|role| match form {
                Form::Joining(joining) => joining.restart.fits(&script.kinds[role.kind]),
                Form::Active(drone) => drone.fits(&script.kinds[role.kind]),
            })
        };
        self.unsettled.last().is_none_or(|&place| place < pilots) && self.drones.values().all(fits)
    }

    /// The drone of a stay, which is made if it is new. A later stay of an avatar replaces an earlier one.
    pub(super) fn replica(&mut self, stay: Stay, avatar: AvatarId) -> Option<&mut Replica> {
        let latest = self.avatars.entry(avatar).or_insert(stay);
        if *latest > stay {
            return None;
        }
        let earlier = std::mem::replace(latest, stay);
        (earlier < stay).then(|| self.drones.remove(&earlier));
        let replica =
            self.drones.entry(stay).or_insert_with(|| Replica { avatar, form: Form::Joining(Box::default()) });
        Some(replica).filter(|replica| replica.avatar == avatar)
    }

    pub(super) fn part(&mut self, stay: Stay) {
        self.drones.remove(&stay).into_iter().for_each(|replica| _ = self.avatars.remove(&replica.avatar));
    }

    pub(super) fn find(&self, avatar: AvatarId) -> Option<&Replica> {
        self.drones.get(self.avatars.get(&avatar)?).filter(|replica| replica.avatar == avatar)
    }
}

impl Replica {
    pub(super) fn add_piece(&mut self, frame: Frame, piece: Piece) {
        if let Form::Joining(joining) = &mut self.form {
            joining.frame = frame;
            joining.restart.add(piece);
        }
    }

    pub(super) fn add_event(&mut self, stamp: Stamp, input: Input) {
        match &mut self.form {
            Form::Joining(joining) => joining.events.push((stamp, input)),
            Form::Active(drone) => drone.insert(stamp, input),
        }
    }

    /// For each tick. Gives the drone if it is active by now.
    pub(super) fn activate(&mut self) -> Result<Option<&mut Drone>, AgentError> {
        if let Form::Joining(joining) = &mut self.form
            && joining.restart.stage() == DroneStage::NetsRestored
            && std::mem::replace(&mut joining.is_listed, true)
        {
            let Joining { frame, restart, events, .. } = std::mem::take(&mut **joining);
            let process =
                restart.finish().ok_or(AgentError::new("whose checkpoint's pieces do not belong together"))?;
            self.form = Form::Active(Box::new(Drone::new(frame, process, events)?));
        }
        Ok(if let Form::Active(drone) = &mut self.form { Some(drone) } else { None })
    }

    pub(super) fn stage(&self) -> DroneStage {
        if let Form::Joining(joining) = &self.form { joining.restart.stage() } else { DroneStage::Active }
    }

    /// Its variables, once it has any.
    pub(super) fn body(&self) -> Option<&[Value]> {
        match &self.form {
            Form::Joining(joining) => joining.restart.body(),
            Form::Active(drone) => Some(&drone.shown().process.body),
        }
    }
}

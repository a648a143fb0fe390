//! How participants come to share one time base, with no server.
//!
//! A *time base* is the scene's time as one participant has started it. When all participants that see each other are
//! ready, the one whose scene is furthest on founds a base; the least id breaks a tie. The founder lists the hosts that
//! stood at the same instant of the same run. A participant that finds a base running adopts it. Where two bases meet,
//! the one that is further on wins.
//!
//! The participants of a base form a binary tree in the order in which they came, and each follows the clock of its
//! parent. So none serves more than two, and when one leaves the later ones move up.
//!
//! `now` is this process's monotonic clock, in seconds.

use serde::{Deserialize, Serialize};

use super::discovery::{Discovery, HostInfo, Phase, StartPoint};
use super::estimate::{Estimate, Reading};
use super::id::ParticipantId;

/// How long a participant that waits for nobody listens for a base before it founds one.
const LISTENING: f64 = 1.0;

/// How long a participant with partners waits before it founds a base. It may hear that one is ready before it hears of the
/// peer that this one has waited for, which should be a founder too.
const GATHERING: f64 = 0.2;

/// A base starts this long after it is founded, so that the others can set their clocks first.
const HEAD_START: f64 = 0.25;

/// How many readings it takes to trust a base. `GAPS` has the seconds between readings: until the base is trusted, for
/// its first `NEW` readings, and later.
const MIN_READINGS: u32 = 5;
const GAPS: [f64; 3] = [0.02, 0.25, 1.0];
const NEW: u32 = 24;

/// Of two bases that are no further apart, the one with the lesser id wins.
const TIE: f64 = 0.5;

/// A clock that is this far behind has stood still, as in a machine that slept.
const ASLEEP: f64 = 1.0;

/// So that a `Founding` fits in a message. Further hosts join late.
const MAX_FOUNDERS: usize = 256;

/// How a base began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Founding {
    /// The founder's wall clock, less the base's time.
    pub(super) epoch: f64,
    /// The instant at which the founder's scene stood, and whether that was by a checkpoint.
    pub(super) start: f64,
    pub(super) is_resumed: bool,
    pub(super) hosts: Vec<HostInfo>,
}

/// The order of fields and variants is a format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum ClockMessage {
    Request {
        from: ParticipantId,
        asked: f64,
        base: Option<ParticipantId>,
    },
    /// `times` are when the request came and when the reply left. A requester on another base also gets the `founding`.
    Reply {
        asked: f64,
        times: [f64; 2],
        base: ParticipantId,
        founding: Option<Founding>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct TimeBase {
    pub(super) id: ParticipantId,
    pub(super) founding: Founding,
    pub(super) estimate: Estimate,
    rank: u32,
}

pub(super) struct ClockSync {
    me: ParticipantId,
    wait_for: usize,
    /// The instant at which the scene stands: its start, or that of a checkpoint.
    start: f64,
    /// The time base on which the checkpoint was saved.
    pub(super) run: Option<ParticipantId>,
    pub(super) discovery: Discovery,
    /// When this participant first had a link, and so could have heard of others.
    pub(super) linked: Option<f64>,
    pub(super) base: Option<TimeBase>,
    /// Another base, which is being measured.
    candidate: Option<TimeBase>,
    pub(super) is_done: bool,
    /// When it last asked the time.
    asked: f64,
    may_found_since: Option<f64>,
}

impl ClockSync {
    pub(super) fn new(me: ParticipantId, wait_for: usize, start: f64, own: Vec<HostInfo>) -> Self {
        Self {
            me,
            wait_for,
            start,
            run: None,
            discovery: Discovery::new(own),
            linked: None,
            base: None,
            candidate: None,
            is_done: false,
            asked: f64::NEG_INFINITY,
            may_found_since: None,
        }
    }

    pub(super) fn phase(&self, now: f64) -> Phase {
        match &self.base {
            _ if self.is_done => Phase::Done,
            Some(base) => Phase::Running { base: base.id, rank: base.rank },
            None if self.blocker(now).is_none() => Phase::Ready(self.start_point()),
            None => Phase::Waiting,
        }
    }

    fn start_point(&self) -> StartPoint {
        StartPoint { nanos: (self.start * 1e9).round() as i128, run: self.run }
    }

    /// Why it has no base yet.
    pub(super) fn reason(&self, now: f64) -> String {
        let waiting = self.discovery.peers().into_iter().find(|(_, phase)| *phase == Phase::Waiting);
        let reason = self.blocker(now).or(waiting.map(|(info, _)| format!("`{}`, which is waiting itself", info.host)));
        let mismatch = self.discovery.mismatch().map(|mismatch| format!("; {mismatch}")).unwrap_or_default();
        reason.unwrap_or("the time from its peers".into()) + &mismatch
    }

    /// What keeps it from being ready.
    fn blocker(&self, now: f64) -> Option<String> {
        let Some(linked) = self.linked else { return Some("a connection".into()) };
        let peers = self.discovery.peers();
        let name_clashes: Vec<_> = self.discovery.name_clashes().collect();
        // `wait_for` only holds up the start. Once a peer's time runs, a process that comes late or again may join.
        let has_started = peers.iter().any(|(info, phase)| phase.base().is_some() && !name_clashes.contains(info));
        let is_short = !has_started && peers.len() - name_clashes.len() < self.wait_for;
        let goes_first = |info: &HostInfo| peers[info].base().is_some() || info.participant < self.me;
        if let Some(HostInfo { host, .. }) = name_clashes.iter().find(|info| is_short || goes_first(info)) {
            return Some(format!("the host `{host}` of another process to leave, since one here has that name"));
        }
        // Joining both would force one of them to start afresh.
        let mut bases = peers.iter().filter_map(|(info, phase)| Some((&info.host, phase.base()?)));
        if let Some((one, base)) = bases.next()
            && let Some((other, _)) = bases.find(|(_, theirs)| *theirs != base)
        {
            return Some(format!(
                "`{one}` and `{other}` to agree on the time; worlds that started apart need a process each"
            ));
        }
        if is_short {
            let (missing, names) = (self.wait_for - peers.len(), peers.keys().take(8).map(|info| &*info.host));
            let wanted = format!("{missing} {}peer{}", if peers.is_empty() { "" } else { "more " }, plural(missing));
            let present = format!(", besides `{}`", names.collect::<Vec<_>>().join("`, `"));
            return Some(if peers.is_empty() { wanted } else { wanted + &present });
        }
        let listens = self.wait_for == 0 && now < linked + LISTENING && self.foreign_participant().is_none();
        listens.then(|| "a second, in case the world is running already".into())
    }

    /// Founds a base if it is time to, and gives the questions that are due. `wall` is the wall clock.
    pub(super) fn tick(&mut self, now: f64, wall: f64) -> Vec<(ParticipantId, ClockMessage)> {
        let (phase, foreign_participant) = (self.phase(now), self.foreign_participant());
        let is_behind_me = |(&id, &theirs): (&ParticipantId, &Phase)| match theirs {
            Phase::Ready(start_point) => (start_point, self.me) < (self.start_point(), id),
            _ => false,
        };
        let partners = self.discovery.partners();
        let may_found = matches!(phase, Phase::Ready(_)) && partners.iter().all(is_behind_me);
        self.may_found_since = may_found.then(|| self.may_found_since.unwrap_or(now));
        if self.may_found_since.is_some_and(|since| partners.is_empty() || now >= since + GATHERING) {
            let level =
                self.discovery.peers().into_iter().filter_map(|(info, theirs)| (theirs == phase).then_some(info));
            let hosts = self.discovery.own.iter().chain(level).take(MAX_FOUNDERS).cloned();
            let time = self.start - HEAD_START;
            let founding = Founding {
                epoch: wall - time,
                start: self.start,
                is_resumed: self.run.is_some(),
                hosts: hosts.collect(),
            };
            self.base = Some(TimeBase { id: self.me, founding, estimate: Estimate::exact(now, time), rank: 0 });
        }
        if matches!(phase, Phase::Waiting | Phase::Done) || now < self.asked + self.gap(foreign_participant.is_some()) {
            return Vec::new();
        }
        self.asked = now;
        let request = ClockMessage::Request { from: self.me, asked: now, base: self.base.as_ref().map(|base| base.id) };
        foreign_participant.or(self.reference()).map(|participant| (participant, request)).into_iter().collect()
    }

    fn gap(&self, sees_other_base: bool) -> f64 {
        let readings = self.base.as_ref().map_or(0, |base| base.estimate.readings);
        GAPS[if sees_other_base { 0 } else { 1 + usize::from(readings >= NEW || self.is_root()) }]
    }

    /// Handles a message that came at `arrival`, and returns the reply, if any.
    pub(super) fn receive(
        &mut self,
        message: ClockMessage,
        arrival: f64,
        now: f64,
    ) -> Option<(ParticipantId, ClockMessage)> {
        match message {
            ClockMessage::Request { from, asked, base: theirs } => {
                let TimeBase { id, founding, estimate, .. } = self.base.as_ref()?;
                let (times, founding) =
                    ([arrival, now].map(|it| estimate.time(it)), (theirs != Some(*id)).then(|| founding.clone()));
                return Some((from, ClockMessage::Reply { asked, times, base: *id, founding }));
            }
            ClockMessage::Reply { asked, times, base, founding } => {
                let reading = Reading::new(asked, arrival, times)?;
                if self.base.as_ref().is_some_and(|own| own.id == base) {
                    self.follow(reading);
                } else {
                    self.measure_candidate(
                        base,
                        founding.filter(|founding| (founding.epoch + founding.start).is_finite())?,
                        reading,
                        now,
                    );
                }
            }
        }
        None
    }

    /// The root follows nobody, but finds out from its first child if it has slept.
    fn follow(&mut self, reading: Reading) {
        let least = if self.is_root() { ASLEEP } else { -ASLEEP };
        let estimate = self.base.as_mut().map(|base| &mut base.estimate);
        if let Some(it) = estimate.filter(|estimate| estimate.excess_error(reading) > least) {
            it.add(reading);
        }
    }

    fn measure_candidate(&mut self, id: ParticipantId, founding: Founding, reading: Reading, now: f64) {
        match &mut self.candidate {
            Some(candidate) if candidate.id == id => candidate.estimate.add(reading),
            candidate => *candidate = Some(TimeBase { id, founding, estimate: Estimate::new(reading), rank: 0 }),
        }
        let Some(candidate) = self.candidate.take_if(|candidate| candidate.estimate.readings >= MIN_READINGS) else {
            return;
        };
        // The two sides come to opposite conclusions.
        let wins = |own: &TimeBase| {
            candidate.estimate.time(now) + if id < own.id { TIE } else { -TIE } > own.estimate.time(now)
        };
        if self.base.as_ref().is_none_or(wins) {
            let rank = self.ranks(id).last().map_or(0, |&(rank, _)| rank).saturating_add(1);
            self.base = Some(TimeBase { rank, ..candidate });
        }
    }

    /// The other participants on a base, in the order in which they came.
    fn ranks(&self, id: ParticipantId) -> Vec<(u32, ParticipantId)> {
        let on_it = self.discovery.partners().into_iter().filter_map(|(participant, phase)| match phase {
            Phase::Running { base, rank } if base == id => Some((rank, participant)),
            _ => None,
        });
        let mut ranks: Vec<_> = on_it.collect();
        ranks.sort_unstable();
        ranks
    }

    /// This participant's index in the tree, and the other participants in order.
    fn tree(&self) -> Option<(usize, Vec<(u32, ParticipantId)>)> {
        let (base, others) = self.base.as_ref().map(|base| (base, self.ranks(base.id)))?;
        Some((others.partition_point(|&other| other < (base.rank, self.me)), others))
    }

    fn is_root(&self) -> bool {
        self.tree().is_some_and(|(index, _)| index == 0)
    }

    /// The participant whose clock this one reads: its parent, or for the root, its first child.
    fn reference(&self) -> Option<ParticipantId> {
        let (index, others) = self.tree()?;
        others.get(index.saturating_sub(1) / 2).map(|&(_, participant)| participant)
    }

    /// The most senior participant on another base.
    fn foreign_participant(&self) -> Option<ParticipantId> {
        let own = self.base.as_ref().map(|base| base.id);
        let foreign = self.discovery.partners().into_iter().filter_map(|(participant, phase)| match phase {
            Phase::Running { base, rank } if Some(base) != own => Some((base, rank, participant)),
            _ => None,
        });
        foreign.min().map(|(.., participant)| participant)
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

#[cfg(test)]
mod tests;

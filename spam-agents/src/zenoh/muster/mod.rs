//! How stations come to share one time base, with no server.
//!
//! A *base* is the scene's time as one station has started it. When all stations that see each other are ready, the
//! one whose scene is furthest on founds a base, or of those the one with the least id. It lists who was there at that
//! same instant of the same run. A station that finds a base running takes it over.
//! Where two bases meet, the one that is further on wins.
//!
//! The stations of a base form a binary tree in the order in which they came, and each follows the clock of its
//! parent. So none serves more than two, and when one leaves the others close ranks.
//!
//! `now` is this process's monotonic clock, in seconds.

use serde::{Deserialize, Serialize};

use super::estimate::{Estimate, Reading};
use super::id::StationId;
use super::roster::{Outset, Phase, Roster, Seat};

/// How long a station that waits for nobody listens for a base before it founds one.
const LISTENING: f64 = 1.0;

/// A base starts this long after it is founded, so that the others can set their clocks first.
const HEAD_START: f64 = 0.25;

/// How many readings it takes to trust a base, and the gaps between readings: till then, while it is new, and later.
const FEWEST_READINGS: u32 = 5;
const GAPS: [f64; 3] = [0.02, 0.25, 1.0];
const NEW: u32 = 24;

/// Of two bases that are no further apart, the one with the lesser id wins.
const TIE: f64 = 0.5;

/// A clock that is this far behind has stood still, as in a machine that slept.
const ASLEEP: f64 = 1.0;

/// So that a charter fits in a message. Further hosts join late.
const MOST_SEATS: usize = 256;

/// How a base began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Charter {
    /// The founder's wall clock, less the base's time.
    pub(super) epoch: f64,
    /// The instant at which the founder's scene stood, and whether that was by a checkpoint.
    pub(super) start: f64,
    pub(super) is_resumed: bool,
    pub(super) seats: Vec<Seat>,
}

/// The order of fields and variants is a format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Note {
    Question {
        from: StationId,
        asked: f64,
        base: Option<StationId>,
    },
    /// `times` are when the question came and when this left. One who asks from another base gets the charter.
    Answer {
        asked: f64,
        times: [f64; 2],
        base: StationId,
        charter: Option<Charter>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Base {
    pub(super) id: StationId,
    pub(super) charter: Charter,
    pub(super) estimate: Estimate,
    rank: u32,
}

pub(super) struct Muster {
    me: StationId,
    wait_for: usize,
    /// The instant at which the scene stands: its start, or that of a checkpoint.
    start: f64,
    /// The time base on which that checkpoint was saved.
    pub(super) run: Option<StationId>,
    pub(super) roster: Roster,
    /// When it could first have heard of anybody.
    pub(super) linked: Option<f64>,
    pub(super) base: Option<Base>,
    /// Another base, which is being measured.
    trial: Option<Base>,
    pub(super) is_done: bool,
    /// When it last asked the time.
    asked: f64,
}

impl Muster {
    pub(super) fn new(me: StationId, wait_for: usize, start: f64, own: Vec<Seat>) -> Self {
        let (mut roster, linked, base, trial, is_done): (Roster, _, _, _, _) = Default::default();
        roster.own = own;
        Self { me, wait_for, start, run: None, roster, linked, base, trial, is_done, asked: f64::NEG_INFINITY }
    }

    pub(super) fn phase(&self, now: f64) -> Phase {
        match &self.base {
            _ if self.is_done => Phase::Done,
            Some(base) => Phase::Running { base: base.id, rank: base.rank },
            None if self.want(now).is_none() => Phase::Ready(self.outset()),
            None => Phase::Waiting,
        }
    }

    fn outset(&self) -> Outset {
        Outset { nanos: (self.start * 1e9).round() as i128, run: self.run }
    }

    /// Why it has no base yet.
    pub(super) fn reason(&self, now: f64) -> String {
        let idler = self.roster.peers().into_iter().find(|(_, phase)| *phase == Phase::Waiting);
        let reason = self.want(now).or(idler.map(|(seat, _)| format!("`{}`, which is waiting itself", seat.host)));
        let misfit = self.roster.misfit().map(|misfit| format!("; {misfit}")).unwrap_or_default();
        reason.unwrap_or("the time from its peers".into()) + &misfit
    }

    /// What keeps it from being ready.
    fn want(&self, now: f64) -> Option<String> {
        let Some(linked) = self.linked else { return Some("a connection".into()) };
        let peers = self.roster.peers();
        let namesakes: Vec<_> = self.roster.namesakes().collect();
        let is_short = peers.len() - namesakes.len() < self.wait_for;
        let goes_first = |seat: &Seat| peers[seat].base().is_some() || seat.station < self.me;
        if let Some(Seat { host, .. }) = namesakes.iter().find(|seat| is_short || goes_first(seat)) {
            return Some(format!("the host `{host}` of another process to leave, since one here has that name"));
        }
        // To join both would be to make one of them start afresh.
        let mut bases = peers.iter().filter_map(|(seat, phase)| Some((&seat.host, phase.base()?)));
        if let Some((one, base)) = bases.next()
            && let Some((other, _)) = bases.find(|(_, theirs)| *theirs != base)
        {
            return Some(format!(
                "`{one}` and `{other}` to agree on the time; worlds that started apart need a process each"
            ));
        }
        if is_short {
            let (missing, names) = (self.wait_for - peers.len(), peers.keys().take(8).map(|seat| &*seat.host));
            let wanted = format!("{missing} {}peer{}", if peers.is_empty() { "" } else { "more " }, plural(missing));
            let present = format!(", besides `{}`", names.collect::<Vec<_>>().join("`, `"));
            return Some(if peers.is_empty() { wanted } else { wanted + &present });
        }
        let listens = self.wait_for == 0 && now < linked + LISTENING && self.stranger().is_none();
        listens.then(|| "a second, in case the world is running already".into())
    }

    /// Founds a base if it is time to, and gives the questions that are due. `wall` is the wall clock.
    pub(super) fn tick(&mut self, now: f64, wall: f64) -> Vec<(StationId, Note)> {
        let (phase, stranger) = (self.phase(now), self.stranger());
        let is_behind_me = |(&id, &theirs): (&StationId, &Phase)| match theirs {
            Phase::Ready(outset) => (outset, self.me) < (self.outset(), id),
            _ => false,
        };
        if matches!(phase, Phase::Ready(_)) && self.roster.partners().iter().all(is_behind_me) {
            let level = self.roster.peers().into_iter().filter_map(|(seat, theirs)| (theirs == phase).then_some(seat));
            let seats = self.roster.own.iter().chain(level).take(MOST_SEATS).cloned();
            let time = self.start - HEAD_START;
            let charter = Charter {
                epoch: wall - time,
                start: self.start,
                is_resumed: self.run.is_some(),
                seats: seats.collect(),
            };
            self.base = Some(Base { id: self.me, charter, estimate: Estimate::exact(now, time), rank: 0 });
        }
        if matches!(phase, Phase::Waiting | Phase::Done) || now < self.asked + self.gap(stranger.is_some()) {
            return Vec::new();
        }
        self.asked = now;
        let question = Note::Question { from: self.me, asked: now, base: self.base.as_ref().map(|base| base.id) };
        stranger.or(self.guide()).map(|station| (station, question)).into_iter().collect()
    }

    fn gap(&self, has_stranger: bool) -> f64 {
        let readings = self.base.as_ref().map_or(0, |base| base.estimate.readings);
        GAPS[if has_stranger { 0 } else { 1 + usize::from(readings >= NEW || self.is_root()) }]
    }

    /// Takes a note that came at `arrival`, and gives the answer.
    pub(super) fn hear(&mut self, note: Note, arrival: f64, now: f64) -> Option<(StationId, Note)> {
        match note {
            Note::Question { from, asked, base: theirs } => {
                let Base { id, charter, estimate, .. } = self.base.as_ref()?;
                let (times, charter) =
                    ([arrival, now].map(|it| estimate.time(it)), (theirs != Some(*id)).then(|| charter.clone()));
                return Some((from, Note::Answer { asked, times, base: *id, charter }));
            }
            Note::Answer { asked, times, base, charter } => {
                let reading = Reading::new([asked, arrival], times)?;
                if self.base.as_ref().is_some_and(|own| own.id == base) {
                    self.follow(reading);
                } else {
                    self.try_out(
                        base,
                        charter.filter(|charter| (charter.epoch + charter.start).is_finite())?,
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
        estimate.filter(|estimate| estimate.surprise(reading) > least).into_iter().for_each(|it| it.add(reading));
    }

    fn try_out(&mut self, id: StationId, charter: Charter, reading: Reading, now: f64) {
        match &mut self.trial {
            Some(trial) if trial.id == id => trial.estimate.add(reading),
            trial => *trial = Some(Base { id, charter, estimate: Estimate::new(reading), rank: 0 }),
        }
        let Some(trial) = self.trial.take_if(|trial| trial.estimate.readings >= FEWEST_READINGS) else { return };
        // The two sides come to opposite conclusions.
        let wins =
            |own: &Base| trial.estimate.time(now) + if id < own.id { TIE } else { -TIE } > own.estimate.time(now);
        if self.base.as_ref().is_none_or(wins) {
            let rank = self.ranks(id).last().map_or(0, |&(rank, _)| rank).saturating_add(1);
            self.base = Some(Base { rank, ..trial });
        }
    }

    /// The other stations on a base, in the order in which they came.
    fn ranks(&self, id: StationId) -> Vec<(u32, StationId)> {
        let on_it = self.roster.partners().into_iter().filter_map(|(station, phase)| match phase {
            Phase::Running { base, rank } if base == id => Some((rank, station)),
            _ => None,
        });
        let mut ranks: Vec<_> = on_it.collect();
        ranks.sort_unstable();
        ranks
    }

    /// Its place in the tree, and the others.
    fn tree(&self) -> Option<(usize, Vec<(u32, StationId)>)> {
        let (base, others) = self.base.as_ref().map(|base| (base, self.ranks(base.id)))?;
        Some((others.partition_point(|&other| other < (base.rank, self.me)), others))
    }

    fn is_root(&self) -> bool {
        self.tree().is_some_and(|(place, _)| place == 0)
    }

    /// Its parent, or for the root, its first child.
    fn guide(&self) -> Option<StationId> {
        let (place, others) = self.tree()?;
        others.get(place.saturating_sub(1) / 2).map(|&(_, station)| station)
    }

    /// The most senior station on another base.
    fn stranger(&self) -> Option<StationId> {
        let own = self.base.as_ref().map(|base| base.id);
        let strangers = self.roster.partners().into_iter().filter_map(|(station, phase)| match phase {
            Phase::Running { base, rank } if Some(base) != own => Some((base, rank, station)),
            _ => None,
        });
        strangers.min().map(|(.., station)| station)
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

#[cfg(test)]
mod tests;

//! Snapshots to scrub back to, within a budget of memory.
//!
//! The first is always kept, so every instant can be reached. The others only make that quicker.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use spam_core::{Error, Simulation, Snapshot, Time};

const MOST: usize = 256;

/// Between two snapshots lies at least this much work, and at least `WORK_RATIO` times the cost of a snapshot.
const SPACING: Duration = Duration::from_millis(10);
const WORK_RATIO: u32 = 50;

pub(super) struct History {
    snapshots: BTreeMap<Time, Snapshot>,
    /// By [`Bookmark`]. They are never thinned out.
    bookmarks: [Option<Snapshot>; 2],
    /// In bytes.
    budget: usize,
    /// The estimated bytes of a snapshot, and the growth of the process at the latest snapshot.
    snapshot_bytes: usize,
    latest: usize,
    /// The work after which the next snapshot is due.
    wait: Duration,
}

/// An instant that is about to be needed again.
#[derive(Clone, Copy)]
pub(super) enum Bookmark {
    /// Where filling a gap has got to.
    Gap,
    /// The start of the cycle that leads to the present.
    Present,
}

impl History {
    /// The first snapshot is due at once.
    pub(super) fn new(budget: usize) -> Self {
        Self {
            snapshots: BTreeMap::new(),
            bookmarks: [None, None],
            budget,
            snapshot_bytes: 0,
            latest: 0,
            wait: Duration::ZERO,
        }
    }

    /// Learns of work that was done, and keeps the present instant if it is time to.
    pub(super) fn after(&mut self, work: Duration, simulation: &mut Simulation) -> Result<(), Error> {
        self.wait = self.wait.saturating_sub(work);
        if self.wait.is_zero() { self.keep(simulation) } else { Ok(()) }
    }

    /// The latest snapshot that is not after `time`.
    pub(super) fn before(&self, time: Time) -> &Snapshot {
        let found = self.snapshots.range(..=time).next_back().or(self.snapshots.first_key_value());
        let marked = self.bookmarks.iter().flatten().filter(|it| it.time() <= time);
        marked.fold(
            found.expect("the first is always kept").1,
            |best, it| if it.time() > best.time() { it } else { best },
        )
    }

    pub(super) fn mark(&mut self, bookmark: Bookmark, simulation: &mut Simulation) {
        self.bookmarks[bookmark as usize] = simulation.snapshot().ok();
    }

    pub(super) fn cut(&mut self, time: Time) {
        self.snapshots.split_off(&(time + Time::TICK));
        self.bookmarks.iter_mut().for_each(|bookmark| drop(bookmark.take_if(|it| it.time() > time)));
    }

    pub(super) fn bytes(&self) -> usize {
        self.snapshot_bytes * self.snapshots.len()
    }

    /// Nobody can tell the size of a user's agent or of an FMU's state, but the process grows by it.
    fn keep(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let (began, now) = (Instant::now(), simulation.time());
        while self.snapshots.len() >= self.room().max(2) {
            self.thin(now);
        }
        if self.snapshots.len() < self.room() && !self.snapshots.contains_key(&now) {
            let resident = || memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem);
            let before = resident();
            self.snapshots.insert(now, simulation.snapshot()?);
            // Another thread may have grown the process too, but hardly twice in a row.
            let growth = resident().saturating_sub(before);
            self.snapshot_bytes = self.snapshot_bytes.max(growth.min(self.latest));
            self.latest = growth;
        }
        // Snapshots may have turned out larger than was thought.
        while self.snapshots.len() > self.room() {
            self.thin(now);
        }
        self.wait = SPACING.max(began.elapsed() * WORK_RATIO).min(Duration::from_secs(5));
        Ok(())
    }

    /// How many snapshots it may keep.
    fn room(&self) -> usize {
        (self.budget / self.snapshot_bytes.max(1)).clamp(1, MOST)
    }

    /// Drops the snapshot that is missed least: gaps may be wider the further they are from `now`.
    fn thin(&mut self, now: Time) {
        let times: Vec<_> = self.snapshots.keys().copied().collect();
        let loss = |place: usize| {
            let gap = (times.get(place + 1).copied().unwrap_or(now.max(times[place])) - times[place - 1]).as_secs_f64();
            gap * gap / (gap + (now - times[place]).as_secs_f64().abs())
        };
        let place = (1..times.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b)));
        if let Some(place) = place {
            self.snapshots.remove(&times[place]);
        }
    }
}

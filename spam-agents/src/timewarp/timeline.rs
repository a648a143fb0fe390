//! The paper's Figure 2: snapshots, a list of events, and the warp.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};
use spam_core::{Actuator, AgentError, Error, Handle, Outsider, Role, Simulation, Snapshot, Subset, Value};

use super::action::Action;
use crate::network::{EventRange, Frame, ReplayBuffer, Stamp, has_regular_snapshots};
use crate::saved;

type Result<T = (), E = AgentError> = std::result::Result<T, E>;

/// How many compiled parts of the world are kept for the next warp.
const MAX_SUBSETS: usize = 256;

/// A world that takes events late, and then is as if they had come on time.
///
/// This is the part of [`Timewarp`](crate::Timewarp) that knows no network, for an application that brings its own.
///
/// ```
/// use spam_agents::timewarp::{Action, Stamp, Timeline};
/// use spam_agents::{Equations, Ode, OdeSolver};
/// use spam_core::{Clock, Graph, Period, Value};
///
/// let mut graph = Graph::new(Clock::new(Period::hertz(10)));
/// graph.agent("cart", Ode::new(&Equations::default().input("v", 0.0).state("x", 0.0, "v"), OdeSolver::default()));
/// let mut timeline = Timeline::new(graph.build()?, 4).unwrap();
/// (0..20).for_each(|_| timeline.advance().unwrap());
///
/// // At 2 s it turns out that a host has had the cart moving since 0.5 s.
/// let speed = timeline.place_of("cart.v").unwrap();
/// timeline.insert(Stamp::new(5, "a", 1), Action::write(speed, Value::Real(2.0))).unwrap();
/// timeline.warp().unwrap();
/// assert!((timeline.world_mut().get::<f64>("cart.x")? - 3.0).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Timeline {
    world: Simulation,
    actuators: Vec<Handle>,
    /// A snapshot is `None` until the world has started, or if a warp has [dropped](Self::warp_with) it. Nothing outside can
    /// tell that it was dropped, since an earlier one then serves.
    buffer: ReplayBuffer<Action, Option<Snapshot>>,
    /// The frame of the oldest snapshot that pruning has left. If that was dropped, an earlier one is kept too.
    pruned: Frame,
    /// A pruned snapshot, whose memory the next can use.
    spare: Option<Snapshot>,
    period: Frame,
    /// The actuators that late events have touched since the last warp.
    touched: Touched,
    /// Why the head's frame cannot be run with the events that are known.
    failure: Option<Error>,
    subsets: HashMap<Touched, Subset>,
    last_warp: Option<LastWarp>,
}

/// Actuators, by place. `None` stands for a host's departure, which touches them all.
type Touched = BTreeSet<Option<usize>>;

/// When a host writes in every frame, each warp starts one frame after the last, and need not go back to a periodic
/// snapshot.
struct LastWarp {
    touched: Touched,
    /// A snapshot of the replayed subset, just after the first late frame. It is taken once two warps in a row touch
    /// the same actuators.
    shortcut: Option<(Frame, Snapshot)>,
    /// The head that it has replayed to, if it has dropped the snapshots on its way.
    drops_until: Option<Frame>,
}

/// A timeline with no warp due. Only the oldest snapshot is stored: loading rebuilds the others by running.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedTimeline {
    oldest: Vec<u8>,
    /// The frames of the snapshots.
    taken: Vec<Frame>,
    events: Vec<(Stamp, Action)>,
    head: Frame,
    has_failed: bool,
    /// With the frame of its shortcut, which decides how deep the next warp is.
    last_warp: Option<(Touched, Option<Frame>)>,
}

/// Gets called as a timeline runs its frames.
pub(super) trait FrameListener {
    /// Called between a frame's events and its first run, if it has events.
    fn after_events(&mut self, _: &mut Simulation) -> Result<(), Error> {
        Ok(())
    }

    /// Called after `frame` has run: in a warp by the subset `replayed`, or else for the first time by the whole world.
    fn after_frame(&mut self, world: &mut Simulation, frame: Frame, replayed: Option<&Subset>) -> Result;

    /// Called when the frames from this one on count as never run.
    fn discard_from(&mut self, _: Frame) {}
}

/// What can stop a frame.
enum FrameError {
    /// The world failed in this frame. A late event may still prevent that.
    World(Frame, Error),
    Other(AgentError),
}

impl From<Error> for FrameError {
    fn from(error: Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<FrameError> for AgentError {
    fn from(error: FrameError) -> Self {
        match error {
            FrameError::World(_, failure) => failure.into(),
            FrameError::Other(error) => error,
        }
    }
}

impl FrameListener for () {
    fn after_frame(&mut self, world: &mut Simulation, _: Frame, _: Option<&Subset>) -> Result {
        world.take_end();
        Ok(())
    }
}

impl Timeline {
    /// Starts the world, and takes a snapshot of it in every frame whose number is a multiple of `period`.
    /// Its agents must be able to rewind, and its clock must have no stop.
    pub fn new(world: Simulation, period: u64) -> Result<Self, AgentError> {
        let mut timeline = Self::unstarted(world, period);
        timeline.start().map(|()| timeline)
    }

    pub(super) fn unstarted(world: Simulation, period: Frame) -> Self {
        let (actuators, period) = (world.actuators().collect(), period.max(1));
        Self {
            world,
            actuators,
            buffer: ReplayBuffer::new(0, None),
            pruned: 0,
            spare: None,
            period,
            touched: Touched::default(),
            failure: None,
            subsets: HashMap::new(),
            last_warp: None,
        }
    }

    /// Makes the world's present state the oldest snapshot, and drops all events.
    pub(super) fn start(&mut self) -> Result {
        let (clock, time) = (self.world.clock(), self.world.time());
        let head = clock.cycle_at(time).filter(|&frame| clock.cycle_start(frame) == time && clock.stop().is_none());
        let head = head.ok_or(AgentError::new("a world's clock must have no stop, and be at the start of a cycle"))?;
        (self.touched, self.failure, self.last_warp, self.pruned) = Default::default();
        self.buffer = ReplayBuffer::new(head, Some(self.world.snapshot()?));
        Ok(())
    }

    /// Starts again from a checkpoint. An unreadable checkpoint changes nothing.
    pub(super) fn load(&mut self, checkpoint: &[u8]) -> Result {
        self.world.restore(&self.world.read_checkpoint(checkpoint)?)?;
        self.start()
    }

    pub(super) fn save(&mut self) -> Result<SavedTimeline> {
        let oldest = self.oldest();
        let outline = |last: &LastWarp| {
            (last.touched.clone(), last.shortcut.as_ref().map(|(frame, _)| *frame).filter(|&frame| frame > oldest))
        };
        Ok(SavedTimeline {
            oldest: self.with_snapshot(oldest, Simulation::save)?,
            taken: self.buffer.taken().filter(|&frame| frame >= oldest).collect(),
            events: self.buffer.events_from(oldest).cloned().collect(),
            head: self.head(),
            has_failed: self.failure.is_some(),
            last_warp: self.last_warp.as_ref().map(outline),
        })
    }

    /// Restores a saved timeline. `watch` makes a listener at the oldest frame, which is returned after it has seen the
    /// later frames.
    pub(super) fn resume<W: FrameListener>(
        &mut self,
        saved: SavedTimeline,
        watch: fn(&Simulation, Frame) -> W,
    ) -> Result<W> {
        let SavedTimeline { oldest, taken, events, head, has_failed, last_warp } = saved;
        self.load(&oldest)?;
        saved::require(taken.first() == Some(&self.head()) && has_regular_snapshots(taken, head, self.period))?;
        events.into_iter().try_for_each(|(stamp, action)| self.insert(stamp, action))?;
        let (mut listener, mut shortcut) = (watch(&self.world, self.head()), None);
        for frame in self.head()..head {
            self.advance_with(&mut listener)?;
            if let Some((touched, _)) = last_warp.as_ref().filter(|(_, at)| *at == Some(frame + 1)) {
                let subset = self.reach(touched);
                shortcut = Some((frame + 1, self.world.snapshot_of(&subset)?));
            }
        }
        if has_failed {
            self.advance_with(&mut listener)?;
        }
        saved::require(self.head() == head && self.failure.is_some() == has_failed)?;
        self.last_warp = last_warp.map(|(touched, _)| LastWarp { touched, shortcut, drops_until: None });
        self.world.take_warnings().for_each(drop);
        Ok(listener)
    }

    /// The world, to read values from. What is written to it other than by an event is lost in a warp.
    pub fn world_mut(&mut self) -> &mut Simulation {
        &mut self.world
    }

    /// The world, at the start of the [head](Self::head)'s frame.
    pub fn world(&self) -> &Simulation {
        &self.world
    }

    /// The number of the frame that is run next.
    pub fn head(&self) -> u64 {
        self.buffer.head()
    }

    /// The error that keeps the world at the start of the [head](Self::head)'s frame. A late event of that frame or of
    /// an earlier one clears it.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// What an [`Action`] calls this actuator.
    pub fn place_of(&self, actuator: &str) -> Option<usize> {
        (0..self.actuators.len()).find(|&place| self.describe(place).is_some_and(|(name, _)| name == actuator))
    }

    pub(super) fn describe(&self, place: usize) -> Option<(&str, &Actuator)> {
        self.world.describe(*self.actuators.get(place)?).ok()
    }

    /// Whether the world can take this action in `frame`.
    pub(super) fn admits(&self, frame: Frame, action: &Action) -> bool {
        let Some(place) = action.actuator() else { return true };
        let Some((_, actuator)) = self.describe(place).filter(|(_, actuator)| actuator.role() != Role::Output) else {
            return false;
        };
        let (fits, clock) = (|value: &Value| value.is(actuator.ty()) && value.is_finite(), self.world.clock());
        match action {
            Action::Send { time, value, .. } => {
                actuator.carries_events() && fits(value) && (clock.start()..=clock.cycle_start(frame)).contains(time)
            }
            Action::Write { value, .. } => !actuator.carries_events() && fits(value),
            _ => !actuator.carries_events(),
        }
    }

    /// Adds an event, of the past or of the future. The world follows at the next [`warp`](Self::warp).
    pub fn insert(&mut self, stamp: Stamp, action: Action) -> Result<(), AgentError> {
        if stamp.frame < self.oldest() || !self.admits(stamp.frame, &action) {
            return Err(AgentError::new("the event is older than the oldest snapshot, or does not suit its actuator"));
        }
        let frame = stamp.frame;
        self.invalidate(frame, action.actuator());
        if let Some(replaced) = self.buffer.insert(stamp, action) {
            self.invalidate(frame, replaced.actuator());
        }
        Ok(())
    }

    /// Takes out a host's events from `frame` on.
    pub(super) fn withdraw(&mut self, host: &str, frame: Frame) {
        let theirs: Vec<_> =
            self.events(frame..).map(|(stamp, _)| stamp.clone()).filter(|stamp| *stamp.host == *host).collect();
        for stamp in theirs {
            let actuator = self.buffer.remove(&stamp).and_then(|action| action.actuator());
            self.invalidate(stamp.frame, actuator);
        }
    }

    /// The events from a frame on, in order.
    pub(super) fn events(&self, frames: std::ops::RangeFrom<Frame>) -> impl Iterator<Item = (&Stamp, &Action)> {
        self.buffer.events_from(frames.start.max(self.oldest())).map(|(stamp, action)| (stamp, action))
    }

    /// Makes the next warp go back to `frame` and replay what `actuator` can reach, or everything if it is `None`.
    pub(super) fn invalidate(&mut self, frame: Frame, actuator: Option<usize>) {
        self.buffer.invalidate(frame);
        self.touched.extend((frame < self.head()).then_some(actuator));
        self.failure.take_if(|_| frame <= self.buffer.head());
    }

    /// Whether the next warp has anything to do.
    pub(super) fn is_due(&self) -> bool {
        self.buffer.late().is_some()
    }

    /// Goes back to the last snapshot before the events that came late, and runs again what they can
    /// reach. Gives the number of frames that were replayed, which is 0 if no event was late.
    pub fn warp(&mut self) -> Result<u64, AgentError> {
        self.warp_with(&mut ())
    }

    /// A repeated warp of the whole world drops the snapshots after its first frame, since the next warp would only have to retake
    /// them again. Each is taken once the warps have got as far as its frame.
    pub(super) fn warp_with(&mut self, listener: &mut impl FrameListener) -> Result<Frame> {
        let (Some(first), touched) = (self.buffer.late(), std::mem::take(&mut self.touched)) else { return Ok(0) };
        let (subset, last) = (self.reach(&touched), self.last_warp.take().filter(|last| last.touched == touched));
        let (is_repeated, mut shortcut) = (last.is_some() && self.period > 1, last.and_then(|last| last.shortcut));
        let is_whole = subset.actuators().len() == self.actuators.len();
        let (Self { world, actuators, buffer, spare, .. }, drops) = (&mut *self, is_whole && is_repeated);
        let near = shortcut.as_ref().map(|(frame, _)| *frame).filter(|&frame| frame <= first);
        let (depth, periodic) =
            (buffer.head() - buffer.before(first).0.max(near.unwrap_or(0)), snapshot_before(buffer, first));
        let start = match shortcut.as_mut().filter(|(frame, _)| (periodic.0..=first).contains(frame)) {
            // This warp takes the shortcut anew, so it can use up the old one.
            Some((frame, snapshot)) => world.replay_by_move(snapshot, &subset).map(|()| *frame)?,
            None => world.replay(periodic.1, &subset).map(|()| periodic.0)?,
        };
        let replayed = buffer.replay(start, |frame, events, snapshot| {
            run(world, actuators, frame, events, Some(&subset), listener)?;
            match snapshot {
                Some(slot) if drops && frame > first => *spare = slot.take().or(spare.take()),
                Some(Some(snapshot)) => world.retake(snapshot, &subset)?,
                Some(slot) if is_whole => *slot = Some(take(world, &subset, spare.take())?),
                _ => {}
            }
            if frame == first && is_repeated {
                shortcut = Some((frame + 1, take(world, &subset, shortcut.take().map(|(_, old)| old))?));
            }
            Ok(())
        });
        self.last_warp = Some(LastWarp { touched, shortcut, drops_until: drops.then_some(buffer.head()) });
        replayed.or_else(|error| self.recover(error, listener)).map(|()| depth)
    }

    /// Runs the next frame, after a warp if one is due. That does nothing while there is a [failure](Self::failure).
    pub fn advance(&mut self) -> Result<(), AgentError> {
        self.advance_with(&mut ())
    }

    pub(super) fn advance_with(&mut self, listener: &mut impl FrameListener) -> Result {
        self.warp_with(listener)?;
        let Self { world, actuators, buffer, spare, last_warp, failure: None, .. } = self else { return Ok(()) };
        let frame = buffer.head();
        if let Err(error) = run(world, actuators, frame, buffer.events_in(frame), None, listener) {
            return self.recover(error, listener);
        }
        // The next warp would only drop a snapshot that is taken now.
        let is_dropped = last_warp.as_ref().is_some_and(|last| last.drops_until == Some(frame));
        let snapshot = || (!is_dropped).then(|| take(world, &world.everything(), spare.take())).transpose();
        buffer.advance((frame + 1).is_multiple_of(self.period).then(snapshot).transpose()?);
        Ok(())
    }

    /// A failure may come of a wrong prediction. So the world is put back to the start of the failed frame, to wait for
    /// late events.
    fn recover(&mut self, error: FrameError, listener: &mut impl FrameListener) -> Result {
        let (failed, failure) = match error {
            FrameError::World(frame, failure) => (frame, failure),
            FrameError::Other(error) => return Err(error),
        };
        let Self { world, actuators, buffer, .. } = self;
        buffer.rewind_head(failed);
        listener.discard_from(failed);
        let (start, snapshot) = snapshot_before(buffer, failed);
        world.restore(snapshot)?;
        let rerun = buffer.replay(start, |frame, events, _| run(world, actuators, frame, events, None, &mut ()));
        // These frames have run before, so a failure here means that an agent is not deterministic.
        rerun.map_err(|_| failure.clone())?;
        world.take_warnings().for_each(drop);
        (self.failure, self.last_warp) = (Some(failure), None);
        Ok(())
    }

    /// Promises that no event will come for a frame before `frame`, and frees what only such an event would need.
    pub fn prune(&mut self, frame: u64) {
        self.pruned = self.pruned.max(self.buffer.before(frame.min(self.buffer.late().unwrap_or(frame))).0);
        let (needed, _) = snapshot_before(&self.buffer, self.pruned);
        self.spare = self.buffer.prune(needed).flatten().or(self.spare.take());
    }

    /// The frame of the oldest snapshot.
    pub(super) fn oldest(&self) -> Frame {
        self.pruned.max(self.buffer.oldest())
    }

    /// Calls `look` on the world as of the last snapshot not after `frame`, and then restores the present.
    pub(super) fn with_snapshot<T>(
        &mut self,
        frame: Frame,
        look: impl FnOnce(&mut Simulation) -> Result<T, Error>,
    ) -> Result<T> {
        let (everything, wanted) = (self.world.everything(), self.buffer.before(frame.max(self.oldest())).0);
        let Self { world, actuators, buffer, spare, .. } = self;
        let (present, (start, snapshot)) = (take(world, &everything, spare.take())?, snapshot_before(buffer, wanted));
        if start == wanted {
            world.restore(snapshot)?;
        } else {
            world.rehearse(snapshot, world.clock().cycle_start(wanted))?;
            (start..wanted)
                .try_for_each(|frame| run(world, actuators, frame, buffer.events_in(frame), None, &mut ()))?;
        }
        let seen = look(world);
        self.world.restore(&present)?;
        self.spare = Some(present);
        Ok(seen?)
    }

    /// Saves and reloads the last snapshot not after `frame`, as a joining host would get it.
    pub(super) fn reload_snapshot(&mut self, frame: Frame) -> Result {
        let checkpoint = self.with_snapshot(frame, Simulation::save)?;
        *self.buffer.before_mut(frame) = Some(self.world.read_checkpoint(&checkpoint)?);
        Ok(())
    }

    /// The part of the world that writes to these actuators can reach.
    fn reach(&mut self, touched: &Touched) -> Subset {
        if let Some(subset) = self.subsets.get(touched) {
            return subset.clone();
        }
        let owner = |place: &Option<usize>| Some(self.describe((*place)?)?.0.split_once('.')?.0);
        // A departure has no actuator, and a link's weight has no agent.
        let part =
            touched.iter().map(owner).collect::<Option<Vec<_>>>().and_then(|agents| self.world.subset(agents).ok());
        let subset =
            part.filter(|it| it.actuators().len() < self.actuators.len()).unwrap_or_else(|| self.world.everything());
        if self.subsets.len() == MAX_SUBSETS {
            self.subsets.clear();
        }
        self.subsets.entry(touched.clone()).or_insert(subset).clone()
    }
}

/// The last one not after `frame` that has not been dropped, with its frame.
fn snapshot_before(buffer: &ReplayBuffer<Action, Option<Snapshot>>, frame: Frame) -> (Frame, &Snapshot) {
    let kept = buffer.back_from(frame).find_map(|(taken, snapshot)| Some((*taken, snapshot.as_ref()?)));
    kept.expect("the world has started")
}

/// A snapshot, in the memory of an `old` one of the same subset if there is one.
fn take(world: &mut Simulation, subset: &Subset, old: Option<Snapshot>) -> Result<Snapshot, Error> {
    match old {
        Some(mut old) => world.retake(&mut old, subset).map(|()| old),
        None => world.snapshot_of(subset),
    }
}

fn run(
    world: &mut Simulation,
    actuators: &[Handle],
    frame: Frame,
    events: EventRange<'_, Action>,
    replayed: Option<&Subset>,
    listener: &mut impl FrameListener,
) -> Result<(), FrameError> {
    let has_new_events = replayed.is_none() && events.len() > 0;
    for (stamp, action) in events {
        let writer = Outsider::Host(stamp.host.clone());
        let places = action.actuator().map_or(0..actuators.len(), |place| place..place + 1);
        for handle in places.filter(|&place| replayed.is_none_or(|it| it.has(place))).map(|place| actuators[place]) {
            match action {
                Action::Write { value, .. } => world.write_as(&writer, handle, value.clone())?,
                Action::Send { time, value, .. } => world.send(handle, *time, value.clone())?,
                Action::Release { .. } | Action::Leave => world.release(&writer, handle)?,
            }
        }
    }
    let start_values = if has_new_events { listener.after_events(world) } else { Ok(()) };
    start_values.and_then(|()| world.cycle()).map_err(|failure| FrameError::World(frame, failure))?;
    listener.after_frame(world, frame, replayed).map_err(FrameError::Other)
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline").field("head", &self.head()).field("failure", &self.failure).finish_non_exhaustive()
    }
}

//! The paper's Figure 2: snapshots, a list of events, and the warp.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Actuator, AgentError, Handle, Outsider, Role, Simulation, Snapshot, Subset, Time, Value};

use crate::network::Frame;

type Outcome<T = ()> = Result<T, AgentError>;

/// How many compiled parts of the world are kept for the next warp.
const SUBSETS: usize = 256;

/// An event's place in the total order: by time, then by host, then by that host's own count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    pub(super) frame: Frame,
    pub(super) host: Arc<str>,
    pub(super) number: u64,
}

impl Stamp {
    /// At the start of the world's cycle number `frame`.
    pub fn new(frame: u64, host: impl Into<Arc<str>>, number: u64) -> Self {
        Self { frame, host: host.into(), number }
    }

    /// The number of the cycle at whose start it happens.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Whose it is.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its host's count.
    pub fn number(&self) -> u64 {
        self.number
    }
}

/// What an event does. An actuator goes by its place among the world's [`actuators`](Simulation::actuators).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Action {
    /// The host writes this value from now on.
    Write(usize, Value),
    /// Its writer closes.
    Release(usize),
    /// It sends an event with this timestamp to an input of events.
    Send(usize, Time, Value),
    /// It departs, and all its writers close.
    Leave,
}

impl Action {
    pub(super) fn actuator(&self) -> Option<usize> {
        if let Self::Write(place, _) | Self::Release(place) | Self::Send(place, ..) = self {
            Some(*place)
        } else {
            None
        }
    }
}

/// A world that takes events late, and then is as if they had come on time.
///
/// This is the part of [`Timewarp`](crate::Timewarp) that knows no network, for an application that brings its own.
///
/// ```
/// use spam_agents::{Action, Equations, Ode, OdeSolver, Stamp, Timeline};
/// use spam_core::{Clock, Graph, Period, Value};
///
/// let mut graph = Graph::new(Clock::new(Period::hertz(10)));
/// graph.agent("cart", Ode::new(&Equations::default().input("v", 0.0).state("x", 0.0, "v"), OdeSolver::default()));
/// let mut timeline = Timeline::new(graph.build()?, 4).unwrap();
/// (0..20).for_each(|_| timeline.advance().unwrap());
///
/// // At 2 s it turns out that a host has had the cart moving since 0.5 s.
/// let speed = timeline.place_of("cart.v").unwrap();
/// timeline.insert(Stamp::new(5, "a", 1), Action::Write(speed, Value::Real(2.0))).unwrap();
/// timeline.warp().unwrap();
/// assert!((timeline.world().get::<f64>("cart.x")? - 3.0).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Timeline {
    world: Simulation,
    actuators: Vec<Handle>,
    /// The world is at the start of this frame, and has not had its events yet.
    head: Frame,
    events: BTreeMap<Stamp, Action>,
    /// In order, and never none. Each is from before its frame's events.
    snapshots: VecDeque<(Frame, Snapshot)>,
    /// A pruned one, whose memory the next can use.
    spare: Option<Snapshot>,
    period: Frame,
    /// The first frame whose events have changed since it was run, and the actuators that they touch.
    late: Option<(Frame, Touched)>,
    subsets: HashMap<Touched, Subset>,
    last_warp: Option<LastWarp>,
}

/// Actuators, by place. A departure has none, and touches all.
type Touched = BTreeSet<Option<usize>>;

/// Where a host writes in every frame, each warp is one frame later than the last, and can start there.
struct LastWarp {
    touched: Touched,
    /// What was replayed, just after the first late frame. It is taken from the second such warp on.
    shortcut: Option<(Frame, Snapshot)>,
}

/// What follows a timeline as it runs.
pub(super) trait Witness {
    /// `frame` has just been run, by the subset of a warp, or for the first time by the whole world.
    fn see(&mut self, world: &mut Simulation, frame: Frame, replayed: Option<&Subset>) -> Outcome;
}

impl Witness for () {
    fn see(&mut self, world: &mut Simulation, _: Frame, _: Option<&Subset>) -> Outcome {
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
        let (events, snapshots, subsets) = Default::default();
        Self { world, actuators, head: 0, events, snapshots, spare: None, period, late: None, subsets, last_warp: None }
    }

    /// Makes the world as it is the oldest state, with no events.
    pub(super) fn start(&mut self) -> Outcome {
        let (clock, time) = (self.world.clock(), self.world.time());
        let head = clock.cycle_at(time).filter(|&frame| clock.cycle_start(frame) == time && clock.stop().is_none());
        self.head = head.ok_or(AgentError::new("a world's clock must have no stop, and be at the start of a cycle"))?;
        (self.events, self.late, self.last_warp) = Default::default();
        self.snapshots = [(self.head, self.world.snapshot()?)].into();
        Ok(())
    }

    /// Starts again from a checkpoint. One that cannot be opened changes nothing.
    pub(super) fn load(&mut self, checkpoint: &[u8]) -> Outcome {
        self.world.restore(&self.world.open(checkpoint)?)?;
        self.start()
    }

    /// The world, to read. What is written to it other than by an event is lost in a warp.
    pub fn world(&mut self) -> &mut Simulation {
        &mut self.world
    }

    pub(super) fn looked_at(&self) -> &Simulation {
        &self.world
    }

    /// The number of the frame that is run next.
    pub fn head(&self) -> u64 {
        self.head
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
            Action::Send(_, time, value) => {
                actuator.carries_events() && fits(value) && (clock.start()..=clock.cycle_start(frame)).contains(time)
            }
            Action::Write(_, value) => !actuator.carries_events() && fits(value),
            _ => !actuator.carries_events(),
        }
    }

    /// Adds an event, of the past or of the future. The world follows at the next [`warp`](Self::warp).
    pub fn insert(&mut self, stamp: Stamp, action: Action) -> Result<(), AgentError> {
        if stamp.frame < self.oldest() || !self.admits(stamp.frame, &action) {
            return Err(AgentError::new("the event is older than the oldest snapshot, or does not suit its actuator"));
        }
        let frame = stamp.frame;
        self.doubt(frame, action.actuator());
        if let Some(replaced) = self.events.insert(stamp, action) {
            self.doubt(frame, replaced.actuator());
        }
        Ok(())
    }

    /// Takes out a host's events from `frame` on.
    pub(super) fn withdraw(&mut self, host: &str, frame: Frame) {
        let theirs: Vec<_> =
            self.events(frame..).map(|(stamp, _)| stamp.clone()).filter(|stamp| *stamp.host == *host).collect();
        for stamp in theirs {
            let actuator = self.events.remove(&stamp).and_then(|action| action.actuator());
            self.doubt(stamp.frame, actuator);
        }
    }

    /// The events from a frame on, in order.
    pub(super) fn events(&self, frames: std::ops::RangeFrom<Frame>) -> impl Iterator<Item = (&Stamp, &Action)> {
        events_from(&self.events, frames.start)
    }

    /// Has the next warp go back to `frame`, for what an actuator can reach, or with none, for everything.
    pub(super) fn doubt(&mut self, frame: Frame, actuator: Option<usize>) {
        if frame < self.head {
            let (first, touched) = self.late.get_or_insert((frame, BTreeSet::new()));
            *first = frame.min(*first);
            touched.insert(actuator);
        }
    }

    /// Whether the next warp has anything to do.
    pub(super) fn is_due(&self) -> bool {
        self.late.is_some()
    }

    /// Goes back to the last snapshot before the events that came late, and runs again what they can
    /// reach. Gives the number of frames that were replayed, which is 0 if no event was late.
    pub fn warp(&mut self) -> Result<u64, AgentError> {
        self.warp_seen(&mut ())
    }

    pub(super) fn warp_seen(&mut self, witness: &mut impl Witness) -> Outcome<Frame> {
        let Some((first, touched)) = self.late.take() else { return Ok(0) };
        let (subset, last) = (self.reach(&touched), self.last_warp.take().filter(|last| last.touched == touched));
        let (is_repeated, mut shortcut) = (last.is_some() && self.period > 1, last.and_then(|last| last.shortcut));
        let mut next = self.snapshots.partition_point(|(frame, _)| *frame <= first);
        let periodic = &self.snapshots[next - 1];
        let (start, snapshot) =
            shortcut.as_ref().filter(|(frame, _)| (periodic.0..=first).contains(frame)).unwrap_or(periodic);
        let start = *start;
        self.world.replay(snapshot, &subset)?;
        for frame in start..self.head {
            self.run(frame, Some(&subset), witness)?;
            if let Some((_, snapshot)) = self.snapshots.get_mut(next).filter(|(taken, _)| *taken == frame + 1) {
                self.world.retake(snapshot, &subset)?;
                next += 1;
            }
            if frame == first && is_repeated {
                shortcut = Some((frame + 1, self.snapshot(&subset, shortcut.map(|(_, old)| old))?));
            }
        }
        self.last_warp = Some(LastWarp { touched, shortcut });
        Ok(self.head - start)
    }

    /// Runs the next frame, after a warp if one is due.
    pub fn advance(&mut self) -> Result<(), AgentError> {
        self.advance_seen(&mut ())
    }

    pub(super) fn advance_seen(&mut self, witness: &mut impl Witness) -> Outcome {
        self.warp_seen(witness)?;
        self.run(self.head, None, witness)?;
        self.head += 1;
        if self.head.is_multiple_of(self.period) {
            let spare = self.spare.take();
            let snapshot = self.snapshot(&self.world.everything(), spare)?;
            self.snapshots.push_back((self.head, snapshot));
        }
        Ok(())
    }

    /// Says that no more events will come for the frames before this one, and frees what only those would need.
    pub fn prune(&mut self, frame: u64) {
        let needed = self.late.as_ref().map_or(frame, |(first, _)| frame.min(*first));
        let unneeded = self.snapshots.partition_point(|(taken, _)| *taken <= needed).saturating_sub(1);
        self.snapshots.drain(..unneeded).for_each(|(_, snapshot)| self.spare = Some(snapshot));
        let oldest = self.oldest();
        while self.events.first_entry().filter(|first| first.key().frame < oldest).map(|first| first.remove()).is_some()
        {
        }
    }

    /// The frame of the oldest snapshot.
    pub(super) fn oldest(&self) -> Frame {
        self.snapshots.front().map_or(self.head, |(frame, _)| *frame)
    }

    /// Looks at the world as it was in the last snapshot that is not after `frame`, and comes back.
    pub(super) fn visit<T>(
        &mut self,
        frame: Frame,
        look: impl FnOnce(&mut Simulation) -> Result<T, spam_core::Error>,
    ) -> Outcome<T> {
        let present = self.world.snapshot()?;
        let place = self.snapshots.partition_point(|(taken, _)| *taken <= frame).saturating_sub(1);
        self.world.restore(&self.snapshots[place].1)?;
        let seen = look(&mut self.world);
        self.world.restore(&present)?;
        Ok(seen?)
    }

    /// Puts the last snapshot that is not after `frame` through bytes, as a joining host gets it.
    pub(super) fn reopen(&mut self, frame: Frame) -> Outcome {
        let checkpoint = self.visit(frame, Simulation::save)?;
        let place = self.snapshots.partition_point(|(taken, _)| *taken <= frame).saturating_sub(1);
        self.snapshots[place].1 = self.world.open(&checkpoint)?;
        Ok(())
    }

    /// In the memory of an `old` one of the same subset, if there is one.
    fn snapshot(&mut self, subset: &Subset, old: Option<Snapshot>) -> Result<Snapshot, spam_core::Error> {
        match old {
            Some(mut old) => self.world.retake(&mut old, subset).map(|()| old),
            None => self.world.snapshot_of(subset),
        }
    }

    fn run(&mut self, frame: Frame, replayed: Option<&Subset>, witness: &mut impl Witness) -> Outcome {
        let Self { world, actuators, events, .. } = self;
        for (stamp, action) in events_from(events, frame).take_while(|(stamp, _)| stamp.frame == frame) {
            let writer = Outsider::Host(stamp.host.clone());
            let places = action.actuator().map_or(0..actuators.len(), |place| place..place + 1);
            for handle in
                places.filter(|&place| replayed.is_none_or(|subset| subset.has(place))).map(|place| actuators[place])
            {
                match action {
                    Action::Write(_, value) => world.write_as(&writer, handle, value.clone())?,
                    Action::Send(_, time, value) => world.send(handle, *time, value.clone())?,
                    Action::Release(_) | Action::Leave => world.release(&writer, handle)?,
                }
            }
        }
        world.cycle()?;
        witness.see(world, frame, replayed)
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
        let subset = part.unwrap_or_else(|| self.world.everything());
        if self.subsets.len() == SUBSETS {
            self.subsets.clear();
        }
        self.subsets.entry(touched.clone()).or_insert(subset).clone()
    }
}

fn events_from(events: &BTreeMap<Stamp, Action>, frame: Frame) -> impl Iterator<Item = (&Stamp, &Action)> {
    events.range(Stamp { frame, host: Arc::default(), number: 0 }..)
}

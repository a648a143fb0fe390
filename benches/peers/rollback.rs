//! Rolling back 8 frames in every frame, with 100 agents of 100 entities each: beside GGRS's SyncTest and a plain loop.
//!
//! In each frame an input arrives that is 8 frames old. It pushes every flock, or one of them in turn.
//! All ways of running that must end with the same bits.

use std::error::Error;
use std::time::{Duration, Instant};

use ggrs::{GgrsRequest, SessionBuilder};
use serde::{Deserialize, Serialize};
use spam_agents::network::connect;
use spam_agents::timewarp::{Action, Stamp, Timeline};
use spam_agents::{SimulatedNetwork, Timewarp, TimewarpSettings, Variable};
use spam_core::{Agent, AgentError, Clock, Declare, Graph, Link, Period, Simulation, Step, Time, Value};

const FLOCKS: usize = 100;
const ENTITIES: usize = 100;
const DEPTH: u64 = 8;
const FRAMES: u64 = 3600;
const RATE: u32 = 60;
const ROUNDS: usize = 7;

/// The frames between snapshots: a host's default of 0.2 s.
const SNAPSHOTS: u64 = 12;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// 48 bytes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Entity {
    position: [f64; 3],
    velocity: [f64; 3],
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Flock {
    push: f64,
    entities: Vec<Entity>,
}

impl Flock {
    fn new(number: usize) -> Self {
        let entity = |index: usize| Entity { position: [number as f64, index as f64, 0.0], velocity: [0.0, 1.0, 2.0] };
        Self { push: 0.0, entities: (0..ENTITIES).map(entity).collect() }
    }

    fn step(&mut self) {
        let seconds = 1.0 / f64::from(RATE);
        for Entity { position, velocity } in &mut self.entities {
            for axis in 0..3 {
                velocity[axis] += (self.push - position[axis]) * seconds;
                position[axis] += velocity[axis] * seconds;
            }
        }
    }
}

impl Agent for Flock {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("push", |flock| &mut flock.push);
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, _: &mut Step<'_>) -> Result<(), AgentError> {
        self.step();
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Every,
    One,
}

impl Reach {
    /// The push that starts in a frame. The last few frames have none, so that all have arrived by the end.
    fn push(frame: u64) -> Option<f64> {
        (frame + 2 * DEPTH < FRAMES).then_some(1.0 + frame as f64 % 7.0)
    }

    fn step(self, flocks: &mut [Flock], frame: u64, push: Option<f64>) {
        match (self, push) {
            (Self::Every, Some(push)) => flocks.iter_mut().for_each(|flock| flock.push = push),
            (Self::One, Some(push)) => flocks[frame as usize % FLOCKS].push = push,
            _ => {}
        }
        flocks.iter_mut().for_each(Flock::step);
    }

    fn actuator(self, frame: u64) -> String {
        if self == Self::Every { "wind.value".into() } else { format!("{}.push", name(frame as usize % FLOCKS)) }
    }

    fn world(self) -> Outcome<Simulation> {
        let mut graph = Graph::new(Clock::new(Period::hertz(RATE)));
        (0..FLOCKS).for_each(|number| _ = graph.agent(name(number), Flock::new(number)));
        if self == Self::Every {
            graph.agent("wind", Variable::new(0.0));
            graph.link(Link::new("wind.value", "*.push"));
        }
        Ok(graph.build()?)
    }
}

fn name(flock: usize) -> String {
    format!("flock{flock:03}")
}

fn flocks_of(world: &Simulation) -> Outcome<Vec<Flock>> {
    (0..FLOCKS).map(|number| Ok(world.agent::<Flock>(&name(number))?.clone())).collect()
}

/// The floor: it replays everything, with one snapshot in each frame.
fn plain(reach: Reach) -> Outcome<(Duration, Vec<Flock>)> {
    let mut flocks: Vec<_> = (0..FLOCKS).map(Flock::new).collect();
    let (mut snapshot, began) = (flocks.clone(), Instant::now());
    let copy = |to: &mut [Flock], from: &[Flock]| {
        to.iter_mut().zip(from).for_each(|(to, from)| (to.push = from.push, to.entities.clone_from(&from.entities)).1);
    };
    for head in 0..FRAMES {
        let late = head.checked_sub(DEPTH);
        copy(&mut flocks, &snapshot);
        for frame in late.unwrap_or(0)..=head {
            reach.step(&mut flocks, frame, Reach::push(frame).filter(|_| Some(frame) == late));
            if Some(frame) == late {
                copy(&mut snapshot, &flocks);
            }
        }
    }
    Ok((began.elapsed(), flocks))
}

struct Game;

impl ggrs::Config for Game {
    type Input = Option<f64>;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = (u64, Vec<Flock>);
    type Address = ();
}

/// It is given no checksums to compute.
fn sync_test(reach: Reach) -> Outcome<(Duration, Vec<Flock>)> {
    let builder = SessionBuilder::<Game>::new().with_num_players(1)?.with_max_prediction_window(DEPTH as usize + 1);
    let mut session = builder.with_check_distance(DEPTH as usize).start_synctest_session()?;
    let (mut state, began) = ((0, (0..FLOCKS).map(Flock::new).collect::<Vec<_>>()), Instant::now());
    for head in 0..FRAMES {
        session.add_local_input(0, Reach::push(head))?;
        for request in session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(state.clone()), None),
                GgrsRequest::LoadGameState { cell, .. } => state = cell.load().ok_or("no state was saved")?,
                GgrsRequest::AdvanceFrame { inputs } => {
                    reach.step(&mut state.1, state.0, inputs[0].0);
                    state.0 += 1;
                }
            }
        }
    }
    Ok((began.elapsed(), state.1))
}

/// Like SyncTest, this has no network.
fn timeline(reach: Reach) -> Outcome<(Duration, Vec<Flock>)> {
    let failed = |error: AgentError| error.to_string();
    let mut timeline = Timeline::new(reach.world()?, SNAPSHOTS).map_err(failed)?;
    let places: Option<Vec<_>> = (0..FLOCKS as u64).map(|frame| timeline.place_of(&reach.actuator(frame))).collect();
    let (places, began) = (places.ok_or("an actuator is missing")?, Instant::now());
    for head in 0..FRAMES {
        if let Some((late, push)) = head.checked_sub(DEPTH).and_then(|late| Some((late, Reach::push(late)?))) {
            let action = Action::write(places[late as usize % FLOCKS], Value::Real(push));
            timeline.insert(Stamp::new(late, "other", late), action).map_err(failed)?;
        }
        timeline.advance().map_err(failed)?;
        timeline.prune((head + 1).saturating_sub(DEPTH));
    }
    Ok((began.elapsed(), flocks_of(timeline.world_mut())?))
}

/// The time inside the host that gets the events late: packets, confirmation, digests and mirrored actuators too.
fn host(reach: Reach) -> Outcome<(Duration, Vec<Flock>)> {
    let clock = Clock::new(Period::hertz(RATE));
    let mut graph = Graph::new(clock);
    let latency = clock.cycle_start(DEPTH) - Time::from_millis(1);
    graph.agent("net", SimulatedNetwork::default().hosts(["a", "b"]).latency(latency));
    for name in ["a", "b"] {
        let mut settings = TimewarpSettings::default();
        settings.founders = ["a".into(), "b".into()].into();
        graph.agent(name, Timewarp::new(name, reach.world()?, settings));
        connect(&mut graph, name, "net");
    }
    let (mut simulation, origin) = (graph.build()?, Instant::now());
    simulation.measure(move || origin.elapsed());
    for head in 0..FRAMES {
        if let Some(push) = Reach::push(head) {
            simulation.write(simulation.handle(&format!("a.{}", reach.actuator(head)))?, push)?;
        }
        simulation.cycle()?;
    }
    let (_, work) = simulation.agent_work().find(|(name, _)| *name == "b").ok_or("there is no host")?;
    Ok((work.time, flocks_of(simulation.agent::<Timewarp>("b")?.world())?))
}

fn main() -> Outcome<()> {
    type Way = fn(Reach) -> Outcome<(Duration, Vec<Flock>)>;
    let ways: [(&str, Way); 4] = [
        ("GGRS SyncTest", sync_test),
        ("plain loop", plain),
        ("SPAM `Timeline`", timeline),
        ("SPAM `Timewarp` host", host),
    ];
    println!("| The late event reaches | Way | µs per frame | Times as fast as GGRS |\n|---|---|---|---|");
    for (reach, title) in [(Reach::Every, "every agent"), (Reach::One, "one agent")] {
        let (mut best, (_, expected)) = ([Duration::MAX; 4], plain(reach)?);
        for _ in 0..ROUNDS {
            for ((name, way), best) in ways.iter().zip(&mut best) {
                let (time, flocks) = way(reach)?;
                assert!(flocks == expected, "{name} ends in another state than the plain loop");
                *best = time.min(*best);
            }
        }
        for ((name, _), time) in ways.iter().zip(best) {
            let microseconds = time.as_secs_f64() * 1e6 / FRAMES as f64;
            println!("| {title} | {name} | {microseconds:.0} | {:.1} |", best[0].div_duration_f64(time));
        }
    }
    Ok(())
}

//! A world in which every event leaves a trace for good, and a plain run of it.

use serde::{Deserialize, Serialize};
use spam_agents::rigid::{Body, RigidSettings};
use spam_agents::timewarp::{Action, Stamp};
use spam_agents::{Discrete, Equations, Ode, OdeSolver, RigidBodies, Variable};
use spam_core::*;

/// Mixes all that it gets into one number, and rings when it is poked.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Mixer {
    last: f64,
    sum: f64,
    poke: Events<f64>,
    ring: Events<f64>,
    pub(crate) state: i64,
}

impl Agent for Mixer {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("last", |it| &mut it.last).resets();
        d.input("sum", |it| &mut it.sum).resets();
        d.input("poke", |it| &mut it.poke);
        d.output("ring", |it| &mut it.ring);
        d.output("state", |it| &mut it.state);
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        for input in [self.last, self.sum].into_iter().chain(self.poke.iter().map(|poke| poke.value)) {
            self.state = (self.state ^ input.to_bits() as i64).wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(17) + 1;
        }
        self.poke.iter().for_each(|poke| self.ring.push(step.start(), poke.value));
        Ok(())
    }
}

pub(crate) const WRITTEN: [&str; 5] = ["up.last", "up.sum", "down.last", "apart.sum", "kept.value"];
pub(crate) const STATES: [&str; 3] = ["up.state", "down.state", "apart.state"];

/// `up` and `kept` feed `down`, and `apart` is on its own.
pub(crate) fn graph(rate: u32) -> Graph {
    let mut graph = Graph::new(Clock::new(Period::hertz(rate)));
    for name in ["up", "down", "apart"] {
        graph.agent(name, Mixer::default());
        graph.steward(format!("{name}.sum"), Resolve::Sum);
    }
    graph.agent("kept", Variable::new(0.0));
    graph.link(Link::new("up.state", "down.sum").map(map_fn(|state: i64| (state % 1000) as f64)));
    graph.link(Link::new("kept.value", "down.sum"));
    graph.link(Link::new("up.ring", "down.poke"));
    graph
}

/// Adds a solved loop that `kept` disturbs, and a bouncing ball that the loop pushes. `down` mixes in the bits of both.
pub(crate) fn add_physics(graph: &mut Graph, rate: u32) {
    let cart = Equations::default().input("force", 0.0).state("x", 0.1, "v").state("v", 0.0, "force - x");
    let control = Equations::default().input("wish", 0.0).input("x", 0.0).input("v", 0.0);
    graph.agent("cart", Ode::new(&cart, OdeSolver::default()));
    graph.agent("control", Discrete::new(&control.output("force", "4 * (sin(wish) - x) - v"), Period::hertz(2 * rate)));

    let (mut ball, mut settings) = (Body::default(), RigidSettings::default());
    (ball.at, ball.bounce, settings.step) = ([0.0, 1.0, 0.0], 0.9, Period::hertz(rate));
    settings.bodies.insert("ball".into(), ball);
    graph.agent("bodies", RigidBodies::new(settings, |_| unreachable!("it has no ragdoll")).unwrap());

    let links = [
        ("kept.value", "control.wish"),
        ("cart.x", "control.x"),
        ("cart.v", "control.v"),
        ("control.force", "cart.force"),
        ("cart.x", "down.sum"),
    ];
    for (from, to) in links {
        graph.link(Link::new(from, to));
    }
    graph.link(Link::new("cart.x", "bodies.ball.force").map(map_fn(|x: f64| [x, 0.0, 0.0])));
    graph.link(Link::new("bodies.ball.position", "down.sum").map(map_fn(|[x, y, _]: [f64; 3]| x + y)));
}

pub(crate) fn states(simulation: &mut Simulation, prefix: &str) -> [i64; 3] {
    STATES.map(|state| simulation.get(&format!("{prefix}{state}")).unwrap())
}

/// One machine that has all the events on time.
pub(crate) struct Plain {
    pub(crate) world: Simulation,
    pub(crate) rings: Vec<Event<f64>>,
    events: std::vec::IntoIter<(Stamp, Action)>,
}

impl Plain {
    pub(crate) fn new(world: Simulation, mut events: Vec<(Stamp, Action)>) -> Self {
        events.sort_by_key(|(stamp, _)| (stamp.frame(), stamp.host().to_string(), stamp.number()));
        Self { world, rings: Vec::new(), events: events.into_iter() }
    }

    pub(crate) fn states_at(&mut self, time: Time) -> [i64; 3] {
        let (clock, world) = (self.world.clock(), &mut self.world);
        let (handles, ring): (Vec<_>, _) = (world.actuators().collect(), world.handle("down.ring").unwrap());
        while world.time() < time {
            while self
                .events
                .as_slice()
                .first()
                .is_some_and(|(stamp, _)| clock.cycle_start(stamp.frame()) == world.time())
            {
                let (stamp, action) = self.events.next().unwrap();
                let host = Outsider::Host(stamp.host().into());
                match action {
                    Action::Write { place, value, .. } => world.write_as(&host, handles[place], value).unwrap(),
                    Action::Release { place, .. } => world.release(&host, handles[place]).unwrap(),
                    Action::Send { place, time, value, .. } => world.send(handles[place], time, value).unwrap(),
                    _ => handles.iter().for_each(|&handle| world.release(&host, handle).unwrap()),
                }
            }
            world.cycle().unwrap();
            self.rings.extend(world.events(ring).unwrap());
        }
        states(world, "")
    }
}

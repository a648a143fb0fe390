//! What every scene can name. Its kinds are registered as a user's are.

mod blocks;
mod characters;
mod files;
mod hosts;
mod zenoh;

use spam_agents::{
    Button, DiscreteSpec, DoublePendulum, Keyframes, Meld, OdeSpec, PendulumDisplay, PendulumInput, SimulatedNetwork,
    Sketch, SketchSpec, Variable,
};
use spam_core::{Forecast, Resolve};

use crate::display::DisplayKind;
use crate::{Reach, Registry, library};

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self::empty();
        let resolvers = [Resolve::Sum, Resolve::Blend, Resolve::Priority, Resolve::Latest, Resolve::Ask];
        registry.resolvers.extend(resolvers.map(|resolve| (format!("{resolve:?}"), resolve)));
        let forecasters = [Forecast::Hold, Forecast::Linear, Forecast::Cubic];
        registry.forecasters.extend(forecasters.map(|forecast| (format!("{forecast:?}"), forecast)));
        registry
            .agent::<Variable>("Variable")
            .about("Holds a value of any type, and keeps what is written to it.")
            .example("Variable(value: 1.5)")
            .parameter("value", "the first value, which fixes the type (0)")
            .parameter("unit", "such as \"m\"")
            .parameter("range", "for its editor, like (0, 10); it never clamps")
            .parameter("editor", r#"Dial, Pad or Choice([("slow", 1), ("fast", 5)]) (the one for its type)"#);
        registry
            .agent::<Keyframes>("Keyframes")
            .about("A curve through keys, which holds outside them.")
            .example("Keyframes(curve: Smooth, keys: [(0, 0), (1, 2), (3, 1)])")
            .parameter("keys", "a time, a value and perhaps a curve for each, in order; a repeated time is a jump")
            .parameter(
                "curve",
                "Linear, Step, Smooth, EaseIn, EaseOut or EaseInOut (Linear, or Step for discrete values)",
            )
            .parameter("repeat", "whether to start again after the last key (false)")
            .parameter("unit", "such as \"m\"");
        registry
            .agent_with("Table", files::table)
            .about("A CSV file with a column of times. Each other column is an actuator.")
            .example(r#"Table(file: "measured.csv")"#)
            .parameter("file", "relative to the scene")
            .parameter("curve", "as for Keyframes (Linear)")
            .parameter("decimal", "Point or Comma, where the file leaves a doubt")
            .parameter(
                "columns",
                "name to Discrete, Integer, Unsigned, Flag, Text, Vector, DiscreteVector, Matrix or Rotation (Real)",
            )
            .parameter("time", "the heading of the times, where the file leaves a doubt")
            .parameter("time_unit", "like \"ms\" (that in the heading, or seconds)")
            .parameter("dates", "their format where the file leaves a doubt, like \"%d/%m/%Y %H:%M\"")
            .parameter("origin", "whether times count from Zero or from the First row (Zero, but for Unix times)")
            .parameter("repeat", "whether to start again after the last row (false)");
        registry
            .agent_with("Fmu", files::fmu)
            .about("An FMU of FMI 1, 2 or 3, whose code it runs. `spam agents FILE.fmu` lists its variables.")
            .example(r#"Fmu(file: "plant.fmu", params: {"mass": 2})"#)
            .parameter("file", "zipped or unpacked, relative to the scene")
            .parameter("params", "name to value, for parameters and start values")
            .parameter("interface", "CoSimulation or ModelExchange (the first that it has)")
            .parameter("step", "of a grid of its own (it steps with the cycle)")
            .parameter("tolerance", "for its solver (its default experiment's; for model exchange, 1e-8)")
            .parameter("stop", "a stop time to tell it of, which a few FMUs need (none)")
            .parameter("feedthrough", "whether outputs that depend on inputs are read again when those are set (true)")
            .parameter("rewinds", "whether its state is got and set, if it says that it can be (true)")
            .parameter("own_process", "whether it runs in a process of its own (only under `spam play`)")
            .parameter("thread_safe", "whether instances of its code may be called at once (false)")
            .parameter("log", "Off, Problems or All (Problems)");
        registry
            .agent_of_spec::<OdeSpec>("Ode")
            .about("Differential equations, with events that reset states.")
            .example(r#"Ode(inputs: {"u": 0}, states: {"x": (start: 1, rate: "u - x")}, outputs: {"y": "2 * x"})"#)
            .parameter("params", "name to value, or to a formula of others")
            .parameter("inputs", "name to the value while nothing writes it")
            .parameter("states", "name to (start, rate)")
            .parameter("outputs", "name to formula")
            .parameter("on", r#"name of an input of events to (set: {"n": "n + 1"})"#)
            .parameter("events", r#"name to (when: "x < 0", set: {"v": "-v"})"#)
            .parameter(
                "solver",
                "Adaptive(tolerance: 1e-9), the default; DormandPrince(), Radau(), or Euler(step: 0.01)",
            )
            .parameter("units", "name to unit")
            .parameter("ranges", "name to a range for its editor, like (0, 10)")
            .parameter("nominals", "name to its usual size, for tolerances (from its history)");
        registry
            .agent_of_spec::<DiscreteSpec>("Discrete")
            .about("Samples on its grid and holds its outputs, as a digital controller does.")
            .example(r#"Discrete(step: 0.01, inputs: {"u": 0}, states: {"sum": (start: 0, next: "sum + u * dt")})"#)
            .parameter("step", "of its grid")
            .parameter("params", "name to value, or to a formula of others")
            .parameter("inputs", "name to the value while nothing writes it")
            .parameter("states", "name to (start, next)")
            .parameter("outputs", "name to formula")
            .parameter("on", r#"name of an input of events to (set: {"n": "n + 1"})"#)
            .parameter("units", "name to unit")
            .parameter("ranges", "name to a range for its editor, like (0, 10)");
        registry
            .agent_with("Scene", files::scene)
            .about("Another scene, on its own clock step. Its actuators are the inner ones.")
            .example(r#"Scene(file: "inner.ron", set: ["p.gravity=1.62"], offset: 2)"#)
            .parameter("file", "relative to the scene")
            .parameter("params", "name to value, for its own parameters")
            .parameter("set", "overrides, as for --set")
            .parameter("offset", "inner time is outer time less this (0)");
        registry.add_blocks();
        registry.add_characters();
        registry.add_shared_worlds();
        registry.sub_graph::<library::Summation>("Summation");
        registry.sub_graph::<library::Interpolate>("Interpolate");
        registry.sub_graph::<library::Group>("Group");
        registry.sub_graph::<library::Clamp>("Clamp");
        registry.sub_graph::<library::RateLimit>("RateLimit");
        registry.sub_graph::<library::SampledRateLimit>("SampledRateLimit");
        registry.sub_graph::<library::Follow>("Follow");
        registry.sub_graph::<library::HoldDistance>("HoldDistance");
        registry.sub_graph::<library::Play>("Play");
        registry
            .agent::<DoublePendulum>("DoublePendulum")
            .about("Two point masses on rigid arms, with a variable step and error control.")
            .example("DoublePendulum(angles: [2.0, 2.5])")
            .parameter("masses", "kg ([1, 1])")
            .parameter("lengths", "m ([1, 1])")
            .parameter("gravity", "m/s^2 (9.81)")
            .parameter("damping", "in each joint, N*m*s/rad (0)")
            .parameter("angles", "at the start, from the downward vertical, rad ([0, 0])")
            .parameter("velocities", "at the start, rad/s ([0, 0])")
            .parameter("tolerance", "the error allowed in one step (1e-9)");
        registry.controls::<PendulumInput>();
        registry
            .agent::<PendulumInput>("PendulumInput")
            .about("Turns a person's pointer and keys into a pendulum's angles, accelerations, forces and torques.")
            .example("PendulumInput(script: [(1, Press('d')), (1.5, Lift('d'))])")
            .parameter("lengths", "of the pendulum's arms, m ([1, 1])")
            .parameter("torque", "of a key, N*m (8)")
            .parameter("acceleration", "of a key, rad/s^2 (8)")
            .parameter("stiffness", "of the spring that pulls a bob, N/m (30)")
            .parameter("response", "the time constant with which a bob follows the pointer, s (0.025)")
            .parameter("script", "pairs of a time and a gesture: Grab, Pull, Move, Release, Press, Lift or Slide");
        registry
            .display::<PendulumDisplay>("PendulumDisplay")
            .about("Draws a pendulum whenever a new state is written to it.")
            .example("PendulumDisplay(lengths: [1, 1])")
            .parameter("lengths", "of the arms, m ([1, 1])");
        registry.display::<Sketch>("Sketch");
        registry
            .agent_of_spec::<SketchSpec>("Sketch")
            .about("Draws shapes at places that are formulas of its inputs. `spam play` shows all side by side.")
            .example(r#"Sketch(view: [[-2, -2], [2, 2]], inputs: {"x": 0}, shapes: [Disc(at: "[x, 0]", radius: 0.2)])"#)
            .parameter("title", "its caption")
            .parameter("view", "the lowest corner and the highest, with two numbers each, or three in space")
            .parameter("eye", "in space, the direction from which it is seen at first")
            .parameter("inputs", "name to first value")
            .parameter("shapes", "Points, Line, Arrow, Polygon, Disc, Ring, Box, Label, Trail, Figure or Handle");
        registry
            .agent::<Button>("Button")
            .about("A flag that a person raises in `spam play`, by a click or a key.")
            .example(r#"Button(label: "Fire", key: 'f')"#)
            .parameter("label", "what it says (its name)")
            .parameter("key", "a character that presses it")
            .parameter("toggles", "whether each press turns the flag over (false)")
            .parameter("momentary", "whether the flag is up for as long as it is held (false)")
            .parameter("holds", "if neither, how long a press keeps the flag up (0.1)")
            .parameter(
                "script",
                "times at which it is pressed with no person, or if momentary, pressed and released in turn",
            );
        registry
    }
}

impl Registry {
    fn add_shared_worlds(&mut self) {
        let reckoning = r#"(entities: [(owner:, position:, velocity:, also: […])], threshold: 0.1, refresh: 1)"#;
        self.controls::<SimulatedNetwork>();
        self.network("SimulatedNetwork", Reach::Scene, |network: SimulatedNetwork, scene| {
            Ok(network.add_to_seed(scene.seed()).hosts(scene.hosts()))
        })
        .about("Carries packets between the hosts that name it, with seeded faults.")
        .example("SimulatedNetwork(latency: 0.1, jitter: 0.02, loss: 0.05, seed: 1)")
        .parameter("latency", "from sending to arrival (0)")
        .parameter("jitter", "the latency varies evenly by up to this, either way (0)")
        .parameter("loss", "the chance that a packet is lost on its way to one host (0)")
        .parameter("duplicates", "the chance that it comes twice (0)")
        .parameter("reorder", "the chance that it is held back, and overtaken (0)")
        .parameter("seed", "the seed of the random faults, a whole number (0)")
        .parameter("partitions", r#"like [(during: (2, 6), hosts: ["a"])]: those hosts reach only each other"#)
        .parameter("hosts", "further names to have the actuators from.NAME and to.NAME");
        self.network("Zenoh", Reach::Processes, zenoh::agent)
            .about("Carries packets between processes, which then share one time. It needs the cargo feature `zenoh`.")
            .example(r#"Zenoh(listen: ["tcp/127.0.0.1:7447"], wait_for: 1)"#)
            .parameter("listen", "endpoints, as tcp/HOST:PORT or tls/HOST:PORT; it relays for those that connect")
            .parameter("connect", "the endpoints of other processes, or of Zenoh routers")
            .parameter("wait_for", "how many hosts must be there in other processes before time starts (0)")
            .parameter("timeout", "how long time may take to start (30)")
            .parameter("tls", "(authority:, certificate:, key:), which are PEM files")
            .parameter("insecure", "whether it may listen beyond loopback with no TLS (false)")
            .parameter("hosts", "further names to have the actuators from.NAME and to.NAME");
        self.host("Timewarp", hosts::timewarp)
            .about("One host of a shared world. It has the world's actuators as predicted, and under `confirmed.`.")
            .example(r#"Timewarp(world: "world.ron", network: "net", lag: 0.05)"#)
            .parameter("founders", "the hosts that are there from the start (those of its group that are there then)")
            .parameter("joins", "when it starts, if later than the world")
            .parameter("observer", "whether it only watches, so that nobody waits for it (false)")
            .parameter(
                "inputs",
                r#"what each host may write, like {"a": ["left.*"]}; all hosts need the same (everything)"#,
            )
            .parameter(
                "smooth",
                "the world's actuators to offer under `smoothed.`, where a warp's correction is spread out",
            )
            .parameter("smoothing", "the time constant of `smooth` (0.1)")
            .parameter("lag", "how long its own events wait before they happen (0)")
            .parameter("max_lag", "if more than `lag`, the lag follows the measured delay up to this")
            .parameter("delivery", "Appended, the default, or Reliable")
            .parameter(
                "horizon",
                "how long a host may be silent before it is dropped (3, or 20 heartbeats if that is longer)",
            )
            .parameter("heartbeat", "the longest that it goes without sending (0.05)")
            .parameter("snapshots", "the time between snapshots (0.2)")
            .parameter("digests", "the time between the confirmed states that are compared (1)")
            .parameter("reckoning", format!("dead reckoning to do as well: {reckoning}"))
            .parameter("check", "with no network: roll back this many cycles in each, and name who differs (0)");
        self.host("DeadReckoning", hosts::dead_reckoning)
            .about("One host of a world that is shared by sending states. It has the world's actuators.")
            .example(r#"DeadReckoning(world: "world.ron", network: "net", reckoning: (entities: [(owner: "a", position: "car.x")]))"#)
            .parameter("reckoning", reckoning);
        self.displays.push(DisplayKind::of::<Meld>());
        self.host("Meld", hosts::meld)
            .about("One host of a cast of avatars. It runs its own as pilots, and those that it watches as drones.")
            .example(r#"Meld(world: "cast.ron", network: "net", watch: ["town"])"#)
            .parameter("world", "a file that holds a Cast, relative to this one")
            .parameter("watch", "the interest groups that it watches (all, unless it has a region)")
            .parameter("region", "a square that it watches, like (centre: [0, 0], reach: 50)")
            .parameter(
                "crowds",
                r#"actuators of crowds to have, like ["birds.place", "birds[3].*"] (those that the scene names)"#,
            )
            .parameter(
                "draws",
                "whether the page shows its avatars (if they have figures, or are crowds with a position)",
            )
            .parameter("alone", "whether it pilots every avatar and owns every variable (true with no network)")
            .parameter("joins", "when it starts, if later than the scene")
            .parameter("clock_start", "what its own clock reads when it starts (0)")
            .parameter(
                "heartbeat",
                "the longest that it goes without sending to a host that it has business with (0.5)",
            )
            .parameter("horizon", "how long that host may be silent before it is dropped (10 heartbeats, at least 3)")
            .parameter("slack", "a drone that is no more frames behind stays at full detail (3)")
            .parameter("catch_up", "otherwise it picks the finest level that catches up in this time (0.5)")
            .parameter("pace", "the most frames that a drone runs in one host step at full detail (2)");
    }
}

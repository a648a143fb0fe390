//! What every scene can name. Its kinds are registered as a user's are.

mod blocks;
mod characters;
mod files;
mod hosts;
mod zenoh;

use spam_agents::{
    Button, DiscreteSpec, DoublePendulum, Keyframes, OdeSpec, PendulumDisplay, PendulumInput, Sketch, SketchSpec,
    Variable,
};
use spam_core::{Forecast, Resolve};

use crate::{Registry, library};

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self::empty();
        let resolvers = [Resolve::Sum, Resolve::Blend, Resolve::Priority, Resolve::Latest, Resolve::Ask];
        registry.resolvers.extend(resolvers.map(|resolve| (format!("{resolve:?}"), resolve)));
        let forecasters = [Forecast::Hold, Forecast::Linear, Forecast::Cubic];
        registry.forecasters.extend(forecasters.map(|forecast| (format!("{forecast:?}"), forecast)));
        registry.add_sources();
        registry.add_simulators();
        registry.add_blocks();
        registry.add_characters();
        registry.add_shared_worlds();
        registry.add_library();
        registry.add_interactive();
        registry
    }
}

impl Registry {
    fn add_sources(&mut self) {
        self.agent::<Variable>("Variable")
            .about("Holds a value of any type, and keeps what is written to it.")
            .example("Variable(value: 1.5)")
            .parameter("value", "the first value, which fixes the type (0)")
            .parameter("unit", "such as \"m\"")
            .parameter("range", "for its editor, like (0, 10); it never clamps")
            .parameter("editor", r#"Dial, Pad or Choice([("slow", 1), ("fast", 5)]) (the one for its type)"#);
        self.agent::<Keyframes>("Keyframes")
            .about("A curve through keys, which holds outside them.")
            .example("Keyframes(curve: Smooth, keys: [(0, 0), (1, 2), (3, 1)])")
            .parameter("keys", "a time, a value and perhaps a curve for each, in order; a repeated time is a jump")
            .parameter(
                "curve",
                "Linear, Step, Smooth, EaseIn, EaseOut or EaseInOut (Linear, or Step for discrete values)",
            )
            .parameter("repeat", "whether to start again after the last key (false)")
            .parameter("unit", "such as \"m\"");
        self.agent_with("Table", files::table)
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
    }

    fn add_simulators(&mut self) {
        self.agent_with("Fmu", files::fmu)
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
        self.agent_of_spec::<OdeSpec>("Ode")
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
        self.agent_of_spec::<DiscreteSpec>("Discrete")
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
        self.agent_with("Scene", files::scene)
            .about("Another scene, on its own clock step. Its actuators are the inner ones.")
            .example(r#"Scene(file: "inner.ron", set: ["p.gravity=1.62"], offset: 2)"#)
            .parameter("file", "relative to the scene")
            .parameter("params", "name to value, for its own parameters")
            .parameter("set", "overrides, as for --set")
            .parameter("offset", "inner time is outer time less this (0)");
    }

    fn add_library(&mut self) {
        self.sub_graph::<library::Summation>("Summation");
        self.sub_graph::<library::Interpolate>("Interpolate");
        self.sub_graph::<library::Group>("Group");
        self.sub_graph::<library::Clamp>("Clamp");
        self.sub_graph::<library::RateLimit>("RateLimit");
        self.sub_graph::<library::SampledRateLimit>("SampledRateLimit");
        self.sub_graph::<library::Follow>("Follow");
        self.sub_graph::<library::HoldDistance>("HoldDistance");
        self.sub_graph::<library::Play>("Play");
    }

    /// The pendulum, and what a person sees and operates.
    fn add_interactive(&mut self) {
        self.agent::<DoublePendulum>("DoublePendulum")
            .about("Two point masses on rigid arms, with a variable step and error control.")
            .example("DoublePendulum(angles: [2.0, 2.5])")
            .parameter("masses", "kg ([1, 1])")
            .parameter("lengths", "m ([1, 1])")
            .parameter("gravity", "m/s^2 (9.81)")
            .parameter("damping", "in each joint, N*m*s/rad (0)")
            .parameter("angles", "at the start, from the downward vertical, rad ([0, 0])")
            .parameter("velocities", "at the start, rad/s ([0, 0])")
            .parameter("tolerance", "the error allowed in one step (1e-9)");
        self.controls::<PendulumInput>();
        self.agent::<PendulumInput>("PendulumInput")
            .about("Turns a person's pointer and keys into a pendulum's angles, accelerations, forces and torques.")
            .example("PendulumInput(script: [(1, Press('d')), (1.5, Lift('d'))])")
            .parameter("lengths", "of the pendulum's arms, m ([1, 1])")
            .parameter("torque", "of a key, N*m (8)")
            .parameter("acceleration", "of a key, rad/s^2 (8)")
            .parameter("stiffness", "of the spring that pulls a bob, N/m (30)")
            .parameter("response", "the time constant with which a bob follows the pointer, s (0.025)")
            .parameter("script", "pairs of a time and a gesture: Grab, Pull, Move, Release, Press, Lift or Slide");
        self.display::<PendulumDisplay>("PendulumDisplay")
            .about("Draws a pendulum whenever a new state is written to it.")
            .example("PendulumDisplay(lengths: [1, 1])")
            .parameter("lengths", "of the arms, m ([1, 1])");
        self.display::<Sketch>("Sketch");
        self.agent_of_spec::<SketchSpec>("Sketch")
            .about("Draws shapes at places that are formulas of its inputs. `spam play` shows all side by side.")
            .example(r#"Sketch(view: [[-2, -2], [2, 2]], inputs: {"x": 0}, shapes: [Disc(at: "[x, 0]", radius: 0.2)])"#)
            .parameter("title", "its caption")
            .parameter("view", "the lowest corner and the highest, with two numbers each, or three in space")
            .parameter("eye", "in space, the direction from which it is seen at first")
            .parameter("inputs", "name to first value")
            .parameter("shapes", "Points, Line, Arrow, Polygon, Disc, Ring, Box, Label, Trail, Figure or Handle");
        self.agent::<Button>("Button")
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
    }
}

//! A control engineer's kinds.

use spam_agents::Noise;
use spam_agents::blocks::{Delay, Pid, StateSpace, TransferFunction};

use super::files;
use crate::Registry;

const STEP: &str = "of a grid on which it is discrete (it is continuous)";
const UNITS: &str = r#"like {"u": "V", "y": "rad/s"}"#;

impl Registry {
    pub(super) fn add_blocks(&mut self) {
        self.agent_of_spec::<TransferFunction>("TransferFunction")
            .about("A ratio of polynomials in s, or with a step in z, from u to y.")
            .example("TransferFunction(numerator: [1], denominator: [0.5, 1])")
            .parameter("numerator", "coefficients, by falling powers")
            .parameter("denominator", "likewise, and of no lower degree")
            .parameter("step", STEP)
            .parameter("units", UNITS);
        self.agent_of_spec::<StateSpace>("StateSpace")
            .about("dx/dt = a x + b u and y = c x + d u. With a step, the first gives the next x.")
            .example("StateSpace(a: [[0, 1], [-4, -0.4]], b: [0, 1], c: [1, 0])")
            .parameter("a", "a square matrix, as a list of rows")
            .parameter("b", "with a column for each input")
            .parameter("c", "with a row for each output")
            .parameter("d", "from the inputs to the outputs (0)")
            .parameter("start", "the first x (0)")
            .parameter("step", STEP)
            .parameter("units", UNITS);
        self.agent_of_spec::<Pid>("Pid")
            .about("A PID controller from the error u to y, with a filter, limits and anti-windup.")
            .example("Pid(kp: 2, ki: 1, kd: 0.1, min: -12, max: 12)")
            .parameter("kp", "the proportional gain (0)")
            .parameter("ki", "the integral gain (0)")
            .parameter("kd", "the derivative gain (0)")
            .parameter("filter", "the time constant of the derivative's filter, s (a tenth of kd / kp)")
            .parameter("min", "the lowest y")
            .parameter("max", "the highest y")
            .parameter(
                "tracking",
                "the time constant with which the integral backs off a limit, s (kp / ki, or sqrt(kd / ki))",
            )
            .parameter("start", "the first value of the integral term (0)")
            .parameter("step", STEP)
            .parameter("units", UNITS);
        self.agent_with("Lookup", files::lookup)
            .about("A look-up table from u, or from u1 and u2, to y. Formulas can call it by its name.")
            .example("Lookup(u: [0, 1, 5], y: [0, 3, 4])")
            .parameter("u", "the grid of one input")
            .parameter("u1", "the grid of the first input, of two")
            .parameter("u2", "the grid of the second input")
            .parameter("y", "the values; with two inputs, a row for each of u1")
            .parameter(
                "file",
                "in place of the grids and y: CSV with two columns, or a grid with u1 at its left and u2 on top",
            )
            .parameter("decimal", "Point or Comma, where the file leaves a doubt")
            .parameter("units", UNITS)
            .is_lookup = true;
        self.agent::<Delay>("Delay")
            .about("Gives u as it was a while ago. That while is an input too.")
            .example("Delay(delay: 0.1, longest: 1)")
            .parameter("delay", "in seconds, until something writes it (0)")
            .parameter("longest", "the most that it may be")
            .parameter("unit", "of u and y");
        self.agent_of_spec::<Noise>("Noise")
            .about("Seeded random values on a grid, which no cycle's length changes.")
            .example("Noise(step: 0.01, deviation: 0.1)")
            .parameter("step", "of its grid")
            .parameter("mean", "of the values (0)")
            .parameter("deviation", "their standard deviation (1)")
            .parameter("distribution", "Normal or Uniform (Normal)")
            .parameter("curve", "from each to the next, as for Keyframes (Step)")
            .parameter("seed", "a whole number that chooses them, with the scene's seed (its name does)")
            .parameter("unit", "such as \"m\"");
    }
}

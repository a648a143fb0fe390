//! Simulators in a loop agree with the undivided model.

use std::f64::consts::TAU;

use libm::{cos, exp};
use spam_agents::{Discrete, DoublePendulum, Equations, Keyframes, Ode, OdeSolver};
use spam_core::{Agent, AgentError, Declare, Forecast, Loops, Step};

use crate::*;

fn ode(equations: Equations) -> Ode {
    Ode::new(&equations, OdeSolver::adaptive(1e-11))
}

fn policies(tolerance: f64) -> [Loops; 2] {
    [Loops::adapt(tolerance), Loops::iterate(tolerance)]
}

fn looped(cycle: &str, policy: Loops, links: &[(&str, &str)]) -> Graph {
    let mut graph = base_graph(cycle);
    graph.loops(policy);
    links.iter().for_each(|&(from, to)| _ = graph.link(Link::new(from, to)));
    graph
}

/// Its modes have frequencies of 1 Hz and 3 Hz.
fn oscillator(cycle: &str, policy: Loops, forecast: Forecast) -> Simulation {
    let mut graph = looped(cycle, policy, &[("left.x", "right.other"), ("right.x", "left.other")]);
    for (name, start) in [("left", 1.0), ("right", 0.0)] {
        let rate = "-4 * pi^2 * x + 16 * pi^2 * (other - x)";
        graph.agent(name, ode(Equations::default().input("other", 0.0).state("x", start, "v").state("v", 0.0, rate)));
        graph.steward(format!("{name}.x"), forecast.clone());
    }
    graph.build().unwrap()
}

fn largest_error(simulation: &mut Simulation) -> f64 {
    let errors = (1..=20)
        .map(|tenth| f64::from(tenth) / 10.0)
        .map(|t| at(simulation, t, ["left.x"])[0] - (cos(TAU * t) + cos(3.0 * TAU * t)) / 2.0);
    errors.fold(0.0, |largest, error| error.abs().max(largest))
}

#[test]
fn halving_the_cycle_divides_a_forecast_s_error_by_its_order() {
    for (forecast, ratios) in [(Forecast::Hold, 1.9..2.2), (Forecast::Linear, 3.7..4.3), (Forecast::Cubic, 7.0..17.0)] {
        let [long, short] =
            ["0.001", "0.0005"].map(|cycle| largest_error(&mut oscillator(cycle, Loops::Forecast, forecast.clone())));
        assert!(ratios.contains(&(long / short)), "{forecast:?}: {long} and {short}");
    }
}

#[test]
fn adapt_reaches_two_millionths_in_2000_sub_cycles() {
    let mut simulation = oscillator("0.1", Loops::adapt(1e-6), Forecast::Hold);
    let error = largest_error(&mut simulation);
    let (_, work) = simulation.loop_work().next().unwrap();
    assert!(error < 2e-6 && work.sub_cycles <= 2000, "{error} in {work:?}");
}

#[test]
fn random_linear_systems_cut_at_random_match_the_matrix_exponential() {
    for seed in 0..25 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let n = rng.usize(2..7);
        let matrix = nalgebra::DMatrix::from_fn(n, n, |row, column| {
            if rng.u8(..4) == 0 { 0.0 } else { 4.0 * rng.f64() - 2.0 - f64::from(row == column) }
        });
        let start = nalgebra::DVector::from_fn(n, |_, _| 2.0 * rng.f64() - 1.0);
        let owners: Vec<_> = (0..n).map(|state| if state < 2 { state } else { rng.usize(..4) }).collect();
        let (cycle, exact) = (rng.choice(["1.5", "0.4", "0.03"]).unwrap(), (&matrix * 1.5).exp() * &start);
        for policy in policies(1e-9) {
            let mut graph = looped(cycle, policy, &[]);
            for agent in 0..4 {
                let equations = (0..n).fold(Equations::default(), |equations, state| {
                    let (name, terms) = (
                        format!("x{state}"),
                        (0..n).map(|column| format!("{:?} * x{column}", matrix[(state, column)])),
                    );
                    if owners[state] == agent {
                        return equations.state(name, start[state], terms.collect::<Vec<_>>().join(" + "));
                    }
                    graph.link(Link::new(format!("a{}.{name}", owners[state]), format!("a{agent}.{name}")));
                    equations.input(name, 0.0)
                });
                graph.agent(format!("a{agent}"), ode(equations));
            }
            let mut simulation = graph.build().unwrap();
            for state in 0..n {
                let [got] = at(&mut simulation, 1.5, [&format!("a{}.x{state}", owners[state])]);
                assert!(
                    (got - exact[state]).abs() < 1e-7 * (1.0 + exact.amax()),
                    "seed {seed}, {policy:?}: {got} is not {}",
                    exact[state]
                );
            }
        }
    }
}

/// `y` is this formula of itself, by way of `copy`, and `area` integrates it.
fn algebraic(policy: Loops, formula: &str) -> Simulation {
    let mut graph = looped("0.5", policy, &[("f.y", "copy.value"), ("copy.value", "f.u"), ("f.y", "sum.u")]);
    graph.agent("f", ode(Equations::default().input("u", 0.0).output("y", formula)));
    graph.agent("copy", spam_agents::Variable::new(0.0));
    graph.agent("sum", ode(Equations::default().input("u", 0.0).state("area", 0.0, "u")));
    graph.build().unwrap()
}

#[test]
fn algebraic_loops_are_solved_at_any_gain_and_scale_inside_cycles_too() {
    for policy in policies(1e-9) {
        for (gain, scale) in [(0.5f64, 1.0), (0.999, 1.0), (2.0, 1e12), (-1e6, 1.0), (40.0, 1e-3)] {
            let (mut simulation, size) =
                (algebraic(policy, &format!("{gain:?} * u + {scale:?} * exp(t)")), scale / (1.0 - gain));
            assert_within(
                1e-7 * (1.0 + size.abs()),
                at(&mut simulation, 1.0, ["f.y", "sum.area"]),
                [size * exp(1.0), size * (exp(1.0) - 1.0)],
            );
        }
        // The solution of u³ + u = s³ + s is s.
        assert_within(
            1e-7,
            at(&mut algebraic(policy, "(2 + t)^3 + 2 + t - u^3"), 1.0, ["f.y", "sum.area"]),
            [3.0, 2.5],
        );
    }
}

#[test]
fn a_gain_so_large_that_rounding_shows_is_solved_to_that_rounding() {
    let mut simulation = algebraic(policies(1e-9)[1], "1e8 * (exp(t) - u)");
    assert_within(1e8 * 7e-15, at(&mut simulation, 0.5, ["f.y", "sum.area"]), [exp(0.5), exp(0.5) - 1.0]);
}

#[test]
fn a_loop_with_no_solution_or_no_single_one_fails_by_name() {
    for formula in ["u + 1", "u", "u^2 + 1", "u^2 + t / 2"] {
        let error = algebraic(policies(1e-9)[1], formula).advance_to(seconds(1.0)).unwrap_err().to_string();
        assert!(error.contains("loop") && error.contains("f.y → copy.value"), "{error}");
    }
}

#[test]
fn a_member_that_fails_in_a_trial_pass_only_shortens_the_sub_cycle() {
    // x' = −√x from 1 is (1 − t/2)². With a held guess, a long first pass takes x below zero.
    let mut graph = looped("1.8", policies(1e-9)[1], &[("a.root", "a.u")]);
    graph.agent("a", ode(Equations::default().input("u", 0.0).state("x", 1.0, "-u").output("root", "sqrt(x)")));
    assert_within(1e-8, at(&mut graph.build().unwrap(), 1.8, ["a.x"]), [0.01]);
}

#[test]
fn a_delay_equation_is_exact_at_any_cycle_length() {
    for (cycle, policy) in
        [("1", Loops::Refuse), ("0.3", Loops::Refuse), ("3", policies(1e-9)[0]), ("1.7", policies(1e-9)[1])]
    {
        let mut graph = looped(cycle, policy, &[]);
        graph.agent("a", ode(Equations::default().input("past", 0.0).state("x", 1.0, "-past")));
        graph.link(Link::new("a.x", "a.past").delay(seconds(1.0)));
        // By the method of steps, x(3) = 1 − 3 + 2²/2 − 1³/6.
        assert_within(1e-9, at(&mut graph.build().unwrap(), 3.0, ["a.x"]), [-1.0 / 6.0]);
    }
}

#[test]
fn members_with_grids_of_their_own_sample_each_other_exactly() {
    let (mut x, mut u) = (1.0, 0.0);
    for millisecond in 0..990 {
        u = if millisecond % 70 == 0 { -2.0 * x } else { u };
        x += 0.001 * u;
    }
    for (cycle, policy) in ["1", "0.013"].into_iter().zip(policies(1e-6)) {
        let mut graph = looped(cycle, policy, &[("plant.x", "control.y"), ("control.u", "plant.u")]);
        graph.agent(
            "plant",
            Ode::new(
                &Equations::default().input("u", 0.0).state("x", 1.0, "u"),
                OdeSolver::euler("0.01".parse().unwrap()),
            ),
        );
        graph.agent(
            "control",
            Discrete::new(&Equations::default().input("y", 0.0).output("u", "-2 * y"), "0.07".parse().unwrap()),
        );
        assert_within(1e-13, at(&mut graph.build().unwrap(), 0.99, ["plant.x"]), [x]);
    }
}

#[test]
fn any_agent_can_be_a_member_and_a_snapshot_holds_the_loop_s_stride() {
    let swing = || DoublePendulum::default().angles([1.0, 0.5]).tolerance(1e-11);
    let mut damped = base_graph("1");
    damped.agent("p", swing().damping(0.3));
    let expected = at(&mut damped.build().unwrap(), 2.0, ["p.angle1", "p.angle2"]);
    for policy in policies(1e-9) {
        let mut graph = looped("0.5", policy, &[]);
        graph.agent("p", swing());
        for (to, map) in [("p.torque1", "-0.3 * x[2]"), ("p.torque2", "-0.3 * (x[3] - x[2])")] {
            graph.link(Link::new("p.state", to).map(Formula::parse(map, &["x"]).unwrap()));
        }
        let mut simulation = graph.build().unwrap();
        simulation.advance_to(seconds(1.0)).unwrap();
        let checkpoint = simulation.save().unwrap();
        let got = at(&mut simulation, 2.0, ["p.angle1", "p.angle2"]);
        assert_within(1e-7, got, expected);
        simulation.restore(&simulation.read_checkpoint(&checkpoint).unwrap()).unwrap();
        assert_eq!(at(&mut simulation, 2.0, ["p.angle1", "p.angle2"]), got);
    }
}

#[test]
fn a_jump_inside_a_cycle_or_on_its_edge_is_met_on_time() {
    for (cycle, policy) in ["0.25", "0.4"].into_iter().flat_map(|cycle| policies(1e-9).map(|policy| (cycle, policy))) {
        let mut graph = looped(cycle, policy, &[("a.x", "a.y"), ("step.value", "a.u")]);
        graph.agent("a", ode(Equations::default().input("u", 0.0).input("y", 0.0).state("x", 0.0, "20 * (u - y)")));
        graph.agent("step", Keyframes::new([(seconds(0.5), 0.0), (seconds(0.5), 1.0)]));
        assert_within(1e-8, at(&mut graph.build().unwrap(), 0.6, ["a.x"]), [1.0 - exp(-2.0)]);
    }
}

#[test]
fn a_member_s_own_kink_after_a_long_calm_reaches_the_others_on_time() {
    for policy in policies(1e-9) {
        let mut graph = looped("1", policy, &[("a.y", "b.u"), ("b.area", "a.u")]);
        graph.agent(
            "a",
            ode(Equations::default().input("u", 0.0).state("x", 0.0, "1 + 0 * u").output("y", "max(0, x - 0.3)")),
        );
        graph.agent("b", ode(Equations::default().input("u", 0.0).state("area", 0.0, "u")));
        assert_within(1e-7, at(&mut graph.build().unwrap(), 1.0, ["b.area"]), [0.245]);
    }
}

#[test]
fn an_algebraic_loop_starts_from_the_declared_inputs() {
    // A battery of 12 V and 0.1 Ω under a load of 20 W. From zero, the load's current would be infinite.
    let mut graph = looped("1", policies(1e-10)[1], &[("battery.v", "load.v"), ("load.i", "battery.i")]);
    graph.agent("battery", ode(Equations::default().input("i", 0.0).output("v", "12 - 0.1 * i")));
    graph.agent("load", ode(Equations::default().input("v", 12.0).output("i", "20 / v")));
    assert_within(1e-8, at(&mut graph.build().unwrap(), 1.0, ["battery.v"]), [6.0 + 34f64.sqrt()]);
}

/// It steps with the cycle, holds its input, and cannot rewind.
#[derive(Default)]
struct Plain(f64, f64);

impl Agent for Plain {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |plain| &mut plain.0);
        d.output("x", |plain| &mut plain.1);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.1 += (1.0 - self.0) * step.seconds();
        Ok(())
    }
}

#[test]
fn a_member_that_holds_its_inputs_is_named_and_held_to_the_tolerance() {
    let build = |policy| {
        let mut graph = looped("1", policy, &[("plain.x", "plain.u")]);
        graph.agent("plain", Plain::default());
        graph.build()
    };
    assert!(build(policies(1e-4)[1]).unwrap_err().to_string().contains("`plain` is in a loop and cannot rewind"));
    let mut simulation = build(policies(1e-4)[0]).unwrap();
    assert!(
        simulation
            .findings()
            .iter()
            .any(|finding| finding.message().contains("`plain` is in a loop and holds its inputs"))
    );
    assert_within(1e-4, at(&mut simulation, 2.0, ["plain.x"]), [1.0 - exp(-2.0)]);
    let stuck = build(policies(1e-12)[0]).unwrap().advance_to(seconds(1.0)).unwrap_err().to_string();
    assert!(stuck.contains("the loop plain.x → plain.u") && stuck.contains("sub-cycles stay"), "{stuck}");
}

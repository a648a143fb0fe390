//! The dynamics, against published values and a plain model.

use libm::{cos, sin};
use spam_agents::{DoublePendulum, Keyframes, Variable};
use spam_core::{Link, Outsider, Value};

use crate::*;

const STATE: [&str; 4] = ["p.angle1", "p.angle2", "p.velocity1", "p.velocity2"];

fn chaotic() -> DoublePendulum {
    DoublePendulum::default().angles([2.0, 2.5]).tolerance(1e-11)
}

fn simulate(cycle: &str, pendulum: DoublePendulum, links: &[Link]) -> Simulation {
    let mut graph = base_graph(cycle);
    graph.agent("p", pendulum);
    links.iter().for_each(|link| _ = graph.link(link.clone()));
    graph.build().unwrap()
}

#[test]
fn the_free_pendulum_meets_a_40_digit_solution_at_any_cycle_length() {
    let exact = [8.191_078_459_414_503, 0.015_016_920_586_249_179, 2.561_275_215_857_095_5, 5.931_712_937_022_135];
    for cycle in ["5", "1", "1/60", "0.001"] {
        assert_within(1e-6, at(&mut simulate(cycle, chaotic(), &[]), 5.0, STATE), exact);
    }
}

#[test]
fn the_free_pendulum_keeps_its_energy() {
    let first = -9.81 * (2.0 * cos(2.0) + cos(2.5));
    for cycle in ["1", "1/60"] {
        let mut simulation = simulate(cycle, chaotic(), &[]);
        (0..=100)
            .for_each(|second| assert_within(1e-7 * first, at(&mut simulation, second.into(), ["p.energy"]), [first]));
    }
}

/// The plain model: Newton's law for each bob, projected on its two ways to move.
#[derive(Clone, Copy, Default)]
struct Plain {
    torques: [f64; 2],
    forces: [[f64; 2]; 2],
    accelerations: [Option<f64>; 2],
}

const MASSES: [f64; 2] = [1.5, 0.7];
const LENGTHS: [f64; 2] = [0.8, 1.3];
const DAMPING: f64 = 0.2;
const START: [f64; 4] = [0.3, -0.5, 0.4, 1.0];

fn uneven() -> DoublePendulum {
    chaotic()
        .masses(MASSES)
        .lengths(LENGTHS)
        .gravity(3.7)
        .damping(DAMPING)
        .angles([START[0], START[1]])
        .velocities([START[2], START[3]])
}

impl Plain {
    /// The torque that each arm lacks for these accelerations.
    fn unbalanced(&self, [a1, a2, w1, w2]: [f64; 4], alphas: [f64; 2]) -> [f64; 2] {
        let arm = |angle: f64, w: f64, alpha: f64, l: f64| {
            [l * (alpha * cos(angle) - w * w * sin(angle)), l * (alpha * sin(angle) + w * w * cos(angle))]
        };
        let (upper, lower) = (arm(a1, w1, alphas[0], LENGTHS[0]), arm(a2, w2, alphas[1], LENGTHS[1]));
        let needed = |bob: usize, [x, y]: [f64; 2]| {
            [MASSES[bob] * x - self.forces[bob][0], MASSES[bob] * (y + 3.7) - self.forces[bob][1]]
        };
        let (first, second) = (needed(0, upper), needed(1, [upper[0] + lower[0], upper[1] + lower[1]]));
        let (shoulder, elbow) = (self.torques[0] - DAMPING * w1, self.torques[1] - DAMPING * (w2 - w1));
        let along = |angle: f64, [x, y]: [f64; 2]| x * cos(angle) + y * sin(angle);
        [LENGTHS[0] * (along(a1, first) + along(a1, second)) - shoulder + elbow, LENGTHS[1] * along(a2, second) - elbow]
    }

    fn rate(&self, state: [f64; 4]) -> [f64; 4] {
        // That is linear in the accelerations, so Gauss–Seidel sweeps find its zero.
        let mut alphas = self.accelerations.map(Option::unwrap_or_default);
        for arm in (0..80).map(|sweep| sweep % 2).filter(|&arm| self.accelerations[arm].is_none()) {
            let mut more = alphas;
            more[arm] += 1.0;
            let (here, there) = (self.unbalanced(state, alphas)[arm], self.unbalanced(state, more)[arm]);
            alphas[arm] -= here / (there - here);
        }
        [state[2], state[3], alphas[0], alphas[1]]
    }
}

/// Classical Runge–Kutta, in steps of a millisecond.
fn integrate(mut y: [f64; 4], from: f64, to: f64, model: impl Fn(f64) -> Plain) -> [f64; 4] {
    const H: f64 = 1e-3;
    for t in (0..((to - from) / H).round() as u32).map(|index| from + f64::from(index) * H) {
        let stage =
            |share: f64, k: [f64; 4]| model(t + share * H).rate(std::array::from_fn(|i| y[i] + share * H * k[i]));
        let k1 = stage(0.0, [0.0; 4]);
        let k2 = stage(0.5, k1);
        let k3 = stage(0.5, k2);
        let k4 = stage(1.0, k3);
        y = std::array::from_fn(|i| y[i] + H / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]));
    }
    y
}

/// Links that are open for the first 1.3 s must do what `model` does, and then let the pendulum swing on.
fn assert_like(links: &[(&str, &str)], model: impl Fn(f64) -> Plain) {
    let links: Vec<_> = links.iter().map(|(to, formula)| timed(to, formula).during(window(0.0, 1.3))).collect();
    let midway = integrate(START, 0.0, 1.0, &model);
    let end = integrate(integrate(midway, 1.0, 1.3, &model), 1.3, 2.0, |_| Plain::default());
    for cycle in ["1", "1/60"] {
        let mut simulation = simulate(cycle, uneven(), &links);
        assert_within(1e-8, at(&mut simulation, 1.0, STATE), midway);
        let [.., upper, lower] = model(1.0).rate(midway);
        assert_within(1e-5, at(&mut simulation, 1.0, ["p.acceleration1", "p.acceleration2"]), [upper, lower]);
        assert_within(1e-8, at(&mut simulation, 2.0, STATE), end);
    }
}

#[test]
fn torques_and_forces_act_and_fall_back_to_zero() {
    let links =
        [("p.torque1", "sin(5 * t)"), ("p.torque2", "0.5"), ("p.force1", "[t, -1]"), ("p.force2", "[0.3, t^2]")];
    assert_like(&links, |t| Plain {
        torques: [sin(5.0 * t), 0.5],
        forces: [[t, -1.0], [0.3, t * t]],
        ..Plain::default()
    });
}

#[test]
fn an_arm_follows_a_written_angle_velocity_or_acceleration_and_the_other_feels_it() {
    for (arm, n) in [(0, 1), (1, 2)] {
        let (angle, speed) = (START[arm], START[2 + arm]);
        let courses = [
            (format!("p.angle{n}"), format!("{angle} + {speed} * sin(4 * t) / 4")),
            (format!("p.velocity{n}"), format!("{speed} * cos(4 * t)")),
            (format!("p.acceleration{n}"), format!("-4 * {speed} * sin(4 * t)")),
        ];
        for (to, formula) in courses {
            let accelerations =
                |t: f64| std::array::from_fn(|index| (index == arm).then(|| -4.0 * speed * sin(4.0 * t)));
            assert_like(&[(&to, &formula)], |t| Plain { accelerations: accelerations(t), ..Plain::default() });
        }
    }
}

/// Weightless and at rest, with the upper arm on these keys.
fn keyed(cycle: &str, keys: &[(f64, f64)]) -> Simulation {
    let mut graph = base_graph(cycle);
    graph.agent("p", chaotic().gravity(0.0).angles([0.0, 0.5]));
    graph.agent("k", Keyframes::new(keys.iter().map(|&(time, angle)| (seconds(time), angle))));
    graph.link(Link::new("k.value", "p.angle1").during(window(0.0, 0.9)));
    graph.build().unwrap()
}

#[test]
fn a_jump_in_a_written_angle_gives_no_impulse_even_if_nobody_marks_it() {
    for cycle in ["1", "0.1"] {
        assert_within(1e-12, at(&mut keyed(cycle, &[(0.3, 0.0), (0.3, 1.0)]), 2.0, STATE), [1.0, 0.5, 0.0, 0.0]);
        let mut unmarked =
            simulate(cycle, chaotic().gravity(0.0).angles([0.0, 0.5]), &[timed("p.angle1", "if(t < 0.333, 0, 1)")]);
        assert_within(1e-12, at(&mut unmarked, 2.0, STATE), [1.0, 0.5, 0.0, 0.0]);
    }
}

#[test]
fn at_a_corner_the_free_arm_keeps_its_momentum() {
    // With unit masses and lengths, that momentum is ω₂ + ω₁ cos(θ₁ − θ₂).
    let expected = [0.0, 0.5, 2.0, -2.0 * cos(0.5)];
    assert_within(1e-4, at(&mut keyed("1", &[(0.3, 0.0), (1.3, 2.0)]), 0.30001, STATE), expected);
    let kick = [timed("p.velocity1", "2").during(window(1.0, 2.0))];
    assert_within(
        1e-12,
        at(&mut simulate("1", chaotic().gravity(0.0).angles([0.0, 0.5]), &kick), 1.0, STATE),
        expected,
    );
}

/// Both angles, both velocities and the energy, as `state` and `energy` have them.
fn state_and_energy(simulation: &mut Simulation, [state, energy]: [&str; 2]) -> [f64; 5] {
    let [a1, a2, w1, w2]: [f64; 4] = simulation.get(state).unwrap();
    [a1, a2, w1, w2, simulation.get(energy).unwrap()]
}

/// A state of [`uneven`] with its energy, from the speed and the height of each bob.
fn with_energy([a1, a2, w1, w2]: [f64; 4]) -> [f64; 5] {
    let ([m1, m2], [l1, l2]) = (MASSES, LENGTHS);
    let [x, y] = [l1 * w1 * cos(a1) + l2 * w2 * cos(a2), l1 * w1 * sin(a1) + l2 * w2 * sin(a2)];
    let kinetic = (m1 * l1 * l1 * w1 * w1 + m2 * (x * x + y * y)) / 2.0;
    [a1, a2, w1, w2, kinetic - 3.7 * (m1 * l1 * cos(a1) + m2 * (l1 * cos(a1) + l2 * cos(a2)))]
}

#[test]
fn a_write_that_does_not_count_shows_in_neither_state_nor_energy() {
    for (arm, n) in [(0, 1), (1, 2)] {
        let (angle, speed) = (START[arm], START[2 + arm]);
        let model = |t: f64| Plain {
            accelerations: std::array::from_fn(|index| (index == arm).then(|| -4.0 * speed * sin(4.0 * t))),
            ..Plain::default()
        };
        let exact = |time| with_energy(integrate(START, 0.0, time, model));
        let (by_angle, by_velocity) = (format!("{angle} + {speed} * sin(4 * t) / 4"), format!("{speed} * cos(4 * t)"));
        for (driven, formula, ignored) in [
            ("angle", &by_angle, &["velocity"][..]),
            ("angle", &by_angle, &["acceleration"]),
            ("angle", &by_angle, &["velocity", "acceleration"]),
            ("velocity", &by_velocity, &["acceleration"]),
        ] {
            let mut graph = base_graph("0.5");
            graph.agent("p", uneven());
            graph.link(timed(&format!("p.{driven}{n}"), formula));
            for name in ignored {
                graph.link(timed(&format!("p.{name}{n}"), "50 + t"));
            }
            // A delay of part of a cycle reads the courses between settled instants.
            graph.agent("state", Variable::new([0.0; 4]));
            graph.agent("energy", Variable::new(0.0));
            graph.link(Link::new("p.state", "state.value").delay(seconds(0.2)));
            graph.link(Link::new("p.energy", "energy.value").delay(seconds(0.2)));
            let mut simulation = graph.build().unwrap();
            for time in [0.0, 1.0] {
                simulation.advance_to(seconds(time)).unwrap();
                assert_within(1e-7, state_and_energy(&mut simulation, ["p.state", "p.energy"]), exact(time));
            }
            assert_within(1e-7, state_and_energy(&mut simulation, ["state.value", "energy.value"]), exact(0.8));
        }
    }
}

#[test]
fn a_velocity_that_an_angle_outranks_in_the_same_instant_leaves_no_trace() {
    let mut simulation = simulate("1", uneven(), &[]);
    let [angle, velocity] = ["p.angle1", "p.velocity1"].map(|name| simulation.handle::<f64>(name).unwrap());
    simulation.write(velocity, 50.0).unwrap();
    assert_eq!(state_and_energy(&mut simulation, ["p.state", "p.energy"])[2], 50.0);
    simulation.release(&Outsider::Application, velocity).unwrap();
    simulation.write(angle, START[0]).unwrap();
    assert_within(1e-12, state_and_energy(&mut simulation, ["p.state", "p.energy"]), with_energy(START));
}

#[test]
fn its_bits_do_not_depend_on_which_outputs_are_traced() {
    let outputs = ["angle1", "angle2", "velocity1", "velocity2", "acceleration1", "acceleration2", "energy", "state"];
    let run = |drive: &Option<Link>, traced: &[&str]| {
        let mut graph = base_graph("0.25");
        graph.agent("p", uneven());
        drive.iter().for_each(|link| _ = graph.link(link.clone()));
        for &name in traced {
            graph.agent(name, if name == "state" { Variable::new([0.0; 4]) } else { Variable::new(0.0) });
            graph.link(Link::new(format!("p.{name}"), format!("{name}.value")).delay(seconds(0.1)));
        }
        let (mut simulation, mut bits) = (graph.build().unwrap(), Vec::new());
        for _ in 0..12 {
            simulation.cycle().unwrap();
            for name in outputs.into_iter().chain(["step_size"]) {
                let value: Value = simulation.get(&format!("p.{name}")).unwrap();
                bits.extend(value.components().iter().map(|real| real.to_bits()));
            }
        }
        bits
    };
    let drives = ["p.torque1", "p.angle1", "p.velocity2", "p.acceleration1"]
        .map(|to| Some(timed(to, "sin(3 * t)").during(window(0.4, 1.6))));
    for drive in [None].iter().chain(&drives) {
        let untraced = run(drive, &[]);
        for traced in outputs.chunks(1).chain([&outputs[..]]) {
            assert!(run(drive, traced) == untraced, "{traced:?} with {drive:?}");
        }
    }
}

#[test]
fn one_pendulum_reads_another_s_dense_output() {
    let run = |cycle| {
        let mut graph = base_graph(cycle);
        graph.agent("leader", chaotic());
        graph.agent("p", uneven());
        graph.link(Link::new("leader.angle2", "p.angle1"));
        graph.link(Link::new("leader.acceleration1", "p.torque2").map(spam_core::map_fn(|x: f64| x)));
        at(&mut graph.build().unwrap(), 2.0, STATE)
    };
    assert_within(1e-6, run("2"), run("0.001"));
}

#[test]
fn a_checkpoint_taken_in_mid_swing_goes_on_with_the_same_bits() {
    let links = [timed("p.angle1", "sin(t)").during(window(0.0, 1.5))];
    let (mut first, mut second) = (simulate("0.1", uneven(), &links), simulate("0.1", uneven(), &links));
    first.advance_to(seconds(1.0)).unwrap();
    second.restore(&second.read_checkpoint(&first.save().unwrap()).unwrap()).unwrap();
    assert_eq!(at(&mut first, 3.0, STATE), at(&mut second, 3.0, STATE));
}

#[test]
fn a_step_that_collapses_ends_the_run_by_name() {
    for torque in ["1e12", "1e300"] {
        let error = simulate("1", chaotic(), &[timed("p.torque1", torque).during(window(1.5, 9.0))])
            .advance_to(seconds(9.0))
            .unwrap_err();
        assert!(error.to_string().starts_with("agent `p` failed at 1.5"), "{error}");
    }
}

#[test]
fn a_steady_cycle_allocates_nothing() {
    let mut simulation = simulate("1/60", uneven(), &[timed("p.angle1", "sin(t)"), timed("p.force2", "[1, t]")]);
    simulation.advance_to(seconds(1.0)).unwrap();
    let end = seconds(10.0);
    assert_eq!(allocation_counter::measure(|| simulation.advance_to(end).unwrap()).count_total, 0);
}

#[test]
fn a_written_angle_has_its_speed_a_year_into_the_run() {
    let year = 31_536_000.0;
    let mut graph = Graph::new(Clock::new("1/60".parse().unwrap()).starting_at(seconds(year)));
    graph.agent("any", Variable::new(0.0));
    graph.agent("p", chaotic());
    graph.link(timed("p.angle1", "sin(t - 31536000)"));
    assert_within(1e-4, at(&mut graph.build().unwrap(), year + 1.0, ["p.velocity1"]), [cos(1.0)]);
}

#[test]
fn an_arm_is_let_go_where_its_writer_s_weight_reaches_zero() {
    let run = |cycle, link: Link, weight| {
        let mut graph = base_graph(cycle);
        graph.agent("p", uneven());
        graph.link(link.named("lead"));
        graph.link(timed("lead.weight", weight));
        graph.steward("p.angle1", spam_core::Resolve::Blend);
        at(&mut graph.build().unwrap(), 1.0, STATE)
    };
    let gated = run("0.1", timed("p.angle1", "t").during(window(0.0, 0.55)), "1");
    assert_within(1e-8, run("1", timed("p.angle1", "t"), "max(0, 0.55 - t)"), gated);
}

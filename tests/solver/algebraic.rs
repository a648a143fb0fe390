//! Algebraic loops converge through kinks at any gain, whoever is in them.

use super::*;

/// An element `y = f(u)`, with `u = sin(t) − y`, between agents of each kind: equations, variables, and a nested scene that shows
/// no equations.
fn loops(element: &str) -> [Folder; 3] {
    let ode = format!(r#"Ode(inputs: {{"x": 0}}, outputs: {{"y": "{element}"}})"#);
    let scene = |agents: &str, links: &str, recorded: &str| {
        Folder::with(format!(
            r#"Scene(clock: (stop: 7, step: 0.25), agents: {{{agents}}}, links: [{links}], record: ["{recorded}"])"#
        ))
    };
    let back = |from: &str, to: &str| format!(r#"(from: "{from}", to: "{to}", map: "sin(t) - x")"#);
    let through = format!(r#"{}, (from: "u.value", to: "y.value", map: "{element}")"#, back("y.value", "u.value"));
    let boxed = scene(r#""box": Scene(file: "box.ron", offset: -1)"#, &back("box.f.y", "box.f.x"), "box.f.y");
    boxed.write("box.ron", format!(r#"Scene(clock: (step: 0.25), agents: {{"f": {ode}}})"#));
    [
        scene(&format!(r#""f": {ode}"#), &back("f.y", "f.x"), "f.y"),
        scene(r#""u": Variable(), "y": Variable()"#, &through, "y.value"),
        boxed,
    ]
}

#[track_caller]
fn assert_solves(gain: f64, element: &str, truth: impl Fn(f64) -> f64) {
    // Where the equations are hidden, the gain amplifies the last bit of a guess.
    for (folder, noise) in loops(element).into_iter().zip([0.0, 1e-14 * gain, 1e-14 * gain]) {
        println!("{}", folder.read("scene.ron"));
        assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-7 + noise, |t| [truth(libm::sin(t))]);
    }
}

const GAINS: [f64; 4] = [0.7, 30.0, 1e5, 1e9];

#[test]
fn through_a_clamp() {
    for gain in GAINS {
        assert_solves(gain, &format!("clamp({gain} * x, -0.3, 0.4)"), |input| {
            (input * gain / (1.0 + gain)).clamp(-0.3, 0.4)
        });
    }
}

#[test]
fn through_a_dead_zone() {
    for gain in GAINS {
        assert_solves(gain, &format!("{gain} * (x - clamp(x, -0.5, 0.5))"), |input| {
            (input - input.clamp(-0.5, 0.5)) * gain / (1.0 + gain)
        });
    }
}

#[test]
fn through_a_square_root() {
    for gain in [0.01, 1.0, 1e3] {
        let flow =
            |drop: f64| drop.signum() * 2.0 * drop.abs() / (1.0 + (1.0 + 4.0 * drop.abs() / (gain * gain)).sqrt());
        assert_solves(gain, &format!("{gain} * sign(x) * sqrt(abs(x))"), flow);
    }
}

#[test]
fn a_ring_of_300() {
    let agents: String =
        (0..300).map(|n| format!(r#""a{n}": Ode(inputs: {{"u": 0}}, outputs: {{"y": "t - 2 * u"}}),"#)).collect();
    let links: String = (0..300).map(|n| format!(r#"(from: "a{n}.y", to: "a{}.u"),"#, (n + 1) % 300)).collect();
    let scene =
        format!(r#"Scene(clock: (stop: 3, step: 1), agents: {{{agents}}}, links: [{links}], record: ["a7.y"])"#);
    assert_follow(&quiet_rows(run(&scene, &[])), 1e-12, |t| [t / 3.0]);
}

#[test]
fn a_valve_in_a_loop_starts_from_rest_and_reverses() {
    // The supply is the one for which the flow is `sin(t)`.
    for size in [1.0, 1e5] {
        for back_pressure in ["FLOW", "FLOW * abs(FLOW)"] {
            let [pressure, truth] = ["q", "sin(t)"].map(|flow| back_pressure.replace("FLOW", flow));
            let supply = format!("{size} * (sin(t) * abs(sin(t)) + {truth} + 1 - cos(t))");
            let folder = Folder::with(format!(
                r#"Scene(
                    clock: (stop: 10, step: 1),
                    agents: {{
                        "valve": Ode(inputs: {{"p": 0}}, outputs: {{"drop": "{supply} - p", "q": "sign(drop) * sqrt(abs(drop) / {size})"}}),
                        "tank": Ode(inputs: {{"q": 0}}, states: {{"volume": (rate: "q")}}, outputs: {{"p": "{size} * ({pressure} + volume)"}}),
                    }},
                    links: [(from: "valve.q", to: "tank.q"), (from: "tank.p", to: "valve.p")],
                    record: ["tank.volume"],
                )"#
            ));
            assert_solved(&folder, &[10.0, 0.1], 1e-6, |t| [1.0 - libm::cos(t)]);
        }
    }
}

#[test]
fn a_first_guess_that_divides_by_zero_is_no_solution() {
    // Colebrook's equation for the friction factor of a pipe.
    let factor = |f: f64| libm::pow(2.0 * libm::log10(1e-4 / 3.7 + 2.51 / (1e5 * f.sqrt())), -2.0);
    let scene = r#"Scene(
        clock: (stop: 1, step: 1),
        agents: {"pipe": Ode(inputs: {"f": 0}, outputs: {"y": "1 / (-2 * log10(1e-4 / 3.7 + 2.51 / (1e5 * sqrt(f))))^2"})},
        links: [(from: "pipe.y", to: "pipe.f")],
        record: ["pipe.y"],
    )"#;
    assert_follow(&quiet_rows(run(scene, &[])), 1e-12, |_| [(0..100).fold(0.02, |f, _| factor(f))]);
}

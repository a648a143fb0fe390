//! Stiff equations. The end values are those published with Hairer and Wanner's test set and with that of Bari.

use super::*;

/// The states, each with its start and its rate, as one agent and with an agent for each. They are recorded in their order.
fn whole_and_split(stop: f64, states: &[(&str, f64, &str)]) -> [Folder; 2] {
    let state = |&(name, start, rate): &(&str, f64, &str)| format!(r#""{name}": (start: {start}, rate: "{rate}")"#);
    let names: Vec<_> = states.iter().map(|it| it.0).collect();
    let whole = ode(stop, &format!("states: {{{}}}", states.iter().map(state).collect::<Vec<_>>().join(", ")), &names);
    let (mut agents, mut links) = (String::new(), String::new());
    for own in states {
        let others = names.iter().filter(|&&other| other != own.0 && own.2.contains(other));
        let inputs: String = others.clone().map(|other| format!(r#""{other}": 0, "#)).collect();
        agents += &format!(r#""{}": Ode(inputs: {{{inputs}}}, states: {{{}}}),"#, own.0, state(own));
        links.extend(others.map(|other| format!(r#"(from: "{other}.{other}", to: "{}.{other}"),"#, own.0)));
    }
    let record: Vec<_> = names.iter().map(|name| format!("{name}.{name}")).collect();
    let split = format!(
        "Scene(clock: (stop: {stop}, step: {}), agents: {{{agents}}}, links: [{links}], record: {record:?})",
        stop / 8.0
    );
    [whole, Folder::with(split)]
}

#[track_caller]
fn assert_published(stop: f64, states: &[(&str, f64, &str)], truth: &[f64]) {
    for folder in whole_and_split(stop, states) {
        assert_ends_relatively(run_in(&folder, &[]), 1e-6, truth);
        let [explicit, implicit] = steps(&folder, &[]);
        assert!(implicit > 0 && explicit + implicit < 5000, "{explicit} and {implicit} steps");
    }
}

#[test]
fn hires() {
    let states = [
        ("y1", 1.0, "-1.71 * y1 + 0.43 * y2 + 8.32 * y3 + 0.0007"),
        ("y2", 0.0, "1.71 * y1 - 8.75 * y2"),
        ("y3", 0.0, "-10.03 * y3 + 0.43 * y4 + 0.035 * y5"),
        ("y4", 0.0, "8.32 * y2 + 1.71 * y3 - 1.12 * y4"),
        ("y5", 0.0, "-1.745 * y5 + 0.43 * y6 + 0.43 * y7"),
        ("y6", 0.0, "-280 * y6 * y8 + 0.69 * y4 + 1.71 * y5 - 0.43 * y6 + 0.69 * y7"),
        ("y7", 0.0, "280 * y6 * y8 - 1.81 * y7"),
        ("y8", 0.0057, "-280 * y6 * y8 + 1.81 * y7"),
    ];
    let truth = [
        7.371312573e-4,
        1.442485726e-4,
        5.888729741e-5,
        1.175651343e-3,
        2.386356199e-3,
        6.238968253e-3,
        2.849998395e-3,
        2.850001605e-3,
    ];
    assert_published(321.8122, &states, &truth);
}

#[test]
fn the_oregonator() {
    let states = [
        ("y1", 1.0, "77.27 * (y2 + y1 * (1 - 8.375e-6 * y1 - y2))"),
        ("y2", 2.0, "(y3 - (1 + y1) * y2) / 77.27"),
        ("y3", 3.0, "0.161 * (y1 - y3)"),
    ];
    assert_published(360.0, &states, &[1.000814870318523, 1228.178521549917, 132.0554942846706]);
}

#[test]
fn robertson_s_kinetics() {
    let states = [
        ("y1", 1.0, "-0.04 * y1 + 1e4 * y2 * y3"),
        ("y2", 0.0, "0.04 * y1 - 1e4 * y2 * y3 - 3e7 * y2^2"),
        ("y3", 0.0, "3e7 * y2^2"),
    ];
    assert_published(1e11, &states, &[2.083340149701255e-8, 8.333360770334713e-14, 0.999999979166505]);
}

#[test]
fn van_der_pol_s_oscillator() {
    assert_published(
        2.0,
        &[("y1", 2.0, "y2"), ("y2", 0.0, "((1 - y1^2) * y2 - y1) / 1e-6")],
        &[1.706167732170483, -0.8928097010247975],
    );
}

#[test]
fn the_brusselator_with_diffusion_in_500_cells() {
    let (count, mut states) = (500, String::new());
    for cell in 1..=count {
        let at = |kind: char, edge: &str, cell: i32| {
            if (1..=count).contains(&cell) { format!("{kind}{cell}") } else { edge.into() }
        };
        let spread = |kind, edge| {
            format!("c * ({} - 2 * {kind}{cell} + {})", at(kind, edge, cell - 1), at(kind, edge, cell + 1))
        };
        let start = 1.0 + 0.5 * libm::sin(std::f64::consts::TAU * f64::from(cell) / 501.0);
        states += &format!(
            r#""u{cell}": (start: {start}, rate: "1 + u{cell}^2 * v{cell} - 4 * u{cell} + {}"),"#,
            spread('u', "1")
        );
        states +=
            &format!(r#""v{cell}": (start: 3, rate: "3 * u{cell} - u{cell}^2 * v{cell} + {}"),"#, spread('v', "3"));
    }
    let folder =
        ode(10.0, &format!(r#"params: {{"c": {}}}, states: {{{states}}}"#, 0.02 * 501.0 * 501.0), &["u1", "v4", "u8"]);
    assert_ends_relatively(run_in(&folder, &[]), 1e-7, &[0.9949197002317599, 3.0213845767604077, 0.9594350193986054]);
}

/// The state follows `sin(t)` at any `pull`, which is strong only from 10 s to 20 s.
const STIFF_FOR_A_WHILE: &str =
    r#"states: {"x": (rate: "cos(t) - pull * (x - sin(t))")}, outputs: {"pull": "if(t > 10 && t < 20, 1e7, 0.1)"}"#;

#[test]
fn the_method_changes_both_ways() {
    let folder = ode(20.0, STIFF_FOR_A_WHILE, &["x"]);
    assert_solved(&folder, &[0.5, 20.0], 1e-8, |t| [libm::sin(t)]);
    let [before, during, after] = [10, 20, 1000].map(|stop| steps(&folder, &[&format!("clock.stop={stop}")]));
    assert!(before[1] == 0 && during[1] > 0 && during[0] < before[0] + 200, "{before:?}, {during:?}");
    assert!(after[0] > during[0] + 500 && after[1] < during[1] + 100, "{during:?}, {after:?}");
}

#[test]
fn a_method_that_is_named_is_the_only_one() {
    let folder = ode(5.0, STIFF_FOR_A_WHILE, &["x"]);
    for (solver, index) in [("DormandPrince()", 0), ("Radau(tolerance: 1e-10)", 1)] {
        let assignment = format!("a.solver={solver}");
        assert_ends_relatively(run_in(&folder, &[&assignment]), 1e-8, &[libm::sin(5.0)]);
        let steps = steps(&folder, &[&assignment]);
        assert!(steps[index] > 0 && steps[1 - index] == 0, "{steps:?}");
    }
}

#[test]
fn an_unrelated_part_keeps_its_own_steps() {
    let scene = |others: &str| {
        format!(
            r#"Scene(clock: (stop: 3, step: 0.5), agents: {{"a": Ode(states: {{"x": (start: 1, rate: "-x")}}), {others}}}, record: ["a.x"])"#
        )
    };
    assert_eq!(
        run(&scene(""), &[]).succeeded().out,
        run(&scene(r#""b": Ode(states: {"x": (start: 1, rate: "1e6 * (sin(t) - x)")})"#), &[]).succeeded().out
    );
}

#[test]
fn one_lucky_step_does_not_fool_the_estimate() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 4, step: 4),
            agents: {
                "keys": Keyframes(curve: EaseInOut, keys: [(0.65, -1.24), (2.15, 0.52), (2.65, -0.21)]),
                "a": Ode(inputs: {"u": 0}, states: {"x": (rate: "1.37 + 0.5 * tanh(u)")}, solver: Adaptive(tolerance: 1e-11)),
            },
            links: [(from: "keys.value", to: "a.u", during: (1.3, 2.3))],
            record: ["a.x", "a.u"],
        )"#,
    );
    // Simpson's rule on the input as it is recorded.
    let inputs = column(&quiet_rows(run_in(&folder, &["clock.record_every=0.0005", "links.0.during=(0, 4)"])), 2);
    let simpson = inputs[2600..=4600]
        .windows(3)
        .step_by(2)
        .map(|it| libm::tanh(it[0]) + 4.0 * libm::tanh(it[1]) + libm::tanh(it[2]));
    assert_ends(&folder, 4.0, &[1, 3], 1e-10, &[1.37 * 4.0 + 0.5 * simpson.sum::<f64>() * 0.0005 / 3.0, 0.0]);
}

#[test]
fn a_run_that_has_slowed_a_thousandfold_says_what_holds_it_up() {
    let calm = r#""calm": (rate: "cos(t)")"#;
    for (rate, stop, says) in [
        ("if(t < 3000, 0, sin(3e6 * t))", 3000.2, "error of the rate of `x`"),
        ("if(t > 3000 && mod(t, 1e-6) < 3e-7, 1, 0)", 3000.07, "switching of the rate of `x`"),
    ] {
        let folder = ode(stop, &format!(r#"states: {{{calm}, "x": (rate: "{rate}")}}"#), &["x"]);
        run_in(&folder, &[]).assert_ended(0, &["warning", "agent `a`", "slowed", says]);
    }
}

//! Writes that are shorter than the step of the agent that they go to.

use super::*;

const BALL: &str = r#""w": RigidBodies(floor: None, gravity: [0, 0, 0], bodies: {"b": (mass: 2)}), "push": Variable(value: [1000, 0, 0])"#;
const CYCLES: [f64; 4] = [0.5, 0.01, 0.001, 0.0005];

fn last_value(folder: &Folder, cycle: f64) -> f64 {
    quiet_rows(run_in(folder, &[&format!("clock.step={cycle}")])).last().unwrap()[1]
}

#[test]
fn a_force_gives_a_body_its_whole_impulse_however_brief_it_is() {
    // Between two steps of 1/240 s, across one, across many, and from one on.
    for (start, end) in [(0.101, 0.103), (0.103, 0.106), (0.1013, 0.2021), (0.1, 0.101)] {
        let folder = Folder::with(format!(
            r#"Scene(clock: (stop: 0.5, step: 1), agents: {{{BALL}}},
            links: [(from: "push.value", to: "w.b.force", during: ({start}, {end}))], record: ["w.b.velocity"])"#
        ));
        assert_near(&CYCLES.map(|cycle| last_value(&folder, cycle)), &[500.0 * (end - start); 4], 1e-9);
    }
}

#[test]
fn so_does_one_on_a_body_in_a_loop_and_across_a_checkpoint() {
    let folder = Folder::with(format!(
        r#"Scene(clock: (stop: 0.5, step: 0.001), agents: {{{BALL}}}, links: [
            (from: "push.value", to: "w.b.force", during: (0.1005, 0.103)),
            (from: "w.b.angular_velocity", to: "w.b.torque", map: "-0.001 * x"),
        ], record: ["w.b.velocity"])"#
    ));
    assert_near(&CYCLES.map(|cycle| last_value(&folder, cycle)), &[1.25; 4], 1e-9);
    folder.call("run", &["--set", "clock.stop=0.102", "--save", "mid.spam"]).succeeded();
    let resumed = folder.call("run", &["--resume", "mid.spam"]).succeeded().rows();
    assert_eq!(resumed.last().unwrap()[1], last_value(&folder, 0.001));
}

#[test]
fn so_does_one_that_comes_through_the_loop() {
    let pulse = r#""k": Keyframes(curve: Step, keys: [(0, 0), (0.101, 1000), (0.102, 0)])"#;
    let through = r#"(from: "k.value", to: "c.p"), (from: "w.b.position", to: "c.x", map: "x[0]"),
        (from: "c.f", to: "w.b.force", map: "[x, 0, 0]")"#;
    let beside = r#"(from: "k.value", to: "w.b.force", map: "[x, 0, 0]"),
        (from: "w.b.position", to: "w.b.force", map: "-1e-12 * x")"#;
    let law = r#"inputs: {"p": 0, "x": 0}, outputs: {"f": "p - 1e-12 * x"}"#;
    let controllers = [format!("Ode({law})"), format!("Discrete(step: 0.0005, {law})")];
    for (controller, links) in [(&controllers[0], through), (&controllers[1], through), (&controllers[0], beside)] {
        let folder = Folder::with(format!(
            r#"Scene(clock: (stop: 0.5, step: 1), agents: {{{BALL}, {pulse}, "c": {controller}}}, links: [{links}],
            stewards: {{"w.b.force": (resolve: Sum)}}, record: ["w.b.velocity"])"#
        ));
        assert_near(&CYCLES.map(|cycle| last_value(&folder, cycle)), &[0.5; 4], 1e-9);
    }
}

#[test]
fn a_write_between_two_cycles_of_a_shared_world_lasts_for_one() {
    let window = r#"(from: "fast.value", to: "a.cart.v", during: (0.22, 0.28))"#;
    let click = r#"(from: "click.value", to: "a.cart.v")"#;
    // One that a cycle's start has seen is not taken twice.
    let seen = r#"(from: "fast.value", to: "a.cart.v", during: (0.18, 0.22))"#;
    for link in [window, click, seen] {
        let folder = Folder::with(format!(
            r#"Scene(clock: (stop: 1, step: 1), agents: {{
                "a": Timewarp(world: "world.ron"), "fast": Variable(value: 100),
                "click": Keyframes(curve: Step, keys: [(0, 0), (0.22, 100), (0.28, 0)]),
            }}, links: [{link}], record: ["a.cart.x"])"#
        ));
        let cart = r#"Ode(inputs: {"v": 0}, states: {"x": (rate: "v")})"#;
        folder.write("world.ron", format!(r#"Scene(clock: (step: 0.1), agents: {{"cart": {cart}}})"#));
        assert_near(&[0.5, 0.1, 0.05, 0.01].map(|cycle| last_value(&folder, cycle)), &[10.0; 4], 1e-9);
    }
}

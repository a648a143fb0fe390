//! A control engineer's model, from measured data to a hand-over.
//!
//! Numbers that are marked "python-control" were computed with its version 0.10.2.

mod blocks;
mod formulas;
#[cfg(unix)]
mod handing_over;
mod linear;
mod params;
mod random;
mod reactions;
mod tables;

use crate::harness::*;
use crate::truth::*;

/// A scene of these agents and links, in which `one.value` is 1 and `ramp.value` is the time.
fn scene(agents: &str, links: &[(&str, &str)], recorded: &[&str]) -> String {
    let links: Vec<_> = links.iter().map(|(from, to)| format!("(from: {from:?}, to: {to:?})")).collect();
    format!(
        r#"Scene(
            clock: (stop: 4, step: 0.5),
            agents: {{"one": Variable(value: 1), "ramp": Keyframes(keys: [(0, 0), (100, 100)]), {agents}}},
            links: [{}],
            record: {recorded:?},
        )"#,
        links.join(", ")
    )
}

/// A PID controller with these further fields, on the plant `1 / (s² + 1.2 s + 2)`. The link back is called `back`.
fn pid_loop(fields: &str) -> String {
    let agents = format!(
        r#""error": Ode(inputs: {{"wanted": 0, "seen": 0}}, outputs: {{"y": "wanted - seen"}}),
        "pid": Pid(kp: 3, ki: 2, kd: 0.4, filter: 0.05, {fields}),
        "plant": TransferFunction(numerator: [1], denominator: [1, 1.2, 2])"#
    );
    let links = [("plant.y", "error.seen"), ("one.value", "error.wanted"), ("error.y", "pid.u"), ("pid.y", "plant.u")];
    scene(&agents, &links, &["plant.y"]).replacen("(from:", r#"(name: "back", from:"#, 1)
}

/// The scene is refused with one error, which says all this.
#[track_caller]
fn assert_one_error(scene: &str, says: &[&str]) {
    let outcome = run(scene, &[]);
    outcome.assert_ended(2, says);
    assert_eq!(outcome.err.matches("error:").count(), 1, "{}", outcome.err);
}

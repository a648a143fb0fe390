//! The command, on equations that are large in one way each.

use std::f64::consts::PI;

use super::models::rod;
use crate::child::{Usage, spam};
use crate::measure::{Outcome, Target, agree, row};

/// Gives a scene of this size, and the last value that it records.
type Shape = fn(usize) -> (String, f64);

/// After a second, only the rod's slowest mode is left.
fn cells(size: usize) -> (String, f64) {
    let (length, mode) = (size as f64 + 1.0, |cell: usize| libm::sin(PI * cell as f64 / (size as f64 + 1.0)));
    let decay = 2.0 * length * length * (1.0 - libm::cos(PI / length));
    (rod(size).scene(true, 1e-9), size as f64 / length * mode(size / 3) * mode(size / 2) * libm::exp(-decay))
}

fn one_ode(fields: String, recorded: &str) -> String {
    format!(r#"Scene(clock: (stop: 1, step: 0.01), agents: {{"a": Ode({fields})}}, record: ["a.{recorded}"])"#)
}

fn states(size: usize) -> (String, f64) {
    let states: String =
        (1..=size).map(|it| format!("\"x{it}\": (start: 1, rate: \"x{} - 2 * x{it}\"),\n", it % size + 1)).collect();
    (one_ode(format!("states: {{{states}}}"), "x1"), libm::exp(-1.0))
}

/// The first `firing` events fire, once each.
fn events(size: usize, firing: usize) -> (String, f64) {
    let event =
        |it| format!("\"e{it}\": (when: \"x > {}\", set: {{\"n\": \"n + 1\"}}),\n", (it as f64 + 0.5) / firing as f64);
    let events: String = (0..size).map(event).collect();
    (one_ode(format!(r#"states: {{"x": (rate: "1"), "n": (rate: "0")}}, events: {{{events}}}"#), "n"), firing as f64)
}

fn algebraic_ring(size: usize) -> (String, f64) {
    let agents: String = (0..size)
        .map(|it| format!("\"a{it}\": Ode(inputs: {{\"u\": 0}}, outputs: {{\"y\": \"t - 0.5 * u\"}}),\n"))
        .collect();
    let links: String = (0..size).map(|it| format!("(from: \"a{it}.y\", to: \"a{}.u\"),\n", (it + 1) % size)).collect();
    (
        format!(r#"Scene(clock: (stop: 1, step: 0.01), agents: {{{agents}}}, links: [{links}], record: ["a0.y"])"#),
        2.0 / 3.0,
    )
}

/// In proportion, ten times the size takes ten times as long. Caches and sorting may add a half.
pub fn proportion() -> Outcome {
    let folder = tempfile::tempdir()?;
    let shapes: [(_, Shape, _); 6] = [
        ("cells of a rod", cells, 2000),
        ("cells of a rod", cells, 20_000),
        ("states in one `Ode`", states, 10_000),
        ("events in one `Ode`, of which 50 fire", |size| events(size, 50), 1000),
        ("events in one `Ode`, which all fire", |size| events(size, size), 1000),
        ("`Ode` agents in an algebraic ring", algebraic_ring, 1000),
    ];
    for (name, shape, size) in shapes {
        let usage = |size| {
            let ((scene, expected), run) = (shape(size), |scene: &str| spam(folder.path(), "run", scene, &[]));
            let usage: Usage = std::cmp::min_by(run(&scene)?, run(&scene)?, |a, b| a.seconds.total_cmp(&b.seconds));
            agree(usage.result()?, expected, 1e-5 * expected).map(|()| usage)
        };
        let (small, large, work) = (usage(size / 10)?, usage(size)?, format!("{size} {name}"));
        row(
            &work,
            format!("{:.2} s, to load and run 100 cycles", large.seconds),
            (large.seconds / small.seconds, "times a tenth as many"),
            Target::AtMost(15.0),
        );
        row(
            &work,
            format!("{:.0} MiB", large.peak / 1048576.0),
            (large.peak / small.peak, "times a tenth as many"),
            Target::AtMost(15.0),
        );
    }
    Ok(())
}

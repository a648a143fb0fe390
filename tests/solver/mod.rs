//! Linked equations are one system, which gives the undivided answer with no setting.

mod algebraic;
mod conditions;
mod domains;
mod events;
mod random;
mod scales;
mod sliding;
mod stiff;
mod switches;

use crate::harness::*;
use crate::truth::*;

/// A scene of one agent `a`, with these fields. It records these of its actuators.
fn ode(stop: f64, fields: &str, recorded: &[&str]) -> Folder {
    let record: Vec<_> = recorded.iter().map(|name| format!("a.{name}")).collect();
    Folder::with(format!(
        r#"Scene(clock: (stop: {stop}, step: {stop}), agents: {{"a": Ode({fields})}}, record: {record:?})"#
    ))
}

/// The values at the end of a run that has no warning, in each of these numbers of cycles.
#[track_caller]
fn assert_ends(folder: &Folder, stop: f64, counts: &[u32], tolerance: f64, truth: &[f64]) {
    for &count in counts {
        println!("in {count} cycles: {}", folder.read("scene.ron"));
        let rows = quiet_rows(run_in(folder, &[&format!("clock.step={}", stop / f64::from(count))]));
        assert_near(&rows[rows.len() - 1], &[&[stop], truth].concat(), tolerance);
    }
}

/// Each value of the last row, as a share of its truth.
#[track_caller]
fn assert_ends_relatively(outcome: Outcome, tolerance: f64, truth: &[f64]) {
    let last = quiet_rows(outcome).pop().unwrap();
    let shares: Vec<_> = last[1..].iter().zip(truth).map(|(value, truth)| value / truth).collect();
    assert_near(&shares, &vec![1.0; last.len() - 1], tolerance);
}

/// The steps of the first agent by each method, as `--stats` has them.
fn steps(folder: &Folder, assignments: &[&str]) -> [u64; 2] {
    let flags: Vec<_> = assignments.iter().flat_map(|it| ["--set", it]).chain(["--stats"]).collect();
    let stats = folder.call("run", &flags).succeeded().err;
    ["DormandPrince ", "Radau "].map(|method| {
        stats
            .split_once(method)
            .map_or(0, |(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap())
    })
}

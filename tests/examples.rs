//! Everything in `examples/` runs.

use std::path::Path;
use std::process::Command;

use crate::harness::*;

fn example(name: &str, arguments: &[&str]) -> Outcome {
    let file = format!("examples/{name}{}", std::env::consts::EXE_SUFFIX);
    let program = Path::new(env!("CARGO_BIN_EXE_spam")).with_file_name("").join(file);
    assert!(
        program.is_file(),
        "the examples are built by `cargo test` with no `--test`, or by `cargo build --examples`"
    );
    Outcome::of(Command::new(program).args(arguments).current_dir(root())).succeeded()
}

#[test]
fn the_rust_examples_pass_their_own_assertions() {
    for source in files("examples", "rs").iter().filter(|source| !source.ends_with("lag.rs")) {
        assert!(!example(source.file_stem().unwrap().to_str().unwrap(), &[]).out.is_empty());
    }
}

#[test]
fn a_new_agent_is_short_is_used_from_a_scene_and_is_listed() {
    let source = include_str!("../examples/lag.rs");
    assert!(source[source.find("use ").unwrap()..source.find("\nfn main").unwrap()].lines().count() < 25);
    let rows = example("lag", &["run", "examples/lag.ron"]).rows();
    assert_eq!(rows.len(), 9);
    assert!(
        rows.iter().all(|row| (row[2] - (1.0 - libm::exp(-2.0 * (row[0] - 0.3).max(0.0)))).abs() < 1e-12),
        "{rows:?}"
    );
    let listed = example("lag", &["agents", "Lag"]).out;
    assert!(
        ["Approaches", "rate", "target  in", "value   out", "rewind and save"].iter().all(|text| listed.contains(text)),
        "{listed}"
    );
}

#[test]
fn figure_2_adds_its_samples() {
    let rows = Outcome::of(&mut spam(&["run", "examples/figure2.ron"])).succeeded().rows();
    assert!(
        rows.iter().zip([0.0, 45.0, 145.0, 245.0]).filter(|(row, sum)| (row[1] - sum).abs() < 1e-9).count() == 4,
        "{rows:?}"
    );
}

#[test]
fn the_interactive_pendulum_runs_headless_and_swings_freely() {
    let outcome = Outcome::of(&mut spam(&["run", "examples/pendulum.ron", "--set", "clock.stop=5"])).succeeded();
    let last = outcome.rows().pop().unwrap();
    assert_eq!((last[0], outcome.err.as_str()), (5.0, ""));
    assert!((last[3] - 8.191_078_459_414_503).abs() < 1e-6 && (last[4] - 0.015_016_920_586_249_179).abs() < 1e-6);
}

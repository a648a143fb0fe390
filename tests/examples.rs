//! Everything in `examples/` runs.

use crate::harness::*;

fn example(name: &str, arguments: &[&str]) -> Outcome {
    Outcome::of(own_command(name).args(arguments)).succeeded()
}

#[test]
fn the_rust_examples_pass_their_own_assertions() {
    for source in files("examples", "rs").iter().filter(|source| !source.with_extension("ron").exists()) {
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

fn rows(example: &str, flags: &[&str]) -> Vec<Vec<f64>> {
    Outcome::of(spam(&["run", &format!("examples/{example}.ron")]).args(flags.iter().flat_map(|flag| ["--set", flag])))
        .succeeded()
        .rows()
}

#[track_caller]
fn assert_row(rows: &[Vec<f64>], expected: &[f64], tolerance: f64) {
    let row = rows.iter().find(|row| (row[0] - expected[0]).abs() < 1e-9).unwrap();
    assert!(row.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{row:?} is not {expected:?}");
}

#[test]
fn the_hand_s_groups_are_blended_and_with_no_resolver_refused() {
    let rows = rows("hand", &[]);
    for expected in [[1.0, 60.0, 90.0, 95.0, 100.0], [2.0, 50.0, 70.0, 95.0, 100.0], [4.0, 40.0, 50.0, 0.0, 0.0]] {
        assert_row(&rows, &expected, 1e-12);
    }
    Outcome::of(&mut spam(&["run", "examples/hand.ron", "--set", "stewards={}"]))
        .assert_ended(2, &["`fist`", "`pinch`", "`index.value`", "`thumb.value`"]);
}

#[test]
fn the_pid_controller_matches_a_plain_model_under_either_policy_at_any_cycle() {
    // Between the milliseconds the force is constant, so the plant's Taylor series is exact.
    let (mut past, mut v, [mut integral, mut last, mut force]) = (vec![0.0], 0.0, [0.0; 3]);
    for millisecond in 0..600usize {
        if millisecond % 10 == 0 {
            let seen = past[millisecond.saturating_sub(7)];
            let error = if millisecond >= 100 { 0.25 } else { 0.0 } - seen;
            (force, integral, last) =
                (120.0 * error + 400.0 * integral - 14.0 * (seen - last) / 0.01, integral + error * 0.01, seen);
        }
        let (mut x, mut term) = (past[millisecond], [v * 1e-3, (force - 20.0 * past[millisecond] - 2.0 * v) * 1e-3]);
        for order in 2..10 {
            (x, v) = (x + term[0], v + term[1]);
            term = [term[1], -20.0 * term[0] - 2.0 * term[1]].map(|rate| rate * 1e-3 / f64::from(order));
        }
        past.push(x);
    }
    for flags in [&[][..], &["clock.step=0.6", "loops=Iterate(tolerance: 1e-8)"], &["clock.step=0.004", "loops=Refuse"]]
    {
        assert_row(&rows("pid", flags), &[0.6, 0.25, past[600]], 1e-9);
    }
}

#[test]
fn the_quarter_truck_matches_the_undivided_model() {
    assert_row(
        &rows("quarter-truck", &["clock.stop=2"]),
        &[2.0, 0.065_289_439_848_217_4, 0.096_606_505_129_831_4],
        1e-7,
    );
}

#[test]
fn the_staged_animation_keeps_its_cues() {
    let rows = rows("staged", &[]);
    let expected = [
        [1.0, 0.5, 0.5, 0.0, 0.0],
        [3.125, 1.0, 1.0, 0.75, 0.0],
        [4.25, 1.0, 1.0, 1.0, 0.0],
        [5.0, 1.0, 1.0, 0.0, 0.5],
        [7.25, 0.375, 0.5, 0.0, 2.5],
    ];
    expected.iter().for_each(|row| assert_row(&rows, row, 1e-8));
}

#[test]
fn the_springs_swing_in_their_mode() {
    assert_row(&rows("springs", &["clock.stop=2"]), &[2.0, -libm::cos(4.0), 0.0, libm::cos(4.0)], 1e-7);
}

#[test]
fn the_motor_holds_its_speed_until_its_supply_is_too_low_for_the_load() {
    assert!(include_str!("../examples/motor.ron").lines().count() < 40);
    let (rows, wanted) = (rows("motor", &[]), 50.0 * std::f64::consts::PI);
    assert_row(&rows, &[1.0, wanted, wanted], 0.5);
    assert_row(&rows, &[3.0, wanted, wanted], 0.5);
    // At 12 V, the speed tends to where the coil's torque meets the friction and the load.
    let stalled = (0.05 * 12.0 / 1.2 - 0.206) / (0.05 * 0.05 / 1.2 + 1e-4);
    assert_row(&rows, &[2.3, wanted, stalled, 12.0], 0.5);
}

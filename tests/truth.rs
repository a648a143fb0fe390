//! Holding the rows of a run to known values.

use crate::harness::*;

/// Runs a folder's scene with these assignments for `--set`.
pub(crate) fn run_in(folder: &Folder, assignments: &[&str]) -> Outcome {
    folder.call("run", &assignments.iter().flat_map(|assignment| ["--set", assignment]).collect::<Vec<_>>())
}

pub(crate) fn run(scene: &str, assignments: &[&str]) -> Outcome {
    run_in(&Folder::with(scene), assignments)
}

/// The rows of a run that has succeeded with no warning.
#[track_caller]
pub(crate) fn quiet_rows(outcome: Outcome) -> Vec<Vec<f64>> {
    assert!(!outcome.err.contains("warning"), "{}", outcome.err);
    outcome.succeeded().rows()
}

#[track_caller]
pub(crate) fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{found:?} is not within {tolerance:e} of {expected:?}");
}

/// Holds each row's columns to a function of its time.
#[track_caller]
pub(crate) fn assert_follow<const N: usize>(rows: &[Vec<f64>], tolerance: f64, truth: impl Fn(f64) -> [f64; N]) {
    assert!(rows.len() > 1);
    for row in rows {
        assert_near(row, &[&row[..1], &truth(row[0])].concat(), tolerance);
    }
}

/// Likewise for a folder's scene, in cycles of each of these lengths.
#[track_caller]
pub(crate) fn assert_solved<const N: usize>(
    folder: &Folder,
    cycles: &[f64],
    tolerance: f64,
    truth: impl Fn(f64) -> [f64; N],
) {
    for cycle in cycles {
        println!("in cycles of {cycle} s");
        assert_follow(&quiet_rows(run_in(folder, &[&format!("clock.step={cycle}")])), tolerance, &truth);
    }
}

pub(crate) fn column(rows: &[Vec<f64>], index: usize) -> Vec<f64> {
    rows.iter().map(|row| row[index]).collect()
}

//! The scenes in `scenes/`, each held to the JSON file beside it. The expected values are closed
//! forms, solutions of the undivided equations at tolerance 1e-13, or for the hydraulic crane the series
//! published by the Laboratorio de Ingeniería Mecánica, Universidade da Coruña.

use serde::Deserialize;

use crate::harness::*;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    /// The flags of each run.
    runs: Option<Vec<Vec<String>>>,
    exit: i32,
    stderr: Vec<String>,
    rows: Option<usize>,
    tolerance: f64,
    values: Vec<Vec<f64>>,
    /// Whether all recorded columns end with the same bits.
    same_last_row: bool,
}

#[test]
fn every_scene_gives_what_is_expected_of_it() {
    for scene in files("tests/scenes", "ron") {
        let expected: Expected = serde_json::from_slice(&std::fs::read(scene.with_extension("json")).unwrap()).unwrap();
        assert!(expected.exit != 0 || !expected.values.is_empty());
        for flags in expected.runs.unwrap_or(vec![vec![]]) {
            let outcome = Outcome::of(spam(&["run"]).arg(&scene).args(&flags));
            outcome.assert_ended(expected.exit, &expected.stderr.iter().map(String::as_str).collect::<Vec<_>>());
            let rows = outcome.rows();
            assert_eq!(rows.len(), expected.rows.unwrap_or(rows.len()), "{scene:?}");
            assert!(!expected.same_last_row || rows.last().unwrap()[1..].windows(2).all(|pair| pair[0] == pair[1]));
            for wanted in &expected.values {
                let row = rows.iter().find(|row| (row[0] - wanted[0]).abs() <= 1e-9);
                let row = row.unwrap_or_else(|| panic!("{scene:?} {flags:?}: there is no row at {}", wanted[0]));
                let agrees = row.len() == wanted.len()
                    && row.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= expected.tolerance);
                assert!(agrees, "{scene:?} {flags:?}: {row:?} is not {wanted:?}");
            }
        }
    }
}

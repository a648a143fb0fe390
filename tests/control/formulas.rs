//! Matrices in formulas.

use super::*;

fn with_output(formula: &str) -> String {
    let agent = format!(
        r#""a": Ode(params: {{"m": [[1, 2], [3, 4]], "wide": [[1, 0, 2], [0, 3, 1]]}}, outputs: {{"y": "{formula}"}})"#
    );
    scene(&agent, &[], &["a.y"])
}

#[test]
fn matrices_compute_as_by_hand_whether_they_are_constant_or_not() {
    for (formula, expected) in [
        ("M * [1, -1]", &[-1.0, -1.0][..]),
        ("[1, -1] * M", &[-2.0, -2.0]),
        ("M * wide", &[1.0, 6.0, 4.0, 3.0, 12.0, 10.0]),
        ("transpose(M * wide)[2]", &[4.0, 10.0]),
        ("2 * M - identity(2) + diag([1, 3]) / 2", &[1.5, 4.0, 6.0, 8.5]),
        ("[det(M), trace(M), M[1][0]]", &[-2.0, 5.0, 3.0]),
        ("inverse(M)", &[-2.0, 1.0, 1.5, -0.5]),
        ("solve(M - diag([1, 0]), [4, 11])", &[1.0, 2.0]),
        ("outer(M[0], [1, 10])", &[1.0, 10.0, 2.0, 20.0]),
    ] {
        for matrix in ["m", "(m * t)"] {
            let rows = quiet_rows(run(&with_output(&formula.replace('M', matrix)), &["clock.start=1"]));
            assert_near(&rows[0][1..], expected, 1e-14);
        }
    }
}

#[test]
fn a_matrix_can_be_a_state() {
    let agent = r#""a": Ode(states: {"phi": (start: "identity(2)", rate: "[[0, 1], [-1, 0]] * phi")})"#;
    assert_solved(&Folder::with(scene(agent, &[], &["a.phi"])), &[0.5], 1e-8, |t| {
        [libm::cos(t), libm::sin(t), -libm::sin(t), libm::cos(t)]
    });
}

#[test]
fn shapes_that_do_not_fit_are_refused_and_a_singular_matrix_fails_by_name() {
    for formula in ["wide * m", "m + wide", "det(wide)", "m * [1, 2, 3]"] {
        assert_one_error(&with_output(formula), &["matrix"]);
    }
    let outcome = run(&with_output("solve([[1, t], [2, 2 * t]], [1, 0])"), &[]);
    outcome.assert_ended(1, &["`a", "y`"]);
}

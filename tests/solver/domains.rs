//! The edges of a function's domain.

use super::*;

#[test]
fn a_tank_runs_dry_wherever_its_root_stands() {
    let level = |t: f64| libm::pow((1.0 - t / 2.0).max(0.0), 2.0);
    for (map, rate) in [("x", "-sqrt(u)"), ("x", "-u^0.5"), ("sqrt(x)", "-u")] {
        let folder = Folder::with(format!(
            r#"Scene(
                clock: (stop: 5, step: 1),
                agents: {{"tank": Ode(inputs: {{"u": 0}}, states: {{"h": (start: 1, rate: "{rate}")}}, outputs: {{"root": "sqrt(h)"}}), "meter": Variable()}},
                links: [(from: "tank.h", to: "tank.u", map: "{map}"), (from: "tank.h", to: "meter.value", map: "sqrt(x)^2")],
                record: ["tank.h", "meter.value"],
            )"#
        ));
        assert_solved(&folder, &[0.01, 0.3, 5.0], 1e-8, |t| [level(t); 2]);
    }
}

#[test]
fn a_trial_step_with_no_value_is_taken_again() {
    // The solution nears zero, and a long step passes it.
    let folder = ode(6.0, r#"states: {"x": (start: 1, rate: "-x * (1 - ln(x)) / 3")}"#, &["x"]);
    assert_solved(&folder, &[6.0, 0.5], 1e-8, |t| [libm::exp(1.0 - libm::exp(t / 3.0))]);
    let folder = ode(30.0, r#"states: {"x": (start: 0, rate: "cos(t)")}, outputs: {"y": "acos(x)"}"#, &["y"]);
    assert_solved(&folder, &[std::f64::consts::FRAC_PI_2], 1e-3, |t| [libm::acos(libm::sin(t))]);
}

#[test]
fn a_valve_s_flow_reverses() {
    // The supply is the one for which the pressure is `sin(t)`.
    let fields =
        r#"states: {"p": (rate: "sign(gap) * sqrt(abs(gap))")}, outputs: {"gap": "sin(t) + cos(t) * abs(cos(t)) - p"}"#;
    assert_solved(&ode(10.0, fields, &["p"]), &[10.0, 0.1], 1e-7, |t| [libm::sin(t)]);
    let level = r#"states: {"a": (start: 2, rate: "-flow"), "b": (rate: "flow")}, outputs: {"flow": "sign(a - b) * sqrt(abs(a - b))"}"#;
    assert_solved(&ode(10.0, level, &["a"]), &[10.0, 0.1], 1e-7, |t| {
        [1.0 + libm::pow((2f64.sqrt() - t).max(0.0), 2.0) / 2.0]
    });
}

#[test]
fn a_real_lack_of_a_value_names_its_formula_and_its_operands() {
    for (fields, says) in [
        (r#"states: {"x": (start: 1, rate: "-1"), "y": (rate: "sqrt(x)")}"#, ["rate of `y`", "`sqrt(-", "failed at 1"]),
        (
            r#"states: {"x": (start: 1, rate: "-1")}, outputs: {"y": "2 + asin(3 * x - 2)"}"#,
            ["2 + asin(3 * x - 2)", "`asin(-", "failed at "],
        ),
        (r#"params: {"k": 0}, states: {"x": (start: 0, rate: "x / k")}"#, ["x / k", "`0.0 / 0.0`", "failed at 0 s"]),
        (
            r#"states: {"x": (start: 1e-12, rate: "-1e-12"), "y": (rate: "sqrt(x)")}"#,
            ["rate of `y`", "`sqrt(-", "failed at 1"],
        ),
    ] {
        run_in(&ode(2.0, fields, &["*"]), &[]).assert_ended(1, &says);
    }
}

#[test]
fn a_root_starts_from_zero() {
    assert_solved(
        &ode(4.0, r#"states: {"x": (rate: "sqrt(t)")}"#, &["x"]),
        &[4.0, 0.1],
        1e-8,
        |t| [t * t.sqrt() / 1.5],
    );
    // Two empty tanks, whose inflows are those for which the levels are `t` and `t^2`.
    let tanks = r#"states: {"a": (rate: "1 + sqrt(t) - sqrt(a)"), "b": (rate: "3 * t - sqrt(t) + sqrt(a) - sqrt(b)")}"#;
    assert_solved(&ode(4.0, tanks, &["a", "b"]), &[4.0, 0.1], 1e-7, |t| [t, t * t]);
}

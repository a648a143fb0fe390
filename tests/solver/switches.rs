//! No jump and no corner of a formula is missed, wherever the formula stands.

use std::f64::consts::PI;

use super::*;

/// Formulas of `x`, with their integrals from 0 to 4.
fn integrals() -> [(&'static str, f64); 15] {
    [
        ("if(mod(x, 0.001) < 0.00025, 1, 0)", 1.0),
        ("if(x > 1.7 && x < 1.7000001, 1e7, 0)", 1.0),
        ("if(abs(x - 2.1) < 1e-6, 5e5, 0)", 1.0),
        ("max(0, 1e4 - 1e8 * abs(x - 3.3))", 1.0),
        ("1e3 * exp(-(1e3 * (x - 1.234))^2)", PI.sqrt()),
        ("500 * (tanh(1e6 * (x - 2)) - tanh(1e6 * (x - 2.001)))", 1.0),
        ("abs(sin(pi * x))", 8.0 / PI),
        ("sign(sin(100 * pi * x) - 0.5)", -4.0 / 3.0),
        ("clamp(x, 1, 2.5) + min(x, 1)", 1.0 + 2.625 + 3.75 + 3.5),
        ("floor(10 * x)", 78.0),
        ("ceil(x) + trunc(x - 2.5) + round(x)", 10.0 - 1.5 + 8.0),
        ("x % 0.3", 13.0 * 0.045 + 0.005),
        ("real(int(x))", 8.0),
        ("atan2(sin(pi * x + 1), cos(pi * x + 1))", 0.0),
        ("if(sin(1000 * x) > 0.99999, 1, 0)", 637.0 * 2.0 * libm::acos(0.99999) / 1000.0),
    ]
}

const AGENTS: &str = r#"
    "ramp": Keyframes(keys: [(0, 0), (4, 4)]),
    "v": Variable(),
    "sum": Ode(inputs: {"u": 0}, states: {"area": (rate: "u")}),"#;

/// `source` is an `Ode` whose state `x` is the time, and whose output `y` is the formula.
fn assert_integrals(links: &str, nodes: &str) {
    for (formula, area) in integrals() {
        let [links, nodes] = [links, nodes].map(|text| text.replace("FORMULA", formula));
        let source = format!(r#""source": Ode(states: {{"x": (rate: "1")}}, outputs: {{"y": "{formula}"}})"#);
        let scene = format!(
            r#"Scene(clock: (stop: 4, step: 4), agents: {{{AGENTS} {source}}}, links: [{links}], nodes: {{{nodes}}}, record: ["sum.area"])"#
        );
        assert_ends(&Folder::with(scene), 4.0, &[1, 16], 1e-7 * area.abs().max(1.0), &[area]);
    }
}

#[test]
fn in_a_rate() {
    for (formula, area) in integrals() {
        let folder = ode(4.0, &format!(r#"states: {{"area": (rate: "{formula}")}}, outputs: {{"x": "t"}}"#), &["area"]);
        assert_ends(&folder, 4.0, &[1, 16], 1e-7 * area.abs().max(1.0), &[area]);
    }
}

#[test]
fn in_an_output() {
    assert_integrals(r#"(from: "source.y", to: "sum.u")"#, "");
}

#[test]
fn in_an_output_that_another_system_reads() {
    assert_integrals(r#"(from: "source.y", to: "sum.u", delay: 1e-12)"#, "");
}

#[test]
fn in_a_map() {
    assert_integrals(r#"(from: "ramp.value", to: "sum.u", map: "FORMULA")"#, "");
}

#[test]
fn in_a_map_that_no_system_inlines() {
    assert_integrals(
        r#"(from: "source.x", to: "v.value", map: "FORMULA"), (from: "v.value", to: "sum.u", delay: 1e-12)"#,
        "",
    );
}

#[test]
fn in_a_node() {
    let nodes = r#""cycle": Starter, "pieces": Splitter(input: "cycle", step: 0.7), "x": Source(input: "pieces", actuator: "source.x", read: Course),
        "f": Formula(inputs: {"x": "x"}, formula: "FORMULA"), "write": Sink(input: "f", actuator: "sum.u")"#;
    assert_integrals("", nodes);
}

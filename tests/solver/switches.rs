//! No jump and no corner of a formula is missed, wherever the formula stands.

use std::f64::consts::PI;

use super::*;

/// Formulas of `x`, with their integrals from 0 to 4.
fn integrals() -> [(&'static str, f64); 21] {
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
        ("if(tan(x) > 2, 1, 0)", PI / 2.0 - libm::atan(2.0)),
        ("if(1 / (x - 1.3) > 50, 1, 0)", 0.02),
        ("1e3 / (1 + (1e3 * (x - 2.6))^8)", PI / 4.0 / libm::sin(PI / 8.0)),
        ("atan(1e9 * (x - 2.6)) - atan(1e9 * (x - 2.61))", 0.01 * PI),
        ("(x - 2.6) / sqrt((x - 2.6)^2 + 1e-10) - (x - 2.61) / sqrt((x - 2.61)^2 + 1e-10)", 0.02),
        ("sin(x)^100000", (1..=50_000).map(|n| 1.0 - 0.5 / f64::from(n)).product::<f64>() * PI),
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

#[test]
fn an_ideal_diode_never_conducts_backwards() {
    for gain in [1e7, 1e9, 1e12] {
        for diode in [
            "GAIN * max(0, drop)",
            "if(drop > 0, GAIN * drop, 0)",
            "if(t * sin(t) > peak, GAIN * (t * sin(t) - peak), 0)",
        ] {
            let rate = diode.replace("GAIN", &format!("{gain:e}"));
            let fields = format!(r#"states: {{"peak": (rate: "{rate}")}}, outputs: {{"drop": "t * sin(t) - peak"}}"#);
            // The second peak is at the root of `tan(t) = -t` near 7.98.
            assert_ends(&ode(10.0, &fields, &["peak"]), 10.0, &[1, 12], 1e-6, &[7.916_727_371_587_782]);
        }
    }
}

#[test]
fn a_divisor_near_zero_is_not_stepped_over() {
    for half in [1e-3, 1e-5, 1e-9] {
        // Monod's growth, which ends when the substrate is used up.
        let uptake = format!("cells * food / ({half:e} + food)");
        let fields = format!(
            r#"states: {{"food": (start: 1000, rate: "-{uptake}"), "cells": (start: 1, rate: "0.5 * {uptake}")}}"#
        );
        assert_ends(&ode(100.0, &fields, &["food", "cells"]), 100.0, &[1, 30], 1e-6, &[0.0, 501.0]);
    }
}

#[test]
fn a_divisor_s_zero_is_passed_where_the_quotient_has_a_limit() {
    // Twice the sine integral of 5, from Abramowitz and Stegun's table 5.1.
    let folder = ode(10.0, r#"states: {"area": (rate: "sin(t - 5) / (t - 5)")}"#, &["area"]);
    assert_ends(&folder, 10.0, &[1, 3], 1e-8, &[2.0 * 1.549_931_245]);
}

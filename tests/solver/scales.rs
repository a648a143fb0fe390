//! Quantities of any size get the same relative care, with no nominal.

use super::*;

#[test]
fn a_decay_of_any_size_and_pace() {
    for (size, time) in [(1e-12, 1.0), (5e-10, 1e-7), (3e9, 1e-3), (1e-30, 1e4), (1e20, 1.0)] {
        let folder = ode(5.0 * time, &format!(r#"states: {{"q": (start: {size:e}, rate: "-q / {time:e}")}}"#), &["q"]);
        assert_ends_relatively(run_in(&folder, &[]), 1e-7, &[size * libm::exp(-5.0)]);
    }
}

#[test]
fn an_oscillator_of_any_size_that_starts_from_rest() {
    for size in [1e-15, 1e-6, 1e12] {
        let fields = format!(
            r#"states: {{"x": (rate: "v"), "v": (rate: "{size:e} - x"), "large": (start: 1e9, rate: "-large / 1e3")}}"#
        );
        assert_ends_relatively(
            run_in(&ode(20.0, &fields, &["x", "v"]), &[]),
            1e-7,
            &[size * (1.0 - libm::cos(20.0)), size * libm::sin(20.0)],
        );
    }
}

#[test]
fn a_small_capacitor_between_agents() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 3e-4, step: 1e-4),
            agents: {
                "capacitor": Ode(inputs: {"i": 0}, states: {"q": (start: 5e-10, rate: "i")}, outputs: {"v": "q / 100e-12"}),
                "resistor": Ode(inputs: {"v": 0}, outputs: {"i": "-v / 1e6"}),
            },
            links: [(from: "capacitor.v", to: "resistor.v"), (from: "resistor.i", to: "capacitor.i")],
            record: ["capacitor.v"],
        )"#,
    );
    assert_solved(&folder, &[1e-5, 3e-4], 1e-8, |t| [5.0 * libm::exp(-t / 1e-4)]);
}

#[test]
fn an_angle_s_error_does_not_grow_with_its_turns() {
    let fields = r#"states: {"angle": (start: 1e5, rate: "cos(t) * cos(angle - 1e5)")}, units: {"angle": "rad"}"#;
    assert_solved(&ode(30.0, fields, &["angle"]), &[1.0], 1e-7, |t| [1e5 + libm::atan(libm::sinh(libm::sin(t)))]);
}

#[test]
fn a_rate_that_is_only_rounding_is_not_followed() {
    let folder =
        ode(1.0, r#"states: {"x": (rate: "v"), "v": (rate: "0.1 * 3 - 0.3 + sin(t)^2 + cos(t)^2 - 1")}"#, &["x"]);
    assert_ends(&folder, 1.0, &[1], 1e-15, &[0.0]);
    assert!(steps(&folder, &[]).iter().sum::<u64>() < 200);
}

//! A nested scene passes courses both ways, so nesting changes no result.

use libm::{cos, sin};

use super::*;

const INNER_CYCLES: [f64; 3] = [0.05, 0.7, 10.0];

/// Puts `inner.ron` beside a scene: an integrator `sum`, in cycles of this length.
fn with_integrator(scene: &str, cycle: f64) -> Folder {
    let folder = Folder::with(scene);
    let sum = r#"Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}, outputs: {"twice": "2 * u"})"#;
    folder.write("inner.ron", format!(r#"Scene(clock: (step: {cycle}), agents: {{"sum": {sum}}})"#));
    folder
}

#[test]
fn a_smooth_course_passes_in_and_out() {
    let scene = r#"Scene(
        clock: (stop: 3, step: 1),
        agents: {
            "wave": Ode(outputs: {"y": "3 * cos(3 * t)"}),
            "inner": Scene(file: "inner.ron"),
            "after": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "3 * u")}),
        },
        links: [(from: "wave.y", to: "inner.sum.u"), (from: "inner.sum.x", to: "after.u")],
        record: ["inner.sum.x", "inner.sum.twice", "after.x"],
    )"#;
    for cycle in INNER_CYCLES {
        let truth = |t: f64| [sin(3.0 * t), 6.0 * cos(3.0 * t), 1.0 - cos(3.0 * t)];
        assert_solved(&with_integrator(scene, cycle), &[0.25, 3.0], 1e-6, truth);
    }
}

#[test]
fn a_pulse_between_the_ends_of_cycles_passes_in_and_out() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {
            "height": Variable(value: 100),
            "inner": Scene(file: "inner.ron"),
            "after": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}),
        },
        links: [(from: "height.value", to: "inner.sum.u", during: (0.81, 0.83)), (from: "inner.sum.twice", to: "after.u")],
        record: ["inner.sum.x", "after.x"],
    )"#;
    for cycle in INNER_CYCLES {
        assert_solved(
            &with_integrator(scene, cycle),
            &[0.25, 2.0],
            1e-8,
            |t| if t > 0.83 { [2.0, 4.0] } else { [0.0; 2] },
        );
    }
}

#[test]
fn a_loop_through_a_nested_scene_is_solved() {
    let scene = r#"Scene(
        clock: (stop: 4, step: 1),
        agents: {"speed": Ode(inputs: {"x": 0}, states: {"v": (start: 2, rate: "-4 * x")}), "inner": Scene(file: "inner.ron")},
        links: [(from: "speed.v", to: "inner.sum.u"), (from: "inner.sum.x", to: "speed.x")],
        record: ["inner.sum.x"],
    )"#;
    for cycle in INNER_CYCLES {
        assert_solved(&with_integrator(scene, cycle), &[0.25, 4.0], 1e-6, |t| [sin(2.0 * t)]);
    }
}

#[test]
fn an_algebraic_loop_through_a_nested_scene_is_solved() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"inner": Scene(file: "inner.ron")},
        links: [(from: "inner.sum.twice", to: "inner.sum.u", map: "3 + 6 * t - x")],
        record: ["inner.sum.twice", "inner.sum.x"],
    )"#;
    assert_solved(&with_integrator(scene, 0.7), &[0.25, 2.0], 1e-6, |t| [2.0 + 4.0 * t, t + t * t]);
}

#[test]
fn a_course_passes_through_two_levels() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"ramp": Keyframes(keys: [(0, 0), (2, 4)]), "middle": Scene(file: "middle.ron")},
        links: [(from: "ramp.value", to: "middle.inner.sum.u")],
        record: ["middle.inner.sum.x"],
    )"#;
    let folder = with_integrator(scene, 0.7);
    folder.write("middle.ron", r#"Scene(clock: (step: 0.45), agents: {"inner": Scene(file: "inner.ron")})"#);
    assert_solved(&folder, &[0.25, 2.0], 1e-8, |t| [t * t]);
}

#[test]
fn a_nested_scene_with_an_offset_reads_the_outer_course() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"ramp": Keyframes(keys: [(0, 0), (2, 4)]), "inner": Scene(file: "inner.ron", offset: -0.3)},
        links: [(from: "ramp.value", to: "inner.sum.u")],
        record: ["inner.sum.x"],
    )"#;
    assert_solved(&with_integrator(scene, 0.7), &[0.25, 2.0], 1e-8, |t| [t * t]);
}

//! Rotations in sums, constraints, equations and formulas.

use super::*;

#[test]
fn a_sum_of_rotations_goes_by_priority_and_within_one_by_rotation_vectors() {
    let sum = |second: &str| {
        let scene = format!(
            r#"agents: {{
                "a": Variable(value: Rotation(axis: [1, 0, 0], angle: 0.8)), "b": Variable(value: Rotation(axis: [0, 1, 0], angle: 1.2)),
                "sum": Variable(value: Rotation(axis: [1, 0, 0], angle: 0)),
            }},
            links: [(from: "a.value", to: "sum.value"), (from: "b.value", to: "sum.value", weight: 0.5, {second})],
            stewards: {{"sum.value": (resolve: Sum)}},"#
        );
        Played::new(&scene).turn("sum.value")
    };
    let (a, b) = (about([1.0, 0.0, 0.0], 0.8), about([0.0, 1.0, 0.0], 0.6));
    assert_turned(sum("priority: 1"), a * b, 1e-14);
    assert_turned(sum("priority: -1"), b * a, 1e-14);
    assert_turned(sum(""), about([0.8, 0.6, 0.0], 1.0), 1e-14);
}

#[test]
fn a_rotation_is_followed_scaled_offset_and_late() {
    let scene = r#"
        agents: {"lead": Ode(outputs: {"turn": "rotation([0, 0, 1], t)"}), "rest": Variable(value: Rotation(axis: [1, 0, 0], angle: 0))},
        nodes: {"tie": Follow(from: "lead.turn", to: "rest.value", scale: 0.5, offset: Rotation(axis: [1, 0, 0], angle: 1), delay: 0.2)},"#;
    let expected = about([0.0, 0.0, 1.0], 0.4) * about([1.0, 0.0, 0.0], 1.0);
    assert_turned(Played::new(scene).at(1.0).turn("rest.value"), expected, 1e-9);
}

#[test]
fn a_rotation_as_a_state_turns_at_its_angular_velocity() {
    // A cone: about z at 2 rad/s, and about its own x at 3 rad/s.
    let scene = r#"agents: {"top": Ode(states: {
        "turn": (start: Rotation(axis: [0, 1, 0], angle: 0), rate: "[0, 0, 2] + turn * [3, 0, 0]"),
    })},"#;
    let expected = about([0.0, 0.0, 1.0], 20.0) * about([1.0, 0.0, 0.0], 30.0);
    assert_turned(Played::new(scene).at(10.0).turn("top.turn"), expected, 1e-6);
}

#[test]
fn from_to_takes_one_direction_to_another_even_if_they_are_parallel_or_opposed() {
    let from = Vector::new(1.0, 2.0, -0.5);
    for to in [Vector::new(0.0, 1.0, 3.0), from * 2.0, -from, -from + Vector::x() * 1e-12, from + Vector::z() * 1e-9] {
        let scene = format!(r#"agents: {{"it": Ode(outputs: {{"turn": "from_to({from:?}[0], {to:?}[0])"}})}},"#);
        let turn = Played::new(&scene.replace("[[", "[").replace("]][0]", "]")).turn("it.turn");
        assert_at(turn * from.normalize(), to.normalize(), 1e-11);
        assert_near(&[turn.angle()], &[libm::atan2(from.cross(&to).norm(), from.dot(&to))], 1e-7);
    }
}

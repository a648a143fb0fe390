//! Poses in stewards.

use super::*;

const X: [f64; 3] = [1.0, 0.0, 0.0];
const Z: [f64; 3] = [0.0, 0.0, 1.0];

/// A root with an arm of two joints and a leg. `a` turns all about z by 0.2, and `b` about x by 1. Each moves the root.
fn scene(links: [&str; 2], resolver: &str) -> String {
    let pose = |axis: &str, angle: f64, x: f64| {
        let turns =
            ["root", "arm", "hand", "leg"].map(|joint| format!("{joint:?}: Rotation(axis: {axis}, angle: {angle})"));
        format!(r#"Variable(value: Pose(rotations: {{{}}}, positions: {{"root": [{x}, 0, 0]}}))"#, turns.join(", "))
    };
    format!(
        r#"agents: {{
            "figure": Skeleton(joints: [
                (name: "root"), (name: "arm", at: [0, 1, 0]), (name: "hand", at: [0, 1, 0]), (name: "leg", on: "root", at: [0, -1, 0]),
            ]),
            "a": {}, "b": {},
        }},
        links: [(from: "a.value", to: "figure.pose", {}), (from: "b.value", to: "figure.pose", {})],
        stewards: {{"*.pose": (resolve: {resolver})}},"#,
        pose("[0, 0, 1]", 0.2, 1.0),
        pose("[1, 0, 0]", 1.0, 5.0),
        links[0],
        links[1],
    )
}

/// The rotations of the root, the arm, the hand and the leg in their parents' frames, and the root's x.
#[track_caller]
fn assert_pose(scene: &str, turns: [Turn; 4], x: f64) {
    let mut played = Played::new(scene);
    let [root, arm, hand, leg] =
        ["root", "arm", "hand", "leg"].map(|joint| played.turn(&format!("figure.{joint}.rotation")));
    let locals = [root, root.inverse() * arm, arm.inverse() * hand, root.inverse() * leg];
    locals.into_iter().zip(turns).for_each(|(found, expected)| assert_turned(found, expected, 1e-13));
    assert_at(played.joint("root"), [x, 0.0, 0.0], 1e-14);
}

#[test]
fn blend_fades_each_joint_by_the_weights() {
    let mean = about(Z, 0.2).slerp(&about(X, 1.0), 0.25);
    assert_pose(&scene(["weight: 3", "weight: 1"], "Blend"), [mean; 4], 2.0);
}

#[test]
fn a_mask_picks_a_joint_with_all_below_it_and_can_leave_some_out() {
    let (a, b) = (about(Z, 0.2), about(X, 1.0));
    assert_pose(&scene(["", r#"priority: 1, mask: ["arm"]"#], "Priority"), [a, b, b, a], 1.0);
    assert_pose(&scene(["", r#"priority: 1, mask: ["root", "!hand"]"#], "Priority"), [b, b, a, b], 5.0);
    assert_pose(&scene(["", r#"mask: ["leg"]"#], "Blend"), [a, a, a, a.slerp(&b, 0.5)], 1.0);
    let misspelt = staged(&scene(["", r#"mask: ["amr"]"#], "Blend"));
    misspelt.call("check", &[]).assert_ended(2, &["`amr`", "did you mean `arm`"]);
}

#[test]
fn a_higher_priority_covers_a_lower_as_far_as_its_weight_says() {
    let (a, b) = (about(Z, 0.2), about(X, 1.0));
    assert_pose(&scene(["priority: 2", "priority: 1"], "Priority"), [a; 4], 1.0);
    assert_pose(&scene(["", "priority: 1, weight: 0.75"], "Priority"), [a.slerp(&b, 0.75); 4], 4.0);
}

#[test]
fn sum_turns_each_joint_further_by_a_layer() {
    let (a, half) = (about(Z, 0.2), about(X, 0.5));
    assert_pose(&scene(["", r#"priority: 1, weight: 0.5, mask: ["arm"]"#], "Sum"), [a, a * half, a * half, a], 1.0);
}

#[test]
fn an_additive_clip_adds_its_change_since_its_first_frame() {
    let scene = r#"
        agents: {
            "figure": Skeleton(file: "walk.bvh"), "still": Clip(file: "walk.bvh", speed: 0),
            "layer": Clip(file: "walk.bvh", additive: true), "plain": Clip(file: "walk.bvh"), "twin": Skeleton(file: "walk.bvh"),
        },
        links: [(from: "layer.pose", to: "figure.pose"), (from: "still.pose", to: "figure.pose"), (from: "plain.pose", to: "twin.pose")],
        stewards: {"figure.pose": (resolve: Sum)},"#;
    let mut played = Played::new(scene);
    for joint in ["Hips", "LeftToe", "RightHand"] {
        assert_at(played.at(0.37).joint(joint), played.vector(&format!("twin.{joint}.position")), 1e-12);
    }
}

#[test]
fn one_joint_can_be_written_alone_or_over_a_clip() {
    let scene = r#"
        agents: {
            "figure": Skeleton(file: "walk.bvh"), "walk": Clip(file: "walk.bvh"), "twin": Skeleton(file: "walk.bvh"),
            "nod": Ode(outputs: {"turn": "rotation([1, 0, 0], t)"}),
        },
        links: [
            (from: "walk.pose", to: "figure.pose"), (from: "walk.pose", to: "twin.pose"),
            (from: "nod.turn", to: "figure.pose", joint: "Neck", priority: 1),
        ],
        stewards: {"figure.pose": (resolve: Priority)},"#;
    let mut played = Played::new(scene);
    let neck = played.at(0.3).turn("figure.Chest.rotation").inverse() * played.turn("figure.Neck.rotation");
    assert_turned(neck, about(X, 0.3), 1e-13);
    assert_eq!(played.joint("LeftToe"), played.vector("twin.LeftToe.position"));
    staged(&scene.replace("Neck", "Nek")).call("check", &[]).assert_ended(2, &["`Nek`", "did you mean `Neck`"]);
}

#[test]
fn two_writers_of_a_pose_need_a_resolver() {
    let scene = scene(["", ""], "Blend");
    staged(&scene[..scene.find("stewards").unwrap()]).call("check", &[]).assert_ended(2, &["`figure.pose`"]);
}

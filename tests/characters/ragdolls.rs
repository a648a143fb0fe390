//! Ragdolls of the examples' figure.

use super::*;

/// `twin` has the clip's pose, and `figure` that of a ragdoll which goes limp at 1 s.
fn doll(clip: &str, world: &str, ragdoll: &str) -> Played {
    Played::new(&format!(
        r#"agents: {{
            "figure": Skeleton(file: "walk.bvh", limits: {{"LeftLeg": Hinge(axis: [1, 0, 0], from: 0, to: 2.6)}}),
            "twin": Skeleton(file: "walk.bvh"), "clip": Clip({clip}, repeat: true),
            "w": RigidBodies({world} ragdolls: {{"doll": (skeleton: "figure", {ragdoll})}}),
            "limp": Keyframes(curve: Step, keys: [(0, 0), (1, 1)]),
        }},
        links: [
            (from: "clip.pose", to: "w.doll.base"), (from: "clip.pose", to: "twin.pose"),
            (from: "limp.value", to: "w.doll.limp"), (from: "w.doll.pose", to: "figure.pose"),
        ],"#
    ))
}

#[test]
fn it_has_the_clip_s_pose_until_it_takes_over_with_the_clip_s_velocities() {
    let mut played = doll(r#"file: "run.bvh""#, "floor: None, gravity: [0, 0, 0],", "");
    for (seconds, tolerance) in [(0.7, 1e-12), (1.0, 1e-9), (1.02, 0.02)] {
        for joint in ["Hips", "LeftFoot", "RightFoot", "Head", "RightHand"] {
            assert_at(played.at(seconds).joint(joint), played.vector(&format!("twin.{joint}.position")), tolerance);
        }
    }
    let speed = played.at(2.0).joint("Hips").z - played.at(6.0).joint("Hips").z;
    assert_near(&[-speed / 4.0], &[3.2], 0.25);
}

#[test]
fn it_falls_comes_to_rest_on_the_floor_and_keeps_its_bones_and_limits() {
    let mut played = doll(r#"file: "walk.bvh""#, "", "");
    for step in 10..50 {
        let thigh = played.at(f64::from(step) * 0.1).turn("figure.LeftUpLeg.rotation");
        let knee = (thigh.inverse() * played.turn("figure.LeftLeg.rotation")).scaled_axis();
        assert!((-0.1..2.7).contains(&knee.x) && knee.yz().norm() < 0.1, "{knee}");
        assert_near(&[(played.joint("LeftLeg") - played.joint("LeftUpLeg")).norm()], &[0.42], 1e-9);
    }
    let lying = played.at(7.0).joints();
    assert!(lying.iter().all(|joint| (-0.02..0.6).contains(&joint.y)) && played.flag("w.doll.touching"), "{lying:?}");
    assert_same_joints(&played.at(8.0).joints(), &lying, 0.01);
}

#[test]
fn a_drive_has_its_joints_follow_the_clip() {
    let lag = |drive: f64| {
        let mut played = doll(r#"file: "walk.bvh""#, "floor: None, gravity: [0, 0, 0],", &format!("drive: {drive}"));
        let mut elbow = |seconds: f64, of: &str| {
            let arm = played.at(seconds).turn(&format!("{of}.Chest.rotation"));
            arm.inverse() * played.turn(&format!("{of}.RightForeArm.rotation"))
        };
        (20..40)
            .map(|step| f64::from(step) * 0.1)
            .map(|at| elbow(at, "figure").angle_to(&elbow(at, "twin")))
            .fold(0.0, f64::max)
    };
    assert!(lag(0.0) > 0.4 && lag(25.0) < 0.1, "{} {}", lag(0.0), lag(25.0));
}

#[test]
fn a_walking_figure_kicks_a_ball_and_is_not_slowed() {
    let mut played =
        doll(r#"file: "run.bvh""#, r#"bodies: {"ball": (shape: Ball(radius: 0.3), at: [0, 0.3, 1.5])},"#, "");
    assert!(played.at(0.9).vector("w.ball.position").z > 2.0);
    assert_at(played.joint("Hips"), played.vector("twin.Hips.position"), 1e-12);
}

#[test]
fn a_figure_a_hundred_times_too_large_or_too_small_for_its_mass_is_refused() {
    for (scale, size, fitting_mass) in [("100", "172.0 m", "7e7"), ("0.01", "0.017 m", "7e-5")] {
        let folder = staged(&format!(
            r#"agents: {{"figure": Skeleton(file: "walk.bvh", scale: {scale}), "w": RigidBodies(ragdolls: {{"doll": (skeleton: "figure")}})}}"#
        ));
        folder.call("check", &[]).assert_ended(2, &["scene.ron:1:", size, "70 kg", "`scale`"]);
        folder.call("check", &["--set", &format!("w.ragdolls.doll.mass={fitting_mass}")]).succeeded();
    }
}

#[test]
fn a_clip_is_not_scaled_a_second_time_with_its_skeleton() {
    let folder = staged(
        r#"agents: {"figure": Skeleton(file: "walk.bvh", scale: 0.01), "walk": Clip(file: "walk.bvh", scale: 0.01)}"#,
    );
    folder.call("check", &[]).assert_ended(2, &["0.010 times as long", "`scale: 1`"]);
    folder.call("check", &["--set", "walk.scale=1.5"]).succeeded();
}

//! Clips that repeat, and carry a figure over the floor. A stride of the walk is 1.2 m in 1 s, and one of the run 2.24 m in 0.7 s.

use super::*;

fn playing(clip: &str) -> Played {
    Played::new(&format!(
        r#"agents: {{"figure": Skeleton(file: "walk.bvh"), "clip": Clip(file: "walk.bvh", {clip})}},
        links: [(from: "clip.pose", to: "figure.pose")],"#
    ))
}

fn shifted(joints: Vec<Vector>, z: f64) -> Vec<Vector> {
    joints.into_iter().map(|joint| joint + Vector::z() * z).collect()
}

#[test]
fn a_clip_that_repeats_goes_on_from_where_its_root_has_got_to_or_stays_in_place() {
    let first = playing("").at(0.3).joints();
    assert_same_joints(&playing("repeat: true").at(7.3).joints(), &shifted(first.clone(), 8.4), 1e-5);
    assert_same_joints(&playing("repeat: true, in_place: true").at(7.3).joints(), &shifted(first.clone(), -0.36), 1e-5);
    assert_same_joints(&playing("start: 1, speed: 0.5").at(1.6).joints(), &first, 1e-12);
    assert_same_joints(&playing("trim: (0.2, 0.9)").at(0.1).joints(), &first, 1e-12);
}

#[test]
fn a_seam_bends_the_end_of_a_clip_to_meet_its_start() {
    let jump = |seam: f64| {
        let mut played = playing(&format!("trim: (0, 0.9), repeat: true, seam: {seam}"));
        (played.at(0.9 - 1e-7).joint("LeftToe") - played.at(0.9 + 1e-7).joint("LeftToe")).norm()
    };
    assert!(jump(0.0) > 0.05 && jump(0.2) < 1e-5);
}

#[test]
fn a_clip_s_time_or_phase_can_be_written() {
    let expected = Played::of(&driven("time", "0.35"), &[]).joints();
    assert_same_joints(&Played::of(&driven("phase", "0.5"), &[]).joints(), &expected, 1e-6);
    assert_near(&[expected[0].z], &[1.12], 1e-6);
}

fn driven(input: &str, value: &str) -> Folder {
    staged(&format!(
        r#"agents: {{"figure": Skeleton(file: "walk.bvh"), "clip": Clip(file: "run.bvh"), "by": Variable(value: {value})}},
        links: [(from: "clip.pose", to: "figure.pose"), (from: "by.value", to: "clip.{input}")],"#
    ))
}

/// A walk that fades into a run from 2 s to 4 s, each at its own pace.
const FADE: &str = r#"
    agents: {
        "figure": Skeleton(file: "walk.bvh"), "travel": RootMotion(skeleton: "figure"),
        "walk": Clip(file: "walk.bvh", repeat: true), "run": Clip(file: "run.bvh", repeat: true),
        "hurry": Keyframes(keys: [(2, 0), (4, 1)]), "steering": Variable(value: 0),
    },
    links: [
        (name: "walking", from: "walk.pose", to: "travel.base"), (name: "running", from: "run.pose", to: "travel.base"),
        (from: "hurry.value", to: "walking.weight", map: "1 - x"), (from: "hurry.value", to: "running.weight"),
        (from: "steering.value", to: "travel.steer"), (from: "travel.pose", to: "figure.pose"),
    ],
    stewards: {"travel.base": (resolve: Blend)},"#;

#[test]
fn a_fade_blends_the_clips_speeds_and_not_their_places_at_any_cycle() {
    for cycle in ["0.01", "0.37", "6"] {
        let mut played = Played::of(&staged(FADE), &[&format!("clock.step={cycle}")]);
        for (seconds, z) in [(2.0, 2.4), (3.0, 4.1), (6.0, 13.2)] {
            assert_near(&[played.at(seconds).joint("Hips").z], &[z], 1e-4);
        }
    }
}

#[test]
fn a_figure_that_is_steered_evenly_walks_a_circle() {
    let mut played = Played::of(&staged(FADE), &["steering=Keyframes(keys: [(0, 0), (2, 2)])"]);
    let hips = played.at(1.5).joint("Hips");
    assert_near(&[hips.x, hips.z], &[1.2 * (1.0 - libm::cos(1.5)), 1.2 * libm::sin(1.5)], 1e-4);
}

#[test]
fn a_walk_that_fades_into_a_written_pose_stops_where_it_is() {
    let mut played = Played::new(
        r#"agents: {
            "figure": Skeleton(file: "walk.bvh"), "walk": Clip(file: "walk.bvh", repeat: true), "travel": RootMotion(skeleton: "figure"),
            "stand": Variable(value: Pose(positions: {"Hips": [0, 0.95, 0]})), "fade": Keyframes(keys: [(5, 0), (6, 1)]),
        },
        links: [
            (from: "walk.pose", to: "travel.base"), (name: "standing", from: "stand.value", to: "travel.base", priority: 1),
            (from: "fade.value", to: "standing.weight"), (from: "travel.pose", to: "figure.pose"),
        ],
        stewards: {"travel.base": (resolve: Priority)},"#,
    );
    // Five seconds at full speed, and one at half of it on average.
    for seconds in [6.0, 8.0] {
        assert_at(played.at(seconds).joint("Hips"), [0.0, 0.95, 6.6], 0.02);
    }
}

#[test]
fn a_clip_has_the_upward_axis_of_its_skeleton() {
    // Taken as a file with z up, the walk climbs, and a repeat does not carry on a climb.
    let end = |up: &str| {
        let agents = format!(
            r#""figure": Skeleton(file: "walk.bvh", up: Z), "clip": Clip(file: "walk.bvh", repeat: true, {up})"#
        );
        Played::new(&format!(r#"agents: {{{agents}}}, links: [(from: "clip.pose", to: "figure.pose")],"#))
            .at(3.5)
            .joint("Hips")
            .y
    };
    assert_near(&[end(""), end("up: Z"), end("up: Y")], &[0.6, 0.6, 4.2], 0.05);
}

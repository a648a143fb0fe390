//! Motion that is written as BVH or glTF, and read again.

use super::*;

fn read_again(folder: &Folder, file: &str) -> Played {
    let agents = format!(r#"{{"figure": Skeleton(file: "{file}"), "clip": Clip(file: "{file}")}}"#);
    let links = r#"[(from: "clip.pose", to: "figure.pose")]"#;
    folder.write("again.ron", format!("Scene(clock: (step: 1), agents: {agents}, links: {links})"));
    Played::open(folder.0.path().join("again.ron"), &[])
}

#[test]
fn the_example_comes_back_from_either_format_on_the_rows_grid() {
    let folder = Folder::with("");
    // In glTF, a node with the skeleton's name comes first.
    for (file, first) in [("out.bvh", 0), ("out.glb", 1)] {
        let flags = ["--set", "clock.stop=10", "--set", "clock.record_every=0.25", "--out"];
        Outcome::of(spam(&["export", "examples/character.ron"]).args(flags).arg(folder.0.path().join(file)))
            .succeeded();
        let (mut played, mut again) = (Played::example("character", &[]), read_again(&folder, file));
        for row in 0..=40 {
            let seconds = f64::from(row) * 0.25;
            assert_same_joints(&again.at(seconds).joints()[first..], &played.at(seconds).joints(), 1e-5);
        }
    }
    assert!(folder.read("out.bvh").contains("Frames: 41\nFrame Time: 0.25\n"));
}

#[test]
fn several_skeletons_with_any_names_are_written_in_the_world_s_units_and_axes() {
    let folder = staged(
        r#"clock: (stop: 1, step: 0.5),
        agents: {
            "a": Skeleton(file: "walk.bvh", scale: 0.5, up: Z, at: [1, 2, 3], heading: 1), "clip": Clip(file: "run.bvh"),
            "b": Skeleton(joints: [(name: "a \"{b}\"", at: [1, 0, 0]), (name: "tip", at: [0, 1, 0]), (name: "end", at: [0, 1, 0])]),
            "upright": Variable(value: Rotation(axis: [1, 0, 0], angle: 1.5707963267948966)),
        },
        links: [(from: "clip.pose", to: "a.pose"), (from: "upright.value", to: "b.pose", joint: "tip")],"#,
    );
    let mut played = Played::of(&folder, &[]);
    for file in ["out.bvh", "out.glb"] {
        folder.call("export", &["--out", file]).succeeded();
        let mut again = read_again(&folder, file);
        assert_at(again.at(0.5).joint("a_LeftToe"), played.at(0.5).vector("a.LeftToe.position"), 1e-5);
        assert_at(again.joint("b_end"), [1.0, 1.0, 1.0], 1e-5);
    }
}

#[test]
fn a_scene_with_no_skeleton_or_no_end_or_too_many_rows_is_refused_and_no_file_is_left() {
    let skeleton = r#"agents: {"figure": Skeleton(file: "walk.bvh")}"#;
    let cases = [
        ("clock: (stop: 1, step: 1), agents: {}".into(), "no `Skeleton`"),
        (skeleton.into(), "no stop"),
        (format!("clock: (stop: 1e6, step: 0.001), {skeleton}"), "at most"),
    ];
    for (fields, cause) in cases {
        let folder = staged(&fields);
        folder.call("export", &["--out", "out.glb"]).assert_ended(2, &["out.glb", cause]);
        assert!(!folder.names().contains("out.glb"));
    }
}

#[test]
fn bodies_that_are_left_out_get_a_warning() {
    let folder = staged(
        r#"clock: (stop: 1, step: 1), agents: {"figure": Skeleton(file: "walk.bvh"), "w": RigidBodies(bodies: {"b": (shape: Ball(radius: 1))})}"#,
    );
    folder.call("export", &["--out", "out.glb"]).assert_ended(0, &["warning", "`w` are left out"]);
}

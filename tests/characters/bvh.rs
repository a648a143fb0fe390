//! BVH files, against plain kinematics with matrices.

use std::fmt::Write;

use nalgebra::Matrix4;

use super::*;

const SCENE: &str = r#"
    agents: {"figure": Skeleton(file: "take.bvh"), "clip": Clip(file: "take.bvh")},
    links: [(from: "clip.pose", to: "figure.pose")],"#;

const ARM: &str = "HIERARCHY
ROOT upper
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT lower
  {
    OFFSET 2.5 0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 1.5 0 0
    }
  }
}
MOTION
Frames: 3
Frame Time: 0.5
0 1 0 0 0 0 0 0 0
1 1 0 90 0 0 -30.5 0 0
2 1 0 90 0 0 90 0 0
";

fn with_take(text: impl AsRef<[u8]>) -> Folder {
    let folder = staged(SCENE);
    folder.write("take.bvh", text);
    folder
}

/// Writes a random joint with all below it, and gives each one's position in the one frame whose `numbers` it also writes.
fn random_joint(
    rng: &mut fastrand::Rng,
    (text, numbers): (&mut String, &mut String),
    above: Matrix4<f64>,
    depth: usize,
    positions: &mut Vec<Vector>,
) {
    let (offset, mut axes) = (any_vector(rng, 30.0), [0, 1, 2]);
    rng.shuffle(&mut axes);
    let mut channels: Vec<_> = axes[..rng.usize(0..=3)].iter().map(|&axis| (axis, "rotation")).collect();
    if depth == 0 || rng.usize(..4) == 0 {
        (0..3).for_each(|axis| channels.insert(rng.usize(..=channels.len()), (axis, "position")));
    }
    let (keyword, name, count) = (if depth == 0 { "ROOT" } else { "JOINT" }, positions.len(), channels.len());
    write!(text, "{keyword} j{name}\n{{ OFFSET {} {} {} CHANNELS {count}", offset.x, offset.y, offset.z).unwrap();
    let (mut shift, mut turn) = (offset, Matrix4::identity());
    for (axis, kind) in channels {
        let number = within(rng, 400.0);
        write!(text, " {}{kind}", ["X", "Y", "Z"][axis]).and(write!(numbers, "{number} ")).unwrap();
        match kind {
            "position" => shift[axis] = number,
            _ => turn *= Matrix4::new_rotation(Vector::ith(axis, number.to_radians())),
        }
    }
    let own = above * Matrix4::new_translation(&shift) * turn;
    positions.push(own.column(3).xyz());
    for _ in 0..if depth < 6 { rng.usize(1..=2) } else { 0 } {
        text.push('\n');
        random_joint(rng, (text, numbers), own, depth + 1, positions);
    }
    text.push_str(" }");
}

#[test]
fn joints_are_where_plain_kinematics_puts_them_in_any_channel_order() {
    for seed in 0..40 {
        let (mut rng, mut text, mut numbers) = (fastrand::Rng::with_seed(seed), String::new(), String::new());
        let mut positions = Vec::new();
        random_joint(&mut rng, (&mut text, &mut numbers), Matrix4::identity(), 0, &mut positions);
        let folder = with_take(format!("HIERARCHY\n{text}\nMOTION\nFrames: 1\nFrame Time: 1\n{numbers}"));
        let mut played = Played::of(&folder, &[]);
        assert_same_joints(&played.joints(), &positions, 1e-10);
        assert_at(played.joint("j3"), positions[3], 1e-10);
    }
}

#[test]
fn between_frames_joints_turn_evenly_and_after_the_last_they_hold() {
    let mut played = Played::of(&with_take(ARM), &[]);
    let (upper, lower) = (about([0.0, 0.0, 1.0], 0.4 * 90f64.to_radians()), 0.4 * -30.5f64.to_radians());
    let lower = upper * about([0.0, 0.0, 1.0], lower);
    let hand = Vector::new(0.4, 1.0, 0.0) + upper * Vector::x() * 2.5 + lower * Vector::x() * 1.5;
    assert_at(played.at(0.2).joint("lower_End"), hand, 1e-12);
    assert_turned(played.turn("figure.lower.rotation"), lower, 1e-12);
    assert_at(played.at(5.0).joint("lower_End"), [0.5, 3.5, 0.0], 1e-12);
}

#[test]
fn a_skeleton_can_be_scaled_stood_upright_placed_and_turned() {
    let placed = ["figure.scale=0.1", "figure.up=Z", "figure.at=[5, 0, 0]", "figure.heading=1"];
    let upright = about([0.0, 1.0, 0.0], 1.0) * Vector::new(0.05, 0.0, -0.35);
    assert_at(Played::of(&with_take(ARM), &placed).at(1.0).joint("lower_End"), upright + Vector::x() * 5.0, 1e-12);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_pose() {
    let utf_16 = [0xfeff].into_iter().chain(ARM.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        ARM.replace('\n', "\r\n"),
        ARM.replace('\n', "\r"),
        ARM.replace(' ', "\t"),
        ARM.replace('\n', "  \n\n"),
        ARM.replace('.', ","),
        ARM.replace("Frames: ", "Frames:").replace("End Site", "End site").replace("upper\n{", "upper {"),
        ARM.replace(" 1 0 ", " 1e0 0\n"),
        ARM.replace("Frames: 3", "Frames: 2"),
        format!("\u{feff}{}", ARM.trim_end()),
    ];
    let clean = Played::of(&with_take(ARM), &[]).at(0.7).joints();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        assert_eq!(Played::of(&with_take(bytes), &[]).at(0.7).joints(), clean);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    let cases = [
        (ARM.replace("2.5 0 0", "2.5 0"), "line 9", "expected a number, found `CHANNELS`"),
        (ARM.replace("3 Zrotation", "3 Wrotation"), "line 9", "found `Wrotation`"),
        (ARM.replace("-30.5 0 0", "-30.5 0"), "line 20", "8 numbers for 9 channels"),
        (ARM.replace("-30.5", "nan"), "line 20", "found `nan`"),
        (ARM.replace("Frames: 3", "Frames: 4"), "line 21", "it has 3 of its 4 frames"),
        (ARM.replace("Frames: 3", "Frames: 1"), "line 21", "more than the 1 frames"),
        (ARM.replace("Frames: 3", "Frames: 99999999999"), "line 17", "at most"),
        (ARM.replace("Time: 0.5", "Time: 0"), "line 18", "the time of a frame"),
        (ARM[..100].into(), "line 5", "cut off"),
        (format!("HIERARCHY ROOT a {{ OFFSET 0 0 0\n{}", "JOINT a { OFFSET 0 0 0\n".repeat(9000)), "line 2001", "2000"),
    ];
    for (text, place, cause) in cases {
        with_take(text).call("check", &[]).assert_ended(2, &["take.bvh", place, cause]);
    }
}

#[test]
fn a_file_cut_off_anywhere_is_read_or_refused() {
    let refused = (0..ARM.len()).filter(|&length| CharacterFile::from_bvh(&ARM.as_bytes()[..length]).is_err());
    // What is left is a whole hierarchy with no motion, or has all of the frames.
    assert_eq!(refused.count(), ARM.len() - 3);
}

#[test]
fn joints_match_by_name_and_a_clip_of_other_names_is_refused() {
    let folder = with_take(ARM);
    let joints = r#"figure=Skeleton(joints: [(name: "lower", at: [0, 7, 0]), (name: "tip", at: [1, 0, 0])])"#;
    assert_at(Played::of(&folder, &[joints]).at(1.0).joint("tip"), [0.0, 8.0, 0.0], 1e-12);
    folder.call("check", &["--set", "figure.file=walk.bvh"]).assert_ended(2, &["joint", "`upper`", "`Hips`"]);
}

//! The figure of `examples/character.ron`.

use super::*;

#[test]
fn the_scene_is_short_and_has_no_warning() {
    assert!(include_str!("../../examples/character.ron").lines().count() < 60);
    assert!(Outcome::of(&mut spam(&["check", "examples/character.ron"])).succeeded().out.contains("0 warnings"));
}

#[test]
fn its_clips_are_what_the_gait_exports() {
    let folder = Folder::with(include_str!("../../examples/parts/gait.ron"));
    for (clip, running) in [("walk.bvh", "running=0"), ("run.bvh", "running=1")] {
        folder.call("export", &["--out", clip, "--set", running]).succeeded();
        assert_eq!(folder.read(clip), std::fs::read_to_string(root().join("examples/parts").join(clip)).unwrap());
    }
}

/// During the fade, how long the feet are planted, and the greatest speed of a planted foot's slowest joint.
fn stance(weight: f64) -> (f64, f64) {
    const STEP: f64 = 1.0 / 240.0;
    let (mut seconds, mut fastest) = (0.0, 0.0);
    for side in ["Left", "Right"] {
        let (mut played, mut last) = (Played::example("character", &[]), None);
        played.0.write(played.0.handle("feet.weight").unwrap(), weight).unwrap();
        for step in 480..=960 {
            let is_planted = played.at(f64::from(step) * STEP).flag(&format!("feet.{side}Foot.planted"));
            let now =
                is_planted.then(|| ["Foot", "Toe", "Toe_End"].map(|joint| played.joint(&format!("{side}{joint}"))));
            if let Some((now, before)) = now.zip(std::mem::replace(&mut last, now)) {
                let speed = now.iter().zip(before).map(|(a, b)| (a - b).xz().norm() / STEP).fold(f64::MAX, f64::min);
                (seconds, fastest) = (seconds + STEP, speed.max(fastest));
            }
        }
    }
    (seconds, fastest)
}

#[test]
fn a_planted_foot_slides_under_2_cm_a_second_during_the_fade() {
    let (seconds, speed) = stance(1.0);
    assert!(seconds > 1.4 && speed < 0.02, "{speed} m/s over {seconds} s");
    assert!(stance(0.0).1 > 0.1);
}

#[test]
fn the_figure_reaches_falls_and_gets_up_and_no_joint_goes_through_the_floor() {
    let mut played = Played::example("character", &[]);
    let reach = played.at(7.0).joint("RightHand") - played.joint("Hips");
    assert_at(reach, played.vector("arm.target"), 1e-9);
    for step in 480..=780 {
        let lowest = played.at(f64::from(step) / 60.0).joints().iter().map(|joint| joint.y).fold(f64::MAX, f64::min);
        assert!(lowest > -0.03, "{lowest} in step {step}");
        assert!(step != 600 || played.joint("Head").y < 0.3);
    }
    let hips = played.at(14.0).joint("Hips");
    assert!(played.joint("Head").y > 1.4 && (played.at(15.0).joint("Hips") - hips - Vector::z() * 1.2).norm() < 1e-3);
}

#[test]
fn it_gives_the_same_bits_after_a_rewind_and_after_a_resume() {
    let mut played = Played::example("character", &[]);
    let snapshot = played.at(8.3).0.snapshot().unwrap();
    let end = played.at(12.0).joints();
    played.0.restore(&snapshot).unwrap();
    assert_eq!(played.at(12.0).joints(), end);

    let folder = Folder::with("");
    let checkpoint = folder.0.path().join("checkpoint");
    let run = |flags: &[&str]| Outcome::of(spam(&["run", "examples/character.ron"]).args(flags)).succeeded().out;
    let whole = run(&[]);
    run(&["--set", "clock.stop=8.5", "--save", checkpoint.to_str().unwrap()]);
    assert_eq!(run(&["--resume", checkpoint.to_str().unwrap()]), from_row(&whole, 510));
}

//! Motions that play at each cue, from the present value.

use super::*;

/// A motion of `x.value`, which is 2 at first. `cue.value` rises at 1 s, 4 s and 4.5 s.
fn assert_plays(motion: &str, expected: &[(f64, f64)]) {
    let folder = staged(&format!(
        r#"agents: {{"x": Variable(value: 2), "cue": Button(script: [1, 4, 4.5])}}, nodes: {{"it": Play(motion: {motion})}},"#
    ));
    for cycle in ["0.05", "0.31", "10"] {
        let mut played = Played::of(&folder, &[&format!("clock.step={cycle}")]);
        let found: Vec<_> = expected.iter().map(|&(seconds, _)| played.at(seconds).real("x.value")).collect();
        assert_near(&found, &expected.iter().map(|&(_, x)| x).collect::<Vec<_>>(), 1e-9);
    }
    let said = folder.call("check", &[]).succeeded();
    assert!(!said.err.contains("can miss") && !said.out.contains("can miss"), "{said:?}");
}

#[test]
fn a_move_with_no_from_starts_at_the_present_value() {
    assert_plays(
        r#"After(delay: 1, then: Move(actuator: "x.value", to: 6, duration: 2))"#,
        &[(1.0, 2.0), (1.5, 3.0), (4.0, 6.0)],
    );
}

#[test]
fn each_plays_at_every_cue_and_starts_again_from_where_it_has_got_to() {
    let motion = r#"Each(when: "cue.value", then: Sequence([
        Move(actuator: "x.value", to: 10, duration: 1), Move(actuator: "x.value", to: 0, duration: 1),
    ]))"#;
    let expected = [(0.9, 2.0), (1.5, 6.0), (2.5, 5.0), (3.5, 0.0), (4.25, 2.5), (5.0, 7.5), (6.0, 5.0), (9.0, 0.0)];
    assert_plays(motion, &expected);
}

#[test]
fn keys_count_from_the_cue_and_are_reached_from_the_present_value() {
    let motion = r#"Each(when: "cue.value", then: Keys(actuator: "x.value", keys: [(1, 4), (1.5, 8), (2, 1)]))"#;
    assert_plays(motion, &[(1.5, 3.0), (2.25, 6.0), (3.5, 1.0), (4.25, 1.75), (5.0, 3.25), (6.25, 4.5)]);
}

#[test]
fn a_cue_inside_a_motion_is_waited_for_in_every_round() {
    let motion = r#"Each(when: "cue.value", then: Start(when: "t > 2 && mod(t, 1) > 0.75", then:
        Move(actuator: "x.value", from: 0, to: 1, duration: 0.2)))"#;
    assert_plays(motion, &[(2.5, 2.0), (2.85, 0.5), (3.85, 1.0), (4.6, 1.0), (4.8, 0.25)]);
}

#[test]
fn a_motion_plays_a_clip_at_each_cue_and_fades_into_it() {
    let scene = |fade: f64| {
        format!(
            r#"agents: {{"figure": Skeleton(file: "walk.bvh"), "run": Clip(file: "run.bvh"), "cue": Button(script: [1, 4])}},
            nodes: {{"it": Play(motion: Each(when: "cue.value", then: Clip(of: "run", actuator: "figure.pose", fade: {fade})))}},"#
        )
    };
    let (mut sudden, mut fading) = (Played::new(&scene(0.0)), Played::new(&scene(0.4)));
    let found = [0.5, 1.25, 4.5].map(|seconds| sudden.at(seconds).joint("Hips").z);
    assert_near(&found, &[0.0, 0.8, 1.6], 1e-5);
    assert_near(&[1.2, 1.5].map(|seconds| fading.at(seconds).joint("Hips").z), &[0.32, 1.6], 1e-5);
}

//! Inverse kinematics.

use super::*;

/// The agent `ik` on a chain of bones along y, whose joints are `j0`, `j1` and so on.
fn chain(lengths: &[f64], limits: &str, ik: &str) -> String {
    let joints: String = lengths
        .iter()
        .zip(1..)
        .map(|(length, index)| format!(r#"(name: "j{index}", at: [0, {length}, 0]),"#))
        .collect();
    format!(
        r#"agents: {{"figure": Skeleton(joints: [(name: "j0"), {joints}], limits: {{{limits}}}), "ik": {ik}}},
        links: [(from: "ik.pose", to: "figure.pose")],"#
    )
}

impl Played {
    fn aim(&mut self, input: &str, at: Vector) -> &mut Self {
        self.0.write(self.0.handle(&format!("ik.{input}")).unwrap(), <[f64; 3]>::from(at)).unwrap();
        self.0.cycle().unwrap();
        self
    }
}

#[test]
fn two_bones_reach_exactly_with_the_elbow_towards_the_pole_or_point_at_what_is_too_far() {
    let mut played =
        Played::new(&chain(&[0.5, 0.3], "", r#"TwoBoneIk(skeleton: "figure", joint: "j2", pole: [0, 0, 1])"#));
    let mut rng = fastrand::Rng::with_seed(1);
    let awkward = [Vector::y() * 0.5, Vector::y() * -0.5, Vector::y() * 0.8];
    for target in awkward
        .into_iter()
        .chain((0..200).map(|_| any_vector(&mut fastrand::Rng::with_seed(rng.u64(..)), 0.6)).collect::<Vec<_>>())
    {
        let pole = any_vector(&mut rng, 1.0);
        let (axis, distance) = (target.normalize(), target.norm().clamp(0.2, 0.8));
        let along = (0.25 - 0.09 + distance * distance) / (2.0 * distance);
        let elbow = axis * along + (pole - axis * pole.dot(&axis)).normalize() * (0.25 - along * along).max(0.0).sqrt();
        assert_at(played.aim("pole", pole).aim("target", target).joint("j2"), axis * distance, 1e-9);
        assert_at(played.joint("j1"), elbow, 1e-7);
    }
}

#[test]
fn a_knee_with_a_hinge_bends_only_that_way() {
    let limit = r#""j1": Hinge(axis: [1, 0, 0], from: 0, to: 2.5)"#;
    let mut played = Played::new(&chain(&[0.5, 0.5], limit, r#"TwoBoneIk(skeleton: "figure", joint: "j2")"#));
    let target = Vector::new(0.3, 0.4, -0.2);
    assert_at(played.aim("target", target).joint("j2"), target, 1e-12);
    let knee = played.turn("figure.j0.rotation").inverse() * played.turn("figure.j1.rotation");
    assert_turned(knee, about([1.0, 0.0, 0.0], 2.0 * libm::acos(target.norm())), 1e-12);
}

#[test]
fn a_chain_reaches_whatever_its_limits_allow_and_keeps_to_them() {
    let hinges = [([0.0, 1.0, 0.0], 3.0), ([1.0, 0.0, 0.0], 1.2), ([1.0, 0.0, 0.0], 0.9), ([0.0, 0.0, 1.0], 0.7)];
    let limit = |(index, (axis, most)): (usize, &([f64; 3], f64))| {
        format!(r#""j{index}": Hinge(axis: {axis:?}, from: -{most}, to: {most}),"#)
    };
    let limits: String = hinges.iter().enumerate().map(limit).collect();
    let mut played = Played::new(&chain(&[0.3; 4], &limits, r#"ChainIk(skeleton: "figure", from: "j0", joint: "j4")"#));
    let mut rng = fastrand::Rng::with_seed(2);
    for round in 0..100 {
        let (mut turn, mut reachable) = (Turn::identity(), Vector::zeros());
        for (axis, most) in hinges {
            turn *= about(axis, within(&mut rng, most));
            reachable += turn * Vector::y() * 0.3;
        }
        if round % 4 == 0 {
            played.aim("target", any_vector(&mut rng, 2.0));
        } else {
            assert_at(played.aim("target", reachable).joint("j4"), reachable, 1e-6);
        }
        let mut above = Turn::identity();
        for (index, (axis, most)) in hinges.into_iter().enumerate() {
            let own = played.turn(&format!("figure.j{index}.rotation"));
            let local = (std::mem::replace(&mut above, own).inverse() * own).scaled_axis();
            assert!(local.cross(&Vector::from(axis)).norm() < 1e-9 && local.norm() < most + 1e-9, "{local}");
        }
    }
}

#[test]
fn a_head_looks_at_its_target_as_far_as_its_limit_and_its_weight_say() {
    let look = |limit: &str, weight: f64| {
        let ik = format!(r#"LookAt(skeleton: "figure", joint: "j1", target: [2, 1, 0], weight: {weight})"#);
        Played::new(&chain(&[1.0, 0.2], limit, &ik)).turn("figure.j1.rotation")
    };
    let y = [0.0, 1.0, 0.0];
    assert_turned(look("", 1.0), about(y, std::f64::consts::FRAC_PI_2), 1e-14);
    assert_turned(look("", 0.5), about(y, std::f64::consts::FRAC_PI_4), 1e-14);
    assert_turned(look(r#""j1": Ball(swing: 0.5, twist: 1)"#, 1.0), about(y, 1.0), 1e-14);
}

#[test]
fn a_neck_shares_in_the_look() {
    let mut played = Played::new(&chain(&[0.3; 3], "", r#"LookAt(skeleton: "figure", from: "j0", joint: "j2")"#));
    let target = Vector::new(1.0, -1.0, 0.5);
    let ahead = played.aim("target", target).turn("figure.j2.rotation") * Vector::z();
    assert_at(ahead, (target - played.joint("j2")).normalize(), 1e-12);
    assert!(played.turn("figure.j0.rotation").angle() > 0.3);
}

#[test]
fn a_wrong_skeleton_or_joint_is_refused_by_name() {
    let cases = [
        (r#"TwoBoneIk(skeleton: "figur", joint: "j2")"#, "did you mean `figure`"),
        (r#"TwoBoneIk(skeleton: "figure", joint: "k2")"#, "there is no joint `k2`"),
        (r#"TwoBoneIk(skeleton: "figure", joint: "j1")"#, "three joints"),
        (r#"ChainIk(skeleton: "figure", from: "j2", joint: "j1")"#, "it must be above `joint`"),
    ];
    for (ik, cause) in cases {
        staged(&chain(&[1.0, 1.0], "", ik)).call("check", &[]).assert_ended(2, &["scene.ron:1:", cause]);
    }
}

#[test]
fn two_bones_keep_to_their_limits() {
    let limits = r#""j0": Ball(swing: 0.2, twist: 0.1), "j1": Hinge(axis: [1, 0, 0], from: 0, to: 1)"#;
    let mut played = Played::new(&chain(&[0.5, 0.5], limits, r#"TwoBoneIk(skeleton: "figure", joint: "j2")"#));
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..50 {
        let (knee, end) = (played.aim("target", any_vector(&mut rng, 1.0)).joint("j1"), played.joint("j2"));
        assert!(knee.angle(&Vector::y()) < 0.2 + 1e-9 && knee.angle(&(end - knee)) < 1.0 + 1e-9, "{knee} {end}");
    }
    // Straight ahead of the hip and too near, so both limits are met.
    let (knee, end) = (played.aim("target", Vector::y() * 0.3).joint("j1"), played.joint("j2"));
    assert_near(&[knee.angle(&Vector::y()), knee.angle(&(end - knee))], &[0.2, 1.0], 1e-3);
}

#[test]
fn a_head_stays_level_wherever_it_looks() {
    let mut played = Played::new(&chain(&[0.5, 0.1], "", r#"LookAt(skeleton: "figure", joint: "j1")"#));
    for target in [[1.0, 0.0, 1.0], [2.0, -0.5, 0.0], [0.1, 0.7, -2.0]].map(Vector::from) {
        let (head, way) = (played.aim("target", target).turn("figure.j1.rotation"), target - Vector::y() * 0.5);
        assert_at(head * Vector::z(), way.normalize(), 1e-12);
        assert_at(head * Vector::x(), Vector::y().cross(&way).normalize(), 1e-12);
    }
}

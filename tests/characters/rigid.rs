//! Rigid bodies, against closed forms.

use super::*;

const G: f64 = 9.81;

fn world(fields: &str) -> Played {
    Played::new(&format!(r#"agents: {{"w": RigidBodies({fields})}},"#))
}

#[test]
fn a_body_flies_a_parabola_under_gravity_and_a_force() {
    let mut played = Played::new(
        r#"agents: {"w": RigidBodies(floor: None, bodies: {"b": (mass: 2, velocity: [1, 5, 0])}), "f": Variable(value: [0, 0, 6])},
        links: [(from: "f.value", to: "w.b.force")],"#,
    );
    assert_at(played.at(2.0).vector("w.b.velocity"), [1.0, 5.0 - 2.0 * G, 6.0], 1e-9);
    assert_at(played.vector("w.b.position"), [2.0, 10.0 - 2.0 * G, 6.0], 0.011);
}

#[test]
fn a_ball_bounces_to_the_square_of_its_share_and_each_touch_is_one_event() {
    let mut played = world(r#"bodies: {"b": (at: [0, 2.1, 0], bounce: 0.8)}"#);
    let (falling, contact) = ((4.0 / G).sqrt(), played.0.handle("w.b.contact").unwrap());
    let mut times = Vec::new();
    while played.0.time().as_secs_f64() < 1.95 {
        played.0.cycle().unwrap();
        times.extend(played.0.events::<i64>(contact).unwrap().map(|event| event.time.as_secs_f64()));
    }
    assert_near(&times, &[falling, 2.6 * falling], 0.02);
    assert_near(&[played.real("w.b.impact")], &[0.8 * G * falling], 0.1);
    assert_near(&[played.at(3.24 * falling).vector("w.b.position").y], &[0.1 + 2.0 * 0.64 * 0.64], 0.03);
    assert!(played.at(20.0).flag("w.b.touching") && played.0.get::<String>("w.b.other").unwrap() == "floor");
}

#[test]
fn a_box_slides_as_far_as_coulomb_s_friction_lets_it() {
    let mut played =
        world(r#"bodies: {"b": (shape: Box(size: [1, 0.2, 1]), at: [0, 0.1, 0], velocity: [3, 0, 0], friction: 0.3)}"#);
    assert_at(played.at(3.0).vector("w.b.position"), [9.0 / (0.6 * G), 0.1, 0.0], 0.01);
}

#[test]
fn a_pendulum_on_a_hinge_has_its_period_and_a_slider_stops_at_its_limit() {
    let mut played = world(
        r#"floor: None,
        bodies: {"bob": (at: [0, -1, 0], velocity: [0.1, 0, 0], angular_velocity: [0, 0, 0.1]), "lift": (at: [5, 0, 0])},
        joints: {
            "pin": Hinge(bodies: ["bob"], at: [0, 0, 0], axis: [0, 0, 1]),
            "rail": Slider(bodies: ["lift"], axis: [0, 1, 0], limits: (-0.5, 0)),
        }"#,
    );
    let frequency = (G / (1.0 + 0.4 * 0.01)).sqrt();
    for seconds in [0.5, 3.0, 7.0] {
        assert_near(
            &[played.at(seconds).real("w.pin.angle")],
            &[0.1 / frequency * libm::sin(frequency * seconds)],
            2e-4,
        );
    }
    assert_near(&[played.real("w.rail.position")], &[-0.5], 1e-3);
}

#[test]
fn two_equal_balls_swap_their_velocities() {
    let mut played = world(
        r#"gravity: [0, 0, 0], floor: None, bodies: {"a": (velocity: [2, 0, 0], bounce: 1), "b": (at: [1, 0, 0], bounce: 1)}"#,
    );
    assert_at(played.at(1.0).vector("w.a.velocity"), [0.0; 3], 1e-6);
    assert_at(played.vector("w.b.velocity"), [2.0, 0.0, 0.0], 1e-6);
    assert_eq!(played.0.get::<String>("w.b.other").unwrap(), "a");
}

#[test]
fn a_controller_closes_a_loop_through_a_body() {
    let mut played = Played::new(
        r#"agents: {
            "w": RigidBodies(floor: None, bodies: {"b": ()}),
            "spring": Ode(inputs: {"x": [0, 0, 0], "v": [0, 0, 0]}, outputs: {"force": "-100 * x - 20 * v"}),
        },
        links: [(from: "w.b.position", to: "spring.x"), (from: "w.b.velocity", to: "spring.v"), (from: "spring.force", to: "w.b.force")],"#,
    );
    for seconds in [0.2, 2.0] {
        let sag = G / 100.0 * (1.0 - (1.0 + 10.0 * seconds) * libm::exp(-10.0 * seconds));
        assert_at(played.at(seconds).vector("w.b.position"), [0.0, -sag, 0.0], 2e-3);
    }
}

#[test]
fn a_heap_gives_the_same_bits_at_any_cycle_after_a_rewind_and_after_a_resume() {
    let body = |index: u32| {
        let (x, y) = (f64::from(index) * 0.03, 0.3 + f64::from(index) * 0.35);
        format!(
            r#""b{index}": (shape: Box(size: [0.3, 0.2, 0.25]), at: [{x}, {y}, 0], angular_velocity: [1, {index}, 0]),"#
        )
    };
    let bodies: String = (0..8).map(body).collect();
    let folder = staged(&format!(
        r#"clock: (stop: 3, step: 0.25, record_every: 0.5), agents: {{"w": RigidBodies(bodies: {{{bodies}}})}}, record: ["w.*.position"],"#
    ));
    let whole = folder.call("run", &[]).succeeded().out;
    assert_eq!(run_in(&folder, &["clock.step=0.013"]).succeeded().out, whole);
    folder.call("run", &["--set", "clock.stop=1", "--save", "state"]).succeeded();
    assert_eq!(folder.call("run", &["--resume", "state"]).succeeded().out, from_row(&whole, 2));

    let mut played = Played::of(&folder, &[]);
    let snapshot = played.at(0.75).0.snapshot().unwrap();
    let end = played.at(3.0).vector("w.b7.position");
    played.0.restore(&snapshot).unwrap();
    assert_eq!(played.at(3.0).vector("w.b7.position"), end);
    assert!(end.y < 2.0, "{end}");
}

#[test]
fn a_wrong_body_or_joint_is_refused_at_its_place() {
    let cases = [
        (r#"bodies: {"b": (mass: 0)}"#, "from 1e-9 to 1e9"),
        (r#"bodies: {"floor": ()}"#, "that name is taken"),
        (r#"bodies: {"bob": ()}, joints: {"j": Weld(bodies: ["bop"])}"#, "did you mean `bob`"),
        (r#"ragdolls: {"doll": (skeleton: "nobody")}"#, "`nobody`"),
    ];
    for (fields, cause) in cases {
        staged(&format!("agents: {{\"w\": RigidBodies(\n{fields})}}"))
            .call("check", &[])
            .assert_ended(2, &["scene.ron:2:", cause]);
    }
}

#[test]
fn a_fast_body_does_not_pass_through_a_thin_free_one() {
    for (speed, wall_speed) in [(50.0, 0.0), (30.0, -0.2), (12.0, 0.3)] {
        let mut played = world(&format!(
            r#"gravity: [0, 0, 0], floor: None, bodies: {{
                "ball": (shape: Ball(radius: 0.02), velocity: [{speed}, 0, 0]),
                "wall": (shape: Box(size: [0.02, 2, 2]), at: [1.15, 0, 0], velocity: [{wall_speed}, 0, 0], mass: 99),
            }}"#
        ));
        // With no bounce they go on together, with the momentum of both.
        let together = (speed + 99.0 * wall_speed) / 100.0;
        assert_at(played.at(1.0).vector("w.ball.velocity"), [together, 0.0, 0.0], 0.05);
        assert!(played.vector("w.ball.position").x < played.vector("w.wall.position").x);
    }
}

#[test]
fn a_bullet_stops_at_a_thin_wall() {
    for (speed, radius) in [(50.0, 0.02), (900.0, 0.02), (300.0, 0.001), (2000.0, 0.005)] {
        let mut played = Played::new(&format!(
            r#"agents: {{"w": RigidBodies(floor: None, gravity: [0, 0, 0], bodies: {{
                "wall": (shape: Box(size: [{radius}, 1, 1]), at: [1, 0, 0], motion: Fixed),
                "b": (shape: Ball(radius: {radius}), velocity: [{speed}, 0, 0]),
            }})}}"#
        ));
        let x = played.at(0.1).vector("w.b.position").x;
        assert!(x < 1.0 - radius, "at {speed} m/s it has got to {x}");
    }
}

#[test]
fn bodies_too_fast_for_their_step_are_refused_and_meet_at_the_step_advised() {
    let scene = |step: f64| {
        format!(
            r#"agents: {{"w": RigidBodies(step: {step}, floor: None, gravity: [0, 0, 0], bodies: {{
                "a": (shape: Ball(radius: 0.001), at: [-1, 0, 0], velocity: [400, 0, 0], mass: 3),
                "b": (shape: Ball(radius: 0.001), at: [1, 0, 0], velocity: [-400, 0, 0]),
            }})}}"#
        )
    };
    staged(&scene(0.01)).call("run", &["--set", "clock.stop=1"]).assert_ended(1, &["`a`", "through `b`", "6e-4 s"]);
    assert_at(Played::new(&scene(6e-4)).at(0.1).vector("w.b.velocity"), [200.0, 0.0, 0.0], 8.0);
}

#[test]
fn two_fast_bodies_do_not_pass_through_each_other() {
    for (speed, distance) in [(30.0, 1.05), (8.0, 0.31), (400.0, 2.3)] {
        let mut played = world(&format!(
            r#"gravity: [0, 0, 0], floor: None, bodies: {{
                "a": (shape: Ball(radius: 0.02), at: [-{distance}, 0, 0], velocity: [{speed}, 0, 0], mass: 3),
                "b": (shape: Ball(radius: 0.02), at: [{distance}, 0, 0], velocity: [-{speed}, 0, 0]),
            }}"#
        ));
        for body in ["w.a.velocity", "w.b.velocity"] {
            assert_at(played.at(0.5).vector(body), [speed / 2.0, 0.0, 0.0], 0.02 * speed);
        }
        assert_eq!(played.0.get::<String>("w.a.other").unwrap(), "b");
    }
}

#[test]
fn a_fast_driven_body_hits_what_is_in_its_way() {
    let mut played = Played::new(
        r#"agents: {
            "swing": Keyframes(keys: [(0, [-1.03, 0, 0]), (1, [38.97, 0, 0])]),
            "w": RigidBodies(gravity: [0, 0, 0], floor: None, bodies: {
                "bat": (shape: Box(size: [0.02, 1, 1]), at: [-1.03, 0, 0], motion: Driven),
                "ball": (shape: Ball(radius: 0.02), at: [0.05, 0, 0]),
            }),
        },
        links: [(from: "swing.value", to: "w.bat.position")],"#,
    );
    assert_at(played.at(0.5).vector("w.ball.velocity"), [40.0, 0.0, 0.0], 2.0);
}

//! Casts whose avatars are many, have figures and sense all their neighbours.

use super::*;

/// A folder whose `cast.ron` has one kind with these fields, and a crowd `all` of it with these others.
fn cast(kind: &str, crowd: &str, scene: &str) -> Folder {
    let folder = staged(scene);
    let avatars = format!(r#"{{"all": (kind: "it", pilot: "host", {crowd})}}"#);
    folder.write("cast.ron", format!(r#"Cast(format: 1, step: 0.1, kinds: {{"it": ({kind})}}, avatars: {avatars})"#));
    folder
}

const ALONE: &str = r#"agents: {"host": Meld(world: "cast.ron")},"#;

#[test]
fn a_sense_sums_over_all_neighbours_in_reach_and_a_crowd_is_recorded() {
    let kind = r#"pose: {"place": [0, 0], "seen": 0, "pull": [0, 0]}, position: "place",
        senses: {"near": (within: 2.5, sum: {"count": "1", "towards": "other_place - place"})},
        nets: {"manager": (nodes: {"look": (each: {"seen": "count", "pull": "towards"})})}"#;
    let scene = format!(r#"clock: (stop: 0.5, step: 0.5), {ALONE} record: ["host.all.seen", "host.all[1].pull"]"#);
    let rows = quiet_rows(run_in(&cast(kind, r#"count: 6, set: {"place": "[i, 0]"}"#, &scene), &[]));
    assert_eq!(rows[1], [0.5, 2.0, 3.0, 4.0, 4.0, 3.0, 2.0, 2.0, 0.0]);
}

#[test]
fn lasts_takes_a_formula_and_a_member_is_linked() {
    let kind = r#"pose: {"wait": 0, "done": 0}, inputs: {"gain": 1}, nets: {"manager": (first: "a", nodes: {
        "a": (lasts: "0.3 + wait", next: To("b")), "b": (each: {"done": "gain"}),
    })}"#;
    let scene = r#"agents: {"host": Meld(world: "cast.ron"), "gain": Variable(value: 7)},
        links: [(from: "gain.value", to: "host.all[1].gain")], record: ["host.all.done"],"#;
    let mut played = Played::of(&cast(kind, r#"count: 3, set: {"wait": "i"}"#, scene), &[]);
    for (seconds, done) in [(0.2, [0.0; 3]), (0.5, [1.0, 0.0, 0.0]), (1.2, [1.0, 0.0, 0.0]), (1.5, [1.0, 7.0, 0.0])] {
        assert_at(played.at(seconds).vector("host.all.done"), done, 0.0);
    }
}

#[test]
fn a_net_plays_clips_that_carry_its_avatar_and_pose_a_skeleton() {
    let kind = r#"pose: {"place": [0, 0], "heading": 1.5707963267948966}, position: "place",
        figure: (file: "walk.bvh", heading: "heading", clips: {"walk": (file: "walk.bvh", repeat: true), "run": (file: "run.bvh", repeat: true)}),
        nets: {"manager": (first: "a", nodes: {"a": (play: "walk", fade: 0, lasts: 2, next: To("b")), "b": (play: "run", fade: 0.5)})}"#;
    let scene = r#"agents: {
            "host": Meld(world: "cast.ron"), "figure": Skeleton(file: "walk.bvh"),
            "twin": Skeleton(file: "walk.bvh", heading: 1.5707963267948966), "clip": Clip(file: "walk.bvh", repeat: true),
        },
        links: [(from: "host.all[0].pose", to: "figure.pose"), (from: "clip.pose", to: "twin.pose")],"#;
    let mut played = Played::of(&cast(kind, "count: 2", scene), &[]);
    assert_at(played.at(1.3).joint("LeftToe"), played.vector("twin.LeftToe.position"), 1e-5);
    let covered = played.at(4.0).joint("Hips").x - played.at(5.0).joint("Hips").x;
    assert_near(&[-covered], &[3.2], 1e-4);
}

#[test]
fn a_pose_of_forty_rotations_reaches_a_drone() {
    let each = |text: &str| (0..40).map(|index| text.replace('#', &index.to_string())).collect::<String>();
    let kind = format!(
        r#"pose: {{{}}}, nets: {{"manager": (nodes: {{"turn": (each: {{{}}})}})}}"#,
        each(r#""j#": Rotation(axis: [1, 0, 0], angle: 0),"#),
        each(r#""j#": "j# * rotation([0, 0, 1], # * dt / 100)","#),
    );
    let scene = r#"agents: {
        "net": SimulatedNetwork(latency: 0.05, loss: 0.1, seed: 1),
        "host": Meld(world: "cast.ron", network: "net"), "guest": Meld(world: "cast.ron", network: "net", joins: 1),
    },"#;
    let mut played = Played::of(&cast(&kind, "", scene), &[]);
    let [pilot, drone] = ["host", "guest"].map(|host| played.at(5.0).turn(&format!("{host}.all.j39")));
    assert_turned(pilot, about([0.0, 0.0, 1.0], 1.95), 1e-12);
    assert_eq!(drone, pilot);
}

#[test]
fn a_crowd_alone_gives_what_its_one_pilot_gives_on_a_network() {
    let cast = r#"world: "worlds/plaza.ron", set: ["avatars.easterners.pilot=west"]"#;
    let (record, pilot) = (r#"record=["west.easterners.place"]"#, format!(r#"west=Meld({cast}, network: "net")"#));
    let places = |assignments: &[&str]| {
        Played::example("crowd", assignments).at(8.0).0.get::<spam_gurn::core::Value>("west.easterners.place").unwrap()
    };
    let networked = places(&[record, &pilot, &format!(r#"east=Meld({cast}, network: "net")"#)]);
    assert_eq!(places(&[record, &format!(r#"agents={{"west": Meld({cast})}}"#)]), networked);
    assert_ne!(places(&[record]), networked);
}

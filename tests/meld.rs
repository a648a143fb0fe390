//! Pilots and drones, from files.

use spam_gurn::agents::Meld;
use spam_gurn::agents::meld::DroneStage;
use spam_gurn::agents::network::{Packet, Request};
use spam_gurn::core::Simulation;
use spam_gurn::{Registry, Scene};

use crate::harness::*;

fn built(example: &str, assignments: &[&str]) -> Simulation {
    let mut scene = Scene::open(root().join(format!("examples/{example}.ron"))).unwrap();
    assignments.iter().for_each(|assignment| scene.set(assignment).unwrap());
    scene.build(&Registry::default()).unwrap()
}

fn run(simulation: &mut Simulation, cycles: usize) {
    (0..cycles).for_each(|_| assert!(simulation.cycle().unwrap()));
}

fn press(simulation: &mut Simulation, button: &str) {
    simulation.send(simulation.handle(&format!("{button}.press")).unwrap(), simulation.time(), true).unwrap();
}

fn is_equal(simulation: &mut Simulation, [drone, pilot]: [&str; 2]) -> bool {
    ["frame", "digest", "level"].into_iter().all(|field| {
        simulation.get::<i64>(&format!("{drone}.{field}")).unwrap()
            == simulation.get::<i64>(&format!("{pilot}.{field}")).unwrap()
    })
}

#[test]
fn the_drone_settles_on_any_network() {
    let mut rng = fastrand::Rng::with_seed(1);
    let corners =
        [[0.0, 0.0, 0.0], [0.3, 0.0, 0.0], [0.3, 0.3, 0.2], [0.5, 0.0, 0.2], [0.5, 0.5, 0.2], [0.5, 0.5, 0.0]];
    let others: Vec<_> =
        (0..10).map(|_| (rng.f64() / 2.0, rng.f64(), rng.f64())).map(|(l, j, p)| [l, l * j, p / 5.0]).collect();
    for (seed, [latency, jitter, loss]) in corners.into_iter().chain(others).enumerate() {
        let flags = [
            format!("latency={latency:.6}"),
            format!("jitter={jitter:.6}"),
            format!("loss={loss}"),
            format!("seed={seed}"),
        ];
        let flags = flags.into_iter().flat_map(|flag| ["--set".into(), format!("net.{flag}")]);
        let outcome = Outcome::of(spam(&["run", "examples/meld_join.ron"]).args(flags)).succeeded();
        let (rows, case) = (outcome.rows(), format!("{latency} {jitter} {loss} {seed}"));
        let [.., before, last] = &rows[..] else { panic!() };
        assert!(last[1] == last[2] && last[3] == last[4] && last[5] == 0.0 && last[3] != before[3], "{case}: {last:?}");
        assert!(outcome.err.is_empty() && (latency != 0.3 || rows.iter().any(|row| row[5] > 0.0)), "{case}");
    }
}

#[test]
fn a_join_at_every_frame_of_the_shoot_out_ends_equal_to_the_pilots() {
    let flags = ["a-sheriff.script=[1, 9]", "b-outlaw.script=[7.6]", "c-visitor.script=[]", "net.latency=0.3"];
    let (mut simulation, mut seen, mut repairs) = (built("shoot-out", &flags), String::new(), 0);
    for frame in 0..450 {
        let snapshot = simulation.snapshot().unwrap();
        press(&mut simulation, "c-visitor");
        run(&mut simulation, 180.max(480 - frame));
        for pair in
            [["visitor.sheriff", "west.sheriff"], ["visitor.outlaw", "east.outlaw"], ["west.outlaw", "east.outlaw"]]
        {
            assert!(is_equal(&mut simulation, pair), "{pair:?} after a join at {frame}");
        }
        repairs += simulation.get::<i64>("visitor.repairs").unwrap();
        simulation.restore(&snapshot).unwrap();
        run(&mut simulation, 1);
        seen.extend(["west.sheriff.doing", "east.outlaw.doing"].map(|doing| simulation.get::<String>(doing).unwrap()));
    }
    assert!(["standing", "draw:", "aim:", "fire:", "dodging", "falling"].iter().all(|action| seen.contains(action)));
    assert!(repairs > 0);
}

/// What a host has published in the last cycle, to one other.
fn sent(simulation: &mut Simulation, from: &str, to: &str) -> Vec<Packet> {
    let requests = simulation.events(simulation.handle(&format!("{from}.send")).unwrap()).unwrap();
    let packets = requests.filter_map(|it| if let Request::Publish(packet) = it.value { Some(packet) } else { None });
    packets.filter(|packet| packet.topic().ends_with(to)).collect()
}

#[test]
fn a_checkpoint_s_packets_come_in_every_order_and_the_stages_follow_in_theirs() {
    // The network would take the checkpoint a second, so the test brings it sooner. It brings an event first.
    let mut simulation = built("shoot-out", &["net.latency=1", "net.loss=0", "net.jitter=0", "c-visitor.script=[0.5]"]);
    let mut packets = Vec::new();
    while packets.is_empty() {
        run(&mut simulation, 1);
        packets = sent(&mut simulation, "west", "visitor");
    }
    assert!(simulation.get::<String>("west.sheriff.doing").unwrap().contains("draw:") && packets.len() == 6);
    press(&mut simulation, "a-sheriff");
    simulation.write(simulation.handle("net.loss").unwrap(), 1.0).unwrap();
    run(&mut simulation, 1);
    let (event, receive) = (sent(&mut simulation, "west", "visitor"), simulation.handle("visitor.receive").unwrap());
    assert_eq!(event.len(), 1);
    simulation.send(receive, simulation.time(), event[0].clone()).unwrap();
    let start = simulation.snapshot().unwrap();
    for mut number in 0..720 {
        simulation.restore(&start).unwrap();
        let mut missing: Vec<_> = (0..6).collect();
        for left in (1..=6).rev() {
            simulation.send(receive, simulation.time(), packets[missing.remove(number % left)].clone()).unwrap();
            number /= left;
            run(&mut simulation, 1);
            let expected = match missing.first() {
                Some(0) => DroneStage::Joining,
                Some(1) => DroneStage::PhysicalRestored,
                Some(_) => DroneStage::TreeRestored,
                None => DroneStage::NetsRestored,
            };
            assert_eq!(simulation.agent::<Meld>("visitor").unwrap().avatar("sheriff").unwrap().stage(), expected);
        }
        for rate in ["net.loss", "net.latency"] {
            simulation.write(simulation.handle(rate).unwrap(), 0.0).unwrap();
        }
        run(&mut simulation, 60);
        assert!(is_equal(&mut simulation, ["visitor.sheriff", "west.sheriff"]));
        assert_eq!(simulation.get::<i64>("west.checkpoints").unwrap(), 2, "one is for `east`");
    }
}

#[test]
fn the_same_shoot_out_runs_under_dead_reckoning_with_more_bytes_and_more_error() {
    let (mut simulation, mut errors) = (built("shoot-out-reckoned", &["clock.stop=30"]), [0.0; 2]);
    run(&mut simulation, 30);
    while simulation.cycle().unwrap() {
        let hosts = ["pilot.", "saloon/host.men.", "drone.", "reckoner/host.men."];
        let [truth, same, by_meld, reckoned] =
            hosts.map(|host| simulation.get::<Vec<f64>>(&format!("{host}sheriff.joints")).unwrap());
        assert_eq!(truth, same);
        for (error, seen) in errors.iter_mut().zip([by_meld, reckoned]) {
            *error += truth.iter().zip(seen).map(|(a, b)| (a - b).abs()).sum::<f64>();
        }
    }
    let bytes = ["events.bytes", "states.bytes"].map(|count| simulation.get::<i64>(count).unwrap());
    assert!(errors[0] < errors[1] / 3.0 && bytes[0] < bytes[1], "{errors:?} {bytes:?}");
}

#[test]
fn a_bad_cast_or_host_is_refused_at_its_place_and_an_unreachable_node_is_warned_of() {
    let cast = std::fs::read_to_string(root().join("examples/worlds/wanderer.ron")).unwrap();
    let check = |[old, new]: [&str; 2], fields: &str| {
        let host = format!(r#""pilot": Meld(world: "cast.ron", network: "net", {fields})"#);
        let folder = Folder::with(format!("Scene(clock: (step: 1), agents: {{\"net\": SimulatedNetwork(),\n{host}}})"));
        std::fs::write(folder.0.path().join("cast.ron"), cast.replacen(old, new, 1)).unwrap();
        folder.call("check", &[])
    };
    let casts = [
        (["To(\"strolling\")", "To(\"stroling\")"], "cast.ron:13:56", "did you mean `strolling`"),
        (["(1, \"running\")", "(1, \"runing\")"], "cast.ron:12:90", "did you mean `running`"),
        (["run: [\"run\"]", "run: [\"rum\"]"], "cast.ron:13:39", "did you mean `run`"),
        (["\"legs\": \"0.4", "\"leg\": \"0.4"], "cast.ron:17:", "did you mean `legs`"),
        (["speed + 3", "sped + 3"], "cast.ron:20:", "did you mean `speed`"),
        (["lasts: 2", "last: 2"], "cast.ron:19:", "did you mean `lasts`"),
        (["speedup: 2", "speedup: 1"], "cast.ron:26:", "above 1"),
        (["pilot: \"pilot\"", "pilot: \"pilto\""], "cast.ron:52:", "there is no host `pilto`"),
        (["format: 1", "format: 2"], "cast.ron:3:", "reads format 1"),
        (["Cast(", "Scene("], "cast.ron:2:", "`Cast(…)`"),
    ];
    casts.into_iter().for_each(|(change, place, says)| check(change, "").assert_ended(2, &[place, says]));
    let hosts = [
        (r#"watch: ["an"]"#, "did you mean `ann`"),
        ("region: (centre: [0, 0], reach: 1e6)", "32 of the world's cells"),
        ("pace: 1", "2 or more"),
        ("clock_start: -1", "from zero"),
    ];
    hosts.into_iter().for_each(|(fields, says)| check(["", ""], fields).assert_ended(2, &["scene.ron:2:", says]));
    let warned = check(["(1, \"running\")", "(1, \"strolling\")"], "").succeeded();
    assert!(
        ["cast.ron:13:21", "nothing leads to the node `running`"]
            .iter()
            .all(|it| (warned.out.clone() + &warned.err).contains(it))
    );
}

#[test]
fn a_button_holds_or_toggles_at_the_very_times_of_its_presses() {
    let scene = r#"Scene(
        clock: (stop: 4, step: 4),
        agents: {
            "held": Button(script: [0.5, 0.75, 3], holds: 0.5),
            "toggled": Button(script: [1, 1.25, 3.5], toggles: true),
            "i": Ode(inputs: {"a": false, "b": false}, states: {"a_up": (start: 0, rate: "1 * a"), "b_up": (start: 0, rate: "1 * b")}),
        },
        links: [(from: "held.value", to: "i.a"), (from: "toggled.value", to: "i.b")],
        record: ["i.a_up", "i.b_up"],
    )"#;
    let last = Folder::with(scene).call("run", &[]).succeeded().rows().pop().unwrap();
    assert!((last[1] - 1.25).abs() < 1e-12 && (last[2] - 0.75).abs() < 1e-12, "{last:?}");
}

#[test]
fn a_trigger_that_is_raised_between_two_frames_fires_in_the_next() {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 2, step: 0.5),
            agents: {"a": Meld(world: "cast.ron"), "k": Keyframes(curve: Step, keys: [(0, false), (0.6, true), (0.7, false)])},
            links: [(from: "k.value", to: "a.g.go")],
            record: ["a.g.n"],
        )"#,
    );
    folder.write(
        "cast.ron",
        r#"Cast(
            step: 0.5,
            kinds: {"g": (pose: {"n": 0}, triggers: ["go"], nets: {"manager": (nodes: {"s": ()}, monitors: [(when: "go", set: {"n": "n + 1"})])})},
            avatars: {"g": (kind: "g", pilot: "a")},
        )"#,
    );
    let counts: Vec<_> = folder.call("run", &[]).rows().iter().map(|row| row[1]).collect();
    assert_eq!(counts, [0.0, 0.0, 0.0, 1.0, 1.0]);
}

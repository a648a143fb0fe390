//! Shared worlds, from scene files.

use spam_core::{Outsider, Time};
use spam_gurn::{Registry, Scene};

use crate::harness::*;

fn example(name: &str, flags: &[&str]) -> Outcome {
    let flags = flags.iter().flat_map(|flag| ["--set", flag]);
    Outcome::of(spam(&["run", &format!("examples/{name}.ron")]).args(flags)).succeeded()
}

fn last_row(name: &str, flags: &[&str]) -> Vec<f64> {
    example(name, flags).rows().pop().unwrap()[1..].to_vec()
}

#[test]
fn the_dead_man_shoots_under_dead_reckoning_and_not_under_timewarp() {
    let record = r#"record=["reckoning-*/host.at_?/target.alive", "timewarp-*/host.confirmed.at_?/target.alive"]"#;
    let alive = |target, flag| last_row("dead-man", &[&record.replace('?', target), flag]);
    for seed in ["net.seed=1", "net.seed=2"] {
        assert_eq!(alive("b", seed), [0.0; 6]);
        assert_eq!(alive("c", seed), [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    }
    // The baseline is fair: it is right too when the news comes in time.
    assert_eq!(last_row("dead-man", &["net.latency=0.05", "net.jitter=0"]), [1.0, 1.0]);
}

#[test]
fn a_death_that_is_predicted_and_undone_is_never_confirmed() {
    let record = r#"record=["timewarp-b/host.at_c/target.alive", "timewarp-b/host.confirmed.at_c/target.alive"]"#;
    let rows = example("dead-man", &[record, "net.latency=1.3"]).rows();
    assert!(rows.iter().any(|row| row[1] == 0.0) && rows.last().unwrap()[1] == 1.0);
    assert!(rows.iter().all(|row| row[2] == 1.0));
}

#[test]
fn the_tank_passes_the_mine_under_dead_reckoning_and_not_under_timewarp() {
    assert_eq!(last_row("flying-tank", &[]), [0.0, 0.0, 1.0, 1.0]);
    assert_eq!(last_row("flying-tank", &["net.latency=0.05", "net.jitter=0"]), [1.0; 4]);
}

#[test]
fn two_hosts_push_the_pendulum_as_two_hands_on_one_machine_do() {
    let alone = r#"Scene(
        clock: (stop: 20, step: 0.01),
        agents: {
            "p": DoublePendulum(angles: [0.3, -0.2], damping: 0.1, tolerance: 1e-11),
            "a": Keyframes(curve: Step, repeat: true, keys: [(0, 0), (0.5, 6), (1.2, 0), (2.7, 0)]),
            "b": Keyframes(curve: Step, repeat: true, keys: [(0, 0), (1.9, -5), (2.5, 0), (3.1, 0)]),
        },
        links: [(from: "a.value", to: "p.torque1", during: (0, 15)), (from: "b.value", to: "p.torque1", during: (0, 15))],
        stewards: {"p.torque1": (resolve: Sum)},
        record: ["p.angle2"],
    )"#;
    let expected = Folder::with(alone).call("run", &[]).succeeded().rows().pop().unwrap()[1];
    let shared = last_row("shared-pendulum", &[]);
    assert!(shared[..3] == [pushed_from_outside(); 3] && shared[3] > 0.0 && shared[4] > 0.0, "{shared:?}");
    // A solver steps up to a key that it knows of, and is cut short by a write that it does not.
    assert!((shared[0] - expected).abs() < 1e-9, "{shared:?} and {expected}");
}

/// The last `angle2` of the example's world on one machine, to which the example's hands write.
fn pushed_from_outside() -> f64 {
    let mut world =
        Scene::open(root().join("examples/worlds/pendulum.ron")).unwrap().build(&Registry::default()).unwrap();
    let torque = world.handle("p.torque1").unwrap();
    for tenth in 0..=150 {
        world.advance_to(Time::from_millis(100 * tenth)).unwrap();
        for (host, period, pushing, push) in [("a", 27, 5..12, 6.0), ("b", 31, 19..25, -5.0)] {
            let host = Outsider::Host(host.into());
            let (value, before) = (pushing.contains(&(tenth % period)), pushing.contains(&((tenth - 1) % period)));
            if tenth == 150 {
                world.release(&host, torque).unwrap();
            } else if tenth == 0 || value != before {
                world.write_as(&host, torque, if value { push } else { 0.0 }).unwrap();
            }
        }
    }
    world.advance_to(Time::from_secs(20)).unwrap();
    world.get("p.angle2").unwrap()
}

/// The hosts `a` and `b` of a world with one variable, to which `b` writes the time in whole seconds.
fn pair(net: &str, a: &str) -> Folder {
    let folder = Folder::with(format!(
        r#"Scene(
            clock: (stop: 12, step: 0.05),
            agents: {{
                "net": SimulatedNetwork({net}),
                "a": {a},
                "b": Timewarp(world: "world.ron", network: "net"),
                "hand": Keyframes(keys: [(0, 0), (9, 9)]),
            }},
            links: [(from: "hand.value", to: "b.v.value", every: 1)],
            record: ["a.confirmed.v.value", "b.confirmed.v.value"],
        )"#
    ));
    let world = r#"Scene(clock: (step: 0.05), agents: {"v": Variable(value: 0)})"#;
    std::fs::write(folder.0.path().join("world.ron"), world).unwrap();
    folder
}

const HOST: &str = r#"Timewarp(world: "world.ron", network: "net")"#;

#[test]
fn hosts_that_were_cut_apart_say_so_on_standard_error() {
    let outcome = pair(r#"partitions: [(during: (1.5, 7.5), hosts: ["b"])]"#, HOST).call("run", &[]);
    outcome.assert_ended(0, &["`b` is dropped from", "`a` is dropped from", "lost: 2.0 on `v.value` by `b` at 2 s"]);
    assert_eq!(outcome.rows().pop().unwrap(), [12.0, 9.0, 9.0]);
    assert_eq!(pair("loss: 0.2", HOST).call("run", &[]).succeeded().err, "");
}

#[test]
fn a_world_with_other_parameters_is_refused_at_the_join() {
    let other = r#"Timewarp(world: "world.ron", network: "net", joins: 2, set: ["v.unit=m"])"#;
    pair("", other).call("run", &[]).assert_ended(1, &["`a`", "cannot join the group `world`", "another world"]);
}

#[test]
fn a_bad_host_or_network_is_refused_at_its_place() {
    let with = |fields: &str| format!(r#"Timewarp(world: "world.ron", network: "net", {fields})"#);
    let reckoned = |entity: &str| {
        format!(r#"DeadReckoning(world: "world.ron", network: "net", reckoning: (entities: [({entity})]))"#)
    };
    let hosts = [
        (HOST.replace("\"net\"", "\"nett\""), "did you mean `net`"),
        (HOST.replace("\"net\"", "\"hand\""), "`hand`"),
        (HOST.replace("world.ron", "word.ron"), "word.ron"),
        (HOST.replace("world.ron", "scene.ron"), "itself"),
        (with("horizn: 1"), "did you mean `horizon`"),
        (HOST.replace("network", "netwrok"), "did you mean `network`"),
        (with(r#"founders: ["a", "z"]"#), "there is no host `z`"),
        (with("lag: 4"), "from zero up to the horizon"),
        (with("horizon: 1.001, lag: 1.002"), "from zero up to the horizon"),
        (with("snapshots: 0"), "above zero"),
        (with("delivery: Relaible"), "did you mean `Reliable`"),
        (with("check: 3"), "takes no network"),
        (reckoned(r#"owner: "c", position: "v.value""#), "there is no host `c`"),
        (reckoned(r#"owner: "a", position: "v.valu""#), "did you mean `v.value`"),
    ];
    for (host, says) in hosts {
        pair("", &host).call("check", &[]).assert_ended(2, &["scene.ron:5:", says]);
    }
    let networks = [
        ("loss: 20", "from 0 to 1"),
        ("latency: -1", "zero or more"),
        (r#"partitions: [(during: (1, 2), hosts: ["B"])]"#, "did you mean `b`"),
        (r#"partitions: [(during: (2, 1), hosts: ["b"])]"#, "ends before it starts"),
    ];
    for (network, says) in networks {
        pair(network, HOST).call("check", &[]).assert_ended(2, &["scene.ron:4:", says]);
    }
}

#[test]
fn a_bad_sketch_is_refused_at_its_place() {
    let shapes = [
        (r#"Disc(at: "x", radius: 1)"#, "must give type"),
        (r#"Disc(at: "[x, yy]", radius: 1)"#, "`yy`"),
        (r#"Ring(at: "[x, 0]", radius: -1)"#, "zero or more"),
        (r#"Line(points: ["[0, 0]"], when: "x")"#, "must give type"),
        (r#"Label(at: "[0, 0]", text: "a", colour: Bleu)"#, "did you mean `Blue`"),
    ];
    for (shape, says) in shapes {
        let sketch = format!("Sketch(view: [[0, 0], [1, 1]], inputs: {{\"x\": 0}}, shapes: [\n{shape}])");
        let scene = format!(r#"Scene(clock: (step: 1), agents: {{"s": {sketch}}})"#);
        Folder::with(scene).call("check", &[]).assert_ended(2, &["scene.ron:2:", says]);
    }
}

/// The hosts `a` and `b` of a world, beside the agents `more`. The actuator `one.value` is 1.
fn hosts_of(world: &str, clock: &str, more: &str, rest: &str) -> Folder {
    let folder = Folder::with(format!(
        r#"Scene(clock: ({clock}), agents: {{
            "net": SimulatedNetwork(latency: 0.2), "a": {HOST}, "b": {HOST}, "one": Variable(value: 1), {more}
        }}, {rest})"#
    ));
    std::fs::write(folder.0.path().join("world.ron"), world).unwrap();
    folder
}

#[test]
fn a_world_s_failure_ends_the_run_only_once_it_is_confirmed() {
    let world = r#"Scene(clock: (step: 0.1), agents: {
        "tank": Discrete(step: 0.1, inputs: {"q": 0}, states: {"x": (start: 1, next: "x + q")}, outputs: {"y": "sqrt(x)"}),
    })"#;
    let rest = r#"links: [(name: "tap", from: "one.value", to: "a.tank.q", during: (1, 1.2), map: "-0.375")],
        record: ["a.tank.y", "b.tank.y", "b.confirmed.tank.y"]"#;
    let folder = hosts_of(world, "stop: 5, step: 0.1", "", rest);
    // Host `b` hears that the tap is open, and takes the tank below zero before it hears that it is shut.
    assert_eq!(folder.call("run", &[]).succeeded().rows().pop().unwrap(), [5.0, 0.5, 0.5, 0.5]);
    folder.call("run", &["--set", "tap.during=(1, 2)"]).assert_ended(1, &["`tank`", "NaN"]);
}

#[test]
fn a_written_step_is_a_step_to_readers_as_it_is_in_a_nested_scene() {
    let world = r#"Scene(clock: (step: 0.1), agents: {"v": Variable()})"#;
    let more = r#""s": Scene(file: "world.ron"),
        "i": Ode(inputs: {"a": 0, "s": 0}, states: {"x": (start: 0, rate: "a"), "y": (start: 0, rate: "s")})"#;
    let rest = r#"links: [
        (from: "one.value", to: "a.v.value", during: (0.2, 9)), (from: "a.v.value", to: "i.a"),
        (from: "one.value", to: "s.v.value", during: (0.2, 9)), (from: "s.v.value", to: "i.s"),
    ], record: ["i.x", "i.y"]"#;
    let last = hosts_of(world, "stop: 0.5, step: 0.025", more, rest).call("run", &[]).succeeded().rows().pop().unwrap();
    assert!(last[1..].iter().all(|integral| (integral - 0.3).abs() < 1e-12), "{last:?}");
}

#[test]
fn a_clock_that_does_not_suit_is_named_and_a_coarse_one_drops_nobody() {
    let folder = hosts_of(r#"Scene(clock: (step: 1), agents: {"v": Variable()})"#, "stop: 300, step: 1", "", "");
    assert_eq!(folder.call("run", &["--set", "net.loss=0.2"]).succeeded().err, "");
    folder.call("run", &["--set", "clock.start=5"]).assert_ended(1, &["after its world", "clock.start"]);
    folder.call("run", &["--set", "clock.step=30"]).assert_ended(0, &["more than a horizon late"]);
}

#[test]
fn a_world_whose_table_differs_is_refused_at_the_join() {
    let world = r#"Scene(clock: (step: 0.1), agents: {"t": Table(file: "t.csv")})"#;
    let late = r#""c": Timewarp(world: "other/world.ron", network: "net", joins: 1)"#;
    let folder = hosts_of(world, "stop: 3, step: 0.1", late, "");
    let write = |name, text| std::fs::write(folder.0.path().join(name), text).unwrap();
    std::fs::create_dir(folder.0.path().join("other")).unwrap();
    write("other/world.ron", world);
    write("t.csv", "time,x\n0,0\n9,1\n");
    write("other/t.csv", "time,x\r\n0,0\r\n9,1\r\n");
    folder.call("run", &[]).succeeded();
    write("other/t.csv", "time,x\n0,0\n9,2\n");
    folder.call("run", &[]).assert_ended(1, &["`c`", "another world"]);
}

#[test]
#[cfg_attr(feature = "zenoh", ignore = "this build has the feature; the wheel's tests try one that has not")]
fn without_its_feature_a_scene_on_zenoh_is_told_how_to_get_it() {
    for scene in files("examples/zenoh", "ron") {
        let outcome = Outcome::of(spam(&["check"]).arg(scene));
        outcome.assert_ended(2, &["no `Zenoh` agent", "--features zenoh"]);
        assert_eq!(outcome.err.matches("error").count(), 1, "{}", outcome.err);
    }
}

#[test]
fn a_host_that_lacks_the_network_of_its_world_s_other_hosts_is_warned_of() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 0.1), agents: {
            "net": SimulatedNetwork(), "a": Timewarp(world: "w.ron", network: "net"), "b": Timewarp(world: "w.ron"),
        })"#,
    );
    folder.write("w.ron", r#"Scene(clock: (step: 0.1), agents: {"v": Variable()})"#);
    folder.call("run", &[]).assert_ended(0, &["warning", "`b` has no network", r#"network: "net""#]);
    for flags in [["--set", "b.network=net"], ["--set", "b.group=alone"]] {
        assert_eq!(folder.call("run", &flags).succeeded().err, "");
    }
}

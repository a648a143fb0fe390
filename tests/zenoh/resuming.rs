//! Processes that save their world, and go on with it.

use super::cluster::*;
use super::ports::free_port;
use super::proxy::{Link, Proxy};
use crate::harness::*;

fn start(cluster: &Cluster, host: &str, network: &str, flag: &str, stop: &str) -> Process {
    let flags = [flag, &format!("{host}.checkpoint"), "--set", &format!("clock.stop={stop}")];
    cluster.spawn(cluster.host(host, network).args(flags))
}

/// At 1.22 s each host has an event under way, and has mispredicted the other's.
fn save_both(cluster: &Cluster) {
    let proxy = Proxy::to(cluster.port);
    proxy.set(Link::Slow(std::time::Duration::from_millis(100)));
    let both = [("a", cluster.listen(1)), ("b", proxy.connect(1))];
    for process in both.map(|(host, network)| start(cluster, host, &network, "--save", "1.22")) {
        process.end().succeeded();
    }
}

#[test]
fn two_that_were_saved_before_a_warp_end_with_the_bits_of_an_unbroken_run() {
    let (cluster, other) = (Cluster::until(3.0), Cluster::until(3.0));
    let unbroken = [other.start("a", &other.listen(1)), other.start("b", &other.connect(1))];
    save_both(&cluster);
    // They may meet anywhere, and either way round.
    let both = [("a", cluster.connect(1)), ("b", cluster.listen(1))];
    let [a, b] = cluster.assert_agreed(both.map(|(host, network)| start(&cluster, host, &network, "--resume", "3")));
    let [unbroken, _] = other.assert_agreed(unbroken);
    assert_eq!(a.rows().pop().unwrap()[..PEERS], unbroken.rows().pop().unwrap()[..PEERS]);
    assert!(a.rows()[0][0] == 1.22 && (a.rows()[0][ANGLE] - cluster.truth(1.22)).abs() > 1e-5);
    assert!(!a.err.contains("warning") && !b.err.contains("warning"), "{}{}", a.err, b.err);
}

#[test]
fn a_file_whose_last_row_was_mended_is_completed() {
    let cluster = Cluster::until(0.0);
    let proxy = Proxy::to(cluster.port);
    proxy.set(Link::Slow(std::time::Duration::from_millis(100)));
    let run = |flag: &str, stop: &str| {
        let both = [("a", cluster.listen(1)), ("b", proxy.connect(1))].map(|(host, network)| {
            let flags = [flag, &format!("{host}.checkpoint"), "--set", &format!("clock.stop={stop}")];
            cluster.spawn(cluster.host(host, &network).args(flags).args(["--out", &format!("{host}.rows")]))
        });
        for process in both {
            process.end().succeeded();
        }
        cluster.folder.read("a.rows")
    };
    let (saved, completed) = (run("--save", "1.22"), run("--continue", "2"));
    assert!(completed.starts_with(&saved[..saved.find("\n1.22,").unwrap()]) && !completed.starts_with(&saved));
    assert!(completed.matches("\n1.22,").count() == 1 && completed.contains("\n2,"));
}

#[test]
fn after_ctrl_c_the_one_that_is_furthest_on_keeps_its_world_and_the_others_join() {
    let cluster = Cluster::until(6.0);
    let network = |host, wait_for| if host == "a" { cluster.listen(wait_for) } else { cluster.connect(wait_for) };
    let [a, b, c] = ["a", "b", "c"].map(|host| start(&cluster, host, &network(host, 2), "--save", "inf"));
    for (process, time) in [(c, 1.0), (b, 3.0), (a, 3.5)] {
        process.reach(time);
        process.signal("INT");
        process.end().succeeded();
    }
    let [a, b] = ["a", "b"].map(|host| start(&cluster, host, &network(host, 2), "--resume", "8"));
    let c = cluster.spawn(cluster.host("c", &network("c", 2)).args(["--set", "clock.stop=8"]));
    let [a, b, _] = Cluster::until(8.0).assert_agreed([a, b, c]);
    assert!(!a.err.contains("lost") && !b.err.contains("lost") && a.rows()[1][ANGLE] != 0.0, "{}{}", a.err, b.err);
}

#[test]
fn an_observer_that_is_furthest_on_leaves_the_world_to_the_member_that_was_last() {
    let cluster = Cluster::until(8.0);
    let run = |flag, stops: [&str; 3]| {
        let mut observer = cluster.host("c", &cluster.listen(2));
        observer.args([flag, "c.checkpoint", "--set", "c.observer=true", "--set", "links=[]"]);
        let observer = cluster.spawn(observer.args(["--set", &format!("clock.stop={}", stops[2])]));
        let [a, b] = [("a", stops[0]), ("b", stops[1])]
            .map(|(host, stop)| start(&cluster, host, &cluster.connect(2), flag, stop));
        [a, b, observer]
    };
    // Only `b` has its event of 2.9 s, and by its name it would give way.
    for process in run("--save", ["2.88", "3", "3.1"]) {
        process.end().succeeded();
    }
    let [a, b, _] = cluster.assert_agreed(run("--resume", ["8"; 3]));
    assert!(!a.err.contains("lost") && !b.err.contains("lost"), "{}{}", a.err, b.err);
}

#[test]
fn of_two_runs_that_were_saved_at_one_instant_one_gives_way_and_says_what_it_loses() {
    let (cluster, other) = (Cluster::until(2.5), Cluster::until(2.5));
    let lone = [(&cluster, "a"), (&other, "b")].map(|(it, host)| start(it, host, &it.listen(0), "--save", "1"));
    for process in lone {
        process.end().succeeded();
    }
    let both = [(&cluster, "a", cluster.listen(1)), (&other, "b", cluster.connect(1))];
    let [a, b] =
        both.map(|(it, host, network)| start(it, host, &network, "--resume", "2.5")).map(|it| it.end().succeeded());
    assert_eq!(a.rows().pop().unwrap()[..PEERS], b.rows().pop().unwrap()[..PEERS]);
    let losses = [
        a.err.contains("lost: 3.0 on `p.torque1` by `a` at 0.5 s"),
        b.err.contains("lost: -1.0 on `p.torque2` by `b`"),
    ];
    assert!(losses[0] != losses[1], "{}{}", a.err, b.err);
}

#[test]
fn a_run_that_has_started_anew_or_is_behind_the_checkpoint_is_not_joined_and_the_file_stays() {
    for (saved_at, peer_s_flag) in [("0.1", "--save"), ("6", "--resume")] {
        let cluster = Cluster::until(60.0);
        for (host, stop) in [("a", saved_at), ("b", "0.1")] {
            start(&cluster, host, &cluster.listen(0), "--save", stop).end().succeeded();
        }
        let (saved, b) =
            (cluster.folder.bytes("a.checkpoint"), start(&cluster, "b", &cluster.listen(0), peer_s_flag, "60"));
        b.reach(0.2);
        let a = start(&cluster, "a", &cluster.connect(1), "--continue", "60");
        a.end().assert_ended(1, &[&format!("has not come from its checkpoint of {saved_at} s")]);
        assert_eq!(cluster.folder.bytes("a.checkpoint"), saved);
    }
}

#[test]
fn a_host_that_is_behind_adds_nothing_twice_to_a_shared_variable_and_its_reckoned_state_is_sent_again() {
    let cluster = Cluster::until(0.0);
    cluster.folder.write("cast.ron", r#"Cast(step: 0.05, shared: {"laps": (value: 0, owner: "a")})"#);
    cluster.folder.write("cart.ron", r#"Scene(clock: (step: 0.01), agents: {"x": Variable()})"#);
    let run = |flag: &str, stops: [&str; 2]| {
        let both = [("a", cluster.listen(2), stops[0]), ("b", cluster.connect(2), stops[1])].map(|(host, network, stop)| {
            let links = r#"(from: "one.value", to: "b.laps.add", during: (0, 1.5)), (from: "one.value", to: "rb.x.value", during: (1.2, 9))"#;
            let fields = format!(
                r#"agents: {{
                    "net": Zenoh({network}), "{host}": Meld(world: "cast.ron", network: "net"), "one": Variable(value: 1),
                    "r{host}": DeadReckoning(world: "cart.ron", network: "net", reckoning: (refresh: 99, entities: [(owner: "rb", position: "x.value")])),
                }},
                links: [{}], record: ["{host}.laps.value", "r{host}.x.value"]"#,
                if host == "b" { links } else { "" }
            );
            let flags = [flag, &format!("{host}.checkpoint"), "--set", &format!("clock.stop={stop}")];
            cluster.spawn(cluster.scene(host, &fields).args(flags))
        });
        both.map(|process| process.end().succeeded())
    };
    let [before, _] = run("--save", ["2.5", "1"]);
    let [a, b] = run("--resume", ["3.5"; 2]);
    assert_eq!([before.rows().pop().unwrap(), a.rows().pop().unwrap()], [[2.5, 20.0, 0.0], [3.5, 20.0, 1.0]]);
    assert!(b.err.contains("its writes to `laps` up to now are not sent"), "{}", b.err);
}

#[test]
fn an_owner_that_resumes_from_an_earlier_checkpoint_takes_its_peers_newer_copy() {
    let cluster = Cluster::until(0.0);
    cluster.folder.write("cast.ron", r#"Cast(step: 0.05, shared: {"laps": (value: 0, owner: "a")})"#);
    let start = |host: &str, network: &str, flags: &[&str]| {
        let links = r#"(from: "seven.value", to: "b.laps.write", during: (1, 1.2))"#;
        let fields = format!(
            r#"agents: {{
                "net": Zenoh({network}), "{host}": Meld(world: "cast.ron", network: "net", heartbeat: 0.1, horizon: 1),
                "seven": Variable(value: 7),
            }},
            links: [{}], record: ["{host}.laps.value"]"#,
            if host == "b" { links } else { "" }
        );
        cluster.spawn(cluster.scene(host, &fields).args(flags))
    };
    let run = |flags: [&[&str]; 2]| {
        let both = [start("a", &cluster.listen(1), flags[0]), start("b", &cluster.connect(1), flags[1])];
        both.map(|process| process.end().succeeded().rows().pop().unwrap())
    };
    let save = |file, stop| ["--save", file, "--set", stop];
    run([&save("early", "clock.stop=0.5"), &save("b-early", "clock.stop=0.5")]);
    let resume = |file, stop| ["--resume", file, "--set", stop];
    run([&resume("early", "clock.stop=2"), &[&resume("b-early", "clock.stop=2")[..], &["--save", "late"]].concat()]);
    assert_eq!(run([&resume("early", "clock.stop=5"), &resume("late", "clock.stop=5")]), [[5.0, 7.0]; 2]);
}

#[test]
fn pilots_and_drones_go_on_from_their_checkpoints() {
    let cluster = Cluster::until(0.0);
    let run = |flag: &str, stops: [&str; 2]| {
        let hosts = [("west", "listen", "5"), ("east", "connect", "0.95")].map(|(host, field, shot)| {
            let settings = [
                format!(r#"net.{field}=["tcp/127.0.0.1:{}"]"#, cluster.port),
                format!(r#"record=["{host}.sheriff.digest", "{host}.outlaw.digest", "{host}.outlaw.frame"]"#),
                format!("trigger.script=[{shot}]"),
                format!("clock.stop={}", stops[usize::from(host == "east")]),
            ];
            let mut command = spam(&["run", &format!("examples/zenoh/{host}.ron"), flag]);
            cluster.spawn(
                command.arg(cluster.folder.0.path().join(host)).args(settings.iter().flat_map(|it| ["--set", it])),
            )
        });
        hosts.map(|process| process.end().succeeded())
    };
    run("--save", ["1"; 2]);
    let [west, east] = run("--resume", ["2"; 2]);
    assert_eq!(west.rows().pop(), east.rows().pop());
    assert!(course(&west, 3).is_sorted() && west.rows()[0][3] > 20.0 && west.rows().pop().unwrap()[3] == 60.0);
    assert!(!west.err.contains("warning") && !east.err.contains("warning"), "{}{}", west.err, east.err);

    // A pilot that is behind catches up with what it has.
    run("--continue", ["1.5", "1.1"]);
    let [ahead, behind] = run("--resume", ["2.5"; 2]);
    assert_eq!(ahead.rows().pop(), behind.rows().pop());
    assert!(behind.rows()[0][0] == 1.1 && course(&behind, 3).is_sorted() && behind.rows().pop().unwrap()[3] == 75.0);
}

#[test]
fn a_checkpoint_of_format_1_goes_on() {
    let (folder, endpoint) =
        (Folder::of_format_1("zenoh.ron"), format!(r#"net.listen=["tcp/127.0.0.1:{}"]"#, free_port()));
    let resumed = folder.call("run", &["--set", &endpoint, "--resume", "zenoh.checkpoint"]).succeeded();
    let (rows, stored) =
        (resumed.rows(), Outcome { status: None, out: folder.read("zenoh.rows"), err: String::new() }.rows());
    assert!(rows.len() == 11 && resumed.err.lines().all(|line| line.starts_with("Waiting")), "{resumed:?}");
    assert!(rows[10].iter().zip(&stored[20]).all(|(a, b)| (a - b).abs() < 1e-6), "{rows:?}");
}

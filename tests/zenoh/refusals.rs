//! Bad endpoints, certificates and peers.

use std::net::TcpListener;

use super::cluster::*;
use crate::harness::*;

#[test]
fn a_bad_parameter_is_refused_at_its_place() {
    let cluster = Cluster::until(1.0);
    let (ours, theirs) = (cluster.certify("ours", "a"), cluster.certify("theirs", "c"));
    cluster.folder.write("empty.pem", "");
    let secure = |tls: &str| format!(r#"listen: ["tls/127.0.0.1:7447"], {tls}"#);
    let mut cases = vec![
        (String::new(), "needs `listen` or `connect`"),
        (r#"listen: ["tcp/0.0.0.0:7447"]"#.into(), "`insecure: true`"),
        (r#"listen: ["tcp/[::]:7447"]"#.into(), "`insecure: true`"),
        (r#"listen: ["tcp/localhost.example:7447"]"#.into(), "`insecure: true`"),
        (r#"listen: ["tls/127.0.0.1:7447"]"#.into(), "needs certificates"),
        (r#"listen: ["tcp/127.0.0.1:1", "tcp/127.0.0.1:1"]"#.into(), "twice"),
        (r#"listen: ["tcp/127.0.0.1:1"], connect: ["tcp/127.0.0.1:1"]"#.into(), "listens there itself"),
        (r#"connect: ["tcp/127.0.0.1:1"], timeout: 0"#.into(), "above zero"),
        (r#"connect: ["tcp/127.0.0.1:1"], waitfor: 1"#.into(), "wait_for"),
        (secure(&ours).replace("tls/", "tcp/"), "must start with `tls/`"),
        (format!(r#"connect: ["tls/[::1]:7447"], {ours}"#), "cannot connect to an IPv6 address"),
        (secure(&theirs), "not issued by the authority"),
        (secure(&ours.replace("ours/a.key", "theirs/c.key")), "not the key of the certificate"),
        (secure(&ours.replace("ours/a.key", "ours/a.pem")), "no private key"),
        (secure(&ours.replace("ours/a.pem", "empty.pem")), "no certificate"),
        (secure(&ours.replace("ours/a.pem", "ours/b.pem")), "cannot be read"),
    ];
    for endpoint in
        ["127.0.0.1:7447", "udp/127.0.0.1:7447", "tcp/127.0.0.1", "tcp/:7447", "tcp/127.0.0.256:7447", "tcp/::1:7"]
    {
        cases.push((format!("connect: [{endpoint:?}]"), "an endpoint is `tcp/HOST:PORT`"));
    }
    for port in ["0", "65536", "x", "7447#enable_mtls=false", "7447?prio=1-2"] {
        cases.push((format!(r#"connect: ["tcp/127.0.0.1:{port}"]"#), "its port must be"));
    }
    // Checking opens no socket, so a guard that failed would not either.
    for (parameters, cause) in cases {
        cluster
            .folder
            .write("scene.ron", format!("Scene(clock: (step: 1), agents: {{\n\"net\": Zenoh({parameters})}})"));
        cluster.folder.call("check", &[]).assert_ended(2, &["scene.ron:2:", cause]);
    }
    for parameters in
        [r#"listen: ["tcp/0.0.0.0:7447"], insecure: true"#.into(), secure(&ours).replace("127.0.0.1", "[::]")]
    {
        cluster
            .folder
            .write("scene.ron", format!(r#"Scene(clock: (step: 1), agents: {{"net": Zenoh({parameters})}})"#));
        cluster.folder.call("check", &[]).succeeded();
    }
}

#[test]
fn there_is_one_agent_and_it_is_in_the_outermost_scene() {
    let net = r#"Zenoh(connect: ["tcp/127.0.0.1:1"])"#;
    let folder = Folder::with(format!(r#"Scene(clock: (step: 1), agents: {{"one": {net}, "two": {net}}})"#));
    folder.call("check", &[]).assert_ended(2, &["only one `Zenoh`"]);
    folder.write("inner.ron", format!(r#"Scene(clock: (step: 1), agents: {{"net": {net}}})"#));
    folder.call("check", &["--set", r#"agents={"in": Scene(file: "inner.ron")}"#]).assert_ended(2, &["outermost"]);
}

#[test]
fn a_busy_port_is_named_and_is_no_concern_of_a_check() {
    let cluster = Cluster::until(1.0);
    let _taken = TcpListener::bind(("127.0.0.1", cluster.port)).unwrap();
    let outcome = cluster.start("a", &cluster.listen(0)).end();
    outcome.assert_ended(2, &[&format!("cannot listen on tcp/127.0.0.1:{}: Address already in use", cluster.port)]);
    assert!(!outcome.err.contains(".rs") && outcome.out.is_empty());
    cluster.folder.run(&["check", "a.ron"]).succeeded();
}

#[test]
fn a_wait_that_runs_out_says_who_was_there_and_why_it_did_not_count() {
    let cluster = Cluster::until(1.0);
    let a = cluster.start("a", &cluster.listen(1));
    a.say("Waiting");
    let other = Outcome::of(
        cluster.host("b", &(cluster.connect(1) + ", timeout: 2")).args(["--set", r#"b.set=["p.gravity=1"]"#]),
    );
    other.assert_ended(1, &["it has waited 2 s for 1 peer; `a` is in the group `world` too, but with another world"]);
    cluster.start("a", &(cluster.connect(1) + ", timeout: 2")).end().assert_ended(1, &["one here has that name"]);
    cluster.assert_agreed([a, cluster.start("b", &cluster.connect(1))]);
}

#[test]
fn a_world_that_is_past_this_scene_s_stop_cannot_be_joined() {
    let cluster = Cluster::until(0.2);
    let a = cluster.spawn(cluster.host("a", &cluster.listen(0)).args(["--set", "clock.stop=inf"]));
    a.reach(0.3);
    cluster.start("b", &cluster.connect(1)).end().assert_ended(1, &["already, and this scene stops at 0.2 s"]);
}

#[test]
fn worlds_that_started_apart_are_not_joined_by_one_process() {
    let cluster = Cluster::until(60.0);
    let one = cluster.start("c", &cluster.listen(0));
    one.reach(1.0);
    let other = cluster.spawn(cluster.host("b", &cluster.connect(0)).args(["--set", "b.group=other"]));
    other.reach(0.1);
    let observer =
        |group| format!(r#""{group}": Timewarp(world: "world.ron", network: "net", observer: true, group: "{group}")"#);
    let both = format!(
        r#"agents: {{"net": Zenoh({}, timeout: 2), {}, {}}}"#,
        cluster.connect(2),
        observer("world"),
        observer("other")
    );
    Outcome::of(&mut cluster.scene("both", &both)).assert_ended(1, &["worlds that started apart"]);
}

#[test]
fn a_cycle_that_is_too_long_for_the_horizon_and_a_start_that_is_not_reached_are_errors() {
    let cluster = Cluster::until(60.0);
    cluster.folder.write("rows.csv", "earlier");
    let flags = ["--set", "clock.step=1.5", "--out", "rows.csv"];
    let slow = Outcome::of(cluster.host("a", &cluster.listen(0)).args(flags));
    slow.assert_ended(2, &["two cycles of 1.5 s", "`horizon` of 3 s"]);
    assert_eq!(cluster.folder.read("rows.csv"), "earlier");
    let a = cluster.start("a", &cluster.listen(0));
    a.reach(0.1);
    let mut early = cluster.host("b", &(cluster.connect(1) + ", timeout: 1"));
    early.args(["--set", "clock.start=50", "--set", "b.joins=50"]);
    Outcome::of(&mut early).assert_ended(1, &["to reach this scene's start, 50 s"]);
}

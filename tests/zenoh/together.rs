//! Starting together, and ending alike.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cluster::*;
use super::ports::free_port;
use super::proxy::{Link, Proxy};
use crate::harness::*;

#[test]
fn two_processes_with_a_hand_each_end_with_equal_bits_and_the_known_value() {
    let cluster = Cluster::until(6.0);
    let b = cluster.start("b", &cluster.connect(1));
    b.say(&format!("Waiting for a connection (tcp/127.0.0.1:{}: Connection refused).", cluster.port));
    let [a, b] = cluster.assert_agreed([cluster.start("a", &cluster.listen(1)), b]);
    assert!((a.rows()[600][ANGLE] + 0.733_276_206_936_13).abs() < 1e-9);
    assert!(!a.err.contains("warning") && !b.err.contains("warning"), "{}{}", a.err, b.err);
}

#[test]
fn the_last_row_waits_for_events_that_are_under_way_at_the_stop() {
    let cluster = Cluster::until(1.22);
    let proxy = Proxy::to(cluster.port);
    proxy.set(Link::Slow(Duration::from_millis(100)));
    let [a, _] = cluster.assert_agreed([cluster.start("a", &cluster.listen(1)), cluster.start("b", &proxy.connect(1))]);
    assert!((a.rows()[121][ANGLE] - cluster.truth(1.21)).abs() > 1e-5, "the row before was a wrong prediction");
}

#[test]
fn a_stop_between_the_world_s_cycles_shows_the_last_whole_one() {
    let cluster = Cluster::until(1.225);
    let proxy = Proxy::to(cluster.port);
    proxy.set(Link::Slow(Duration::from_millis(100)));
    for process in [cluster.start("a", &cluster.listen(1)), cluster.start("b", &proxy.connect(1))] {
        let last = process.end().succeeded().rows().pop().unwrap();
        assert!([ANGLE, CONFIRMED].iter().all(|&it| (last[it] - cluster.truth(1.22)).abs() < 1e-9), "{last:?}");
    }
}

#[test]
fn time_waits_for_all_peers_and_only_the_named_endpoint_is_open() {
    let cluster = Cluster::until(1.0);
    let a = cluster.start("a", &cluster.listen(2));
    a.say("Waiting for 2 peers.");
    let b = cluster.start("b", &cluster.connect(1));
    a.say("Waiting for 1 more peer, besides `b`.");
    b.say("Waiting for `a`, which is waiting itself.");
    let own = format!("tcp 0100007F:{:04X}", cluster.port);
    assert_eq!([&a, &b].map(open_endpoints), [[own].into(), BTreeSet::new()]);
    let outcomes = cluster.assert_agreed([a, b, cluster.start("c", &cluster.connect(0))]);
    assert!(outcomes.iter().all(|outcome| outcome.rows()[1][PEERS] == 2.0), "all three are founders");
}

/// Its sockets for UDP, and those that listen for TCP.
fn open_endpoints(process: &Process) -> BTreeSet<String> {
    let files = std::fs::read_dir(format!("/proc/{}/fd", process.running.0.id())).unwrap().flatten();
    let own: Vec<_> = files.filter_map(|file| file.path().read_link().ok()).collect();
    let mut endpoints = BTreeSet::new();
    for protocol in ["tcp", "tcp6", "udp", "udp6"] {
        for line in std::fs::read_to_string(format!("/proc/net/{protocol}")).unwrap_or_default().lines().skip(1) {
            let cells: Vec<_> = line.split_whitespace().collect();
            if own.contains(&format!("socket:[{}]", cells[9]).into()) && (cells[3] == "0A" || protocol.contains("udp"))
            {
                endpoints.insert(format!("{protocol} {}", cells[1]));
            }
        }
    }
    endpoints
}

#[test]
fn hosts_with_certificates_of_the_authority_share_a_world_and_a_stranger_is_refused() {
    let cluster = Cluster::until(3.0);
    let secure = |endpoint: String, tls: String| endpoint.replace("tcp/", "tls/") + ", " + &tls;
    let a = cluster.start("a", &secure(cluster.listen(1), cluster.certify("ours", "a")));
    a.say("Waiting");

    // It trusts both authorities, so it passes its own checks, and it is the listener that refuses.
    let tls = cluster.certify("theirs", "c");
    let both = cluster.folder.read("ours/authority.pem") + &cluster.folder.read("theirs/authority.pem");
    cluster.folder.write("both.pem", both);
    let stranger = cluster.start("c", &secure(cluster.connect(0), tls.replace("ours/authority", "both")));
    stranger.end().assert_ended(1, &["cannot connect", "it refuses this certificate"]);
    let doubter = cluster.start("c", &secure(cluster.connect(0), tls.replace("ours/", "theirs/")));
    doubter.end().assert_ended(1, &["its certificate is not from the authority"]);
    let plain = cluster.start("c", &(cluster.connect(0) + ", timeout: 1"));
    plain.end().assert_ended(1, &["it has waited 1 s for a connection"]);

    let b = cluster.start("b", &secure(cluster.connect(1), cluster.certify("ours", "b")));
    let [a, _] = cluster.assert_agreed([a, b]);
    assert_eq!((course(&a, SCORE), course(&a, PEERS)[..2].to_vec()), (vec![0.0], vec![0.0, 1.0]));
}

#[test]
fn processes_that_listen_and_connect_relay_along_a_chain_and_may_hold_several_hosts() {
    let (cluster, second) = (Cluster::until(2.5), format!(r#"["tcp/127.0.0.1:{}"]"#, free_port()));
    let relay = format!(r#"agents: {{"net": Zenoh({}, listen: {second})}}"#, cluster.connect(0));
    let _relay = cluster.spawn(cluster.scene("relay", &relay).args(["--set", "clock.stop=inf"]));
    let mut a = cluster.host("a", &cluster.listen(1));
    let neighbour = r#""d": Timewarp(world: "world.ron", network: "net"), "hand":"#;
    cluster.folder.write("a.ron", cluster.folder.read("a.ron").replace(r#""hand":"#, neighbour));
    let b = cluster.start("b", &format!("connect: {second}, wait_for: 2"));
    let [a, _] = cluster.assert_agreed([cluster.spawn(&mut a), b]);
    assert_eq!(a.rows()[200][PEERS], 2.0);
}

#[test]
fn a_visitor_joins_the_shoot_out_late_and_all_three_end_on_one_frame_with_the_same_gunmen() {
    let cluster = Cluster::until(0.0);
    let start = |host: &str, field: &str, more: &[&str]| {
        let network = format!(r#"net.{field}=["tcp/127.0.0.1:{}"]"#, cluster.port);
        let columns =
            ["sheriff.digest", "outlaw.digest", "sheriff.frame", "sheriff.arm"].map(|it| format!("{host}.{it}"));
        let (record, mut command) =
            (format!("record={columns:?}"), spam(&["run", &format!("examples/zenoh/{host}.ron")]));
        command.args([&network, &record, "clock.stop=5"].iter().chain(more).flat_map(|it| ["--set", it]));
        cluster.spawn(&mut command)
    };
    // The second order is given in the last frame.
    let west = start("west", "listen", &["trigger.script=[0.5]"]);
    let east = start("east", "connect", &["trigger.script=[4.95]"]);
    west.reach(1.0);
    let visitor = start("visitor", "connect", &[]);
    let [west, east, visitor] = [west, east, visitor].map(|process| process.end().succeeded());
    let last = |outcome: &Outcome| outcome.rows().pop().unwrap();
    assert_eq!([last(&east), last(&visitor)], [last(&west), last(&west)], "{}{}", east.err, visitor.err);
    assert!(last(&west)[3] == 150.0 && visitor.rows()[30][3] == 0.0 && course(&visitor, 4).len() > 5);
}

#[test]
fn additions_to_a_shared_variable_up_to_the_stop_all_count() {
    let cluster = Cluster::until(1.0);
    cluster.folder.write("cast.ron", r#"Cast(step: 0.05, shared: {"laps": (value: 0, owner: "a")})"#);
    let start = |host: &str, network: String| {
        let fields = format!(
            r#"agents: {{"net": Zenoh({network}), "{host}": Meld(world: "cast.ron", network: "net"), "one": Variable(value: 1)}},
            links: [(from: "one.value", to: "{host}.laps.add")], record: ["{host}.laps.value"]"#
        );
        cluster.spawn(&mut cluster.scene(host, &fields))
    };
    for process in [start("a", cluster.listen(1)), start("b", cluster.connect(1))] {
        assert_eq!(process.end().succeeded().rows().pop().unwrap(), [1.0, 40.0]);
    }
}

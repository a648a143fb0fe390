//! What befalls processes, links and clocks. Those that remain agree each time.

use std::process::Command;

use super::cluster::*;
use super::ports::free_port;
use super::proxy::{Link, Proxy};
use crate::harness::*;

fn three(cluster: &Cluster, third: &str) -> [Process; 3] {
    [cluster.start("a", &cluster.listen(2)), cluster.start("b", &cluster.connect(2)), cluster.start("c", third)]
}

#[test]
fn one_is_killed_and_returns() {
    let cluster = Cluster::until(7.0);
    let [a, b, c] = three(&cluster, &cluster.connect(2));
    c.reach(0.8);
    drop(c);
    a.say("`c` is dropped");
    let [a, _, c] = cluster.assert_agreed([a, b, cluster.start("c", &cluster.connect(2))]);
    assert_eq!((course(&a, PEERS)[1..4].to_vec(), course(&c, SCORE)), (vec![2.0, 1.0, 2.0], vec![0.0, 7.0]));
}

#[test]
fn the_one_that_relays_is_killed_and_returns_at_once() {
    let cluster = Cluster::until(6.0);
    let c = cluster.start("c", &cluster.listen(2));
    let [a, b] = ["a", "b"].map(|host| cluster.start(host, &cluster.connect(2)));
    c.reach(1.0);
    drop(c);
    let [.., c] = cluster.assert_agreed([a, b, cluster.start("c", &cluster.listen(0))]);
    assert_eq!(course(&c, SCORE), [0.0, 7.0]);
}

#[test]
fn one_is_frozen_for_five_seconds() {
    let cluster = Cluster::until(10.0);
    let [a, b, c] = three(&cluster, &cluster.connect(2));
    a.reach(0.8);
    c.signal("STOP");
    a.reach(5.9);
    c.signal("CONT");
    let [a, _, c] = cluster.assert_agreed([a, b, c]);
    assert_eq!((course(&a, PEERS)[1..4].to_vec(), course(&a, SCORE)), (vec![2.0, 1.0, 2.0], vec![0.0, 7.0]));
    assert!(c.err.contains("has taken over that side's world"), "{}", c.err);
}

#[test]
fn one_that_was_frozen_gives_way_though_its_name_comes_first() {
    let cluster = Cluster::until(10.0);
    let [a, b] = [cluster.start("a", &cluster.listen(1)), cluster.start("b", &cluster.connect(1))];
    b.reach(0.8);
    a.signal("STOP");
    b.reach(5.9);
    a.signal("CONT");
    let [a, b] = [a, b].map(|process| process.end().succeeded());
    let gave_way = |process: &Outcome| process.err.contains("has taken over that side's world");
    assert!(gave_way(&a) && !gave_way(&b), "{}{}", a.err, b.err);
    assert_eq!(a.rows()[1000][..PEERS], b.rows()[1000][..PEERS]);
}

#[test]
fn a_link_is_cut_for_less_than_the_horizon_and_no_event_is_lost() {
    let cluster = Cluster::until(4.0);
    let proxy = Proxy::to(cluster.port);
    let [a, b] = [cluster.start("a", &cluster.listen(1)), cluster.start("b", &proxy.connect(1))];
    a.reach(0.6);
    proxy.set(Link::Broken);
    a.reach(1.6);
    proxy.set(Link::Up);
    let [a, _] = cluster.assert_agreed([a, b]);
    assert!(!a.err.contains("warning") && (a.rows()[150][ANGLE] - cluster.truth(1.5)).abs() > 1e-3, "{}", a.err);
}

#[test]
fn a_link_falls_silent_for_longer_and_is_restored() {
    let cluster = Cluster::until(10.0);
    let proxy = Proxy::to(cluster.port);
    let [a, b, c] = three(&cluster, &proxy.connect(2));
    a.reach(0.8);
    proxy.set(Link::Silent);
    a.reach(6.0);
    proxy.set(Link::Up);
    let [a, _, c] = cluster.assert_agreed([a, b, c]);
    assert!(a.err.contains("`c` is dropped") && c.err.contains("this confirmed event is lost: 7"), "{}", c.err);
    assert_eq!(course(&a, SCORE), [0.0, 7.0], "what it still writes is said again");
}

#[test]
fn clocks_differ_by_minutes_and_drift() {
    let cluster = Cluster::until(6.0);
    // The loader takes a space in a path for a separator.
    let library = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    Outcome::of(
        Command::new("cc").args(["-shared", "-fPIC", "tests/zenoh/clock.c", "-o"]).arg(&library).current_dir(root()),
    )
    .succeeded();
    let b = cluster.spawn(cluster.host("b", &cluster.connect(1)).env("LD_PRELOAD", &library));
    let [a, b] = cluster.assert_agreed([cluster.start("a", &cluster.listen(1)), b]).map(|it| it.rows().pop().unwrap());
    assert!((b[OFFSET] - a[OFFSET] - 300.0).abs() < 0.1 && (b[DRIFT] - a[DRIFT] - 0.002).abs() < 0.001, "{a:?} {b:?}");
}

#[test]
fn one_that_started_alone_gives_way_to_the_older_world_though_its_name_comes_first() {
    let (cluster, hub) = (Cluster::until(7.0), free_port());
    let proxy = Proxy::to(cluster.port);
    proxy.set(Link::Broken);
    let older = cluster.start("c", &cluster.listen(0));
    older.reach(2.1);
    let younger = cluster.start("a", &format!(r#"listen: ["tcp/127.0.0.1:{hub}"], {}"#, proxy.connect(0)));
    younger.reach(0.1);
    proxy.set(Link::Up);
    let [older, younger] = [older, younger].map(|process| process.end().succeeded());
    assert!(younger.err.contains("start afresh") && !older.err.contains("lost"), "{}{}", younger.err, older.err);
    assert_eq!(older.rows()[700][..PEERS], younger.rows()[700][..PEERS]);
    assert_eq!(course(&older, SCORE), [0.0, 7.0]);
}

#[test]
fn one_that_is_interrupted_takes_its_leave_and_one_that_dies_at_the_end_is_not_waited_for_long() {
    let cluster = Cluster::until(3.0);
    let [a, b, c] = three(&cluster, &cluster.connect(2));
    c.reach(0.3);
    c.signal("INT");
    assert_eq!(c.end().status, Some(130));
    b.reach(2.7);
    drop(b);
    let a = a.end().succeeded();
    // Had it only fallen silent, the horizon would have run out after the stop.
    assert_eq!(a.rows()[260][PEERS], 1.0);
    assert!(a.err.contains("`b` is dropped") && a.rows()[300][ANGLE] == a.rows()[300][CONFIRMED], "{}", a.err);
}

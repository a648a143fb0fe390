//! Hosts that come, go, and are cut apart.

use spam_agents::timewarp::Report;
use spam_agents::*;

use crate::harness::*;

fn late(name: &'static str, time: i64) -> impl Fn(&str, &mut TimewarpSettings) {
    move |host, settings| settings.joins = (host == name).then_some(ms(time))
}

fn observer(host: &str, settings: &mut TimewarpSettings) {
    settings.observer = host == "o";
}

/// The values of the events that a host has reported as lost, rejected and withdrawn.
fn losses(harness: &Harness, host: &str) -> [Vec<f64>; 3] {
    let mut losses = [vec![], vec![], vec![]];
    for report in harness.reports(host) {
        let (kind, event) = match report {
            Report::Lost(event) => (0, event),
            Report::Rejected(event) => (1, event),
            Report::Withdrawn(event) if event.actuator == "down.ring" => (2, event),
            _ => continue,
        };
        losses[kind].extend(event.value.as_ref().and_then(|value| value.get::<f64>()));
    }
    losses
}

#[test]
fn a_late_host_gets_the_world_with_its_open_writers_and_warps_rightly_just_after() {
    // The events of `b` are slow to come, so some of them are older than the join.
    let mut harness = Harness::of(net(100).partition(cut(&["b"], 2300, 3500)), &["a", "b", "c"], late("c", 2000));
    harness.at(500).write("a.up.sum", 1.0);
    harness.send("a.up.poke", 2.0);
    (20..40).for_each(|count| {
        harness.at(100 * count).write(["a.up.last", "b.down.last"][count as usize % 2], count as f64)
    });
    harness.write("c.up.sum", 3.0);
    harness.at(6000).assert_agreement(&["a", "b", "c"]);
    assert!(
        harness
            .hosts
            .keys()
            .all(|host| matches!(harness.reports(host), [Report::Joined { host: name, .. }] if name == "c"))
    );
    assert!(harness.hosts["c"].confirmed.is_empty(), "effects from before its time are not fired");
    assert_eq!((harness.real("c.up.sum"), harness.count("c.peers")), (4.0, 2));
    assert!(harness.count("c.warps") > 0);
}

#[test]
fn a_large_world_comes_in_chunks_over_a_lossy_network() {
    let set = late("b", 500);
    let large = |_: &str, world: &mut spam_core::Graph| _ = world.agent("map", Variable::new("x".repeat(300_000)));
    let mut harness = Harness::new(100, net(50).loss(0.3), &["a", "b"], set, large);
    harness.at(100).write("a.up.sum", 1.0);
    harness.at(5000).assert_agreement(&["a", "b"]);
    // At this loss, a chunk is sent 1.43 times on average.
    let sent = harness.count("a.bytes_sent");
    assert!((300_000..550_000).contains(&sent), "{sent}");
}

#[test]
fn a_killed_host_returns_whether_or_not_it_was_dropped_meanwhile() {
    for back in [1010, 1500, 7000] {
        let mut harness = Harness::of(net(80).loss(0.1), &["a", "b", "c"], |_, _| {});
        harness.at(100).write("b.up.sum", 1.0);
        harness.write("a.up.sum", 2.0);
        harness.at(1000).write("a.online", false);
        harness.at(back).write("a.online", true);
        harness.at(back + 3000).write("a.down.last", 3.0);
        harness.at(back + 5000).assert_agreement(&["a", "b", "c"]);
        assert!(
            matches!(harness.reports("b"), [Report::Dropped { host: a, .. }, Report::Joined { host: again, .. }] if a == "a" && a == again)
        );
        assert_eq!([harness.real("c.up.sum"), harness.real("c.down.last")], [3.0, 3.0], "its open write counts again");
    }
}

#[test]
fn a_silent_host_is_dropped_at_one_world_time_though_the_others_heard_it_for_longer_or_shorter() {
    let network = net(50).partition(cut(&["b"], 900, 1500));
    let mut harness = Harness::of(network, &["a", "b", "c", "d"], |_, _| {});
    (8..13).for_each(|count| harness.at(100 * count).write("d.up.sum", count as f64));
    harness.at(1300).write("d.online", false);
    assert!(harness.at(3800).reports("a").is_empty() && harness.real("a.confirmed_time") < 1.0);
    harness.at(6000).assert_agreement(&["a", "b", "c"]);
    let [Report::Dropped { host: name, time, .. }] = harness.reports("a") else { panic!("{:?}", harness.reports("a")) };
    assert!(name == "d" && (ms(800)..=ms(900)).contains(time));
    assert!(["b", "c"].iter().all(|host| harness.reports(host) == harness.reports("a")));
    assert_eq!((harness.values("c"), harness.real("c.up.sum")), (vec![(800, 8.0)], 0.0));
}

#[test]
fn an_event_at_the_horizon_s_very_edge_still_counts() {
    // The last packet before the cut arrives at 1 s. One that comes a horizon and a cycle later is just in time.
    for (end, is_in_time) in [(4000, true), (4010, false)] {
        let set = |_: &str, settings: &mut TimewarpSettings| settings.heartbeat = ms(10);
        let mut harness = Harness::of(net(10).partition(cut(&["b"], 1001, end)), &["a", "b"], set);
        harness.at(1000).send("b.up.poke", 7.0);
        harness.at(8000).assert_agreement(&["a", "b"]);
        assert_eq!(harness.values("a"), if is_in_time { vec![(1000, 7.0)] } else { vec![] });
        assert_eq!(
            (harness.reports("a").is_empty(), losses(&harness, "b").concat().contains(&7.0)),
            (is_in_time, !is_in_time)
        );
    }
}

#[test]
fn after_a_partition_the_smaller_side_gives_way_and_reports_all_that_it_loses() {
    let mut harness =
        Harness::of(net(50).partition(cut(&["a", "b"], 1000, 7000)), &["a", "b", "c", "d", "e"], |_, _| {});
    for (time, host, value) in [(500, "a", 1.0), (2000, "a", 2.0), (2500, "c", 3.0), (5000, "b", 4.0), (7100, "a", 5.0)]
    {
        harness.at(time).send(&format!("{host}.up.poke"), value);
    }
    for (host, others) in [("a", 3), ("c", 2)] {
        assert_eq!(
            harness.reports(host).iter().filter(|report| matches!(report, Report::Dropped { .. })).count(),
            others
        );
    }
    harness.at(12_000).assert_agreement(&["a", "b", "c", "d", "e"]);
    assert_eq!(harness.values("a"), [(500, 1.0), (2500, 3.0)]);
    assert_eq!(losses(&harness, "a"), [vec![2.0, 4.0], vec![5.0], vec![2.0, 4.0]]);
    assert_eq!(losses(&harness, "b"), [vec![2.0, 4.0], vec![], vec![2.0, 4.0]]);
    assert!(losses(&harness, "c").concat().is_empty() && harness.count("a.lost") == 2);
    assert!(
        harness
            .simulation
            .take_warnings()
            .any(|it| it.agent() == "b" && it.text().contains("lost: 2.0 on `up.poke` by `a` at 2 s"))
    );
}

#[test]
fn a_host_that_has_fallen_behind_gives_way_unless_its_peers_have_kept_it() {
    for (lags, loser) in [(&[15_000][..], "a"), (&[500, 1000], "b")] {
        let mut harness = Harness::of(net(50).partition(cut(&["a"], 15_000, 20_000)), &["a", "b"], |_, _| {});
        for &time in lags {
            harness.at(time).simulation.offered::<dyn network::Host>("a").unwrap().fall_behind();
        }
        harness.at(24_000).assert_agreement(&["a", "b"]);
        let gave_way =
            |host: &&str| harness.reports(host).iter().any(|report| matches!(report, Report::GaveWay { .. }));
        assert_eq!(["a", "b"].into_iter().filter(gave_way).collect::<Vec<_>>(), [loser]);
    }
}

#[test]
fn of_two_equal_sides_the_one_with_the_first_name_stays() {
    let mut harness = Harness::of(net(50).partition(cut(&["a", "d"], 1000, 6000)), &["a", "b", "c", "d"], |_, _| {});
    harness.at(2000).write("b.up.last", 1.0);
    harness.send("d.up.poke", 2.0);
    harness.at(10_000).assert_agreement(&["a", "b", "c", "d"]);
    let gave_way = |host| harness.reports(host).iter().any(|report| matches!(report, Report::GaveWay { .. }));
    assert_eq!(["a", "b", "c", "d"].map(gave_way), [false, true, true, false]);
    assert!(
        matches!(harness.values("a")[..], [(2000, 2.0), (6000.., 1.0)]),
        "a write that is still open is made again"
    );
}

#[test]
fn hosts_with_no_founders_find_each_other_and_lose_nothing() {
    let mut harness = Harness::of(net(80).loss(0.2), &["a", "b", "c"], |_, settings| settings.founders.clear());
    ["a", "b", "c"]
        .iter()
        .zip([1.0, 2.0, 4.0])
        .for_each(|(host, value)| harness.at(100).write(&format!("{host}.up.sum"), value));
    harness.at(6000).assert_agreement(&["a", "b", "c"]);
    assert_eq!(harness.values("a"), [(100, 1.0), (100, 2.0), (100, 4.0)]);
    assert_eq!(harness.simulation.take_warnings().count(), 0);
}

#[test]
fn a_frozen_observer_stalls_nobody_and_catches_up() {
    for (thawed, is_adrift) in [(3000, false), (12_000, true)] {
        let mut harness = Harness::of(net(50).partition(cut(&["o"], 1000, thawed)), &["a", "b", "o"], observer);
        for count in 1..thawed / 100 {
            harness.at(100 * count).write("a.up.last", count as f64);
            assert!(harness.real("b.confirmed_time") >= count as f64 / 10.0 - 0.25);
        }
        harness.at(thawed + 2000).assert_agreement(&["a", "b", "o"]);
        assert!(harness.reports("a").is_empty() && harness.count("a.peers") == 1);
        assert_eq!(harness.reports("o"), if is_adrift { &[Report::Adrift][..] } else { &[] });
    }
}

#[test]
fn a_host_that_gives_way_fires_the_effects_that_it_missed_and_withdraws_no_shared_one() {
    let mut harness = Harness::of(net(50).partition(cut(&["b"], 1000, 6000)), &["a", "b"], |_, _| {});
    for (time, host, value) in [(500, "b", 1.0), (2000, "a", 2.0), (3000, "b", 3.0), (6050, "a", 4.0)] {
        harness.at(time).send(&format!("{host}.up.poke"), value);
    }
    harness.at(9000).assert_agreement(&["a", "b"]);
    let fired = |host: &str| harness.hosts[host].confirmed.iter().map(|ring| ring.value).collect::<Vec<_>>();
    assert_eq!((fired("a"), fired("b")), (vec![1.0, 2.0, 4.0], vec![1.0, 3.0, 2.0, 4.0]));
    assert_eq!(losses(&harness, "b")[2], [3.0]);
}

#[test]
fn a_world_that_was_founded_late_gives_way_whatever_its_host_is_called() {
    let mut harness = Harness::of(net(50).partition(cut(&["a"], 0, 9000)), &["a", "b"], late("a", 2000));
    harness.at(1000).send("b.up.poke", 1.0);
    harness.at(13_000).assert_agreement(&["a", "b"]);
    assert_eq!(harness.values("a"), [(1000, 1.0)]);
}

#[test]
fn a_write_that_closes_before_its_host_has_a_world_is_reported() {
    let mut harness = Harness::of(net(200), &["a", "b"], late("b", 1000));
    harness.at(1000).write("b.up.last", 1.0);
    harness.write("b.up.sum", 2.0);
    harness.at(1100).release("b.up.last");
    harness.at(4000).assert_agreement(&["a", "b"]);
    assert!(matches!(harness.values("a")[..], [(_, 2.0)]) && losses(&harness, "b") == [vec![], vec![1.0], vec![]]);
}

#[test]
fn a_host_for_which_there_is_no_room_is_reported_once() {
    let names: Vec<_> = (0..25).map(|number| format!("h{number:02}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let mut harness = Harness::new(20, net(50), &names, late("h24", 200), |_, _| {});
    harness.at(1500).assert_agreement(&names[..24]);
    let reports: Vec<_> = names.iter().flat_map(|name| harness.reports(name)).collect();
    assert!(matches!(reports[..], [Report::Full { host, .. }] if host == "h24"), "{reports:?}");
}

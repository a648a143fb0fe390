//! Events between hosts that all stay: their order, their delivery, local lag, and what is confirmed.

use spam_agents::reckoning::{Entity, Reckoning};
use spam_agents::timewarp::{Delivery, Report};
use spam_agents::*;
use spam_core::*;

use crate::harness::*;
use crate::world;

fn pair(latency: i64) -> Harness {
    Harness::of(net(latency), &["a", "b"], |_, _| {})
}

#[test]
fn a_write_is_an_event_only_when_it_changes_and_is_sampled_on_the_world_s_grid() {
    let mut harness = pair(80);
    for (time, value) in [(100, 1.0), (200, 1.0), (300, 2.0)] {
        harness.at(time).write("a.up.last", value);
    }
    // Of two writes inside a cycle only the last is seen, and that at the next cycle's start.
    for (time, value) in [(303, 3.0), (306, 4.0)] {
        harness.simulation.advance_to(ms(time)).unwrap();
        harness.write("a.up.last", value);
    }
    assert_eq!(harness.at(1000).values("b"), [(100, 1.0), (300, 2.0), (310, 4.0)]);
    harness.assert_agreement(&["a", "b"]);
}

#[test]
fn of_several_writers_the_last_in_the_order_wins_or_the_steward_resolves() {
    let mut harness = Harness::of(net(80).latency(ms(80)).jitter(ms(70)), &["a", "b", "c"], |_, _| {});
    let seen = |harness: &mut Harness, time| {
        harness.at(time);
        ["a", "b", "c"].map(|host| ["last", "sum"].map(|input| harness.real(&format!("{host}.confirmed.up.{input}"))))
    };
    let both = |harness: &mut Harness, host: &str, value: Option<f64>| {
        for actuator in ["last", "sum"].map(|input| format!("{host}.up.{input}")) {
            match value {
                Some(value) => harness.write(&actuator, value),
                None => harness.release(&actuator),
            }
        }
    };
    [("c", 4.0), ("b", 2.0)].into_iter().for_each(|(host, value)| both(harness.at(100), host, Some(value)));
    assert_eq!(seen(&mut harness, 1000), [[4.0, 6.0]; 3], "at one time, the later name wins");
    both(&mut harness, "a", Some(1.0));
    assert_eq!(seen(&mut harness, 2000), [[1.0, 7.0]; 3], "the later time wins");
    both(&mut harness, "a", None);
    assert_eq!(seen(&mut harness, 3000), [[4.0, 6.0]; 3], "a closing uncovers the write before");
    harness.write("c.online", false);
    assert_eq!(seen(&mut harness, 8000)[..2], [[2.0, 2.0]; 2], "and so does a departure");
    harness.assert_agreement(&["a", "b"]);
}

/// `a` writes in every tenth cycle for four seconds.
fn busy(network: SimulatedNetwork, set: impl Fn(&mut TimewarpSettings)) -> Harness {
    let mut harness = Harness::of(network, &["a", "b"], |_, settings| set(settings));
    (1..=40).for_each(|count| harness.at(100 * count).write("a.up.last", count as f64));
    assert_eq!(harness.at(8000).values("b").len(), 40);
    harness.assert_agreement(&["a", "b"]);
    harness
}

#[test]
fn appending_mends_a_loss_sooner_and_reliable_transmission_takes_fewer_bytes() {
    let [appended, reliable] = [Delivery::Appended, Delivery::Reliable].map(|delivery| {
        let mut harness =
            busy(net(200).loss(0.3), |settings| (settings.delivery, settings.snapshots) = (delivery, ms(10)));
        (harness.count("b.replayed") / harness.count("b.warps"), harness.count("a.bytes_sent"))
    });
    assert!(appended.0 < reliable.0 && appended.1 > reliable.1, "{appended:?}, {reliable:?}");
}

#[test]
fn events_are_appended_to_dead_reckoning_s_state_packets() {
    let arrival = |reckons: bool| {
        let set = |_: &str, settings: &mut TimewarpSettings| {
            let mut reckoning = Reckoning::default();
            (reckoning.entities, reckoning.refresh) = (vec![Entity::new("a", "kept.value")], ms(100));
            (settings.reckoning, settings.heartbeat) = (reckons.then_some(reckoning), ms(1000));
        };
        let mut harness = Harness::of(net(20).partition(cut(&["a"], 50, 250)), &["a", "b"], set);
        harness.at(100).write("a.kept.value", 5.0);
        let arrival = (10..200).map(|cycle| 10 * cycle).find(|&time| harness.at(time).real("b.kept.value") == 5.0);
        assert!(!reckons || harness.real("b.reckoned.kept.value") == 5.0);
        arrival.unwrap()
    };
    // The event's own packet is lost. The next is a state at 0.3 s, or else the heartbeat at 1 s.
    assert_eq!([arrival(true) / 100, arrival(false) / 100], [3, 10]);
}

#[test]
fn a_local_lag_that_covers_the_delay_leaves_no_warp() {
    // A packet is read in the cycle after the one in which it arrives.
    for (lag, warps) in [(0, 40), (120, 40), (130, 0)] {
        let mut harness = busy(net(120), |settings| settings.lag = ms(lag));
        assert_eq!((harness.count("b.warps"), harness.values("b")[0]), (warps, (100 + lag as u64, 1.0)));
    }
}

#[test]
fn the_lag_follows_the_measured_delay_within_its_limits_and_loses_no_event() {
    let set = |_: &str, settings: &mut TimewarpSettings| (settings.lag, settings.max_lag) = (ms(30), ms(300));
    let (mut harness, mut count) = (Harness::of(net(0), &["a", "b"], set), 0.0);
    for (latency, lag) in [(0.1, 0.11), (0.5, 0.3), (0.2, 0.21), (0.01, 0.03)] {
        harness.write("net.latency", latency);
        let mut warps = 0;
        for cycle in 0..700 {
            count += 1.0;
            harness.write("a.up.last", count);
            harness.cycle();
            warps = if cycle == 600 { harness.count("b.warps") } else { warps };
        }
        assert_eq!((harness.real("a.lag"), harness.count("b.warps") > warps), (lag, latency > lag));
    }
    let values = harness.at(29_000).values("b");
    assert!(values.iter().map(|(_, value)| *value).eq((1..=2800).map(f64::from)));
    harness.assert_agreement(&["a", "b"]);
}

#[test]
fn a_confirmed_event_fires_once_and_later_than_the_predicted_one_through_any_warps() {
    let mut harness =
        Harness::of(net(150).latency(ms(150)).jitter(ms(100)).loss(0.2).duplicates(0.3), &["a", "b"], |_, _| {});
    harness.at(100).send("a.up.poke", 0.5);
    let record = &harness.at(150).hosts["a"];
    assert_eq!((record.predicted.len(), record.confirmed.len()), (1, 0));
    for count in 2..60 {
        harness.at(100 * count).send(if count % 3 == 0 { "a.up.poke" } else { "b.up.poke" }, count as f64);
    }
    let plain = harness.at(8000).assert_agreement(&["a", "b"]);
    assert!(plain.rings.len() == 59 && harness.count("a.warps") > 30);
    assert!(harness.hosts.values().all(|record| record.confirmed == plain.rings && record.predicted.len() == 59));
}

/// Ends the run as soon as `go` is above zero, unless `veto` is too.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Ender {
    go: f64,
    veto: f64,
}

impl Agent for Ender {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("go", |it| &mut it.go);
        d.input("veto", |it| &mut it.veto);
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        (self.go > 0.0 && self.veto == 0.0).then(|| step.end_run());
        Ok(())
    }
}

#[test]
fn a_world_ends_the_run_only_once_that_is_confirmed() {
    let mut harness =
        Harness::new(100, net(200), &["a", "b"], |_, _| {}, |_, world| _ = world.agent("end", Ender::default()));
    harness.at(100).write("b.end.veto", 1.0);
    harness.at(150).write("a.end.go", 1.0);
    harness.at(1000).write("b.end.veto", 0.0);
    harness.simulation.advance_to(ms(5000)).unwrap();
    assert!((ms(1200)..ms(1600)).contains(&harness.simulation.time()), "{}", harness.simulation.time());
}

#[test]
fn of_several_worlds_on_one_network_a_host_gets_only_the_packets_of_its_own() {
    let set = |name: &str, settings: &mut TimewarpSettings| settings.group = name[..1].into();
    let mut harness = Harness::of(net(50), &["x1", "x2", "y1", "y2"], set);
    (1..100).for_each(|count| harness.at(10 * count).write("x1.up.last", count as f64));
    harness.at(2000).assert_agreement(&["x1", "x2"]);
    harness.assert_agreement(&["y1", "y2"]);
    assert!(harness.history("y1").is_empty() && harness.count("y1.packets_dropped") == 0);
    assert!(harness.count("y1.packets_received") <= harness.count("y2.packets_sent"));
    assert!(harness.count("x2.packets_received") > harness.count("y1.packets_received") + 50);
}

#[test]
fn an_event_that_cannot_be_sent_is_reported_and_changes_nothing() {
    let set = |name: &str, settings: &mut TimewarpSettings| settings.observer = name == "o";
    let mut harness =
        Harness::new(100, net(50), &["a", "o"], set, |_, world| _ = world.agent("note", Variable::new(String::new())));
    harness.at(100).write("o.up.last", 1.0);
    harness.write("a.note.value", "x".repeat(2000));
    assert!(harness.at(1000).history("a").is_empty());
    for (host, actuator) in [("a", "note.value"), ("o", "up.last")] {
        assert!(
            matches!(harness.reports(host), [Report::Rejected(it)] if it.actuator == actuator && it.time == ms(100))
        );
        assert_eq!(harness.count(&format!("{host}.rejected")), 1);
    }
}

#[test]
fn hosts_that_are_saved_or_rewound_amid_warps_and_joins_go_on_with_the_same_bits() {
    let harness = || {
        let set = |name: &str, settings: &mut TimewarpSettings| settings.joins = (name == "c").then_some(ms(500));
        Harness::of(
            net(90).latency(ms(90)).jitter(ms(60)).loss(0.2).partition(cut(&["b"], 2000, 5500)),
            &["a", "b", "c"],
            set,
        )
    };
    let run = |harness: &mut Harness, to: i64| {
        while harness.simulation.time() < ms(to) {
            let count = harness.simulation.clock().cycle_at(harness.simulation.time()).unwrap();
            count
                .is_multiple_of(7)
                .then(|| harness.send(["a.up.poke", "b.down.poke"][count as usize % 2], count as f64));
            harness.cycle();
        }
        let outputs = ["a.", "b.", "c.", "b.confirmed."].map(|host| world::states(&mut harness.simulation, host));
        (outputs, harness.count("net.bytes"), harness.count("b.warps"), harness.count("b.lost"), harness.history("c"))
    };
    let mut unbroken = harness();
    let checkpoints = [10, 610, 700, 850, 1000, 4000, 5600, 5800, 6000].map(|time| {
        run(&mut unbroken, time);
        unbroken.simulation.save().unwrap()
    });
    let expected = run(&mut unbroken, 8000);
    assert!(expected.3 > 0);
    for checkpoint in checkpoints {
        for harness in [&mut harness(), &mut unbroken] {
            harness.simulation.restore(&harness.simulation.read_checkpoint(&checkpoint).unwrap()).unwrap();
            assert!(run(harness, 8000) == expected);
        }
    }
}

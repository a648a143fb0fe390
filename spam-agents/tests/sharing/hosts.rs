//! Events between hosts that all stay: their order, their delivery, local lag, and what is confirmed.

use spam_agents::reckoning::{Entity, Reckoning};
use spam_agents::timewarp::{Delivery, Report};
use spam_agents::*;
use spam_core::*;

use crate::stage::*;
use crate::world;

fn pair(latency: i64) -> Stage {
    Stage::of(net(latency), &["a", "b"], |_, _| {})
}

#[test]
fn a_write_is_an_event_only_when_it_changes_and_is_sampled_on_the_world_s_grid() {
    let mut stage = pair(80);
    for (time, value) in [(100, 1.0), (200, 1.0), (300, 2.0)] {
        stage.at(time).write("a.up.last", value);
    }
    // Of two writes inside a cycle only the last is seen, and that at the next cycle's start.
    for (time, value) in [(303, 3.0), (306, 4.0)] {
        stage.simulation.advance_to(ms(time)).unwrap();
        stage.write("a.up.last", value);
    }
    assert_eq!(stage.at(1000).values("b"), [(100, 1.0), (300, 2.0), (310, 4.0)]);
    stage.assert_agreement(&["a", "b"]);
}

#[test]
fn of_several_writers_the_last_in_the_order_wins_or_the_steward_resolves() {
    let mut stage = Stage::of(net(80).latency(ms(80)).jitter(ms(70)), &["a", "b", "c"], |_, _| {});
    let seen = |stage: &mut Stage, time| {
        stage.at(time);
        ["a", "b", "c"].map(|host| ["last", "sum"].map(|input| stage.real(&format!("{host}.confirmed.up.{input}"))))
    };
    let both = |stage: &mut Stage, host: &str, value: Option<f64>| {
        for actuator in ["last", "sum"].map(|input| format!("{host}.up.{input}")) {
            match value {
                Some(value) => stage.write(&actuator, value),
                None => stage.release(&actuator),
            }
        }
    };
    [("c", 4.0), ("b", 2.0)].into_iter().for_each(|(host, value)| both(stage.at(100), host, Some(value)));
    assert_eq!(seen(&mut stage, 1000), [[4.0, 6.0]; 3], "at one time, the later name wins");
    both(&mut stage, "a", Some(1.0));
    assert_eq!(seen(&mut stage, 2000), [[1.0, 7.0]; 3], "the later time wins");
    both(&mut stage, "a", None);
    assert_eq!(seen(&mut stage, 3000), [[4.0, 6.0]; 3], "a closing uncovers the write before");
    stage.write("c.online", false);
    assert_eq!(seen(&mut stage, 8000)[..2], [[2.0, 2.0]; 2], "and so does a departure");
    stage.assert_agreement(&["a", "b"]);
}

/// `a` writes in every tenth cycle for four seconds.
fn busy(network: SimulatedNetwork, set: impl Fn(&mut TimewarpSettings)) -> Stage {
    let mut stage = Stage::of(network, &["a", "b"], |_, settings| set(settings));
    (1..=40).for_each(|count| stage.at(100 * count).write("a.up.last", count as f64));
    assert_eq!(stage.at(8000).values("b").len(), 40);
    stage.assert_agreement(&["a", "b"]);
    stage
}

#[test]
fn appending_mends_a_loss_sooner_and_reliable_transmission_takes_fewer_bytes() {
    let [appended, reliable] = [Delivery::Appended, Delivery::Reliable].map(|delivery| {
        let mut stage =
            busy(net(200).loss(0.3), |settings| (settings.delivery, settings.snapshots) = (delivery, ms(10)));
        (stage.count("b.replayed") / stage.count("b.warps"), stage.count("a.bytes_sent"))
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
        let mut stage = Stage::of(net(20).partition(cut(&["a"], 50, 250)), &["a", "b"], set);
        stage.at(100).write("a.kept.value", 5.0);
        let arrival = (10..200).map(|cycle| 10 * cycle).find(|&time| stage.at(time).real("b.kept.value") == 5.0);
        assert!(!reckons || stage.real("b.reckoned.kept.value") == 5.0);
        arrival.unwrap()
    };
    // The event's own packet is lost. The next is a state at 0.3 s, or else the heartbeat at 1 s.
    assert_eq!([arrival(true) / 100, arrival(false) / 100], [3, 10]);
}

#[test]
fn a_local_lag_that_covers_the_delay_leaves_no_warp() {
    // A packet is read in the cycle after the one in which it arrives.
    for (lag, warps) in [(0, 40), (120, 40), (130, 0)] {
        let mut stage = busy(net(120), |settings| settings.lag = ms(lag));
        assert_eq!((stage.count("b.warps"), stage.values("b")[0]), (warps, (100 + lag as u64, 1.0)));
    }
}

#[test]
fn the_lag_follows_the_measured_delay_within_its_limits_and_loses_no_event() {
    let set = |_: &str, settings: &mut TimewarpSettings| (settings.lag, settings.max_lag) = (ms(30), ms(300));
    let (mut stage, mut count) = (Stage::of(net(0), &["a", "b"], set), 0.0);
    for (latency, lag) in [(0.1, 0.11), (0.5, 0.3), (0.2, 0.21), (0.01, 0.03)] {
        stage.write("net.latency", latency);
        let mut warps = 0;
        for cycle in 0..700 {
            count += 1.0;
            stage.write("a.up.last", count);
            stage.cycle();
            warps = if cycle == 600 { stage.count("b.warps") } else { warps };
        }
        assert_eq!((stage.real("a.lag"), stage.count("b.warps") > warps), (lag, latency > lag));
    }
    let values = stage.at(29_000).values("b");
    assert!(values.iter().map(|(_, value)| *value).eq((1..=2800).map(f64::from)));
    stage.assert_agreement(&["a", "b"]);
}

#[test]
fn a_confirmed_event_fires_once_and_later_than_the_predicted_one_through_any_warps() {
    let mut stage =
        Stage::of(net(150).latency(ms(150)).jitter(ms(100)).loss(0.2).duplicates(0.3), &["a", "b"], |_, _| {});
    stage.at(100).send("a.up.poke", 0.5);
    let record = &stage.at(150).hosts["a"];
    assert_eq!((record.predicted.len(), record.confirmed.len()), (1, 0));
    for count in 2..60 {
        stage.at(100 * count).send(if count % 3 == 0 { "a.up.poke" } else { "b.up.poke" }, count as f64);
    }
    let plain = stage.at(8000).assert_agreement(&["a", "b"]);
    assert!(plain.rings.len() == 59 && stage.count("a.warps") > 30);
    assert!(stage.hosts.values().all(|record| record.confirmed == plain.rings && record.predicted.len() == 59));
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
    let mut stage =
        Stage::new(100, net(200), &["a", "b"], |_, _| {}, |_, world| _ = world.agent("end", Ender::default()));
    stage.at(100).write("b.end.veto", 1.0);
    stage.at(150).write("a.end.go", 1.0);
    stage.at(1000).write("b.end.veto", 0.0);
    stage.simulation.advance_to(ms(5000)).unwrap();
    assert!((ms(1200)..ms(1600)).contains(&stage.simulation.time()), "{}", stage.simulation.time());
}

#[test]
fn of_several_worlds_on_one_network_a_host_gets_only_the_packets_of_its_own() {
    let set = |name: &str, settings: &mut TimewarpSettings| settings.group = name[..1].into();
    let mut stage = Stage::of(net(50), &["x1", "x2", "y1", "y2"], set);
    (1..100).for_each(|count| stage.at(10 * count).write("x1.up.last", count as f64));
    stage.at(2000).assert_agreement(&["x1", "x2"]);
    stage.assert_agreement(&["y1", "y2"]);
    assert!(stage.history("y1").is_empty() && stage.count("y1.packets_dropped") == 0);
    assert!(stage.count("y1.packets_received") <= stage.count("y2.packets_sent"));
    assert!(stage.count("x2.packets_received") > stage.count("y1.packets_received") + 50);
}

#[test]
fn an_event_that_cannot_be_sent_is_reported_and_changes_nothing() {
    let set = |name: &str, settings: &mut TimewarpSettings| settings.observer = name == "o";
    let mut stage =
        Stage::new(100, net(50), &["a", "o"], set, |_, world| _ = world.agent("note", Variable::new(String::new())));
    stage.at(100).write("o.up.last", 1.0);
    stage.write("a.note.value", "x".repeat(2000));
    assert!(stage.at(1000).history("a").is_empty());
    for (host, actuator) in [("a", "note.value"), ("o", "up.last")] {
        assert!(matches!(stage.reports(host), [Report::Rejected(it)] if it.actuator == actuator && it.time == ms(100)));
        assert_eq!(stage.count(&format!("{host}.rejected")), 1);
    }
}

#[test]
fn hosts_that_are_saved_or_rewound_amid_warps_and_joins_go_on_with_the_same_bits() {
    let stage = || {
        let set = |name: &str, settings: &mut TimewarpSettings| settings.joins = (name == "c").then_some(ms(500));
        Stage::of(
            net(90).latency(ms(90)).jitter(ms(60)).loss(0.2).partition(cut(&["b"], 2000, 5500)),
            &["a", "b", "c"],
            set,
        )
    };
    let run = |stage: &mut Stage, to: i64| {
        while stage.simulation.time() < ms(to) {
            let count = stage.simulation.clock().cycle_at(stage.simulation.time()).unwrap();
            count.is_multiple_of(7).then(|| stage.send(["a.up.poke", "b.down.poke"][count as usize % 2], count as f64));
            stage.cycle();
        }
        let outputs = ["a.", "b.", "c.", "b.confirmed."].map(|host| world::states(&mut stage.simulation, host));
        (outputs, stage.count("net.bytes"), stage.count("b.warps"), stage.count("b.lost"), stage.history("c"))
    };
    let mut unbroken = stage();
    let checkpoints = [10, 610, 700, 850, 1000, 4000, 5600, 5800, 6000].map(|time| {
        run(&mut unbroken, time);
        unbroken.simulation.save().unwrap()
    });
    let expected = run(&mut unbroken, 8000);
    assert!(expected.3 > 0);
    for checkpoint in checkpoints {
        for stage in [&mut stage(), &mut unbroken] {
            stage.simulation.restore(&stage.simulation.read_checkpoint(&checkpoint).unwrap()).unwrap();
            assert!(run(stage, 8000) == expected);
        }
    }
}

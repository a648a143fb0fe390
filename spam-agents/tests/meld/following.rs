//! Drones that keep their pilots' state.

use fastrand::Rng;
use spam_agents::meld::*;
use spam_agents::network::{Host, Partition};
use spam_core::{Interval, Time};

use crate::common::seeds;
use crate::common::{all_values, resume};
use crate::harness::*;

fn pair(network: spam_agents::SimulatedNetwork) -> Harness {
    Harness::new(network, &cast_of(mixer()).avatar("x", on("a")), &["a", "b"], |_, _| {})
}

#[test]
fn with_no_event_no_state_is_sent_however_many_avatars_there_are() {
    let sent = [1, 50].map(|count| {
        let mut harness =
            Harness::new(net(2), &cast_of(mixer()).avatar("x", on("a").count(count)), &["a", "b"], |host, it| {
                it.watch = (host == "a").then(Vec::new)
            });
        let before = (harness.at(100).count("a.packets_sent"), harness.count("a.bytes_sent"));
        harness.at(300);
        assert_eq!((harness.count("a.digest"), harness.count("b.drones")), (harness.count("b.digest"), count.into()));
        (harness.count("a.packets_sent") - before.0, harness.count("a.bytes_sent") - before.1)
    });
    // Twenty heartbeats.
    assert!(sent.iter().all(|&(packets, bytes)| packets == 20 && bytes < 20 * 50), "{sent:?}");
}

#[test]
fn a_late_event_is_replayed_from_the_frame_at_which_the_pilot_applied_it() {
    let mut harness = pair(net(6));
    harness.at(60).assert_follows("b", &["x"]);
    harness.write("a.x.push", 1.0).at(66);
    assert!(harness.count("a.digest") != harness.count("b.digest") && harness.count("b.warps") == 0);
    harness.at(68).assert_follows("b", &["x"]);
    assert_eq!(harness.count("b.warps"), 1);
}

#[test]
fn a_host_that_is_not_the_pilot_s_can_write_its_queue() {
    let mut harness = pair(net(4).loss(0.3).duplicates(0.3));
    harness.at(60).write("b.x.speed", [1.0, 0.0]).pull("b.x.poke").at(200).assert_follows("b", &["x"]);
    assert!(harness.count("a.events") == 2 && harness.get::<[f64; 2]>("a.x.place")[0] > 5.0);
}

#[test]
fn a_change_of_an_input_outlasts_a_partition_and_a_trigger_that_may_not_is_reported() {
    let mut harness = pair(net(2).partition(Partition::new(["b"], Interval::new(frames(50), frames(300)))));
    harness.at(60).write("b.x.push", 1.0).pull("b.x.poke").write("b.x.push", 2.0).at(400).assert_follows("b", &["x"]);
    assert_eq!(
        (harness.host("a").avatar("x").unwrap().get("push").unwrap().get(), harness.count("a.events")),
        (Some(2.0), 1)
    );
    assert_eq!(
        harness.0.take_warnings().filter(|it| it.text().contains("`x.poke` may not have reached `a`")).count(),
        1
    );
}

#[test]
fn what_a_pilot_perceives_reaches_a_watcher_that_does_not_watch_the_cause() {
    let cast = cast_of(mixer())
        .avatar("x", on("a").set("place", "[3, 4]"))
        .avatar("y", on("b"))
        .avatar("far", on("b").set("place", "[3, 29.5]"));
    let mut harness =
        Harness::new(net(3), &cast, &["a", "b", "c"], |host, it| it.watch = (host == "c").then(|| vec!["y".into()]));
    harness.at(50).pull("a.x.poke").at(100).assert_follows("c", &["y"]);
    assert_eq!((harness.real("c.y.heard"), harness.get("c.y.caller")), (1.0, [3.0, 4.0]));
    assert_eq!([harness.real("b.far.heard"), harness.real("a.x.heard")], [0.0; 2]);
}

#[test]
fn a_confirmed_sense_never_responds_to_a_signal_that_a_late_event_takes_back() {
    // It rings after two seconds, unless it is stopped.
    let clock = PatNet::new("ticking")
        .node("ticking", to("ringing").lasts(frames(40)))
        .node("ringing", NetNode::default().emit("ring"))
        .node("stopped", NetNode::default())
        .monitor(Monitor::when("stop").at("ticking").to("stopped"));
    let listener = only(NetNode::default().each("counts", "counts + [predicted, confirmed]"));
    let listener = Behaviour::default().pose("counts", [0.0, 0.0]).net("manager", listener);
    let listener = listener
        .sense("predicted", Sense::to("ring").of("clock"))
        .sense("confirmed", Sense::to("ring").of("clock").confirmed());
    let cast = cast_of(listener).kind("clock", Behaviour::default().trigger("stop").net("manager", clock));
    let cast = cast.avatar("clock", Avatar::new("clock", "a")).avatar("ear", on("b"));
    for (stop, counts) in [(25, [0.0, 0.0]), (38, [1.0, 0.0]), (45, [1.0, 1.0])] {
        let mut harness = Harness::new(net(5), &cast, &["a", "b"], |_, _| {});
        assert_eq!(harness.at(stop).pull("a.clock.stop").at(90).get::<[f64; 2]>("b.ear.counts"), counts, "{stop}");
    }
}

#[test]
fn a_drone_that_fails_on_a_wrong_prediction_is_joined_afresh() {
    let manager = only(NetNode::default().each("depth", "depth - push").each("root", "sqrt(depth)"));
    let behaviour =
        Behaviour::default().pose("depth", 4.0).pose("root", 0.0).input("push", 0.0).net("manager", manager);
    let mut harness = Harness::new(net(8), &cast_of(behaviour).avatar("x", on("a")), &["a", "b"], |_, _| {});
    harness.at(50).write("a.x.push", 1.0).at(53).write("a.x.push", 0.0).at(150).assert_follows("b", &["x"]);
    assert!(
        harness.real("b.x.root") == 1.0
            && harness.0.take_warnings().any(|it| it.text().contains("`root` is not finite"))
    );
}

#[test]
fn a_silent_pilot_s_drones_are_freed_and_come_back_with_it() {
    for back in [101, 130, 300] {
        let mut harness = pair(net(2));
        harness.at(100).write("a.online", false).at(back);
        assert_eq!(harness.count("b.drones"), i64::from(back < 200));
        harness.write("a.online", true).write("a.x.push", 2.0).at(back + 80).assert_follows("b", &["x"]);
        assert_eq!(harness.count("a.frame"), 1000 + 80);
    }
}

#[test]
fn hosts_that_are_saved_amid_joins_and_replays_go_on_with_the_same_bits() {
    let cast = cast_of(mixer().level(Level::new(2.0).net("mix", mix(false)))).avatar("x", on("a")).avatar("y", on("b"));
    let cast = cast.shared("v", Shared::new(0.0, "a"));
    let make = || Harness::new(net(6).loss(0.2).reorder(0.3), &cast, &["a", "b"], |_, _| {});
    let (mut whole, mut broken) = (make(), make());
    for frame in 0..70 {
        let checkpoint = broken.0.save().unwrap();
        broken = make();
        resume(&mut broken.0, &checkpoint).unwrap();
        for harness in [&mut whole, &mut broken] {
            harness.write("a.x.poke", frame % 9 == 0).write("b.v.add", 1.0).step();
        }
        assert_eq!(whole.0.digests().unwrap(), broken.0.digests().unwrap(), "{frame}");
        assert_eq!(all_values(&mut whole.0), all_values(&mut broken.0), "{frame}");
    }
    assert!(whole.count("b.warps") > 0 && whole.real("b.y.heard") > 0.0);
}

#[test]
fn a_resumed_host_takes_the_packets_of_an_earlier_version_and_refuses_a_state_that_its_cast_cannot_have() {
    let make = |net_of: PatNet, seed| {
        let cast = cast_of(Behaviour::default().net("manager", net_of)).seed(seed).avatar("x", on("a"));
        Harness::new(net(3), &cast, &["a", "b"], |_, _| {})
    };
    let long = || PatNet::new("one").node("one", to("two")).node("two", to("two"));
    let checkpoint = make(long(), 1).at(2).0.save().unwrap();

    // The seed is part of the identity, as the version of SPAM is.
    let mut resumed = make(long(), 2);
    resume(&mut resumed.0, &checkpoint).unwrap();
    assert_eq!((resumed.at(30).count("a.packets_dropped"), resumed.count("b.drones")), (0, 1));
    let card = |mut harness: Harness| harness.0.offered::<dyn Host>("a").unwrap().card();
    assert_eq!(card(resumed), card(make(long(), 2)));

    let mut edited = make(PatNet::new("one").node("one", to("one")), 1);
    let failure = resume(&mut edited.0, &checkpoint).unwrap_err().to_string();
    assert!(failure.contains("does not fit"), "{failure}");
    assert!(edited.host("a").avatars().all(|avatar| avatar.doing().is_some()));
}

/// Three hosts with two avatars each, which move, call, and hear each other.
fn run_with_faults(seed: u64) {
    let (mut rng, hosts) = (Rng::with_seed(seed), ["a", "b", "c"]);
    let lossy = only(NetNode::new(Next::End).lasts(frames(4)));
    let lossy = lossy.mapped(
        Mapping::default().node("turn", "only").node("done", "only"),
        Mapping::default().node("only", "turn").set("turns", "t / dt"),
    );
    let behaviour = mixer()
        .switching(rng.u16(..3))
        .level(Level::new(1.5).net("mix", mix(false)))
        .level(Level::new(5.0).net("mix", lossy));
    let names = ["a1", "a2", "b1", "b2", "c1", "c2"];
    let cast = names.iter().fold(cast_of(behaviour).seed(seed), |cast, name| cast.avatar(*name, on(&name[..1])));
    let latency = rng.i64(0..400);
    let cut =
        Partition::new([hosts[rng.usize(..3)]], Interval::new(frames(rng.i64(0..150)), frames(rng.i64(150..300))));
    let network = net(0).latency(Time::from_millis(latency)).jitter(Time::from_millis(rng.i64(0..=latency))).seed(seed);
    let network = network.loss(rng.f64() * 0.3).duplicates(0.1).reorder(rng.f64() / 5.0);
    let network = if rng.bool() { network.partition(cut) } else { network };
    let mut harness =
        Harness::new(network, &cast, &hosts, |_, it| (it.heartbeat, it.horizon) = (frames(3), Some(frames(80))));
    for _ in 0..300 {
        let (host, name) = (hosts[rng.usize(..3)], names[rng.usize(..6)]);
        match rng.u8(..40) {
            0..4 => harness.write(&format!("{host}.{name}.push"), rng.f64()),
            4..8 => harness.write(&format!("{host}.{name}.poke"), rng.bool()),
            8 | 9 => harness.write(&format!("{host}.{name}.speed"), [rng.f64() - 0.5, rng.f64() - 0.5]),
            10 | 11 => harness.write(&format!("{host}.watch.all"), rng.bool()),
            12 => harness.write(&format!("{host}.online"), rng.u8(..4) > 0),
            _ => &mut harness,
        }
        .step();
    }
    hosts
        .iter()
        .for_each(|host| _ = harness.write(&format!("{host}.online"), true).write(&format!("{host}.watch.all"), true));
    harness.at(1100);
    for host in hosts {
        harness.assert_follows(host, &names.into_iter().filter(|name| !name.starts_with(host)).collect::<Vec<_>>());
    }
}

#[test]
fn every_drone_ends_with_its_pilot_s_bits_through_seeded_faults() {
    let failed: Vec<_> =
        seeds(60).filter(|&seed| std::panic::catch_unwind(|| run_with_faults(seed)).is_err()).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

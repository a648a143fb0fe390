//! Action levels of detail.

use spam_agents::meld::*;
use spam_core::Time;

use crate::harness::*;

/// What a join has shown.
struct Join {
    harness: Harness,
    /// The paper's η: how far the drone was behind when it became active.
    lag: i64,
    /// From then until it was at full detail in its pilot's frame.
    ticks: i64,
    level: i64,
}

fn join(behaviour: Behaviour, latency: i64) -> Join {
    let cast = cast_of(behaviour).avatar("x", on("a"));
    let mut harness = Harness::new(net(latency), &cast, &["a", "b"], |host, it| {
        (it.joins, it.pace) = ((host == "b").then_some(frames(17)), 4)
    });
    while harness.step().count("a.checkpoints") == 0 {}
    let checkpoint = harness.count("a.frame") - 1;
    while harness.step().count("b.x.stage") < 5 {}
    let (lag, mut ticks, mut level) = (harness.count("a.frame") - 1 - checkpoint, 1, harness.count("b.level"));
    while harness.count("b.level") > 0 || harness.count("b.frame") != harness.count("a.frame") {
        (ticks, level) = (ticks + 1, level.max(harness.step().count("b.level")));
    }
    Join { harness, lag, ticks, level }
}

fn lossless(speedup: f64) -> Level {
    Level::new(speedup).net("mix", mix(false))
}

#[test]
fn the_catch_up_is_within_one_tick_of_the_formula() {
    for rho in [1.25, 1.5, 2.0, 3.0, 4.5, 8.0] {
        for lambda in [0, 1, 2, 5] {
            for latency in [3, 4, 7, 12, 25, 40] {
                let Join { mut harness, lag, ticks, .. } =
                    join(mixer().switching(lambda).level(lossless(rho)), latency);
                let (eta, lambda) = (lag as f64, f64::from(lambda));
                let expected = (eta + 2.0 * lambda) * rho / (rho - 1.0) / rho + 2.0 * lambda;
                assert!(
                    lag > latency && (ticks as f64 - expected).abs() <= 1.0,
                    "{eta} {rho} {lambda}: {ticks}, not {expected}"
                );
                harness.step().assert_follows("b", &["x"]);
            }
        }
    }
}

#[test]
fn the_measured_delay_chooses_the_level() {
    let levels = || mixer().level(lossless(2.0)).level(lossless(4.0)).level(lossless(8.0));
    // Half a second is 10 ticks.
    for (latency, level) in [(0, 0), (1, 0), (3, 1), (4, 1), (5, 2), (20, 2), (21, 3), (70, 3)] {
        let mut join = join(levels(), latency);
        assert_eq!(
            (join.level, join.harness.real("b.delay")),
            (level, latency as f64 / 20.0),
            "{latency} {}",
            join.lag
        );
    }
}

#[test]
fn with_no_level_it_catches_up_at_its_pace() {
    let Join { harness, lag, ticks, level } = join(mixer(), 30);
    assert_eq!((level, ticks), (0, (lag + 2) / 3));
    harness.assert_follows("b", &["x"]);
}

#[test]
fn a_mapping_that_loses_nothing_needs_no_repair() {
    // The coarse net counts in another unit, under another name.
    let turn = NetNode::new(Next::Weighted(vec![(3.0, "round".into()), (1.0, "done".into())])).lasts(frames(3));
    let turn = turn.each("halves", "halves + 2").each("sum", "mod(1.7 * sum + push + 5 * poke + halves / 2, 11)");
    let coarse = PatNet::new("round").variable("halves", 0.0).node("round", turn).node("done", NetNode::new(Next::End));
    let (down, up) = (
        Mapping::default().node("turn", "round").set("halves", "2 * turns"),
        Mapping::default().set("turns", "halves / 2"),
    );
    let Join { mut harness, level, .. } = join(mixer().level(Level::new(2.0).net("mix", coarse.mapped(down, up))), 10);
    (0..80).for_each(|_| harness.step().assert_follows("b", &["x"]));
    assert_eq!((level, harness.count("b.repairs")), (1, 0));
}

#[test]
fn digests_find_a_loss_and_a_replay_that_is_spread_over_ticks_mends_it() {
    let forgetful = mix(false).mapped(Mapping::default(), Mapping::default().set("turns", "turns + 0.5"));
    let Join { mut harness, lag, ticks, .. } = join(mixer().level(Level::new(2.0).net("mix", forgetful)), 10);
    let mut wrong = 0;
    while harness.step().count("b.repairs") == 0 {
        assert!(
            harness.count("a.frame") == harness.count("b.frame")
                && harness.count("a.digest") != harness.count("b.digest")
        );
        wrong += 1;
    }
    // A round trip for the digest, and then four frames in each tick, of which one only keeps pace.
    let behind = lag + ticks + 22;
    assert!((wrong - (22 + behind / 3)).abs() <= 2, "{wrong}");
    (0..50).for_each(|_| harness.step().assert_follows("b", &["x"]));
}

#[test]
fn later_packets_refine_the_offset_until_the_frames_agree() {
    let mut were_wrong = 0;
    for seed in 0..20 {
        let network = net(0).latency(Time::from_millis(410)).jitter(Time::from_millis(400)).loss(0.2).seed(seed);
        let cast = cast_of(mixer().level(lossless(4.0))).avatar("x", on("a"));
        let mut harness = Harness::new(network, &cast, &["a", "b"], |_, it| it.heartbeat = frames(4));
        while harness.step().count("b.x.stage") < 5 || harness.count("b.level") > 0 {}
        were_wrong += i32::from(harness.count("b.frame") != harness.count("a.frame"));
        harness.at(600).assert_follows("b", &["x"]);
        let sent = harness.count("b.packets_sent");
        assert!(harness.at(700).count("b.packets_sent") - sent < 50, "it stops measuring once it is sure");
    }
    assert!(were_wrong > 0);
}

#[test]
fn a_loss_that_makes_a_formula_fail_costs_only_a_repair() {
    let net = |node| only(node).variable("mass", 2.0);
    let fine = net(NetNode::default().each("x", "x + 1 / mass"));
    let coarse = net(NetNode::default()).mapped(Mapping::default(), Mapping::default().set("mass", 0.0));
    let behaviour =
        Behaviour::default().pose("x", 0.0).net("manager", fine).level(Level::new(2.0).net("manager", coarse));
    let mut harness = join(behaviour, 10).harness;
    harness.at(200).assert_follows("b", &["x"]);
    assert_eq!(
        [harness.count("a.checkpoints"), harness.count("b.repairs"), harness.0.take_warnings().count() as i64],
        [1, 1, 0]
    );
}

#[test]
fn confirmed_signals_come_from_full_detail_and_on_time_while_a_drone_catches_up() {
    let firing = |aim| only(to("only").lasts(frames(5)).emit("shot").each("aim", aim));
    let gun = Behaviour::default().pose("aim", 100.0).net("manager", firing("100 + 0 * t"));
    let gun = gun.level(Level::new(1.5).net("manager", firing("1")));
    let ear = Behaviour::default().pose("sum", 0.0).net("manager", only(NetNode::default()));
    let ear = ear.sense("hears", Sense::to("shot").of("gun").set("sum", "sum + other_aim").confirmed());
    let cast = cast_of(ear).kind("gun", gun).avatar("gun", Avatar::new("gun", "a")).avatar("ear", on("b"));
    let [coarse, plain] = [3, 1000].map(|slack| {
        let mut harness = Harness::new(net(10), &cast, &["a", "b"], |_, it| it.slack = slack);
        let sums: Vec<_> = (0..150).map(|_| (harness.step().real("b.ear.sum"), harness.count("b.level"))).collect();
        (sums.iter().any(|(_, level)| *level > 0), sums.into_iter().map(|(sum, _)| sum).collect::<Vec<_>>())
    });
    assert!(coarse.0 && !plain.0 && plain.1[149] > 2000.0);
    // Each comes with the pilot's aim, and before the next is due.
    let keeps_up = |(coarse, plain): (&f64, &f64)| [0.0, 100.0].contains(&(plain - coarse));
    assert!(coarse.1.iter().zip(&plain.1).all(keeps_up) && coarse.1[149] == plain.1[149], "{coarse:?}");
}

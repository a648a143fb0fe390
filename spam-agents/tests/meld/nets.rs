//! PaT-Nets on one host.

use spam_agents::meld::*;
use spam_core::Value;

use crate::harness::*;

fn trace(harness: &mut Harness, count: usize) -> Vec<String> {
    (0..count).map(|_| harness.step().get::<String>("a.x.doing").replace("manager:", "")).collect()
}

fn lasting(count: i64) -> PatNet {
    only(NetNode::new(Next::End).lasts(frames(count)))
}

#[test]
fn a_node_acts_on_entering_and_in_each_frame_and_its_assignments_are_made_together() {
    let count = to("swap").lasts(frames(4)).enter("n", 100.0).each("n", "n + 1").each("a", "n + t + dt");
    let swap = NetNode::new(Next::Stay).enter("a", "b").enter("b", "a");
    let manager = PatNet::new("count").variable("n", 0.0).node("count", count).node("swap", swap);
    let mut harness = Harness::alone(Behaviour::default().pose("a", 0.0).pose("b", -1.0).net("manager", manager));
    assert_eq!(harness.at(3).real("a.x.a"), 102.0 + 0.15 + 0.05);
    assert_eq!([harness.at(9).real("a.x.a"), harness.real("a.x.b")], [-1.0, 103.0 + 0.2 + 0.05]);
}

#[test]
fn the_first_condition_that_holds_is_taken_and_with_none_the_net_stays() {
    let ways = [("u > 5", "high"), ("u > 1", "low")].map(|(when, to)| (when.into(), to.into()));
    let manager = PatNet::new("idle")
        .node("idle", NetNode::new(Next::First(ways.into())))
        .node("high", to("idle"))
        .node("low", to("idle"));
    let mut harness = Harness::alone(Behaviour::default().input("u", 0.0).net("manager", manager));
    let seen = [0.0, 2.0, 9.0].map(|u| trace(harness.write("a.x.u", u), 2).join(" "));
    assert_eq!(seen, ["idle idle", "low idle", "high idle"]);
}

#[test]
fn chances_follow_their_weights_and_the_seed_alone_decides() {
    let shares = |next: Next, seed| {
        let leaves = ["p", "q", "r"];
        let manager = leaves
            .iter()
            .fold(PatNet::new("pick"), |net, leaf| net.node(*leaf, to("pick")))
            .node("pick", NetNode::new(next));
        let cast = cast_of(Behaviour::default().net("manager", manager)).seed(seed).avatar("x", on("a"));
        let picks = trace(&mut Harness::new(net(0), &cast, &["a"], |_, _| {}), 8000);
        leaves.map(|leaf| picks.iter().filter(|pick| *pick == leaf).count() as f64 / 4000.0)
    };
    let weighted = Next::Weighted(vec![(1.0, "p".into()), (0.0, "q".into()), (3.0, "r".into())]);
    let even = Next::Random(["p", "q", "r"].map(String::from).into());
    for (next, expected) in [(weighted, [0.25, 0.0, 0.75]), (even, [1.0 / 3.0; 3])] {
        let found = shares(next.clone(), 1);
        // Four standard deviations.
        let is_near = |(found, p): (&f64, f64)| (found - p).abs() <= 4.0 * (p * (1.0 - p) / 4000.0).sqrt();
        assert!(found.iter().zip(expected).all(is_near), "{found:?}");
        assert!(found == shares(next.clone(), 1) && found != shares(next, 2));
    }
}

#[test]
fn sub_nets_run_side_by_side_and_a_node_waits_for_all_that_it_names() {
    let manager = PatNet::new("both")
        .node("both", to("late").run("short").run("long").start("longest"))
        .node("late", to("idle").wait("longest"))
        .node("idle", NetNode::default());
    let behaviour = Behaviour::default()
        .net("manager", manager)
        .net("short", lasting(2))
        .net("long", only(NetNode::new(Next::End).run("deep")));
    let mut harness = Harness::alone(behaviour.net("deep", lasting(3)).net("longest", lasting(5)));
    let expected = [
        "both(longest:only, short:only, long:only(deep:only))",
        "both(longest:only, long:only(deep:only))",
        "late(longest:only)",
        "late(longest:only)",
        "idle",
    ];
    assert_eq!(trace(&mut harness, 5), expected);
}

#[test]
fn a_monitor_stops_what_its_node_waits_for_and_no_other_sub_net() {
    let manager = PatNet::new("work")
        .node("work", to("work").start("hum").run("toil"))
        .node("pause", to("quiet").lasts(frames(2)))
        .node("quiet", NetNode::default().stop("hum"))
        .monitor(Monitor::when("bell").set("rings", "rings + 1"))
        .monitor(Monitor::when("bell").at("work").to("pause"));
    let behaviour = Behaviour::default().pose("rings", 0.0).trigger("bell").net("manager", manager);
    let mut harness = Harness::alone(behaviour.net("hum", only(NetNode::default())).net("toil", lasting(50)));
    assert_eq!(trace(harness.at(5).write("a.x.bell", true), 3), ["pause(hum:only)", "quiet", "quiet"]);
    assert_eq!(harness.real("a.x.rings"), 1.0, "a trigger that stays up is one event");
    harness.write("a.x.bell", false).step().pull("a.x.bell");
    assert_eq!((harness.real("a.x.rings"), trace(&mut harness, 1)), (2.0, vec!["quiet".into()]));
}

#[test]
fn rust_code_does_what_its_formula_does() {
    let real = |value: &Value| value.get::<f64>().unwrap();
    let rust = Expression::rust(["y", "random", "t"], move |it| real(&it[0]) * 0.5 + real(&it[1]) + real(&it[2]));
    let [a, b] = [rust, "y * 0.5 + random + t".into()].map(|code| {
        Harness::alone(Behaviour::default().pose("y", 0.0).net("manager", only(NetNode::default().each("y", code))))
            .at(40)
            .real("a.x.y")
    });
    assert!(a == b && a > 4.0, "{a} {b}");
}

#[test]
fn a_digest_covers_the_pose_and_the_nets_but_not_the_frame() {
    let digest = |offset, frame, push: f64| {
        let cast = cast_of(mixer()).avatar("x", on("a"));
        let mut harness = Harness::new(net(0), &cast, &["a"], |_, settings| settings.clock_start = frames(offset));
        harness.at(2).write("a.x.push", push).at(3).write("a.x.push", 0.0).at(frame).count("a.digest")
    };
    assert!(digest(0, 9, 1.0) == digest(500, 9, 1.0) && digest(0, 9, 1.0) != digest(0, 9, 2.0));
    let mut idle = Harness::alone(Behaviour::default().net("manager", only(NetNode::default())));
    assert_ne!(
        idle.at(1).count("a.digest"),
        idle.at(2).count("a.digest"),
        "the time in a node is part of a net's state"
    );
}

#[test]
fn a_value_that_is_not_finite_stops_the_run_by_name() {
    let manager = only(NetNode::default().each("y", "sqrt(0.1 - t)"));
    let failure = Harness::alone(Behaviour::default().pose("y", 0.0).net("manager", manager))
        .0
        .advance_to(frames(9))
        .unwrap_err();
    assert!(
        ["`x`", "`only` of `manager`", "`y` is not finite"].iter().all(|part| failure.to_string().contains(part)),
        "{failure}"
    );
}

//! Casts that are refused, or warned of.

use spam_agents::Flaw;
use spam_agents::meld::*;
use spam_core::{Clock, Graph, Period, Severity};

use crate::harness::*;

/// There must be one flaw, at this path below the kind.
#[track_caller]
fn assert_flaw(behaviour: Behaviour, severity: Severity, path: &str, says: &str) {
    let flaws = cast_of(behaviour).check();
    let is_it = |flaw: &Flaw| {
        flaw.severity == severity && flaw.path == format!("kinds.kind.{path}") && flaw.cause.contains(says)
    };
    assert!(matches!(&flaws[..], [flaw] if is_it(flaw)), "{flaws:?}");
}

#[test]
fn an_unknown_name_or_a_wrong_type_is_refused_at_its_place() {
    let cases = [
        (to("onli"), "next.0", "did you mean `only`"),
        (NetNode::new(Next::First(vec![("sum".into(), "only".into())])), "next.0.0.0", "must give type flag"),
        (NetNode::new(Next::Weighted(vec![(0.0, "only".into())])), "next", "above zero"),
        (NetNode::default().each("summ", 1.0), "each.summ", "did you mean `sum`"),
        (NetNode::default().each("sum", "pus"), "each.sum", "`pus`"),
        (NetNode::default().enter("place", 1.0), "enter.place", "must give type vector of 2"),
        (NetNode::default().enter("push", 1.0), "enter.push", "cannot be set"),
        (NetNode::default().run("mixx"), "run.0", "did you mean `mix`"),
        (NetNode::default().wait("mix"), "wait", "never starts `mix`"),
        (NetNode::default().lasts(frames(-1)), "lasts", "zero or more"),
    ];
    for (node, path, says) in cases {
        assert_flaw(mixer().net("mix", only(node)), Severity::Error, &format!("nets.mix.nodes.only.{path}"), says);
    }
    assert_flaw(mixer().net("mix", only(NetNode::default().run("mix"))), Severity::Error, "nets.mix", "of itself");
    assert_flaw(
        mixer().net("mix", mix(true).variable("push", 0.0)),
        Severity::Error,
        "nets.mix.variables.push",
        "taken",
    );
    assert_flaw(mixer().sense("sees", Sense::to("cal")), Severity::Error, "senses.sees.signal", "did you mean `call`");
    assert_flaw(mixer().pose("many", vec![0.0; 70]), Severity::Error, "pose.many", "64 fit");
    assert_flaw(Behaviour::default(), Severity::Error, "nets", "`manager`");
    let ending = Behaviour::default().net("manager", only(NetNode::new(Next::End)));
    assert_flaw(ending, Severity::Error, "nets.manager.nodes.only.next", "never ends");
}

#[test]
fn what_can_never_run_is_warned_of() {
    assert_eq!(cast_of(mixer()).check(), []);
    let orphan = mix(true).node("lost", to("turn")).monitor(Monitor::when("poke").at("lost").to("lost"));
    assert_flaw(mixer().net("mix", orphan), Severity::Warning, "nets.mix.nodes.lost", "nothing leads");
    assert_flaw(mixer().net("idle", only(NetNode::default())), Severity::Warning, "nets.idle", "nothing starts");
    assert_flaw(mixer().level(Level::new(2.0).net("mix", mix(true))), Severity::Warning, "levels.0", "no less");
}

#[test]
fn levels_are_held_to_the_paper_s_two_constraints() {
    let (none, merged) = (Mapping::default, || Mapping::default().node("turn", "only").node("done", "only"));
    let up = || Mapping::default().node("only", "turn").set("turns", 0.0);
    let (coarse, level) = (|| only(NetNode::new(Next::End)), |name, net| mixer().level(Level::new(2.0).net(name, net)));
    assert_eq!(cast_of(level("mix", coarse().mapped(merged(), up()))).check(), []);
    let crossed = Mapping::default().node("turn", "done");
    let cases = [
        (level("sleep", coarse()), "sleep", "no action at full detail"),
        (
            level("manager", PatNet::new("busy").node("busy", to("call")).node("call", to("busy"))),
            "manager",
            "same sub-actions",
        ),
        (level("mix", coarse().mapped(none().node("turn", "only"), up())), "mix.down.nodes", "`done` is not mapped"),
        (level("mix", coarse().mapped(merged(), none().set("turns", 0.0))), "mix.up.nodes", "`only` is not mapped"),
        (level("mix", coarse().mapped(merged(), none().node("only", "turn"))), "mix.up.set", "`turns` is not mapped"),
        (level("mix", mix(false).variable("more", 0.0)), "mix.down.set", "`more` is not mapped"),
        (level("mix", mix(false).mapped(none(), crossed)), "mix.up.nodes.turn", "maps down to `done`"),
    ];
    for (behaviour, path, says) in cases {
        assert_flaw(behaviour, Severity::Error, &format!("levels.0.nets.{path}"), says);
    }
    assert_flaw(mixer().level(Level::new(1.0).net("mix", mix(false))), Severity::Error, "levels.0.speedup", "above 1");
}

#[test]
fn a_host_refuses_a_flawed_cast_when_the_graph_is_built() {
    let mut graph = Graph::new(Clock::new(Period::hertz(RATE)));
    graph.agent("a", Meld::new("a", &cast_of(mixer()).avatar("x", Avatar::new("kin", "a")), MeldSettings::default()));
    let refusal = graph.build().unwrap_err().to_string();
    assert!(refusal.contains("avatars.x.kind") && refusal.contains("did you mean `kind`"), "{refusal}");
}

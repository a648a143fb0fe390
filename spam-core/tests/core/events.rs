//! Events are never forecast, merged or lost.

use spam_core::*;

use crate::fixtures::*;

type Got = Log<(Time, Time, i64)>;

fn listener(got: &Got) -> Relay {
    Relay { got: Some(got.clone()), ..Relay::default() }
}

/// Sends these events to `a.in`, and runs for a second.
fn run(graph: Graph, events: &[(i64, i64)]) -> Simulation {
    let mut simulation = graph.build().unwrap();
    let inbox = simulation.handle("a.in").unwrap();
    events.iter().for_each(|&(time, value)| simulation.send(inbox, ms(time), value).unwrap());
    simulation.advance_to(ms(1000)).unwrap();
    simulation
}

fn expected<const N: usize>(got: [(i64, i64, i64); N]) -> [(Time, Time, i64); N] {
    got.map(|(step, stamp, value)| (ms(step), ms(stamp), value))
}

fn pair(a: Relay, b: Relay) -> Graph {
    let mut graph = graph_with_cycle(100);
    graph.agent("a", a);
    graph.agent("b", b);
    graph.link(Link::new("a.out", "b.in"));
    graph
}

#[test]
fn events_inside_one_cycle_are_each_seen_once_at_their_time() {
    let got = Got::default();
    run(pair(Relay::default(), listener(&got)), &[(6, 20), (3, 10), (6, 30), (100, 40)]);
    assert_eq!(got.take(), expected([(3, 3, 11), (6, 6, 21), (6, 6, 31), (100, 100, 41)]));
}

#[test]
fn an_event_for_the_future_waits_and_a_fixed_step_gets_it_on_its_grid() {
    let got = Got::default();
    run(
        pair(Relay { wait: ms(420), ..Relay::default() }, Relay { step: Some(every(250)), ..listener(&got) }),
        &[(10, 0)],
    );
    assert_eq!(got.take(), expected([(500, 430, 1)]));
}

#[test]
fn an_event_from_a_delayed_output_arrives_in_the_next_cycle_with_its_timestamp() {
    let got = Got::default();
    run(pair(Relay { delayed: true, ..Relay::default() }, listener(&got)), &[(130, 0)]);
    assert_eq!(got.take(), expected([(200, 130, 1)]));
}

#[test]
fn in_a_loop_each_hop_takes_a_cycle_and_loses_nothing() {
    let got = Got::default();
    let mut graph = pair(listener(&got), Relay::default());
    graph.link(Link::new("b.out", "a.in"));
    let simulation = run(graph, &[(30, 0)]);
    assert_eq!(got.take(), expected([(30, 30, 0), (200, 30, 2), (400, 30, 4), (600, 30, 6), (800, 30, 8)]));
    assert_eq!(simulation.loops().len(), 1);
}

#[test]
fn gates_and_formulas_act_on_each_event_and_two_writers_need_no_resolver() {
    let got = Got::default();
    let mut graph = pair(Relay::default(), listener(&got));
    graph.node("heard", Node::source("cycle", "a.out", Read::Course));
    graph.node("open", Node::gate("heard", window(200, 300)));
    graph.node("now", Node::source("cycle", "t.x", Read::Course));
    graph.node("stamped", Node::transform(["open", "now"], Formula::parse("n * int(1000 * s)", &["n", "s"]).unwrap()));
    graph.node("write", Node::sink("stamped", "b.in"));
    run(graph, &[(150, 1), (250, 1)]);
    assert_eq!(got.take(), expected([(150, 150, 2), (250, 250, 500), (250, 250, 2)]));
}

#[test]
fn the_application_sees_a_cycle_s_events_and_their_number() {
    let mut simulation = run(pair(Relay::default(), Relay::default()), &[(100, 0), (910, 1), (920, 2)]);
    let events: Vec<_> = simulation.events(simulation.handle::<i64>("a.out").unwrap()).unwrap().collect();
    assert_eq!(events, [Event::new(ms(910), 2), Event::new(ms(920), 3)]);
    assert_eq!(["a.out", "b.in"].map(|name| simulation.get::<i64>(name).unwrap()), [2, 2]);
}

/// An event goes back and forth between `a` and `b`, which each pass it on 170 ms later.
fn rally(got: &Got) -> Graph {
    let player = Relay { wait: ms(170), prompt: true, ..Relay::default() };
    let mut graph = pair(player.clone(), Relay { got: Some(got.clone()), ..player });
    graph.link(Link::new("b.out", "a.in"));
    graph
}

#[test]
fn a_prompt_input_cuts_the_step_of_an_agent_with_no_pace() {
    let got = Got::default();
    run(rally(&got), &[(0, 0)]);
    let late = |(step, stamp, value): (Time, Time, i64)| (step + Time::TICK, stamp, value);
    assert_eq!(got.take(), expected([(170, 170, 1), (510, 510, 3), (850, 850, 5)]).map(late));
}

#[test]
fn a_replay_is_cut_at_a_loop_s_events_as_the_first_run_was() {
    let mut graph = rally(&Got::default());
    graph.agent("apart", Simpson::default());
    graph.link(link("t.x", "apart.u", "sin(40 * x)"));
    let mut simulation = graph.build().unwrap();
    simulation.send(simulation.handle("a.in").unwrap(), Time::ZERO, 0).unwrap();
    let snapshot = simulation.snapshot().unwrap();
    let first = rows(&mut simulation, "apart.x", 6);
    simulation.replay(&snapshot, &simulation.subset(["apart"]).unwrap()).unwrap();
    assert_eq!(rows(&mut simulation, "apart.x", 6), first);
}

#[test]
fn an_event_from_outside_is_counted_though_its_cycle_is_rewound() {
    let mut simulation = rally(&Got::default()).build().unwrap();
    let inbox = simulation.handle::<i64>("a.in").unwrap();
    simulation.send(inbox, Time::ZERO, 0).unwrap();
    simulation.cycle().unwrap();
    // This cycle has the first event's arrival at `b`.
    simulation.send(inbox, ms(100), 0).unwrap();
    simulation.cycle().unwrap();
    assert_eq!(["a.in", "b.in"].map(|name| simulation.get::<i64>(name).unwrap()), [1, 1]);
}

#[test]
fn an_input_that_gets_a_loop_s_events_late_is_warned_of_unless_that_is_meant() {
    let warnings = |a: Relay| {
        let mut graph = pair(a, Relay::default());
        graph.link(Link::new("b.out", "a.in"));
        let simulation = graph.build().unwrap();
        let warnings = simulation.findings().iter().filter(|it| it.severity() == Severity::Warning);
        warnings.map(|it| it.message().to_string()).collect::<Vec<_>>()
    };
    assert_says(warnings(Relay::default()).concat(), &["`b.in`", "a cycle late"]);
    assert!(warnings(Relay { delayed: true, ..Relay::default() }).is_empty());
}

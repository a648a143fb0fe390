//! An application that reads, writes and borrows between cycles.

use spam_core::*;

use crate::fixtures::*;

fn linked(resolve: Option<Resolve>) -> (Simulation, Handle<f64>) {
    let mut graph = graph_with_cycle(1000);
    graph.agent("v", var(0.0));
    graph.agent("copy", var(0.0));
    graph.link(link("t.x", "v.x", "10"));
    graph.link(Link::new("v.x", "copy.x"));
    graph.steward("v.x", resolve.map(StewardSettings::from).unwrap_or_default());
    let simulation = graph.build().unwrap();
    let handle = simulation.handle("v.x").unwrap();
    (simulation, handle)
}

#[test]
fn reading_into_a_value_settles_a_write_and_refuses_another_graphs_handle() {
    let ((mut simulation, v), mut value) = (linked(Some(Resolve::Sum)), Value::Flag(true));
    let copy = simulation.handle("copy.x").unwrap();
    for written in [1.0, 2.0] {
        simulation.write(v, written).unwrap();
        for _ in 0..2 {
            simulation.read_into(copy, &mut value).unwrap();
            assert_eq!(value, Value::Real(10.0 + written));
            simulation.cycle().unwrap();
        }
    }
    let foreign = graph_with_cycle(10).build().unwrap().handle("t.x").unwrap();
    assert_says(simulation.read_into(foreign, &mut value).unwrap_err(), &["another graph"]);
}

#[test]
fn outside_writers_join_the_resolver_and_an_override_outranks_it() {
    let ((mut simulation, v), host) = (linked(Some(Resolve::Sum)), Outsider::Host("far".into()));
    simulation.write(v, 1.0).unwrap();
    simulation.write_as(&host, v, 2.0).unwrap();
    assert_eq!(rows(&mut simulation, "copy.x", 1), [13.0; 2]);
    simulation.write_as(&Outsider::Override, v, -1.0).unwrap();
    simulation.write(v, 5.0).unwrap();
    assert_eq!(rows(&mut simulation, "copy.x", 1), [-1.0; 2]);
    [Outsider::Override, host].iter().for_each(|writer| simulation.release(writer, v).unwrap());
    assert_eq!(simulation.read(v).unwrap(), 15.0);
}

#[test]
fn with_no_resolver_the_last_outside_write_wins() {
    let (mut simulation, v) = linked(None);
    simulation.write_as(&Outsider::Host("far".into()), v, 2.0).unwrap();
    simulation.write(v, 1.0).unwrap();
    assert_eq!(simulation.read(v).unwrap(), 1.0);
    simulation.release(&Outsider::Application, v).unwrap();
    assert_eq!(simulation.read(v).unwrap(), 2.0);
}

#[test]
fn a_borrowed_agent_s_changes_flow_at_once() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("a", Euler::default());
    graph.agent("copy", var(0.0));
    graph.link(Link::new("a.x", "copy.x"));
    let mut simulation = graph.build().unwrap();
    simulation.cycle().unwrap();
    simulation.agent_mut::<Euler>("a").unwrap().x = 7.0;
    // It is `Send`, too.
    assert_eq!(std::thread::spawn(move || rows(&mut simulation, "copy.x", 1)).join().unwrap(), [7.0; 2]);
}

#[test]
fn a_change_shows_at_once_in_an_agent_whose_step_has_gone_past_the_cycle() {
    let mut graph = graph_with_cycle(250);
    graph.agent("a", Euler { u: 1.0, step: Some(Period::hertz(1)), continuous: true, ..Euler::default() });
    let mut simulation = graph.build().unwrap();
    simulation.cycle().unwrap();
    simulation.agent_mut::<Euler>("a").unwrap();
    assert_eq!(rows(&mut simulation, "a.x", 1), [0.25, 0.5]);
    simulation.agent_mut::<Euler>("a").unwrap().x = 7.0;
    assert_eq!(rows(&mut simulation, "a.x", 3), [7.0, 7.0, 7.0, 7.25]);
}

#[test]
fn a_bad_call_is_refused_and_harms_nothing() {
    let (mut simulation, v) = linked(None);
    let (clock, foreign) =
        (simulation.handle("t.x").unwrap(), graph_with_cycle(1).build().unwrap().handle::<f64>("t.x").unwrap());
    assert_says(simulation.handle::<f64>("coppy.x").unwrap_err(), &["`coppy`", "did you mean `copy`"]);
    assert_says(simulation.handle::<bool>("v.x").unwrap_err(), &["real", "bool"]);
    assert_says(simulation.write(v, f64::NAN).unwrap_err(), &["`v.x`", "finite"]);
    assert_says(simulation.write(clock, 1.0).unwrap_err(), &["`t.x`", "output"]);
    assert_says(simulation.send(v, Time::ZERO, 1.0).unwrap_err(), &["`v.x`", "events"]);
    assert_says(simulation.read(foreign).unwrap_err(), &["another graph"]);
    assert_says(simulation.agent::<Euler>("v").err().unwrap(), &["`v`", "Euler"]);
    simulation.write_as(&Outsider::Override, clock, 5.0).unwrap();
    assert_eq!(rows(&mut simulation, "t.x", 1), [5.0; 2]);
}

/// Adds its input to `x` in each step, and then overwrites that input's field.
#[derive(Clone, Default)]
struct InputOverwriter {
    u: f64,
    x: f64,
}

impl Agent for InputOverwriter {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |it| &mut it.u).resets();
        d.output("x", |it| &mut it.x);
        d.rewind_by_clone();
    }

    fn advance(&mut self, _: &mut Step<'_>) -> Result<(), AgentError> {
        self.x += std::mem::replace(&mut self.u, -99.0);
        Ok(())
    }
}

#[test]
fn plain_links_from_an_outside_write_act_as_links_that_are_evaluated_in_each_cycle() {
    let built = |make: fn(&str, &str) -> Link| {
        let mut graph = graph_with_cycle(1000);
        graph.agent("first", InputOverwriter::default());
        graph.agent("copy", var(5.0));
        graph.agent("last", InputOverwriter::default());
        graph.link(make("first.u", "copy.x"));
        graph.link(make("copy.x", "last.u"));
        graph.build().unwrap()
    };
    let mut pair = [built(|from, to| Link::new(from, to)), built(|from, to| link(from, to, "x"))];
    let (mut rng, mut snapshots) = (fastrand::Rng::with_seed(1), pair.each_mut().map(|it| it.snapshot().unwrap()));
    for _ in 0..500 {
        let (deed, actuator, value) = (rng.u8(..8), ["first.u", "copy.x", "last.u"][rng.usize(..3)], rng.f64());
        let seen = [0, 1].map(|side| {
            let (simulation, snapshot) = (&mut pair[side], &mut snapshots[side]);
            let handle = simulation.handle(actuator).unwrap();
            match deed {
                0 => simulation.write(handle, value).unwrap(),
                1 | 2 => simulation.release(&Outsider::Application, handle).unwrap(),
                3 => *snapshot = simulation.snapshot().unwrap(),
                4 => simulation.restore(snapshot).unwrap(),
                _ => _ = simulation.cycle().unwrap(),
            }
            ["first.u", "first.x", "copy.x", "last.u", "last.x"].map(|name| simulation.get::<f64>(name).unwrap())
        });
        assert!(seen[0] == seen[1] && seen[0].iter().all(|value| *value >= 0.0), "{seen:?}");
    }
    assert!(pair[0].get::<f64>("last.x").unwrap() > 1.0);
}

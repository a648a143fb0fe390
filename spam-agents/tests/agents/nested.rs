//! A simulation inside another.

use spam_agents::{DoublePendulum, Equations, Keyframes, Nested, Ode, OdeSolver, Variable};
use spam_core::*;

use crate::*;

fn inner() -> Simulation {
    let mut graph = base_graph("0.1");
    graph.agent("p", DoublePendulum::default().angles([2.0, 2.5]));
    graph.agent("total", Variable::new(0.0));
    graph.agent("double", Variable::new(0.0));
    graph.agent("step", Keyframes::new([(seconds(0.27), 0.0), (seconds(0.27), 1.0)]));
    graph.agent("bell", Ode::new(&Equations::default().event("rings", "t >= 0.33", []), OdeSolver::default()));
    graph.link(timed("total.value", "10"));
    graph.link(Link::new("total.value", "double.value").map(Formula::parse("2 * x", &["x"]).unwrap()));
    graph.steward("total.value", Resolve::Blend);
    graph.build().unwrap()
}

#[test]
fn it_keeps_its_own_clock_and_gives_the_bits_of_a_run_alone_that_pauses_at_the_outer_cycles() {
    for (cycle, offset) in [("1", 0.0), ("0.03", 0.55), ("0.25", -1.0)] {
        let mut graph = base_graph(cycle);
        graph.agent("in", Nested::new(inner(), seconds(offset)));
        let (mut simulation, mut alone) = (graph.build().unwrap(), inner());
        let pauses = (0..).map(|number| simulation.clock().cycle_start(number) - seconds(offset));
        for pause in pauses.skip_while(|&time| time < Time::ZERO).take_while(|&time| time < seconds(2.0)) {
            alone.advance_to(pause).unwrap();
        }
        let expected = at(&mut alone, 2.0, ["p.angle2"]);
        assert_within(1e-8, expected, at(&mut inner(), 2.0, ["p.angle2"]));
        let start = simulation.snapshot().unwrap();
        for _ in 0..2 {
            assert_eq!(at(&mut simulation, 2.0 + offset, ["in.p.angle2"]), expected);
            simulation.restore(&start).unwrap();
        }
    }
}

#[test]
fn outer_writers_join_the_inner_stewards_with_their_weights() {
    let mut graph = base_graph("1");
    graph.agent("in", Nested::new(inner(), Time::ZERO));
    graph.link(timed("in.total.value", "20").weight(2.0).during(window(1.0, 3.0)));
    graph.link(timed("in.total.value", "30").during(window(2.0, 3.0)));
    let mut simulation = graph.build().unwrap();
    for (time, total) in [(0.0, 10.0), (1.0, 50.0 / 3.0), (2.0, 20.0), (3.0, 10.0)] {
        assert_within(1e-12, at(&mut simulation, time, ["in.total.value", "in.double.value"]), [total, 2.0 * total]);
    }
}

#[test]
fn an_inner_jump_never_shows_early_and_an_inner_event_keeps_its_time() {
    let mut graph = base_graph("1");
    graph.agent("in", Nested::new(inner(), seconds(0.5)));
    let mut simulation = graph.build().unwrap();
    assert_eq!([0.76, 0.8].map(|time| at(&mut simulation, time, ["in.step.value"])[0]), [0.0, 1.0]);
    simulation.cycle().unwrap();
    let times: Vec<_> = simulation
        .events(simulation.handle::<f64>("in.bell.rings").unwrap())
        .unwrap()
        .map(|event| event.time)
        .collect();
    assert_eq!(times, [seconds(0.83)]);
}

#[test]
fn one_that_holds_an_agent_which_never_rewinds_saves_and_does_not_rewind() {
    struct Witness(i64);
    impl Agent for Witness {
        fn declare(&self, d: &mut Declare<Self>) {
            d.output("seen", |it| &mut it.0);
            d.save_part(|it| &mut it.0);
            d.never_rewind();
        }

        fn advance(&mut self, _: &mut Step<'_>) -> Result<(), AgentError> {
            self.0 += 1;
            Ok(())
        }
    }
    let [mut first, mut second] = [(); 2].map(|()| {
        let [mut inner, mut outer] = [(); 2].map(|()| Graph::new(Clock::new(Period::hertz(1))));
        inner.agent("w", Witness(0));
        outer.agent("n", Nested::new(inner.build().unwrap(), Time::ZERO));
        outer.build().unwrap()
    });
    first.advance_to(Time::from_secs(3)).unwrap();
    assert!(first.snapshot().unwrap_err().to_string().contains("`n` cannot rewind"));
    second.restore(&second.read_checkpoint(&first.save().unwrap()).unwrap()).unwrap();
    second.cycle().unwrap();
    assert_eq!(second.get::<i64>("n.w.seen").unwrap(), 4);
    assert!(second.offered::<dyn std::fmt::Debug>("n").unwrap_err().to_string().contains("`n` offers no `dyn"));
}

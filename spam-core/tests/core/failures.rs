//! A cycle that fails is named, and shows nothing.

use spam_core::*;

use crate::fixtures::*;

/// Goes wrong in the step that holds 0.25 s.
#[derive(Clone)]
struct Faulty(f64, fn() -> Result<f64, AgentError>);

impl Agent for Faulty {
    fn declare(&self, d: &mut Declare<Self>) {
        d.output("x", |faulty| &mut faulty.0);
        d.rewind_by_clone();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.0 = if step.interval().contains(ms(250)) { self.1()? } else { self.0 + 1.0 };
        Ok(())
    }
}

/// Runs into the failure, and checks that the screen saw only the cycles before it.
fn failure(mut graph: Graph) -> Error {
    let shown = Log::default();
    graph.agent("a-screen", Screen { u: 0.0, shown: shown.clone() });
    graph.link(Link::new("t.x", "a-screen.u"));
    let mut simulation = graph.build().unwrap();
    let start = simulation.snapshot().unwrap();
    let error = simulation.advance_to(ms(1000)).unwrap_err();
    assert_eq!(shown.take(), [(ms(0), 0.0), (ms(100), 0.1), (ms(200), 0.2)]);
    assert_eq!((simulation.time(), simulation.agent::<Screen>("a-screen").unwrap().u), (ms(200), 0.2));
    assert!(simulation.get::<f64>("t.x").is_err() && simulation.cycle().is_err());
    simulation.restore(&start).unwrap();
    assert_eq!(rows(&mut simulation, "t.x", 2), [0.0, 0.1, 0.2]);
    error
}

fn with_faulty(fault: fn() -> Result<f64, AgentError>) -> Graph {
    let mut graph = graph_with_cycle(100);
    graph.agent("engine", Faulty(0.0, fault));
    graph
}

#[test]
fn an_agent_that_fails_or_panics_is_named_with_the_time() {
    assert_says(failure(with_faulty(|| Err(AgentError::new("no fuel")))), &["agent `engine`", "0.2 s", "no fuel"]);
    assert_says(
        failure(with_faulty(|| panic!("a cog broke"))),
        &["agent `engine`", "0.2 s", "panicked", "a cog broke"],
    );
}

#[test]
fn a_mark_outside_the_step_is_refused() {
    struct Prophet(Port<f64>, Time);
    impl Agent for Prophet {
        fn declare(&self, d: &mut Declare<Self>) {
            d.output("x", |prophet| &mut prophet.0);
        }
        fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
            step.mark(&self.0, step.start() + self.1, Mark::Corner)
        }
    }
    let run = |after| {
        let mut graph = graph_with_cycle(100);
        graph.agent("prophet", Prophet(Port::new(0.0), ms(after)));
        graph.build().unwrap().advance_to(ms(300))
    };
    assert!([0, 50, 100].map(run).iter().all(Result::is_ok));
    assert_says(run(250).unwrap_err(), &["agent `prophet`", "`x` at 0.25 s", "outside its step"]);
    assert_says(run(-1).unwrap_err(), &["outside its step"]);
}

#[test]
fn a_value_that_turns_infinite_or_nan_stops_the_run_and_is_named() {
    assert_says(failure(with_faulty(|| Ok(f64::NAN))), &["agent `engine`", "`x`", "0.3 s", "NaN"]);
    assert_says(failure(with_faulty(|| Ok(f64::INFINITY))), &["agent `engine`", "`x`", "inf"]);
}

#[test]
fn a_bad_value_on_the_way_is_blamed_on_its_link_and_not_on_its_reader() {
    let mut graph = graph_with_cycle(100);
    graph.agent("sum", Simpson::default());
    graph.link(link("t.x", "sum.u", "sqrt(0.25 - x)").named("root"));
    let error = failure(graph);
    assert!((ms(250)..ms(300)).contains(&error.time().unwrap()));
    assert_says(error, &["link `root`", "NaN"]);
}

#[test]
fn a_recorded_value_that_cannot_be_resolved_fails_the_cycle_before_it_is_shown() {
    let mut graph = graph_with_cycle(100);
    graph.agent("v", var(0.0));
    graph.link(link("t.x", "v.x", "1e308"));
    graph.link(link("t.x", "v.x", "1e308").during(window(300, 900)));
    graph.steward("v.x", Resolve::Sum);
    graph.record("v.x");
    assert_says(failure(graph), &["actuator `v.x`", "0.3 s", "inf"]);
}

#[test]
fn building_starts_no_agent_and_a_start_can_fail() {
    struct Locked;
    impl Agent for Locked {
        fn declare(&self, d: &mut Declare<Self>) {
            d.on_start(|_, _| Err(AgentError::new("no licence")));
        }
    }
    let mut graph = graph_with_cycle(100);
    graph.agent("locked", Locked);
    assert_says(graph.build().unwrap().cycle().unwrap_err(), &["agent `locked`", "no licence"]);
}

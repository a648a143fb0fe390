//! Loops: how they are named, and how their reads are forecast.

use spam_core::*;

use crate::fixtures::*;

fn names(simulation: &Simulation) -> Vec<(String, bool)> {
    simulation.loops().map(|found| (found.actuators().join(" "), found.is_algebraic())).collect()
}

fn ring(cycle: i64) -> Graph {
    let mut graph = graph_with_cycle(cycle);
    for (index, x) in [0.0, 1.0, 2.0].into_iter().enumerate() {
        graph.agent(format!("n{index}"), Euler { x, step: Some(every(cycle)), ..Euler::default() });
        graph.link(Link::new(format!("n{index}.x"), format!("n{}.u", (index + 1) % 3)));
    }
    graph
}

#[test]
fn no_member_of_a_loop_goes_first() {
    let mut simulation = ring(1000).build().unwrap();
    simulation.advance_to(ms(2000)).unwrap();
    assert_eq!(["n0.x", "n1.x", "n2.x"].map(|name| simulation.get::<f64>(name).unwrap()), [5.0, 3.0, 4.0]);
    assert_eq!(names(&simulation), [("n0.x n1.u n1.x n2.u n2.x n0.u".into(), false)]);
}

#[test]
fn the_policy_refuse_names_the_loop() {
    let mut graph = ring(1000);
    graph.loops(Loops::Refuse);
    assert_says(refusal(graph), &["n0.x → n1.u → n1.x → n2.u → n2.x → n0.u → n0.x", "Refuse"]);
}

#[test]
fn a_message_leaves_out_the_middle_of_a_long_loop() {
    let mut graph = graph_with_cycle(1000);
    for index in 10..60 {
        graph.agent(format!("n{index}"), Euler::default());
        graph.link(Link::new(format!("n{index}.x"), format!("n{}.u", 10 + (index - 9) % 50)));
    }
    graph.loops(Loops::Refuse);
    assert_says(refusal(graph), &["n10.x → n11.u", "n16.u → (76 more) → n54.x", "n10.u → n10.x"]);
}

#[test]
fn only_a_loop_of_instantaneous_hops_is_algebraic() {
    for (output, algebraic) in [("y", true), ("z", false)] {
        let mut graph = graph_with_cycle(1000);
        graph.agent("f", Double::default());
        graph.link(link(&format!("f.{output}"), "f.u", "x + 1"));
        graph.loops(Loops::Forecast);
        let mut simulation = graph.build().unwrap();
        assert_eq!(names(&simulation), [(format!("f.{output} f.u"), algebraic)]);
        assert_eq!(
            simulation.findings().iter().filter(|finding| finding.severity() == Severity::Warning).count(),
            usize::from(algebraic)
        );
        assert_eq!(rows(&mut simulation, "f.y", 2), if algebraic { [2.0, 6.0, 14.0] } else { [2.0; 3] });
    }
}

#[test]
fn algebraic_loops_that_cross_each_other_are_all_named_and_get_one_warning() {
    let mut graph = graph_with_cycle(1000);
    ["hub", "a", "b"].into_iter().for_each(|name| _ = graph.agent(name, Double::default()));
    graph.steward("hub.u", Resolve::Sum);
    graph.loops(Loops::Forecast);
    for (from, to) in [("hub", "a"), ("a", "hub"), ("hub", "b"), ("b", "hub")] {
        graph.link(Link::new(format!("{from}.y"), format!("{to}.u")));
    }
    let simulation = graph.build().unwrap();
    let warnings = simulation.findings().iter().filter(|finding| finding.severity() == Severity::Warning);
    assert_eq!((simulation.loops().len(), warnings.count()), (2, 1));
}

#[test]
fn links_that_are_never_open_together_make_no_loop() {
    let mut graph = graph_with_cycle(1000);
    graph.loops(Loops::Refuse);
    graph.agent("a", var(1.0));
    graph.agent("b", var(0.0));
    graph.link(link("a.x", "b.x", "x + t").during(window(0, 2000)));
    graph.link(link("b.x", "a.x", "x * t").during(window(2000, 4000)));
    assert_eq!(rows(&mut graph.build().unwrap(), "a.x", 3), [1.0, 1.0, 6.0, 9.0]);
}

#[test]
fn a_link_is_exact_while_its_loop_is_open_at_another_place() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("a", Simpson::default());
    graph.agent("b", Simpson::default());
    graph.link(link("t.x", "a.u", "1").during(window(0, 2000)));
    graph.link(Link::new("a.x", "b.u"));
    graph.link(Link::new("b.x", "a.u").during(window(2000, 3000)));
    graph.loops(Loops::Forecast);
    assert_near(&rows(&mut graph.build().unwrap(), "b.x", 3), &[0.0, 0.5, 2.0, 4.0]);
}

/// `a.x` is t³ plus a step of 100 at `jump`, and `b` integrates it in a loop that changes nothing.
/// Gives what `b` adds in each cycle, and the same for `c`, which lies downstream.
fn forecast_integrals(steward: &str, forecast: Forecast, jump: i64) -> [Vec<f64>; 2] {
    ["b", "c"].map(|reader| {
        let mut graph = graph_with_cycle(1000);
        graph.agent("a", var(0.0));
        graph.agent("b", Simpson::default());
        graph.agent("c", Simpson::default());
        graph.link(link("b.x", "a.x", "0 * x + t^3"));
        graph.link(link("t.x", "a.x", "100").during(window(jump, 99_000)));
        graph.link(Link::new("a.x", "b.u"));
        graph.link(Link::new("a.x", "c.u"));
        let settings = StewardSettings::from(forecast.clone());
        if steward == "a.x" {
            graph.steward("a.x", settings.resolve(Resolve::Sum));
        } else {
            graph.steward("a.x", Resolve::Sum);
            graph.steward(steward, settings);
        }
        rows(&mut graph.build().unwrap(), &format!("{reader}.x"), 5).windows(2).map(|pair| pair[1] - pair[0]).collect()
    })
}

#[test]
fn forecasts_extrapolate_committed_history_and_what_is_downstream_is_exact() {
    let exact = [0.25, 3.75, 16.25, 43.75, 92.25];
    let cases = [
        (Forecast::Hold, [0.0, 1.0, 8.0, 27.0, 64.0]),
        (Forecast::Linear, [0.0, 1.5, 11.5, 36.5, 82.5]),
        (Forecast::Cubic, [0.0, 1.5, 14.0, exact[3], exact[4]]),
    ];
    for (forecast, expected) in cases {
        for steward in ["a.x", "b.u"] {
            let [in_loop, downstream] = forecast_integrals(steward, forecast.clone(), 90_000);
            assert_near(&in_loop, &expected);
            assert_near(&downstream, &exact);
        }
    }
}

#[test]
fn no_forecast_reaches_across_a_jump() {
    for jump in [2500, 3000] {
        assert_near(&forecast_integrals("a.x", Forecast::Cubic, jump)[0][3..], &[127.0, 182.5]);
    }
}

#[test]
fn a_user_s_forecaster_gets_the_history_that_it_asks_for() {
    struct Mean;
    impl Forecaster for Mean {
        fn depth(&self) -> usize {
            3
        }
        fn forecast(&self, history: &[Sample], _: Time) -> Result<Value, AgentError> {
            Ok(Value::Real(
                history.iter().map(|sample| sample.value.components()[0]).sum::<f64>() / history.len() as f64,
            ))
        }
    }
    assert_near(&forecast_integrals("a.x", Forecast::custom(Mean), 90_000)[0], &[0.0, 0.5, 3.0, 12.0, 33.0]);
}

#[test]
fn a_delayed_output_breaks_a_loop_and_is_named_as_a_lag() {
    #[derive(Default)]
    struct DelayedCopy(f64, f64);
    impl Agent for DelayedCopy {
        fn declare(&self, d: &mut Declare<Self>) {
            d.input("u", |copy| &mut copy.0);
            d.output("y", |copy| &mut copy.1).delayed();
        }
        fn advance(&mut self, _: &mut Step<'_>) -> Result<(), AgentError> {
            self.1 = self.0;
            Ok(())
        }
    }
    let mut graph = graph_with_cycle(1000);
    graph.loops(Loops::Refuse);
    graph.agent("copy", DelayedCopy::default());
    graph.link(link("copy.y", "copy.u", "x + 1"));
    let mut simulation = graph.build().unwrap();
    assert_eq!(rows(&mut simulation, "copy.y", 3), [0.0, 1.0, 2.0, 3.0]);
    assert!(simulation.findings().iter().any(|finding| finding.message().contains("cycle's length: `copy.y`")));
}

#[test]
fn links_that_open_in_turn_within_one_cycle_make_no_loop() {
    let mut graph = graph_with_cycle(1000);
    graph.loops(Loops::Refuse);
    graph.agent("a", Simpson::default());
    graph.agent("b", Simpson::default());
    graph.link(link("b.x", "a.u", "x + 5").during(window(0, 200)));
    graph.link(Link::new("a.x", "b.u").during(window(500, 900)));
    assert_near(&[value_at(graph, "b.x", 1000)], &[0.4]);
}

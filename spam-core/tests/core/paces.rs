//! Agents with different notions of time read each other.

use spam_core::*;

use crate::fixtures::*;

/// The paper's §3.1.
#[test]
fn a_variable_step_agent_reads_a_fixed_step_one_between_its_steps() {
    for cycle in [1000, 130, 10] {
        let (mut graph, fixed, variable) = (graph_with_cycle(cycle), Log::default(), Log::default());
        graph.agent(
            "a",
            Euler { step: Some(every(250)), continuous: true, steps: Some(fixed.clone()), ..Euler::default() },
        );
        graph.agent("b", Simpson::logging(&variable));
        graph.link(Link::new("t.x", "a.u"));
        graph.link(Link::new("a.x", "b.u"));
        // `a` passes through 0, 0, 1/16, 3/16 and 6/16, and `b` integrates the lines between them.
        assert_near(&[value_at(graph, "b.x", 1000)], &[0.25 * (1.0 + 3.0 + 6.0 / 2.0) / 16.0]);
        assert_eq!(fixed.take(), [0, 250, 500, 750].map(|start| window(start, start + 250)));
        let variable = variable.take();
        assert!([250, 500, 750].iter().all(|&corner| variable.iter().any(|step| step.end() == ms(corner))));
        assert_eq!(variable[0], window(0, cycle.min(37)));
    }
}

#[test]
fn a_chain_of_dense_outputs_loses_nothing_to_a_long_cycle() {
    for cycle in [2000, 300] {
        let mut graph = graph_with_cycle(cycle);
        for (from, to) in [("c.x", "a"), ("t.x", "b"), ("b.x", "c")] {
            graph.agent(to, Simpson::default());
            graph.link(Link::new(from, format!("{to}.u")));
        }
        assert_near(&[value_at(graph, "a.x", 2000)], &[16.0 / 24.0]);
    }
}

#[test]
fn a_solver_sees_a_window_s_edges_where_they_are() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("sum", Simpson::default());
    graph.link(link("t.x", "sum.u", "x * x").during(window(333, 777)));
    assert_near(&[value_at(graph, "sum.x", 1000)], &[(0.777 * 0.777 * 0.777 - 0.333 * 0.333 * 0.333) / 3.0]);
}

#[test]
fn a_first_agent_s_step_is_cut_where_an_input_jumps() {
    let (mut graph, steps) = (graph_with_cycle(1000), Log::default());
    graph.agent("a", Euler { steps: Some(steps.clone()), ..Euler::default() });
    graph.link(link("t.x", "a.u", "5").during(window(300, 5000)));
    assert_near(&[value_at(graph, "a.x", 1000)], &[3.5]);
    assert_eq!(steps.take(), [window(0, 300), window(300, 1000)]);
}

#[test]
fn what_follows_an_input_does_so_at_once_inside_a_cycle_and_at_its_end() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("first", Double::default());
    graph.agent("a-second", Double::default());
    graph.agent("sum", Simpson::default());
    graph.link(link("t.x", "first.u", "1").during(window(250, 1000)));
    graph.link(link("t.x", "first.u", "10").during(window(1000, 2000)));
    graph.link(Link::new("first.y", "a-second.u"));
    graph.link(Link::new("a-second.y", "sum.u"));
    let mut simulation = graph.build().unwrap();
    assert_eq!(rows(&mut simulation, "a-second.y", 1), [0.0, 40.0]);
    assert_near(&[simulation.get("sum.x").unwrap()], &[3.0]);
}

#[test]
fn advancing_to_a_time_between_cycles_shifts_no_grid() {
    let (mut graph, steps) = (graph_with_cycle(100), Log::default());
    graph.agent("a", Euler { steps: Some(steps.clone()), ..Euler::default() });
    let mut simulation = graph.build().unwrap();
    [130, 300].into_iter().for_each(|time| simulation.advance_to(ms(time)).unwrap());
    assert_eq!(steps.take(), [window(0, 100), window(100, 130), window(130, 200), window(200, 300)]);
    assert_says(simulation.advance_to(ms(200)).unwrap_err(), &["0.2 s", "0.3 s"]);
}

#[test]
fn an_agent_can_end_the_run() {
    struct Fuse;
    impl Agent for Fuse {
        fn declare(&self, _: &mut Declare<Self>) {}
        fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
            if step.interval().contains(ms(250)) {
                step.end_run();
            }
            Ok(())
        }
    }
    let mut graph = graph_with_cycle(100);
    graph.agent("fuse", Fuse);
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(1000)).unwrap();
    assert!(simulation.is_finished() && simulation.time() == ms(300));
}

#[test]
fn dense_output_is_asked_for_only_if_it_is_read() {
    #[derive(Default)]
    struct Probe(Port<f64>, bool);
    impl Agent for Probe {
        fn declare(&self, d: &mut Declare<Self>) {
            d.output("x", |probe| &mut probe.0);
        }
        fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
            self.1 = step.is_read(&self.0);
            Ok(())
        }
    }
    for (reader, expected) in [(AnyAgent::from(Screen::default()), false), (Simpson::default().into(), true)] {
        let mut graph = graph_with_cycle(100);
        graph.agent("probe", Probe::default());
        graph.agent("reader", reader);
        graph.link(Link::new("probe.x", "reader.u"));
        let mut simulation = graph.build().unwrap();
        simulation.cycle().unwrap();
        assert_eq!(simulation.agent::<Probe>("probe").unwrap().1, expected);
    }
}

#[test]
fn heavy_stages_go_to_the_threads_and_light_ones_do_not() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::time::{Duration, Instant};

    thread_local! {
        /// The stopwatch: the work that this thread has done.
        static WORKED: std::cell::Cell<Duration> = Default::default();
    }
    #[derive(Clone)]
    struct Where {
        work: Duration,
        /// If it is set, each step waits for the other agent's to begin.
        steps: Option<Arc<AtomicU32>>,
        is_on_pool: Log<bool>,
    }
    impl Agent for Where {
        fn declare(&self, _: &mut Declare<Self>) {}
        fn advance(&mut self, _: &mut Step<'_>) -> Result<(), AgentError> {
            if let Some(steps) = &self.steps {
                let (both, began) = (steps.fetch_add(1, Ordering::Relaxed) / 2 * 2 + 2, Instant::now());
                while steps.load(Ordering::Relaxed) < both {
                    assert!(began.elapsed().as_secs() < 60, "the other agent does not run");
                    std::thread::yield_now();
                }
            }
            WORKED.set(WORKED.get() + self.work);
            self.is_on_pool.push(std::thread::current().name().is_some_and(|name| name.starts_with("spam-")));
            Ok(())
        }
    }
    for (nanoseconds, shared) in [(1_000_000, 50), (100, 0)] {
        let (mut graph, is_on_pool, steps) = (graph_with_cycle(100), Log::default(), (shared > 0).then(Arc::default));
        let agent = Where { work: Duration::from_nanos(nanoseconds), steps, is_on_pool: is_on_pool.clone() };
        graph.agent("a", agent.clone());
        graph.agent("b", agent);
        let mut simulation = graph.build().unwrap();
        simulation.set_threads(2, || WORKED.get()).unwrap();
        // The first cycle finds out what they cost.
        simulation.cycle().unwrap();
        is_on_pool.take();
        simulation.advance_to(ms(5100)).unwrap();
        assert_eq!(is_on_pool.take().into_iter().filter(|&is_on_pool| is_on_pool).count(), shared);
    }
}

/// It stands for a continuous model, but can only take steps of a second.
struct Coarse(f64);

impl Agent for Coarse {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |coarse| &mut coarse.0);
        d.fixed_step(every(1000));
        d.hold_inputs();
    }
}

#[test]
fn an_input_that_moves_late_in_a_long_held_step_is_warned_of_whatever_the_cycle() {
    for cycle in [1000, 100, 30] {
        let mut graph = graph_with_cycle(cycle);
        graph.agent("coarse", Coarse(0.0));
        graph.link(link("t.x", "coarse.u", "clamp(x, 0.3, 0.6)"));
        let mut simulation = graph.build().unwrap();
        simulation.advance_to(ms(2000)).unwrap();
        let warnings: Vec<_> = simulation.loop_warnings().map(|warning| warning.to_string()).collect();
        assert!(matches!(&warnings[..], [only] if only.contains("up to 5.0e-1 of its peak")), "{cycle}: {warnings:?}");
    }
}

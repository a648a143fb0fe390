//! Looking at a run from outside: why a value is what it is, steps, and rehearsals.

use spam_core::inspect::*;
use spam_core::*;

use crate::fixtures::*;

#[test]
fn an_explanation_has_each_writer_and_what_decided() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("v", var(0.0));
    graph.link(link("t.x", "v.x", "x + 10").named("a").weight(3.0).during(window(0, 2000)));
    graph.link(link("t.x", "v.x", "x").named("b").during(window(1000, 2000)));
    graph.steward("v.x", Resolve::Blend);
    let mut simulation = graph.build().unwrap();
    let handle = simulation.handle("v.x").unwrap();
    let mut at = |millis, overrides| {
        simulation.advance_to(Time::from_millis(millis)).unwrap();
        if overrides {
            simulation
                .write_as(&Outsider::Override, handle, Value::Real(-1.0))
                .and_then(|()| simulation.settle())
                .unwrap();
        }
        let Explanation { reason, writers, .. } = simulation.explain(handle).unwrap();
        let writers = writers
            .iter()
            .map(|it| format!("{} {:?} {:?}", it.name, it.value.as_ref().and_then(Value::get::<f64>), it.weight));
        (reason, simulation.peek(handle).unwrap().get::<f64>().unwrap(), writers.collect::<Vec<_>>().join(", "))
    };
    assert_eq!(at(0, false), (Reason::Written, 10.0, "a Some(10.0) Some(3.0), b None Some(1.0)".into()));
    assert_eq!(at(1000, false), (Reason::Written, 8.5, "a Some(11.0) Some(3.0), b Some(1.0) Some(1.0)".into()));
    assert_eq!(at(3000, false), (Reason::Kept, 9.5, "a None Some(3.0), b None Some(1.0)".into()));
    assert_eq!(at(3000, true).0, Reason::Overridden);
}

/// Its solver takes two steps in each of its own.
#[derive(Clone)]
struct Halving(Log<Time>);

impl Agent for Halving {
    fn declare(&self, d: &mut Declare<Self>) {
        d.fixed_step(every(600));
        d.rewind_by_clone();
        d.on_commit(|this, time| {
            this.0.push(time);
            Ok(())
        });
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        [0.5, 1.0].into_iter().for_each(|share| step.count_step(step.interval().at(share)));
        Ok(())
    }
}

#[test]
fn steps_show_no_earlier_than_they_end_and_a_rehearsal_has_no_effects() {
    let (mut graph, commits) = (graph_with_cycle(1000), Log::default());
    graph.agent("h", Halving(commits.clone()));
    let mut simulation = graph.build().unwrap();
    let (start, steps) = (simulation.snapshot().unwrap(), simulation.watch_steps("h").unwrap());
    let cycle = |simulation: &mut Simulation| {
        let mut ends = Vec::new();
        simulation.cycle().unwrap();
        steps.take(simulation, |end| ends.push(end));
        ends
    };
    let expected = [&[300, 600, 900][..], &[1200, 1500, 1800]]
        .map(|ends| ends.iter().map(|&it| Time::from_millis(it)).collect::<Vec<_>>());
    assert_eq!([cycle(&mut simulation), cycle(&mut simulation)], expected);
    commits.take();
    simulation.rehearse(&start, Time::from_secs(1)).unwrap();
    assert_eq!([cycle(&mut simulation), cycle(&mut simulation)], expected);
    assert_eq!(commits.take(), [Time::from_secs(2)]);
}

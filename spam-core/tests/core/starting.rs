//! The start of a run, and actuators that cost nothing unless they are used.

use spam_core::*;

use crate::fixtures::*;

/// Until it is ready, `x` is one more than `u`. Its `square` is optional, and computed only on demand.
#[derive(Default)]
struct Late {
    u: f64,
    x: f64,
    square: f64,
    is_ready: bool,
    told: Log<String>,
}

impl Agent for Late {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |late| &mut late.u);
        d.output("x", |late| &mut late.x);
        d.output("square", |late| &mut late.square).optional();
        d.on_start(|late, start| {
            late.told.push(format!("{} {}", start.name(), start.is_used("square")));
            Ok(())
        });
        d.on_settle(|late, _| {
            late.x = if late.is_ready { late.x } else { late.u + 1.0 };
            Ok(())
        });
        d.on_ready(|late, _| {
            late.is_ready = true;
            Ok(())
        });
        d.on_demand(|late, actuator| {
            late.told.push(actuator.into());
            late.square = late.x * late.x;
            Ok(())
        });
    }
}

#[test]
fn first_values_pass_through_agents_until_they_are_ready() {
    let mut graph = graph_with_cycle(100);
    ["c", "a", "b"].into_iter().for_each(|name| _ = graph.agent(name, Late::default()));
    graph.link(link("t.x", "c.u", "x + 5"));
    graph.link(Link::new("c.x", "b.u"));
    graph.link(Link::new("b.x", "a.u"));
    assert_eq!(rows(&mut graph.build().unwrap(), "a.x", 2), [8.0; 3]);
}

#[test]
fn an_optional_output_is_fetched_only_if_it_is_unused_and_the_application_reads_it() {
    let told = Log::default();
    let mut graph = graph_with_cycle(100);
    ["idle", "shown"]
        .into_iter()
        .for_each(|name| _ = graph.agent(name, Late { u: 2.0, told: told.clone(), ..Late::default() }));
    graph.record("shown.square");
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(300)).unwrap();
    simulation.get::<f64>("shown.square").unwrap();
    assert_eq!(told.take(), ["idle false", "shown true"]);
    assert_eq!(simulation.get::<f64>("idle.square").unwrap(), 9.0);
    assert_eq!(told.take(), ["square"]);
}

//! After warm-up a cycle allocates nothing, so memory is flat however long the run.

use spam_core::*;

use crate::fixtures::*;

/// A graph that uses many features at once.
fn busy() -> Graph {
    let mut graph = graph_with_cycle(100);
    graph.agent("dense", Simpson::default());
    graph.agent("grid", Euler { x: 1.0, step: Some(every(30)), continuous: true, ..Euler::default() });
    graph.link(Link::new("grid.x", "dense.u"));
    graph.link(link("dense.x", "grid.u", "-x - 0.1 * t"));
    graph.steward("grid.x", Forecast::Cubic);

    graph.agent("long", var([0.0; 9]));
    graph.link(link("grid.x", "long.x", "[x, x, x, x, x, x, x, x, t]").named("wide"));
    graph.link(link("dense.x", "long.x", "[1, 2, 3, 4, 5, 6, 7, 8, x]"));
    graph.link(link("t.x", "wide.weight", "2 + sin(x)"));
    graph.steward("long.x", Resolve::Blend);
    graph.agent("double", Double::default());
    graph.link(link("long.x", "double.u", "norm(x)"));

    graph.agent("text", var("some words".to_string()));
    graph.agent("copy", var(String::new()));
    graph.link(Link::new("text.x", "copy.x"));

    graph.agent("ping", Relay { wait: ms(170), ..Relay::default() });
    graph.link(Link::new("ping.out", "ping.in"));

    graph.agent("total", Euler::default());
    graph.node("pieces", Node::splitter("cycle", every(7)));
    graph.node("sample", Node::source("pieces", "double.y", Read::Start));
    graph.node("zero", Node::constant("cycle", 0.0));
    graph.node("either", Node::or(["zero", "sum"]));
    graph.node("sum", Node::transform(["sample", "either"], Formula::parse("a + b", &["a", "b"]).unwrap()));
    graph.node("last", Node::last_of("sum", "cycle"));
    graph.node("write", Node::sink("last", "total.u"));
    graph.record("long.x");
    graph
}

#[test]
fn a_cycle_allocates_nothing_after_warm_up() {
    let mut simulation = busy().build().unwrap();
    let (total, weight) = (simulation.handle::<f64>("total.x").unwrap(), simulation.handle("write.weight").unwrap());
    simulation.send(simulation.handle("ping.in").unwrap(), Time::ZERO, 0).unwrap();
    let mut run = |cycles| {
        allocation_counter::measure(|| {
            for cycle in 0..cycles {
                simulation.write(weight, f64::from(cycle)).unwrap();
                simulation.cycle().unwrap();
                assert!(simulation.read(total).unwrap() > 0.0);
            }
        })
    };
    assert!(run(100).count_total > 0, "the buffers grow at first, and the counter must see that");
    assert_eq!(run(2000).count_total, 0);
}

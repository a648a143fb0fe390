//! Large graphs overflow no stack, and shared paths are not walked once for each way through them.

use spam_core::*;

use crate::fixtures::*;

#[test]
fn a_course_is_read_through_a_very_long_chain() {
    const LENGTH: usize = 20_000;
    let mut graph = graph_with_cycle(1000);
    for index in 0..LENGTH {
        let from = index.checked_sub(1).map_or("t.x".into(), |earlier| format!("v{earlier}.x"));
        graph.agent(format!("v{index}"), var(0.0));
        graph.link(link(&from, &format!("v{index}.x"), "x + 1").during(window(0, 900)));
    }
    graph.agent("end", Euler { step: Some(every(500)), ..Euler::default() });
    graph.link(Link::new(format!("v{}.x", LENGTH - 1), "end.u"));
    assert_eq!(value_at(graph, "end.x", 1000), LENGTH as f64 + 0.25);
}

#[test]
fn a_ladder_with_a_trillion_ways_through_it_is_read_rung_by_rung() {
    let (mut graph, calls) = (graph_with_cycle(1000), Log::default());
    let mut from = "t.x".to_string();
    for rung in 0..40 {
        let to = format!("v{rung}.x");
        graph.agent(format!("v{rung}"), var(0.0));
        graph.steward(&to, Resolve::Sum);
        for calls in [calls.clone(), calls.clone()] {
            graph.link(Link::new(&from, &to).map(map_fn(move |x: f64| (calls.push(()), x / 2.0).1)));
        }
        from = to;
    }
    graph.agent("end", Euler { step: Some(every(500)), ..Euler::default() });
    graph.link(Link::new(from, "end.u"));
    assert_eq!(value_at(graph, "end.x", 1000), 0.25);
    // At two settled instants and two steps.
    assert_eq!(calls.take().len(), 4 * 80);
}

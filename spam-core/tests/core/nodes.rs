//! The paper's nodes.

use spam_core::*;

use crate::fixtures::*;

/// Passes its input on, and notes each token.
struct Tap(Log<(Interval, f64)>);

impl Transformer for Tap {
    fn output_type(&self, _: &[Type]) -> Result<Type, AgentError> {
        Ok(Type::Real)
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        self.0.push((Interval::new(call.time(), call.time() + call.length()), call.get(0)?));
        Ok(call.inputs()[0].clone())
    }

    fn reads_length(&self) -> bool {
        true
    }
}

/// The tokens that the node `last` emits in two seconds.
fn tokens(mut graph: Graph) -> Vec<(Interval, f64)> {
    let log = Log::default();
    graph.agent("out", var(0.0));
    graph.node("tap", Node::transform(["last"], Tap(log.clone())));
    graph.node("write", Node::sink("tap", "out.x"));
    graph.build().unwrap().advance_to(ms(2000)).unwrap();
    log.take()
}

fn formula<const N: usize>(inputs: [&str; N], text: &str) -> Node {
    Node::transform(inputs, Formula::parse(text, &inputs).unwrap())
}

fn expected<const N: usize>(tokens: [(i64, i64, f64); N]) -> [(Interval, f64); N] {
    tokens.map(|(from, to, value)| (window(from, to), value))
}

#[test]
fn a_cycle_s_edge_cuts_a_piece_but_shifts_no_grid() {
    let mut graph = graph_with_cycle(1000);
    graph.node("open", Node::gate("cycle", window(100, 1900)));
    graph.node("pieces", Node::splitter("open", every(750)));
    graph.node("last", Node::source("pieces", "t.x", Read::Start));
    assert_eq!(tokens(graph), expected([(100, 750, 0.1), (750, 1000, 0.75), (1000, 1500, 1.0), (1500, 1900, 1.5)]));
}

#[test]
fn an_actuator_gives_the_length_of_each_piece() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("length", var(0.0));
    graph.link(link("t.x", "length.x", "0.25 + x"));
    graph.node("pieces", Node::splitter_by("cycle", "length.x"));
    graph.node("last", Node::constant("pieces", 1.0));
    assert_eq!(
        tokens(graph),
        expected([(0, 250, 1.0), (250, 750, 1.0), (750, 1000, 1.0), (1000, 1750, 1.0), (1750, 2000, 1.0)])
    );
}

#[test]
fn an_or_passes_whichever_arrives_and_a_later_input_covers_an_earlier() {
    let mut graph = graph_with_cycle(2000);
    for (name, from, to, value) in [("a", 100, 900, 1.0), ("b", 300, 500, 2.0), ("c", 1200, 1300, 3.0)] {
        graph.node(format!("{name}-open"), Node::gate("cycle", window(from, to)));
        graph.node(name, Node::constant(format!("{name}-open"), value));
    }
    graph.node("last", Node::or(["c", "a", "b"]));
    assert_eq!(tokens(graph), expected([(100, 300, 1.0), (300, 500, 2.0), (500, 900, 1.0), (1200, 1300, 3.0)]));
}

/// The paper's Figure 2, with `carry` on its feedback edge.
fn summation(carry: &str) -> Graph {
    let mut graph = graph_with_cycle(1000);
    graph.node("pieces", Node::splitter("cycle", every(250)));
    graph.node("sample", Node::source("pieces", "t.x", Read::Start));
    graph.node("zero", Node::constant("cycle", 0.0));
    graph.node("either", Node::or(["zero", "carried"]));
    graph.node("sum", formula(["sample", "either"], "sample + either"));
    graph.node("carried", formula(["sum"], carry));
    graph.node("last", Node::last_of("sum", "cycle"));
    graph
}

#[test]
fn a_feedback_edge_fires_token_by_token_and_one_token_leaves_in_each_cycle() {
    assert_eq!(tokens(summation("sum")), expected([(750, 1000, 1.5), (1750, 2000, 5.5)]));
    // Horner's rule: ((0·2 + 0.25)·2 + 0.5)·2 + 0.75.
    assert_eq!(tokens(summation("2 * sum"))[0].1, 2.75);
}

#[test]
fn feedback_that_could_not_start_or_end_is_refused() {
    let mut endless = graph_with_cycle(1000);
    endless.node("either", Node::or(["cycle", "again"]));
    endless.node("again", formula(["either"], "!either"));
    assert_says(refusal(endless), &["`again`", "`either`", "never ends"]);

    let mut unstarted = graph_with_cycle(1000);
    unstarted.node("sum", formula(["cycle", "sum"], "sum"));
    assert_says(refusal(unstarted), &["`sum`", "never starts"]);

    assert_says(refusal(summation("sum > 0")), &["`either`", "flag"]);
}

#[test]
fn a_piece_of_no_length_or_too_many_pieces_end_the_run() {
    for (length, cause) in [(0.0, "cannot be 0.0 s long"), (1e-9, "pieces")] {
        let mut graph = graph_with_cycle(1000);
        graph.agent("length", var(length));
        graph.agent("sum", Simpson::default());
        graph.node("pieces", Node::splitter_by("cycle", "length.x"));
        graph.node("one", Node::constant("pieces", 1.0));
        graph.node("write", Node::sink("one", "sum.u"));
        assert_says(graph.build().unwrap().cycle().unwrap_err(), &["splitter `pieces`", cause]);
    }
}

#[test]
fn a_feedback_fires_once_in_a_cycle_whatever_its_nodes_are_called() {
    for name in ["a", "m", "z"] {
        let (mut graph, log) = (graph_with_cycle(1000), Log::default());
        graph.agent("out", var(0.0));
        graph.node("zero", Node::constant("cycle", 0.0));
        graph.node("n", Node::or(["zero", name]));
        graph.node(name, Node::transform(["n", "zero"], Tap(log.clone())));
        graph.node("write", Node::sink(name, "out.x"));
        graph.build().unwrap().advance_to(ms(2000)).unwrap();
        assert_eq!(log.take().len(), 2);
    }
}

//! Mistakes are found when the graph is built.

use spam_core::*;

use crate::fixtures::*;

#[test]
fn all_independent_mistakes_are_reported_with_their_places_and_none_of_their_consequences() {
    let mut graph = graph_with_cycle(100);
    graph.agent("v", var(0.0));
    graph.agent("flag", var(false));
    let expected = [
        (graph.link(Link::new("t.y", "v.x")), "from", "the choices are `x`"),
        (graph.link(Link::new("t.x", "flag.x")), "to", "`flag.x` takes type flag"),
        (graph.link(Link::new("v.x", "t.x")), "to", "is an output"),
        (graph.link(Link::new("v.x", "v.x").during(window(2, 1))), "during", "before it starts"),
        (graph.node("gate", Node::gate("cycel", window(0, 1))), "input", "did you mean `cycle`"),
        (graph.node("a b", Node::starter()), "", "cannot be a name"),
        (graph.steward("flag.x", Resolve::Blend), "resolve", "has no `Blend`"),
        (graph.record("vv.x"), "", "did you mean `v`"),
    ];
    graph.node("after", Node::sink("gate", "v.x"));
    let error = graph.build().unwrap_err();
    assert_eq!(error.findings().len(), expected.len(), "{error}");
    for (part, field, text) in expected {
        let finding = error.findings().iter().find(|finding| finding.places()[0].part() == Some(part)).expect(text);
        assert_eq!(finding.places()[0].field(), field);
        assert_says(finding, &[text]);
    }
}

#[test]
fn a_part_can_be_taken_out_again() {
    let mut graph = graph_with_cycle(100);
    let mistake = graph.record("nothing.x");
    assert!(graph.remove(mistake) && !graph.remove(mistake));
    assert!(graph.build().is_ok());
}

#[test]
fn a_bad_declaration_is_an_error_of_its_agent() {
    struct Sloppy(f64, fn(&mut Declare<Sloppy>));
    impl Agent for Sloppy {
        fn declare(&self, d: &mut Declare<Self>) {
            d.input("u", |sloppy| &mut sloppy.0);
            self.1(d);
        }
    }
    let cases: [(Sloppy, &str); 5] = [
        (Sloppy(0.0, |d| _ = d.variable("u", 1.0)), "`u` twice"),
        (Sloppy(0.0, |d| _ = d.output("y", |sloppy| &mut sloppy.0).follows(["uu"])), "did you mean `u`"),
        (Sloppy(f64::NAN, |_| {}), "not finite"),
        (Sloppy(0.0, |d| d.refuse("gain", "too high")), "`s.gain`: too high"),
        (Sloppy(0.0, |_| panic!("oh")), "panicked"),
    ];
    for (agent, cause) in cases {
        let mut graph = graph_with_cycle(100);
        graph.agent("s", agent);
        assert_says(refusal(graph), &["`s", cause]);
    }
}

#[test]
fn a_weight_that_is_resolved_by_itself_is_refused() {
    let mut graph = graph_with_cycle(100);
    graph.link(Link::new("t.x", "own.weight").named("own"));
    graph.steward("own.weight", Resolve::Sum);
    assert_says(refusal(graph), &["`own.weight`", "its own result"]);
}

#[test]
fn only_what_depends_on_the_cycle_is_named_as_such() {
    let mut graph = graph_with_cycle(100);
    graph.agent("own-grid", Euler { step: Some(every(30)), ..Euler::default() });
    graph.agent("courses", Simpson::default());
    graph.agent("plain", Euler::default());
    graph.link(Link::new("own-grid.x", "courses.u"));
    graph.node("sample", Node::source("cycle", "t.x", Read::Start));
    graph.node("write", Node::sink("sample", "plain.u"));
    let simulation = graph.build().unwrap();
    let [agent, source] = simulation.findings() else { panic!("{:?}", simulation.findings()) };
    assert_says(agent, &["cycle's length", "agent `plain`"]);
    assert_says(source, &["cycle's length", "source `sample`"]);
}

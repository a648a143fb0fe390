//! Resolvers, and stewards' other settings.

use spam_core::*;

use crate::fixtures::*;

/// `v.x` is written with 10 throughout, and with 20 from 1.5 s to 3.5 s.
fn contested(resolve: Resolve) -> Graph {
    let mut graph = graph_with_cycle(1000);
    graph.agent("v", var(0.0));
    graph.link(link("t.x", "v.x", "10").named("low"));
    graph.link(link("t.x", "v.x", "20").named("high").during(window(1500, 3500)));
    graph.steward("v.x", resolve);
    graph
}

fn counted(calls: &Log<Time>) -> impl Resolver {
    let calls = calls.clone();
    move |conflict: &Conflict<'_>| {
        calls.push(conflict.time());
        Ok(conflict.claims().iter().find(|claim| claim.writer() == "high").unwrap().value().clone())
    }
}

#[test]
fn an_overlap_that_nobody_reads_is_never_resolved() {
    let calls = Log::default();
    let mut simulation = contested(Resolve::custom(counted(&calls))).build().unwrap();
    simulation.advance_to(ms(5000)).unwrap();
    assert_eq!(simulation.get::<f64>("v.x").unwrap(), 10.0);
    assert_eq!(calls.take(), []);
}

#[test]
fn an_overlap_is_resolved_once_for_each_instant_that_is_read() {
    let calls = Log::default();
    let mut graph = contested(Resolve::custom(counted(&calls)));
    graph.agent("copy", var(0.0));
    graph.node("moment", Node::gate("cycle", window(2250, 2500)));
    graph.node("read", Node::source("moment", "v.x", Read::Start));
    graph.node("write", Node::sink("read", "copy.x"));
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(3000)).unwrap();
    assert_eq!(["copy.x", "v.x", "v.x"].map(|name| simulation.get::<f64>(name).unwrap()), [20.0; 3]);
    assert_eq!(calls.take(), [ms(2250), ms(3000)]);
}

#[test]
fn the_application_is_asked_only_about_what_is_read() {
    let mut unanswered = contested(Resolve::Ask).build().unwrap();
    unanswered.advance_to(ms(3000)).unwrap();
    assert_says(unanswered.get::<f64>("v.x").unwrap_err(), &["`v.x`", "3 s", "`high`", "`low`", "Ask"]);

    let (mut simulation, calls) = (contested(Resolve::Ask).build().unwrap(), Log::default());
    simulation.answer_with(counted(&calls));
    assert_eq!(rows(&mut simulation, "v.x", 4), [10.0, 10.0, 20.0, 20.0, 10.0]);
    assert_eq!(calls.take(), [ms(2000), ms(3000)]);
}

#[test]
fn priorities_are_actuators_and_a_tie_that_arises_is_an_error() {
    let mut graph = contested(Resolve::Priority);
    graph.link(link("t.x", "high.priority", "x - 2.5"));
    assert_eq!(rows(&mut graph.build().unwrap(), "v.x", 4), [10.0, 10.0, 10.0, 20.0, 10.0]);

    let mut graph = contested(Resolve::Priority);
    graph.link(link("t.x", "high.priority", "x - 2"));
    graph.record("v.x");
    assert_says(graph.build().unwrap().advance_to(ms(4000)).unwrap_err(), &["`v.x`", "2 s", "same priority"]);
}

#[test]
fn ties_that_are_known_beforehand_are_refused() {
    assert_says(refusal(contested(Resolve::Priority)), &["`high`", "`low`", "from 1.5 s to 3.5 s", "same priority"]);
    let mut graph = contested(Resolve::Latest);
    graph.link(link("t.x", "v.x", "30").named("twin").during(window(1500, 2000)));
    assert_says(refusal(graph), &["`high`", "`twin`", "from 1.5 s to 2 s"]);
}

#[test]
fn windows_that_only_touch_or_meet_outside_the_run_are_no_conflict() {
    let mut graph = Graph::new(Clock::new(every(1000)).until(ms(3000)));
    graph.agent("t", Watch);
    graph.agent("v", var(0.0));
    for (value, from, to) in [("1", -5000, 1000), ("2", 1000, 9000), ("3", 3001, 4000), ("4", -2000, 0)] {
        graph.link(link("t.x", "v.x", value).during(window(from, to)));
    }
    assert_eq!(rows(&mut graph.build().unwrap(), "v.x", 3), [1.0, 2.0, 2.0, 2.0]);
}

#[test]
fn rotations_blend_the_short_way_in_any_order() {
    let blend = |turns: &[([f64; 3], f64, f64)]| {
        let mut graph = graph_with_cycle(1000);
        graph.agent("v", var(Rotation::IDENTITY));
        graph.steward("v.x", Resolve::Blend);
        for (index, &(axis, angle, weight)) in turns.iter().enumerate() {
            graph.agent(format!("r{index}"), var(Rotation::about(axis, angle)));
            graph.link(Link::new(format!("r{index}.x"), "v.x").weight(weight));
        }
        graph.build().unwrap().get::<Rotation>("v.x").unwrap()
    };
    let z = [0.0, 0.0, 1.0];
    let across_the_seam = blend(&[(z, 0.1, 3.0), (z, std::f64::consts::TAU - 0.7, 1.0)]);
    assert_near(&across_the_seam.apply([1.0, 0.0, 0.0]), &[libm::cos(0.1), -libm::sin(0.1), 0.0]);

    let [a, b, c] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], z].map(|axis| (axis, 1.0, 1.0));
    assert!([[c, a, b], [b, a, c]].iter().all(|order| blend(order) == blend(&[a, b, c])));
    // By symmetry, the mean turns about the diagonal.
    assert_near(&blend(&[a, b, c]).axis(), &[1.0 / 3f64.sqrt(); 3]);
}

#[test]
fn a_blend_of_no_weight_counts_as_unwritten() {
    for (unwritten, after) in [(Unwritten::Keep, 1.5), (Unwritten::Reset, -1.0)] {
        let mut graph = graph_with_cycle(1000);
        graph.agent("v", var(-1.0));
        graph.link(Link::new("t.x", "v.x").named("fade"));
        graph.link(link("t.x", "fade.weight", "1.5 - x").during(window(0, 1500)));
        graph.link(link("t.x", "fade.weight", "0").during(window(1500, 9000)));
        graph.steward("v.x", StewardSettings::from(Resolve::Blend).unwritten(unwritten));
        let rows = rows(&mut graph.build().unwrap(), "v.x", 3);
        assert!(
            rows.iter().zip([0.0, 1.0, after, after]).all(|(got, expected)| (got - expected).abs() < 2e-9),
            "{rows:?}"
        );
    }
}

#[test]
fn sums_of_integers_and_vectors() {
    let mut graph = graph_with_cycle(1000);
    for (name, first, a, b) in [
        ("n", 0.to_value(), (i64::MAX - 9).to_value(), 4.to_value()),
        ("v", [0.0; 6].to_value(), [1.0; 6].to_value(), [0.5; 6].to_value()),
    ] {
        graph.agent(name, Var(first));
        graph.steward(format!("{name}.x"), Resolve::Sum);
        for (index, value) in [a, b].into_iter().enumerate() {
            graph.agent(format!("{name}{index}"), Var(value));
            graph.link(Link::new(format!("{name}{index}.x"), format!("{name}.x")).weight(1.0 + index as f64));
        }
    }
    let mut simulation = graph.build().unwrap();
    assert_eq!(simulation.get::<i64>("n.x").unwrap(), i64::MAX - 1);
    assert_eq!(simulation.get::<Vec<f64>>("v.x").unwrap(), [2.0; 6]);
}

/// The integral over 2 s of what passes through `v.x` to `sum.u`, which is the time until 1.5 s.
fn integral_with(steward: &str, settings: StewardSettings) -> f64 {
    let mut graph = graph_with_cycle(1000);
    graph.agent("v", var(0.0));
    graph.agent("sum", Simpson::default());
    graph.link(Link::new("t.x", "v.x").during(window(0, 1500)));
    graph.link(Link::new("v.x", "sum.u"));
    graph.steward(steward, settings);
    value_at(graph, "sum.x", 2000)
}

#[test]
fn each_setting_changes_what_is_seen_inside_a_cycle() {
    let settings = StewardSettings::default;
    assert_near(&[integral_with("v.x", settings())], &[1.125 + 0.75]);
    assert_near(&[integral_with("v.x", settings().unwritten(Unwritten::Reset))], &[1.125]);
    assert_near(&[integral_with("v.x", settings().visible(Visible::AtCommit))], &[0.0 + 1.0]);
    assert_near(&[integral_with("sum.u", settings().deliver(Deliver::Last))], &[1.0 + 1.5]);
}

#[test]
fn text_flags_and_a_user_s_own_type_pass_through_links() {
    #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
    enum Gear {
        #[default]
        Neutral,
        Forward(u8),
    }
    impl Custom for Gear {
        const NAME: &str = "Gear";
    }
    let mut graph = graph_with_cycle(1000);
    graph.agent("gear", var(Gear::Neutral));
    graph.agent("label", var(String::new()));
    graph.agent("moving", var(false));
    graph.link(Link::new("t.x", "gear.x").map(map_fn(|t: f64| Gear::Forward(t as u8))).during(window(1000, 2500)));
    graph.link(Link::new("gear.x", "label.x").map(map_fn(|gear: Gear| format!("{gear:?}"))));
    graph.link(Link::new("gear.x", "moving.x").map(map_fn(|gear: Gear| gear != Gear::Neutral)));
    let mut simulation = graph.build().unwrap();
    assert!(!simulation.get::<bool>("moving.x").unwrap());
    simulation.advance_to(ms(4000)).unwrap();
    let checkpoint = simulation.save().unwrap();
    simulation.restore(&simulation.read_checkpoint(&checkpoint).unwrap()).unwrap();
    simulation.cycle().unwrap();
    assert_eq!(simulation.get::<Gear>("gear.x").unwrap(), Gear::Forward(2));
    assert_eq!(simulation.get::<String>("label.x").unwrap(), "Forward(2)");
    assert!(simulation.get::<bool>("moving.x").unwrap());
}

#[test]
fn a_weight_that_fades_out_with_no_mark_closes_the_writer_at_that_time() {
    for cycle in [1000, 70] {
        let mut graph = graph_with_cycle(cycle);
        graph.agent("v", var(0.0));
        graph.link(Link::new("t.x", "v.x").named("fade"));
        graph.link(link("t.x", "fade.weight", "max(0, 0.75 - x)"));
        graph.steward("v.x", Resolve::Blend);
        assert_near(&[value_at(graph, "v.x", 2000)], &[0.75]);
    }
}

#[test]
fn an_agent_s_input_is_resolved_once_for_an_instant_and_a_loop_that_has_closed_reads_nothing() {
    let calls = Log::default();
    let mut graph = graph_with_cycle(1000);
    graph.agent("a", Euler::default());
    graph.link(link("t.x", "a.u", "1").named("high"));
    graph.link(link("t.x", "a.u", "2"));
    graph.steward("a.u", Resolve::custom(counted(&calls)));
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(2000)).unwrap();
    assert_eq!(calls.take(), [0, 1000].map(ms));
    simulation.get::<f64>("a.u").unwrap();
    assert_eq!(calls.take(), [ms(2000)]);
    simulation.cycle().unwrap();
    assert_eq!(calls.take(), []);

    let mut graph = contested(Resolve::custom(|conflict: &Conflict<'_>| match conflict.time() <= ms(500) {
        true => Ok(Value::Real(0.0)),
        false => Err(AgentError::new("it was read")),
    }));
    graph.link(Link::new("v.x", "v.x").during(window(0, 500)));
    graph.build().unwrap().advance_to(ms(5000)).unwrap();
}

#[test]
fn of_windows_that_opened_before_the_run_the_later_wins() {
    let mut graph = graph_with_cycle(1000);
    graph.agent("v", var(0.0));
    graph.link(link("t.x", "v.x", "1"));
    graph.link(link("t.x", "v.x", "3").during(window(-2000, 1000)));
    graph.link(link("t.x", "v.x", "2").during(window(-5000, 2000)));
    graph.steward("v.x", Resolve::Latest);
    assert_eq!(rows(&mut graph.build().unwrap(), "v.x", 2), [3.0, 2.0, 1.0]);
}

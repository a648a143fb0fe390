//! Snapshots, checkpoints and replays.

use spam_core::*;

use crate::fixtures::*;

/// A loop with cubic forecasts and an agent that runs ahead, and beside it a separate chain.
fn world() -> Graph {
    let mut graph = graph_with_cycle(100);
    graph.agent("a", Simpson::default());
    graph.agent("b", Euler { x: 1.0, step: Some(every(130)), continuous: true, ..Euler::default() });
    graph.link(Link::new("b.x", "a.u"));
    graph.link(link("a.x", "b.u", "-x"));
    graph.steward("a.x", Forecast::Cubic);
    graph.steward("b.x", Forecast::Cubic);
    graph.steward("a.u", Resolve::Sum);
    graph.agent("length", var(0.17));
    graph.agent("apart", Euler::default());
    graph.node("pieces", Node::splitter_by("cycle", "length.x"));
    graph.node("sample", Node::source("pieces", "t.x", Read::Start));
    graph.node("write", Node::sink("sample", "apart.u"));
    graph
}

fn everything(simulation: &mut Simulation, cycles: usize) -> Vec<Value> {
    let (handles, mut values): (Vec<_>, _) = (simulation.actuators().collect(), Vec::new());
    for _ in 0..cycles {
        values.extend(handles.iter().map(|&handle| simulation.read(handle).unwrap()));
        simulation.cycle().unwrap();
    }
    values
}

/// The world half a second in, with an outside write open.
fn under_way() -> Simulation {
    let mut simulation = world().build().unwrap();
    simulation.write(simulation.handle("a.u").unwrap(), 0.5).unwrap();
    simulation.advance_to(ms(500)).unwrap();
    simulation
}

#[test]
fn a_run_from_a_snapshot_repeats_bit_for_bit() {
    let mut simulation = under_way();
    let snapshot = simulation.snapshot().unwrap();
    let first = everything(&mut simulation, 10);
    for _ in 0..2 {
        simulation.restore(&snapshot).unwrap();
        assert_eq!((simulation.time(), &everything(&mut simulation, 10)), (ms(500), &first));
    }
}

#[test]
fn a_checkpoint_goes_on_in_another_simulation() {
    let (mut first, mut second) = (under_way(), world().build().unwrap());
    let snapshot = second.read_checkpoint(&first.save().unwrap()).unwrap();
    second.restore(&snapshot).unwrap();
    assert_eq!(everything(&mut second, 10), everything(&mut first, 10));
    assert_says(first.restore(&snapshot).unwrap_err(), &["another simulation"]);
}

#[test]
fn a_damaged_foreign_or_newer_checkpoint_is_refused() {
    let mut simulation = under_way();
    let good = simulation.save().unwrap();
    let refusal = |bytes: &[u8]| simulation.read_checkpoint(bytes).err().unwrap();
    for index in 0..good.len() {
        let mut flipped = good.clone();
        flipped[index] ^= 0x10;
        assert_says(refusal(&flipped), &[["not a checkpoint", "format 19", "damaged"][index.clamp(3, 5) - 3]]);
        assert_says(refusal(&good[..index]), &["checkpoint"]);
    }
    assert_says(refusal(&graph_with_cycle(100).build().unwrap().save().unwrap()), &["another scene", "agents"]);
    let mut other = world();
    other.edition(7);
    assert_says(refusal(&other.build().unwrap().save().unwrap()), &["another scene", "parameters"]);
}

#[test]
fn a_subset_replays_alone_with_no_effects_and_ends_as_if_it_had_known() {
    let (steps, shown) = (Log::default(), Log::default());
    let build = || {
        let mut graph = world();
        graph.agent("bystander", Euler { steps: Some(steps.clone()), ..Euler::default() });
        graph.agent("screen", Screen { u: 0.0, shown: shown.clone() });
        graph.link(Link::new("a.x", "screen.u"));
        let mut simulation = graph.build().unwrap();
        simulation.advance_to(ms(300)).unwrap();
        simulation
    };
    let push = |simulation: &mut Simulation| {
        simulation.advance_to(ms(600)).unwrap();
        simulation.write(simulation.handle("a.u").unwrap(), 2.0).unwrap();
        simulation.advance_to(ms(1000)).unwrap();
    };
    let (mut on_time, mut late) = (build(), build());
    push(&mut on_time);

    let subset = late.subset(["a"]).unwrap();
    assert_eq!(subset.agents().collect::<Vec<_>>(), ["a", "b", "screen"]);
    let (whole, part) = (late.snapshot().unwrap(), late.snapshot_of(&subset).unwrap());
    late.advance_to(ms(1000)).unwrap();
    steps.take();
    shown.take();
    late.replay(&whole, &subset).unwrap();
    assert_says(late.write(late.handle("apart.u").unwrap(), 1.0).unwrap_err(), &["`apart.u`", "waiting at 1 s"]);
    assert_says(late.snapshot().err().unwrap(), &["different times"]);
    // A second rewind, before the first has caught up, and from a snapshot of the subset.
    late.advance_to(ms(800)).unwrap();
    late.restore(&part).unwrap();
    push(&mut late);
    assert!(steps.take().is_empty() && shown.take().is_empty());
    assert_eq!(everything(&mut late, 5), everything(&mut on_time, 5));
}

#[test]
fn a_snapshot_that_was_moved_out_of_is_refused_until_it_is_retaken() {
    let mut simulation = under_way();
    let (whole, mut snapshot) = (simulation.everything(), simulation.snapshot().unwrap());
    let first = everything(&mut simulation, 10);
    simulation.replay_by_move(&mut snapshot, &whole).unwrap();
    assert_says(simulation.restore(&snapshot).unwrap_err(), &["has not been retaken"]);
    simulation.retake(&mut snapshot, &simulation.subset(["a"]).unwrap()).unwrap();
    assert_says(simulation.replay(&snapshot, &whole).unwrap_err(), &["has not been retaken"]);
    simulation.retake(&mut snapshot, &whole).unwrap();
    assert_eq!(everything(&mut simulation, 10), first);
    simulation.restore(&snapshot).unwrap();
    assert_eq!(everything(&mut simulation, 10), first);
}

#[test]
fn an_agent_that_cannot_rewind_is_named_unless_it_is_outside_the_subset() {
    let mut graph = world();
    graph.agent("stubborn", Double::default());
    graph.agent("relay", Relay::default());
    let mut simulation = graph.build().unwrap();
    assert_says(simulation.snapshot().err().unwrap(), &["`stubborn` cannot rewind"]);
    assert_says(simulation.save().unwrap_err(), &["`relay`, `stubborn` cannot save"]);
    assert!(simulation.snapshot_of(&simulation.subset(["a", "relay"]).unwrap()).is_ok());
}

#[test]
fn events_on_their_way_survive_a_rewind() {
    let (mut graph, got) = (graph_with_cycle(100), Log::default());
    graph.agent("a", Relay { wait: ms(500), ..Relay::default() });
    graph.agent("b", Relay { got: Some(got.clone()), ..Relay::default() });
    graph.link(Link::new("a.out", "b.in"));
    let mut simulation = graph.build().unwrap();
    [50, 350].into_iter().for_each(|time| simulation.send(simulation.handle("a.in").unwrap(), ms(time), 0).unwrap());
    simulation.advance_to(ms(200)).unwrap();
    let snapshot = simulation.snapshot().unwrap();
    for _ in 0..2 {
        simulation.advance_to(ms(1000)).unwrap();
        assert_eq!(got.take(), [550, 850].map(|time| (ms(time), ms(time), 1)));
        simulation.restore(&snapshot).unwrap();
    }
}

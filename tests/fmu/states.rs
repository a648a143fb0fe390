//! Rewinding and saving an FMU.

use std::sync::mpsc::channel;

use spam_agents::fmi::{Fmu, FmuFile, Logging};
use spam_core::{Clock, Graph, Period, Simulation, Time};
use spam_gurn::{Registry, Scene};

use super::probe::*;
use crate::harness::*;

/// Two integrators that make a cosine and a sine.
const OSCILLATOR: &str = r#"clock: (stop: 2, step: 0.25),
    agents: {"c": Fmu(file: "p.fmu", params: {"x0": 1}), "p": Fmu(file: "p.fmu")},
    links: [(from: "c.x", to: "p.u"), (from: "p.x", to: "c.u", map: "-x")],
    record: ["c.x", "p.x"]"#;

fn solved(probe: &Probe, policy: &str) -> Outcome {
    probe.scene(&format!("{OSCILLATOR}, loops: {policy}")).call("run", &[])
}

fn circle(time: f64) -> [f64; 2] {
    [libm::cos(time), libm::sin(time)]
}

#[test]
fn a_loop_is_iterated_if_its_fmus_rewind_and_else_adapted() {
    for probe in Probe::both() {
        let held = solved(&probe, "Forecast").succeeded().rows();
        assert!((held[8][2] - circle(2.0)[1]).abs() > 0.1);
        solved(&probe, "Iterate(tolerance: 1e-4)").assert_ended(2, &["`p`", "rewind"]);
        assert_follow(&solved(&probe, "Adapt(tolerance: 1e-4)").succeeded().rows(), 1e-3, circle);
        let probe = probe.rewinding();
        assert_follow(&solved(&probe, "Iterate(tolerance: 1e-4)").succeeded().rows(), 1e-3, circle);
        for policy in ["Iterate(tolerance: 1e-7)", "Adapt(tolerance: 1e-7)"] {
            assert_follow(&solved(&probe.clone().with_courses(), policy).succeeded().rows(), 1e-6, circle);
        }
    }
}

#[test]
fn every_state_is_freed() {
    for probe in Probe::both().map(|probe| probe.rewinding().with_courses()) {
        let calls = probe.calls(&format!("{OSCILLATOR}, loops: Iterate(tolerance: 1e-3)"));
        assert!(calls.iter().any(|call| call.starts_with("SetFMU")));
        assert_eq!(calls.last().unwrap(), "FreeInstance", "the number of those that are left would follow");
    }
}

fn onward(simulation: &mut Simulation) -> [f64; 4] {
    simulation.advance_to(Time::from_secs(2)).unwrap();
    ["c.x", "p.x", "p.y", "p.steps"].map(|name| simulation.get(name).unwrap())
}

#[test]
fn a_snapshot_and_a_checkpoint_give_the_same_bits_again() {
    for probe in [Probe::new(2), Probe::new(3), Probe::new(3).with(EVENT_MODE)].map(Probe::rewinding) {
        let folder = probe.scene(OSCILLATOR);
        let build = || Scene::open(folder.0.path().join("scene.ron")).unwrap().build(&Registry::default()).unwrap();
        let mut simulation = build();
        let gain = simulation.handle("p.gain").unwrap();
        let first = simulation.snapshot().unwrap();
        let undisturbed = onward(&mut simulation);
        simulation.restore(&first).unwrap();

        simulation.advance_to(Time::from_secs(1)).unwrap();
        simulation.write(gain, 3.0).unwrap();
        let (snapshot, checkpoint) = (simulation.snapshot().unwrap(), simulation.save().unwrap());
        let expected = onward(&mut simulation);
        assert_eq!(expected, [undisturbed[0], undisturbed[1], 3.0 * undisturbed[2], undisturbed[3]]);
        simulation.write(gain, 7.0).unwrap();
        simulation.restore(&snapshot).unwrap();
        assert_eq!(onward(&mut simulation), expected);
        simulation.restore(&first).unwrap();
        assert_eq!(onward(&mut simulation), undisturbed);

        let mut other = build();
        other.restore(&other.read_checkpoint(&checkpoint).unwrap()).unwrap();
        assert_eq!(onward(&mut other), expected);
    }
}

#[test]
fn the_state_of_another_fmu_never_reaches_its_code() {
    let probe = Probe::new(3).rewinding();
    let folders = [probe.clone(), probe.with(r#"needsExecutionTool="false""#)].map(|probe| probe.scene(""));
    let (sender, calls) = channel();
    let [mut first, mut other] = folders.each_ref().map(|folder| {
        let (mut graph, sender) = (Graph::new(Clock::new(Period::hertz(4))), sender.clone());
        let fmu = Fmu::new(FmuFile::open(folder.0.path().join("p.fmu")).unwrap()).logging(Logging::All);
        graph.agent("p", fmu.log_to(move |message| _ = sender.send(message.to_string())));
        graph.build().unwrap()
    });
    let has_set_state =
        || calls.try_iter().filter(|call| call.starts_with("p: ") && call.contains("SetFMU")).count() > 0;
    first.cycle().unwrap();
    let checkpoint = first.save().unwrap();
    let failure = other.restore(&other.read_checkpoint(&checkpoint).unwrap()).unwrap_err().to_string();
    assert!(failure.contains("another FMU") && !has_set_state(), "{failure}");
    first.restore(&first.read_checkpoint(&checkpoint).unwrap()).unwrap();
    assert!(has_set_state());
}

#[test]
fn hosts_share_an_fmu_that_serialises_its_state() {
    let scene = r#"clock: (stop: 4, step: 0.02),
        agents: {
            "net": SimulatedNetwork(latency: 0.12, jitter: 0.05, loss: 0.1, seed: 1),
            "a": Timewarp(world: "world.ron", network: "net"),
            "b": Timewarp(world: "world.ron", network: "net"),
            "late": Timewarp(world: "world.ron", network: "net", observer: true, joins: 1.5),
            "hand": Keyframes(curve: Step, keys: [(0, 0), (0.5, 3), (1.2, -2), (2, 0)]),
        },
        links: [(from: "hand.value", to: "a.p.u")],
        record: ["a.p.x", "b.p.x", "late.p.x", "b.warps"]"#;
    let run = |probe: Probe| {
        // `shared` is not part of its state, so the hosts would rightly find that they differ.
        let folder = probe.changed(r#""shared" valueReference="15""#, r#""shared" valueReference="13""#).scene(scene);
        folder.write("world.ron", r#"Scene(clock: (step: 0.02), agents: {"p": Fmu(file: "p.fmu")})"#);
        folder.call("run", &[])
    };
    for probe in Probe::both() {
        run(probe.clone()).assert_ended(2, &["`p`", "save"]);
        let outcome = run(probe.rewinding()).succeeded();
        let [_, a, b, late, warps] = outcome.rows().pop().unwrap()[..] else { unreachable!() };
        assert!((a - 0.5).abs() < 1e-12 && a == b && a == late && warps > 0.0, "{a} {b} {late} {warps}");
        assert_eq!(outcome.err, "");
    }
}

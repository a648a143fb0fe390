//! Going back, and on from there. The truth is an unbroken `spam run`.

use serde_json::{Value, json};

use super::tab::{Tab, edit};
use crate::fmu::Probe;
use crate::harness::*;

/// A chaotic pendulum in a loop with a sampled controller, a delay, and a button.
const RIG: &str = r#"Scene(
    clock: (step: "1/30"),
    agents: {
        "p": DoublePendulum(angles: [2, 2.5]),
        "pd": Discrete(step: 0.007, inputs: {"v": 0, "gain": 0.2}, outputs: {"u": "-gain * v"}),
        "late": Variable,
        "kick": Button(holds: 0.05),
    },
    links: [
        (from: "p.velocity1", to: "pd.v"),
        (from: "pd.u", to: "p.torque1"),
        (from: "p.angle2", to: "late.value", delay: 0.11),
        (from: "kick.value", to: "p.torque2", map: "if(x, 9, 0)"),
    ],
    stewards: {"p.velocity1": (forecast: Cubic)},
    record: ["p.angle1", "p.angle2", "pd.u", "late.value", "kick.press"],
)"#;

#[test]
fn whatever_a_person_does_the_log_repeats_it_bit_for_bit() {
    for (seed, loops) in (0..).zip(["Forecast", "Adapt(tolerance: 1e-6)", "Iterate(tolerance: 1e-6)"].repeat(3)) {
        let (folder, mut random) = (Folder::with(RIG), fastrand::Rng::with_seed(seed));
        let (_running, mut tab) = Tab::on(&folder, &["--set", &format!("loops={loops}")]);
        tab.ask([]);
        for _ in 0..60 {
            let actuator = ["p.angle1", "pd.gain", "pd.u", "late.value"][random.usize(..4)];
            let requests = match random.u8(..12) {
                0..=2 => vec![edit(actuator, random.f64())],
                3..=4 => vec![json!({"Release": actuator})],
                5 => vec![edit("kick.press", true)],
                6 => vec![json!({"Seek": tab.time() * (0.6 + 0.6 * random.f64())})],
                7 => vec![json!("Back")],
                _ => vec![json!("Step"); random.usize(1..20)],
            };
            tab.ask(requests);
        }
        tab.ask([json!({"Seek": 1e9})]);
        assert!(tab.seen["refusal"].is_null() && tab.seen["status"]["inputs"].as_u64() > Some(3), "{}", tab.seen);
        let plots = tab.seen["broadcast"]["scene"]["recorded"].clone();
        let shown = tab.download(json!({"Export": {"actuators": plots, "from": 0, "to": 1e9}}));
        folder.write("log.ron", tab.download(json!("SaveLog")));
        let replayed = folder.run(&["run", "--replay", "log.ron"]).succeeded();
        let differing = replayed.out.lines().zip(shown.lines()).find(|(a, b)| a != b);
        assert!(replayed.out == shown && replayed.err.is_empty(), "seed {seed}: {differing:?} {}", replayed.err);
    }
}

#[test]
fn every_example_has_the_rows_of_run_and_goes_on_from_a_scrub_with_the_same_bits() {
    for file in files("examples", "ron")
        .iter()
        .filter(|it| !["ask.ron", "gauge.ron", "lag.ron"].iter().any(|own| it.ends_with(own)))
    {
        let (_running, host) = serve(spam(&["play", "--no-open", "--port", "0", "--paused"]).arg(file));
        let mut tab = Tab::open(&host);
        let (first, end) = (tab.step(250)["values"].clone(), tab.time());
        let record = format!("record={}", tab.seen["broadcast"]["scene"]["recorded"]);
        let flags = ["--set", &record, "--set", &format!("clock.stop={}", end + 1e-3)];
        let (shown, whole) = (tab.export(), Outcome::of(spam(&["run"]).arg(file).args(flags)).succeeded().out);
        let differing = shown.lines().zip(whole.lines()).find(|(a, b)| a != b);
        assert!(whole.starts_with(&shown) && shown.lines().count() > 2, "{}: {differing:?}", file.display());
        // With the future forgotten, it has to be worked out again.
        tab.ask([json!({"Seek": 0.4 * end}), json!("Cut")]);
        assert!(tab.time() < end && tab.seen["status"]["frontier"] == tab.time() && tab.seen["values"] != first);
        let cycles = (end - tab.time()) / tab.seen["broadcast"]["scene"]["step"].as_f64().unwrap();
        assert!(tab.step(cycles.round() as usize)["values"] == first, "{}", file.display());
    }
}

#[test]
fn inputs_that_lie_ahead_happen_again_until_something_is_changed() {
    let folder = Folder::with(r#"Scene(clock: (step: 1), agents: {"a": Variable, "b": Variable})"#);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let step = || json!("Step");
    tab.ask([step(), step(), edit("a.value", 5), step(), json!({"Seek": 1})]);
    assert_eq!((tab.value("a.value"), &tab.seen["status"]["ahead"]), (&json!(0.0), &json!(1)));
    tab.step(1);
    assert_eq!((tab.value("a.value"), &tab.seen["status"]["overrides"]), (&json!(5.0), &json!(1)));
    tab.ask([json!("Back"), edit("b.value", 7), step(), step()]);
    assert_eq!([tab.value("a.value"), tab.value("b.value")], [&json!(0.0), &json!(7.0)]);
}

#[test]
fn a_run_that_a_condition_has_ended_ends_there_after_a_scrub_too() {
    let folder = Folder::with(
        r#"Scene(clock: (step: 1, stop_when: "k.value > 2.5"), agents: {"k": Keyframes(keys: [(0, 0), (9, 9)])})"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.step(9);
    let end = tab.time();
    assert!((end - 2.5).abs() < 1e-12, "{end}");
    tab.ask([json!({"Seek": 0}), json!({"Seek": 8}), json!("Step")]);
    assert_eq!((tab.time(), &tab.seen["status"]["finished"]), (end, &json!(true)));
}

#[test]
fn history_stays_in_its_budget_and_still_reaches_every_instant() {
    let agents: String = (0..300).map(|n| format!(r#""a{n}": Ode(states: {{"x": (start: 0, rate: "1")}}),"#)).collect();
    let folder = Folder::with(format!("Scene(clock: (stop: 3000, step: 1), agents: {{{agents}}})"));
    let (_running, mut tab) = Tab::on(&folder, &["--history", "1", "--speed", "max"]);
    let bytes = |seen: &Value| seen["status"]["history"].as_u64().unwrap_or(0);
    tab.send(json!("Play"));
    assert!(bytes(tab.until(|seen| seen["status"]["finished"] == true || bytes(seen) > 1 << 20)) <= 1 << 20);
    for time in [1234.0, 7.0, 2999.0] {
        tab.ask([json!({"Seek": time})]);
        assert!(tab.time() == time && (tab.value("a0.x").as_f64().unwrap() - time).abs() < 1e-9);
    }
}

#[test]
fn an_fmu_that_can_rewind_is_scrubbed() {
    let scene = r#"clock: (step: 1), agents: {"tank": Fmu(file: "p.fmu", params: {"u": 2})}, record: ["tank.x"]"#;
    let folder = Probe::new(3).rewinding().scene(scene);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.step(5);
    tab.ask([json!({"Seek": 2})]);
    assert_eq!(tab.value("tank.x"), 4.0);
    tab.ask([edit("tank.u", -1), json!("Step")]);
    assert_eq!(tab.value("tank.x"), 3.0);
}

#[test]
fn an_agent_that_cannot_rewind_is_named_and_all_else_works() {
    let folder = Probe::new(2).scene(r#"clock: (step: 1), agents: {"tank": Fmu(file: "p.fmu")}, record: ["tank.x"]"#);
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let seen = tab.ask([edit("tank.u", 2), json!("Step"), json!("Step"), json!({"Seek": 0})]);
    assert!(
        seen["broadcast"]["scene"]["no_history"] == "`tank` cannot rewind"
            && seen["refusal"].as_str().unwrap().contains("`tank`")
    );
    assert_eq!(tab.value("tank.x"), 4.0);
    tab.ask([json!("Reset")]);
    assert_eq!(tab.value("tank.x"), 0.0);
}

/// Which snapshots the page takes depends on the wall clock, so here each instant has its turn.
#[test]
fn a_run_goes_on_with_the_same_bits_from_every_snapshot() {
    use spam_gurn::core::{Outsider, Simulation};
    for seed in 0..6 {
        let mut simulation = spam_gurn::Scene::parse("rig.ron", RIG).unwrap().build(&Default::default()).unwrap();
        let cycle = |simulation: &mut Simulation, index: u64| {
            let mut random = fastrand::Rng::with_seed(100 * seed + index);
            let actuator = ["p.angle1", "pd.gain", "pd.u", "late.value"][random.usize(..4)];
            let handle = simulation.handle(actuator).unwrap();
            match random.u8(..8) {
                0 => simulation.write_as(&Outsider::Override, handle, random.f64()).unwrap(),
                1..=3 => simulation.release(&Outsider::Override, handle).unwrap(),
                _ => {}
            }
            simulation.cycle().unwrap();
            simulation.recorded().collect::<Vec<_>>().into_iter().map(|it| simulation.read(it).unwrap()).collect()
        };
        let (snapshots, rows): (Vec<_>, Vec<Vec<_>>) =
            (0..60).map(|index| (simulation.snapshot().unwrap(), cycle(&mut simulation, index))).unzip();
        for first in (0..57).map(|index| index * 23 % 57) {
            simulation.restore(&snapshots[first]).unwrap();
            for (index, row) in rows.iter().enumerate().skip(first).take(3) {
                assert_eq!(&cycle(&mut simulation, index as u64), row, "seed {seed}, from {first}, cycle {index}");
            }
        }
    }
}

//! What the player records and sends for the plots and the timeline.

use serde_json::{Value, json};

use super::tab::{Tab, edit};
use crate::harness::*;

/// An axis on which a place is a thousandth of a second.
fn axis(span: f64) -> Value {
    json!({"from": 0, "span": span, "width": 100.0 * span})
}

/// The corners of an actuator's line, which is picked only after the run.
fn corners(tab: &mut Tab, actuator: &str, axis: Value) -> Vec<(i64, f64)> {
    tab.watch = json!({"plots": [actuator], "shows_plots": true, "axis": axis});
    let curve = &tab.until(|seen| seen["plots"]["curves"][0]["actuator"] == actuator)["plots"]["curves"][0];
    let heights =
        curve["heights"].as_array().unwrap().iter().map(|it| curve["low"].as_f64().unwrap() + it.as_f64().unwrap());
    curve["places"].as_array().unwrap().iter().map(|it| it.as_i64().unwrap()).zip(heights).collect()
}

#[test]
fn a_jump_is_drawn_upright_where_it_happens_and_a_slope_is_not() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 2, step: 1),
        agents: {
            "stair": Keyframes(curve: Step, keys: [(0, 0), (1.25, 4)]), "ramp": Keyframes(keys: [(0, 0), (2, 2)]),
            "twice": Variable, "gated": Ode(inputs: {"u": 0}), "held": Discrete(step: 1, outputs: {"y": "t"}),
            "saw": Ode(states: {"x": (start: 0, rate: "1")}, events: {"top": (when: "x > 1.5", set: {"x": "4"})}),
        },
        links: [(from: "stair.value", to: "twice.value", map: "2 * x"), (from: "ramp.value", to: "gated.u", during: (1.5, 9))])"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.step(2);
    let expected: [(_, &[_]); 5] = [
        ("ramp.value", &[(0, 0.0), (1000, 1.0), (2000, 2.0)]),
        ("stair.value", &[(0, 0.0), (1000, 0.0), (1250, 0.0), (1250, 4.0), (2000, 4.0)]),
        ("twice.value", &[(0, 0.0), (1000, 0.0), (1250, 0.0), (1250, 8.0), (2000, 8.0)]),
        ("gated.u", &[(0, 0.0), (1000, 0.0), (1500, 0.0), (1500, 1.5), (2000, 2.0)]),
        ("held.y", &[(0, 0.0), (1000, 0.0), (1000, 1.0), (2000, 1.0), (2000, 2.0)]),
    ];
    expected.iter().for_each(|(name, line)| assert_eq!(corners(&mut tab, name, axis(2.0)), *line, "{name}"));
    assert!(corners(&mut tab, "saw.x", axis(2.0)).ends_with(&[(1000, 1.0), (1500, 1.5), (1500, 4.0), (2000, 4.5)]));
    tab.ask([json!({"Seek": 1}), edit("ramp.value", 7), json!("Step")]);
    assert_eq!(corners(&mut tab, "ramp.value", axis(2.0)), [(0, 0.0), (1000, 1.0), (1000, 7.0), (2000, 7.0)]);
}

#[test]
fn a_spike_of_one_cycle_survives_in_a_long_run_on_few_pixels() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 200, step: 0.001), record: ["k.value"],
        agents: {"k": Keyframes(keys: [(0, 0), (31.414, 0), (31.415, -8), (31.416, 0), (200, 1)])})"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &["--speed", "max"]);
    tab.send(json!("Play"));
    tab.until(|seen| seen["status"]["finished"] == true);
    let line = corners(&mut tab, "k.value", json!({"from": 0, "span": 200, "width": 200}));
    assert!(line.len() <= 800 && line.contains(&(314, -8.0)), "{line:?}");
}

fn lane<'a>(seen: &'a Value, kind: &str, name: &str) -> &'a Value {
    let mut lanes = seen["timeline"]["lanes"].as_array().into_iter().flatten();
    lanes.find(|lane| lane["kind"] == kind && lane["name"] == name).unwrap_or(&Value::Null)
}

#[test]
fn the_timeline_has_windows_overlaps_steps_events_and_overrides() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 4, step: 1), stewards: {"v.value": (resolve: Sum)},
        agents: {
            "k": Keyframes(keys: [(0, 1)]), "v": Variable, "slow": Discrete(step: 1.5), "each": Discrete(step: 1),
            "saw": Ode(states: {"x": (start: 0, rate: "1")}, events: {"top": (when: "x > 1.75", set: {"x": "0"})}),
        },
        links: [(name: "early", from: "k.value", to: "v.value", during: (0.5, 2.5)), (name: "late", from: "k.value", to: "v.value", during: (2, 3))])"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let step = || json!("Step");
    tab.ask([step(), edit("v.value", 3), step(), step(), json!({"Release": "v.value"}), step()]);
    tab.watch = json!({"timeline": {"first": 0, "count": 50}, "axis": axis(4.0)});
    let seen = tab.until(|seen| seen["timeline"].is_object());
    let expected = [
        ("writer", "early", "spans", json!([[500, 2500]])),
        ("writer", "late", "spans", json!([[2000, 3000]])),
        ("overlaps", "v.value", "spans", json!([[2000, 2500]])),
        ("inputs", "You", "spans", json!([[1000, 3000]])),
        ("steps", "slow", "ticks", json!([1500, 3000])),
        ("steps", "each", "ticks", json!([1000, 2000, 3000, 4000])),
        ("events", "saw.top", "ticks", json!([1750, 3500])),
    ];
    expected
        .iter()
        .for_each(|(kind, name, field, marks)| assert_eq!(lane(seen, kind, name)[field], *marks, "{kind} {name}"));
}

#[test]
fn the_timeline_has_warps_and_joins() {
    let (_running, host) =
        serve(&mut spam(&["play", "examples/shared-pendulum.ron", "--no-open", "--port", "0", "--paused"]));
    let mut tab = Tab::open(&host);
    tab.watch = json!({"timeline": {"first": 0, "count": 10}, "axis": axis(4.0), "picked": "b.warps"});
    tab.ask([]);
    let seen = tab.step(400);
    let (warps, joins) = (lane(seen, "warps", "b"), &lane(seen, "joins", "c")["notes"]);
    // The other hand first pushes at 0.5 s, which `b` can learn only later.
    assert!(
        warps["spans"].as_array().unwrap().iter().any(|it| it[0].as_i64() <= Some(500) && it[1].as_i64() > Some(560))
    );
    assert_eq!(warps["ticks"].as_array().unwrap().len().to_string(), seen["why"]["value"]);
    assert!(joins[0][0].as_i64() > Some(3000) && joins[0][1] == "2 peers", "{joins}");
}

#[test]
fn of_a_large_scene_only_what_is_watched_is_sent() {
    let each = |line: fn(usize) -> String| (0..2000).map(line).collect::<String>();
    let agents = each(|n| format!(r#""a{n}": Ode(inputs: {{"u": 0}}, states: {{"x": (start: {n}, rate: "u")}}),"#));
    let links = each(|n| format!(r#"(from: "a{n}.x", to: "a{}.u"),"#, (n + 1) % 2000));
    let folder =
        Folder::with(format!(r#"Scene(clock: (step: 1), agents: {{{agents}}}, links: [{links}], record: ["*.x"])"#));
    let (_running, mut tab) = Tab::on(&folder, &[]);
    let rows = json!({"first": 0, "count": 30});
    tab.watch = json!({"inspector": rows, "timeline": rows, "graph": {"focus": "a1234"}, "query": "A1234 x"});
    let seen = tab.ask([]);
    assert!(seen.to_string().len() < 50_000 && seen["graph"]["hidden"].as_u64() > Some(1900));
    assert!(
        ["a1233", "a1235"].iter().all(|name| seen["graph"]["boxes"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == *name))
    );
    assert_eq!((tab.value("a1234.x"), &tab.seen["rows"]["total"]), (&json!(1234.0), &json!(2)));
}

#[test]
fn the_plots_have_the_rows_of_a_grid_that_is_finer_than_the_cycle() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 2, step: 1, record_every: 0.25), agents: {"a": Ode(states: {"x": (start: 1, rate: "-x")})})"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.step(2);
    let shown = tab.download(json!({"Export": {"actuators": ["a.x"], "from": 0, "to": 2}}));
    assert_eq!((shown.lines().count(), &shown), (10, &folder.call("run", &[]).succeeded().out));
}

#[test]
fn a_pulse_inside_a_cycle_is_drawn() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 1), agents: {"k": Keyframes(keys: [(0, 0), (1, 1)]), "v": Variable},
        links: [(from: "k.value", to: "v.value", map: "if(0.25 < x && x < 0.35, 3, 0)")])"#,
    );
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.step(1);
    let pulse = [(0, 0.0), (250, 0.0), (250, 3.0), (350, 3.0), (350, 0.0), (1000, 0.0)];
    assert_eq!(corners(&mut tab, "v.value", axis(1.0)), pulse);
}

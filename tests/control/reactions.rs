//! Equations that react to another agent's events.

use super::*;

const TIMER: &str = r#""timer": Ode(states: {"x": (rate: "1")}, events: {"tick": (when: "x > 0.7", set: {"x": "0"})})"#;

#[test]
fn an_ode_is_kicked_at_the_instant_of_each_event() {
    let agents =
        format!(r#"{TIMER}, "a": Ode(states: {{"v": (rate: "-v")}}, on: {{"kick": (set: {{"v": "v + 1"}})}})"#);
    let folder = Folder::with(scene(&agents, &[("timer.tick", "a.kick")], &["a.v"]));
    assert_solved(&folder, &[0.013, 0.6, 4.0], 1e-8, |t| {
        [(1..=5).map(|count| t - 0.7 * f64::from(count)).filter(|&age| age >= 0.0).map(|age| libm::exp(-age)).sum()]
    });
}

#[test]
fn a_discrete_agent_samples_events_as_it_does_inputs_and_loses_none() {
    let agents = format!(
        r#"{TIMER}, "a": Discrete(
            step: 1,
            states: {{"sum": (next: "sum")}},
            on: {{"tick": (set: {{"sum": "sum + real(tick)"}})}},
        )"#
    );
    let scene = scene(&agents, &[("timer.tick", "a.tick")], &["a.sum"]);
    for cycle in ["clock.step=0.5", "clock.step=0.013", "clock.step=4"] {
        assert_eq!(column(&quiet_rows(run(&scene, &[cycle, "clock.record_every=1"])), 1), [0.0, 0.0, 1.0, 3.0, 10.0]);
    }
}

/// Its events come at each half second, and so at the ends of some cycles.
const METRONOME: &str =
    r#""m": Ode(states: {"k": (rate: "0")}, events: {"beat": (when: "t >= 0.5 * (k + 1)", set: {"k": "k + 1"})})"#;
const COUNTER: &str = r#"Ode(states: {"n": (rate: "0")}, on: {"beat": (set: {"n": "n + 1"})},
    events: {"even": (when: "mod(n, 2) < 0.5", at_start: false)})"#;

/// The rows at each half second, which must be the same at any cycle, and after resuming from an event's instant.
#[track_caller]
fn rows_on_the_beat(scene: &str) -> Vec<Vec<f64>> {
    let folder = Folder::with(scene.replace("step: 0.5)", "step: 0.5, record_every: 0.5)"));
    let rows = quiet_rows(run_in(&folder, &[]));
    for cycle in ["clock.step=0.1", "clock.step=0.35", "clock.step=1", "clock.step=4"] {
        assert_near(&quiet_rows(run_in(&folder, &[cycle])).concat(), &rows.concat(), 1e-9);
    }
    folder.call("run", &["--set", "clock.stop=1", "--save", "early.spam"]).succeeded();
    assert_eq!(folder.call("run", &["--resume", "early.spam"]).rows(), rows[2..]);
    rows
}

#[test]
fn an_event_on_a_row_shows_there_in_all_that_it_reaches() {
    let agents = format!(r#"{METRONOME}, "a": {COUNTER}, "b": {COUNTER}, "copy": Variable"#);
    let links = [("m.beat", "a.beat"), ("a.even", "b.beat"), ("m.beat", "b.beat"), ("b.n", "copy.value")];
    let rows = rows_on_the_beat(&scene(&agents, &links, &["a.beat", "a.n", "a.even", "b.beat", "copy.value"]));
    assert_follow(&rows, 0.0, |t| {
        let (beat, even) = (f64::from(t > 0.0), f64::from(t > 0.0 && t.fract() == 0.0));
        [beat, 2.0 * t, even, beat + even, 2.0 * t + t.floor()]
    });
}

#[test]
fn so_does_one_that_is_delayed_mapped_or_gated() {
    let adder = r#""a": Ode(states: {"n": (rate: "0")}, on: {"beat": (set: {"n": "n + real(beat)"})})"#;
    let scene = scene(&format!("{METRONOME}, {adder}"), &[("m.beat", "a.beat")], &["a.n"]);
    type Sum = fn(f64) -> f64;
    let triangle = |count: f64| count.max(0.0) * (count + 1.0) / 2.0;
    let settings: [(&str, Sum, f64); 4] = [
        ("delay: 0.5", |t| 2.0 * t - 1.0, 1.0),
        ("delay: 1.5", |t| 2.0 * t - 3.0, 1.0),
        (r#"map: "3 * x""#, |t| 2.0 * t, 3.0),
        ("during: (0, 2)", |t| (2.0 * t).min(3.0), 1.0),
    ];
    for (setting, count, gain) in settings {
        let rows = rows_on_the_beat(&scene.replace("(from:", &format!("({setting}, from:")));
        assert_follow(&rows, 0.0, |t| [gain * triangle(count(t))]);
    }
}

#[test]
fn a_reaction_and_its_samplers_see_all_that_happens_at_its_instant() {
    let agents = format!(
        r#"{METRONOME}, "stairs": Discrete(step: 0.5, outputs: {{"y": "t"}}), "sample": Variable,
        "a": Ode(inputs: {{"u": 0}}, states: {{"held": (rate: "0"), "area": (rate: "held")}}, on: {{"beat": (set: {{"held": "u"}})}})"#
    );
    let links = [("a.held", "sample.value"), ("m.beat", "a.beat"), ("stairs.y", "a.u")];
    let scene =
        scene(&agents, &links, &["a.held", "sample.value", "a.area"]).replacen("(from:", "(every: 0.5, from:", 1);
    assert_follow(&rows_on_the_beat(&scene), 1e-9, |t| [t, t, t * (t - 0.5) / 2.0]);
}

#[test]
fn the_event_that_stops_a_run_has_had_its_effect_in_the_last_row() {
    let scene = scene(&format!(r#"{METRONOME}, "a": {COUNTER}"#), &[("m.beat", "a.beat")], &["a.beat", "a.n"]);
    for (stop, last) in [
        ("m.beat", [0.5, 1.0, 1.0]),
        ("a.beat", [0.5, 1.0, 1.0]),
        ("a.even", [1.0, 1.0, 2.0]),
        ("a.n > 2.5", [1.5, 1.0, 3.0]),
    ] {
        for cycle in ["clock.step=0.5", "clock.step=0.35", "clock.step=4"] {
            let rows =
                quiet_rows(run(&scene, &[cycle, "clock.record_every=0.5", &format!("clock.stop_when={stop:?}")]));
            assert_eq!(rows.last().unwrap(), &last, "{stop} with {cycle}");
        }
    }
}

#[test]
fn so_has_one_that_passes_through_the_agent_that_stops_the_run() {
    let agents = format!(r#"{METRONOME}, "a": {COUNTER}, "b": {COUNTER}"#);
    let scene = scene(&agents, &[("m.beat", "a.beat"), ("a.even", "b.beat")], &["a.n", "b.beat", "b.n"]);
    for (stop, cycle) in ["a.even", "b.beat"].into_iter().flat_map(|stop| [0.5, 0.37, 4.0].map(|cycle| (stop, cycle))) {
        let rows = quiet_rows(run(&scene, &[&format!("clock.step={cycle}"), &format!("clock.stop_when={stop:?}")]));
        assert_eq!(rows.last().unwrap(), &[1.0, 2.0, 1.0, 1.0], "{stop} in cycles of {cycle}");
    }
}

#[test]
fn a_reaction_comes_after_the_other_events_of_its_system() {
    let holder = r#""a": Ode(inputs: {"u": 0}, states: {"held": (rate: "0")}, on: {"beat": (set: {"held": "u"})})"#;
    let scene = scene(&format!("{METRONOME}, {holder}"), &[("m.beat", "a.beat"), ("m.k", "a.u")], &["a.held"]);
    let rows = rows_on_the_beat(&scene.replacen("(from:", "(delay: 0.5, from:", 1));
    assert_follow(&rows, 0.0, |t| [if t < 1.0 { 0.0 } else { 2.0 * t }]);
}

#[test]
fn an_event_that_comes_round_a_loop_is_counted_with_its_effect_and_can_stop_the_run() {
    let metronome = METRONOME.replace("Ode(states: {", r#"Ode(inputs: {"u": 0}, states: {"x": (rate: "u"), "#);
    let scene =
        scene(&format!(r#"{metronome}, "a": {COUNTER}"#), &[("m.beat", "a.beat"), ("a.n", "m.u")], &["a.beat", "a.n"]);
    assert_follow(&rows_on_the_beat(&scene), 0.0, |t| [f64::from(t > 0.0), 2.0 * t]);
    for cycle in ["clock.step=0.37", "clock.step=4"] {
        let rows = quiet_rows(run(&scene, &[cycle, r#"clock.stop_when="a.beat""#]));
        assert_eq!(rows.last().unwrap(), &[0.5, 1.0, 1.0]);
    }
}

#[test]
fn an_event_that_a_sample_sets_off_shows_in_the_row_of_that_sample() {
    let agents = format!(
        r#""stairs": Discrete(step: 0.5, outputs: {{"y": "t"}}), "a": {COUNTER},
        "w": Ode(inputs: {{"u": 0}}, states: {{"k": (rate: "0")}}, events: {{"up": (when: "u > k + 0.9", set: {{"k": "k + 1"}})}})"#
    );
    let rows = rows_on_the_beat(&scene(&agents, &[("stairs.y", "w.u"), ("w.up", "a.beat")], &["w.up", "w.k", "a.n"]));
    assert_follow(&rows, 0.0, |t| [f64::from(t > 0.0 && t.fract() == 0.0), t.floor(), t.floor()]);
}

#[test]
fn a_sampled_controller_sees_its_plant_before_a_kick_at_any_cycle() {
    let agents = format!(
        r#"{METRONOME}, "c": Discrete(step: 0.5, inputs: {{"x": 0}}, outputs: {{"u": "-x"}}),
        "p": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}}, on: {{"beat": (set: {{"x": "x + 1"}})}})"#
    );
    let scene = scene(&agents, &[("m.beat", "p.beat"), ("p.x", "c.x"), ("c.u", "p.u")], &["c.u"]);
    for cycle in ["clock.step=0.5", "clock.step=0.35", "clock.step=4"] {
        let rows = quiet_rows(run(&scene, &[cycle, "clock.record_every=0.5"]));
        assert_follow(&rows[1..], 1e-9, |t| [4.0 * libm::exp2(-2.0 * t) - 2.0]);
    }
}

/// A relay that turns a ramp at 0.3 and at -0.1.
fn relay(kind: &str) -> String {
    let agents = format!(
        r#""p": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}}, events: {{"high": (when: "x > 0.3"), "low": (when: "x < -0.1")}}),
        "r": {kind}, on: {{"high": (set: {{"s": "-1"}}), "low": (set: {{"s": "1"}})}})"#
    );
    let links = [("p.high", "r.high"), ("p.low", "r.low"), ("r.s", "p.u")];
    scene(&agents, &links, &["p.x", "p.high"]).replacen("(from:", r#"(name: "up", from:"#, 1)
}

const RELAY: &str = r#"Ode(states: {"s": (start: 1, rate: "0")}"#;

#[test]
fn events_come_round_a_loop_on_time_at_any_cycle() {
    let folder = Folder::with(relay(RELAY));
    for (delay, cycle) in [0.0, 0.11].into_iter().flat_map(|delay| [0.013, 0.5, 4.0].map(|cycle| (delay, cycle))) {
        let flags = [format!("up.delay={delay}"), format!("clock.step={cycle}"), "clock.record_every=0.4".into()];
        let rows = quiet_rows(run_in(&folder, &flags.each_ref().map(String::as_str)));
        let (period, first) = (0.8 + 2.0 * delay, 0.3);
        let count = |t: f64| ((t - first) / period + 1e-9).floor().max(-1.0) + 1.0;
        assert_follow(&rows, 1e-8, |t| {
            let phase = (t + 0.1) % period;
            [phase.min(period - phase) - 0.1, count(t) - count(t - 0.4)]
        });
    }
    let whole = quiet_rows(run_in(&folder, &[]));
    folder.call("run", &["--set", "clock.stop=1.5", "--save", "early.spam"]).succeeded();
    assert_eq!(folder.call("run", &["--resume", "early.spam"]).rows(), whole[3..]);
    assert_eq!(column(&whole, 2).iter().sum::<f64>(), 5.0);
}

/// The ramp that [`relay`] turns, and its integral.
fn triangle(t: f64) -> [f64; 2] {
    let (phase, area) = ((t + 0.1) % 0.8, |phase: f64| phase * phase / 2.0);
    let part = if phase < 0.4 { area(phase) } else { 0.16 - area(0.8 - phase) };
    [phase.min(0.8 - phase) - 0.1, 0.16 * ((t + 0.1) / 0.8).floor() + part - area(0.1) - 0.1 * t]
}

const AREA: &str = r#""area": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})"#;

#[test]
fn they_do_so_in_a_nested_scene_too() {
    let agents = format!(r#""in": Scene(file: "inner.ron"), {AREA}"#);
    let folder = Folder::with(scene(&agents, &[("in.p.x", "area.u")], &["in.p.x", "area.x"]));
    for inner in ["0.013", "0.5", "4"] {
        folder.write("inner.ron", relay(RELAY).replace("step: 0.5", &format!("step: {inner}")));
        assert_solved(&folder, &[0.07, 0.9, 4.0], 1e-8, triangle);
    }
}

#[test]
fn and_through_one() {
    let agents = format!(
        r#""p": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}}, events: {{"high": (when: "x > 0.3"), "low": (when: "x < -0.1")}}),
        "in": Scene(file: "inner.ron"), {AREA}"#
    );
    let links = [("p.high", "in.r.high"), ("p.low", "in.r.low"), ("in.r.s", "p.u"), ("p.x", "area.u")];
    let folder = Folder::with(scene(&agents, &links, &["p.x", "area.x"]));
    let relay = format!(r#""r": {RELAY}, on: {{"high": (set: {{"s": "-1"}}), "low": (set: {{"s": "1"}})}})"#);
    // With a sampled agent beside the relay, the inner scene is not one system with the outer.
    for beside in ["", r#""other": Discrete(step: 0.3, outputs: {"y": "t"})"#] {
        folder.write("inner.ron", format!("Scene(clock: (step: 0.5), agents: {{{relay}, {beside}}})"));
        assert_solved(&folder, &[0.07, 0.9, 4.0], 1e-8, triangle);
    }
}

#[test]
fn reading_an_inner_input_that_inner_links_write_gets_a_warning() {
    let folder = Folder::with(scene(r#""in": Scene(file: "inner.ron")"#, &[], &["in.p.high"]));
    folder.write("inner.ron", relay(RELAY));
    quiet_rows(run_in(&folder, &[]));
    for flag in [r#"record=["in.r.high"]"#, r#"clock.stop_when="in.r.high""#] {
        run_in(&folder, &[flag]).assert_ended(0, &["warning", "`in.r.high` does not show", "read their source"]);
    }
}

#[test]
fn a_button_in_a_loop_is_pressed_on_time() {
    let agents = format!(
        r#""p": Ode(inputs: {{"down": false}}, states: {{"x": (rate: "if(down, -1, 1)")}}, events: {{"high": (when: "x > 0.3")}}),
        "b": Button(holds: 0.4), {AREA}"#
    );
    let links = [("p.high", "b.press"), ("b.value", "p.down"), ("p.x", "area.u")];
    let scene = scene(&agents, &links, &["p.x", "area.x"]).replacen("(from:", r#"(map: "true", from:"#, 1);
    assert_solved(&Folder::with(scene), &[0.07, 0.9, 4.0], 1e-8, triangle);
}

#[test]
fn a_sampled_agent_in_a_loop_of_events_gives_one_result_at_any_cycle() {
    let scene = relay(r#"Discrete(step: 0.07, states: {"s": (start: 1, next: "s")}"#);
    let rows = |cycle| quiet_rows(run(&scene, &[cycle, "clock.record_every=0.14"])).concat();
    // The event at 0.3 s is sampled at 0.35 s, and shows from 0.42 s on.
    assert_near(&rows("clock.step=4")[9..15], &[0.42, 0.42, 1.0, 0.56, 0.28, 0.0], 1e-9);
    assert_near(&rows("clock.step=4"), &rows("clock.step=0.01"), 1e-9);
}

#[test]
fn an_event_that_has_to_wait_for_the_next_cycle_gets_a_warning() {
    run(&relay(RELAY), &["loops=Forecast"]).assert_ended(0, &["warning", "2.0e-1 s late to `high`"]);
}

#[test]
fn a_reaction_sets_only_states() {
    assert_one_error(
        &scene(r#""a": Ode(inputs: {"u": 0}, on: {"kick": (set: {"u": "1"})})"#, &[], &[]),
        &["`a.on.kick.set.u`"],
    );
}

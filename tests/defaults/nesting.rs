//! A nested scene passes courses both ways, so nesting changes no result.

use libm::{cos, sin};

use super::*;

const INNER_CYCLES: [f64; 3] = [0.05, 0.7, 10.0];

/// Puts `inner.ron` beside a scene: an integrator `sum`, in cycles of this length.
fn with_integrator(scene: &str, cycle: f64) -> Folder {
    let folder = Folder::with(scene);
    let sum = r#"Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}, outputs: {"twice": "2 * u"})"#;
    folder.write("inner.ron", format!(r#"Scene(clock: (step: {cycle}), agents: {{"sum": {sum}}})"#));
    folder
}

#[test]
fn a_smooth_course_passes_in_and_out() {
    let scene = r#"Scene(
        clock: (stop: 3, step: 1),
        agents: {
            "wave": Ode(outputs: {"y": "3 * cos(3 * t)"}),
            "inner": Scene(file: "inner.ron"),
            "after": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "3 * u")}),
        },
        links: [(from: "wave.y", to: "inner.sum.u"), (from: "inner.sum.x", to: "after.u")],
        record: ["inner.sum.x", "inner.sum.twice", "after.x"],
    )"#;
    for cycle in INNER_CYCLES {
        let truth = |t: f64| [sin(3.0 * t), 6.0 * cos(3.0 * t), 1.0 - cos(3.0 * t)];
        assert_solved(&with_integrator(scene, cycle), &[0.25, 3.0], 1e-6, truth);
    }
}

#[test]
fn a_pulse_between_the_ends_of_cycles_passes_in_and_out() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {
            "height": Variable(value: 100),
            "inner": Scene(file: "inner.ron"),
            "after": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}),
        },
        links: [(from: "height.value", to: "inner.sum.u", during: (0.81, 0.83)), (from: "inner.sum.twice", to: "after.u")],
        record: ["inner.sum.x", "after.x"],
    )"#;
    for cycle in INNER_CYCLES {
        assert_solved(
            &with_integrator(scene, cycle),
            &[0.25, 2.0],
            1e-8,
            |t| if t > 0.83 { [2.0, 4.0] } else { [0.0; 2] },
        );
    }
}

#[test]
fn a_loop_through_a_nested_scene_is_solved() {
    let scene = r#"Scene(
        clock: (stop: 4, step: 1),
        agents: {"speed": Ode(inputs: {"x": 0}, states: {"v": (start: 2, rate: "-4 * x")}), "inner": Scene(file: "inner.ron")},
        links: [(from: "speed.v", to: "inner.sum.u"), (from: "inner.sum.x", to: "speed.x")],
        record: ["inner.sum.x"],
    )"#;
    for cycle in INNER_CYCLES {
        assert_solved(&with_integrator(scene, cycle), &[0.25, 4.0], 1e-6, |t| [sin(2.0 * t)]);
    }
}

#[test]
fn an_algebraic_loop_through_a_nested_scene_is_solved() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"inner": Scene(file: "inner.ron")},
        links: [(from: "inner.sum.twice", to: "inner.sum.u", map: "3 + 6 * t - x")],
        record: ["inner.sum.twice", "inner.sum.x"],
    )"#;
    assert_solved(&with_integrator(scene, 0.7), &[0.25, 2.0], 1e-6, |t| [2.0 + 4.0 * t, t + t * t]);
}

#[test]
fn a_course_passes_through_two_levels() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"ramp": Keyframes(keys: [(0, 0), (2, 4)]), "middle": Scene(file: "middle.ron")},
        links: [(from: "ramp.value", to: "middle.inner.sum.u")],
        record: ["middle.inner.sum.x"],
    )"#;
    let folder = with_integrator(scene, 0.7);
    folder.write("middle.ron", r#"Scene(clock: (step: 0.45), agents: {"inner": Scene(file: "inner.ron")})"#);
    assert_solved(&folder, &[0.25, 2.0], 1e-8, |t| [t * t]);
}

#[test]
fn a_nested_scene_with_an_offset_reads_the_outer_course() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"ramp": Keyframes(keys: [(0, 0), (2, 4)]), "inner": Scene(file: "inner.ron", offset: -0.3)},
        links: [(from: "ramp.value", to: "inner.sum.u")],
        record: ["inner.sum.x"],
    )"#;
    assert_solved(&with_integrator(scene, 0.7), &[0.25, 2.0], 1e-8, |t| [t * t]);
}

/// `first` counts what comes to `e` and each rise of `u`, and tells `second`. That also hears a clock of its own scene.
const COUNTERS: &str = r#"Scene(
    clock: (step: 0.7),
    agents: {
        "first": Ode(
            inputs: {"u": 0},
            states: {"n": (rate: "0")},
            outputs: {"y": "n + u"},
            on: {"e": (set: {"n": "n + 1"})},
            events: {"risen": (when: "u > 0.5", set: {"n": "n + 10"}), "told": (when: "mod(n, 2) > 0.5")},
        ),
        "own": Ode(events: {"e": (when: "t >= 1")}),
        "second": Ode(states: {"n": (rate: "0")}, on: {"e": (set: {"n": "n + 1"})}),
    },
    links: [(from: "first.told", to: "second.e"), (from: "own.e", to: "second.e")],
)"#;

/// A scene around `inner`, once directly and once through a level between, with `$` for the inner scene's path.
fn around(scene: &str, inner: &str) -> [Folder; 2] {
    [("inner.ron", "i"), ("middle.ron", "i.j")].map(|(file, path)| {
        let folder = Folder::with(scene.replace("FILE", file).replace('$', path));
        folder.write("inner.ron", inner);
        folder.write("middle.ron", r#"Scene(clock: (step: 0.45), agents: {"j": Scene(file: "inner.ron")})"#);
        folder
    })
}

#[test]
fn the_reaction_to_an_event_at_a_cycles_end_shows_in_that_row() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1, record_every: 0.5),
        agents: {
            "source": Ode(events: {"one": (when: "t >= 1"), "two": (when: "t >= 2")}),
            "i": Scene(file: "FILE"),
            "after": Ode(inputs: {"u": 0}, states: {"n": (rate: "0"), "area": (rate: "u")}, on: {"e": (set: {"n": "n + 1"})}),
        },
        links: [
            (from: "source.one", to: "$.first.e"),
            (from: "source.two", to: "$.first.e"),
            (from: "$.first.told", to: "after.e"),
            (from: "$.first.y", to: "after.u"),
        ],
        record: ["$.first.n", "$.first.told", "$.second.n", "after.n", "after.area"],
    )"#;
    for folder in around(scene, COUNTERS) {
        let truth = |own_time: f64| {
            move |t: f64| {
                let told = f64::from(t >= 1.0);
                [t.floor(), f64::from(t == 1.0), told + f64::from(t >= own_time), told, (t - 1.0).max(0.0)]
            }
        };
        assert_solved(&folder, &[0.25, 0.7, 1.0, 2.0], 1e-9, truth(1.0));
        assert_follow(&quiet_rows(run_in(&folder, &["i.offset=0.25"])), 1e-9, truth(1.25));
        folder.call("run", &["--set", "clock.stop=1", "--save", "half.spam"]).succeeded();
        assert_follow(&quiet_rows(folder.call("run", &["--resume", "half.spam"])), 1e-9, truth(1.0));
    }
}

#[test]
fn the_reaction_to_a_jump_at_a_cycles_end_shows_in_that_row() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1, record_every: 0.5),
        agents: {"high": Variable(value: 1), "i": Scene(file: "FILE")},
        links: [(from: "high.value", to: "$.first.u", during: (1, 1.2)), (from: "high.value", to: "$.first.u", during: (2, 3))],
        record: ["$.first.n", "$.first.risen"],
    )"#;
    for folder in around(scene, COUNTERS) {
        assert_solved(&folder, &[0.25, 0.7, 1.0, 2.0], 1e-9, |t| [10.0 * t.floor(), f64::from(t == 1.0 || t == 2.0)]);
    }
}

/// Counts what comes to `e`, and says when `u` rises and, the first few times, when that count turns odd. `m` shows what `u` was then.
const COUNTER: &str = r#"Ode(inputs: {"u": 0}, states: {"n": (rate: "0"), "m": (rate: "0"), "x": (rate: "n + u")}, on: {"e": (set: {"n": "n + 1"})},
    events: {"alarm": (when: "t >= 1"), "odd": (when: "mod(n, 2) > 0.5 && n < 6", set: {"m": "m + 1 + u"}), "risen": (when: "u > 0.5")})"#;

/// The rows of five [`COUNTER`]s, `a` to `e`, with these links. `scopes` says where each lies: outside, in the scene `i` or `k`, or in `j` inside `i`.
fn counters_rows(links: &[(String, String)], scopes: [&str; 5], cycle: f64) -> Vec<f64> {
    let agents = ["a", "b", "c", "d", "e"];
    let scope_of = |name: &str| scopes[usize::from(name.as_bytes()[0] - b'a')];
    let home = |(from, to): &(String, String)| {
        ["i.j.", "i.", "k.", ""].into_iter().find(|it| scope_of(from).starts_with(it) && scope_of(to).starts_with(it))
    };
    let parts = |scope: &str, nested: &str| {
        let path = |name: &str| format!("{}{name}", &scope_of(name)[scope.len()..]);
        let own = agents.into_iter().filter(|name| scope_of(name) == scope);
        let own: Vec<_> = own.map(|name| format!(r#""{name}": {COUNTER},"#)).collect();
        let links = links.iter().filter(|link| home(link) == Some(scope));
        let links: Vec<_> =
            links.map(|(from, to)| format!(r#"(from: "{}", to: "{}")"#, path(from), path(to))).collect();
        format!("agents: {{{}{nested}}}, links: [{}]", own.concat(), links.join(","))
    };
    let columns = agents.map(|name| ["n", "m", "x", "odd", "risen"].map(|it| format!("{}{name}.{it}", scope_of(name))));
    let folder = Folder::with(format!(
        "Scene(clock: (stop: 2, step: {cycle}, record_every: 0.5), {}, record: {:?})",
        parts("", r#""i": Scene(file: "i.ron"), "k": Scene(file: "k.ron")"#),
        columns.as_flattened()
    ));
    folder.write("i.ron", format!("Scene(clock: (step: 0.5), {})", parts("i.", r#""j": Scene(file: "j.ron")"#)));
    folder.write("j.ron", format!("Scene(clock: (step: 0.3), {})", parts("i.j.", "")));
    folder.write("k.ron", format!("Scene(clock: (step: 4), {})", parts("k.", "")));
    quiet_rows(run_in(&folder, &[])).concat()
}

fn links_of(text: &str) -> Vec<(String, String)> {
    text.split(", ").filter_map(|link| link.split_once(" → ")).map(|(from, to)| (from.into(), to.into())).collect()
}

#[test]
fn events_on_rows_give_the_flat_scene_s_rows_whichever_agents_are_nested() {
    for links in [
        // Two events of one instant leave the count even, also if one has left the scene and come back.
        "a.alarm → c.e, b.alarm → c.e",
        "a.alarm → b.e, b.odd → c.e, a.alarm → c.e",
        "a.alarm → b.e, a.alarm → d.e, b.odd → d.e, a.n → d.u, d.odd → c.e",
        "a.alarm → b.e, b.odd → c.e",
        "a.alarm → b.e, b.n → c.u, c.risen → d.e, d.n → e.u",
        // Loops of events, inside a cycle too.
        "a.alarm → b.e, b.odd → b.e, b.odd → c.e",
        "b.alarm → a.e, a.odd → b.e, b.alarm → c.e, b.odd → d.e, c.odd → d.e, d.n → b.u",
        "a.alarm → a.e, a.alarm → e.e, e.n → a.u, e.odd → a.e",
        "a.alarm → a.e, a.n → b.u, b.risen → b.e, b.n → c.u, c.risen → a.e",
    ] {
        let flat = counters_rows(&links_of(links), [""; 5], 1.0);
        for nested in ["ac", "bc", "abd", "abde", "bd", "ace"] {
            let scopes = ["a", "b", "c", "d", "e"].map(|name| if nested.contains(name) { "i." } else { "" });
            for cycle in [0.7, 1.0, 2.0] {
                println!("{links} with {nested} nested, in cycles of {cycle} s");
                assert_near(&counters_rows(&links_of(links), scopes, cycle), &flat, 1e-7);
            }
        }
    }
}

#[test]
fn so_do_random_links_through_several_levels() {
    for seed in 0..100 {
        let (mut rng, mut links) = (fastrand::Rng::with_seed(seed), Vec::new());
        for (index, to) in ('b'..='e').enumerate() {
            // With every other seed, the links carry only events, and may form loops.
            let source =
                |rng: &mut fastrand::Rng| char::from(b'a' + rng.u8(..=if seed % 2 == 0 { index as u8 } else { 4 }));
            for _ in 0..2 {
                let event = ["alarm", "alarm", "odd", "risen"][rng.usize(..4)];
                links.push((format!("{}.{event}", source(&mut rng)), format!("{to}.e")));
            }
            links.extend((seed % 2 == 0 && rng.bool()).then(|| (format!("{}.n", source(&mut rng)), format!("{to}.u"))));
        }
        links.sort();
        links.dedup();
        let scopes = [(); 5].map(|()| ["", "i.", "i.j.", "k."][rng.usize(..4)]);
        println!("seed {seed}: {links:?} in {scopes:?}");
        let cycle = [0.7, 1.0, 2.0][rng.usize(..3)];
        assert_near(&counters_rows(&links, scopes, cycle), &counters_rows(&links, [""; 5], 1.0), 1e-7);
    }
}

#[test]
fn a_nested_scene_has_the_default_columns_that_it_has_alone() {
    let inner = r#"Scene(
        clock: (stop: 1, step: 1),
        agents: {"a": Variable(value: 1), "b": Variable, "c": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")}, on: {"e": (set: {})})},
        nodes: {"n": RateLimit(from: "a.value", to: "b.value", rate: 1)},
        links: [(name: "feed", from: "b.value", to: "c.u")],
    )"#;
    let folder = Folder::with(r#"Scene(clock: (stop: 1, step: 1), agents: {"i": Scene(file: "inner.ron")})"#);
    folder.write("inner.ron", inner);
    assert_eq!(run_in(&folder, &[]).succeeded().out.replace("i.", ""), run(inner, &[]).succeeded().out);
}

#[test]
fn inner_sampling_past_the_limit_for_an_outer_cycle_is_refused_if_the_outer_scene_reads_it() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 1), links: [(from: "i.v.value", to: "a.u")],
        agents: {"i": Scene(file: "inner.ron"), "a": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})})"#,
    );
    let inner = r#"Scene(clock: (step: 1e-6), agents: {"k": Keyframes(keys: [(0, 0), (1, 1)]), "v": Variable},
        links: [(from: "k.value", to: "v.value", every: 1e-9)])"#;
    folder.write("inner.ron", inner);
    run_in(&folder, &[]).assert_ended(2, &["agent `i`", "`k.value → v.value` would cut a cycle"]);
    assert_eq!(quiet_rows(run_in(&folder, &["clock.step=1e-6", "clock.stop=2e-6"])).len(), 3);
}

#[test]
fn a_step_takes_an_event_of_its_first_instant_that_comes_round_a_loop_flat_or_nested() {
    let agents = r#""a": Ode(states: {"n": (rate: "0"), "x": (rate: "n")}, on: {"e": (set: {"n": "n + 1"})}, events: {"go": (when: "t >= 0.5")}),
        "z": Ode(states: {"n": (rate: "0")}, on: {"e": (set: {"n": "n + 1"})}, events: {"told": (when: "n > 0.5")}, solver: Euler(step: 0.25))"#;
    let scene = r#"Scene(clock: (stop: 1, step: 1), agents: {AGENTS},
        links: [(from: "$a.go", to: "$z.e"), (from: "$z.told", to: "$a.e")], record: ["$a.x"])"#;
    let nested = Folder::with(scene.replace("AGENTS", r#""i": Scene(file: "inner.ron")"#).replace('$', "i."));
    nested.write("inner.ron", format!("Scene(clock: (step: 1), agents: {{{agents}}})"));
    for folder in [Folder::with(scene.replace("AGENTS", agents).replace('$', "")), nested] {
        assert_solved(&folder, &[1.0, 0.5, 0.3], 1e-9, |t| [(t - 0.5).max(0.0)]);
    }
}

/// The last row's values, with `inner` nested as `i` one level down and then two.
fn last_rows_around(scene: &str, inner: &str, cycle: f64) -> [Vec<f64>; 2] {
    around(scene, &format!("Scene(clock: (step: 1), {inner})"))
        .map(|folder| quiet_rows(run_in(&folder, &[&format!("clock.step={cycle}")])).pop().unwrap().split_off(1))
}

#[test]
fn a_nested_variable_keeps_what_outer_equations_have_last_written() {
    let inner = r#"agents: {"v": Variable, "sum": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})}, links: [(from: "v.value", to: "sum.u")]"#;
    let scene = r#"Scene(clock: (stop: 4, step: 1), agents: {"s": Ode(states: {"x": (rate: "1")}), "i": Scene(file: "FILE")},
        links: [(from: "s.x", to: "$.v.value", during: (0, 1.5))], record: ["$.v.value", "$.sum.x"])"#;
    for found in [4.0, 1.0, 0.2].into_iter().flat_map(|cycle| last_rows_around(scene, inner, cycle)) {
        assert_near(&found, &[1.5, 1.5 * 1.5 / 2.0 + 1.5 * 2.5], 1e-8);
    }
}

#[test]
fn a_nested_pendulum_feels_the_motion_that_is_written_to_it() {
    for source in [r#"Keyframes(keys: [(0, 0), (2, 1)], curve: Smooth)"#, r#"Ode(outputs: {"value": "1 - cos(t)"})"#] {
        for driven in ["angle1", "velocity1"] {
            let scene = format!(
                r#"Scene(clock: (stop: 2, step: 1), agents: {{"s": {source}, "i": Scene(file: "FILE")}},
                links: [(from: "s.value", to: "$.p.{driven}")], record: ["$.p.angle2"])"#
            );
            let pendulum = r#""p": DoublePendulum(angles: [0, 0])"#;
            let flat = scene.replace(r#""i": Scene(file: "FILE")"#, pendulum).replace("$.", "");
            let flat = quiet_rows(run(&flat, &[])).pop().unwrap().split_off(1);
            assert!(flat[0].abs() > 0.01);
            for found in
                [2.0, 0.3].into_iter().flat_map(|it| last_rows_around(&scene, &format!("agents: {{{pendulum}}}"), it))
            {
                println!("{source} to {driven}");
                assert_near(&found, &flat, 1e-6);
            }
        }
    }
}

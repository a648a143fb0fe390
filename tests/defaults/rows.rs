//! `clock.record_every` sets the rows' grid, and changes no bit of the run.

use libm::{cos, sin};

use super::*;

/// A solved loop, and what reads it: a delay, a sampler, a fixed-step agent and a solver with events.
const SCENE: &str = r#"Scene(
    clock: (stop: 3, step: 0.5),
    agents: {
        "x": Ode(inputs: {"v": 0}, states: {"x": (start: 1, rate: "v")}),
        "v": Ode(inputs: {"x": 0}, states: {"v": (start: 0, rate: "-x")}),
        "late": Variable(),
        "sampler": Discrete(step: 0.375, inputs: {"u": 0}, outputs: {"y": "u"}),
        "euler": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u - x")}, solver: Euler(step: 0.5)),
        "saw": Ode(states: {"x": (start: 0, rate: "1")}, events: {"top": (when: "x > 0.2137", set: {"x": "0"})}),
        "pendulum": DoublePendulum(angles: [2, 2.5]),
    },
    links: [
        (from: "x.x", to: "v.x"),
        (from: "v.v", to: "x.v"),
        (from: "x.x", to: "late.value", delay: 0.3),
        (from: "x.x", to: "sampler.u"),
        (from: "x.x", to: "euler.u"),
        (from: "sampler.y", to: "pendulum.torque1"),
    ],
    record: ["x.x", "v.v", "late.value", "sampler.y", "saw.x"],
)"#;

fn truth(t: f64) -> [f64; 5] {
    [cos(t), -sin(t), cos((t - 0.3).max(0.0)), cos(0.375 * (t / 0.375).floor()), t % 0.2137]
}

/// The points of a grid from `start`, and then `end`.
fn grid(start: f64, every: f64, end: f64) -> Vec<f64> {
    (0..).map(|row| start + every * f64::from(row)).take_while(|&time| time < end - 1e-9).chain([end]).collect()
}

#[test]
fn rows_are_on_a_finer_or_coarser_grid_and_at_the_end() {
    for every in [0.0625, 0.35, 0.5, 1.0, 1.3, 7.0] {
        let rows = quiet_rows(run(SCENE, &[&format!("clock.record_every={every}")]));
        assert_near(&column(&rows, 0), &grid(0.0, every, 3.0), 1e-12);
        assert_follow(&rows, 1e-6, truth);
    }
}

#[test]
fn the_grid_is_anchored_at_the_start() {
    let scene = r#"Scene(
        clock: (start: 0.3, stop: 2, step: 1, record_every: "250 ms"),
        agents: {"a": Ode(states: {"x": (start: 0, rate: "2 * t")})},
        record: ["a.x"],
    )"#;
    let rows = quiet_rows(run(scene, &[]));
    assert_near(&column(&rows, 0), &grid(0.3, 0.25, 2.0), 1e-12);
    assert_follow(&rows, 1e-9, |t| [t * t - 0.09]);
}

#[test]
fn the_last_row_is_where_a_condition_ends_the_run() {
    for every in [0.125, 1.0] {
        let rows = quiet_rows(run(SCENE, &[&format!("clock.record_every={every}"), "clock.stop_when=\"x.x < 0\""]));
        assert_near(&column(&rows, 0), &grid(0.0, every, std::f64::consts::FRAC_PI_2), 1e-6);
        assert_follow(&rows, 1e-6, truth);
    }
}

#[test]
fn the_grid_changes_no_bit_of_the_run() {
    let record = r#"record=["x.x", "late.value", "sampler.y", "euler.x", "saw.x", "pendulum.angle2"]"#;
    for policy in ["loops=Auto", "loops=Forecast", "loops=Iterate(tolerance: 1e-6)", "loops=Adapt(tolerance: 1e-6)"] {
        let plain = run(SCENE, &[record, policy]).succeeded().out;
        // With the header, and the rows that are at the end of a cycle.
        for (every, shared) in [(0.0625, 8), (0.3, 4), (1.0, 5), (1.3, 3)] {
            let out = run(SCENE, &[record, policy, &format!("clock.record_every={every}")]).succeeded().out;
            let equal = out.lines().filter(|line| plain.lines().any(|other| other == *line));
            assert_eq!(equal.count(), shared, "{policy}, every {every}:\n{out}\n{plain}");
        }
    }
}

#[test]
fn a_row_inside_a_fixed_step_is_on_its_straight_line() {
    let rows = quiet_rows(run(SCENE, &["clock.record_every=0.25", r#"record=["euler.x"]"#]));
    let x = column(&rows, 1);
    assert_near(&x[..3], &[0.0, 0.25, 0.5], 1e-12);
    x.windows(3).step_by(2).for_each(|step| assert_near(&step[1..2], &[(step[0] + step[2]) / 2.0], 1e-12));
}

#[test]
fn events_are_counted_by_row() {
    for every in [0.0625, 0.35, 1.0, 1.3] {
        let rows = quiet_rows(run(SCENE, &[&format!("clock.record_every={every}"), r#"record=["saw.top"]"#]));
        let so_far: Vec<_> = grid(0.0, every, 3.0).into_iter().map(|time| (time / 0.2137).floor()).collect();
        let counts: Vec<_> = [0.0].into_iter().chain(so_far.windows(2).map(|pair| pair[1] - pair[0])).collect();
        assert_eq!(column(&rows, 1), counts, "every {every}");
    }
}

#[test]
fn a_grid_that_is_no_length_of_time_is_refused() {
    for every in ["0", "-1", "soon"] {
        let outcome = run(SCENE, &[&format!("clock.record_every={every}")]);
        outcome.assert_ended(2, &["record_every"]);
        assert!(!outcome.err.contains("no field"), "{}", outcome.err);
    }
}

#[test]
fn a_scene_with_no_record_writes_its_agents_outputs() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 1),
        agents: {"ramp": Keyframes(keys: [(0, 0), (2, 4)]), "a": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}, outputs: {"y": "3 * u"})},
        links: [(from: "ramp.value", to: "a.u")],
    )"#;
    let outcome = run(scene, &[]).succeeded();
    let header: Vec<_> = outcome.out.lines().next().unwrap().split(',').collect();
    assert!(!header.contains(&"a.u"), "{header:?}");
    for (name, values) in [("ramp.value", [0.0, 2.0, 4.0]), ("a.x", [0.0, 1.0, 4.0]), ("a.y", [0.0, 6.0, 12.0])] {
        let index = header.iter().position(|&found| found == name).unwrap_or_else(|| panic!("{name}: {header:?}"));
        assert_near(&column(&outcome.rows(), index), &values, 1e-9);
    }
}

#[test]
fn sampling_past_the_limit_for_one_cycle_is_refused_before_the_run() {
    let scene = r#"Scene(
        clock: (stop: 1, step: 1),
        agents: {"ramp": Keyframes(keys: [(0, 0), (1, 1)]), "a": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")})},
        links: [(name: "sampling", from: "ramp.value", to: "a.u", every: 1e-9)],
        record: ["a.x"],
    )"#;
    for verb in ["check", "run"] {
        Folder::with(scene).call(verb, &[]).assert_ended(2, &["every"]);
    }
    // The limit is for one cycle, and not for the grid itself.
    assert_eq!(quiet_rows(run(scene, &["clock.step=1e-6", "clock.stop=2e-6"])).len(), 3);
}

#[test]
fn the_default_columns_leave_out_helpers_and_questions_and_an_empty_record_has_none() {
    let scene = r#"Scene(
        clock: (stop: 1, step: 1, stop_when: "t > 5"),
        agents: {"a": Variable(value: 1), "b": Variable, "asked": Variable},
        nodes: {"n": RateLimit(from: "a.value", to: "b.value", rate: 1)},
        links: [(from: "a.value", to: "asked.value"), (from: "b.value", to: "asked.value")],
        stewards: {"asked.value": (resolve: Ask)},
    )"#;
    assert_eq!(run(scene, &[]).succeeded().out, "time,a.value,b.value\n0,1,1\n1,1,1\n");
    assert_eq!(run(scene, &["record=[]"]).succeeded().out, "time\n0\n1\n");
}

#[test]
fn another_run_s_file_is_refused_though_the_checkpoint_lies_between_rows() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 20, step: 1, record_every: 7), agents: {"a": Ode(params: {"k": 1}, states: {"x": (start: 0, rate: "k")})})"#,
    );
    folder.call("run", &["--set", "clock.stop=10", "--save", "run.bin", "--out", "own.csv"]).succeeded();
    folder.call("run", &["--set", "clock.stop=12", "--continue", "run.bin", "--out", "own.csv"]).succeeded();
    folder.call("run", &["--set", "a.params.k=2", "--out", "other.csv"]).succeeded();
    let other = folder.read("other.csv");
    folder.call("run", &["--resume", "run.bin", "--out", "other.csv"]).assert_ended(2, &["not this run's", "7 s"]);
    assert_eq!(folder.read("other.csv"), other);
    folder.call("run", &["--resume", "run.bin", "--out", "own.csv"]).succeeded();
    assert_eq!(folder.read("own.csv"), folder.call("run", &[]).out);
}

#[test]
fn another_run_s_file_is_refused_though_it_differs_only_in_early_rows() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 8, step: 1), record: ["a.y"],
        agents: {"a": Ode(params: {"k": 1}, states: {"x": (rate: "k")}, outputs: {"y": "min(x, 1.5)"})})"#,
    );
    folder.call("run", &["--set", "clock.stop=4", "--save", "run.bin", "--out", "own.csv"]).succeeded();
    folder.call("run", &["--set", "a.params.k=5", "--out", "other.csv"]).succeeded();
    let other = folder.read("other.csv");
    folder.call("run", &["--set", "a.params.k=5", "--set", "clock.record_every=0.5", "--out", "fine.csv"]).succeeded();
    folder.call("run", &["--set", "clock.stop=4", "--continue", "run.bin"]).succeeded();
    folder.call("run", &["--resume", "run.bin", "--out", "fine.csv"]).assert_ended(2, &["not this run's"]);
    for stop in ["clock.stop=6", "clock.stop=8"] {
        folder.call("run", &["--resume", "run.bin", "--out", "other.csv"]).assert_ended(2, &["not this run's"]);
        folder.call("run", &["--set", stop, "--continue", "run.bin", "--out", "own.csv"]).succeeded();
    }
    assert_eq!([folder.read("other.csv"), folder.read("own.csv")], [other, folder.call("run", &[]).out]);
}

#[test]
fn an_event_that_a_step_takes_at_a_row_s_instant_is_counted_with_its_effect() {
    let scene = r#"Scene(
        clock: (stop: 2, step: 2, record_every: 0.5),
        agents: {
            "a": Ode(events: {"e": (when: "t >= 1")}),
            "euler": Ode(states: {"n": (rate: "0")}, on: {"e": (set: {"n": "n + 1"})}, solver: Euler(step: 0.25)),
            "sampled": Discrete(step: 0.25, states: {"n": (next: "n")}, on: {"e": (set: {"n": "n + 1"})}),
            "button": Button(toggles: true),
        },
        links: [(from: "a.e", to: "euler.e"), (from: "a.e", to: "sampled.e"), (from: "a.e", to: "button.press", map: "true")],
        record: ["euler.e", "euler.n", "sampled.e", "sampled.n", "button.press", "button.value"],
    )"#;
    for cycle in ["clock.step=2", "clock.step=1", "clock.step=0.3"] {
        let rows = quiet_rows(run(scene, &[cycle]));
        for count in [1, 3, 5] {
            let effects: Vec<_> = column(&rows, count + 1).windows(2).map(|pair| pair[1] - pair[0]).collect();
            assert_eq!(effects.iter().sum::<f64>(), 1.0);
            assert_eq!(column(&rows, count)[1..], effects, "column {count}, {cycle}");
        }
    }
}

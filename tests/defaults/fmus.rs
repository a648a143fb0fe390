//! Loops of FMUs, whose equations SPAM cannot see.

#[allow(clippy::duplicate_mod, reason = "the tests of FMUs keep theirs private")]
#[path = "../../examples/fmus/make.rs"]
mod make;

use super::*;
use crate::fmu::{Probe, Spring};

const DERIVATIVES: &str = r#"canInterpolateInputs="true" maxOutputDerivativeOrder="1""#;
const REWINDING: &str = r#"canGetAndSetFMUstate="true""#;
const VARIABLE_STEP: &str = r#"canHandleVariableCommunicationStepSize="true""#;

/// The quarter truck as two FMUs that lack these capabilities.
fn truck(lacking: &[&str]) -> Folder {
    let folder = Folder::with(
        r#"Scene(
            clock: (stop: 2, step: 0.002),
            agents: {
                "kerb": Keyframes(curve: Step, keys: [(0, 0), (0.5, 0.1)]),
                "body": Fmu(file: "body.fmu"),
                "axle": Fmu(file: "axle.fmu"),
            },
            links: [(from: "axle.*", to: "body.axle_*"), (from: "body.lift", to: "axle.load"), (from: "kerb.value", to: "axle.road")],
            record: ["axle.z", "body.z"],
        )"#,
    );
    let change = |description: &str| {
        assert!(lacking.iter().all(|flags| description.contains(flags)));
        lacking.iter().fold(description.to_string(), |text, flags| text.replace(flags, ""))
    };
    for name in ["body", "axle"] {
        make::model(name, &root().join("examples/fmus"), change, folder.0.path()).unwrap();
    }
    folder
}

/// The heights of the axle and the body at each millisecond, by Runge–Kutta steps of the undivided model.
fn undivided() -> Vec<[f64; 2]> {
    let rates = |[axle, body, axle_speed, body_speed]: [f64; 4]| {
        let lift = 15_000.0 * (axle - body) + 1000.0 * (axle_speed - body_speed);
        [axle_speed, body_speed, (150_000.0 * (0.1 - axle) - lift) / 40.0, lift / 400.0]
    };
    let along = |state: [f64; 4], rates: [f64; 4], h: f64| std::array::from_fn(|index| state[index] + h * rates[index]);
    let step = |&state: &[f64; 4]| {
        let first = rates(state);
        let second = rates(along(state, first, 5e-4));
        let third = rates(along(state, second, 5e-4));
        let stages = [(first, 1.0), (second, 2.0), (third, 2.0), (rates(along(state, third, 1e-3)), 1.0)];
        Some(stages.into_iter().fold(state, |state, (rates, weight)| along(state, rates, weight * 1e-3 / 6.0)))
    };
    let after_the_kerb = std::iter::successors(Some([0.0; 4]), step).map(|[axle, body, ..]| [axle, body]);
    std::iter::repeat_n([0.0; 2], 500).chain(after_the_kerb).take(2001).collect()
}

#[track_caller]
fn assert_within_a_thousandth_of_the_peak(folder: &Folder) {
    let heights = undivided();
    let [axle, body] = [0, 1].map(|index| heights.iter().map(|both| both[index]).fold(0.0, f64::max));
    assert_solved(folder, &[0.002, 0.05], 1e-3 * axle.min(body), |t| heights[(1e3 * t).round() as usize]);
}

#[test]
fn the_truck_of_fmus_that_hold_their_inputs_is_within_a_thousandth_of_its_peak() {
    assert_within_a_thousandth_of_the_peak(&truck(&[DERIVATIVES]));
}

#[test]
fn so_is_that_of_fmus_that_cannot_rewind_either() {
    assert_within_a_thousandth_of_the_peak(&truck(&[DERIVATIVES, REWINDING]));
}

#[test]
fn so_is_that_of_fmus_that_take_derivatives() {
    assert_within_a_thousandth_of_the_peak(&truck(&[]));
}

#[test]
fn a_loop_of_fmus_that_cannot_vary_their_step_runs_on_and_warns_once() {
    let folder = truck(&[DERIVATIVES, VARIABLE_STEP]);
    let outcome = run_in(&folder, &[]);
    outcome.assert_ended(0, &["axle.", "body.", "disagree"]);
    assert_eq!((outcome.err.matches("warning").count(), outcome.rows().len()), (1, 1001), "{}", outcome.err);
    // A scene that asks for one pass has what it asked for.
    let asked = run_in(&folder, &["loops=Forecast"]).succeeded();
    assert!(!asked.err.contains("disagree"), "{}", asked.err);
}

#[test]
fn a_nested_fmu_is_initialised_with_the_outer_links_values() {
    for version in [2, 3] {
        let folder = Probe::new(version).scene(
            r#"clock: (stop: 1, step: 0.5),
            agents: {"first": Variable(value: 7), "rate": Variable(value: 2), "inner": Scene(file: "inner.ron")},
            links: [(from: "first.value", to: "inner.p.x0"), (from: "rate.value", to: "inner.p.u")],
            record: ["inner.p.x", "inner.p.y"]"#,
        );
        folder.write("inner.ron", r#"Scene(clock: (step: 0.25), agents: {"p": Fmu(file: "p.fmu")})"#);
        assert_follow(&run_in(&folder, &[]).succeeded().rows(), 1e-12, |t| [7.0 + 2.0 * t, 2.0]);
    }
}

#[test]
fn an_fmu_in_no_loop_follows_its_input_whatever_the_cycle() {
    type Integral = fn(f64) -> f64;
    let pulse: Integral = |t| if t > 0.9 { 3.0 } else { 0.0 };
    let sources: [(&str, &str, Integral); 4] = [
        ("Keyframes(keys: [(0.2, 0), (0.5, 10), (0.8, 0)])", r#"from: "s.value""#, pulse),
        ("Variable(value: 2)", r#"from: "s.value", map: "x * t^2""#, |t| 2.0 * t * t * t / 3.0),
        (r#"Ode(states: {"x": (start: 1, rate: "-x")})"#, r#"from: "s.x""#, |t| 1.0 - libm::exp(-t)),
        // It is zero at the start, the middle and the end of each cycle.
        (r#"Ode(outputs: {"y": "sin(tau * t)^2"})"#, r#"from: "s.y""#, |t| t / 2.0),
    ];
    for (version, (source, link, integral)) in [2, 3].into_iter().flat_map(|it| sources.map(|source| (it, source))) {
        let folder = Probe::new(version).scene(&format!(
            r#"clock: (stop: 3, step: 1), agents: {{"s": {source}, "p": Fmu(file: "p.fmu", params: {{"x0": 0}})}},
            links: [({link}, to: "p.u")], record: ["p.x"]"#
        ));
        for cycle in ["clock.step=1", "clock.step=3"] {
            for row in quiet_rows(folder.call("run", &["--set", cycle])) {
                assert!((row[1] - integral(row[0])).abs() < 1e-4 * integral(3.0), "{source} with {cycle}: {row:?}");
            }
        }
    }
}

#[test]
fn an_fmu_that_lists_no_continuous_states_may_still_remember_its_input() {
    let both = Probe::new(2).changed("<CoSimulation ", r#"<ModelExchange modelIdentifier="probe"/><CoSimulation "#);
    let folder = both.scene(
        r#"clock: (stop: 1, step: 1), links: [(from: "s.value", to: "p.u")], record: ["p.x"],
        agents: {"s": Keyframes(keys: [(0, 0), (1, 2)]), "p": Fmu(file: "p.fmu", interface: CoSimulation)}"#,
    );
    assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-4, |t| [t * t]);
}

/// `wave.x` is cos 6t. The `reader` integrates what a link brings to `r.u`, as `r.v`.
fn driven_by_an_fmu(version: usize, reader: &str, from: &str) -> Folder {
    Spring::new(version, "CoSimulation").scene(&format!(
        r#"clock: (stop: 2, step: 1),
        agents: {{"wave": Fmu(file: "s.fmu", params: {{"k": 36}}), "relay": Fmu(file: "s.fmu"), "r": {reader}}},
        links: [(from: "wave.x", to: "relay.u", map: "x / 2"), (from: "{from}", to: "r.u")], record: ["r.v"]"#
    ))
}

const FMU_READER: &str = r#"Fmu(file: "s.fmu", params: {"k": 0})"#;

#[test]
fn what_an_fmu_drives_gets_the_undivided_answer_whatever_the_cycle() {
    let readers = [FMU_READER, r#"Ode(inputs: {"u": 0}, states: {"v": (rate: "u")})"#];
    for (version, reader) in [1, 2, 3].into_iter().flat_map(|it| readers.map(|reader| (it, reader))) {
        for (from, gain) in [("wave.x", 1.0), ("relay.clipped", 0.5)] {
            let folder = driven_by_an_fmu(version, reader, from);
            assert_solved(&folder, &[1.0, 0.1, 0.002], 1e-3 * gain / 6.0, |t| [gain * libm::sin(6.0 * t) / 6.0]);
        }
    }
}

#[test]
fn a_chain_of_fmus_gives_the_same_bits_when_it_is_resumed_or_has_more_rows() {
    let folder = driven_by_an_fmu(2, FMU_READER, "relay.clipped");
    let whole = quiet_rows(run_in(&folder, &[]));
    folder.call("run", &["--set", "clock.stop=1", "--save", "half.spam"]).succeeded();
    assert_eq!(folder.call("run", &["--resume", "half.spam"]).succeeded().rows(), whole[1..]);
    assert_eq!(quiet_rows(run_in(&folder, &["clock.record_every=0.01"])).last(), whole.last());
}

#[test]
fn an_fmu_in_no_loop_says_how_far_it_is_off_where_its_steps_cannot_be_shortened() {
    let ramp = r#"clock: (stop: 2, step: 0.25), agents: {"s": Keyframes(keys: [(0, 0), (2, 1)]), "p": Fmu(file: "p.fmu"), "q": Fmu(file: "p.fmu")},
        links: [(from: "s.value", to: "p.u"), (from: "p.x", to: "q.u")], record: ["q.x"]"#;
    let coarse = Spring::new(2, "CoSimulation")
        .changed("<ModelVariables>", r#"<DefaultExperiment stepSize="0.05"/><ModelVariables>"#);
    let folder = driven_by_an_fmu(2, FMU_READER, "wave.x");
    folder.zip("s.fmu", &coarse.entries());
    // On average, the chords of cos 6t are off by (6 · 0.05)² / 12 · 2 / π, which is 4.8e-3.
    run_in(&folder, &[]).assert_ended(0, &["agent `wave`", "`wave.x` is read between its agent's steps", "about 4."]);

    let rigid = Probe::new(2).changed(VARIABLE_STEP, "").scene(ramp);
    run_in(&rigid, &[])
        .assert_ended(0, &["agent `p`", "`p.u` and the value that its agent holds disagree by up to 1.2e-1"]);
    quiet_rows(run_in(&rigid, &["clock.step=0.0005"]));
}

/// `wave.x` is cos 6t, and only the `rest` of the scene reads it.
fn lone_wave(clock: &str, rest: &str) -> Folder {
    Spring::new(2, "CoSimulation").scene(&format!(
        r#"clock: (stop: 3, step: 1, {clock}), agents: {{"wave": Fmu(file: "s.fmu", params: {{"k": 36}}), "v": Variable}}, {rest}"#
    ))
}

#[test]
fn a_stop_condition_finds_where_an_fmu_s_output_crosses_inside_a_cycle() {
    let rows = quiet_rows(run_in(&lone_wave(r#"stop_when: "wave.x < -0.5""#, r#"record: ["wave.x"]"#), &[]));
    assert_near(rows.last().unwrap(), &[std::f64::consts::TAU / 18.0, -0.5], 2e-4);
}

#[test]
fn a_link_that_delays_samples_or_closes_inside_a_cycle_gets_an_fmu_s_true_output() {
    type ReadAt = fn(f64) -> f64;
    let links: [(&str, ReadAt); 3] =
        [("delay: 0.3", |t| t - 0.3), ("every: 0.7", |t| (t / 0.7).floor() * 0.7), ("during: (0, 0.6)", |_| 0.6)];
    for (setting, read_at) in links {
        let folder =
            lone_wave("", &format!(r#"links: [(from: "wave.x", to: "v.value", {setting})], record: ["v.value"]"#));
        assert_follow(&quiet_rows(run_in(&folder, &[]))[1..], 1e-3, |t| [libm::cos(6.0 * read_at(t))]);
    }
}

#[test]
fn rows_between_an_fmu_s_steps_change_no_bit_and_are_warned_of_where_they_are_off() {
    let folder = lone_wave("", r#"record: ["wave.x"]"#);
    let (coarse, fine) =
        (["clock.step=0.1", "clock.record_every=0.05"], ["clock.step=0.002", "clock.record_every=0.001"]);
    let outcome = run_in(&folder, &coarse);
    // On average, the chords are off by 0.6² / 12 · 2 / π, which is 1.9e-2.
    outcome.assert_ended(0, &["`wave.x` is read between its agent's steps", "e-2 of its peak"]);
    assert_eq!(outcome.rows().last(), quiet_rows(run_in(&folder, &coarse[..1])).last());
    assert_follow(&quiet_rows(run_in(&folder, &fine)), 1e-4, |t| [libm::cos(6.0 * t)]);
    for cycle in ["clock.step=3", "clock.step=1.5", "clock.step=2.99"] {
        run_in(&folder, &[cycle, "clock.record_every=0.05"])
            .assert_ended(0, &["`wave.x` is read between its agent's steps"]);
    }
}

#[test]
fn a_long_quiet_tail_does_not_hide_that_an_output_was_off() {
    // A free mass is pushed to 26 and back to rest in 20 s. Meanwhile its chords are off by 1/12 on average.
    let folder = Spring::new(2, "CoSimulation").scene(
        r#"clock: (stop: 20, step: 1, record_every: 0.5), links: [(from: "push.value", to: "wave.u")], record: ["wave.x"],
        agents: {"wave": Fmu(file: "s.fmu", params: {"k": 0}), "push": Keyframes(curve: Step, keys: [(0, 1), (5, -1), (15, 1), (20, 0)])}"#,
    );
    for stop in ["clock.stop=20", "clock.stop=2000"] {
        run_in(&folder, &[stop]).assert_ended(0, &["`wave.x` is read between its agent's steps"]);
    }
}

#[test]
fn an_output_whose_inputs_jump_at_each_step_is_warned_of_too() {
    let coarse = Spring::new(2, "CoSimulation")
        .changed("<ModelVariables>", r#"<DefaultExperiment stepSize="0.5"/><ModelVariables>"#);
    let folder = coarse.scene(&format!(
        r#"clock: (stop: 2, step: 1), links: [(from: "s.value", to: "a.u"), (from: "a.x", to: "b.u")], record: ["b.v"],
        agents: {{"s": Discrete(step: 0.25, outputs: {{"value": "10 * cos(3 * t)"}}), "a": {FMU_READER}, "b": {FMU_READER}}}"#
    ));
    run_in(&folder, &[]).assert_ended(
        0,
        &["agent `a`", "`a.x` is read between its agent's steps", "too few steps pass without a jump"],
    );
}

#[test]
fn an_fmu_that_interpolates_its_input_shortens_its_steps_when_that_starts_from_rest() {
    let scene = r#"clock: (stop: 2, step: 1), links: [(from: "s.value", to: "p.u"), (from: "p.x", to: "r.u")], record: ["r.x"],
        agents: {"s": Keyframes(keys: [(0, 0), (1.3, 0), (1.5, 5)]), "p": Fmu(file: "p.fmu"),
        "r": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})}"#;
    let probe = Probe::new(2).changed("<CoSimulation ", r#"<CoSimulation canInterpolateInputs="true" "#);
    let rows = quiet_rows(run_in(&probe.changed(r#" stepSize="0.25""#, "").scene(scene), &[]));
    assert_near(&rows[2], &[2.0, 25.0 * 0.008 / 6.0 + 0.5 * 0.5 + 2.5 * 0.25], 1e-3);
}

#[test]
fn an_fmu_that_cannot_vary_its_step_warns_of_a_pulse_inside_one() {
    let scene = r#"clock: (stop: 2, step: 0.5), links: [(from: "s.value", to: "p.u")], record: ["p.x"],
        agents: {"s": Keyframes(keys: [(1.31, 0), (1.33, 5), (1.35, 0)]), "p": Fmu(file: "p.fmu")}"#;
    run_in(&Probe::new(2).changed(VARIABLE_STEP, "").scene(scene), &[])
        .assert_ended(0, &["`p.u` and the value that its agent holds disagree by up to 1.0e0"]);
}

#[test]
fn rows_of_an_fmu_with_no_state_that_holds_a_moving_input_are_warned_of() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 0.1), links: [(from: "s.value", to: "r.u")], record: ["r.y"],
        agents: {"s": Keyframes(keys: [(0, 0), (1, 1)]), "r": Fmu(file: "relay.fmu")})"#,
    );
    let with_both =
        |text: &str| text.replace("<CoSimulation ", r#"<ModelExchange modelIdentifier="relay"/><CoSimulation "#);
    make::model("relay", &root().join("examples/fmus"), with_both, folder.0.path()).unwrap();
    assert_follow(&quiet_rows(run_in(&folder, &[])), 1e-12, |t| [t]);
    run_in(&folder, &["clock.record_every=0.05"]).assert_ended(0, &["`r.u`", "disagree by up to 1.0e-1"]);
}

#[test]
fn a_chain_of_fmus_gets_the_same_calls_in_this_process_and_in_its_own() {
    let scene = r#"clock: (stop: 0.2, step: 0.01), record: ["p.y", "p.x", "q.y"],
        agents: {"s": Keyframes(keys: [(0, 10), (0.1, 10.1)]), "p": Fmu(file: "p.fmu", log: All, params: {"x0": 50}), "q": Fmu(file: "p.fmu", log: All)},
        links: [(from: "s.value", to: "p.u"), (from: "p.y", to: "q.u")]"#;
    let settings = [
        r#"record=["p.y", "p.x", "q.y", "q.x"]"#,
        r#"record=["q.x"]"#,
        "q.feedthrough=false",
        "p.params.stop_at=0.065",
    ];
    for (version, setting) in [2, 3].into_iter().flat_map(|it| settings.map(|setting| (it, setting))) {
        let folder = Probe::new(version).scene(scene);
        let [here, apart] = [false, true].map(|is_apart| {
            let [p, q] = ["p", "q"].map(|agent| format!("{agent}.own_process={is_apart}"));
            folder.call("run", &["--threads", "1", "--set", setting, "--set", &p, "--set", &q]).succeeded()
        });
        assert!(here.err.matches("DoStep").count() >= 14, "{}", here.err);
        assert_eq!((here.out, here.err), (apart.out, apart.err), "{setting}");
    }
}

#[test]
fn an_fmu_whose_flat_output_is_read_takes_no_step_longer_than_it_recommends() {
    for feedback in ["", r#", (from: "r.x", to: "p.u")"#] {
        let folder = Probe::new(2).scene(&format!(
            r#"clock: (stop: 20, step: 4), links: [(from: "p.x", to: "r.u"){feedback}], record: ["p.last_step"],
            agents: {{"p": Fmu(file: "p.fmu"), "r": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}})}}"#
        ));
        assert_follow(&quiet_rows(run_in(&folder, &[]))[2..], 1e-9, |_| [0.25]);
    }
}

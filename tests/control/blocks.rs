//! Transfer functions, state spaces, PID controllers, look-up tables and delays.

use super::*;

/// A column at 0.5, 1, 2 and 4 s, in cycles of several lengths.
#[track_caller]
fn assert_response(scene: &str, column: usize, expected: [f64; 4]) {
    for cycle in ["0.5", "0.013", "4"] {
        let rows = quiet_rows(run(scene, &[&format!("clock.step={cycle}"), "clock.record_every=0.5"]));
        assert_near(&[1, 2, 4, 8].map(|row| rows[row][column]), &expected, 2e-8);
    }
}

fn stepped(block: &str) -> String {
    scene(&format!(r#""b": {block}"#), &[("one.value", "b.u")], &["b.y"])
}

#[test]
fn transfer_functions_give_python_control_s_step_responses() {
    assert_response(
        &stepped("TransferFunction(numerator: [2, 3, 1], denominator: [1, 2.5, 6, 4])"),
        1,
        [0.6720422465720318, 0.6801240468933981, 0.16189683683219186, 0.28657111812867747],
    );
    assert_response(
        &stepped("TransferFunction(numerator: [0, 3, 0.5, 2], denominator: [2, 1, 8])"),
        1,
        [0.7834677911952161, -0.20857145547736944, -0.22114576548742737, 0.17711064435055457],
    );
    assert_response(
        &stepped("TransferFunction(numerator: [0.5, 0.2], denominator: [2, -2.4, 0.9], step: 0.1)"),
        1,
        [1.426325, 1.4209722365, 1.4004180091381115, 1.399999880927535],
    );
    assert_response(&stepped("TransferFunction(numerator: 3, denominator: [2])"), 1, [1.5; 4]);
}

#[test]
fn a_state_space_with_two_inputs_and_outputs_gives_python_control_s_response() {
    let agents = r#""u": Ode(outputs: {"y": "[1, t / 2]"}), "b": StateSpace(
        a: [[0, 1, 0], [-4, -0.4, 1], [0, 0, -2]], b: [[0, 1], [1, 0], [0.5, 2]],
        c: [[1, 0, 0], [0, 1, -1]], d: [[0, 0], [0.3, 0]], start: [1, 0, -1],
    )"#;
    let scene = scene(agents, &[("u.y", "b.u")], &["b.y"]);
    assert_response(&scene, 1, [0.6658140835166143, 0.14189279808153984, 0.4289737896343324, 0.9537616505643676]);
    assert_response(&scene, 2, [-0.9354984580438315, -1.3417681469369236, -0.5384939005536868, -4.184514396528577]);
}

#[test]
fn a_pid_loop_gives_python_control_s_response_continuous_or_sampled() {
    assert_response(&pid_loop(""), 1, [0.40667559761749983, 0.8783144232506472, 0.957159695375162, 0.9493919560113949]);
    assert_response(
        &pid_loop("step: 0.1"),
        1,
        [0.40885098821898613, 0.9175843464202658, 0.9686803527505976, 0.9690545747363757],
    );
}

#[test]
fn a_pid_at_its_limit_does_not_wind_up() {
    let limited = |pid: &str| {
        let agents = format!(r#""u": Keyframes(curve: Step, keys: [(0, 1), (3, -1)]), "pid": {pid}"#);
        Folder::with(scene(&agents, &[("u.value", "pid.u")], &["pid.y"]))
    };
    // The integral reaches 1 at 1 s, and then approaches the limit with the time constant kp / ki.
    assert_solved(&limited("Pid(kp: 1, ki: 1, max: 2)"), &[0.25, 4.0], 1e-8, |t| {
        [if t < 3.0 { (1.0 + t).min(2.0) } else { 1.0 - libm::exp(-2.0) - (t - 3.0) }]
    });
    assert_solved(&limited("Pid(ki: 1, max: 2)"), &[0.25, 4.0], 1e-8, |t| [t.min(2.0).min(5.0 - t)]);
}

#[test]
fn look_up_tables_interpolate_on_uneven_grids_as_blocks_and_in_formulas() {
    let curve = |u: f64| if u < 1.0 { 3.0 * u.max(0.5) } else { 3.0 + (u.min(3.5) - 1.0) * 0.4 };
    for table in ["Lookup(u: [0.5, 1, 3.5], y: [1.5, 3, 4])", r#"Lookup(file: "curve.csv")"#] {
        let agents = format!(r#""map": {table}, "area": Ode(states: {{"x": (rate: "map(t)")}})"#);
        let folder = Folder::with(scene(&agents, &[("ramp.value", "map.u")], &["map.y"]));
        folder.write("curve.csv", "speed;torque\n3,5;4\n1;3\n0,5;1,5\n");
        assert_solved(&folder, &[0.3], 1e-12, |t| [curve(t)]);
        let rows = quiet_rows(run_in(&folder, &[r#"record=["area.x"]"#, "clock.step=4"]));
        assert_near(&rows[1], &[4.0, 0.75 + 1.125 + 8.75 + 2.0], 1e-12);
    }
    // A bilinear function is its own table.
    for table in ["Lookup(u1: [0, 1, 5], u2: [0, 4], y: [[1, 9], [2, 14], [6, 34]])", r#"Lookup(file: "grid.csv")"#] {
        let links = [("ramp.value", "map.u1"), ("ramp.value", "map.u2")];
        let folder = Folder::with(scene(&format!(r#""map": {table}"#), &links, &["map.y"]));
        folder.write("grid.csv", "rpm \\ load,0,4\n0,1,9\n1,2,14\n5,6,34\n");
        assert_solved(&folder, &[0.3], 1e-12, |t| [1.0 + 3.0 * t + t * t]);
    }
}

#[test]
fn a_delay_that_varies_gives_the_input_of_that_time() {
    let agents = r#""s": Ode(outputs: {"u": "sin(3 * t) + if(t < 1, 0, 2)", "lag": "0.6 + 0.5 * sin(t)"}),
        "late": Delay(longest: 1.1)"#;
    let folder = Folder::with(scene(agents, &[("s.u", "late.u"), ("s.lag", "late.delay")], &["late.y"]));
    assert_solved(&folder, &[0.013, 0.5, 2.0], 1e-8, |t| {
        let source = (t - 0.6 - 0.5 * libm::sin(t)).max(0.0);
        [libm::sin(3.0 * source) + if source < 1.0 { 0.0 } else { 2.0 }]
    });
    run_in(&folder, &["late.longest=1"]).assert_ended(1, &["`late`", "`longest`"]);
}

#[test]
fn a_delay_that_grows_faster_than_the_time_passes_a_jump_again_and_again() {
    let agents = r#""s": Ode(outputs: {"u": "if(t > 0.3, 1, 0)", "lag": "0.5 + 0.3 * sin(40 * t)"}),
        "late": Delay(longest: 1), "sum": TransferFunction(numerator: [1], denominator: [1, 0])"#;
    let scene = scene(agents, &[("s.u", "late.u"), ("s.lag", "late.delay"), ("late.y", "sum.u")], &["sum.y"]);
    let midpoints = (0..2_000_000).map(|index| 2e-6 * (f64::from(index) + 0.5));
    let area = 2e-6 * midpoints.filter(|t| t - 0.5 - 0.3 * libm::sin(40.0 * t) > 0.3).count() as f64;
    for cycle in ["clock.step=4", "clock.step=1", "clock.step=0.1"] {
        assert_near(&quiet_rows(run(&scene, &[cycle])).pop().unwrap(), &[4.0, area], 2e-5);
    }
}

#[test]
fn a_narrow_bell_passes_a_delay_and_a_short_delay_costs_a_loop_little() {
    let agents = r#""s": Ode(outputs: {"u": "exp(-((t - 0.4) / 1e-3)^2)", "lag": "t / 2"}),
        "late": Delay(longest: 2), "sum": TransferFunction(numerator: [1], denominator: [1, 0])"#;
    let bell = scene(agents, &[("s.u", "late.u"), ("s.lag", "late.delay"), ("late.y", "sum.u")], &["sum.y"]);
    assert_near(&quiet_rows(run(&bell, &["clock.step=4"]))[1], &[4.0, 2e-3 * std::f64::consts::PI.sqrt()], 1e-10);

    let agents =
        r#""p": Ode(inputs: {"u": 0}, states: {"x": (start: 1, rate: "-u")}), "late": Delay(delay: 1e-5, longest: 1)"#;
    let outcome =
        Folder::with(scene(agents, &[("p.x", "late.u"), ("late.y", "p.u")], &["p.x"])).call("run", &["--stats"]);
    let sub_cycles: u32 = outcome.err.lines().last().unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(sub_cycles < 100, "{}", outcome.err);
    assert_follow(&quiet_rows(outcome), 1e-7, |t| [libm::exp(-t * (1.0 + 1e-5))]);
}

#[test]
fn a_sub_graph_calls_its_own_table_and_shares_no_bare_parameter_with_the_scene() {
    let scene = r#"Scene(
        params: {"k": 3},
        clock: (stop: 1, step: 1),
        subgraphs: {"Part": (
            params: {"k": Required},
            agents: {"map": Lookup(u: [0, 1], y: [0, k]), "q": Ode(outputs: {"y": "map(0.5)"})},
        )},
        agents: {"map": Lookup(u: [0, 1], y: [0, 1]), "part": Part(k: 10)},
        record: ["part/q.y"],
    )"#;
    assert_eq!(quiet_rows(run(scene, &[]))[0], [0.0, 5.0]);
    assert_one_error(&scene.replace("map(0.5)", "2 * k"), &["both this sub-graph and the scene", "`{k}`"]);
}

#[test]
fn a_loop_through_a_delay_block_is_solved() {
    let agents =
        r#""p": Ode(inputs: {"u": 0}, states: {"x": (start: 1, rate: "-u")}), "late": Delay(delay: 1, longest: 1)"#;
    let folder = Folder::with(scene(agents, &[("p.x", "late.u"), ("late.y", "p.u")], &["p.x"]));
    // By the method of steps.
    assert_solved(&folder, &[0.1, 0.7, 4.0], 1e-7, |t| {
        let term = |k: i32, factorial: f64| libm::pow(-(t - f64::from(k - 1)).max(0.0), k.into()) / factorial;
        [1.0 + term(1, 1.0) + term(2, 2.0) + term(3, 6.0) + term(4, 24.0)]
    });
}

#[test]
fn a_bad_block_gets_one_error_that_names_its_field() {
    for (block, says) in [
        ("TransferFunction(numerator: [1, 0], denominator: [1])", "needs a filter"),
        ("TransferFunction(numerator: [1], denominator: [0, 0])", "cannot be zero"),
        ("TransferFunction(numerator: [], denominator: [1, 1])", "numerator"),
        ("StateSpace(a: [[0, 1]], b: [1], c: [1])", "square"),
        ("StateSpace(a: [[0, 1], [1]], b: [1, 0], c: [1, 0])", "row"),
        ("StateSpace(a: [[0, 1], [1, 0]], b: [1, 0, 0], c: [1, 0])", "2 by 1"),
        ("Pid(kp: 1, min: 2, max: 1)", "`max`"),
        ("Pid(kd: 1)", "`filter`"),
        ("Lookup(u: [0, 2, 1], y: [0, 1, 2])", "grid"),
        ("Lookup(u: [0, 1], y: [0, 1, 2])", "each of the 2"),
        ("Delay(delay: 2, longest: 1)", "`longest`"),
    ] {
        assert_one_error(&stepped(block), &[says]);
    }
}

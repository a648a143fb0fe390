//! Past a limit, the refusal is short and names it, and needs less than 4 GiB.

use crate::harness::*;

fn scene(agents: &str, rest: &str) -> String {
    format!("Scene(clock: (stop: 1, step: 1), agents: {{{agents}}}, {rest})")
}

#[track_caller]
fn assert_refused(folder: &Folder, says: &str) {
    let command = &mut folder.command("run", &["--threads", "1"]);
    #[cfg(target_os = "linux")]
    let outcome = under("ulimit -v 4194304", command);
    #[cfg(not(target_os = "linux"))]
    let outcome = Outcome::of(command);
    let longest = outcome.err.lines().map(|line| line.chars().count()).max();
    assert!(longest < Some(400) && outcome.err.lines().count() < 250, "{:.3000}", outcome.err);
    outcome.assert_ended(2, &[says]);
}

#[test]
fn a_file_may_be_only_so_large() {
    for (file, size, says) in [("scene.ron", 64 << 20, "64 MiB"), ("table.csv", 256 << 20, "256 MiB")] {
        let folder = Folder::with(scene(r#""t": Table(file: "table.csv")"#, ""));
        std::fs::File::create(folder.0.path().join(file)).unwrap().set_len(size + 1).unwrap();
        assert_refused(&folder, says);
    }
}

#[test]
fn a_table_and_a_scene_hold_only_so_many_values() {
    let folder = Folder::with(scene(r#""t": Table(file: "table.csv")"#, ""));
    let names = |count| (0..count).map(|index| format!(",c{index}")).collect::<String>();
    folder.write("table.csv", format!("time{}\n0\n", names(100_000)));
    assert_refused(&folder, "100000 columns");
    folder.write("table.csv", format!("time{}\n{}", names(999), "0\n".repeat(20_000)));
    assert_refused(&folder, "20000000 cells");
    assert_refused(&Folder::with(format!("[{}]", "0,0,0,0,0,0,0,0,0,0,\n".repeat(1_000_001))), "10000000 values");
}

#[test]
fn worlds_in_worlds_cannot_double_their_actuators_for_ever() {
    assert_refused(&chain(28, |next| scene(&format!(r#""a": Timewarp(world: "{next}")"#), "")), "2000000 actuators");
}

#[test]
fn brackets_and_formulas_may_nest_only_so_deep() {
    let nested = |depth| scene(&format!(r#""v": Variable(value: {}1{})"#, "[".repeat(depth), "]".repeat(depth)), "");
    assert_refused(&Folder::with(nested(61)), "a list holds numbers");
    [62, 100_000].into_iter().for_each(|depth| assert_refused(&Folder::with(nested(depth)), "64 is the most"));
    for formula in ["(".repeat(100_000), "-".repeat(100_000) + "1", "2^".repeat(100_000) + "1"] {
        assert_refused(&Folder::with(scene(&format!(r#""o": Ode(outputs: {{"y": "{formula}"}})"#), "")), "200 deep");
    }
}

#[test]
fn a_step_must_be_a_tick_or_more() {
    for (step, says) in
        [("0", "above zero"), ("-1", "above zero"), ("NaN", "a time is"), ("inf", "a time is"), ("1e-15", "one tick")]
    {
        let places = [
            format!("Scene(clock: (step: {step}), agents: {{}})"),
            scene(&format!(r#""d": Discrete(step: {step})"#), ""),
            scene(&format!(r#""o": Ode(solver: Euler(step: {step}))"#), ""),
            scene("", &format!(r#"nodes: {{"c": Starter, "s": Splitter(input: "c", step: {step})}}"#)),
        ];
        places.iter().for_each(|text| assert_refused(&Folder::with(text), says));
    }
}

#[test]
fn a_splitter_makes_only_so_many_pieces() {
    let nodes = r#"nodes: {"c": Starter, "s": Splitter(input: "c", step: 1e-14), "w": Constant(input: "s", value: 1),
        "k": Sink(input: "w", actuator: "v.value")}"#;
    assert_refused(&Folder::with(scene(r#""v": Variable()"#, nodes)), "4194304");
}

#[test]
fn steps_and_curves_cut_a_cycle_only_so_finely() {
    assert_refused(&Folder::with(scene(r#""w": RigidBodies(step: 1e-12, bodies: {"b": ()})"#, "")), "1000000000");
    for (source, output) in [("Noise(step: 1e-12)", "y"), (r#"Table(file: "table.csv", repeat: true)"#, "x")] {
        let agents = format!(r#""a": {source}, "b": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}})"#);
        let folder = Folder::with(scene(&agents, &format!(r#"links: [(from: "a.{output}", to: "b.u")]"#)));
        folder.write("table.csv", "time,x\n0,0\n1e-12,1\n");
        assert_refused(&folder, "4194304");
    }
}

#[test]
fn a_formula_works_on_matrices_of_only_such_a_size() {
    let of = |formula: &str| Folder::with(scene(&format!(r#""o": Ode(outputs: {{"y": "{formula}"}})"#), ""));
    let row = format!("{:?}", [1; 1001]);
    assert_refused(&of(&format!("trace(outer({row}, {row}))")), "1000000 entries");
    for formula in ["trace(identity(201) * identity(201))", "det(identity(201))", "trace(inverse(identity(201)))"] {
        assert_refused(&of(formula), "200 rows");
    }
    assert_eq!(of("trace(identity(201))").call("run", &[]).succeeded().rows()[0][1], 201.0);
}

#[test]
fn a_scene_cannot_include_itself() {
    for kind in ["Scene(file", "Timewarp(world"] {
        let folder = Folder::with(scene(&format!(r#""a": {kind}: "parts/other.ron")"#), ""));
        folder.write("parts/other.ron", scene(r#""b": Scene(file: "../scene.ron")"#, ""));
        assert_refused(&folder, "includes itself");
    }
    let own = r#"subgraphs: {"Own": (agents: {"a": Own(), "b": Own()})}"#;
    assert_refused(&Folder::with(scene(r#""a": Own()"#, own)), "use itself");
}

/// A chain of files, each of which is `link` of the next one's name.
fn chain(length: usize, link: impl Fn(&str) -> String) -> Folder {
    let folder = Folder::with(link("0.ron"));
    (0..length).for_each(|index| folder.write(&format!("{index}.ron"), link(&format!("{}.ron", index + 1))));
    folder.write(&format!("{length}.ron"), scene(r#""v": Variable()"#, ""));
    folder
}

#[test]
fn includes_go_only_so_deep_and_so_wide() {
    let once = |next: &str| scene(&format!(r#""a": Scene(file: "{next}")"#), "");
    chain(31, once).call("run", &[]).succeeded();
    assert_refused(&chain(32, once), "32 deep");
    assert_refused(&chain(40, |next| scene("", &format!(r#"use: ["{next}"]"#))), "32 deep");
    let twice = |next: &str| scene(&format!(r#""a": Scene(file: "{next}"), "b": Scene(file: "{next}")"#), "");
    assert_refused(&chain(30, twice), "10000 included files");
}

/// Sub-graphs, each of which hands the next an `argument` that is made of its own `x`.
fn doubling(first: &str, argument: &str) -> Folder {
    let level = |index| format!(r#""L{index}": (params: {{"x": 0}}, agents: {{"a": L{}(x: {argument})}}),"#, index + 1);
    let levels: String = (0..30).map(level).collect();
    Folder::with(scene(
        &format!(r#""a": L0(x: {first})"#),
        &format!(r#"subgraphs: {{{levels} "L30": (params: {{"x": 0}})}}"#),
    ))
}

#[test]
fn sub_graphs_cannot_double_their_way_out_of_the_memory() {
    assert_refused(&doubling("1", "[x, x, x]"), "10000000 values");
    assert_refused(&doubling(r#""ha""#, r#""{x}{x}{x}""#), "10000000 values");
    assert_refused(&doubling("1", "[[[[x]]]]"), "64 is the most");
}

#[test]
fn a_scene_has_only_so_many_agents() {
    let many = |count, kind: &str| (0..count).map(|index| format!(r#""a{index}": {kind},"#)).collect::<String>();
    let crowd = format!(r#"subgraphs: {{"Crowd": (agents: {{{}}})}}"#, many(1000, "Variable"));
    assert_refused(&Folder::with(scene(&many(500, "Crowd"), &crowd)), "500000 agents");
}

#[test]
fn stars_stand_for_only_so_many_links_and_columns() {
    let agents: String = (0..2000).map(|index| format!(r#""a{index}": Variable(),"#)).collect();
    let links: String = (0..2000).map(|index| format!(r#"(from: "a{index}.value", to: "*.value"),"#)).collect();
    for rest in [format!("links: [{links}]"), format!("record: [{}]", r#""*.value","#.repeat(2000))] {
        assert_refused(&Folder::with(scene(&agents, &rest)), "2000000 links and columns");
    }
}

#[test]
fn a_message_quotes_little_of_what_is_long() {
    let long = "é".repeat(200_000);
    let words = "lorem ipsum ".repeat(20_000);
    let agents = [
        format!(r#""v": {long}()"#),
        format!(r#""v": Variable({long}: 1)"#),
        format!(r#""{words}": Variable()"#),
        format!(r#""v": DoublePendulum(gravity: "{words}")"#),
        format!(r#""v": DoublePendulum(gravity: 1{})"#, "0".repeat(100_000)),
        format!(r#""{}": Variable()"#, "\0".repeat(1000)),
        format!(r#""v": Table(file: "{long}")"#),
        format!(r#""v": Ode(outputs: {{"y": "{long}"}})"#),
        format!(r#""v": Variable(value: "{}{words})"#, "a\n".repeat(10_000)),
    ];
    agents.iter().for_each(|agent| assert_refused(&Folder::with(scene(agent, "")), "scene.ron:"));
}

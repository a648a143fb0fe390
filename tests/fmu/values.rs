//! Variables as actuators: types, parameters, initialisation, and what is asked of the FMU.

use spam_gurn::{Registry, Scene};

use super::probe::*;
use crate::harness::*;

const CLOCK: &str = "clock: (stop: 1, step: 0.5)";

#[test]
fn every_type_goes_in_and_comes_out_whole() {
    let columns = [
        ("text", "\"a, \"\"é\"\"\"", "b"),
        ("flag", "1", "0"),
        ("i32", "-2147483648", "2147483647"),
        ("f32", "0.5", "16777216"),
        ("i8", "-128", "127"),
        ("u8", "255", "1"),
        ("u16", "65535", "1"),
        ("u32", "4294967295", "1"),
        ("i64", "-9223372036854775808", "9007199254740993"),
        ("u64", "18446744073709551615", "9223372036854775809"),
        ("bytes", "00ff00", "7f"),
    ];
    for (probe, count) in [(Probe::new(2), 3), (Probe::new(3), 11), (Probe::new(3).with(EVENT_MODE), 11)] {
        let line = |pick: fn(&(&'static str, &'static str, &'static str)) -> &'static str| {
            columns[..count].iter().map(pick).collect::<Vec<_>>().join(",")
        };
        let (names, first, second) = (line(|it| it.0), line(|it| it.1), line(|it| it.2));
        let folder = probe.scene("");
        folder.write("in.csv", format!("time,{names}\n0,{first}\n0.5,{second}\n"));
        let out = folder.run(&["run", "p.fmu", "--input", "in.csv"]).succeeded().out;
        let rows: Vec<_> = out.lines().collect();
        assert!(rows.len() == 6 && rows[0].starts_with("time,y,x,"), "{out}");
        assert!(rows[1..3].iter().all(|row| row.contains(&first)), "{out}");
        assert!(rows[3..].iter().all(|row| row.contains(&second)), "{out}");
    }
}

#[test]
fn arrays_take_their_sizes_from_structural_parameters_and_an_alias_is_one_column() {
    let scene = format!(
        r#"{CLOCK},
        agents: {{
            "p": Fmu(file: "p.fmu", params: {{"length": 3, "pair": [-7, 9], "x0": 4}}),
            "k": Keyframes(keys: [(0, [1, 2, 3]), (1, [2, 4, 8])]),
        }},
        links: [(from: "k.value", to: "p.vector")],
        record: ["p.doubled", "p.swapped[*]", "p.body.x[1,2]"]"#
    );
    let expected = "time,p.doubled[0],p.doubled[1],p.doubled[2],p.swapped[0],p.swapped[1],\"p.body.x[1,2]\"\n\
        0,2,4,6,9,-7,4\n0.5,3,6,11,9,-7,4\n1,4,8,16,9,-7,4\n";
    let folder = Probe::new(3).scene(&scene);
    assert_eq!(folder.call("run", &[]).succeeded().out, expected);
    folder.call("check", &["--set", "p.params.length=2"]).assert_ended(2, &["p.vector"]);
}

#[test]
fn an_enumeration_is_set_by_an_item_s_name_and_read_as_its_number() {
    let probe = Probe::new(2).changed(r#"<Integer start="0"/>"#, r#"<Enumeration declaredType="Gear" start="1"/>"#);
    let folder = probe.scene(&format!(
        r#"{CLOCK}, agents: {{"p": Fmu(file: "p.fmu", params: {{"i32": "high"}})}}, record: ["p.gear_echo"]"#
    ));
    assert_follow(&folder.call("run", &[]).succeeded().rows(), 0.0, |_| [5.0]);
    folder.call("check", &["--set", "p.params.i32=hihg"]).assert_ended(2, &["none of its items", "`high`"]);
}

#[test]
fn a_link_converts_to_the_variable_s_unit_and_refuses_another_dimension() {
    for probe in Probe::both() {
        let folder = probe.scene(&format!(
            r#"{CLOCK}, agents: {{"p": Fmu(file: "p.fmu"), "v": Variable(value: 25, unit: "cm")}},
            links: [(from: "v.value", to: "p.u")], record: ["p.y", "p.x"]"#
        ));
        assert_follow(&folder.call("run", &[]).succeeded().rows(), 1e-15, |t| [0.25, 0.25 * t]);
        folder.call("check", &["--set", "v.unit=kg"]).assert_ended(2, &["kg"]);
    }
}

#[test]
fn start_values_come_before_initialisation_and_links_during_and_after_it() {
    let scene = r#"clock: (stop: 0.5, step: 0.5),
        agents: {"p": Fmu(file: "p.fmu", params: {"x0": 3, "gain": 2}, tolerance: 1e-4), "v": Variable(value: 5)},
        links: [(from: "v.value", to: "p.u")], record: ["p.y"]"#;
    for probe in Probe::both() {
        let calls = probe.calls(scene).join(", ");
        let entry = match probe.version {
            2 => "SetupExperiment 0.0001, SetReal 2, EnterInitializationMode",
            _ => "SetReal 2, EnterInitializationMode 0.0001",
        };
        let (before, after) = calls.split_once("ExitInitializationMode").unwrap();
        assert!(before.starts_with(&format!("{entry}, SetReal 1, GetReal 1")), "{calls}");
        assert!(after.split_once("DoStep").unwrap().0.contains("SetReal 1"), "{calls}");
        assert!(after.ends_with("Terminate, FreeInstance"), "{calls}");
    }
}

#[test]
fn a_first_state_passes_down_a_chain_during_initialisation() {
    for probe in Probe::both() {
        let folder = probe.scene(&format!(
            r#"{CLOCK},
            agents: {{"c": Fmu(file: "p.fmu", params: {{"x0": 3}}), "b": Fmu(file: "p.fmu"), "a": Fmu(file: "p.fmu")}},
            links: [(from: "c.x", to: "b.x0", map: "2 * x"), (from: "b.x", to: "a.x0", map: "x + 1")],
            record: ["a.x", "b.x", "c.x"]"#
        ));
        assert_follow(&folder.call("run", &[]).succeeded().rows(), 0.0, |_| [7.0, 6.0, 3.0]);
        folder.call("run", &["--set", "c.params.u=1"]).assert_ended(1, &["`b`", "`x0`: it is fixed", "0.5"]);
    }
}

#[test]
fn a_tunable_parameter_changes_in_mid_run() {
    for probe in [Probe::new(2), Probe::new(3), Probe::new(3).with(EVENT_MODE)] {
        let rows = probe.rows(&format!(
            r#"{CLOCK}, agents: {{"p": Fmu(file: "p.fmu", params: {{"u": 3}}), "k": Keyframes(curve: Step, keys: [(0, 2), (0.7, 5)])}},
            links: [(from: "k.value", to: "p.gain")], record: ["p.y"]"#
        ));
        assert_follow(&rows, 0.0, |t| [if t < 0.7 { 6.0 } else { 15.0 }]);
    }
}

#[test]
fn values_move_in_one_call_for_each_type_and_direction_and_nothing_unused_is_read() {
    let scene = |record: &str| {
        format!(
            r#"clock: (stop: 3, step: 1), loops: Forecast, agents: {{"p": Fmu(file: "p.fmu"), "k": Keyframes(keys: [(0, 0), (3, 3)])}},
            links: [(from: "k.value", to: "p.u")], record: [{record}]"#
        )
    };
    let cases = [
        ("", "SetReal 1"),
        (r#""p.x", "p.now", "p.steps""#, "GetReal 3, SetReal 1"),
        (r#""p.y""#, "SetReal 1, GetReal 1"),
        (r#""p.x", "p.flag_echo", "p.word""#, "GetBoolean 1, GetReal 1, SetReal 1"),
    ];
    for (probe, (record, expected)) in Probe::both().iter().flat_map(|probe| cases.map(|case| (probe, case))) {
        let calls = probe.calls(&scene(record));
        let mut between = calls.split(|call| call == "DoStep 1").nth(2).unwrap().to_vec();
        between.sort_by_key(|call| !call.contains("Boolean"));
        assert_eq!(between.join(", "), expected, "recording {record}");
    }
}

#[test]
fn the_application_reads_and_writes_what_the_graph_does_not_use() {
    for probe in Probe::both() {
        let folder = probe.scene(r#"clock: (step: 0.5), agents: {"p": Fmu(file: "p.fmu")}"#);
        let scene = Scene::open(folder.0.path().join("scene.ron")).unwrap();
        let mut simulation = scene.build(&Registry::default()).unwrap();
        simulation.cycle().unwrap();
        simulation.write(simulation.handle("p.u").unwrap(), 4.0).unwrap();
        assert_eq!(simulation.get::<f64>("p.y").unwrap(), 4.0);
        simulation.cycle().unwrap();
        assert_eq!(["p.x", "p.now"].map(|name| simulation.get::<f64>(name).unwrap()), [2.0, 1.0]);
    }
}

#[test]
fn resources_load_under_a_path_with_a_space_and_a_percent_sign() {
    for probe in Probe::both() {
        let folder = probe.scene(&format!(r#"{CLOCK}, agents: {{"p": Fmu(file: "p.fmu")}}, record: ["p.word"]"#));
        probe.entries().iter().for_each(|(name, bytes)| folder.write(&format!("a %20 100%/{name}"), bytes));
        let temporary = folder.0.path().join("a %20 100%");
        let zipped = Outcome::of(folder.command("run", &[]).env("TMPDIR", temporary));
        for outcome in [zipped, folder.call("run", &["--set", "p.file=\"a %20 100%\""])] {
            assert!(outcome.succeeded().out.ends_with("1,found\n"));
        }
    }
}

#[test]
fn two_instances_of_an_fmu_that_a_process_can_have_only_once_share_nothing() {
    let scene =
        format!(r#"{CLOCK}, agents: {{"a": Fmu(file: "p.fmu"), "b": Fmu(file: "p.fmu")}}, record: ["*.shared"]"#);
    for probe in Probe::both() {
        assert!(probe.rows(&scene)[2].contains(&4.0), "without the flag, the code is loaded once");
        let rows = probe.with(r#"canBeInstantiatedOnlyOncePerProcess="true""#).rows(&scene);
        assert_follow(&rows, 0.0, |t| [2.0 * t; 2]);
    }
}

#[test]
fn an_fmu_alone_runs_its_default_experiment_as_its_imported_scene_does() {
    for probe in Probe::both() {
        let folder = probe.scene("");
        folder.write("in.csv", "time,u\n0,0\n0.5,1\n0.5,4\n");
        let direct = folder.run(&["run", "p.fmu", "--input", "in.csv", "--set", "gain=2"]).succeeded().out;
        let numbers = |row: &str| row.split(',').take(3).map(|cell| cell.parse().unwrap()).collect();
        let rows: Vec<_> = direct.lines().skip(1).map(numbers).collect();
        assert!(direct.starts_with("time,y,x,") && rows.len() == 5, "{direct}");
        assert_follow(&rows, 1e-12, |t| if t < 0.5 { [4.0 * t, t * t] } else { [8.0, 0.25 + 4.0 * (t - 0.5)] });
        folder.run(&["import", "p.fmu", "--input", "in.csv", "--out", "p.ron"]).succeeded();
        let imported = folder.run(&["run", "p.ron", "--set", "p.params.gain=2"]).succeeded().out;
        assert!(imported.lines().skip(1).eq(direct.lines().skip(1)));
        folder.write("in.csv", "time,gian\n0,0\n");
        folder.run(&["run", "p.fmu", "--input", "in.csv"]).assert_ended(2, &["in.csv", "`gian`", "`gain`"]);
    }
}

#[test]
fn an_output_follows_a_tunable_parameter_that_the_structure_names() {
    let probe = Probe::new(3).with(EVENT_MODE).changed(r#""1" dependencies="0""#, r#""1" dependencies="0 4""#);
    let rows = probe.rows(
        r#"clock: (stop: 1, step: 0.25), links: [(from: "k.value", to: "p.gain")], record: ["p.y"],
        agents: {"k": Keyframes(curve: Step, keys: [(0, 1), (0.5, 5)]), "p": Fmu(file: "p.fmu", params: {"u": 2})}"#,
    );
    assert_follow(&rows, 0.0, |t| [if t < 0.5 { 2.0 } else { 10.0 }]);
}

#[test]
fn an_input_is_one_actuator_under_all_its_names() {
    let probe =
        Probe::new(3).changed(r#"start="0" intermediateUpdate="true"/>"#, r#"start="0"><Alias name="v"/></Float64>"#);
    let scene = |also| {
        format!(
            r#"clock: (stop: 1, step: 0.5), agents: {{"k": Keyframes(keys: [(0, 0), (1, 1)]), "p": Fmu(file: "p.fmu")}},
            links: [(from: "k.value", to: "p.v"), {also}], record: ["p.u", "p.v", "p.y"]"#
        )
    };
    assert_follow(&probe.rows(&scene("")), 0.0, |t| [t; 3]);
    probe.scene(&scene(r#"(from: "k.value", to: "p.u")"#)).call("check", &[]).assert_ended(2, &["both write `p.u`"]);
}

#[test]
fn a_difference_of_temperatures_is_converted_with_no_offset() {
    let probe = Probe::new(2).changed(r#"<Real unit="m"/>"#, r#"<Real unit="degF" relativeQuantity="true"/>"#);
    let rows = probe.rows(
        r#"clock: (stop: 1, step: 1), agents: {"p": Fmu(file: "p.fmu", params: {"u": 9}), "k": Variable(unit: "K")},
        links: [(from: "p.y", to: "k.value")], record: ["k.value"]"#,
    );
    assert_follow(&rows, 1e-14, |_| [5.0]);
}

#[test]
fn a_number_does_not_wrap_between_signed_and_unsigned() {
    let outcome = |agents: &str, link: &str| {
        let fields = format!(
            r#"clock: (stop: 1, step: 1), agents: {{"p": Fmu(file: "p.fmu"), {agents}}}, links: [{link}], record: ["p.u64_echo"]"#
        );
        Probe::new(3).scene(&fields).call("run", &[])
    };
    let link = r#"(from: "v.value", to: "p.u64")"#;
    assert_eq!(outcome(r#""v": Variable(value: Int(7))"#, link).succeeded().rows()[1], [1.0, 7.0]);
    outcome(r#""v": Variable(value: Int(-1))"#, link).assert_ended(1, &["-1 is negative"]);
    let large = r#""q": Fmu(file: "p.fmu", params: {"u64": "18446744073709551615"})"#;
    outcome(large, r#"(from: "q.u64_echo", to: "p.i64")"#).assert_ended(1, &["18446744073709551615 is too large"]);
    assert!(
        outcome(large, r#"(from: "q.u64_echo", to: "p.u64")"#).succeeded().out.ends_with("1,18446744073709551615\n")
    );
}

#[test]
fn an_array_can_be_resized_to_nothing() {
    let folder = Probe::new(3).scene("");
    let header = |length: &str| {
        folder.run(&["run", "p.fmu", "--set", length]).succeeded().out.lines().next().unwrap().to_string()
    };
    assert_eq!(header("length=0"), header("length=1").replace("doubled[0],", ""));
}

#[test]
fn a_column_drives_an_input_whose_name_ends_like_a_unit() {
    let folder = Probe::new(2)
        .changed(r#"name="u""#, r#"name="u[Color.red]""#)
        .changed(r#"name="gain""#, r#"name="u[Color.green]""#)
        .scene("");
    folder.write("in.csv", "time,u[Color.red],u[Color.green]\n0,3,2\n1,3,2\n");
    assert!(
        folder
            .run(&["run", "p.fmu", "--input", "in.csv"])
            .succeeded()
            .out
            .lines()
            .last()
            .unwrap()
            .starts_with("1,6,3,")
    );
}

#[test]
fn a_local_alias_of_an_output_follows_the_input_as_that_does() {
    let probe = Probe::new(2).changed(
        "</ModelVariables>",
        r#"<ScalarVariable name="inner.y" valueReference="1"><Real/></ScalarVariable></ModelVariables>"#,
    );
    let fields = r#"clock: (stop: 1, step: 0.25), agents: {"p": Fmu(file: "p.fmu"), "k": Keyframes(keys: [(0, 1), (1, 3)])},
        links: [(from: "k.value", to: "p.u")], record: ["p.inner.y"]"#;
    assert_follow(&probe.rows(fields), 0.0, |t| [1.0 + 2.0 * t]);
}

//! Systems of the Open Simulation Platform, of the probe, whose `y` is `gain · u` and whose `x` has the rate `u`.

use super::Probe;
use crate::harness::*;

const GROUPS: &str = r#"<OspModelDescription version="1.0"><VariableGroups>
    <Generic name="port"><Generic name="in"><Variable ref="u"/></Generic><Generic name="out"><Variable ref="y"/></Generic></Generic>
    <Generic name="mirror"><Generic name="first"><Variable ref="y"/></Generic><Generic name="second"><Variable ref="gain"/></Generic></Generic>
    <Generic name="gives"><Variable ref="y"/><Variable ref="x"/></Generic>
    <Generic name="takes"><Variable ref="u"/><Variable ref="gain"/></Generic>
</VariableGroups></OspModelDescription>"#;

/// `a` has the input 3, and `b` has 5. `c` runs in a process of its own.
fn system(functions: &str, connections: &str) -> Folder {
    let given = |name: &str, input: u32| {
        format!(
            r#"<Simulator name="{name}" source="p.fmu"><InitialValues><InitialValue variable="u"><Real value="{input}"/></InitialValue></InitialValues></Simulator>"#
        )
    };
    let folder = Probe::new(2).scene("");
    folder.write("probe_OspModelDescription.xml", GROUPS);
    folder.write(
        "OspSystemStructure.xml",
        format!(
            r#"<OspSystemStructure xmlns="http://opensimulationplatform.com/MSMI/OSPSystemStructure" version="0.1">
            <StartTime>1</StartTime><EndTime>3</EndTime><BaseStepSize>0.5</BaseStepSize>
            <Simulators>{}{}<Simulator name="c" source="{}" stepSize="0.51"/></Simulators>
            <Functions>{functions}</Functions><Connections>{connections}</Connections></OspSystemStructure>"#,
            given("a", 3),
            given("b", 5),
            if cfg!(unix) { "proxyfmu://localhost?file=p.fmu" } else { "p.fmu" },
        ),
    );
    folder
}

/// An end is a simulator or a function, and a name. The functions' names start with `f`.
fn connection(kind: &str, ends: [&str; 2]) -> String {
    let group = if kind.contains("Group") { "Group" } else { "" };
    let ends = ends.map(|end| match end.split_once('.').unwrap() {
        (function, name) if function.starts_with('f') => {
            format!(r#"<Signal{group} function="{function}" name="{name}"/>"#)
        }
        (simulator, name) => format!(r#"<Variable{group} simulator="{simulator}" name="{name}"/>"#),
    });
    format!("<{kind}Connection>{}</{kind}Connection>", ends.concat())
}

/// `c.y` at the end, which is the same from the file, from its folder and from the imported scene.
#[track_caller]
fn result(folder: &Folder) -> f64 {
    folder.run(&["check", "OspSystemStructure.xml"]).succeeded();
    folder.run(&["import", "OspSystemStructure.xml", "--out", "rig.ron"]).succeeded();
    let [file, whole, scene] = ["OspSystemStructure.xml", ".", "rig.ron"]
        .map(|path| folder.run(&["run", path, "--set", r#"record=["c.y"]"#]).succeeded().rows());
    assert!(file == whole && file == scene && file.len() == 5 && file[4][0] == 3.0);
    file[4][1]
}

#[test]
fn variables_and_groups_are_connected_by_their_causalities() {
    assert_eq!(result(&system("", &connection("Variable", ["c.u", "a.y"]))), 3.0);
    assert_eq!(result(&system("", &connection("VariableGroup", ["b.out", "c.in"]))), 5.0);
    // The gain is a tunable parameter, which shows after a step. It has the value of `a.x` in the middle of the last one,
    // which is 0.25 s long, as the probe recommends.
    assert_eq!(result(&system("", &connection("VariableGroup", ["a.gives", "c.takes"]))), 3.0 * 5.625);
    assert_eq!(system("", "").run(&["import", "."]).succeeded().out.contains("own_process: true"), cfg!(unix));
}

#[test]
fn its_functions() {
    let signals = |kind, list: &[[&str; 2]]| list.iter().map(|&ends| connection(kind, ends)).collect::<String>();
    let linear = signals("Signal", &[["a.y", "f.in"], ["f.out", "c.u"]]);
    assert_eq!(result(&system(r#"<LinearTransformation name="f" factor="2" offset="-0.5"/>"#, &linear)), 5.5);
    let sum = signals("Signal", &[["a.y", "f.in[0]"], ["f.in[1]", "b.y"], ["f.out", "c.u"]]);
    assert_eq!(result(&system(r#"<Sum name="f" inputCount="2"/>"#, &sum)), 8.0);
    let vectors = signals("SignalGroup", &[["a.gives", "f.in[0]"], ["b.gives", "f.in[1]"], ["f.out", "c.takes"]]);
    assert_eq!(result(&system(r#"<VectorSum name="f" inputCount="2" dimension="2"/>"#, &vectors)), 8.0 * 15.0);
}

#[test]
fn what_is_wrong_is_refused_with_its_place() {
    for (connections, says) in [
        (connection("Variable", ["a.y", "d.u"]), "there is no simulator `d`"),
        (connection("Variable", ["a.y", "c.gian"]), "did you mean `gain`"),
        (connection("Variable", ["a.y", "c.x"]), "both give a value"),
        (connection("Variable", ["a.y", "c.u"]).repeat(2), "`c.u` is connected twice"),
        (connection("VariableGroup", ["a.prot", "c.mirror"]), "did you mean `port`"),
        (connection("VariableGroup", ["a.out", "c.takes"]), "one group has 1 variables, and the other 2"),
        (connection("Signal", ["a.y", "f.in[2]"]), "has no signal `in[2]`"),
    ] {
        system(r#"<Sum name="f" inputCount="2"/>"#, &connections)
            .run(&["run", "."])
            .assert_ended(2, &["OspSystemStructure.xml:4:", says]);
    }
    let remote = system("", "");
    remote.write(
        "far.xml",
        remote.read("OspSystemStructure.xml").replacen("p.fmu", "proxyfmu://elsewhere:9090?file=p.fmu", 1),
    );
    remote.run(&["check", "far.xml"]).assert_ended(2, &["only a relative path"]);
}

#[cfg(unix)]
#[test]
fn a_source_may_be_absolute() {
    for prefix in ["", "file://", "proxyfmu://localhost?file=file://"] {
        let folder = system("", &connection("Variable", ["c.u", "a.y"]));
        let path = folder.0.path().join("p.fmu").to_str().unwrap().replace('%', "%25").replace(' ', "%20");
        folder.write(
            "OspSystemStructure.xml",
            folder.read("OspSystemStructure.xml").replacen("p.fmu", &format!("{prefix}{path}"), 1),
        );
        assert_eq!(result(&folder), 3.0);
    }
}

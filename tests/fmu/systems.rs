//! SSP systems of the probe, whose `y` is `gain · u` in metres, and whose `x` starts at `x0` and has the rate `u`.

use super::probe::*;
use crate::harness::*;

const UNITS: &str = r#"<Units>
    <Unit name="m"><BaseUnit m="1"/></Unit> <Unit name="span"><BaseUnit m="1" factor="0.25"/></Unit>
    <Unit name="kg"><BaseUnit kg="1"/></Unit>
</Units>"#;

fn document(system: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<SystemStructureDescription xmlns="http://ssp-standard.org/SSP1/SystemStructureDescription" version="1.0" name="rig">
<System name="rig">{system}</System>
{UNITS}<DefaultExperiment startTime="0" stopTime="1"/>
</SystemStructureDescription>"#
    )
}

/// Each is its name, its kind, and perhaps its unit.
fn connectors(list: &str) -> String {
    let connector = |words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        let unit = words.get(2).map(|unit| format!(r#"<Real unit="{unit}"/>"#)).unwrap_or_default();
        format!(r#"<Connector name="{}" kind="{}">{unit}</Connector>"#, words[0], words[1])
    };
    format!("<Connectors>{}</Connectors>", list.split(", ").map(connector).collect::<String>())
}

fn component(name: &str, list: &str, rest: &str) -> String {
    format!(r#"<Component name="{name}" source="resources/a%20probe.fmu">{}{rest}</Component>"#, connectors(list))
}

/// An end with no dot is the system's own connector.
fn connection(from: &str, to: &str, inside: &str) -> String {
    let end = |side, name: &str| match name.split_once('.') {
        Some((element, connector)) => format!(r#"{side}Element="{element}" {side}Connector="{connector}""#),
        None => format!(r#"{side}Connector="{name}""#),
    };
    format!("<Connection {} {}>{inside}</Connection>", end("start", from), end("end", to))
}

/// Each is a name, a value, and perhaps a unit.
fn set(list: &str) -> String {
    let parameter = |words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        let unit = words.get(2).map(|unit| format!(r#"unit="{unit}""#)).unwrap_or_default();
        format!(r#"<Parameter name="{}"><Real value="{}" {unit}/></Parameter>"#, words[0], words[1])
    };
    let parameters: String = list.split(", ").map(parameter).collect();
    format!(r#"<ParameterSet version="1.0" name="set"><Parameters>{parameters}</Parameters>{UNITS}</ParameterSet>"#)
}

fn bindings(lists: &[&str]) -> String {
    let binding =
        |list: &&str| format!("<ParameterBinding><ParameterValues>{}</ParameterValues></ParameterBinding>", set(list));
    format!("<ParameterBindings>{}</ParameterBindings>", lists.iter().map(binding).collect::<String>())
}

/// A folder with the system both unpacked and as `rig.ssp`.
fn package(system: &str, resources: &[(&str, &str)]) -> Folder {
    package_of(&Probe::new(2), system, resources)
}

fn package_of(probe: &Probe, system: &str, resources: &[(&str, &str)]) -> Folder {
    let folder = probe.scene("");
    let fmu = std::fs::read(folder.0.path().join("p.fmu")).unwrap();
    let mut entries = vec![("SystemStructure.ssd", document(system).into_bytes()), ("resources/a probe.fmu", fmu)];
    entries.extend(resources.iter().map(|&(name, text)| (name, text.into())));
    entries.iter().for_each(|(name, bytes)| folder.write(name, bytes));
    folder.zip("rig.ssp", &entries);
    folder
}

/// The header and the last row, which are the same from the archive, from the description, and from the imported scene.
#[track_caller]
fn results(folder: &Folder) -> [String; 2] {
    folder.run(&["check", "rig.ssp"]).succeeded();
    folder.run(&["import", "rig.ssp", "--out", "rig.ron"]).succeeded();
    let [archive, description, scene] = ["rig.ssp", "SystemStructure.ssd", "rig.ron"]
        .map(|file| folder.run(&["run", file, "--set", "clock.step=0.25"]).succeeded().out);
    assert!(archive == description && archive == scene);
    [archive.lines().next(), archive.lines().last()].map(|line| line.unwrap().into())
}

fn pair(from: &str, to: &str, connections: &str) -> String {
    let (a, b) = (component("a", from, &bindings(&["u 3"])), component("b", to, ""));
    format!("<Elements>{a}{b}</Elements><Connections>{connections}</Connections>")
}

#[test]
fn a_connection_converts_units_and_then_transforms() {
    let linear = r#"<LinearTransformation factor="2" offset="-1"/>"#;
    let kept =
        connection("a.y", "b.u", linear).replace("<Connection ", r#"<Connection suppressUnitConversion="true" "#);
    let cases = [
        ("y output", "u input", connection("a.y", "b.u", ""), 3.0),
        ("y output", "u input", connection("b.u", "a.y", linear), 5.0),
        ("y output span", "u input m", connection("a.y", "b.u", linear), 0.5),
        ("y output m", "u input span", connection("a.y", "b.u", ""), 12.0),
        ("y output span", "u input kg", kept, 5.0),
    ];
    for (from, to, connection, expected) in cases {
        let folder = package(&pair(from, &format!("{to}, x output"), &connection), &[]);
        assert_eq!(results(&folder), ["time,a.y,b.x".into(), format!("1,3,{expected}")], "{from} to {to}");
    }
}

#[test]
fn values_pass_through_nested_systems_whether_inline_or_in_a_file() {
    let doubling = r#"<LinearTransformation factor="2"/>"#;
    let inner = format!(
        "{}<Elements>{}</Elements><Connections>{}{}</Connections>",
        connectors("in input span, out output"),
        component("c", "u input, y output", &bindings(&["gain 5"])),
        connection("in", "c.u", doubling),
        connection("c.y", "out", ""),
    );
    let outside = r#"<Component name="sub" source="inner.ssd" type="application/x-ssp-definition"/>"#;
    for sub in [&format!(r#"<System name="sub">{inner}</System>"#), outside] {
        let system = format!(
            "{}<Elements>{}{sub}</Elements><Connections>{}{}</Connections>",
            connectors("result output span"),
            component("a", "y output", &bindings(&["u 3"])),
            connection("a.y", "sub.in", doubling),
            connection("sub.out", "result", ""),
        );
        let folder = package(&system, &[("inner.ssd", &document(&inner))]);
        assert_eq!(results(&folder), ["time,result.value,a.y,sub-c.y", "1,240,3,60"]);
    }
}

#[test]
fn a_later_binding_overrules_an_earlier_and_an_outer_one_an_inner() {
    let own = bindings(&["x0 1, gain 1, u 1", "gain 2, u 2"]);
    let [a, b] = ["a", "b"].map(|name| component(name, "x output, y output", &own));
    let inner = format!(r#"<System name="sub">{}<Elements>{b}</Elements></System>"#, bindings(&["b.u 3, b.x0 3"]));
    let system = format!("{}<Elements>{a}{inner}</Elements>", bindings(&["sub.b.x0 40, a.u 20 span"]));
    assert_eq!(results(&package(&system, &[])), ["time,a.x,a.y,sub-b.x,sub-b.y", "1,6,10,43,6"]);
}

#[test]
fn a_set_in_a_file_is_prefixed_mapped_and_transformed() {
    let mapping = r#"<ParameterMapping version="1.0">
        <MappingEntry source="site.height" target="a.x0"><LinearTransformation factor="10" offset="1"/></MappingEntry>
        <MappingEntry source="site.height" target="b.x0"/>
    </ParameterMapping>"#;
    let system = format!(
        r#"<ParameterBindings>
            <ParameterBinding source="resources/site.ssv" prefix="site."><ParameterMapping source="resources/site.ssm"/></ParameterBinding>
            <ParameterBinding source="resources/b.ssv" prefix="b."/>
        </ParameterBindings><Elements>{}{}</Elements>"#,
        component("a", "x output", ""),
        component("b", "x output", ""),
    );
    let (site, own) = (set("height 4, unmapped 9"), set("u 0.5, gian 2"));
    let folder =
        package(&system, &[("resources/site.ssv", &site), ("resources/site.ssm", mapping), ("resources/b.ssv", &own)]);
    assert_eq!(results(&folder)[1], "1,41,4.5");
    folder.run(&["run", "rig.ssp"]).assert_ended(0, &["warning", "`b.gian`"]);
}

#[test]
fn a_system_s_parameter_reaches_what_it_is_connected_to() {
    let system = format!(
        "{}{}<Elements>{}</Elements><Connections>{}{}</Connections>",
        connectors("start parameter, push input span"),
        bindings(&["start 7, push 8"]),
        component("a", "x0 parameter, u input, x output", &bindings(&["x0 1"])),
        connection("start", "a.x0", ""),
        connection("push", "a.u", ""),
    );
    assert_eq!(results(&package(&system, &[])), ["time,a.x", "1,9"]);
}

#[test]
fn integers_and_flags_are_mapped() {
    let table = |kind: &str, source: &str, target: &str| {
        format!(
            r#"<{kind}MappingTransformation><MapEntry source="{source}" target="{target}"/></{kind}MappingTransformation>"#
        )
    };
    let connections = connection("a.i32_echo", "b.i32", &table("Integer", "0", "42"))
        + &connection("a.flag_echo", "b.flag", &table("Boolean", "false", "true"));
    let outputs = "i32_echo output, flag_echo output";
    let system = pair(outputs, &format!("i32 input, flag input, {outputs}"), &connections);
    assert_eq!(results(&package(&system, &[]))[1], "1,0,0,42,1");
}

#[test]
fn enumerations_are_mapped_by_name_and_none_of_their_items_is_lost() {
    let other = r#"<SimpleType name="Pace"><Enumeration><Item name="slow" value="2"/><Item name="fast" value="7"/></Enumeration></SimpleType>"#;
    let probe = Probe::new(2)
        .changed("</TypeDefinitions>", &format!("{other}</TypeDefinitions>"))
        .changed(r#"<Integer start="0"/>"#, r#"<Enumeration declaredType="Pace" start="2"/>"#);
    let folder = |entries: &[(&str, &str)]| {
        let entries: String =
            entries.iter().map(|(from, to)| format!(r#"<MapEntry source="{from}" target="{to}"/>"#)).collect();
        let table = format!("<EnumerationMappingTransformation>{entries}</EnumerationMappingTransformation>");
        let system =
            pair("gear_echo output", "i32 input, i32_echo output", &connection("a.gear_echo", "b.i32", &table));
        package_of(
            &probe,
            &system.replace(r#"name="u"><Real value="3""#, r#"name="i32"><Enumeration value="slow""#),
            &[],
        )
    };
    assert_eq!(results(&folder(&[("low", "slow"), ("mid", "fast"), ("high", "fast")]))[1], "1,2,7");
    assert_eq!(results(&folder(&[("low", "slow"), ("high", "fast")]))[1], "1,2,2");
    folder(&[("low", "slow")]).run(&["check", "rig.ssp"]).assert_ended(2, &["`high` is not mapped"]);
}

#[test]
fn a_connector_s_dimensions_are_those_of_its_variable() {
    let check = |name: &str, dimensions: &str| {
        let connector = format!(r#"<Connector name="{name}" kind="input">{dimensions}</Connector></Connectors>"#);
        let component = component("a", "x output", &bindings(&["length 3"])).replace("</Connectors>", &connector);
        package_of(&Probe::new(3), &format!("<Elements>{component}</Elements>"), &[]).run(&["check", "rig.ssp"])
    };
    check("pair", r#"<Dimension size="2"/>"#).succeeded();
    check("vector", r#"<Dimension size="3"/>"#).succeeded();
    check("vector", r#"<Dimension sizeConnector="length"/>"#).succeeded();
    check("vector", r#"<Dimension size="2"/>"#)
        .assert_ended(2, &["`a.vector` has the dimensions [2], but its variable [3]"]);
    check("u", "<Dimension/>").assert_ended(2, &["[?], but its variable []"]);
}

#[test]
fn a_unit_that_overrules_the_variable_s_gets_a_warning() {
    for (unit, warns) in [("m", false), ("span", true)] {
        let folder = package(&pair(&format!("y output {unit}"), "u input", ""), &[]);
        let err = folder.run(&["run", "rig.ssp"]).succeeded().err;
        assert_eq!(err.contains("`a.y` is in") && err.contains("its variable in m"), warns, "{err}");
    }
}

#[test]
fn annotations_give_the_steps_and_one_that_a_solver_cannot_keep_gets_a_warning() {
    let annotation =
        |inside: &str| format!(r#"<Annotations><Annotation type="tool">{inside}</Annotation></Annotations>"#);
    let probe = Probe::new(3).with(r#"fixedInternalStepSize="0.1""#);
    for master in [r#"<FixedStepAlgorithm baseStepSize="0.5"/>"#, r#"<FixedStepMaster stepSize="0.5"/>"#] {
        let a = component("a", "last_step local", &annotation(r#"<StepSizeHint value="0.25"/>"#));
        let system = format!("<Elements>{a}{}</Elements>{}", component("b", "x output", ""), annotation(master));
        let outcome = package_of(&probe, &system, &[])
            .run(&["run", "rig.ssp", "--set", r#"record=["a.last_step", "b.last_step"]"#])
            .succeeded();
        assert_eq!(outcome.rows()[1..], [[0.5, 0.25, 0.5], [1.0, 0.25, 0.5]]);
        assert!(outcome.err.contains("`a` gets steps of 0.25 s") && !outcome.err.contains("`b`"), "{}", outcome.err);
    }
}

#[test]
fn a_package_may_lie_in_another_and_hold_the_set_that_is_bound_to_it() {
    let inner = format!("<Elements>{}</Elements>", component("c", "y output", ""));
    let folder = package(&inner, &[("resources/own.ssv", &set("c.u 6"))]);
    let outer = r#"<Elements><Component name="sub" source="rig.ssp" type="application/x-ssp-package">
        <ParameterBindings><ParameterBinding source="resources/own.ssv" sourceBase="component"/></ParameterBindings>
    </Component></Elements>"#;
    let nested = std::fs::read(folder.0.path().join("rig.ssp")).unwrap();
    folder.zip("outer.ssp", &[("SystemStructure.ssd", document(outer).into_bytes()), ("rig.ssp", nested)]);
    assert_follow(&folder.run(&["run", "outer.ssp"]).succeeded().rows(), 0.0, |_| [6.0]);
}

#[test]
fn what_is_wrong_or_not_supported_is_refused_by_name() {
    let system = pair("y output m, x output", "u input m, i32 input", &connection("a.y", "b.u", ""));
    let source = r#"source="resources/a%20probe.fmu""#;
    let changes = [
        ("<Elements>", "<SignalDictionaries/><Elements>", "ssd:3: `SignalDictionaries` in a `System` is not supported"),
        ("<Elements>", "<Elements><SignalDictionaryReference/>", "`SignalDictionaryReference`"),
        (source, r#"source="file:///probe.fmu""#, "only a relative path"),
        (source, r#"source="resources/gone.fmu""#, "gone.fmu"),
        (source, r#"source="m.mo" type="text/x-modelica""#, "is of the type text/x-modelica"),
        (source, r#"source="SystemStructure.ssd" type="application/x-ssp-definition""#, "includes itself"),
        (source, "", "has no source"),
        (r#"name="b""#, r#"name="b" implementation="ModelExchange""#, "it is not for model exchange"),
        (r#"name="b""#, r#"name="b" implementation="ScheduledExecution""#, "ScheduledExecution"),
        (r#"name="b""#, r#"name="a""#, "`a` is used twice"),
        (r#"kind="input""#, r#"kind="inout""#, "`inout`, which is not supported"),
        (r#"name="x""#, r#"name="gian""#, "did you mean `gain`"),
        (r#"<Real unit="m"/>"#, "<Boolean/>", "is of the type Boolean, but its variable of Float64"),
        (r#"<Real unit="m"/>"#, "<Clock/>", "`Clock`"),
        (r#"<Real unit="m"/>"#, r#"<Real unit="kg"/>"#, "dimensions differ"),
        (r#"endConnector="u""#, r#"endConnector="u" endIndices="1""#, "`endIndices` is not supported"),
        (r#"endConnector="u""#, r#"endConnector="i32""#, "from Float64 to Int32"),
        (r#"endElement="b" endConnector="u""#, r#"endElement="a" endConnector="x""#, "both give a value"),
        (r#"endElement="b""#, r#"endElement="c""#, "no element `c`"),
        ("</Connections>", &(connection("a.x", "b.u", "") + "</Connections>"), "connected to both"),
        (r#"<Real value="3""#, r#"<Boolean value="1""#, "`u`: it is of the type Boolean, but its variable of Float64"),
        (r#"name="u"><Real"#, r#"name="text"><Real"#, "`text`: it is of the type Real, but its variable of String"),
        (r#"value="3""#, r#"value="three""#, "`three` is not of type Float64"),
    ];
    for (old, new, says) in changes {
        assert!(system.contains(old), "{old}");
        let folder = package(&system.replacen(old, new, 1), &[]);
        ["check", "run", "import"].iter().for_each(|verb| folder.run(&[verb, "rig.ssp"]).assert_ended(2, &[says]));
    }
}

#[test]
fn a_run_overwrites_no_file_that_a_description_refers_to() {
    let binding = r#"<ParameterBindings>
        <ParameterBinding source="own.ssv"><ParameterMapping source="own.ssm"/></ParameterBinding>
    </ParameterBindings>"#;
    let mapping = r#"<ParameterMapping version="1.0"><MappingEntry source="v" target="u"/></ParameterMapping>"#;
    let inner = format!("<Elements>{}</Elements>", component("c", "x output", binding));
    let folder = package(&inner, &[("own.ssv", &set("v 6")), ("own.ssm", mapping)]);
    let outer = r#"<Elements>
        <Component name="loose" source="SystemStructure.ssd" type="application/x-ssp-definition"/>
        <Component name="packed" source="rig.ssp" type="application/x-ssp-package"/>
    </Elements>"#;
    folder.write("outer.ssd", document(outer));
    for file in ["own.ssv", "own.ssm", "SystemStructure.ssd", "rig.ssp"] {
        folder.run(&["run", "outer.ssd", "--out", file]).assert_ended(2, &[file, "an input of the run"]);
    }
    folder.run(&["run", "outer.ssd", "--out", "rows.csv"]).succeeded();
}

#[test]
fn an_import_overwrites_nothing() {
    let folder = package(&pair("y output", "u input", ""), &[]);
    folder.run(&["import", "rig.ssp", "--out", "scene.ron"]).assert_ended(2, &["remove it first"]);
    assert_eq!(folder.read("scene.ron"), "Scene()");
}

#[test]
fn a_value_may_pass_through_a_system_with_no_fmu_on_its_way() {
    let (ends, through) = (connectors("i input m, o output span"), connection("i", "o", ""));
    let system = format!("{ends}{}{}", bindings(&["i 4"]), pair("y output", "u input", &through));
    assert_eq!(results(&package(&system, &[])), ["time,o.value,a.y", "1,16,3"]);
}

#[test]
fn a_component_that_refers_to_a_system_has_only_that_one_s_connectors() {
    let inner = document(&connectors("in input"));
    for (list, says) in
        [("in output", "`n.in` is not an output"), ("other input", "`n.other`"), ("in inout", "`inout`")]
    {
        let source = r#"source="inner.ssd" type="application/x-ssp-definition""#;
        let system = format!(r#"<Elements><Component name="n" {source}>{}</Component></Elements>"#, connectors(list));
        package(&system, &[("inner.ssd", &inner)]).run(&["check", "rig.ssp"]).assert_ended(2, &[says]);
    }
}

/// The system's parameter `p`, in this unit, is bound to this value and connected to `a.u`.
fn through_a_connector(connector: &str, value: &str) -> String {
    let (own, a) = (connectors(format!("p parameter {connector}").trim()), component("a", "u input, y output", ""));
    format!(
        "{own}{}<Elements>{a}</Elements><Connections>{}</Connections>",
        bindings(&[&format!("p {value}")]),
        connection("p", "a.u", "")
    )
}

#[test]
fn a_value_keeps_its_unit_through_a_connector_that_has_none() {
    assert_eq!(results(&package(&through_a_connector("", "250 mm"), &[]))[1], "1,0.25");
}

#[test]
fn a_difference_of_temperatures_gets_no_offset_on_its_way() {
    let probe = Probe::new(2).changed(r#"unit="m" start"#, r#"unit="degC" relativeQuantity="true" start"#);
    let [_, row] = results(&package_of(&probe, &through_a_connector("degC", "18 degF"), &[]));
    assert!((row[2..].parse::<f64>().unwrap() - 10.0).abs() < 1e-12, "{row}");
}

#[test]
fn hertz_is_not_taken_for_radians_a_second() {
    let units =
        r#"<Units><Unit name="Hz"><BaseUnit s="-1"/></Unit><Unit name="rad/s"><BaseUnit s="-1" rad="1"/></Unit>"#;
    let folder = package(&pair("y output Hz", "u input rad/s", &connection("a.y", "b.u", "")), &[]);
    folder.write("SystemStructure.ssd", folder.read("SystemStructure.ssd").replace("<Units>", units));
    folder.run(&["run", "SystemStructure.ssd"]).assert_ended(2, &["Hz cannot be converted to rad/s"]);
}

#[test]
fn what_tools_write_beside_the_standard_does_not_stop_a_system() {
    let linked = |from: &str, to: &str| {
        pair(&format!("y output {from}"), &format!("u input {to}, y output"), &connection("a.y", "b.u", ""))
    };
    let annotated =
        linked("m", "m") + r#"<Annotations><Annotation type="a"><tool:Note tool:size="2"/></Annotation></Annotations>"#;
    let computed = linked("m", "m") + &bindings(&["a.y 7"]);
    for (system, row, says) in [
        (linked("-", "m"), "1,3,3", ""),
        (linked("[m]", "mm"), "1,3,3000", ""),
        (linked("cubit", "m"), "1,3,3", "nothing says how cubit converts to m"),
        (annotated, "1,3,3", ""),
        (computed, "1,3,3", "the value for `a.y` is ignored"),
    ] {
        let folder = package(&system, &[]);
        assert_eq!(results(&folder)[1], row, "{system}");
        folder.run(&["run", "rig.ssp"]).assert_ended(0, &[says]);
    }
}

#[test]
fn items_whose_names_are_numbers_are_told_from_their_numbers() {
    let probe = Probe::new(2)
        .changed(r#""low" value="1""#, r#""2" value="1""#)
        .changed(r#""mid" value="2""#, r#""1" value="2""#)
        .changed(r#"<Integer start="0"/>"#, r#"<Enumeration declaredType="Gear" start="1"/>"#);
    let rows = |params: &str| {
        probe.rows(&format!(
            r#"clock: (stop: 1, step: 1), agents: {{"p": Fmu(file: "p.fmu", params: {{{params}}})}}, record: ["p.i32"]"#
        ))
    };
    assert_eq!(["", r#""i32": 1"#, r#""i32": "1""#].map(|params| rows(params)[1][1]), [1.0, 1.0, 2.0]);
    for (kind, value, row) in [("Integer", "1", "1,1,5"), ("Enumeration", "2", "1,1,5"), ("Enumeration", "1", "1,1,1")]
    {
        let table = format!(
            r#"<{kind}MappingTransformation><MapEntry source="{value}" target="5"/></{kind}MappingTransformation>"#
        );
        let (a, b) = (
            component("a", "gear_echo output", &bindings(&["i32 1"])),
            component("b", "i32 input, i32_echo output", ""),
        );
        let system = format!(
            "<Elements>{a}{b}</Elements><Connections>{}</Connections>",
            connection("a.gear_echo", "b.i32", &table)
        );
        assert_eq!(results(&package_of(&probe, &system, &[]))[1], row, "{kind} {value}");
    }
}

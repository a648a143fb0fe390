//! FMUs' descriptions.

use crate::harness::*;

const TANK: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="Tank" guid="{1}" description="Water &amp; a drain">
  <CoSimulation modelIdentifier="tank" canGetAndSetFMUstate="1" canInterpolateInputs="true" vendorFlag="yes"/>
  <TypeDefinitions><SimpleType name="Height"><Real unit="m"/></SimpleType></TypeDefinitions>
  <DefaultExperiment stopTime="3" stepSize="1e-2" tolerance="0"/>
  <ModelVariables>
    <ScalarVariable name="label" valueReference="0" causality="parameter"><String start="a b"/></ScalarVariable>
    <ScalarVariable name="inflow" valueReference="0" causality="input"><Real start="0" unit="m3/s"/></ScalarVariable>
    <ScalarVariable name="open" valueReference="0" causality="input"><Boolean start="true"/></ScalarVariable>
    <ScalarVariable name="level" valueReference="1" causality="output" description="from&#10;the floor">
      <Annotations/><Real declaredType="Height"/>
    </ScalarVariable>
    <ScalarVariable name="outflow" valueReference="2" causality="output"><Real/></ScalarVariable>
    <ScalarVariable name="alarms" valueReference="0" causality="output"><Integer/></ScalarVariable>
  </ModelVariables>
  <ModelStructure><Outputs>
    <Unknown index="4" dependencies=""/><Unknown index="5" dependencies="3 4"/><Unknown index="6"/>
  </Outputs></ModelStructure>
</fmiModelDescription>"#;

const MIXER: &str = r#"<fmiModelDescription fmiVersion="3.0" modelName="Mixer" instantiationToken="1">
  <CoSimulation modelIdentifier="mixer" canHandleVariableCommunicationStepSize="true" hasEventMode="true"
    canGetAndSetFMUState="true" canSerializeFMUState="true"/>
  <TypeDefinitions><Float32Type name="Volts" unit="V"/></TypeDefinitions>
  <ModelVariables>
    <Float64 name="gains" valueReference="9" causality="parameter" variability="tunable" start="1 2 3 4">
      <Dimension start="2"/><Dimension valueReference="7"/>
    </Float64>
    <UInt64 name="n" valueReference="7" causality="structuralParameter" start="2"/>
    <Binary name="key" valueReference="5" causality="input"><Start value="00ff"/></Binary>
    <Float32 name="u" valueReference="3" causality="input" declaredType="Volts" start="0"><Alias name="v"/></Float32>
    <Int8 name="y" valueReference="1" causality="output"/>
  </ModelVariables>
  <ModelStructure><Output valueReference="1" dependencies="3 9"/></ModelStructure>
</fmiModelDescription>"#;

/// What `spam agents` says of an archive with these entries.
fn described(entries: &[(&str, &[u8])]) -> Outcome {
    let folder = Folder::with("");
    folder.zip("a.fmu", entries);
    folder.run(&["agents", "a.fmu"])
}

fn of(xml: impl AsRef<[u8]>) -> Outcome {
    described(&[("modelDescription.xml", xml.as_ref())])
}

/// With single spaces between the cells.
fn lines(outcome: Outcome) -> Vec<String> {
    let out = outcome.succeeded().out;
    out.lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .filter(|line| !line.is_empty())
        .collect()
}

#[test]
fn an_fmi_2_description_is_listed_with_its_declared_types_and_its_dependencies() {
    let expected = [
        "Tank",
        "An FMU for co-simulation, of FMI 2.",
        "Water & a drain",
        "Default experiment",
        "stop 3.0",
        "step 0.01",
        "Parameters",
        "label String fixed a b",
        "Inputs",
        "inflow Float64 continuous 0 m3/s",
        "open Boolean discrete true",
        "Outputs",
        "level Float64 continuous m from the floor",
        "outflow Float64 continuous follows open",
        "alarms Int32 discrete follows inflow, open",
        "Capabilities",
        "steps of one size only",
        "gets and sets its state",
        "takes derivatives of its inputs",
        "It cannot run here: it has no binaries at all.",
    ];
    assert_eq!(lines(of(TANK)), expected);
}

#[test]
fn an_fmi_3_description_is_listed_with_its_arrays_and_aliases() {
    let expected = [
        "Parameters",
        "gains Float64[2][n] tunable 1 2 3 4",
        "n UInt64 fixed 2",
        "Inputs",
        "key Binary discrete 00ff",
        "u = v Float32 continuous 0 V",
        "Outputs",
        "y Int8 discrete follows u, gains",
        "Capabilities",
        "steps of any size",
        "gets and sets its state",
        "serialises its state",
        "event mode",
    ];
    assert_eq!(lines(of(MIXER))[2..15], expected);
}

#[test]
fn a_description_reads_alike_in_any_encoding_and_from_a_folder() {
    let text = TANK.replace("Water", "Wäßer");
    let expected = lines(of(&text));
    let latin: Vec<_> = text.replace("UTF-8", "ISO-8859-1").chars().map(|letter| letter as u8).collect();
    let wide =
        format!("\u{feff}{}", text.replace("UTF-8", "UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin, wide, format!("\u{feff}{}", text.replace('\n', "\r\n")).into()] {
        assert_eq!(lines(of(bytes)), expected);
    }
    let folder = Folder::with("");
    folder.write("modelDescription.xml", &text);
    assert_eq!(lines(Outcome::of(spam(&["agents"]).arg(folder.0.path()))), expected);
    assert_eq!(expected[2], "Wäßer & a drain");
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_binary_for_this_platform_is_looked_for_and_never_loaded() {
    let cases = [
        (&["binaries/linux64/tank.so", "binaries\\win64\\tank.dll"][..], "It has binaries for linux64, win64."),
        (&["./binaries/x86_64-linux/tank.so"], "It has binaries for x86_64-linux."),
        (
            &["binaries/win64/tank.dll", "binaries/darwin64/tank.dylib"],
            "for x86_64-linux, but only for darwin64, win64.",
        ),
        (&["binaries/linux64/other.so"], "it has no `binaries/linux64/tank.so`."),
    ];
    for (binaries, says) in cases {
        let binaries = binaries.iter().map(|&name| (name, &b"no code"[..]));
        let entries: Vec<_> = binaries.chain([("modelDescription.xml", TANK.as_bytes())]).collect();
        assert!(lines(described(&entries)).last().unwrap().ends_with(says), "{says}");
    }
}

#[test]
fn a_bad_fmu_is_refused_with_its_cause() {
    let changes = [
        (["<CoSimulation", "<ScheduledExecution"], "only for scheduled execution"),
        (["fmiVersion=\"2.0\"", "fmiVersion=\"4.0\""], "xml:2: it is of FMI 4.0"),
        (["\"tank\"", "\"../tank\""], "xml:3: `modelIdentifier` cannot be `../tank`"),
        (["state=\"1\"", "state=\"yes\""], "xml:3: `canGetAndSetFMUstate` cannot be `yes`"),
        (["\"1e-2\"", "\"0,01\""], "xml:5: `stepSize` cannot be `0,01`"),
        (["\"open\"", "\"inflow\""], "xml:9: the name `inflow` is used twice"),
        (["<Integer/>", "<Complex/>"], "xml:14: the variable `alarms` has no known type"),
        ([" valueReference=\"2\"", ""], "xml:13: `ScalarVariable` has no `valueReference`"),
        (["\"3 4\"", "\"3 7\""], "xml:17: `dependencies` names the variable 7"),
        (["</ModelVariables>", ""], "xml:19:"),
    ];
    for ([old, new], says) in changes {
        of(TANK.replacen(old, new, 1)).assert_ended(2, &["a.fmu: ", says]);
    }
    described(&[("readme.txt", b"")]).assert_ended(2, &["it has no modelDescription.xml"]);
    described(&[("tank/modelDescription.xml", TANK.as_bytes())]).assert_ended(2, &["zip what is in that folder"]);
    let folder = Folder::with("");
    folder.write("a.fmu", TANK);
    for (file, says) in [("a.fmu", "not a zip archive"), ("b.fmu", "b.fmu: ")] {
        folder.run(&["agents", file]).assert_ended(2, &[says]);
    }
}

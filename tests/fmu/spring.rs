//! The FMU of `spring.h`, with its description in each standard.

use std::sync::OnceLock;

use super::make;
use crate::harness::*;

/// In the order of their references: a name, a causality, a variability, a start value, and the input that it follows.
const VARIABLES: [[&str; 5]; 23] = [
    ["time", "independent", "continuous", "", ""],
    ["x", "output", "continuous", "", ""],
    ["v", "output", "continuous", "", ""],
    ["der(x)", "local", "continuous", "", ""],
    ["der(v)", "local", "continuous", "", ""],
    ["u", "input", "continuous", "0", ""],
    ["x0", "input", "continuous", "1", ""],
    ["level", "input", "discrete", "0", ""],
    ["k", "parameter", "fixed", "1", ""],
    ["g", "parameter", "fixed", "0", ""],
    ["floor", "parameter", "fixed", "-1e9", ""],
    ["period", "parameter", "fixed", "0", ""],
    ["wrap", "parameter", "fixed", "1e9", ""],
    ["stop_at", "parameter", "fixed", "1e9", ""],
    ["quirk", "parameter", "fixed", "0", ""],
    ["quirk_at", "parameter", "fixed", "0", ""],
    ["ticks", "output", "discrete", "", ""],
    ["clipped", "output", "continuous", "", "u"],
    ["latched", "output", "discrete", "", "level"],
    ["inverse", "output", "continuous", "", "u"],
    ["directions", "local", "discrete", "", ""],
    ["height", "local", "continuous", "", ""],
    ["excess", "local", "continuous", "", ""],
];

const CLOCKS: &str = r#"
    <Clock name="sample" valueReference="100" causality="input" intervalVariability="constant" intervalDecimal="0.3" shiftDecimal="0.1"/>
    <Clock name="half" valueReference="101" causality="output" intervalVariability="triggered"/>
    <Clock name="trigger" valueReference="102" causality="input" intervalVariability="triggered"/>
    <Clock name="alarm" valueReference="103" causality="input" intervalVariability="countdown"/>
    <Float64 name="probed" valueReference="104" causality="input" variability="discrete" start="0" clocks="100"/>
    <Float64 name="held" valueReference="105" causality="output" variability="discrete" clocks="100"/>
    <Float64 name="triggers" valueReference="106" causality="output" variability="discrete" clocks="102"/>
    <Float64 name="alarms" valueReference="107" causality="output" variability="discrete" clocks="103"/>
</ModelVariables>"#;

/// The values of its parameter `quirk`.
#[derive(Clone, Copy)]
pub(crate) enum Quirk {
    Exits = 1,
    Crashes,
    Prints,
    Hangs,
    IsFatal,
    HasNoLicence,
    HasStaticSpace,
    GivesNanSlopes,
    RefusesSlopes,
    MisreadsFinality,
    ForgetsNothing,
}

#[derive(Clone)]
pub(crate) struct Spring {
    pub(super) version: usize,
    pub(super) description: String,
}

impl Quirk {
    /// The entries of `params` for it, from this time on.
    pub(crate) fn from(self, time: f64) -> String {
        format!(r#""quirk": {}, "quirk_at": {time}"#, self as u8)
    }
}

impl Spring {
    /// It has only this `interface`.
    pub(crate) fn new(version: usize, interface: &str) -> Self {
        let description = if version == 1 { first_description(interface) } else { description(version, interface) };
        Self { version, description }
    }

    pub(super) fn models() -> [Self; 3] {
        [1, 2, 3].map(|version| Self::new(version, "ModelExchange"))
    }

    pub(super) fn slaves() -> [Self; 3] {
        [1, 2, 3].map(|version| Self::new(version, "CoSimulation"))
    }

    #[track_caller]
    pub(crate) fn changed(self, old: &str, new: &str) -> Self {
        assert!(self.description.contains(old));
        Self { description: self.description.replace(old, new), ..self }
    }

    pub(super) fn with_clocks(self) -> Self {
        self.changed("</ModelVariables>", CLOCKS)
    }

    pub(crate) fn entries(&self) -> Vec<(String, Vec<u8>)> {
        static CODE: [OnceLock<Vec<u8>>; 3] = [const { OnceLock::new() }; 3];
        let compile = || make::compile(&[self.source(), "-lm".into()], tempfile::tempdir().unwrap().path()).unwrap();
        let code = CODE[self.version - 1].get_or_init(compile).clone();
        vec![("modelDescription.xml".into(), self.description.clone().into()), (make::binary("spring"), code)]
    }

    pub(super) fn source(&self) -> std::path::PathBuf {
        root().join(format!("tests/fmu/spring{}.c", self.version))
    }

    /// A folder with it as `s.fmu`, beside a scene that has these fields.
    pub(crate) fn scene(&self, fields: &str) -> Folder {
        println!("FMI {}: {fields}", self.version);
        let folder = Folder::with(format!("Scene({fields})"));
        folder.zip("s.fmu", &self.entries());
        folder
    }

    /// The same for a scene of the one agent `s`.
    pub(crate) fn alone(&self, clock: &str, params: &str, recorded: &[&str]) -> Folder {
        let record: Vec<_> = recorded.iter().map(|name| format!("s.{name}")).collect();
        self.scene(&format!(
            r#"clock: ({clock}), agents: {{"s": Fmu(file: "s.fmu", params: {{{params}}})}}, record: {record:?}"#
        ))
    }
}

fn start_of(start: &str) -> String {
    if start.is_empty() { String::new() } else { format!(r#" start="{start}""#) }
}

fn description(version: usize, interface: &str) -> String {
    let (mut variables, mut outputs) = (String::new(), String::new());
    // FMI 2 knows a variable by its place from 1 on.
    let key = |reference: usize| reference + usize::from(version == 2);
    for (reference, [name, causality, variability, start, follows]) in VARIABLES.into_iter().enumerate() {
        let common = format!(
            r#"name="{name}" valueReference="{reference}" causality="{causality}" variability="{variability}""#
        );
        let own =
            if name.starts_with("der") { format!(r#" derivative="{}""#, key(reference - 2)) } else { start_of(start) };
        let followed =
            VARIABLES.iter().position(|it| it[0] == follows).map(|it| key(it).to_string()).unwrap_or_default();
        let (variable, output) = match version {
            2 => (format!("<ScalarVariable {common}><Real{own}/></ScalarVariable>\n"), "Unknown index"),
            _ => (format!("<Float64 {common}{own}/>\n"), "Output valueReference"),
        };
        variables += &variable;
        outputs.extend(
            (causality == "output").then(|| format!(r#"<{output}="{}" dependencies="{followed}"/>"#, key(reference))),
        );
    }
    let (flags, structure) = match version {
        2 => (
            r#"canGetAndSetFMUstate="true" canSerializeFMUstate="true" providesDirectionalDerivative="true""#,
            format!(
                r#"<Outputs>{outputs}</Outputs><Derivatives><Unknown index="4"/><Unknown index="5"/></Derivatives>"#
            ),
        ),
        _ => (
            r#"canGetAndSetFMUState="true" canSerializeFMUState="true" hasEventMode="true" needsCompletedIntegratorStep="true""#,
            outputs
                + r#"<ContinuousStateDerivative valueReference="3"/><ContinuousStateDerivative valueReference="4"/>
                <EventIndicator valueReference="21"/><EventIndicator valueReference="22"/>"#,
        ),
    };
    format!(
        r#"<fmiModelDescription fmiVersion="{version}.0" modelName="spring" guid="" numberOfEventIndicators="2">
        <{interface} modelIdentifier="spring" canHandleVariableCommunicationStepSize="true" {flags}/>
        <ModelVariables>{variables}</ModelVariables><ModelStructure>{structure}</ModelStructure></fmiModelDescription>"#
    )
}

/// It has `depth` too, which is minus `x`.
fn first_description(interface: &str) -> String {
    let variable = |(reference, [name, causality, variability, start, follows]): (usize, [&str; 5])| {
        let causality = if matches!(causality, "input" | "output") { causality } else { "internal" };
        let follows = if follows.is_empty() { String::new() } else { format!("<Name>{follows}</Name>") };
        format!(
            r#"<ScalarVariable name="{name}" valueReference="{reference}" causality="{causality}" variability="{}">
            <Real{}/><DirectDependency>{follows}</DirectDependency></ScalarVariable>"#,
            variability.replace("fixed", "parameter"),
            start_of(start)
        )
    };
    let slave = r#"<Implementation><CoSimulation_StandAlone><Capabilities canHandleVariableCommunicationStepSize="true"/>
        </CoSimulation_StandAlone></Implementation>"#;
    format!(
        r#"<fmiModelDescription fmiVersion="1.0" modelName="spring" modelIdentifier="spring" guid="" numberOfContinuousStates="2" numberOfEventIndicators="2">
        <ModelVariables>{}<ScalarVariable name="depth" valueReference="1" alias="negatedAlias"><Real/></ScalarVariable></ModelVariables>
        {}</fmiModelDescription>"#,
        VARIABLES.into_iter().enumerate().map(variable).collect::<String>(),
        if interface == "CoSimulation" { slave } else { "" }
    )
}

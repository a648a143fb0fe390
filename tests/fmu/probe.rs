//! The FMU of `probe.h`, and scenes around it.

use std::sync::OnceLock;

use super::make;
use crate::harness::*;

pub(super) const VARIABLE_STEP: &str = r#"canHandleVariableCommunicationStepSize="true""#;
pub(super) const EVENT_MODE: &str = r#"hasEventMode="true""#;

#[derive(Clone)]
pub(crate) struct Probe {
    pub(super) version: usize,
    pub(super) description: String,
}

impl Probe {
    /// It takes steps of any size.
    pub(crate) fn new(version: usize) -> Self {
        let description = if version == 2 { include_str!("probe2.xml") } else { include_str!("probe3.xml") };
        Self { version, description: description.into() }.with(VARIABLE_STEP)
    }

    pub(super) fn both() -> [Self; 2] {
        [2, 3].map(Self::new)
    }

    /// With further capability flags.
    pub(super) fn with(self, flags: &str) -> Self {
        self.changed("<CoSimulation", &format!("<CoSimulation {flags}"))
    }

    #[track_caller]
    pub(crate) fn changed(self, old: &str, new: &str) -> Self {
        assert!(self.description.contains(old));
        Self { description: self.description.replace(old, new), ..self }
    }

    pub(crate) fn rewinding(self) -> Self {
        let state = if self.version == 2 { "state" } else { "State" };
        self.with(&format!(r#"canGetAndSetFMU{state}="true" canSerializeFMU{state}="true""#))
    }

    /// It follows its input inside a step, and gives its outputs' courses.
    pub(super) fn with_courses(self) -> Self {
        match self.version {
            2 => self.with(r#"canInterpolateInputs="true" maxOutputDerivativeOrder="2""#),
            _ => self.with(r#"providesIntermediateUpdate="true""#),
        }
    }

    pub(super) fn entries(&self) -> Vec<(String, Vec<u8>)> {
        static CODE: [OnceLock<Vec<u8>>; 2] = [const { OnceLock::new() }; 2];
        let source = root().join(format!("tests/fmu/probe{}.c", self.version));
        let compile = || make::compile(&[source], tempfile::tempdir().unwrap().path()).unwrap();
        vec![
            ("modelDescription.xml".into(), self.description.clone().into()),
            ("resources/word.txt".into(), "found".into()),
            (make::binary("probe"), CODE[self.version - 2].get_or_init(compile).clone()),
        ]
    }

    /// A folder with it as `p.fmu`, beside a scene that has these fields.
    pub(crate) fn scene(&self, fields: &str) -> Folder {
        let folder = Folder::with(format!("Scene({fields})"));
        folder.zip("p.fmu", &self.entries());
        folder
    }

    #[track_caller]
    pub(super) fn rows(&self, fields: &str) -> Vec<Vec<f64>> {
        self.scene(fields).call("run", &[]).succeeded().rows()
    }

    /// What is called of the agent `p`, each with the number of references or the length of the step.
    #[track_caller]
    pub(super) fn calls(&self, fields: &str) -> Vec<String> {
        let log = self.scene(fields).call("run", &["--set", "p.log=All"]).succeeded().err;
        let calls = log.lines().filter_map(|line| line.strip_prefix("p: info: [calls] "));
        calls.map(|call| call.replace("Float64", "Real").trim_end_matches(" 0").into()).collect()
    }
}

impl Folder {
    pub(crate) fn zip(&self, name: &str, entries: &[(impl AsRef<str>, impl AsRef<[u8]>)]) {
        let entries: Vec<_> = entries.iter().map(|(name, bytes)| (name.as_ref(), bytes.as_ref())).collect();
        make::zip(&self.0.path().join(name), &entries).unwrap();
    }
}

/// Holds each row's columns to a function of its time.
#[track_caller]
pub(super) fn assert_follow<const N: usize>(rows: &[Vec<f64>], tolerance: f64, truth: impl Fn(f64) -> [f64; N]) {
    assert!(rows.len() > 1);
    for row in rows {
        let expected = truth(row[0]);
        let is_close = row[1..].iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance);
        assert!(is_close && row.len() == N + 1, "{row:?} is not {expected:?}");
    }
}

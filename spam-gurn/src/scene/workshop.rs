//! What agents are made with, and what their making leaves behind.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use spam_core::{Graph, Severity, Simulation};

use super::budget::{Budget, DEEPEST, Resource};
use super::{Host, Registry, Scene};
use crate::report::{Remark, Report, Span};
use crate::syntax::{Decoder, Item, join};

/// What a scene shares with those around it.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) budget: &'a Budget,
    /// Their files, the outermost first.
    pub(crate) around: &'a [PathBuf],
}

pub(crate) struct Workshop<'a> {
    pub(crate) decoder: Decoder<'a>,
    pub(crate) hosts: &'a [Host<'a>],
    pub(super) outer: Surroundings<'a>,
    /// Warnings and notes from the making.
    pub(super) remarks: RefCell<Vec<Remark>>,
    /// The inner files' reports that have been passed on. Several hosts of one world have the same to say of it.
    passed_on: RefCell<HashSet<String>>,
    /// By the place of each path: a digest of the file's name and contents.
    pub(super) contents: RefCell<HashMap<Span, u64>>,
    /// A digest of the name of the sub-graph whose agents are being made.
    pub(super) scope: Cell<u64>,
    /// What has been [opened](super::Files::open), with its digest.
    pub(super) opened: RefCell<HashMap<(TypeId, PathBuf), Box<dyn Any>>>,
    #[cfg_attr(not(feature = "zenoh"), expect(dead_code, reason = "no such agent is made"))]
    pub(crate) has_zenoh: Cell<bool>,
}

impl<'a> Workshop<'a> {
    pub(crate) fn new(decoder: Decoder<'a>, outer: Surroundings<'a>, hosts: &'a [Host<'a>]) -> Self {
        let (remarks, passed_on, contents, scope, opened, has_zenoh) = Default::default();
        Self { decoder, hosts, outer, remarks, passed_on, contents, scope, opened, has_zenoh }
    }

    #[cfg(feature = "zenoh")]
    pub(crate) fn is_nested(&self) -> bool {
        !self.outer.around.is_empty()
    }

    /// The names of the hosts on a network.
    pub(crate) fn hosts_on(&self, network: &Item) -> impl Iterator<Item = &String> {
        self.hosts.iter().filter(move |host| host.is_on(network)).map(|host| &host.name)
    }

    /// Makes a file part of the scene's edition. Its folder is no part, so that a project can be moved.
    pub(super) fn note(&self, place: Span, path: &Path, digest: u64) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut contents = self.contents.borrow_mut();
        // In a sub-graph, one place names a file for each use.
        let sum = contents.entry(place).or_default();
        *sum = sum.wrapping_add(join(digest ^ self.scope.get(), name.as_bytes()));
    }

    /// Builds the scene in the `file` that is named at `place`, to run inside this one.
    pub(crate) fn inner_scene(&self, place: Span, file: &str, assignments: &[String]) -> Result<Simulation, Remark> {
        let whole = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let around = [self.outer.around, &[whole(self.decoder.sources[0].name.as_ref())]].concat();
        let path = self.decoder.path(place, file);
        if around.contains(&whole(&path)) {
            return Err(Remark::error(format_args!("{} includes itself", path.display())).at(place));
        }
        if around.len() > DEEPEST {
            return Err(Remark::error(format_args!("scenes may nest {DEEPEST} deep at most")).at(place));
        }
        self.inner_file(place, file, assignments, "scene", |scene| {
            let (simulation, report) =
                scene.nested().assemble(Surroundings { around: &around, ..self.outer }, Graph::read_everything)?;
            let edition = simulation.edition();
            Ok((simulation, edition, report))
        })
    }

    /// Parses the `file` that is named at `place`. Of that, `make` gives something, its digest, and its warnings.
    pub(crate) fn inner_file<T>(
        &self,
        place: Span,
        file: &str,
        assignments: &[String],
        noun: &str,
        make: impl FnOnce(Scene) -> Result<(T, u64, Report), Report>,
    ) -> Result<T, Remark> {
        self.outer.budget.spend(Resource::Includes, 1).map_err(|remark| remark.at(place))?;
        let path = self.decoder.path(place, file);
        let made = Scene::open(&path).and_then(|mut scene| {
            assignments.iter().try_for_each(|assignment| scene.set(assignment))?;
            make(scene)
        });
        let is_new = |report: &Report| self.passed_on.borrow_mut().insert(report.to_string());
        let (made, digest, report) = made.map_err(|report| {
            let remark = Remark::error(format_args!("this {noun} has errors")).at(place);
            if is_new(&report) { remark.because(report) } else { remark }
        })?;
        let severity = [Severity::Warning, Severity::Note].into_iter().find(|&severity| report.count(severity) > 0);
        if let Some(severity) = severity.filter(|_| is_new(&report)) {
            let remark = Remark::error("of the file in here:").at(place).because(report);
            self.remarks.borrow_mut().push(Remark { severity, ..remark });
        }
        self.note(place, &path, digest);
        Ok(made)
    }
}

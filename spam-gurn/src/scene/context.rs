//! The context in which a scene's agents are made, and what it gathers meanwhile.

use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use spam_core::{Constants, Interval, Seed, Severity, Simulation, Time};

use super::budget::{Budget, DEEPEST, Resource};
use super::hosts::Host;
use super::parsed::Scene;
use super::units::OuterUnits;
use crate::report::{Diagnostic, Report, Span};
use crate::syntax::{Decoder, Item, extend_digest};

/// Builds the scenes inside agents. The registry implements it.
/// It is a trait because the registry's kinds depend on this module.
pub(super) trait Assembler {
    fn inner(&self, scene: Scene, outer: Nesting<'_>) -> Result<(Simulation, Report), Report>;
}

/// What a scene shares with the scenes around it.
#[derive(Clone, Copy)]
pub(super) struct Nesting<'a> {
    assembler: &'a dyn Assembler,
    pub(super) budget: &'a Budget,
    /// The files of the scenes around it, the outermost first.
    outer_files: &'a [PathBuf],
    pub(super) units: &'a OuterUnits,
    /// What its actuators' names start with in the outermost scene.
    pub(super) prefix: &'a str,
    /// Unless it is a world of its own: what its seed is mixed with, and the run in its own time.
    pub(super) seed: Option<Seed>,
    pub(super) run: Option<Interval>,
}

impl<'a> Nesting<'a> {
    pub(super) fn outermost(assembler: &'a dyn Assembler, budget: &'a Budget, units: &'a OuterUnits) -> Self {
        Self { assembler, budget, outer_files: &[], units, prefix: "", seed: None, run: None }
    }
}

pub(super) struct BuildContext<'a> {
    pub(super) decoder: Decoder<'a>,
    pub(super) hosts: &'a [Host<'a>],
    pub(super) outer: Nesting<'a>,
    /// Warnings and notes from making the agents.
    pub(super) diagnostics: RefCell<Vec<Diagnostic>>,
    /// The inner files' reports that have been passed on. Several hosts of one world would each give the same report.
    reported: RefCell<HashSet<String>>,
    /// By the place of each path: a digest of the file's name and contents.
    pub(super) contents: RefCell<HashMap<Span, u64>>,
    /// A digest of the name of the sub-graph whose agents are being made.
    pub(super) scope: Cell<u64>,
    /// The full name of the agent that is being made.
    pub(super) agent: RefCell<String>,
    /// What has been [opened](super::Files::open), with its digest.
    pub(super) opened: RefCell<HashMap<(TypeId, PathBuf), Box<dyn Any>>>,
    /// The network through which the run shares its time with other processes.
    pub(super) gateway: Cell<Option<Span>>,
    /// From the clock's start to its stop.
    pub(super) run: Cell<Interval>,
    /// The scene, and all texts in it that could name an actuator, once those have been asked for.
    pub(super) bodies: Vec<&'a Item>,
    pub(super) texts: OnceCell<BTreeSet<String>>,
    /// By body, what its names start with; and by each agent's full name, its body and its place there, once one has been asked for.
    pub(super) scopes: Vec<String>,
    pub(super) agents: OnceCell<HashMap<String, (usize, usize)>>,
    /// By kind, what [`all_of_kind`](super::Files::all_of_kind) has given.
    pub(super) by_kind: RefCell<HashMap<&'static str, Rc<dyn Any>>>,
}

impl<'a> BuildContext<'a> {
    pub(super) fn new(decoder: Decoder<'a>, outer: Nesting<'a>, hosts: &'a [Host<'a>]) -> Self {
        let run = Cell::new(Interval::new(Time::ZERO, Time::FOREVER));
        Self {
            decoder,
            hosts,
            outer,
            diagnostics: RefCell::default(),
            reported: RefCell::default(),
            contents: RefCell::default(),
            scope: Cell::default(),
            agent: RefCell::default(),
            opened: RefCell::default(),
            gateway: Cell::default(),
            run,
            bodies: Vec::new(),
            texts: OnceCell::default(),
            scopes: Vec::new(),
            agents: OnceCell::new(),
            by_kind: RefCell::default(),
        }
    }

    pub(super) fn constants(&self) -> Arc<Constants> {
        self.decoder.constants.cloned().unwrap_or_default()
    }

    /// Makes a network the run's [`gateway`](Self::gateway).
    pub(super) fn open_gateway(&self, network: &Item) -> Result<(), Diagnostic> {
        let kind = network.name().unwrap_or_default();
        let refusal = match self.gateway.replace(Some(network.span)) {
            _ if !self.outer.outer_files.is_empty() => {
                Diagnostic::error(format_args!("only the outermost scene can have a `{kind}` agent"))
            }
            Some(_) => Diagnostic::error(format_args!(
                "a scene can have only one `{kind}` agent, or other network between processes"
            ))
            .with_help(Some("one can carry any number of worlds")),
            None => return Ok(()),
        };
        Err(refusal.at(network.head()))
    }

    /// Makes a file part of the scene's edition. Its folder is not part, so that a project can be moved.
    pub(super) fn note(&self, place: Span, path: &Path, digest: u64) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut contents = self.contents.borrow_mut();
        // In a sub-graph, one place names a file for each use.
        let sum = contents.entry(place).or_default();
        *sum = sum.wrapping_add(extend_digest(digest ^ self.scope.get(), name.as_bytes()));
    }

    /// Builds the scene in the `file` that is named at `place`, to run inside this one. With an `offset` in time it is a part of this one, and else a
    /// world of its own.
    pub(super) fn inner_scene(
        &self,
        place: Span,
        file: &str,
        assignments: &[String],
        offset: Option<Time>,
    ) -> Result<Simulation, Diagnostic> {
        let whole = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let outer_files = [self.outer.outer_files, &[whole(self.decoder.sources[0].name.as_ref())]].concat();
        let path = self.decoder.path(place, file);
        if outer_files.contains(&whole(&path)) {
            return Err(Diagnostic::error(format_args!("{} includes itself", path.display())).at(place));
        }
        if outer_files.len() > DEEPEST {
            return Err(Diagnostic::error(format_args!("scenes may nest {DEEPEST} deep at most")).at(place));
        }
        self.inner_file(place, file, "scene", |mut scene| {
            assignments.iter().try_for_each(|assignment| scene.set(assignment))?;
            let prefix = format!("{}{}.", self.outer.prefix, self.agent.borrow());
            let seed = offset.map(|_| self.constants().seed().derive(&*self.agent.borrow()));
            let run =
                offset.map(|offset| Interval::new(self.run.get().start() - offset, self.run.get().end() - offset));
            let nesting = Nesting { outer_files: &outer_files, prefix: &prefix, seed, run, ..self.outer };
            let (simulation, report) = self.outer.assembler.inner(scene, nesting)?;
            let edition = simulation.edition();
            Ok((simulation, edition, report))
        })
    }

    /// Parses the `file` that is named at `place`.
    /// From the parsed file, `make` gives a value, its digest, and its warnings.
    pub(super) fn inner_file<T>(
        &self,
        place: Span,
        file: &str,
        noun: &str,
        make: impl FnOnce(Scene) -> Result<(T, u64, Report), Report>,
    ) -> Result<T, Diagnostic> {
        self.outer.budget.spend(Resource::Includes, 1).map_err(|diagnostic| diagnostic.at(place))?;
        let path = self.decoder.path(place, file);
        let made = Scene::open(&path).and_then(make);
        let is_new = |report: &Report| self.reported.borrow_mut().insert(report.to_string());
        let (made, digest, report) = made.map_err(|report| {
            let diagnostic = Diagnostic::error(format_args!("this {noun} has errors")).at(place);
            if is_new(&report) { diagnostic.caused_by(report) } else { diagnostic }
        })?;
        let severity = [Severity::Warning, Severity::Note].into_iter().find(|&severity| report.count(severity) > 0);
        if let Some(severity) = severity.filter(|_| is_new(&report)) {
            let diagnostic = Diagnostic::error("of the file in here:").at(place).caused_by(report);
            self.diagnostics.borrow_mut().push(diagnostic.with_severity(severity));
        }
        self.note(place, &path, digest);
        Ok(made)
    }
}

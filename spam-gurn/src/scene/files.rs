//! The files that an agent's parameters name.

use std::any::{Any, TypeId};
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::de::DeserializeOwned;
use spam_agents::Flaw;
use spam_core::names::suggest;
use spam_core::sorting::CollectOrdered;
use spam_core::{Agent, AgentError, AnyAgent, Interval, Severity, Simulation, Time};
use twox_hash::XxHash3_64;

use super::budget::Resource;
use super::context::BuildContext;
use super::parsed::Scene;
use super::set::Origin;
use crate::files::{FileStamps, LARGEST_DATA, read_bytes, suggest_file};
use crate::format::{check_version, wrong_root_name};
use crate::report::{Diagnostic, Report, Span};
use crate::syntax::{BYTES_PER_VALUE, Decoded, Decoder, Item, fields_of, name_of};

/// The files that an agent is [made of](crate::Registry::agent_with). Each method takes a path as the scene has it.
///
/// What is read here counts as an input of the run: no output overwrites it, `spam play` reloads when it is saved,
/// and a checkpoint opens only while it is the same.
pub struct Files<'a> {
    pub(super) context: &'a BuildContext<'a>,
    item: &'a Item,
}

impl<'a> Files<'a> {
    /// Has `make` make the agent that is written as `item`. Its error is given its place in the scene.
    pub(super) fn make_agent<A: Agent>(
        context: &'a BuildContext<'a>,
        item: &'a Item,
        make: impl FnOnce(&Self) -> Result<A, AgentError>,
    ) -> Result<AnyAgent, Diagnostic> {
        Self::make(context, item, make).map(AnyAgent::from)
    }

    /// The same for anything else.
    pub(super) fn make<T>(
        context: &'a BuildContext<'a>,
        item: &'a Item,
        make: impl FnOnce(&Self) -> Result<T, AgentError>,
    ) -> Result<T, Diagnostic> {
        let files = Self { context, item };
        make(&files).map_err(|error| files.place(&error))
    }

    /// Where a path leads, from the file that names it. This alone makes nothing an input.
    pub fn path(&self, path: &str) -> PathBuf {
        self.context.decoder.path(self.place_of(path), path)
    }

    /// A file's bytes, up to 256 MiB.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, AgentError> {
        self.read_as(path, |bytes| bytes)
    }

    /// Like [`read`](Self::read), for a text that is to count as the same with any kind of line end. Each comes as `\n`.
    /// A file with a zero byte, as one in UTF-16 has, comes as it is.
    pub fn read_lines(&self, path: &str) -> Result<Vec<u8>, AgentError> {
        self.read_as(path, |bytes| if bytes.contains(&0) { bytes } else { with_line_feeds(bytes) })
    }

    /// The edition goes by the very bytes that the agent gets.
    fn read_as(&self, path: &str, prepare: fn(Vec<u8>) -> Vec<u8>) -> Result<Vec<u8>, AgentError> {
        let (place, path) = (self.place_of(path), self.path(path));
        let bytes = read_bytes(&path, LARGEST_DATA)
            .map_err(|report| Diagnostic::error("this file cannot be read").caused_by(report).at(place))?;
        self.context.outer.budget.spend(Resource::Values, bytes.len() / BYTES_PER_VALUE).map_err(|it| it.at(place))?;
        let bytes = prepare(bytes);
        self.context.note(place, &path, XxHash3_64::oneshot(&bytes));
        Ok(bytes)
    }

    /// Has `open` read a file or a folder in its own way, once for all the agents of a scene that want it as a `T`.
    /// That gives a digest of the contents, and what it has made of them.
    pub fn open<T: Clone + 'static>(
        &self,
        path: &str,
        open: impl FnOnce(&Path) -> Result<(u64, T), AgentError>,
    ) -> Result<T, AgentError> {
        let (place, key) = (self.place_of(path), (TypeId::of::<T>(), self.path(path)));
        let (path, opened) = (&key.1, &self.context.opened);
        let known = opened.borrow().get(&key).and_then(|known| known.downcast_ref::<(u64, T)>().cloned());
        FileStamps::note(path);
        let (digest, made) = known.map_or_else(|| open(path), Ok).map_err(|cause| {
            Diagnostic::error(format_args!("{}: {cause}", path.display())).with_help(suggest_file(path)).at(place)
        })?;
        self.context.note(place, path, digest);
        opened.borrow_mut().entry(key).or_insert_with(|| Box::new((digest, made.clone())));
        Ok(made)
    }

    /// Builds another scene, to run inside the agent, with `overrides` as for `--set`. It has no stop and records nothing.
    pub fn scene(&self, path: &str, overrides: &[String]) -> Result<Simulation, AgentError> {
        Ok(self.context.inner_scene(self.place_of(path), path, overrides, None)?)
    }

    /// The same for a scene that is a part of this one, with its time less by `offset`. Its random numbers follow from this one's seed.
    pub fn part_of_scene(&self, path: &str, overrides: &[String], offset: Time) -> Result<Simulation, AgentError> {
        Ok(self.context.inner_scene(self.place_of(path), path, overrides, Some(offset))?)
    }

    /// From the start of the run to its stop.
    pub fn run(&self) -> Interval {
        self.context.run.get()
    }

    /// The names of the agent's actuators that the scene spells out, as in a link or in `record`.
    pub fn named_actuators(&self) -> Vec<String> {
        let texts = self.context.texts.get_or_init(|| {
            let mut texts = BTreeSet::new();
            self.context.bodies.iter().for_each(|body| {
                body.visit_texts(&mut |text| texts.extend(text.contains('.').then(|| text.to_owned())))
            });
            texts
        });
        // Inside a sub-graph, it goes by the last parts of its name.
        let agent = self.context.agent.borrow();
        let prefixes = [0]
            .into_iter()
            .chain(agent.match_indices('/').map(|(at, _)| at + 1))
            .map(|start| format!("{}.", &agent[start..]));
        let after = |prefix: String| {
            Vec::from_iter(
                texts
                    .range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded))
                    .map_while(|it| it.strip_prefix(&prefix))
                    .map(String::from),
            )
        };
        prefixes.flat_map(after).collect()
    }

    /// Has `make` make something of another agent of this `kind`, from its parameters `P` and its own files. That is how agents
    /// share data, such as a skeleton. Its `name` is the parameter at `path`, and means what it would in a link.
    pub fn of_agent<P: DeserializeOwned, T>(
        &self,
        path: &str,
        name: &str,
        kind: &str,
        make: impl FnOnce(P, &Files<'_>) -> Result<T, AgentError>,
    ) -> Result<T, AgentError> {
        let entries = |body: usize| self.context.bodies[body].field("agents").map(Item::entries).unwrap_or_default();
        let all = self.context.agents.get_or_init(|| {
            let places = (0..self.context.bodies.len())
                .flat_map(|body| (0..entries(body).len()).map(move |index| (body, index)));
            let name = |(body, index): (usize, usize)| {
                Some(format!("{}{}", self.context.scopes[body], entries(body)[index].key.as_ref()?.text()?))
            };
            places.filter_map(|place| Some((name(place)?, place))).collect_ordered()
        });
        let of_kind = |name: &String| {
            all.get(name).map(|&(body, index)| &entries(body)[index].value).filter(|item| item.name() == Some(kind))
        };
        let own = self.context.agent.borrow().clone();
        let mut scopes = own.rmatch_indices('/').map(|(slash, _)| &own[..=slash]).chain([""]);
        let found = scopes.find_map(|scope| of_kind(&format!("{scope}{name}")));
        let item = found.ok_or_else(|| {
            let known: BTreeSet<_> =
                all.keys().filter(|name| of_kind(name).is_some()).map(String::as_str).collect_ordered();
            let help = suggest(name, known.iter().copied()).map(|help| format!("; {help}")).unwrap_or_default();
            AgentError::parameter(path, format_args!("the scene has no `{kind}` called `{name}`{help}"))
        })?;
        let Decoded { value, errors, .. } = self.context.decoder.decode(item);
        errors.into_iter().next().map_or(Ok(()), Err)?;
        let parameters = value.ok_or_else(|| AgentError::parameter(path, format_args!("`{name}` cannot be read")))?;
        Ok(Self::make(self.context, item, |files| make(parameters, files))?)
    }

    /// Runs a `check` that looks at other agents' files. Those agents count them in the edition, so this one does not.
    pub(crate) fn only_checking<T>(&self, check: impl FnOnce() -> T) -> T {
        let counted = self.context.contents.take();
        let outcome = check();
        self.context.contents.replace(counted);
        outcome
    }

    /// The parameters of each agent of this `kind` in the scene that has sound ones.
    pub(crate) fn all_of_kind<P: DeserializeOwned + 'static>(&self, kind: &'static str) -> Rc<Vec<P>> {
        let decode = || -> Rc<dyn Any> {
            let agents =
                self.context.bodies.iter().flat_map(|body| body.field("agents").map(Item::entries).unwrap_or_default());
            let of_kind = agents.filter(|agent| agent.value.name() == Some(kind));
            Rc::new(of_kind.filter_map(|agent| self.context.decoder.decode(&agent.value).value).collect::<Vec<P>>())
        };
        let all = self.context.by_kind.borrow_mut().entry(kind).or_insert_with(decode).clone();
        all.downcast().expect("a kind has one type of parameters")
    }

    /// The names of the agent's fields. With [`field`](Self::field), this serves a kind whose parameters are known only as the program
    /// runs, and whose `P` is then [`IgnoredAny`](serde::de::IgnoredAny).
    pub fn field_names(&self) -> Result<Vec<&str>, AgentError> {
        let mut names = Vec::new();
        for entry in self.item.entries() {
            let refuse = |cause: String| Diagnostic::error(cause).at(entry.head());
            let name = entry.name().ok_or_else(|| refuse("a parameter needs its name, like `mass: 2`".into()))?;
            if names.contains(&name) {
                return Err(refuse(format!("`{name}` is given twice")).into());
            }
            names.push(name);
        }
        Ok(names)
    }

    /// The field of this `name`, as a `T`.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Result<T, AgentError> {
        let missing = || AgentError::new(format_args!("the field `{name}` is missing"));
        let Decoded { value, errors, .. } = self.context.decoder.decode(self.item.field(name).ok_or_else(missing)?);
        errors.into_iter().next().map_or(Ok(()), Err)?;
        value.ok_or_else(missing)
    }

    /// Gives a warning at the agent's place in the scene.
    pub fn warn(&self, text: impl fmt::Display, help: Option<String>) {
        let diagnostic = Diagnostic::error(text).with_help(help).at(self.item.head());
        self.context.diagnostics.borrow_mut().push(diagnostic.with_severity(Severity::Warning));
    }

    /// Reads a RON file of the kind's own, with `overrides` as for `--set`. It holds a `T`, under that struct's name.
    ///
    /// It may have a field `format`, whether `T` has or not, and one above `newest` is refused.
    /// Each error is shown at its place in the
    /// file, as is each flaw that `check` finds.
    pub fn ron<T: DeserializeOwned>(
        &self,
        path: &str,
        overrides: &[String],
        newest: u32,
        check: impl FnOnce(&T) -> Vec<Flaw>,
    ) -> Result<T, AgentError> {
        let noun = name_of::<T>().map_or("file".into(), str::to_lowercase);
        Ok(self.context.inner_file(self.place_of(path), path, &noun, |mut file| {
            overrides.iter().try_for_each(|assignment| file.assign(assignment, Origin::Fields))?;
            let value = decode(&file, &noun, newest).map_err(|errors| Report::new(&file.sources, errors))?;
            let report =
                Report::new(&file.sources, check(&value).into_iter().map(|it| place(it, &file.root)).collect());
            file.root.retain_fields(|field| field != "format");
            if report.count(Severity::Error) > 0 {
                Err(report)
            } else {
                Ok((value, file.root.digest(&|_| None), report))
            }
        })?)
    }

    fn place(&self, error: &AgentError) -> Diagnostic {
        let at_parameter = || match error.parameter_path() {
            Some(path) => self.item.nearest(path).head(),
            None => self.item.head(),
        };
        error.downcast_ref().cloned().unwrap_or_else(|| Diagnostic::error(error).at(at_parameter()))
    }

    fn place_of(&self, path: &str) -> Span {
        self.item.find_text(|text| text == path).unwrap_or(self.item.span)
    }
}

fn with_line_feeds(mut text: Vec<u8>) -> Vec<u8> {
    let mut last = 0;
    text.retain_mut(|byte| {
        let ends_a_pair = [last, *byte] == *b"\r\n";
        last = *byte;
        if *byte == b'\r' {
            *byte = b'\n';
        }
        !ends_a_pair
    });
    text
}

fn decode<T: DeserializeOwned>(
    Scene { sources, root, .. }: &Scene,
    noun: &str,
    newest: u32,
) -> Result<T, Vec<Diagnostic>> {
    if let Some(name) = name_of::<T>().filter(|&name| root.name() != Some(name)) {
        return Err(vec![wrong_root_name(root, name)]);
    }
    let decoder = Decoder::new(sources);
    check_version(decoder, root, noun, newest).map_err(|diagnostic| vec![diagnostic])?;
    let is_known = |field: &str| field != "format" || fields_of::<T>().contains(&field);
    let Decoded { value, mut errors, .. } = decoder.decode(&root.with_fields(is_known));
    errors.extend(root.field("format").into_iter().flat_map(|format| decoder.decode::<u32>(format).errors));
    value.filter(|_| errors.is_empty()).ok_or(errors)
}

fn place(Flaw { severity, path, cause, .. }: Flaw, root: &Item) -> Diagnostic {
    let item = root.nearest(&path);
    // All that is in its brackets would be too much to quote.
    let span = if item.entries().is_empty() { item.span } else { root.nearest_head(&path) };
    Diagnostic::error(cause).with_severity(severity).at(span)
}

impl fmt::Debug for Files<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files").finish_non_exhaustive()
    }
}

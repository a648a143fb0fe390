//! Building scenes beside the run: when a page edits one, when a file is saved, and when a page picks from the gallery.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::document::Document;
use super::file::Folder;
use super::{Command, Job, Reply, Revised, Update, additions, typing};
use crate::files::{FileStamps, examples};
use crate::play::broadcast::BroadcastSender;
use crate::play::draft::Draft;
use crate::play::questions::Questions;
use crate::play::recorded_inputs::Adjustment;
use crate::scene::edit::Edit;
use crate::scene::{Built, Registry, SceneSpec};
use crate::terminal::warn;

/// A change is taken up once it has stood for this long, so that no file is read half written.
const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Loader<'a> {
    registry: &'a Registry,
    tell_player: Box<dyn Fn(Update) + Send>,
    questions: Arc<Questions>,
    broadcaster: BroadcastSender,
    /// By the name of its example. The scene of the call has none. Each keeps its edits while another is open.
    documents: HashMap<Option<String>, Document>,
    open: Option<String>,
    stamps: FileStamps,
    /// Whether the text has changed since the last build.
    is_due: bool,
    /// What the player has yet to be told, if the run has to be made anew.
    pending: Option<Revised>,
}

impl<'a> Loader<'a> {
    /// With the scene of the call, and the `stamps` of its files.
    pub(crate) fn new(
        registry: &'a Registry,
        built: &Built,
        stamps: FileStamps,
        tell_player: Box<dyn Fn(Update) + Send>,
        questions: Arc<Questions>,
        broadcaster: BroadcastSender,
    ) -> Self {
        let document = Document::new(0, built.spec.clone(), &built.scene, Folder::of(&built.spec.path));
        tell_player(Update::Draft(Draft::new(document.text(), Some(built.scene.clone()), &built.report).into()));
        let documents = [(None, document)].into();
        let mut this = Self {
            registry,
            tell_player,
            questions,
            broadcaster,
            documents,
            open: None,
            stamps,
            is_due: false,
            pending: None,
        };
        this.stamp_own_file();
        this.catch_up();
        this
    }

    /// In the end, edits that are not saved are kept in a file of their own.
    pub(crate) fn run(mut self, jobs: &Receiver<Job>, has_ended: impl Fn() -> bool) {
        let mut seen = self.stamps.clone();
        while !has_ended() {
            match jobs.recv_timeout(POLL) {
                // Of the edits that a slider has made meanwhile, only the last is built.
                Ok(job) => [job].into_iter().chain(jobs.try_iter().take(256)).for_each(|job| self.handle(job)),
                Err(RecvTimeoutError::Timeout) => {
                    let before = std::mem::replace(&mut seen, self.stamps.refreshed());
                    if seen != self.stamps && seen == before {
                        self.notice_files();
                    }
                }
                Err(RecvTimeoutError::Disconnected) => break,
            }
            self.catch_up();
        }
        jobs.try_iter().for_each(|job| self.handle(job));
        self.documents.values().filter(|document| document.is_edited()).for_each(keep_unsaved);
    }

    pub(crate) fn handle(&mut self, job: Job) {
        match job {
            Job::Open(example) => self.open(example),
            Job::Command(command, reply) => reply(self.command(command)),
            Job::Drop { name, bytes, is_trusted, reply } => drop(reply.send(self.drop_file(&name, &bytes, is_trusted))),
            Job::Forgotten { document, take } => {
                let found = self.documents.values_mut().find(|it| it.id == document);
                if let Some(it) = found {
                    it.offer(Adjustment::Swap(take.clone()), "forgetting your inputs");
                }
            }
            Job::Keys { edits, rest, reply } => {
                reply(self.edit(&edits, vec![Adjustment::Swap(rest)], None).map(|()| None))
            }
        }
    }

    /// Builds the present text if that is due, and tells the pages how it stands.
    pub(crate) fn catch_up(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.build();
        }
        let info = self.document().info();
        self.broadcaster.send_if_modified(|broadcast| std::mem::replace(&mut broadcast.document, info.clone()) != info);
    }

    fn document(&mut self) -> &mut Document {
        self.documents.get_mut(&self.open).expect("it was added when it was opened")
    }

    fn open(&mut self, example: Option<String>) {
        if let Some(name) = example.as_ref().filter(|_| !self.documents.contains_key(&example)) {
            let spec = SceneSpec::example(name);
            let Some(scene) = examples::gallery().find(|(known, _)| known == name).and_then(|_| spec.open().ok())
            else {
                return;
            };
            let (id, folder) = (self.documents.len() as u64, self.documents[&None].file.folder.clone());
            self.documents.insert(example.clone(), Document::new(id, spec, &scene, folder));
        }
        (self.open, self.pending) = (example, None);
        self.notice_files();
        self.pending = Some(Revised { is_fresh: true, ..Revised::default() });
    }

    fn notice_files(&mut self) {
        self.stamps = self.stamps.refreshed();
        match self.document().file.changed() {
            Ok(Some(text)) if self.document().is_edited() && text != *self.document().text() => {
                self.document().is_outdated = true
            }
            Ok(Some(text)) => self.document().take_file(text),
            Ok(None) => self.document().is_outdated = false,
            Err(cause) => return self.broadcaster.send_modify(|broadcast| broadcast.load_error = Some(cause)),
        }
        self.run_again(Vec::new(), false);
    }

    fn command(&mut self, command: Command) -> Reply {
        let registry = self.registry;
        match command {
            Command::Edit { edits, gesture } => {
                if gesture.is_some() {
                    let root = self.document().scene()?.root;
                    edits.iter().try_for_each(|edit| typing::check_dragged(&root, edit))?;
                }
                self.edit(&edits, Vec::new(), gesture)?;
            }
            Command::Type { path, text, gesture } => {
                let document = &*self.document();
                let edit =
                    typing::typed(&document.scene()?.root, path, &text, |edit| document.errors_after(edit, registry))?;
                self.edit(&[edit], Vec::new(), gesture)?;
            }
            Command::Add(kind) => {
                let (edits, path) = additions::of_kind(&self.document().scene()?, registry, &kind)?;
                return self.edit(&edits, Vec::new(), None).map(|()| Some(path));
            }
            Command::Undo | Command::Redo => {
                let adjustments = self.document().step(matches!(command, Command::Undo))?;
                self.run_again(adjustments, false);
            }
            Command::Save(copy) => {
                self.document().save(copy.as_deref())?;
                self.stamp_own_file();
                // The copy has another name, and other files.
                if copy.is_some() {
                    self.run_again(Vec::new(), true);
                }
            }
            Command::Revert => {
                let text = self.document().file.changed()?.or(self.document().file.saved.clone());
                self.document().take_file(text.ok_or("it has no file yet")?);
                self.run_again(Vec::new(), false);
            }
        }
        Ok(None)
    }

    fn drop_file(&mut self, name: &str, bytes: &[u8], is_trusted: bool) -> Reply {
        let (kind, scene) = (additions::kind_of_file(name)?, self.document().scene()?);
        if kind == "Fmu" && !is_trusted {
            return Err("an FMU runs its own code, so it needs a yes".into());
        }
        if self.document().file.path.is_none() {
            return Err("the scene has no folder for it yet, so save a copy first".into());
        }
        let (edits, path) = additions::of_file(&scene.root, kind, &self.document().file.folder.keep(name, bytes)?);
        self.edit(&edits, Vec::new(), None).map(|()| Some(path))
    }

    fn edit(&mut self, edits: &[Edit], mut adjustments: Vec<Adjustment>, gesture: Option<u64>) -> Result<(), String> {
        let registry = self.registry;
        let (revision, renames) = self.document().edited(edits, registry)?;
        adjustments.extend(renames);
        let is_continued = self.document().change(revision, &adjustments, gesture);
        self.is_due = true;
        if !edits.iter().all(Edit::is_layout) {
            self.run_again(adjustments, is_continued);
        }
        Ok(())
    }

    fn run_again(&mut self, adjustments: Vec<Adjustment>, is_continued: bool) {
        self.is_due = true;
        self.pending.get_or_insert(Revised { is_continued, ..Revised::default() }).adjustments.extend(adjustments);
    }

    fn build(&mut self) {
        let (spec, outcome) = (self.document().spec(), self.document().spec().build(self.registry));
        let draft = match &outcome.0 {
            Ok((built, _)) => Draft::new(self.document().text(), Some(built.scene.clone()), &built.report),
            Err(report) => Draft::new(self.document().text(), spec.open().ok(), report),
        };
        let (own, error) =
            (std::mem::replace(&mut self.stamps, outcome.1), outcome.0.as_ref().err().map(ToString::to_string));
        if let Some(path) = self.document().file.path.clone() {
            self.stamps.adopt(&own, &path);
        }
        self.broadcaster.send_modify(|broadcast| broadcast.load_error = error);
        // Other inputs need no new scene, so they do not wait for its errors to be mended.
        let only_swaps = |it: &Revised| {
            !it.adjustments.is_empty() && it.adjustments.iter().all(|it| matches!(it, Adjustment::Swap(_)))
        };
        let revised = self.pending.take_if(|pending| outcome.0.is_ok() || only_swaps(pending));
        (self.tell_player)(Update::Draft(draft.into()));
        if let Some(revised) = revised {
            let (document, label) = (self.document().id, self.document().label().into());
            // The old run is abandoned before the new one is sent, or the new one could be abandoned in its place.
            self.questions.abandon();
            (self.tell_player)(Update::Revised(Revised { scene: outcome.0.ok(), document, label, ..revised }.into()));
        }
    }

    fn stamp_own_file(&mut self) {
        if let Some(path) = self.document().file.path.clone() {
            self.stamps.renew(&path);
        }
    }
}

/// An example has no folder of its own, so its edits go to the working folder.
fn keep_unsaved(document: &Document) {
    let stem = document.file.path.as_ref().unwrap_or(&document.origin.path).file_stem().unwrap_or_default();
    let name = format!("{}.unsaved.ron", stem.to_string_lossy().trim_start_matches('.'));
    match document.file.folder.keep(&name, document.text().as_bytes()) {
        Ok(name) => warn(&format!("the scene had unsaved edits, which are now in {name}")),
        Err(cause) => warn(&format!("the scene's unsaved edits are lost: {cause}")),
    }
}

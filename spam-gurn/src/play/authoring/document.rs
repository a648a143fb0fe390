//! A scene's revisions, with undo and redo.

use std::sync::Arc;

use spam_core::Severity;

use super::file::{EMPTY_SCENE, Folder, SceneFile};
use crate::play::broadcast::DocumentInfo;
use crate::play::recorded_inputs::Adjustment;
use crate::report::shortened;
use crate::scene::edit::{Edit, dotted};
use crate::scene::{Registry, Scene, SceneSpec};
use crate::syntax::parse;

/// The oldest changes are forgotten beyond so many, or beyond so many bytes of text.
const MOST_CHANGES: usize = 1000;
const MOST_BYTES: usize = 256 << 20;

pub(super) struct Document {
    pub(super) id: u64,
    pub(super) file: SceneFile,
    /// Whether its file has changed while it had unsaved edits.
    pub(super) is_outdated: bool,
    /// As it was opened.
    pub(super) origin: SceneSpec,
    present: Revision,
    undo: Vec<Change>,
    redo: Vec<Change>,
}

#[derive(Clone)]
pub(super) struct Revision {
    text: Arc<str>,
    /// The command line's `--set` assignments, except any whose field has been edited since.
    assignments: Vec<String>,
    /// What has led to it.
    label: String,
}

/// The way to the revision on the other side of an undo or a redo.
struct Change {
    other: Revision,
    adjustments: Vec<Adjustment>,
    gesture: Option<u64>,
    label: String,
}

impl Document {
    /// `scene` is what `origin` opens as.
    pub(super) fn new(id: u64, origin: SceneSpec, scene: &Scene, folder: Folder) -> Self {
        let text: Arc<str> = scene.sources[0].text.as_str().into();
        let assignments = scene.sources[1..].iter().map(|source| source.text.clone()).collect();
        let (file, present) =
            (SceneFile::of(&origin, &text, folder), Revision { text, assignments, label: "as opened".into() });
        Self { id, file, is_outdated: false, origin, present, undo: Vec::new(), redo: Vec::new() }
    }

    pub(super) fn text(&self) -> &Arc<str> {
        &self.present.text
    }

    pub(super) fn label(&self) -> &str {
        &self.present.label
    }

    pub(super) fn spec(&self) -> SceneSpec {
        self.spec_of(&self.present)
    }

    pub(super) fn scene(&self) -> Result<Scene, String> {
        self.spec()
            .open()
            .map_err(|report| format!("the file must be mended in a text editor first: {}", report.summary()))
    }

    pub(super) fn is_edited(&self) -> bool {
        self.file.saved.as_deref().unwrap_or(EMPTY_SCENE) != &*self.present.text
    }

    pub(super) fn info(&self) -> DocumentInfo {
        DocumentInfo {
            is_edited: self.is_edited(),
            is_new: self.file.saved.is_none(),
            needs_name: self.file.path.is_none(),
            is_outdated: self.is_outdated,
            undo: self.undo.last().map(|change| change.label.clone()),
            redo: self.redo.last().map(|change| change.label.clone()),
        }
    }

    /// What these edits would make of it, and the names that they change.
    pub(super) fn edited(&self, edits: &[Edit], registry: &Registry) -> Result<(Revision, Vec<Adjustment>), String> {
        let (mut revision, mut renames) = (self.present.clone(), Vec::new());
        for edit in edits {
            let text = edit.apply(&revision.text)?;
            renames.extend(edit.renames(&revision.text).into_iter().map(|(old, new)| Adjustment::Rename { old, new }));
            revision = Revision { label: describe(edit, &revision.text), text: text.into(), ..revision };
            self.drop_masking_assignment(&mut revision, edit)?;
        }
        let only_renames = matches!(edits, [Edit::Rename { .. } | Edit::Group { .. }]);
        match only_renames.then(|| self.shape(&self.present, registry)) {
            Some(Ok(before)) if self.shape(&revision, registry)? != before => {
                Err("a `*` in a link or in `record` would then match other actuators".into())
            }
            Some(Err(_)) => Err("the scene's errors must be mended first".into()),
            _ => Ok((revision, renames)),
        }
    }

    pub(super) fn errors_after(&self, edit: &Edit, registry: &Registry) -> usize {
        let scene =
            self.edited(std::slice::from_ref(edit), registry).ok().and_then(|(it, _)| self.spec_of(&it).open().ok());
        scene.map_or(usize::MAX, |scene| scene.check(registry).count(Severity::Error))
    }

    /// Goes on to a `revision`, for which the player makes these `adjustments`. Says whether that continues the last change.
    pub(super) fn change(&mut self, revision: Revision, adjustments: &[Adjustment], gesture: Option<u64>) -> bool {
        let (label, other) = (revision.label.clone(), std::mem::replace(&mut self.present, revision));
        let continued = self.undo.last_mut().filter(|last| gesture.is_some() && last.gesture == gesture);
        let is_continued = continued.map(|last| last.label.clone_from(&label)).is_some();
        if !is_continued
            && (other.text != self.present.text
                || other.assignments != self.present.assignments
                || !adjustments.is_empty())
        {
            self.remember(Change { other, adjustments: Adjustment::opposite(adjustments), gesture, label });
        }
        is_continued
    }

    /// Lets undo make an `adjustment` alone.
    pub(super) fn offer(&mut self, adjustment: Adjustment, label: &str) {
        self.remember(Change {
            other: self.present.clone(),
            adjustments: vec![adjustment],
            gesture: None,
            label: label.into(),
        });
    }

    /// Takes the `text` that its file has now.
    pub(super) fn take_file(&mut self, text: Arc<str>) {
        (self.file.saved, self.is_outdated) = (Some(text.clone()), false);
        self.change(Revision { text, label: "the file from disk".into(), ..self.present.clone() }, &[], None);
    }

    /// Undoes or redoes a change, and gives the adjustments for the player.
    pub(super) fn step(&mut self, is_undo: bool) -> Result<Vec<Adjustment>, String> {
        let (from, to) = if is_undo { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        let Change { other, adjustments, label, .. } = from.pop().ok_or("there is no change left")?;
        let other = std::mem::replace(&mut self.present, other);
        to.push(Change { other, adjustments: Adjustment::opposite(&adjustments), gesture: None, label });
        Ok(adjustments)
    }

    pub(super) fn save(&mut self, copy: Option<&str>) -> Result<(), String> {
        match copy {
            None => self.file.save(&self.present.text)?,
            Some(name) => {
                let path = self.file.save_copy(name, &self.present.text, &self.origin.path)?;
                self.origin = SceneSpec { path, is_watched: true, ..SceneSpec::default() };
            }
        }
        self.is_outdated = false;
        Ok(())
    }

    fn remember(&mut self, change: Change) {
        self.redo.clear();
        self.undo.push(change);
        let mut bytes = 0;
        let fitting = self.undo.iter().rev().take(MOST_CHANGES).take_while(|change| {
            bytes += change.other.text.len();
            bytes <= MOST_BYTES
        });
        self.undo.drain(..self.undo.len() - fitting.count());
    }

    /// What has been imported is imported again until it is edited.
    fn spec_of(&self, Revision { text, assignments, .. }: &Revision) -> SceneSpec {
        let is_as_opened = self.file.path.is_none() && self.file.saved.as_ref() == Some(text);
        let text = if is_as_opened { self.origin.text.clone() } else { Some(text.to_string()) };
        SceneSpec { text, assignments: assignments.clone(), ..self.origin.clone() }
    }

    /// An edit of a field outranks a `--set` of it.
    fn drop_masking_assignment(&self, revision: &mut Revision, edit: &Edit) -> Result<(), String> {
        if revision.assignments.is_empty() {
            return Ok(());
        }
        let scene =
            self.spec_of(revision).open().map_err(|report| format!("a --set needs it: {}", report.summary()))?;
        if let Edit::Set { path, .. } | Edit::Insert { path, .. } | Edit::Cut { path, .. } | Edit::Remove(path) = edit
            && let Some(index) = scene.root.at(path).and_then(|item| item.span.source.checked_sub(1))
        {
            revision.assignments.remove(index);
        }
        Ok(())
    }

    /// The counts of its nodes and its columns, which other names must not change.
    fn shape(&self, revision: &Revision, registry: &Registry) -> Result<[usize; 2], String> {
        let built = self.spec_of(revision).open().and_then(|scene| scene.build(registry));
        let simulation = built.map_err(|report| format!("that would break the scene: {}", report.summary()))?;
        Ok([simulation.outline().nodes.len(), simulation.recorded().count()])
    }
}

/// An edit of this `text` in a few words.
fn describe(edit: &Edit, text: &str) -> String {
    let name = |path| parse(text, 0, 0).map(|root| dotted(&root, path)).unwrap_or_default();
    let words = match edit {
        Edit::Set { path, value } => format!("{} = {value}", name(path)),
        Edit::Insert { path, .. } => format!("adding to {}", name(path)),
        Edit::Cut { path, .. } => format!("cutting {}", name(path)),
        Edit::Remove(path) => format!("removing {}", name(path)),
        Edit::Rename { path, to } => format!("renaming {} to {to}", name(path)),
        Edit::Group { name, .. } => format!("grouping {name}"),
        Edit::Resolve { actuator, by } => format!("{by} for {actuator}"),
    };
    shortened(&words, 60)
}

//! The scene's file and its folder, which is the only place where the page writes.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::files::{FileStamps, OutputFile, examples, read_text};
use crate::import::ImportFormat;
use crate::report::Source;
use crate::scene::SceneSpec;
use crate::syntax::parse;

pub(crate) const EMPTY_SCENE: &str = "Scene(\n    format: 1,\n    clock: (stop: 10, step: 0.01),\n    agents: {},\n)\n";

pub(super) struct SceneFile {
    /// None for what can only be saved as a copy, such as an example or an FMU.
    pub(super) path: Option<PathBuf>,
    pub(super) folder: Folder,
    /// The text as it was last read or saved. None while there is no file yet.
    pub(super) saved: Option<Arc<str>>,
}

#[derive(Clone)]
pub(super) struct Folder(PathBuf);

/// Whether a new scene could be saved under this path.
pub(crate) fn is_free_for_a_scene(path: &Path) -> bool {
    let is_absent = path.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
    let has_folder = examples::text(path).is_none() && Folder::of(path).0.is_dir();
    path.extension().is_some_and(|ending| ending == "ron") && is_absent && has_folder
}

impl SceneFile {
    /// The file of a scene which has this `text`. The copy of an example goes to the `folder`.
    pub(super) fn of(spec: &SceneSpec, text: &Arc<str>, folder: Folder) -> Self {
        let is_new = spec.text.is_some() && is_free_for_a_scene(&spec.path);
        let is_own = spec.text.is_none() && spec.path.is_file() && ImportFormat::of(&spec.path).is_none();
        Self { path: (is_new || is_own).then(|| spec.path.clone()), folder, saved: (!is_new).then(|| text.clone()) }
    }

    /// What the file holds now, if that is not what was last read or saved.
    pub(super) fn changed(&self) -> Result<Option<Arc<str>>, String> {
        let Some(path) = self.path.as_ref().filter(|path| path.exists()) else { return Ok(None) };
        let text = Source::file(String::new(), read_text(path).map_err(|report| report.to_string())?).text;
        Ok((self.saved.as_deref() != Some(&*text)).then(|| text.into()))
    }

    /// It keeps the file's encoding, and refuses one that has changed.
    pub(super) fn save(&mut self, text: &Arc<str>) -> Result<(), String> {
        let path = self.path.as_ref().ok_or("it has no file of its own, so it needs a name")?;
        if self.changed().map_or(true, |other| other.is_some_and(|other| other != *text)) {
            return Err(format!("{} has changed on disk, so it is not overwritten", path.display()));
        }
        let file = OutputFile::to_replace(path, &FileStamps::default()).map_err(|report| report.summary())?;
        let bytes = encoded_like(&fs::read(path).unwrap_or_default(), text);
        file.replace(&bytes).map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
        self.saved = Some(text.clone());
        Ok(())
    }

    /// Saves under a new `name`, and goes on with that file. The files that an example at `from` needs come along.
    pub(super) fn save_copy(&mut self, name: &str, text: &Arc<str>, from: &Path) -> Result<PathBuf, String> {
        let name = format!("{}.ron", plain_name(name)?.trim_end_matches(".ron"));
        let mut files = Vec::new();
        if examples::text(from).is_some() {
            gather_parts(from, Path::new(""), text, &mut files);
        }
        files.push((name.clone().into(), text));
        let is_taken = |(path, text): &&(PathBuf, &str)| self.folder.holds(path, text.as_bytes()) == Some(false);
        if let Some((taken, _)) = files.iter().find(is_taken) {
            return Err(format!("{} is there already, so it is not overwritten", taken.display()));
        }
        files.iter().try_for_each(|(path, text)| self.folder.create(path, text.as_bytes()))?;
        (self.path, self.saved) = (Some(self.folder.0.join(&name)), Some(text.clone()));
        Ok(self.folder.0.join(name))
    }
}

impl Folder {
    /// The folder of a scene, or for an example the working folder.
    pub(super) fn of(scene: &Path) -> Self {
        let parent = scene.parent().filter(|it| *it != Path::new("") && examples::text(scene).is_none());
        Self(parent.unwrap_or(Path::new(".")).into())
    }

    /// Keeps these `bytes` in a file whose name is as near to `name` as it can be, and gives its name. No other file is replaced.
    pub(super) fn keep(&self, name: &str, bytes: &[u8]) -> Result<String, String> {
        let (stem, ending) = plain_name(name)?.split_once('.').unwrap_or((name, ""));
        let mut names = [name.to_string()].into_iter().chain((2..).map(|number| format!("{stem}-{number}.{ending}")));
        let name = names.find(|name| self.holds(name.as_ref(), bytes) != Some(false)).expect("the numbers do not end");
        self.create(name.as_ref(), bytes).map(|()| name)
    }

    /// Whether a file has just these bytes. None if nothing has its name.
    fn holds(&self, name: &Path, bytes: &[u8]) -> Option<bool> {
        let (path, length) = (self.0.join(name), bytes.len() as u64);
        let found = path.symlink_metadata().ok()?;
        Some(found.is_file() && found.len() == length && fs::read(path).is_ok_and(|own| own == bytes))
    }

    fn create(&self, name: &Path, bytes: &[u8]) -> Result<(), String> {
        let path = self.0.join(name);
        let write = || {
            let inner = path.parent().unwrap_or(&self.0);
            fs::create_dir_all(inner)?;
            if !inner.canonicalize()?.starts_with(self.0.canonicalize()?) {
                return Err(std::io::Error::other("it lies outside the scene's folder"));
            }
            let mut file = File::create_new(&path)?;
            file.write_all(bytes).and_then(|()| file.sync_all()).inspect_err(|_| drop(fs::remove_file(&path)))
        };
        match self.holds(name, bytes) {
            Some(true) => Ok(()),
            _ => write().map_err(|cause| format!("cannot write {}: {cause}", path.display())),
        }
    }
}

fn plain_name(name: &str) -> Result<&str, String> {
    let is_plain =
        !name.is_empty() && !name.starts_with('.') && !name.contains(|it: char| "/\\:".contains(it) || it.is_control());
    is_plain
        .then_some(name)
        .ok_or_else(|| "a file needs a plain name, since the page writes only in the scene's folder".into())
}

/// Adds the examples' files that a `text` in the folder `within` names, and those that they name, by their paths from the `example`.
fn gather_parts(example: &Path, within: &Path, text: &str, files: &mut Vec<(PathBuf, &str)>) {
    let Ok(root) = parse(text, 0, 0) else { return };
    root.visit_texts(&mut |named| {
        let mut path = within.to_owned();
        for part in Path::new(named).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        let found =
            examples::text(&example.with_file_name(&path)).filter(|_| files.iter().all(|(known, _)| *known != path));
        if let Some(text) = found.filter(|_| path.is_relative() && examples::text(named.as_ref()).is_none()) {
            files.push((path.clone(), text));
            gather_parts(example, path.parent().unwrap_or(within), text, files);
        }
    });
}

/// The opposite of what reading does to the `old` file's byte order mark, encoding and lone carriage returns.
fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let has_lone_returns = old.contains(&b'\r') && !old.contains(&b'\n');
    let text = if has_lone_returns { text.replace('\n', "\r") } else { text.into() };
    let marked = format!("\u{feff}{text}");
    match old {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into(),
        _ => text.into(),
    }
}

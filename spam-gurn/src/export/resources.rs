//! The files that a scene takes along.

use std::io;
use std::path::{Component, Path, PathBuf};

use spam_core::sorting::SharedSort;

use super::archive::{Entry, entry_name, files_at};
use super::manifest::Manifest;
use crate::Registry;
use crate::files::{FileStamps, read_text};
use crate::report::Report;
use crate::scene::SceneSpec;
use crate::syntax::without_comments;

/// All that was `read` for a scene, by the paths from the innermost folder that holds it all. The receiver learns no more of this machine.
pub(super) fn gather(
    spec: &SceneSpec,
    read: &FileStamps,
    inputs: Vec<String>,
    registry: &Registry,
) -> Result<(Manifest, Vec<Entry>), Report> {
    let failed = |cause: io::Error| Report::plain(format_args!("cannot gather the scene's files: {cause}"), None);
    // To the system, `..` leaves the scene's real folder, even if a link has led there.
    let named_folder = std::path::absolute(&spec.path).map_err(failed)?.with_file_name("");
    let real_folder = named_folder.canonicalize().map_err(failed)?;
    let located = |path: &Path| {
        let path = std::path::absolute(path).unwrap_or(path.into());
        normalised(&path.strip_prefix(&named_folder).map_or(path.clone(), |rest| real_folder.join(rest)))
    };
    // A path may lead into an archive.
    let stored =
        read.paths().filter_map(|path| path.ancestors().find(|it| it.exists())).map(|path| files_at(&located(path)));
    let mut files = stored.collect::<io::Result<Vec<_>>>().map_err(failed)?.concat();
    files.shared_sort();
    files.dedup();
    let scene = located(&spec.path);
    let folder = scene
        .ancestors()
        .skip(1)
        .find(|folder| files.iter().all(|file| file.starts_with(folder)))
        .unwrap_or(Path::new(""));
    // Comments are the author's own notes, and the receiver has no need of them.
    let contents =
        |file: &PathBuf| match *file == scene || file.extension().is_some_and(|it| it.eq_ignore_ascii_case("ron")) {
            true => read_text(file).map(|text| without_comments(&text).into_bytes()),
            false => std::fs::read(file).map_err(failed),
        };
    let entries = files.iter().map(|file| Ok((entry_name(file, folder), contents(file)?)));
    let entries: Vec<_> = entries.collect::<Result<_, Report>>()?;
    let table = spec.input.as_ref().map(|path| entry_name(&located(path), folder));
    let manifest = Manifest { scene: entry_name(&scene, folder), table, assignments: spec.assignments.clone(), inputs };

    // The copy must do without the originals.
    let copy = tempfile::tempdir().map_err(failed)?;
    for (path, bytes) in entries.iter().map(|(name, bytes)| (copy.path().join(name), bytes)) {
        std::fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| std::fs::write(&path, bytes))
            .map_err(failed)?;
    }
    let (built, read) = manifest.spec(copy.path()).build(registry);
    if let Some(outside) = read.paths().find(|path| !normalised(path).starts_with(copy.path())) {
        let help = "name it by a path that is relative to the scene".into();
        return Err(Report::plain(format_args!("an FMU cannot take {} along", outside.display()), Some(help)));
    }
    built.map(|_| (manifest, entries))
}

/// Absolute, and with no `..`. Links are not followed, so that the files lie as the scene has them.
fn normalised(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or(path.into()).components() {
        if part == Component::ParentDir { _ = whole.pop() } else { whole.push(part) }
    }
    whole
}

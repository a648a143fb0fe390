//! From what runs to the place where it is written.

use spam_core::Part;

use crate::play::draft::Draft;
use crate::scene::Built;
use crate::scene::edit::source_of;
use crate::syntax::{Item, Path, PathSegment};

#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    /// The scene that runs.
    pub(super) built: &'a Built,
    pub(super) draft: &'a Draft,
}

impl<'a> Sources<'a> {
    /// The path of an agent, a node or a use of a sub-graph. None if it is in another file.
    pub(super) fn of_name(self, name: &str) -> Option<Path> {
        source_of(self.draft.root()?, name)
    }

    /// The path of a link or a node. While the draft has errors, a link may be at another place in it than in the scene that runs.
    pub(super) fn of_part(self, part: Option<Part>) -> Option<Path> {
        let (ran, draft) = (&self.built.scene.root, self.draft.root()?);
        let mut path = ran.path_to(*self.built.origins.get(&part?)?)?;
        if let (true, [list @ .., PathSegment::Index(_)]) = (self.draft.has_errors, &path[..]) {
            let ends =
                |link: &Item| ["name", "from", "to"].map(|it| link.field(it).and_then(Item::text).map(String::from));
            let wanted = ends(ran.at(&path)?);
            let index = draft.at(list)?.entries().iter().position(|link| ends(&link.value) == wanted)?;
            *path.last_mut()? = index.into();
        }
        draft.at(&path).map(|_| path)
    }

    pub(super) fn item(self, path: &[PathSegment]) -> Option<&'a Item> {
        self.draft.root()?.at(path)
    }
}

//! The examples that the binary carries, so that they open from any folder.

use std::path::{Path, PathBuf};

/// A path with this prefix names an embedded example, and not a file.
const FOLDER: &str = "spam:examples/";

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../", env!("SPAM_EXAMPLES"), "/", $name)))),*]
    };
}

/// In the order of the gallery.
const SCENES: &[(&str, &str)] = embedded![
    "pendulum.ron",
    "character.ron",
    "hand.ron",
    "reach.ron",
    "flying-tank.ron",
    "dead-man.ron",
    "shared-pendulum.ron",
    "pong.ron",
    "shoot-out.ron",
    "shoot-out-reckoned.ron",
    "meld_join.ron",
    "crowd.ron",
    "quarter-truck.ron",
    "pid.ron",
    "motor.ron",
    "springs.ron",
    "staged.ron",
    "ask.ron",
    "figure2.ron",
];

const PARTS: &[(&str, &str)] = embedded![
    "parts/mechanics.ron",
    "parts/motor-load.csv",
    "parts/pendulum.ron",
    "parts/run.bvh",
    "parts/street.ron",
    "parts/walk.bvh",
    "worlds/duel.ron",
    "worlds/gunmen.ron",
    "worlds/minefield.ron",
    "worlds/pendulum.ron",
    "worlds/plaza.ron",
    "worlds/pong.ron",
    "worlds/saloon.ron",
    "worlds/wanderer.ron",
];

/// The file name of each scene, with the first sentence of its comment, or two if that is only a title.
#[cfg(feature = "command")]
pub(crate) fn gallery() -> impl Iterator<Item = (&'static str, String)> {
    SCENES.iter().map(|&(name, text)| {
        let comment = text.lines().map_while(|line| line.strip_prefix("// ")).collect::<Vec<_>>().join(" ");
        let is_title = comment.find(". ").is_some_and(|length| length < 32);
        (name, comment.split_inclusive(". ").take(1 + usize::from(is_title)).collect::<String>().trim().into())
    })
}

#[cfg(feature = "command")]
pub(crate) fn path(name: &str) -> String {
    format!("{FOLDER}{name}")
}

pub(crate) fn text(path: &Path) -> Option<&'static str> {
    let mut name = PathBuf::new();
    for part in path.strip_prefix(FOLDER).ok()? {
        if part == ".." { name.pop().then_some(())? } else { name.push(part) }
    }
    SCENES.iter().chain(PARTS).find(|(known, _)| Path::new(known) == name).map(|&(_, text)| text)
}

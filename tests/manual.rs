//! The manual does what it says. Its Rust code is run as doctests, and its Python by `python/tests`.
//!
//! A page is followed from top to bottom in one folder, with a Unix shell.
//!
//! | Block | Is |
//! |---|---|
//! | `ron` | run as `scene.ron`. If it starts with a file's name, it is that file, and a scene in it is checked. `zenoh/manual.rs` runs those that need peers |
//! | `sh` | run. A line that builds, measures or installs takes minutes, so a test of their own runs those on request |
//! | `text` | a part of an example that the page links to |
//! | `csv`, `stdout`, `stderr` | what the block before it has printed. Numbers have every digit |

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::*;

const CERTIFICATES: &str = "examples/zenoh/certificates.sh";

fn pages() -> Vec<(PathBuf, String)> {
    let read = |page: PathBuf| (page.clone(), std::fs::read_to_string(page).unwrap().replace('\r', ""));
    [files("docs", "md"), files("docs/guides", "md"), vec![root().join("README.md")]]
        .concat()
        .into_iter()
        .map(read)
        .collect()
}

#[cfg(feature = "zenoh")]
pub(crate) fn page(name: &str) -> (PathBuf, String) {
    pages().into_iter().find(|(page, _)| page.ends_with(name)).unwrap()
}

/// Each with its language.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

fn is_excerpt(block: &str, page: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let linked = page
        .split("](../")
        .skip(1)
        .filter_map(|rest| rest.trim_start_matches("../").split(')').next())
        .filter(|it| it.ends_with(".ron"));
    linked
        .map(|file| std::fs::read_to_string(root().join(file)).unwrap())
        .any(|it| squeezed(&it).contains(&squeezed(block)))
}

/// With what a page takes for granted.
fn reader_s_folder(page: &Path) -> Folder {
    let folder = Folder::of_format_1("steered.ron");
    if page.ends_with("docs/fmus.md") {
        folder.write("plant.fmu", crate::fmu::Probe::new(3).rewinding().scene("").bytes("p.fmu"));
        folder.write("in.csv", "time,u\n0,0\n1,2\n");
        let component = r#"<Elements><Component name="plant" source="plant.fmu"/></Elements>"#;
        let system = format!(r#"<System name="rig">{component}</System>"#);
        folder.write(
            "rig.ssd",
            format!(r#"<SystemStructureDescription version="1.0" name="rig">{system}</SystemStructureDescription>"#),
        );
    }
    for clip in ["walk.bvh", "run.bvh"].into_iter().filter(|_| page.ends_with("characters.md")) {
        folder.write(clip, std::fs::read(root().join("examples/parts").join(clip)).unwrap());
    }
    folder.write("moved/steered.ron", folder.bytes("steered.ron"));
    folder
}

/// A scene on Zenoh is sound if all that it lacks is that feature.
fn assert_sound(folder: &Folder, scene: &str) {
    let outcome = folder.run(&["check", scene]);
    if !outcome.err.contains("has no `Zenoh` agent") || outcome.err.matches("error: ").count() > 1 {
        outcome.succeeded();
    }
}

fn follow(folder: &Folder, line: &str) -> Option<Outcome> {
    let words: Vec<_> = line.split('#').next().unwrap().split_whitespace().collect();
    let in_project = words
        .iter()
        .find(|word| ["examples/", "tests/", "benches/", "fuzz/", ".ci/"].iter().any(|it| word.starts_with(it)));
    assert!(in_project.is_none_or(|path| root().join(path).exists()), "{line}");
    for (flag, name) in words.iter().zip(words.iter().skip(1)) {
        let manifests = ["spam-gurn/Cargo.toml", "benches/peers/Cargo.toml"]
            .map(|it| std::fs::read_to_string(root().join(it)).unwrap());
        let is_target = manifests.concat().contains(&format!("name = \"{name}\""))
            || root().join("spam-agents/tests").join(name).is_dir();
        assert!(is_target || !["--bench", "--bin", "--example", "--test"].contains(flag), "{line}");
    }
    if cfg!(feature = "zenoh") && line.starts_with(CERTIFICATES) {
        return Some(Outcome::of(Command::new(root().join(CERTIFICATES)).args(&words[1..]).current_dir(&folder.0)));
    }
    if words.first() != Some(&"spam") {
        return None;
    }
    let program = Path::new(env!("CARGO_BIN_EXE_spam"));
    let mut shell = Command::new("sh");
    shell.env("SPAM", program).current_dir(in_project.map_or(folder.0.path(), |_| root())).arg("-c");
    let call = format!("exec \"$SPAM\" {}", words[1..].join(" "));
    match words.get(1) {
        Some(&"play") if in_project.is_some_and(|scene| scene.contains("zenoh")) => {
            assert_sound(folder, root().join(in_project?).to_str().unwrap());
        }
        None | Some(&"play") => drop(serve(shell.arg(call + " --no-open --port 0"))),
        // Where the script goes is the reader's business.
        Some(&"completions") => return Some(Outcome::of(shell.arg(call.split('>').next().unwrap()))),
        _ => return Some(Outcome::of(shell.arg(call))),
    }
    None
}

/// Says how many commands it has run.
pub(crate) fn follow_page(folder: &Folder, (page, text): &(PathBuf, String)) -> usize {
    let (blocks, mut runs, mut named) = (blocks(text), 0, Vec::new());
    for (index, &(language, block)) in blocks.iter().enumerate() {
        let name = block.lines().next().unwrap().strip_prefix("// ").filter(|it| it.ends_with(".ron"));
        let mut outcomes = match (language, name) {
            ("ron", Some(name)) => {
                folder.write(name, block);
                named.extend(block.contains("\nScene(").then_some(name));
                continue;
            }
            ("ron", None) => {
                folder.write("scene.ron", block);
                vec![folder.call("run", &[])]
            }
            ("sh", _) => block.lines().filter_map(|line| follow(folder, line)).collect(),
            ("rust", _) if page.ends_with("rust.md") => continue,
            ("python" | "printed", _) if page.ends_with("python.md") => continue,
            ("text", _) if is_excerpt(block, text) => continue,
            ("csv" | "stdout" | "stderr", _) if index > 0 && ["ron", "sh"].contains(&blocks[index - 1].0) => continue,
            _ => panic!("nothing runs the `{language}` in {page:?}"),
        };
        runs += outcomes.len();
        match blocks.get(index + 1) {
            Some(("csv" | "stdout", shown)) => {
                assert_eq!(outcomes.pop().unwrap().succeeded().out, *shown, "{page:?}")
            }
            Some(("stderr", shown)) => {
                assert_eq!(outcomes.pop().unwrap().err.trim_end(), shown.trim_end(), "{page:?}")
            }
            _ => assert!(language == "sh" || outcomes[0].out.lines().count() > 2, "{page:?}: {outcomes:?}"),
        }
        outcomes.iter().for_each(|outcome| assert_eq!(outcome.status, Some(0), "{page:?}: {}", outcome.err));
    }
    named.iter().for_each(|scene| assert_sound(folder, scene));
    runs
}

#[test]
fn every_block_runs_and_prints_what_is_shown_after_it() {
    assert!(pages().iter().map(|page| follow_page(&reader_s_folder(&page.0), page)).sum::<usize>() >= 30);
}

#[cfg(feature = "zenoh")]
#[test]
fn the_page_on_zenoh_makes_certificates_that_its_scene_accepts() {
    assert_eq!(follow_page(&Folder::with(""), &page("zenoh.md")), 2);
}

/// Some redraw the manual's pictures, so they run in a clone. What they install goes into that too.
#[test]
#[ignore = "it takes about an hour"]
fn the_slow_lines_succeed() {
    let (folder, pages) = (tempfile::tempdir().unwrap(), pages());
    let clone = folder.path().join("spam");
    Outcome::of(Command::new("git").args(["clone", "--quiet"]).args([root(), &clone])).succeeded();
    Outcome::of(Command::new("python3").args(["-m", "venv", "venv"]).current_dir(&folder)).succeeded();
    let shell = |line: &str| {
        let prelude =
            r#". ../venv/bin/activate; export CARGO_INSTALL_ROOT=..; [ "$(id -u)" != 0 ] || sudo() { "$@"; }"#;
        let mut shell = Command::new("sh");
        shell.current_dir(&clone).env_remove("CARGO_TARGET_DIR").args(["-c", &format!("{prelude}\n{line}")]);
        shell
    };
    let lines = pages.iter().flat_map(|(_, text)| blocks(text)).filter(|it| it.0 == "sh").flat_map(|it| it.1.lines());
    let slow =
        lines.map(|line| line.split('#').next().unwrap().trim()).filter(|it| it.split(' ').next() != Some("spam"));
    let fails = |&line: &&str| {
        println!("$ {line}");
        if line == "cargo run --release" {
            drop(serve(&mut shell(&format!("exec {line} -- --no-open --port 0"))));
            return false;
        }
        !shell(line).status().unwrap().success()
    };
    assert_eq!(slow.filter(fails).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (page, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|it| !it.contains("://"))
        {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name("").join(file) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines()
                    .filter(|line| line.starts_with('#'))
                    .any(|line| anchor(line.trim_start_matches('#').trim()) == fragment)
            };
            assert!(target.exists() && (fragment.is_empty() || has_heading()), "{page:?} links to {link}");
        }
    }
}

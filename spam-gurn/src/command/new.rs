//! `spam new`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::Failure;
use crate::report::Report;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Names that a package cannot have: Cargo reserves the first five, and the rest are the project's dependencies.
const TAKEN: [&str; 10] =
    ["build", "deps", "examples", "incremental", "test", "libm", "serde", "spam-agents", "spam-core", "spam-gurn"];

#[derive(Args)]
pub(super) struct Options {
    /// The folder, which must be new or empty; or for a scene alone, a new file that ends in .ron
    name: PathBuf,
    /// Make a Rust project, with an agent, a command that knows it, and a test
    #[arg(long)]
    rust: bool,
    /// The checkout or git URL that the project gets SPAM from [default: where this command came from]
    #[arg(long, value_name = "PATH|URL", requires = "rust")]
    from: Option<String>,
}

pub(super) fn new(Options { name, rust, from }: &Options, out: &mut impl Write) -> Result<(), Failure> {
    let refuse =
        |cause: &dyn std::fmt::Display| Report::plain(format_args!("cannot make {}: {cause}", name.display()), None);
    let is_file = name.extension().is_some_and(|ending| ending == "ron") && !rust;
    if name.exists() && (is_file || !name.read_dir().is_ok_and(|mut inside| inside.next().is_none())) {
        return Err(refuse(&"it is there already").into());
    }
    let scene = if is_file { name.clone() } else { name.join("scene.ron") };
    let (files, next) = match rust {
        false => {
            let next = format!("spam play {0}\n  spam run {0}", quoted(&scene));
            (vec![(scene, include_str!("../../templates/plain.ron").into())], next)
        }
        true => {
            let files = vec![
                (name.join("Cargo.toml"), manifest(name, from.as_deref())?),
                (name.join(".gitignore"), "/target\n".into()),
                (name.join("src/main.rs"), include_str!("../../templates/src/main.rs").into()),
                (scene, include_str!("../../templates/scene.ron").into()),
            ];
            (files, format!("cd {}\n  cargo test\n  cargo run -- play scene.ron", quoted(name)))
        }
    };
    files.iter().try_for_each(|(path, text)| write_new(path, text)).map_err(|cause| refuse(&cause))?;
    Ok(writeln!(out, "Made {}. Try:\n  {next}", files[0].0.display())?)
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}

/// The path as one word of a shell.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c) || c == std::path::MAIN_SEPARATOR);
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn manifest(folder: &Path, from: Option<&str>) -> Result<String, Report> {
    let (name, source) = (package_name(folder), source(from)?);
    Ok(format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2024"

# It is not a member of any workspace around it.
[workspace]

# Equations are slow with no optimisation at all.
[profile.dev]
opt-level = 1

[dependencies]
libm = "0.2"
serde = {{ version = "1", features = ["derive"] }}
spam-gurn = {source}
"#
    ))
}

/// As close to the folder's name as Cargo allows.
fn package_name(folder: &Path) -> String {
    let whole = folder.canonicalize().unwrap_or(folder.into());
    let name = whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
    match words.join("-") {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) && !TAKEN.contains(&&*name) => name,
        name => format!("my-{name}").trim_end_matches('-').into(),
    }
}

/// Where Cargo finds spam-gurn. By default that is the very source of this command, so the template fits it.
fn source(from: Option<&str>) -> Result<String, Report> {
    // A string of JSON is one of TOML too.
    let text = |text: &str| serde_json::Value::from(text).to_string();
    let path = |folder: &Path| format!("{{ path = {} }}", text(&folder.to_string_lossy()));
    let folder = match (from, option_env!("SPAM_GIT_URL").zip(option_env!("SPAM_GIT_COMMIT"))) {
        (Some(url), _) if url.contains("://") => return Ok(format!("{{ git = {} }}", text(url))),
        (Some(checkout), _) => Path::new(checkout).join("spam-gurn"),
        (None, Some((url, commit))) => return Ok(format!("{{ git = {}, rev = {} }}", text(url), text(commit))),
        (None, None) if option_env!("SPAM_IS_FROM_CRATES_IO").is_some() => return Ok(text(VERSION)),
        (None, None) => env!("CARGO_MANIFEST_DIR").into(),
    };
    let Some(folder) = std::path::absolute(&folder).ok().filter(|folder| folder.join("Cargo.toml").is_file()) else {
        let help = "name a checkout of SPAM, or its git URL, with --from".into();
        return Err(Report::plain(format_args!("there is no source of SPAM at {}", folder.display()), Some(help)));
    };
    // Crates out of `cargo package` name each other by version alone, so those that lie side by side are patched in.
    let beside = ["spam-agents", "spam-core"].map(|name| (name, folder.with_file_name(format!("{name}-{VERSION}"))));
    let patches = beside.iter().filter(|(_, it)| it.is_dir()).map(|(name, it)| format!("\n{name} = {}", path(it)));
    Ok(match patches.collect::<String>() {
        none if none.is_empty() => path(&folder),
        patches => format!("{}\n\n[patch.crates-io]{patches}", path(&folder)),
    })
}

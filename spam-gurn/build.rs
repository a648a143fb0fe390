//! Compiles the library of exported FMUs, finds the examples that the command carries, and notes where this source came from, for `spam new --rust`
//! and to keep its folders out of exported FMUs.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_manual)");
    #[cfg(feature = "command")]
    compile_fmu_library();
    let here = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it"));
    // `gallery` is a link to the examples, which `cargo package` turns into a copy. On Windows, git may have made no link.
    let is_packaged = here.join("gallery").symlink_metadata().is_ok_and(|found| found.is_dir());
    println!("cargo::rustc-env=SPAM_EXAMPLES={}", if is_packaged { "gallery" } else { "../examples" });
    if !is_packaged {
        println!("cargo::rustc-cfg=has_manual");
    }
    if here.parent().and_then(Path::file_name).is_some_and(|it| it.to_string_lossy().starts_with("index.crates.io-")) {
        println!("cargo::rustc-env=SPAM_IS_FROM_CRATES_IO=1");
    }
    let variable = |name| (name, std::env::var(name).ok());
    let source = ("SOURCE", here.parent().and_then(Path::to_str).map(String::from));
    for (name, folder) in [variable("HOME"), variable("CARGO_HOME"), source] {
        // A very short path would match more than paths.
        if let Some(folder) = folder.filter(|it| it.starts_with('/') && it.len() > 4) {
            println!("cargo::rustc-env=SPAM_BUILD_{name}={}/", folder.trim_end_matches('/'));
        }
    }
    if let Some((url, commit)) = here.parent().and_then(git_origin) {
        println!("cargo::rustc-env=SPAM_GIT_URL={url}\ncargo::rustc-env=SPAM_GIT_COMMIT={commit}");
    }
}

/// Where it cannot be compiled the file is empty, and `spam export` says so.
#[cfg(feature = "command")]
fn compile_fmu_library() {
    const SOURCE: &str = "src/export/library.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it")).join("fmu-library");
    let compiler = cc::Build::new()
        .debug(false)
        .opt_level(2)
        .warnings(false)
        .try_get_compiler()
        .ok()
        .filter(|_| std::env::var_os("CARGO_CFG_UNIX").is_some());
    let status =
        compiler.and_then(|it| it.to_command().args(["-shared", "-fPIC", SOURCE, "-o"]).arg(&library).status().ok());
    if !status.is_some_and(|it| it.success()) {
        std::fs::write(library, []).expect("Cargo has made the folder");
    }
}

/// The URL and the commit, if Cargo has made this checkout. It is then `git/checkouts/NAME/COMMIT`, and may be cleared away.
fn git_origin(checkout: &Path) -> Option<(String, String)> {
    let all = checkout.parent().filter(|_| checkout.join(".cargo-ok").exists())?;
    let fetched = read_to_string(all.parent()?.with_file_name("db").join(all.file_name()?).join("FETCH_HEAD")).ok()?;
    let url = fetched.lines().next()?.split(['\t', ' ']).next_back().filter(|url| url.contains("://"))?;
    Some((url.into(), checkout.file_name()?.to_str()?.into()))
}

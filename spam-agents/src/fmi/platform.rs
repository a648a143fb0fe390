//! Where an FMU keeps the binary for the running platform.

use std::env::consts::{ARCH, DLL_EXTENSION, OS};

use super::description::Description;

/// In order of preference. FMI 2 has no name of its own for ARM, so its tools use FMI 3's there.
pub(super) fn folders() -> Vec<String> {
    let (system, bits) = (if OS == "macos" { "darwin" } else { OS }, usize::BITS);
    let tuple = format!("{}-{system}", if ARCH == "arm" { "aarch32" } else { ARCH });
    let short = format!("{}{bits}", if OS == "windows" { "win" } else { system });
    // On macOS one file may hold the code for several processors.
    let has_short_name = ARCH.starts_with("x86") || OS == "macos";
    [tuple].into_iter().chain(has_short_name.then_some(short)).collect()
}

pub(super) fn binary_in(folder: &str, description: &Description) -> String {
    format!("binaries/{folder}/{}.{DLL_EXTENSION}", description.identifier)
}

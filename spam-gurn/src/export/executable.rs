//! The copy of the running command that an exported FMU holds.

use std::process::Command;
use std::{fs, io};

/// The folders in which this command was built, each with its last slash, and any that lies inside another first. Its messages for panics name source files in them.
const BUILD_FOLDERS: [Option<&str>; 3] =
    [option_env!("SPAM_BUILD_SOURCE"), option_env!("SPAM_BUILD_CARGO_HOME"), option_env!("SPAM_BUILD_HOME")];

/// The command's bytes. The build's folders are overwritten, since they show the user's name.
pub(super) fn copy() -> io::Result<Vec<u8>> {
    let mut bytes = fs::read(std::env::current_exe()?)?;
    BUILD_FOLDERS.into_iter().flatten().for_each(|folder| overwrite(&mut bytes, folder.as_bytes()));
    if cfg!(target_os = "macos") { signed(&bytes) } else { Ok(bytes) }
}

/// macOS runs a changed program only with a new signature, for which no identity is needed.
fn signed(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("spam");
    fs::write(&path, bytes)?;
    let signing = Command::new("codesign").args(["--force", "--sign", "-"]).arg(&path).output()?;
    if !signing.status.success() {
        return Err(io::Error::other(format!("`codesign` says: {}", String::from_utf8_lossy(&signing.stderr).trim())));
    }
    fs::read(path)
}

/// Turns each `/home/name/` into `/xxxxxxxxx/`.
fn overwrite(bytes: &mut [u8], folder: &[u8]) {
    let mut rest = bytes;
    while let Some(start) = rest.windows(folder.len()).position(|window| window[0] == folder[0] && window == folder) {
        rest[start + 1..start + folder.len() - 1].fill(b'x');
        rest = &mut rest[start + folder.len()..];
    }
}

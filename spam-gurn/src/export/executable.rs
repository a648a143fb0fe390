//! The copy of the running command that an exported FMU holds.

/// The folders in which this command was built, each with its last slash, and any that lies inside another first. Its messages for panics name source files in them.
const BUILD_FOLDERS: [Option<&str>; 3] =
    [option_env!("SPAM_BUILD_SOURCE"), option_env!("SPAM_BUILD_CARGO_HOME"), option_env!("SPAM_BUILD_HOME")];

/// The command's bytes. On Linux the build's folders are overwritten, since they show the user's name. Elsewhere that
/// would void the command's signature.
pub(super) fn copy() -> std::io::Result<Vec<u8>> {
    let mut bytes = std::fs::read(std::env::current_exe()?)?;
    if cfg!(target_os = "linux") {
        BUILD_FOLDERS.into_iter().flatten().for_each(|folder| overwrite(&mut bytes, folder.as_bytes()));
    }
    Ok(bytes)
}

/// Turns each `/home/name/` into `/xxxxxxxxx/`.
fn overwrite(bytes: &mut [u8], folder: &[u8]) {
    let mut rest = bytes;
    while let Some(start) = rest.windows(folder.len()).position(|window| window[0] == folder[0] && window == folder) {
        rest[start + 1..start + folder.len() - 1].fill(b'x');
        rest = &mut rest[start + folder.len()..];
    }
}

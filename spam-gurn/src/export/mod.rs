//! Scenes as files for other tools.
//!
//! An exported FMU holds the scene's files, a copy of the running command, and a small library, `library.c`, with the functions of
//! FMI. For each instance, that starts the command as a `server` and passes the calls on. So the FMU has the scene's very numbers, and
//! also the kinds of a user's own command.

mod archive;
mod description;
mod executable;
mod fmu;
#[cfg(unix)]
mod instance;
mod manifest;
mod resources;
#[cfg(unix)]
mod server;
mod system;
mod variables;
mod xml;

pub(crate) use description::Version;
pub(crate) use fmu::fmu;
#[cfg(unix)]
pub(crate) use server::serve;
pub(crate) use system::system;

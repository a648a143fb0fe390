//! Work in a process of its own, which is this program again. That way it starts cold, and has its own peak memory.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use crate::measure::Outcome;
use crate::rings;

/// Says what a child is to be: `spam`, or the size of a ring.
const ROLE: &str = "SPEED_CHILD";

pub struct Usage {
    pub seconds: f64,
    /// In bytes.
    pub peak: f64,
    pub output: String,
}

/// Does a child's work if this process is one, and ends its standard error with its peak memory.
pub fn act() -> Option<ExitCode> {
    let status = match std::env::var(ROLE).ok()?.parse() {
        Ok(size) => rings::run_alone(size).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
        Err(_) => spam_gurn::command(&spam_gurn::Registry::default()),
    };
    eprintln!("{}", resident("VmHWM")?);
    Some(status)
}

/// A field of this process's status, in bytes.
pub fn resident(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    Some(1024.0 * line.split_whitespace().nth(1)?.parse::<f64>().ok()?)
}

pub fn ring(size: usize) -> Outcome<Usage> {
    start(Command::new(std::env::current_exe()?).env(ROLE, size.to_string()))
}

/// The `spam` command, on a scene with this text.
pub fn spam(folder: &Path, verb: &str, scene: &str, flags: &[&str]) -> Outcome<Usage> {
    std::fs::write(folder.join("scene.ron"), scene)?;
    spam_on(folder, verb, "scene.ron", flags)
}

pub fn spam_on(folder: &Path, verb: &str, file: &str, flags: &[&str]) -> Outcome<Usage> {
    start(Command::new(std::env::current_exe()?).env(ROLE, "spam").args([verb, file]).args(flags).current_dir(folder))
}

fn start(command: &mut Command) -> Outcome<Usage> {
    let (began, ended) = (Instant::now(), command.output()?);
    let (seconds, said) = (began.elapsed().as_secs_f64(), String::from_utf8(ended.stderr)?);
    match said.lines().last().filter(|_| ended.status.success()) {
        Some(peak) => Ok(Usage { seconds, peak: peak.parse()?, output: String::from_utf8(ended.stdout)? }),
        None => Err(format!("a child has failed with {}: {said:.2000}", ended.status).into()),
    }
}

impl Usage {
    /// The last cell of a run's rows.
    pub fn result(&self) -> Outcome<f64> {
        Ok(self.output.trim_end().rsplit([',', '\n']).next().unwrap_or_default().parse()?)
    }
}

//! The `spam` command.

mod agents;
mod bode;
mod cases;
mod chart;
mod checkpoints;
mod completion;
mod dot;
mod endings;
mod export;
mod fmu;
mod import;
mod interrupt;
mod linearize;
mod new;
mod pace;
mod play;
mod plot;
mod progress;
mod row_digest;
mod run;
mod scene_args;
mod signals;
mod stats;
mod supervised;
mod sweep;
mod table;
mod take;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Args, CommandFactory, Parser, Subcommand};
use spam_core::{Severity, Simulation};

use crate::import::ImportFormat;
use crate::report::Report;
use crate::scene::SceneSpec;
use crate::terminal::{print_report, write_report};
use crate::{Registry, Scene};
use scene_args::{Opened, Overrides, RunArgs, SceneArgs};

/// Joins simulators with different notions of time into one repeatable run.
///
/// With no command, it opens the interactive double pendulum.
#[derive(Parser)]
#[command(name = "spam", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    page: play::Options,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Subcommand)]
enum Command {
    /// Make a folder with a scene to start from, or a Rust project with an agent of its own
    New(new::Options),
    /// Run a scene in the browser
    Play {
        #[command(flatten)]
        source: RunArgs,
        #[command(flatten)]
        options: play::Options,
    },
    /// Run a scene, and write what it records as CSV
    Run {
        #[command(flatten)]
        source: RunArgs,
        #[command(flatten)]
        options: run::Options,
    },
    /// Run a scene with many sets of parameters on all cores, and write one long CSV
    Sweep(sweep::Options),
    /// Name a scene's errors, conflicts, loops and forced lags, without running it
    Check(SceneArgs),
    /// Write a scene's expanded graph as DOT
    Graph(SceneArgs),
    /// Write a system of SSP or OSP, or an FMU's default experiment, as a scene to edit
    Import(import::Options),
    /// Write a scene as an FMU that needs no SPAM, a scene of FMUs as an SSP system, or its skeletons' motion as BVH or glTF
    Export(export::Options),
    /// Write the matrices A, B, C and D between actuators as JSON, at an instant or at a steady state
    #[command(alias = "linearise")]
    Linearize(linearize::Options),
    /// Be the process behind an exported FMU, which starts this itself
    #[cfg(unix)]
    #[command(hide = true)]
    ServeFmu { resources: PathBuf },
    /// List the kinds of agent, with their parameters and actuators
    Agents {
        /// Only this kind; or an FMU, whose variables are listed
        kind: Option<String>,
    },
    /// Write the script with which a shell completes this command
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Clone, Copy)]
struct Threads {
    /// Use up to this many threads; the result is the same [default: one per core]
    #[arg(long = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    count: Option<u16>,
}

/// Why the command did not succeed.
enum Failure {
    /// A bad scene or call.
    Refused(Report),
    /// A run that failed.
    Failed(String),
    /// A run that was cut short.
    Interrupted,
    /// The reader of the output has closed it, which is not a failure.
    PipeClosed,
    /// A worker has ended with this status, and has said all that there is to say.
    #[cfg(unix)]
    Reported(u8),
}

/// The whole `spam` command, with the kinds of `registry`. This is all that a user's own `main` needs.
///
/// The status is 0 for success, 1 for a run that failed, 2 for a bad scene or call, and 130 for a
/// run that was interrupted before its stop.
pub fn command(registry: &Registry) -> ExitCode {
    exit_status(dispatch(Cli::parse(), registry)).into()
}

/// The same inside another program, such as an interpreter, with these `arguments` and no name before them.
///
/// It takes over the signals that end the process, so the caller is to exit with the status that it gives. It exports no FMU, since
/// that carries a copy of the running program.
pub fn hosted_command(registry: &Registry, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match Cli::try_parse_from(["spam".into()].into_iter().chain(arguments)) {
        Ok(Cli { command: Some(Command::Export(options)), .. }) if options.is_for_fmu() => {
            let cause =
                "an FMU must run on its own, so only the `spam` program that Cargo or pip has built can export one";
            exit_status(Err(Report::plain(cause, None).into()))
        }
        Ok(cli) => exit_status(dispatch(cli, registry)),
        Err(usage) => {
            usage.print().ok();
            if usage.use_stderr() { 2 } else { 0 }
        }
    }
}

fn exit_status(outcome: Result<(), Failure>) -> u8 {
    let (report, status) = match outcome {
        Ok(()) | Err(Failure::PipeClosed) => return 0,
        Err(Failure::Interrupted) => return interrupt::STATUS,
        #[cfg(unix)]
        Err(Failure::Reported(status)) => return status,
        Err(Failure::Failed(cause)) => (Report::plain(cause, None), 1),
        Err(Failure::Refused(report)) => (report, 2),
    };
    print_report(&report);
    status
}

fn dispatch(cli: Cli, registry: &Registry) -> Result<(), Failure> {
    let out = &mut io::BufWriter::new(io::stdout());
    match cli.command {
        None => {
            let pendulum = cli.overrides.over(SceneSpec::example("pendulum.ron"));
            play::play(Opened::of(&pendulum, registry)?, registry, &cli.page)?;
        }
        Some(Command::Play { source, options }) => play::play(source.open_to_play(registry)?, registry, &options)?,
        Some(Command::Run { source, options }) => run::run(source.open(registry)?, registry, &options)?,
        Some(Command::Sweep(options)) => sweep::sweep(&options, registry)?,
        Some(Command::New(options)) => new::new(&options, out)?,
        Some(Command::Completions { shell }) => completions(shell, out)?,
        Some(Command::Import(options)) => import::import(&options, out)?,
        Some(Command::Export(options)) => export::export(&options, registry)?,
        Some(Command::Linearize(options)) => linearize::linearize(&options, registry)?,
        #[cfg(unix)]
        Some(Command::ServeFmu { resources }) => crate::export::serve(&resources, registry)?,
        Some(Command::Check(scene)) => check(&scene.spec().open()?, registry, out)?,
        Some(Command::Graph(scene)) => dot::write(&scene.spec().open()?.build(registry)?.outline(), out)?,
        Some(Command::Agents { kind: Some(file) })
            if !registry.kinds.contains_key(&file) && ImportFormat::of(file.as_ref()) == Some(ImportFormat::Fmu) =>
        {
            fmu::describe(file.as_ref(), out)?
        }
        Some(Command::Agents { kind }) => agents::list(registry, kind.as_deref(), out)?,
    }
    Ok(out.flush()?)
}

fn check(scene: &Scene, registry: &Registry, out: &mut impl Write) -> Result<(), Failure> {
    let (simulation, report) = scene.build_with(registry, |_| {})?;
    write_report(&report, io::stdout().is_terminal(), out)?;
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let counts = [
        (simulation.agents().count(), "agent"),
        (simulation.loops().len(), "loop"),
        (report.count(Severity::Warning), "warning"),
    ];
    Ok(writeln!(out, "{} can run: {}", scene.name(), counts.map(|(count, noun)| counted(count, noun)).join(", "))?)
}

/// The script is for the name under which this program was called, since a user's own command is not `spam`.
fn completions(shell: clap_complete::Shell, out: &mut impl Write) -> io::Result<()> {
    let called = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let name = called.file_stem().and_then(|name| name.to_str()).unwrap_or("spam");
    // `generate` would panic on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    out.write_all(&script)
}

/// Refuses the scene if an agent has found a bad parameter as it started. Any other error comes again when the run settles.
fn refuse_parameter(error: spam_core::Error) -> Result<(), Report> {
    if error.parameter_path().is_some() { Err(Report::plain(error, None)) } else { Ok(()) }
}

impl Threads {
    fn give_to(self, simulation: &mut Simulation) -> Result<(), spam_core::Error> {
        let origin = Instant::now();
        simulation.set_threads(self.or_cores(), move || origin.elapsed())
    }

    fn or_cores(self) -> usize {
        self.count.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }
}

impl From<Report> for Failure {
    fn from(report: Report) -> Self {
        Self::Refused(report)
    }
}

impl From<spam_core::Error> for Failure {
    fn from(error: spam_core::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<spam_core::AgentError> for Failure {
    fn from(error: spam_core::AgentError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }
}

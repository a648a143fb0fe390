//! `spam run`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use spam_core::{Interval, Simulation, Time};

use super::pace::Pace;
use super::plot::Plot;
use super::source::{Opened, create};
use super::table::Table;
use super::{Failure, Threads, interrupt, refuse_parameter, stats};
use crate::inputs::Script;
use crate::report::{Report, warn};
use crate::scene::Stamps;

/// How often rows are flushed and progress is shown.
const BEAT: Duration = Duration::from_millis(250);

#[derive(Args)]
pub(super) struct Options {
    /// Write the rows to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the recorded columns to this SVG or PNG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Print each agent's and each loop's work on standard error
    #[arg(long)]
    stats: bool,
    /// Keep pace with the wall clock, as a scene on Zenoh always does
    #[arg(long)]
    realtime: bool,
    #[command(flatten)]
    threads: Threads,
}

pub(super) fn run(Opened { built, mut simulation, stamps, log }: Opened, options: &Options) -> Result<(), Failure> {
    let sole = built.scene.sole.clone();
    drop(built);
    log.iter().for_each(|log| log.answer_for(&mut simulation));
    let replay = log.map_or((Script::default(), Time::FOREVER), |log| (log.script, log.end));
    options.threads.give_to(&mut simulation)?;
    if options.stats {
        let origin = Instant::now();
        simulation.measure(move || origin.elapsed());
    }
    let mut plot = options.plot.as_deref().map(|path| Plot::new(&simulation, path)).transpose()?;
    let table = Arc::new(OnceLock::<Mutex<Table>>::new());
    let rescued = table.clone();
    let interrupted = interrupt::watch(move || drop(rescued.get().map(|it| it.try_lock().map(|mut it| it.flush()))));
    simulation.settle().or_else(refuse_parameter)?;
    let first = Table::new(&simulation, sole.as_deref(), open(options.out.as_deref(), &stamps)?)?;
    let table = table.get_or_init(|| Mutex::new(first));
    // Rows on the terminal are their own progress.
    let progress = Progress::new(&simulation, options.out.is_some() || !io::stdout().is_terminal());
    let mut pace = Pace::of(&mut simulation, options.realtime)?;
    let outcome = record(&mut simulation, replay, (table, &mut plot), &mut pace, interrupted, &progress);
    progress.0.finish_and_clear();
    pace.warnings().iter().for_each(|warning| warn(warning));
    let flushed = table.lock().unwrap_or_else(PoisonError::into_inner).flush();
    for (name, work) in simulation.loop_work().filter(|(_, work)| work.misses > 0) {
        let (count, worst) = (work.misses, work.worst_residual);
        warn(&format!(
            "{count} sub-cycles of the loop {name} missed its tolerance, by up to {worst:.1e}; \
             a member cannot rewind, so only a shorter cycle helps"
        ));
    }
    if options.stats {
        stats::write(&simulation, &mut io::stderr()).ok();
    }
    // What there is of a run that failed is drawn too.
    outcome.and(plot.map_or(Ok(()), Plot::save)).and(flushed.map_err(Into::into))
}

fn record(
    simulation: &mut Simulation,
    (mut script, end): (Script, Time),
    (table, plot): (&Mutex<Table>, &mut Option<Plot>),
    pace: &mut Pace,
    interrupted: &AtomicBool,
    progress: &Progress,
) -> Result<(), Failure> {
    let table = || table.lock().unwrap_or_else(PoisonError::into_inner);
    let is_interrupted = || interrupted.load(Ordering::Relaxed);
    simulation.settle()?;
    let (clock, began, mut next_beat) = (simulation.clock(), Instant::now(), BEAT);
    let is_paced = !matches!(pace, Pace::Free);
    loop {
        script.catch_up(simulation)?;
        if simulation.is_finished() {
            pace.finish(simulation, false)?;
        }
        table().record(simulation)?;
        plot.iter_mut().try_for_each(|plot| plot.record(simulation))?;
        let is_beat = began.elapsed() >= next_beat;
        if is_paced || is_beat || simulation.time() == clock.start() {
            table().flush()?;
        }
        if is_beat {
            progress.show(simulation);
            next_beat = began.elapsed() + BEAT;
        }
        if simulation.is_finished() || simulation.time() >= end {
            return Ok(());
        }
        while !is_interrupted() && !pace.is_due(simulation)? {}
        if is_interrupted() {
            pace.finish(simulation, true)?;
            // For a scene with no stop, this is the usual way to end.
            return clock.stop().map_or(Ok(()), |_| Err(Failure::Interrupted));
        }
        let outcome = simulation.cycle();
        simulation.warnings().chain(pace.warnings()).for_each(|warning| progress.0.suspend(|| warn(&warning)));
        outcome?;
    }
}

fn open(out: Option<&Path>, read: &Stamps) -> Result<Box<dyn Write + Send>, Report> {
    let Some(path) = out.filter(|&path| path != Path::new("-")) else { return Ok(Box::new(io::stdout())) };
    Ok(Box::new(create(path, read)?))
}

/// A bar on standard error, which hides itself unless that is a terminal.
struct Progress(ProgressBar);

impl Progress {
    const STEPS: u64 = 10_000;

    fn new(simulation: &Simulation, wanted: bool) -> Self {
        let template = match simulation.clock().stop() {
            Some(_) => "{spinner} {bar:40} {percent:>3}%  {msg}, {eta} left",
            None => "{spinner} {msg}, until Ctrl-C",
        };
        let target = if wanted { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let progress = Self(ProgressBar::with_draw_target(Some(Self::STEPS), target).with_style(style));
        if !progress.0.is_hidden() {
            // So that it moves during one long cycle too.
            progress.show(simulation);
            progress.0.enable_steady_tick(BEAT);
        }
        progress
    }

    fn show(&self, simulation: &Simulation) {
        let (clock, time) = (simulation.clock(), simulation.time());
        let done = clock.stop().map_or(0.0, |stop| Interval::new(clock.start(), stop).fraction(time));
        self.0.set_position((done * Self::STEPS as f64) as u64);
        self.0.set_message(format!("at {:.3} s", time.as_secs_f64()));
    }
}

//! `spam run`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use clap::Args;
use spam_agents::network::conduct;
use spam_core::{Clock, Period, Simulation, Time};

use super::checkpoints::{self, Saver};
use super::completion::{Expected, Kept, find_kept};
use super::endings::refuse_other_format;
use super::pace::Pacing;
use super::plot::Plot;
use super::progress::{Progress, REFRESH_PERIOD};
use super::row_digest::RowDigest;
use super::scene_args::Opened;
use super::supervised::{Runner, is_stdout, supervised};
use super::table::{Table, header, present_row};
use super::{Failure, Threads, interrupt, refuse_parameter, stats};
use crate::files::{FileStamps, OutputFile, clear_stale_parts};
use crate::inputs::Script;
use crate::report::Report;
use crate::terminal::warn;
use crate::{Registry, shared_time};

#[derive(Args)]
pub(super) struct Options {
    /// Write the rows to this file, and not to standard output. A run that resumes completes the file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Put each column's unit in the header, like `x [m]`, as a Table reads it
    #[arg(long)]
    units: bool,
    /// Draw the recorded columns to this SVG or PNG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save the run to this file at its end, and on Ctrl-C
    #[arg(long, value_name = "FILE", group = "saving")]
    save: Option<PathBuf>,
    /// Save on the way too, this often in simulated time, like 60 or "10 min"
    #[arg(long, value_name = "TIME", requires = "saving", allow_negative_numbers = true)]
    save_every: Option<Period>,
    /// Go on from what --save has written. The scene must be the same, but for its stop, what it records and its endpoints
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// Resume from this file, and save to it
    #[arg(long, value_name = "FILE", group = "saving", conflicts_with = "resume")]
    r#continue: Option<PathBuf>,
    /// Print each agent's and each loop's work on standard error
    #[arg(long)]
    stats: bool,
    /// Keep pace with the wall clock, as a scene on Zenoh always does
    #[arg(long)]
    realtime: bool,
    #[command(flatten)]
    threads: Threads,
}

impl Options {
    /// `None` for standard output.
    fn rows_file(&self) -> Option<&Path> {
        self.out.as_deref().filter(|path| !is_stdout(path))
    }

    fn saves_to(&self) -> Option<&Path> {
        self.save.as_deref().or(self.r#continue.as_deref())
    }

    fn resumes_from(&self) -> Option<&Path> {
        self.resume.as_deref().or(self.r#continue.as_deref())
    }
}

/// Where a run leaves its results, besides standard output.
struct Outputs {
    rows: Option<OutputFile>,
    plot: Option<Plot>,
    saver: Option<Saver>,
    /// The files that the run has read.
    inputs: FileStamps,
    /// A second handle on the file of rows, once that is open, to sync it with.
    rows_file: Option<File>,
    /// Whether the first instant gets no row, unless the run ends there.
    skips_first_row: bool,
}

pub(super) fn run(opened: Opened, registry: &Registry, options: &Options) -> Result<(), Failure> {
    supervised(options.rows_file(), |runner| run_in(runner, opened, registry, options))
}

fn run_in(
    runner: &Runner,
    Opened { built, mut simulation, stamps, log }: Opened,
    registry: &Registry,
    options: &Options,
) -> Result<(), Failure> {
    let fmu_agent = built.scene.fmu_agent.clone();
    let read = |path| checkpoints::read(&mut simulation, &built.scene, registry, path);
    let snapshot = options.resumes_from().map(read).transpose()?;
    drop(built);
    log.iter().for_each(|log| log.answer_for(&mut simulation));
    let (mut script, end) = log.map_or((Script::default(), Time::FOREVER), |log| (log.script, log.end));
    options.threads.give_to(&mut simulation)?;
    if options.stats {
        let origin = Instant::now();
        simulation.measure(move || origin.elapsed());
    }
    let table = Arc::new(OnceLock::<Mutex<Table>>::new());
    let shared_table = table.clone();
    let flush_rows = move || drop(shared_table.get().map(|it| it.try_lock().map(|mut it| it.flush())));
    let interrupted = interrupt::install(runner, options.saves_to().is_some(), flush_rows);
    let saved_rows = snapshot.as_ref().and_then(|snapshot| RowDigest::from_note(snapshot.note()));
    if let Some((snapshot, path)) = snapshot.zip(options.resumes_from()) {
        checkpoints::resume(&mut simulation, &snapshot, path)?;
        // The checkpoint has had the inputs of its own instant.
        script.return_to(simulation.time() + Time::TICK);
    }
    let mut outputs = Outputs::new(&simulation, options, stamps)?;
    simulation.settle().or_else(refuse_parameter)?;
    let header = header(&simulation, fmu_agent.as_deref(), options.units)?;
    let kept = match outputs.rows.as_ref().filter(|rows| rows.is_file() && options.resumes_from().is_some()) {
        Some(rows) => rows_to_keep(&mut simulation, rows, &header, saved_rows)?,
        None => None,
    };
    let conductor = conduct(&mut simulation).map_err(|cause| match cause.parameter_path() {
        Some(_) => Report::plain(cause, None).into(),
        None => Failure::from(cause),
    })?;

    // Nothing can be refused any more, so only now is a file touched.
    let mut out = runner.rows(outputs.open_rows(kept.as_ref())?)?;
    if kept.is_none() {
        out.write_all(&header)?;
    }
    outputs.clear_stale_parts(options);
    let digest = kept.map_or(RowDigest::new(&header), |kept| kept.digest);
    let table = table.get_or_init(|| Mutex::new(Table::new(&simulation, out, digest, saved_rows)));
    let mut pace = Pacing::new(conductor, options.realtime, simulation.time());
    // Rows on the terminal are their own progress.
    let progress = Progress::new(&simulation, outputs.rows.is_some() || !runner.is_stdout_terminal());
    let outcome =
        record(&mut simulation, Replay { script, end }, table, &mut outputs, &mut pace, progress, interrupted);
    pace.warnings().iter().for_each(|warning| warn(warning));
    let flushed = lock(table).flush().map_err(Failure::from);
    // A checkpoint never gets ahead of the rows, since a resume could not write the rows in between.
    let saved = match (&mut outputs.saver, &outcome, &flushed) {
        (None, ..) | (_, Err(Failure::Failed(_)), _) | (.., Err(Failure::Failed(_))) => Ok(()),
        (Some(saver), ..) => {
            sync(outputs.rows_file.as_ref());
            saver.save_at_the_end(&mut simulation, &lock(table))
        }
    };
    simulation.loop_warnings().for_each(|warning| warn(&warning.to_string()));
    if options.stats {
        stats::write(&simulation, &mut io::stderr()).ok();
    }
    // A run that failed is plotted as far as it came.
    let plotted = outputs.plot.map_or(Ok(()), Plot::save);
    saved.and(outcome).and(plotted).and(flushed)
}

/// The part of `rows` that a run keeps which has just resumed.
fn rows_to_keep(
    simulation: &mut Simulation,
    rows: &OutputFile,
    header: &[u8],
    saved_rows: Option<RowDigest>,
) -> Result<Option<Kept>, Failure> {
    let (row, clock) = (present_row(simulation)?, simulation.clock());
    let expected = Expected {
        header,
        // Hosts that share their time are saved before they wait for late events, and write their last row after.
        row: Some(&*row).filter(|_| !shared_time::is_shared(simulation)),
        saved_rows,
        time: simulation.time(),
        grid: Clock::new(clock.record_every().unwrap_or(clock.step())).starting_at(clock.start()),
    };
    Ok(find_kept(rows.name(), &expected)?)
}

fn lock(table: &Mutex<Table>) -> MutexGuard<'_, Table> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

/// So that the rows reach as far as a checkpoint even after a power cut. Not every file system can do this.
fn sync(rows: Option<&File>) {
    if let Some(file) = rows {
        file.sync_data().ok();
    }
}

impl Outputs {
    /// Touches no file.
    fn new(simulation: &Simulation, options: &Options, mut read: FileStamps) -> Result<Self, Failure> {
        let mut resumed = FileStamps::default();
        options.resume.iter().for_each(|path| resumed.add(path));
        if let Some(save) = options.save.as_ref().filter(|save| resumed.includes(save)) {
            let help = format!("to go on in one file, say `--continue {}` in place of both", save.display());
            return Err(Report::plain(
                format_args!("cannot write {}: it is an input of the run", save.display()),
                Some(help),
            )
            .into());
        }
        let saver =
            options.saves_to().map(|path| Saver::new(simulation, path, options.save_every, &read)).transpose()?;
        if let Some(path) = options.resumes_from() {
            read.add(path);
        }
        let plot = options.plot.as_deref().map(|path| Plot::new(simulation, path, &read)).transpose()?;
        let rows = options.rows_file();
        let rows = rows.map(|path| OutputFile::new(path, &read)).transpose()?;
        let all = [rows.as_ref(), plot.as_ref().map(|plot| &plot.target), saver.as_ref().map(|saver| &saver.target)];
        for pair in [(all[0], all[1]), (all[0], all[2]), (all[1], all[2])] {
            pair.0.zip(pair.1).map_or(Ok(()), |(one, other)| one.differ_from(other))?;
        }
        options.rows_file().map_or(Ok(()), |path| refuse_other_format(path, "csv"))?;
        Ok(Self { rows, plot, saver, inputs: read, rows_file: None, skips_first_row: false })
    }

    /// Cuts the file of rows back to what is `kept` of it, or else empties it.
    fn open_rows(&mut self, kept: Option<&Kept>) -> Result<Option<File>, Failure> {
        let Some(target) = &self.rows else { return Ok(None) };
        let file = kept.map_or_else(|| target.create(), |kept| target.truncate(kept.length))?;
        self.rows_file = target.is_file().then(|| file.try_clone()).transpose()?;
        self.skips_first_row = kept.is_some_and(|kept| !kept.is_row_due);
        Ok(Some(file))
    }

    fn clear_stale_parts(&self, options: &Options) {
        let files = [options.rows_file(), options.plot.as_deref(), options.saves_to(), options.resumes_from()];
        let mut in_use = self.inputs.clone();
        files.iter().flatten().for_each(|file| in_use.add(file));
        files
            .iter()
            .flatten()
            .filter(|&&file| file != Path::new("-"))
            .for_each(|file| clear_stale_parts(file, &in_use));
    }
}

/// The inputs that an input log has the run make, and the time at which that log ends.
struct Replay {
    script: Script,
    end: Time,
}

fn record(
    simulation: &mut Simulation,
    Replay { mut script, end }: Replay,
    table: &Mutex<Table>,
    Outputs { plot, saver, rows_file, skips_first_row, .. }: &mut Outputs,
    pace: &mut Pacing,
    progress: Progress,
    interrupted: &AtomicBool,
) -> Result<(), Failure> {
    let is_interrupted = || interrupted.load(Ordering::Relaxed);
    progress.warn_of_crawls(simulation);
    simulation.settle()?;
    let (first, began, mut next_refresh) = (simulation.time(), Instant::now(), REFRESH_PERIOD);
    let is_paced = !matches!(pace, Pacing::Free);
    let is_open_ended = is_paced || simulation.clock().stop().is_none();
    loop {
        script.apply_due(simulation)?;
        if simulation.is_finished() {
            finish(simulation, pace, saver, table, false)?;
        }
        let is_last = simulation.is_finished() || simulation.time() >= end;
        if is_last {
            lock(table).record_last(simulation)?;
        } else if !(*skips_first_row && simulation.time() == first) {
            lock(table).record(simulation)?;
        }
        plot.iter_mut().try_for_each(|plot| plot.record(simulation))?;
        let (now, is_refresh_due) = (simulation.time(), began.elapsed() >= next_refresh);
        if is_paced || is_refresh_due || now == first {
            lock(table).flush()?;
        }
        if is_refresh_due {
            progress.show(simulation);
            next_refresh = began.elapsed() + REFRESH_PERIOD;
        }
        if is_last {
            return Ok(());
        }
        if let Some(saver) = saver.as_mut().and_then(|saver| saver.is_due(now).then_some(saver)) {
            // After a kill, the rows reach at least as far as the checkpoint.
            lock(table).flush()?;
            sync(rows_file.as_ref());
            saver.save_periodically(simulation, &lock(table))?.iter().for_each(|warning| progress.warn(warning));
        }
        while !is_interrupted() && !pace.is_due(simulation)? {
            pace.warnings().iter().for_each(|warning| progress.warn(warning));
        }
        if is_interrupted() {
            finish(simulation, pace, saver, table, true)?;
            // For a scene with no stop, this is the usual way to end.
            return simulation.clock().stop().map_or(Ok(()), |_| Err(Failure::Interrupted));
        }
        let outcome = simulation.cycle();
        // A loop's warning comes at the end, with the run's worst disagreement. Where that may be far off, it comes at once too.
        let warnings = simulation.take_warnings().filter(|it| is_open_ended || !it.is_about_loop());
        warnings.map(|it| it.to_string()).chain(pace.warnings()).for_each(|it| progress.warn(&it));
        outcome?;
    }
}

fn finish(
    simulation: &mut Simulation,
    pace: &mut Pacing,
    saver: &mut Option<Saver>,
    table: &Mutex<Table>,
    is_interrupted: bool,
) -> Result<(), Failure> {
    if let (Pacing::Shared { .. }, Some(saver)) = (&pace, saver) {
        saver.take_last(simulation, &lock(table))?;
    }
    Ok(pace.finish(simulation, is_interrupted)?)
}

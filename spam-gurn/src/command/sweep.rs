//! `spam sweep`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

use clap::Args;
use csv::ByteRecord;
use indicatif::{ProgressBar, ProgressDrawTarget};
use spam_core::{Column, Recorder, Simulation};

use super::cases::Cases;
use super::endings::refuse_other_format;
use super::scene_args::SceneArgs;
use super::supervised::{Runner, is_stdout};
use super::table::headings;
use super::{Failure, Threads, interrupt};
use crate::cells::{self, push_cell, push_real, push_text};
use crate::files::{FileStamps, OutputFile};
use crate::report::Report;
use crate::terminal::{print_report, warn};
use crate::{Registry, Scene, shared_time};

/// No more runs get their failures and warnings printed.
const MOST_REPORTED: usize = 20;
/// So many cases are tried in search of one that builds, and are checked for the files that they read.
const MOST_TRIED: usize = 1000;

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    source: SceneArgs,
    #[command(flatten)]
    cases: Cases,
    /// Write the rows to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Put each column's unit in the header
    #[arg(long)]
    units: bool,
    #[command(flatten)]
    threads: Threads,
}

struct Sweep<'a> {
    scene: Scene,
    cases: &'a Cases,
    registry: &'a Registry,
    columns: Vec<Column>,
    interrupted: &'a AtomicBool,
}

/// What one run has given.
#[derive(Default)]
struct Outcome {
    values: Vec<String>,
    /// Each with its time, and the recorded cells.
    rows: Vec<ByteRecord>,
    warnings: Vec<String>,
    error: Option<String>,
}

pub(super) fn sweep(options: &Options, registry: &Registry) -> Result<(), Failure> {
    let (count, runner) = (options.cases.count()?, Runner::default());
    let (prepared, read) = FileStamps::collect(|| prepare(options, count, registry));
    let (scene, columns) = prepared?;
    let path = options.out.as_deref().filter(|path| !is_stdout(path));
    path.map_or(Ok(()), |path| refuse_other_format(path, "csv"))?;
    let file = path.map(|path| OutputFile::new(path, &read)?.create()).transpose()?;
    let is_shown = file.is_some() || !runner.is_stdout_terminal();
    let bar = ProgressBar::with_draw_target(
        Some(count as u64),
        if is_shown { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() },
    );
    let mut out = cells::writer(runner.rows(file)?);
    let sweep = Sweep {
        scene,
        cases: &options.cases,
        registry,
        columns,
        interrupted: interrupt::install(&runner, false, || {}),
    };
    sweep.write_header(&mut out, options.units)?;

    spam_agents::fmi::isolate_by_default(true);
    let (mut failed, mut reported) = (0, 0);
    let outcome = sweep.run_all(count, options.threads.or_cores(), |run, outcome| {
        let messages = outcome.warnings.iter().chain(&outcome.error);
        reported += usize::from(messages.clone().next().is_some());
        messages
            .filter(|_| reported <= MOST_REPORTED)
            .for_each(|text| bar.suspend(|| warn(&format!("run {run}: {text}"))));
        failed += usize::from(outcome.error.is_some());
        bar.inc(1);
        sweep.write_rows(&mut out, run, outcome)
    });
    bar.finish_and_clear();
    match outcome {
        Ok(()) if failed > 0 => {
            Err(Failure::Failed(format!("{failed} of {count} runs failed; the column `error` says why")))
        }
        _ => outcome,
    }
}

/// Gives the columns of the first case that builds. If none does, the scene or the call is at fault.
fn prepare(options: &Options, count: usize, registry: &Registry) -> Result<(Scene, Vec<Column>), Report> {
    let scene = options.source.spec().open()?;
    let build = |run| {
        build(&scene, &options.cases, &options.cases.values(run).map_err(|it| Report::plain(it, None))?, registry)
    };
    let (simulation, report) =
        build(0).or_else(|first| (1..count.min(MOST_TRIED)).find_map(|run| build(run).ok()).ok_or(first))?;
    print_report(&report.without_notes());
    // A value may name a file, which the output must then leave alone.
    let exists = |path: &PathBuf| path.exists();
    if options.out.as_ref().is_some_and(exists) {
        (0..count.min(MOST_TRIED)).for_each(|run| drop(build(run)));
    }
    Ok((scene, Recorder::new(&simulation).columns().into()))
}

fn build(scene: &Scene, cases: &Cases, values: &[String], registry: &Registry) -> Result<(Simulation, Report), Report> {
    let mut scene = scene.clone();
    cases.paths().zip(values).try_for_each(|(path, value)| scene.set(&format!("{path}={value}")))?;
    let (simulation, report) = scene.build_to_record(registry, |_| {})?;
    if simulation.clock().stop().is_none() {
        return Err(Report::plain("each run of a sweep must stop", Some("say like `--set clock.stop=10`".into())));
    }
    if shared_time::is_shared(&simulation) {
        return Err(Report::plain("a scene that shares its time cannot be swept", None));
    }
    Ok((simulation, report))
}

impl Sweep<'_> {
    /// `take` gets the outcomes in order.
    fn run_all(
        &self,
        count: usize,
        threads: usize,
        mut take: impl FnMut(usize, Outcome) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (next, (sender, receiver)) = (&AtomicUsize::new(0), sync_channel(threads));
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads.min(count)) {
                let runs =
                    std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(move |&run| run < count);
                let work = move || runs.map_while(|run| sender.send((run, self.run(run)?)).ok()).count();
                std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work)?;
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (run, outcome) in receiver {
                early.insert(run, outcome);
                while let Some(outcome) = early.remove(&due) {
                    take(due, outcome)?;
                    due += 1;
                }
            }
            early.into_iter().try_for_each(|(run, outcome)| take(run, outcome))?;
            if due < count { Err(Failure::Interrupted) } else { Ok(()) }
        })
    }

    /// `None` if it was interrupted.
    fn run(&self, run: usize) -> Option<Outcome> {
        let mut outcome = Outcome::default();
        outcome.error = self.record(run, &mut outcome).err();
        Some(outcome).filter(|_| !self.interrupted.load(Ordering::Relaxed))
    }

    fn record(&self, run: usize, Outcome { values, rows, warnings, .. }: &mut Outcome) -> Result<(), String> {
        *values = self.cases.values(run)?;
        let (mut simulation, _) = build(&self.scene, self.cases, values, self.registry).map_err(|it| it.summary())?;
        let mut recorder = Recorder::new(&simulation);
        if recorder.columns() != self.columns {
            return Err("it records other columns than the first run, or has them in other units".into());
        }
        let mut cycle = || {
            for row in recorder.rows(&mut simulation)? {
                let mut cells = ByteRecord::new();
                push_real(&mut cells, row.time().as_secs_f64());
                row.cells().for_each(|cell| push_cell(&mut cells, cell));
                rows.push(cells);
            }
            Ok::<_, spam_core::Error>(!self.interrupted.load(Ordering::Relaxed) && simulation.cycle()?)
        };
        let failure = std::iter::repeat_with(&mut cycle).find(|it| !matches!(it, Ok(true))).and_then(Result::err);
        let of_loops: Vec<_> = simulation.loop_warnings().collect();
        warnings.extend(
            simulation.take_warnings().filter(|it| !it.is_about_loop()).chain(of_loops).map(|it| it.to_string()),
        );
        failure.map_or(Ok(()), |cause| Err(cause.to_string()))
    }

    /// The time, the run's number, its parameters, what is recorded, and its error.
    fn write_header(&self, out: &mut csv::Writer<impl Write>, has_units: bool) -> Result<(), Failure> {
        let recorded = headings(&self.columns, self.scene.fmu_agent(), has_units);
        let distinct = |name: &str, mark| {
            if recorded.iter().any(|it| it == name) { format!("{name} ({mark})") } else { name.into() }
        };
        let own = [distinct("run", "sweep")].into_iter().chain(self.cases.paths().map(|path| distinct(path, "set")));
        let mut header = ByteRecord::new();
        for name in recorded[..1].iter().cloned().chain(own).chain(recorded[1..].iter().cloned()) {
            push_text(&mut header, &name);
        }
        push_text(&mut header, &distinct("error", "sweep"));
        Ok(cells::write(out, &header)?)
    }

    /// A run that has failed before its first row gets one with empty cells.
    fn write_rows(&self, out: &mut csv::Writer<impl Write>, run: usize, outcome: Outcome) -> Result<(), Failure> {
        let (mut own, mut error, mut line) =
            (ByteRecord::from(vec![run.to_string()]), ByteRecord::new(), ByteRecord::new());
        for index in 0..self.cases.paths().count() {
            match outcome.values.get(index).map_or("", String::as_str) {
                number if number.parse::<f64>().is_ok() => own.push_field(number.as_bytes()),
                text => push_text(&mut own, text),
            }
        }
        match &outcome.error {
            Some(text) => push_text(&mut error, text),
            None => error.push_field(b""),
        }
        let empty = outcome.rows.is_empty().then(|| ByteRecord::from(vec![""; 1 + self.columns.len()]));
        for row in outcome.rows.iter().chain(&empty) {
            line.clear();
            line.extend(row.iter().take(1).chain(&own).chain(row.iter().skip(1)).chain(&error));
            cells::write(out, &line)?;
        }
        Ok(out.flush()?)
    }
}

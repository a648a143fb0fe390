//! The command, on scenes that are large in one way each.

use std::path::Path;

use crate::child::{Usage, spam, spam_on};
use crate::measure::{Outcome, Target, agree, row};
use crate::rings::{Plain, in_ron};

/// Gives a scene of this size, and the last value that it records. It may write files.
type Shape = fn(&Path, usize) -> Outcome<(String, f64)>;

fn best_of_three(mut run: impl FnMut() -> Outcome<Usage>) -> Outcome<Usage> {
    let runs = [run()?, run()?, run()?];
    Ok(runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("there are three"))
}

pub fn loading() -> Outcome {
    let folder = tempfile::tempdir()?;
    let check = |size| best_of_three(|| spam(folder.path(), "check", &in_ron(size, ""), &[])).map(|it| it.seconds);
    let (small, large) = (check(10_000)?, check(100_000)?);
    let work = "Loading and checking 100000 `Ode` agents and links";
    row(work, String::new(), (large, "s"), Target::AtMost(3.0));
    row(work, format!("against {small:.2} s"), (large / small, "times the cost of 10000"), Target::AtMost(12.0));
    Ok(())
}

/// Each scene ends in an agent that integrates a course for 1 s, in 100 cycles.
fn integrating(agents: String, links: String, last: &str, stewards: &str) -> String {
    format!(
        r#"Scene(
            clock: (stop: 1, step: 0.01),
            agents: {{{agents} "sum": Ode(inputs: {{"u": 0}}, states: {{"x": (rate: "u")}}, solver: Euler(step: 0.01))}},
            links: [{links} (from: "{last}", to: "sum.u")],
            stewards: {{{stewards}}},
            record: ["sum.x"],
        )"#
    )
}

/// Euler's method gives this for the integral of `t`.
const RAMP: f64 = 0.495;

fn writers(_: &Path, size: usize) -> Outcome<(String, f64)> {
    let agents: String = (0..size).map(|it| format!("\"k{it}\": Keyframes(keys: [(0, 0), (1, {it})]),\n")).collect();
    let links = (1..size).map(|it| format!("(from: \"k{it}.value\", to: \"sum.u\"),\n")).collect();
    Ok((integrating(agents, links, "k0.value", r#""sum.u": (resolve: Sum)"#), RAMP * (size * (size - 1) / 2) as f64))
}

fn chain(_: &Path, size: usize) -> Outcome<(String, f64)> {
    let agents: String = (1..=size).map(|it| format!("\"v{it}\": Variable(),\n")).collect();
    let link = |it| format!("(from: \"v{it}.value\", to: \"v{}.value\", map: \"x + 1\"),\n", it + 1);
    let agents = agents + r#""v0": Keyframes(keys: [(0, 0), (1, 1)]),"#;
    Ok((integrating(agents, (0..size).map(link).collect(), &format!("v{size}.value"), ""), size as f64 + RAMP))
}

/// A sawtooth in this many rows, and its integral by Euler's method.
fn sawtooth(size: usize) -> (impl Iterator<Item = (f64, f64)>, f64) {
    let rows = (0..=size).map(move |it| (it as f64 / size as f64, (it % 7) as f64));
    (rows.clone(), rows.step_by(size / 100).take(100).map(|(_, value)| 0.01 * value).sum())
}

fn keyframes(_: &Path, size: usize) -> Outcome<(String, f64)> {
    let (rows, integral) = sawtooth(size);
    let keys: String = rows.map(|(time, value)| format!("({time}, {value}),\n")).collect();
    Ok((integrating(format!(r#""k": Keyframes(keys: [{keys}]),"#), String::new(), "k.value", ""), integral))
}

fn table(folder: &Path, size: usize) -> Outcome<(String, f64)> {
    let (rows, integral) = sawtooth(size);
    let rows: String = rows.map(|(time, value)| format!("{time},{value}\n")).collect();
    std::fs::write(folder.join("table.csv"), format!("time,value\n{rows}"))?;
    Ok((integrating(r#""k": Table(file: "table.csv"),"#.into(), String::new(), "k.value", ""), integral))
}

/// In proportion, ten times the size takes ten times as long. Caches and sorting may add a half.
pub fn proportion() -> Outcome {
    let folder = tempfile::tempdir()?;
    let shapes: [(_, Shape, _); 4] = [
        ("writers of one steward", writers, 10_000),
        ("links in a chain", chain, 100_000),
        ("keyframes", keyframes, 1_000_000),
        ("rows of a table", table, 1_000_000),
    ];
    for (name, shape, size) in shapes {
        let time = |size| {
            let (scene, expected) = shape(folder.path(), size)?;
            let usage = best_of_three(|| spam(folder.path(), "run", &scene, &[]))?;
            agree(usage.result()?, expected, 1e-9 * expected).map(|()| usage.seconds)
        };
        let (small, large) = (time(size / 10)?, time(size)?);
        let measured = format!("{large:.2} s, to load and run 100 cycles");
        row(&format!("{size} {name}"), measured, (large / small, "times a tenth as many"), Target::AtMost(15.0));
    }
    Ok(())
}

/// The whole run counts, with the 20 `Ode` agents whose states are the columns.
pub fn csv() -> Outcome {
    let (folder, columns, rows) = (tempfile::tempdir()?, 20, 200_000);
    let (scene, stop) = (in_ron(columns, r#"record: ["*.x"],"#), format!("clock.stop={}", rows / 1000));
    let usage = best_of_three(|| spam(folder.path(), "run", &scene, &["--set", &stop, "--out", "rows.csv"]))?;
    let (text, mut ring) = (std::fs::read_to_string(folder.path().join("rows.csv"))?, Plain::new(columns));
    let mut lines = text.lines().map(|line| line.split(',').skip(1));
    let unit = |name: &str| name.trim_matches(['a', '.', 'x']).parse();
    let units = lines.next().ok_or("there is no header")?.map(unit).collect::<Result<Vec<usize>, _>>()?;
    let mut values = 0;
    for cells in lines {
        cells.zip(&units).try_for_each(|(cell, &unit)| agree(cell.parse()?, ring.values[unit], 0.0))?;
        values += 1 + units.len();
        ring.step();
    }
    agree(values as f64, ((columns + 1) * (rows + 1)) as f64, 0.0)?;
    let measured = format!("{values} values, with the run that gives them");
    row("Writing CSV", measured, (values as f64 / usage.seconds / 1e6, "million a second"), Target::AtLeast(5.0));
    Ok(())
}

/// The examples have delays, solved loops, and shared worlds between them. A longer run must begin with the shorter one's rows.
pub fn long_run() -> Outcome {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("ring.ron"), in_ron(100, r#"record: ["a0.x"],"#))?;
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    for (folder, name, seconds) in [
        (folder.path(), "ring.ron", 2),
        (&examples, "pid.ron", 20),
        (&examples, "quarter-truck.ron", 4),
        (&examples, "shared-pendulum.ron", 20),
        (&examples, "shoot-out.ron", 60),
    ] {
        let run = |stop: u32| spam_on(folder, "run", name, &["--set", &format!("clock.stop={stop}")]);
        let (short, long) = (run(seconds)?, run(100 * seconds)?);
        if !long.output.starts_with(&short.output) || long.output.lines().count() < 90 * short.output.lines().count() {
            return Err(format!("{name}: the longer run does not continue the shorter").into());
        }
        let measured = format!("{:.1} MiB, against {:.1}", long.peak / 1048576.0, short.peak / 1048576.0);
        let ratio = (long.peak / short.peak, "times the peak memory");
        row(&format!("`{name}`, 100 times longer"), measured, ratio, Target::AtMost(1.05));
    }
    Ok(())
}

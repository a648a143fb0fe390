//! The peers' runs of the undivided models: CVODE in C, and SciPy and PathSim in Python.

use std::path::Path;
use std::process::Command;

use super::models::Model;
use crate::measure::Outcome;

/// One method at one tolerance.
pub struct Run {
    pub solver: String,
    pub seconds: f64,
    /// The recorded state after each cycle.
    pub rows: Vec<f64>,
}

/// Builds `cvode.c` with the C compiler. It needs SUNDIALS 6.
pub fn cvode(model: &Model) -> Outcome<Vec<Run>> {
    let (folder, numbers) =
        (tempfile::tempdir()?, |it: &[f64]| it.iter().map(|it| format!("{it:?}, ")).collect::<String>());
    let states: String =
        model.states().enumerate().map(|(index, it)| format!("const double {} = y[{index}];\n", it.name)).collect();
    let outputs: String = model
        .variables
        .iter()
        .filter(|it| it.start.is_none())
        .map(|it| format!("const double {} = {};\n", it.name, it.formula))
        .collect();
    let rates: String =
        model.states().enumerate().map(|(index, it)| format!("rate[{index}] = {};\n", it.formula)).collect();
    let header = format!(
        "#define max fmax\nenum {{ ROWS = {}, RECORDED = {}, BAND = {} }};\nstatic const double STOP = {:?}, START[] = {{{}}}, STRETCHES[] = {{{}}};\n\
         static void rates(double u, const double *y, double *rate) {{\n{states}{outputs}{rates}}}\n",
        model.rows,
        model.recorded,
        model.band.unwrap_or(0),
        model.stop,
        numbers(&model.states().filter_map(|it| it.start).collect::<Vec<_>>()),
        numbers(model.stretches().as_flattened()),
    );
    std::fs::write(folder.path().join("model.h"), header)?;
    let mut compiler = Command::new("cc");
    compiler.args(["-O2", "-I.", "-o", "cvode"]).arg(beside("cvode.c")).args([
        "-lsundials_cvode",
        "-lsundials_nvecserial",
        "-lm",
    ]);
    runs(compiler.current_dir(&folder))?;
    runs(&mut Command::new(folder.path().join("cvode")))
}

/// Runs `python_peers.py` with the interpreter that `PYTHON` names, if it names one.
pub fn python(model: &Model) -> Outcome<Vec<Run>> {
    let Some(interpreter) = std::env::var_os("PYTHON") else { return Ok(Vec::new()) };
    let folder = tempfile::tempdir()?;
    let names: String = model.states().map(|it| format!("{}, ", it.name)).collect();
    let outputs: String = model
        .variables
        .iter()
        .filter(|it| it.start.is_none())
        .map(|it| format!("    {} = {}\n", it.name, it.formula))
        .collect();
    let module = format!(
        "from math import cos, sin, sqrt\nROWS, RECORDED, BAND, STOP = {}, {}, {}, {:?}\nSTART, STRETCHES = {:?}, {:?}\n\
         def rates(u, y):\n    {names} = y.tolist()\n{outputs}    return [{}]\n",
        model.rows,
        model.recorded,
        model.band.unwrap_or(0),
        model.stop,
        model.states().filter_map(|it| it.start).collect::<Vec<_>>(),
        model.stretches(),
        model.states().map(|it| &*it.formula).collect::<Vec<_>>().join(", "),
    );
    std::fs::write(folder.path().join("model.py"), module)?;
    runs(
        Command::new(interpreter)
            .arg("-B")
            .arg(beside("python_peers.py"))
            .env("PYTHONPATH", folder.path())
            .env("OMP_NUM_THREADS", "1"),
    )
}

fn beside(file: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("speed/equations").join(file)
}

/// Each line that the command prints has a solver, its seconds and its rows.
fn runs(command: &mut Command) -> Outcome<Vec<Run>> {
    let ended = command.output()?;
    if !ended.status.success() {
        return Err(
            format!("{:?} has failed: {}", command.get_program(), String::from_utf8_lossy(&ended.stderr)).into()
        );
    }
    let run = |line: &str| {
        let mut words = line.split(' ');
        let (solver, seconds) = (words.next().unwrap_or_default().into(), words.next().unwrap_or_default().parse()?);
        Ok(Run { solver, seconds, rows: words.map(str::parse).collect::<Result<_, _>>()? })
    };
    String::from_utf8(ended.stdout)?.lines().map(run).collect()
}

//! A chain of 100 FMUs, each passing one real to the next: by SPAM, by libcosim, and by the bare C calls.
//!
//! `fmus [FILE.fmu INPUT OUTPUT]` takes an FMU of FMI 2 whose output is its input, or else builds the smallest such.
//! libcosim is the one that `pip install libcosimpy` has given `python3`.

#[path = "../../examples/fmus/make.rs"]
mod make;

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null;
use std::time::Instant;

use libloading::Library;
use make::Outcome;
use spam_agents::Keyframes;
use spam_agents::fmi::{Fmu, FmuFile};
use spam_core::{Clock, Graph, Link, Loops, Period, Time};

const UNITS: usize = 100;
const STEPS: u32 = 2000;
const RATE: u32 = 1000;
const ROUNDS: usize = 9;

type Pointer = *mut c_void;

/// Takes the chain through the next `STEPS` steps, and gives the last output. The first input is the time.
type Contender = Box<dyn FnMut() -> Outcome<f64>>;

struct Chain {
    path: PathBuf,
    file: FmuFile,
    input: String,
    output: String,
}

/// Looks up a C function by the type that it is given.
macro_rules! function {
    ($library:expr, $name:ident($($argument:ty),* $(,)?) -> $result:ty) => {
        let $name = *$library.get::<unsafe extern "C" fn($($argument),*) -> $result>(stringify!($name))?;
    };
}

impl Chain {
    fn references(&self) -> Outcome<[u32; 2]> {
        let find =
            |name: &str| self.file.description().variables.iter().find(|it| it.name == name).map(|it| it.reference);
        Ok([find(&self.input).ok_or("no such input")?, find(&self.output).ok_or("no such output")?])
    }

    fn spam(&self, loops: Loops) -> Outcome<Contender> {
        let mut graph = Graph::new(Clock::new(Period::hertz(RATE)));
        graph.loops(loops);
        graph.agent("time", Keyframes::new([(Time::ZERO, 0.0), (Time::from_secs(1024), 1024.0)]));
        let mut last = String::from("time.value");
        for unit in 0..UNITS {
            graph.agent(format!("f{unit}"), Fmu::new(self.file.clone()));
            graph.link(Link::new(last, format!("f{unit}.{}", self.input)));
            last = format!("f{unit}.{}", self.output);
        }
        graph.record(&last);
        let mut simulation = graph.build()?;
        Ok(Box::new(move || {
            (0..STEPS).try_for_each(|_| simulation.cycle().map(drop))?;
            Ok(simulation.get(&last)?)
        }))
    }

    /// One set, one step and one get for each FMU, with nothing around them.
    #[expect(non_snake_case, reason = "they are the standard's names")]
    fn bare(&self, folder: &Path) -> Outcome<Contender> {
        unsafe extern "C" {
            fn calloc(count: usize, size: usize) -> Pointer;
            fn free(memory: Pointer);
            fn abort() -> !;
        }
        zip::ZipArchive::new(std::fs::File::open(&self.path)?)?.extract(folder)?;
        let description = std::fs::read_to_string(folder.join("modelDescription.xml"))?;
        let guid =
            CString::new(description.split("guid=\"").nth(1).and_then(|it| it.split('"').next()).ok_or("no guid")?)?;
        let callbacks: &[*const c_void; 5] = Box::leak(Box::new([abort as _, calloc as _, free as _, null(), null()]));
        let [input, output] = self.references()?;
        // SAFETY: the signatures are the standard's, and the library and the callbacks are never freed.
        unsafe {
            let code = Box::leak(Box::new(Library::new(folder.join(self.file.binary()?))?));
            function!(
                code,
                fmi2Instantiate(
                    *const c_char,
                    c_int,
                    *const c_char,
                    *const c_char,
                    *const c_void,
                    c_int,
                    c_int,
                ) -> Pointer
            );
            function!(code, fmi2SetupExperiment(Pointer, c_int, f64, f64, c_int, f64) -> c_int);
            function!(code, fmi2EnterInitializationMode(Pointer) -> c_int);
            function!(code, fmi2ExitInitializationMode(Pointer) -> c_int);
            function!(code, fmi2SetReal(Pointer, *const u32, usize, *const f64) -> c_int);
            function!(code, fmi2GetReal(Pointer, *const u32, usize, *mut f64) -> c_int);
            function!(code, fmi2DoStep(Pointer, f64, f64, c_int) -> c_int);
            let make = |_| {
                let unit = fmi2Instantiate(
                    c"bare".as_ptr(),
                    1,
                    guid.as_ptr(),
                    c"file:///".as_ptr(),
                    callbacks.as_ptr().cast(),
                    0,
                    0,
                );
                assert!(!unit.is_null() && fmi2SetupExperiment(unit, 0, 0.0, 0.0, 0, 0.0) == 0);
                assert!(fmi2EnterInitializationMode(unit) == 0 && fmi2ExitInitializationMode(unit) == 0);
                unit
            };
            let (units, mut steps, seconds): (Vec<_>, _, _) =
                ((0..UNITS).map(make).collect(), 0.., 1.0 / f64::from(RATE));
            Ok(Box::new(move || {
                let (mut value, mut status) = (0.0, 0);
                for time in steps.by_ref().take(STEPS as usize).map(|step: u32| f64::from(step) * seconds) {
                    value = time + seconds;
                    for &unit in &units {
                        status |= fmi2SetReal(unit, &input, 1, &value);
                        status |= fmi2DoStep(unit, time, seconds, 1);
                        status |= fmi2GetReal(unit, &output, 1, &mut value);
                    }
                }
                if status == 0 { Ok(value) } else { Err("a call failed".into()) }
            }))
        }
    }

    /// It has no agent that gives the time. So the first input is set once in each round, which costs it less.
    fn libcosim(&self) -> Outcome<Contender> {
        const WHERE: &str = "import libcosimpy; print(libcosimpy.__path__[0], end='')";
        const FATAL_ONLY: c_int = 5;
        let package = String::from_utf8(std::process::Command::new("python3").args(["-c", WHERE]).output()?.stdout)?;
        let (path, [input, output]) = (CString::new(self.path.to_string_lossy().as_bytes())?, self.references()?);
        // SAFETY: the signatures are those of its header, and nothing is ever freed.
        unsafe {
            let code =
                Library::new(format!("{package}/libcosimc/libcosimc.so")).map_err(|_| "pip install libcosimpy")?;
            let code = Box::leak(Box::new(code));
            function!(code, cosim_log_set_output_level(c_int) -> ());
            function!(code, cosim_execution_create(i64, i64) -> Pointer);
            function!(code, cosim_local_slave_create(*const c_char, *const c_char) -> Pointer);
            function!(code, cosim_execution_add_slave(Pointer, Pointer) -> c_int);
            function!(code, cosim_execution_connect_real_variables(Pointer, c_int, u32, c_int, u32) -> c_int);
            function!(code, cosim_execution_step(Pointer, usize) -> c_int);
            function!(code, cosim_override_manipulator_create() -> Pointer);
            function!(code, cosim_execution_add_manipulator(Pointer, Pointer) -> c_int);
            function!(code, cosim_manipulator_slave_set_real(Pointer, c_int, *const u32, usize, *const f64) -> c_int);
            function!(code, cosim_last_value_observer_create() -> Pointer);
            function!(code, cosim_execution_add_observer(Pointer, Pointer) -> c_int);
            function!(code, cosim_observer_slave_get_real(Pointer, c_int, *const u32, usize, *mut f64) -> c_int);
            cosim_log_set_output_level(FATAL_ONLY);
            let make = || -> Outcome<_> {
                let (execution, hand) =
                    (cosim_execution_create(0, 1_000_000_000 / i64::from(RATE)), cosim_override_manipulator_create());
                for unit in 0..UNITS as c_int {
                    let slave = cosim_local_slave_create(path.as_ptr(), CString::new(format!("f{unit}"))?.as_ptr());
                    assert!(!slave.is_null() && cosim_execution_add_slave(execution, slave) == unit);
                    assert!(
                        unit == 0
                            || cosim_execution_connect_real_variables(execution, unit - 1, output, unit, input) == 0
                    );
                }
                assert!(cosim_execution_add_manipulator(execution, hand) == 0);
                Ok((execution, hand))
            };
            // An observer makes it read every variable in every step. So a twin is checked, and this one is only timed.
            let ((execution, hand), (twin, twin_hand), observer) =
                (make()?, make()?, cosim_last_value_observer_create());
            let (mut time, mut seen) = (0.0, 0.0);
            assert!(cosim_execution_add_observer(twin, observer) == 0);
            assert!(cosim_manipulator_slave_set_real(twin_hand, 0, &input, 1, &1.5) == 0);
            assert!(cosim_execution_step(twin, UNITS) == 0);
            assert!(
                cosim_observer_slave_get_real(observer, UNITS as c_int - 1, &output, 1, &mut seen) == 0 && seen == 1.5
            );
            Ok(Box::new(move || {
                time += f64::from(STEPS) / f64::from(RATE);
                let status = cosim_manipulator_slave_set_real(hand, 0, &input, 1, &time)
                    | cosim_execution_step(execution, STEPS as usize);
                if status == 0 { Ok(time) } else { Err("a call failed".into()) }
            }))
        }
    }
}

fn main() -> Outcome<()> {
    let (folder, sources) = (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/fmus"));
    let (path, input, output) = match &std::env::args().collect::<Vec<_>>()[1..] {
        [path, input, output] => (path.into(), input.clone(), output.clone()),
        _ => (make::model("relay", &sources, str::to_string, folder.path())?, "u".into(), "y".into()),
    };
    let chain = Chain { file: FmuFile::open(&path)?, path, input, output };
    let mut contenders = [
        ("The C calls", chain.bare(folder.path())?),
        ("SPAM, with libcosim's fixed step", chain.spam(Loops::Forecast)?),
        ("SPAM, by default", chain.spam(Loops::Auto)?),
        ("libcosim", chain.libcosim()?),
    ];
    let mut best = [f64::INFINITY; 4];
    for round in 1..=ROUNDS {
        for ((name, run), best) in contenders.iter_mut().zip(&mut best) {
            let began = Instant::now();
            let last = run()?;
            *best = best.min(began.elapsed().as_secs_f64() * 1e9 / (UNITS as f64 * f64::from(STEPS)));
            let expected = (round * STEPS as usize) as f64 / f64::from(RATE);
            assert!((last - expected).abs() < 1e-9, "{name} gives {last}, and not {expected}");
        }
    }
    println!("| | ns for one step of one FMU | Times the C calls | Times faster than libcosim |\n|---|---|---|---|");
    for ((name, _), time) in contenders.iter().zip(best) {
        println!("| {name} | {time:.0} | {:.1} | {:.1} |", time / best[0], best[3] / time);
    }
    Ok(())
}

//! An FMU's faults stay its own.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use super::{Probe, Quirk, Spring, make};
use crate::harness::*;
use crate::truth::*;

const PLACES: [&str; 2] = ["s.own_process=false", "s.own_process=true"];

/// `s` has the quirk from 0.5 s on, beside a sound instance.
fn pair(spring: &Spring, quirk: Quirk) -> Folder {
    spring.scene(&format!(
        r#"clock: (stop: 1, step: 0.25), agents: {{"sound": Fmu(file: "s.fmu"), "s": Fmu(file: "s.fmu", params: {{{}}})}}, record: ["s.x"]"#,
        quirk.from(0.5)
    ))
}

#[test]
fn an_exit_or_a_crash_fails_the_run_by_name_and_keeps_its_rows() {
    for (quirk, says) in [(Quirk::Exits, "has called exit(0)"), (Quirk::Crashes, "has crashed with signal 11")] {
        for place in PLACES {
            let folder = pair(&Spring::new(2, "CoSimulation"), quirk);
            let outcome = run_in(&folder, &[place]);
            outcome.assert_ended(1, &["agent `s` failed at 0.5 s", says]);
            assert_eq!(column(&outcome.rows(), 0), [0.0, 0.25, 0.5]);
            folder.call("run", &["--set", place, "--out", "rows.csv"]).assert_ended(1, &[says]);
            assert_eq!(folder.read("rows.csv"), outcome.out);
        }
    }
}

#[test]
fn what_it_prints_goes_to_standard_error() {
    for place in PLACES {
        let outcome = run_in(&pair(&Spring::new(2, "CoSimulation"), Quirk::Prints), &[place]).succeeded();
        assert_follow(&outcome.rows(), 1e-12, |t| [libm::cos(t)]);
        assert_eq!(outcome.err, "hello from C\n".repeat(2));
        let folder = pair(&Spring::new(2, "CoSimulation"), Quirk::Prints);
        assert_eq!(folder.call("run", &["--set", place, "--out", "/dev/stdout"]).succeeded().out, outcome.out);
    }
}

#[test]
fn an_interrupt_names_one_that_hangs() {
    for place in PLACES {
        let folder = pair(&Spring::new(2, "CoSimulation"), Quirk::Hangs);
        let mut command = folder.command("run", &["--set", place, "--out", "rows.csv"]);
        let mut running = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        let (mut err, mut said) = (BufReader::new(running.0.stderr.take().unwrap()), String::new());
        err.read_line(&mut said).unwrap();
        running.signal("INT");
        // This ends only when no process is left.
        err.read_to_string(&mut said).unwrap();
        assert!(said.contains("agent `s` at 0.5 s has not returned"), "{said}");
        assert_eq!((running.0.wait().unwrap().code(), folder.read("rows.csv").lines().count()), (Some(130), 4));
    }
}

#[test]
fn no_instance_is_called_after_a_fatal_error() {
    let outcome = run_in(&pair(&Spring::new(3, "CoSimulation"), Quirk::IsFatal), &[]);
    outcome.assert_ended(1, &["Fatal"]);
    assert!(!outcome.err.contains("it is called after"), "{}", outcome.err);
}

#[test]
fn instances_of_one_binary_take_turns() {
    let agents: String = (0..4)
        .map(|n| format!(r#""s{n}": Fmu(file: "s.fmu", params: {{{}}}),"#, Quirk::HasStaticSpace.from(0.0)))
        .collect();
    let folder = Spring::new(3, "CoSimulation")
        .scene(&format!(r#"clock: (stop: 1, step: 0.1), agents: {{{agents}}}, record: ["s0.x"]"#));
    assert_follow(&quiet_rows(folder.call("run", &["--threads", "2"])), 1e-12, |t| [libm::cos(t)]);
}

#[test]
fn a_process_of_its_own_changes_no_bit() {
    let link = r#"links: [(from: "p.x", to: "p.u", map: "1 - x")]"#;
    let fields = |file: &str| {
        format!(
            r#"clock: (stop: 1, step: 0.25), agents: {{"p": Fmu(file: "{file}", log: All)}}, {link}, record: ["p.x"]"#
        )
    };
    let probes = Probe::both().map(|probe| probe.rewinding().with_courses().scene(&fields("p.fmu")));
    for folder in probes.into_iter().chain(Spring::models().map(|spring| spring.scene(&fields("s.fmu")))) {
        let [here, apart] = ["false", "true"].map(|it| run_in(&folder, &[&format!("p.own_process={it}")]).succeeded());
        assert_eq!((here.out, here.err), (apart.out, apart.err));
    }
}

/// The spring, with a library beside it that multiplies its `g`.
#[cfg(target_os = "linux")]
fn with_companion(folder: &Folder, name: &str, gain: u32) {
    let (spring, path) = (Spring::new(2, "CoSimulation"), folder.0.path());
    folder.write("gain.c", format!("double companion_gain(void) {{ return {gain}; }}"));
    folder.write("libgain.so", make::compile(&[path.join("gain.c"), "-Wl,-soname,libgain.so".into()], path).unwrap());
    let flags =
        [spring.source(), "-DCOMPANION".into(), path.join("libgain.so"), "-lm".into(), "-Wl,-rpath,$ORIGIN".into()];
    let mut entries = spring.entries();
    entries[1].1 = make::compile(&flags, path).unwrap();
    entries.push((make::binary("libgain"), folder.bytes("libgain.so")));
    folder.zip(name, &entries);
}

#[cfg(target_os = "linux")]
#[test]
fn companions_of_one_name_are_kept_apart() {
    let agent = |name: &str| format!(r#""{name}": Fmu(file: "{name}.fmu", params: {{"k": 0, "g": 1}})"#);
    let folder = Folder::with(format!(
        r#"Scene(clock: (stop: 1, step: 1), agents: {{{}, {}}}, record: ["a.v", "b.v"])"#,
        agent("a"),
        agent("b")
    ));
    with_companion(&folder, "a.fmu", 2);
    with_companion(&folder, "b.fmu", 3);
    assert_eq!(quiet_rows(run_in(&folder, &[]))[1], [1.0, 2.0, 3.0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_resume_refuses_other_code() {
    let folder = Spring::new(2, "CoSimulation").alone("stop: 1, step: 0.5", "", &["x"]);
    with_companion(&folder, "s.fmu", 2);
    folder.call("run", &["--set", "clock.stop=0.5", "--save", "run.bin"]).succeeded();
    folder.call("run", &["--resume", "run.bin"]).succeeded();
    with_companion(&folder, "s.fmu", 3);
    folder.call("run", &["--resume", "run.bin"]).assert_ended(2, &["code for ", "has changed"]);
}

#[test]
fn only_the_owner_can_read_what_is_unpacked() {
    let folder = pair(&Spring::new(2, "CoSimulation"), Quirk::Hangs);
    let temporary = tempfile::tempdir().unwrap();
    let mut running = Running(
        folder
            .command("run", &[])
            .env("TMPDIR", temporary.path())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    BufReader::new(running.0.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    let found =
        Command::new("find").arg(temporary.path()).args(["-mindepth", "1", "!", "-name", "lock"]).output().unwrap();
    let paths = String::from_utf8(found.stdout).unwrap();
    assert!(
        paths.contains("spring.")
            && paths.lines().all(|it| std::fs::metadata(it).unwrap().permissions().mode() & 0o077 == 0),
        "{paths}"
    );
}

//! Bad FMUs, bad parameters, failing steps, and what an FMU logs.

use super::make;
use super::probe::*;
use crate::harness::*;

const SCENE: &str =
    r#"clock: (stop: 1, step: 0.25), agents: {"tank": Fmu(file: "p.fmu", params: {"u": 2})}, record: ["tank.x"]"#;

/// Calls the command with a temporary folder of its own, and counts what it leaves there.
fn call(folder: &Folder, verb: &str, settings: &[&str]) -> (Outcome, usize) {
    let temporary = folder.0.path().join("tmp");
    std::fs::create_dir_all(&temporary).unwrap();
    let flags: Vec<_> = settings.iter().flat_map(|setting| ["--set", setting]).collect();
    (Outcome::of(folder.command(verb, &flags).env("TMPDIR", &temporary)), temporary.read_dir().unwrap().count())
}

#[track_caller]
fn run(folder: &Folder, settings: &[&str]) -> Outcome {
    let (outcome, left) = call(folder, "run", settings);
    assert_eq!(left, 0, "a temporary folder is left");
    outcome
}

/// The probe, with a binary that is not code.
fn hollow() -> Folder {
    let folder = Probe::new(3).scene(SCENE);
    folder.zip("p.fmu", &[("modelDescription.xml", &*Probe::new(3).description), (&make::binary("probe"), "no code")]);
    folder
}

#[test]
fn a_check_loads_no_code() {
    call(&hollow(), "check", &[]).0.succeeded();
    run(&hollow(), &[]).assert_ended(2, &["`tank`", "cannot be loaded"]);
}

#[test]
fn a_bad_parameter_is_refused_before_any_code_is_loaded() {
    let cases = [
        ("gian=2", "did you mean `gain`"),
        ("y=2", "the FMU computes it"),
        ("gain=fast", "`fast` is not of type Float64"),
        ("gain=[1, 2]", "it is not an array"),
        ("pair=[1, 2, 3]", "it has 2 elements, and gets 3"),
        ("u8=256", "runs from 0 to 255"),
        ("i32=1.5", "`1.5` is not of type Int32"),
        ("i64=1e18", "in quotes"),
        ("bytes=\"abc\"", "hexadecimal"),
        ("length=1e12", "too large"),
    ];
    let folder = hollow();
    cases.iter().for_each(|(set, says)| run(&folder, &[&format!("tank.params.{set}")]).assert_ended(2, &[says]));
    folder.write("scene.ron", format!("Scene({})", SCENE.replace(r#""u""#, "\n\"uu\"")));
    run(&folder, &[]).assert_ended(2, &["scene.ron:2:", "`u`"]);
}

#[test]
fn an_fmu_that_cannot_run_here_is_refused_with_its_cause() {
    let folder = Probe::new(2).scene(SCENE);
    folder.write("p.fmu", "no archive");
    run(&folder, &[]).assert_ended(2, &["scene.ron:1:", "not a zip archive"]);
    let description = Probe::new(2).description;
    folder.zip("p.fmu", &[("modelDescription.xml", &*description), ("binaries/vax32/probe.exe", "")]);
    call(&folder, "check", &[]).0.assert_ended(2, &["but only for vax32"]);
    let cases = [
        (Probe::new(2).changed("<CoSimulation", "<ModelExchange"), "lacks the functions fmi2NewDiscreteStates, "),
        (Probe { version: 3, ..Probe::new(2) }, "lacks the functions fmi2Instantiate, "),
        (
            Probe::new(3).changed("<Float32 name=\"f32_echo\"", "<Clock name=\"tick\""),
            "it has clocks, but no event mode",
        ),
    ];
    cases.iter().for_each(|(probe, says)| run(&probe.scene(SCENE), &[]).assert_ended(2, &[says]));
    let other = Probe::new(2).changed("{probe}", "{other}").scene(SCENE);
    run(&other, &[]).assert_ended(1, &["`tank`", "it cannot be instantiated: it is not {other}"]);
}

#[test]
fn no_entry_is_written_outside_its_folder() {
    let folder = Probe::new(2).scene(SCENE);
    let absolute = folder.0.path().join("escaped").to_string_lossy().into_owned();
    for name in ["../../../escaped", "resources/../../../../escaped", "..\\..\\..\\escaped", &absolute] {
        folder.zip("p.fmu", &[Probe::new(2).entries(), vec![(name.into(), Vec::new())]].concat());
        run(&folder, &[]).assert_ended(2, &["would lie outside its folder"]);
    }
    for target in ["../../../..", folder.0.path().to_str().unwrap()] {
        folder.zip("p.fmu", &Probe::new(2).entries());
        let file = std::fs::File::options().read(true).write(true).open(folder.0.path().join("p.fmu")).unwrap();
        let (mut archive, options) =
            (zip::ZipWriter::new_append(file).unwrap(), zip::write::SimpleFileOptions::default());
        archive.add_symlink("resources/door", target, options).unwrap();
        archive.start_file("resources/door/escaped", options).unwrap();
        archive.finish().unwrap();
        run(&folder, &[]).assert_ended(2, &["`resources/door` is a link"]);
    }
    assert!(!folder.0.path().join("escaped").exists());
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused() {
    let folder = Probe::new(2).scene(SCENE);
    let mut bytes = std::fs::read(folder.0.path().join("p.fmu")).unwrap();
    // Each entry of the central directory is made to state a size of 2 GiB.
    let entries: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"PK\x01\x02")).collect();
    entries.iter().for_each(|at| bytes[at + 24..at + 28].copy_from_slice(&(1u32 << 31).to_le_bytes()));
    folder.write("p.fmu", bytes);
    run(&folder, &[]).assert_ended(2, &["more than 4 GiB"]);
}

#[test]
fn a_failed_step_keeps_the_rows_and_names_the_instance_and_the_time() {
    for probe in Probe::both() {
        for (code, status) in [(2, "Discard"), (3, "Error"), (4, "Fatal")] {
            let settings = ["tank.params.fail_at=0.5", &format!("tank.params.failure={code}"), "tank.log=All"];
            let outcome = run(&probe.scene(SCENE), &settings);
            let cause = format!("DoStep returned {status}: x has run away to 1");
            outcome.assert_ended(1, &["`tank`", "0.5 s", &cause]);
            assert_eq!(outcome.out, "time,tank.x\n0,0\n0.25,0.5\n0.5,1\n");
            assert!(!outcome.err.contains("Terminate") && outcome.err.contains("FreeInstance") == (status != "Fatal"));
        }
    }
}

#[test]
fn a_message_is_formatted_and_has_the_agent_s_name() {
    for probe in Probe::both() {
        let outcome = run(&probe.scene(SCENE), &["tank.params.fail_at=0.75", "tank.params.failure=1"]).succeeded();
        assert_eq!(outcome.err, "tank: warning: x has run away to 1.5\n");
    }
}

#[cfg(unix)]
#[test]
fn the_folder_of_a_process_that_an_fmu_has_ended_is_removed() {
    run(&Probe::new(2).scene(SCENE), &["tank.params.fail_at=0.5", "tank.params.failure=-1"])
        .assert_ended(1, &["`tank`", "exit(9)"]);
}

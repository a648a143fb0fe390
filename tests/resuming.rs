//! A run that is saved and resumed gives the bits of an unbroken one.

use std::path::Path;

use spam_core::{Simulation, Time};
use spam_gurn::{Registry, Scene};

use crate::harness::*;

/// Every actuator's value, in digits that tell all bits apart.
fn everything(simulation: &mut Simulation) -> Vec<String> {
    let handles: Vec<_> = simulation.actuators().collect();
    let value = |handle| {
        let value = simulation.read(handle).unwrap();
        // A value of a user's own type is kept as bytes until its reader asks for it.
        format!("{} {:?}", simulation.describe(handle).unwrap().0, postcard::to_stdvec(&value).unwrap())
    };
    handles.into_iter().map(value).collect()
}

/// A chain of runs, each of which stops `stride` cycles after the last and knows nothing of later ones.
fn assert_resumes(path: &Path, settings: &[&str], cycles: u64, stride: usize) {
    let build = |stop: Time| {
        let (mut scene, stop) =
            (Scene::open(path).unwrap(), format!("clock.stop={}", serde_json::to_string(&stop).unwrap()));
        settings.iter().copied().chain([&*stop]).for_each(|setting| scene.set(setting).unwrap());
        scene.build(&Registry::default()).unwrap()
    };
    let clock = Scene::open(path).unwrap().build(&Registry::default()).unwrap().clock();
    let (mut unbroken, mut checkpoint) = (build(clock.cycle_start(cycles + 1)), None::<Vec<u8>>);
    for stop in (0..=cycles).step_by(stride) {
        let mut piece = build(clock.cycle_start(stop));
        checkpoint.iter().for_each(|bytes| piece.restore(&piece.read_checkpoint(bytes).unwrap()).unwrap());
        loop {
            let differences = everything(&mut piece).into_iter().zip(everything(&mut unbroken)).filter(|(a, b)| a != b);
            assert_eq!(differences.take(3).collect::<Vec<_>>(), [], "{path:?} {settings:?} at {}", piece.time());
            if !piece.cycle().unwrap() {
                break;
            }
            unbroken.cycle().unwrap();
        }
        checkpoint = Some(piece.save().unwrap());
    }
    assert!(unbroken.time() > clock.start());
}

#[test]
fn each_kind_resumes_after_any_cycle_in_mid_loop_mid_warp_and_mid_join() {
    let stored = |name| root().join("tests/formats/1").join(name);
    for stride in [1, 7] {
        assert_resumes(&stored("hosts.ron"), &[], 60, stride);
        assert_resumes(&stored("library.ron"), &[], 24, stride);
        for loops in ["loops=Forecast", "loops=Adapt(tolerance: 1e-6)", "loops=Iterate(tolerance: 1e-8)"] {
            assert_resumes(&stored("agents.ron"), &[loops], 28, stride);
            assert_resumes(&stored("loops.ron"), &[loops], 24, stride);
        }
    }
}

#[test]
fn every_example_resumes() {
    // One waits for a person, and two have agents of their own.
    let is_plain = |path: &&std::path::PathBuf| !path.ends_with("ask.ron") && !path.with_extension("rs").exists();
    files("examples", "ron").iter().filter(is_plain).for_each(|path| assert_resumes(path, &[], 150, 37));
}

#[test]
fn the_command_resumes_with_another_stop_and_other_columns_in_a_folder_that_has_moved() {
    let (folder, moved) = (Folder::of_format_1("agents.ron"), Folder::of_format_1("agents.ron"));
    let whole = folder.call("run", &[]).succeeded().out;
    let first = folder.call("run", &["--set", "clock.stop=1", "--set", "record=[]", "--save", "run.bin"]).succeeded();
    moved.write("run.bin", folder.bytes("run.bin"));
    moved.write(
        "scene.ron",
        format!("// With another layout.\r\n{}", folder.read("scene.ron").replace("9.81", "981e-2")),
    );
    moved.write("table.csv", folder.read("table.csv").replace('\n', "\r\n"));
    let second = moved.call("run", &["--continue", "run.bin", "--set", "clock.stop=2"]).succeeded();
    let third = moved.call("run", &["--resume", "run.bin", "--threads", "2"]).succeeded();
    assert!(from_row(&whole, 12).starts_with(&second.out) && second.rows().len() == 9);
    assert_eq!((third.out, first.err + &second.err + &third.err), (from_row(&whole, 20), String::new()));
}

#[test]
fn a_replay_resumes_and_makes_no_input_twice() {
    let folder = Folder::of_format_1("steered.ron");
    let replay = |flags: &[&str]| folder.call("run", &[&["--replay", "inputs.ron"], flags].concat()).succeeded().out;
    replay(&["--set", "clock.stop=0.75", "--save", "run.bin"]);
    assert_eq!(replay(&["--resume", "run.bin"]), from_row(&replay(&[]), 3));
}

#[test]
fn a_stop_in_mid_cycle_is_saved_with_a_warning() {
    let folder = Folder::of_format_1("loops.ron");
    folder
        .call("run", &["--set", "clock.stop=0.3", "--save", "run.bin"])
        .assert_ended(0, &["0.3 s is in the middle of a cycle"]);
    let rows = folder.call("run", &["--resume", "run.bin"]).succeeded().rows();
    assert_eq!([rows[0][0], rows[1][0]], [0.3, 0.375]);
    assert!(rows.iter().all(|row| (row[1] - libm::cos(2.0 * row[0])).abs() < 1e-6));
}

#[test]
fn a_checkpoint_that_is_damaged_newer_or_of_another_scene_is_refused_with_the_cause() {
    let folder = Folder::of_format_1("agents.ron");
    let good = folder.bytes("agents.checkpoint");
    let changed = |place: usize, byte: u8| [&good[..place], &[byte], &good[place + 1..]].concat();
    let refused = |flags: &[&str], says: &str| {
        let outcome = folder.call("run", &[&["--continue", "run.bin", "--out", "rows.csv"], flags].concat());
        outcome.assert_ended(2, &["run.bin", says]);
        assert!(!folder.names().contains("rows.csv"));
    };
    refused(&[], "cannot read");
    let spoilt = [
        (changed(100, !good[100]), "damaged"),
        (good[..good.len() / 2].to_vec(), "cut short"),
        (Vec::new(), "cut short"),
        (changed(4, 4), "newer version"),
        (folder.bytes("scene.ron"), "not a checkpoint"),
        (folder.bytes("loops.checkpoint"), "another scene"),
    ];
    for (bytes, says) in spoilt {
        folder.write("run.bin", &bytes);
        refused(&[], says);
        assert_eq!(folder.bytes("run.bin"), bytes);
    }
    folder.write("run.bin", &good);
    refused(&["--set", "clock.stop=1"], "the clock stops at 1 s");
    for setting in [
        "ball.params.g=1.62",
        "clock.step=0.25",
        "gust.weight=1",
        "inner.set=[\"p.damping=0\"]",
        "loops=Adapt(tolerance: 1e-6)",
    ] {
        refused(&["--set", setting], "another scene");
    }
    for (file, old, new) in
        [("table.csv", "0.5", "0.6"), ("parts.ron", "u - y", "u - 2 * y"), ("world.ron", "0.3", "0.4")]
    {
        let before = folder.read(file);
        folder.write(file, before.replace(old, new));
        refused(&[], "another scene");
        folder.write(file, before);
    }
    folder.call("run", &["--resume", "run.bin"]).succeeded();
}

#[test]
fn an_edition_knows_which_use_of_a_sub_graph_has_read_which_file_and_not_the_order_of_its_links() {
    let scene = |links: [&str; 2]| {
        let agents = r#""t": Table(file: "{side}/t.csv"), "a": Variable(), "b": Variable()"#;
        let links = links.map(|to| format!(r#"(from: "t.u", to: "{to}.value")"#)).join(",");
        let side = format!(r#"(params: {{"side": Required}}, agents: {{{agents}}}, links: [{links}])"#);
        let uses = r#""l": Side(side: "left"), "r": Side(side: "right")"#;
        format!(r#"Scene(clock: (stop: 1, step: 1), subgraphs: {{"Side": {side}}}, agents: {{{uses}}})"#)
    };
    let folder = Folder::with(scene(["a", "b"]));
    let fill = |sides: [&str; 2]| {
        (0..2).for_each(|it| folder.write(&format!("{}/t.csv", sides[it]), format!("t,u\n0,{it}\n")))
    };
    fill(["left", "right"]);
    folder.call("run", &["--save", "run.bin"]).succeeded();
    folder.write("scene.ron", scene(["b", "a"]));
    folder.call("run", &["--resume", "run.bin"]).succeeded();
    fill(["right", "left"]);
    folder.call("run", &["--resume", "run.bin"]).assert_ended(2, &["another scene"]);
}

#[test]
fn a_table_is_the_same_with_any_line_ends_and_another_if_one_has_moved() {
    let folder = Folder::with(r#"Scene(clock: (stop: 1, step: 1), agents: {"t": Table(file: "t.csv")})"#);
    folder.write("t.csv", "time,x\r0,1\r12,3\r");
    folder.call("run", &["--save", "run.bin"]).succeeded();
    for (table, status) in [("time,x\n0,1\n12,3\n", 0), ("time,x\r\n0,1\r\n12,3\r\n", 0), ("time,x\r0,11\r2,3\r", 2)] {
        folder.write("t.csv", table);
        assert_eq!(folder.call("run", &["--resume", "run.bin"]).status, Some(status), "{table:?}");
    }
}

#[test]
fn an_fmu_is_the_same_unpacked_and_another_with_other_resources() {
    let folder =
        crate::fmu::Probe::new(3).rewinding().scene(r#"clock: (stop: 1, step: 1), agents: {"p": Fmu(file: "p.fmu")}"#);
    folder.call("run", &["--save", "run.bin"]).succeeded();
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(folder.bytes("p.fmu"))).unwrap();
    archive.extract(folder.0.path().join("unpacked/p.fmu")).unwrap();
    let resume = || folder.call("run", &["--resume", "run.bin", "--set", "p.file=\"unpacked/p.fmu\""]);
    resume().succeeded();
    folder.write("unpacked/p.fmu/resources/word.txt", "other");
    resume().assert_ended(2, &["another scene"]);
}

#[test]
fn a_run_that_its_condition_has_ended_says_so_and_goes_no_further() {
    let folder = Folder::of_format_1("library.ron");
    let call = |flag, limit: &str| {
        folder.call("run", &[flag, "run.bin", "--set", &format!("clock.stop_when=ramp.value > {limit}")])
    };
    call("--save", "1").succeeded();
    let resumed = call("--resume", "1");
    resumed.assert_ended(0, &["has ended this run at 1.000000000000"]);
    assert_eq!(resumed.rows().len(), 1);
    call("--resume", "2").assert_ended(2, &["another scene"]);
}

#[test]
fn what_cannot_be_saved_is_refused_before_it_runs() {
    let folder = Folder::of_format_1("loops.ron");
    folder.call("run", &["--save", "-"]).assert_ended(2, &["needs a file"]);
    folder.call("run", &["--save", "new/"]).assert_ended(2, &["a folder"]);
    folder.call("run", &["--save-every", "1"]).assert_ended(2, &["--save"]);
    folder.call("run", &["--save", "run.bin", "--save-every", "0"]).assert_ended(2, &["above zero"]);
    let probe = crate::fmu::Probe::new(3).scene(r#"clock: (step: 1), agents: {"p": Fmu(file: "p.fmu")}"#);
    probe.call("run", &["--save", "run.bin"]).assert_ended(2, &["cannot save"]);
}

const ENDLESS: &str = r#"Scene(
    clock: (step: 0.5),
    agents: {"p": DoublePendulum(angles: [2, 2]), "time": Ode(outputs: {"fails": "sqrt(1e6 - t)"})},
    record: ["p.angle1", "time.fails"],
)"#;

/// The instant of the checkpoint, from which the run goes on as an unbroken one does.
fn assert_goes_on(folder: &Folder) -> f64 {
    let mut simulation = Scene::parse("scene.ron", ENDLESS).unwrap().build(&Registry::default()).unwrap();
    simulation.restore(&simulation.read_checkpoint(&folder.bytes("run.bin")).unwrap()).unwrap();
    let saved = simulation.time().as_secs_f64();
    let stop = format!("clock.stop={}", saved + 5.0);
    let [whole, resumed] =
        [&[][..], &["--resume", "run.bin"]].map(|flags| folder.call("run", &[flags, &["--set", &stop]].concat()));
    assert_eq!(resumed.succeeded().out, from_row(&whole.out, (2.0 * saved) as usize));
    saved
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_where_the_rows_end() {
    let folder = Folder::with(ENDLESS);
    let mut running = Running(folder.command("run", &["--out", "rows.csv", "--save", "run.bin"]).spawn().unwrap());
    eventually("rows were written", || folder.read("rows.csv").lines().count() > 2);
    running.signal("INT");
    assert_eq!(running.0.wait().unwrap().code(), Some(0));
    assert_eq!(assert_goes_on(&folder), (folder.read("rows.csv").lines().count() - 2) as f64 / 2.0);
}

#[test]
fn a_kill_leaves_the_last_checkpoint_of_the_grid_and_the_rows_up_to_it() {
    let folder = Folder::with(ENDLESS);
    let running = Running(
        folder.command("run", &["--out", "rows.csv", "--save", "run.bin", "--save-every", "3"]).spawn().unwrap(),
    );
    eventually("it has saved often", || folder.read("rows.csv").lines().count() > 60);
    drop(running);
    let saved = assert_goes_on(&folder);
    assert!(saved % 3.0 == 0.0 && saved >= 24.0 && folder.read("rows.csv").contains(&format!("\n{saved},")));
}

#[test]
fn a_run_that_fails_keeps_its_last_checkpoint() {
    let folder = Folder::with(ENDLESS.replace("1e6", "7.2"));
    folder.call("run", &["--save", "run.bin", "--save-every", "2"]).assert_ended(1, &["`time`"]);
    assert_eq!(folder.call("run", &["--resume", "run.bin", "--set", "clock.stop=7"]).succeeded().rows()[0][0], 6.0);
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_last_good_checkpoint_and_the_run_goes_on() {
    let folder = Folder::of_format_1("agents.ron");
    let before = (folder.bytes("agents.checkpoint"), folder.names());
    let command = folder.command("run", &["--save", "agents.checkpoint", "--save-every", "0.5"]);
    let outcome = under("trap '' XFSZ && ulimit -f 1", &command);
    outcome.assert_ended(1, &["warning: cannot save to agents.checkpoint", "error: cannot save"]);
    assert_eq!((outcome.rows().len(), outcome.err.matches("warning").count()), (29, 1));
    assert_eq!((folder.bytes("agents.checkpoint"), folder.names()), before);
}

#[cfg(unix)]
#[test]
fn no_checkpoint_gets_ahead_of_rows_that_could_not_be_written() {
    let folder = Folder::with(ENDLESS);
    let command = folder.command("run", &["--set", "clock.stop=200", "--out", "rows.csv", "--save", "run.bin"]);
    under("trap '' XFSZ && ulimit -f 4", &command).assert_ended(1, &["cannot write the output"]);
    assert!(!folder.names().contains("run.bin"));
}

#[cfg(unix)]
#[test]
fn a_run_under_nohup_outlives_a_hangup_and_saves_when_it_is_terminated() {
    let folder = Folder::with(ENDLESS);
    let mut nohup = std::process::Command::new("nohup");
    nohup.args([
        env!("CARGO_BIN_EXE_spam"),
        "run",
        "scene.ron",
        "--out",
        "rows.csv",
        "--save",
        "run.bin",
        "--realtime",
    ]);
    let mut running = Running(nohup.current_dir(&folder.0).spawn().unwrap());
    let rows = || folder.read("rows.csv").lines().count();
    eventually("it has started", || rows() > 1);
    running.signal("HUP");
    let before = rows();
    eventually("it has gone on", || rows() > before + 1);
    running.signal("TERM");
    assert!(running.0.wait().unwrap().success() && assert_goes_on(&folder) >= 1.0);
}

/// Its texts have quotes, commas, and line breaks before what looks like a row.
const TEXTS: &str = r#"Scene(
    clock: (stop: 4, step: 0.5),
    agents: {
        "p": DoublePendulum(angles: [2, 2]),
        "say": Keyframes(keys: [(0, "a\n9,\"b\""), (1, "\n2,0,c\n"), (3, "d")]),
    },
    record: ["p.angle1", "say.value"],
)"#;

/// Runs up to `stop`, into `rows.csv`.
fn run_to(folder: &Folder, stop: &str, flags: &[&str]) -> Outcome {
    folder.call("run", &[&["--out", "rows.csv", "--set", &format!("clock.stop={stop}")], flags].concat())
}

#[test]
fn a_resume_completes_its_file_wherever_that_was_torn() {
    let folder = Folder::with(TEXTS);
    let [before, whole] = ["1.5", "4"].map(|stop| folder.call("run", &["--set", &format!("clock.stop={stop}")]).out);
    run_to(&folder, "2", &["--save", "run.bin"]).succeeded();
    for length in (before.len()..whole.len()).step_by(3).chain([folder.bytes("rows.csv").len(), whole.len()]) {
        folder.write("rows.csv", &whole[..length]);
        run_to(&folder, "4", &["--resume", "run.bin"]).succeeded();
        assert_eq!(folder.read("rows.csv"), whole, "from {length} bytes");
    }
    for stop in ["2", "3", "4", "4"] {
        run_to(&folder, stop, &["--continue", "run.bin"]).succeeded();
        assert_eq!(folder.read("rows.csv"), folder.call("run", &["--set", &format!("clock.stop={stop}")]).out);
    }
}

#[test]
fn a_killed_run_is_completed() {
    let folder = Folder::with(ENDLESS);
    let flags = ["--out", "rows.csv", "--save", "run.bin", "--save-every", "30"];
    let running = Running(folder.command("run", &flags).spawn().unwrap());
    eventually("it has saved often", || folder.read("rows.csv").lines().count() > 200);
    drop(running);
    let stop = folder.read("rows.csv").lines().count().to_string();
    run_to(&folder, &stop, &["--continue", "run.bin"]).succeeded();
    assert_eq!(folder.read("rows.csv"), folder.call("run", &["--set", &format!("clock.stop={stop}")]).out);
    assert_eq!(folder.names(), ["rows.csv", "run.bin", "scene.ron"].map(String::from).into());
}

#[test]
fn a_file_with_no_rows_starts_at_the_checkpoint_and_is_completed_in_its_turn() {
    let folder = Folder::with(TEXTS);
    folder.call("run", &["--set", "clock.stop=1", "--save", "run.bin"]).succeeded();
    let rest = folder.call("run", &["--resume", "run.bin"]).succeeded().out;
    for start in [None, Some(""), Some("time,p.an"), Some("time,p.angle1,say.value\n"), Some(&*rest)] {
        start.iter().for_each(|start| folder.write("rows.csv", start));
        run_to(&folder, "2", &["--resume", "run.bin", "--save", "later.bin"]).succeeded();
        run_to(&folder, "4", &["--resume", "later.bin"]).succeeded();
        assert_eq!(folder.read("rows.csv"), rest, "{start:?}");
    }
    if cfg!(unix) {
        assert_eq!(folder.call("run", &["--resume", "run.bin", "--out", "/dev/stdout"]).succeeded().out, rest);
    }
}

#[test]
fn the_row_of_a_stop_in_mid_cycle_is_dropped_when_the_run_goes_on() {
    let folder = Folder::with(TEXTS.replace("p.angle1", "say.value"));
    run_to(&folder, "1.7", &["--save", "run.bin"]).succeeded();
    for stop in ["1.7", "4", "3", "1.7"] {
        run_to(&folder, stop, &["--resume", "run.bin"]).succeeded();
        assert_eq!(folder.read("rows.csv"), folder.call("run", &["--set", &format!("clock.stop={stop}")]).out);
    }
}

#[test]
fn a_file_that_is_not_this_run_s_is_refused_and_nothing_is_touched() {
    let folder = Folder::with(TEXTS);
    let rows = |setting: &str| folder.call("run", &["--set", setting]).succeeded().out;
    folder.call("run", &["--set", "clock.stop=3", "--save", "later.bin"]).succeeded();
    folder.call("run", &["--set", "clock.stop=2", "--save", "run.bin"]).succeeded();
    let (checkpoint, whole) = (folder.bytes("run.bin"), rows("clock.stop=4"));
    let cases = [
        ("precious".into(), "columns"),
        (rows(r#"record=["p.angle2", "say.value"]"#), "columns"),
        (rows(r#"record=["p.angle1"]"#), "columns"),
        (rows("p.gravity=1.62"), "the checkpoint's values"),
        (rows("clock.step=0.3"), "no row at 2 s"),
        (rows("clock.step=1"), "is at 1 s"),
        (rows("clock.stop=1"), "end at 1 s"),
        (folder.call("run", &["--resume", "later.bin"]).out, "start at 3 s"),
        (whole.replace("\n0.5,", "\n1.25,"), "row 3"),
        (whole.replace("\n0.5,", "\n0.5,0,"), "row 2"),
        (whole.replace("\n0.5,", "\nhalf,"), "row 2"),
    ];
    folder.write(".spam-stale.part", "");
    for (text, says) in cases {
        folder.write("rows.csv", &text);
        run_to(&folder, "4", &["--continue", "run.bin"]).assert_ended(2, &["cannot complete rows.csv", says]);
        assert_eq!((folder.read("rows.csv"), &folder.bytes("run.bin")), (text, &checkpoint));
        assert!(folder.names().contains(".spam-stale.part"));
    }
}

#[test]
fn stale_part_files_are_cleared_and_those_in_use_stay() {
    let folder = Folder::with(TEXTS);
    let staying = [".spam-live.part", ".spam-notes", "other.part"];
    staying.iter().chain(&[".spam-stale.part"]).for_each(|name| folder.write(name, "half"));
    let live = std::fs::File::open(folder.0.path().join(staying[0])).unwrap();
    live.lock().unwrap();
    folder.call("run", &["--save", ".spam-own.part"]).succeeded();
    folder.call("run", &["--resume", ".spam-own.part"]).succeeded();
    assert_eq!(folder.names(), staying.into_iter().chain([".spam-own.part", "scene.ron"]).map(String::from).collect());
}

#[test]
fn a_rate_limit_that_version_0_1_has_saved_goes_on_as_it_began() {
    let folder = Folder::of_format_1("library.ron");
    let resume = |flags: &[&str]| folder.call("run", &[&["--continue", "library.checkpoint"], flags].concat());
    let rest = folder.call("run", &["--resume", "library.checkpoint"]).succeeded().out;
    resume(&["--set", "clock.stop=1"]).assert_ended(2, &["the clock stops at 1 s"]);
    resume(&["--set", "clock.stop=2"]).assert_ended(0, &["is a `SampledRateLimit`"]);
    assert_eq!(resume(&[]).succeeded().out, from_row(&rest, 4));
}

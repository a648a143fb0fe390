//! What a release has stored opens in every later one. The files in `formats/` are never changed, only added to.
//!
//! The rows beside each scene are those of that release. A later one may differ in the last digits.

use spam_agents::network::Packet;
use spam_gurn::{Registry, Scene};

use crate::harness::*;

const SCENES: [&str; 4] = ["agents", "library", "loops", "hosts"];
const CHARACTERS: &str = include_str!("formats/3/characters.ron");
const BLOCKS: &str = include_str!("formats/3/blocks.ron");

/// The release sampled the input of this nested scene, which now follows its course, so only its first row is compared.
/// A test below has the exact rows of a nested scene.
const NESTED_COLUMN: &str = "inner.p.angle1";

/// The rows are the last of those in `file`.
#[track_caller]
fn assert_rows(outcome: Outcome, folder: &Folder, file: &str, count: usize) {
    let (header, stored) = (outcome.out.lines().next(), folder.read(file));
    assert_eq!((outcome.status, header), (Some(0), stored.lines().next()), "{}", outcome.err);
    let nested = header.unwrap().split(',').position(|name| name == NESTED_COLUMN);
    let (rows, stored) = (outcome.rows(), stored_rows(folder, file));
    assert_eq!(rows.len(), count);
    for (index, (row, stored)) in rows.iter().zip(&stored[stored.len() - count..]).enumerate() {
        let is_near =
            |(column, (a, b)): (usize, (&f64, &f64))| (a - b).abs() < 1e-6 || (index > 0 && nested == Some(column));
        assert!(row.iter().zip(stored).enumerate().all(is_near), "{file}: {row:?} is not {stored:?}");
    }
}

#[test]
fn scenes_and_checkpoints_of_format_1_run_as_they_did() {
    for (name, (all, resumed)) in SCENES.into_iter().zip([(29, 13), (25, 13), (25, 13), (61, 31)]) {
        let (folder, rows) = (Folder::of_format_1(&format!("{name}.ron")), format!("{name}.rows"));
        assert_rows(folder.call("run", &["--resume", &format!("{name}.checkpoint")]), &folder, &rows, resumed);
        // The upgrade step for the release's rate limit.
        folder.write("scene.ron", folder.read("scene.ron").replace("RateLimit", "SampledRateLimit"));
        let mut outcome = folder.call("run", &[]);
        assert_eq!(outcome.rows().len(), all);
        // The state that a host sends to one that joins has grown by a packet, so later faults of the network fall on other packets.
        let count = if name == "hosts" { 37 } else { all };
        let first = |text: &str| text.split_inclusive('\n').take(1 + count).collect::<String>();
        outcome.out = first(&outcome.out);
        folder.write(&rows, first(&folder.read(&rows)));
        assert_rows(outcome, &folder, &rows, count);
    }
}

#[cfg(all(target_pointer_width = "64", target_endian = "little"))]
#[test]
fn a_checkpoint_of_fmus_of_format_1_goes_on_with_the_bits_of_an_unbroken_run() {
    let folder = Folder::of_format_1("fmus.ron");
    folder.write("p.fmu", crate::fmu::Probe::new(3).rewinding().scene("").bytes("p.fmu"));
    let whole = folder.call("run", &[]).succeeded().out;
    folder.call("run", &["--set", "clock.stop=1.5", "--save", "fresh.checkpoint"]).succeeded();
    assert_eq!(folder.call("run", &["--resume", "fresh.checkpoint"]).succeeded().out, from_row(&whole, 12));
    assert_rows(
        folder.call("run", &["--resume", "fmus.checkpoint", "--set", "loops=Forecast"]),
        &folder,
        "fmus.rows",
        13,
    );
    // By default `p` follows the ramp, where the release held it over each cycle.
    let rows = rows_of_the_same_edition(folder.call("run", &["--resume", "fmus.checkpoint"]));
    assert_near(&rows[0], &stored_rows(&folder, "fmus.rows")[12]);
    rows.iter().for_each(|row| assert_near(&[row[1]], &[rows[0][1] + (row[0] * row[0] - 2.25) * 2.0 / 3.0]));
}

/// The rows of a run that has succeeded and has not taken a stored file for another scene's.
#[track_caller]
fn rows_of_the_same_edition(outcome: Outcome) -> Vec<Vec<f64>> {
    assert!(!outcome.err.contains("is not the scene") && !outcome.err.contains("edition"), "{}", outcome.err);
    outcome.succeeded().rows()
}

fn stored_rows(folder: &Folder, file: &str) -> Vec<Vec<f64>> {
    Outcome { status: None, out: folder.read(file), err: String::new() }.rows()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-6 * (1.0 + b.abs());
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
}

/// The place and the speed under `x'' = -4 x`, some seconds after these.
fn oscillator([x, v]: [f64; 2], seconds: f64) -> [f64; 2] {
    let (sin, cos) = libm::sincos(2.0 * seconds);
    [x * cos + v / 2.0 * sin, v * cos - 2.0 * x * sin]
}

#[test]
fn a_scene_that_named_no_policy_runs_as_it_did_under_forecast() {
    let folder = Folder::of_format_1("forecast.ron");
    assert_rows(folder.call("run", &["--set", "loops=Forecast"]), &folder, "forecast.rows", 25);
    let resumed = folder.call("run", &["--set", "loops=Forecast", "--resume", "forecast.checkpoint"]);
    assert_rows(resumed, &folder, "forecast.rows", 13);
}

#[test]
fn a_checkpoint_of_a_scene_that_named_no_policy_goes_on_exactly_from_its_states() {
    let folder = Folder::of_format_1("forecast.ron");
    let rows = rows_of_the_same_edition(folder.call("run", &["--resume", "forecast.checkpoint"]));
    let stored = &stored_rows(&folder, "forecast.rows")[12..];
    assert_eq!(rows.len(), stored.len());
    assert_near(&rows[0][..3], &stored[0][..3]);
    for (row, stored_row) in rows.iter().zip(stored).skip(1) {
        let [x, v] = oscillator([stored[0][1], stored[0][2]], row[0] - 1.5);
        assert_near(&row[..5], &[stored_row[0], x, v, 2.0 * x, x]);
        // The sampled ring, the delayed feedback and the tank are the same under any policy.
        assert_near(&row[5..], &stored_row[5..]);
    }
}

#[test]
fn an_input_log_of_a_scene_that_named_no_policy_is_replayed() {
    let folder = Folder::of_format_1("forecast.ron");
    let stored = &stored_rows(&folder, "forecast.rows")[16];
    let last_row = |flags: &[&str]| {
        let outcome = folder.run(&[&["run", "--replay", "forecast-inputs.ron"], flags].concat());
        rows_of_the_same_edition(outcome).pop().unwrap()
    };
    // The tank fills at 5 for one second of the two, and else at 2.
    assert_near(&last_row(&["--set", "loops=Forecast"]), &[&stored[..9], &[7.0]].concat());
    let [x, v] = oscillator([1.0, 0.0], 2.0);
    assert_near(&last_row(&[]), &[&[2.0, x, v, 2.0 * x, x], &stored[5..9], &[7.0]].concat());
}

#[test]
fn a_checkpoint_from_before_a_variable_carried_its_unit_goes_on_with_the_conversion() {
    let folder = Folder::of_format_1("units.ron");
    let rows = rows_of_the_same_edition(folder.call("run", &["--resume", "units.checkpoint"]));
    let sum = stored_rows(&folder, "units.rows")[6][3];
    assert_eq!(rows.len(), 7);
    assert_near(&[rows[0][0], rows[0][3]], &[1.5, sum]);
    for row in &rows[1..] {
        let kilometres = 1.0 + row[0];
        assert_near(&row[1..], &[kilometres, 1e3 * kilometres, sum + 500.0 * (kilometres * kilometres - 2.5 * 2.5)]);
    }
}

#[test]
fn a_checkpoint_from_the_middle_of_an_inner_cycle_goes_on_with_the_inner_loop() {
    let folder = Folder::of_format_1("nested.ron");
    let rows = rows_of_the_same_edition(folder.call("run", &["--resume", "nested.checkpoint"]));
    let exact = |time: f64| {
        // Each change of the push moves the place of rest by a quarter as much.
        [(0.8, 0.5), (2.4, -0.75)].into_iter().filter(|&(at, _)| at < time).fold(
            oscillator([1.0, 0.0], time),
            |[x, v], (at, shift)| {
                let [dx, dv] = oscillator([-shift, 0.0], time - at);
                [x + shift + dx, v + dv]
            },
        )
    };
    assert_eq!((rows.len(), rows[0][0]), (11, 1.5));
    // The stored rows lie on straight lines between the ends of inner cycles, so only some of them are exact.
    let stored = stored_rows(&folder, "nested.rows");
    [8, 16].into_iter().for_each(|row| assert_near(&stored[row][1..], &exact(stored[row][0])));
    rows[1..].iter().for_each(|row| assert_near(&row[1..], &exact(row[0])));
}

#[test]
fn a_checkpoint_with_events_pending_delivers_each_once_and_still_stops() {
    let folder = Folder::of_format_1("stopping.ron");
    let rows = rows_of_the_same_edition(folder.call("run", &["--resume", "stopping.checkpoint"]));
    let stored = stored_rows(&folder, "stopping.rows");
    assert_eq!(rows.len(), 6);
    assert_near(&rows[0][..2], &stored[4][..2]);
    rows[1..5].iter().zip(&stored[5..]).for_each(|(row, stored)| assert_near(row, stored));
    assert_near(&rows[5], &[4.4_f64.sqrt(), 0.0, 1.0, 1.0, 1.0]);
}

#[test]
fn a_checkpoint_of_a_run_that_its_condition_has_ended_goes_no_further() {
    let folder = Folder::of_format_1("stopping.ron");
    let outcome = folder.call("run", &["--resume", "stopped.checkpoint"]);
    outcome.assert_ended(0, &["no further"]);
    assert_rows(outcome, &folder, "stopping.rows", 1);
}

#[test]
fn a_checkpoint_of_blocks_goes_on_as_an_unbroken_run() {
    let (folder, stored) = (Folder::with(BLOCKS), root().join("tests/formats/3/blocks.checkpoint"));
    let resumed = rows_of_the_same_edition(folder.call("run", &["--resume", stored.to_str().unwrap()]));
    assert_near(&resumed.concat(), &folder.call("run", &[]).succeeded().rows()[6..].concat());
}

#[test]
fn a_checkpoint_of_a_falling_figure_goes_on_as_an_unbroken_run() {
    let (folder, stored) = (Folder::with(CHARACTERS), root().join("tests/formats/3/characters.checkpoint"));
    folder.write("legs.bvh", include_str!("formats/3/legs.bvh"));
    let resumed = rows_of_the_same_edition(folder.call("run", &["--resume", stored.to_str().unwrap()]));
    assert_near(&resumed.concat(), &folder.call("run", &[]).succeeded().rows()[5..].concat());
}

#[test]
fn the_stored_scenes_have_each_kind() {
    let folder = Folder::of_format_1("agents.ron");
    let scenes = ["agents.ron", "hosts.ron", "fmus.ron", "zenoh.ron"].map(|name| folder.read(name)).concat()
        + BLOCKS
        + CHARACTERS;
    let listed = folder.run(&["agents"]).succeeded().out;
    let kinds = listed.lines().filter(|line| line.starts_with(char::is_uppercase));
    assert_eq!(kinds.filter(|kind| !scenes.contains(&format!(": {kind}("))).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_input_log_of_format_1_is_replayed() {
    let outcome = Folder::of_format_1("steered.ron").run(&["run", "--replay", "inputs.ron"]).succeeded();
    // The rate is 3 for one second of the two, the button has toggled, and the lamp has (3 · 1 + 9) / 4.
    let (last, expected) = (outcome.rows().pop().unwrap(), [2.0, 4.0, 0.6, 0.0, 0.8, 0.0, 1.0, 3.0]);
    assert!(last.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12) && outcome.err.is_empty(), "{outcome:?}");
}

#[test]
fn packets_of_version_1_are_read_by_the_hosts_that_they_were_for() {
    let folder = Folder::of_format_1("hosts.ron");
    let packets = folder.read("packets.txt");
    assert_eq!(packets.lines().count(), 3);
    for (host, digits) in packets.lines().map(|line| line.split_once(' ').unwrap()) {
        let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap());
        let counts = |packet: Option<Packet>| {
            let mut hosts =
                Scene::open(folder.0.path().join("hosts.ron")).unwrap().build(&Registry::default()).unwrap();
            hosts.restore(&hosts.read_checkpoint(&folder.bytes("hosts.checkpoint")).unwrap()).unwrap();
            let receiver = hosts.handle(&format!("{host}.receive")).unwrap();
            packet.into_iter().for_each(|packet| hosts.send(receiver, hosts.time(), packet).unwrap());
            hosts.cycle().unwrap();
            ["received", "dropped"].map(|count| hosts.get::<i64>(&format!("{host}.packets_{count}")).unwrap())
        };
        let [received, dropped] = counts(None);
        assert_eq!(counts(Some(Packet::new("", bytes.collect::<Vec<_>>()))), [received + 1, dropped], "{host}");
    }
}

#[test]
fn each_text_of_a_newer_format_is_refused_with_that_cause_alone() {
    let calls: [(&str, &[&str]); 5] = [
        ("agents.ron", &["run", "agents.ron"]),
        ("parts.ron", &["run", "agents.ron"]),
        ("world.ron", &["run", "agents.ron"]),
        ("cast.ron", &["run", "hosts.ron"]),
        ("inputs.ron", &["run", "--replay", "inputs.ron"]),
    ];
    for (file, call) in calls {
        let folder = Folder::of_format_1(file);
        folder.write(file, folder.read(file).replace("format: 1,", "format: 2, novelty: true,"));
        let outcome = folder.run(call);
        outcome.assert_ended(2, &[file, "newer version", "format 2"]);
        assert!(!outcome.err.contains("no field") && !outcome.err.contains("no kind"), "{}", outcome.err);
    }
}

/// Each is of the scene of its name in `formats/1`, at 1.5 s.
#[test]
fn checkpoints_of_later_formats_go_on_as_an_unbroken_run_does() {
    for format in [2, 3] {
        for name in ["agents", "library", "loops", "hosts", "forecast", "units", "nested", "stopping"] {
            let folder = Folder::of_format_1(&format!("{name}.ron"));
            let stored = root().join(format!("tests/formats/{format}/{name}.checkpoint"));
            let resumed = rows_of_the_same_edition(folder.call("run", &["--resume", stored.to_str().unwrap()]));
            // These hosts are in the middle of sending a state of that format's size, as the release's were.
            let unbroken = if (name, format) == ("hosts", 2) {
                stored_rows(&folder, "hosts.rows")
            } else {
                folder.call("run", &[]).succeeded().rows()
            };
            let expected: Vec<_> = unbroken.iter().filter(|row| row[0] >= 1.5).collect();
            assert_eq!((std::fs::read(&stored).unwrap()[4], resumed.len()), (format, expected.len()), "{name}");
            resumed.iter().zip(expected).for_each(|(row, expected)| assert_near(row, expected));
        }
    }
}

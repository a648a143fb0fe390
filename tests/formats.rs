//! What a release has stored opens in every later one. The files in `formats/` are never changed, only added to.
//!
//! The rows beside each scene are those of that release. A later one may differ in the last digits.

use spam_agents::network::Packet;
use spam_gurn::{Registry, Scene};

use crate::harness::*;

const SCENES: [&str; 4] = ["agents", "library", "loops", "hosts"];

/// The rows are the last of those in `file`.
#[track_caller]
fn assert_rows(outcome: Outcome, folder: &Folder, file: &str, count: usize) {
    let stored = Outcome { status: None, out: folder.read(file), err: String::new() };
    assert_eq!((outcome.status, outcome.out.lines().next()), (Some(0), stored.out.lines().next()), "{}", outcome.err);
    let (rows, stored) = (outcome.rows(), stored.rows());
    assert_eq!(rows.len(), count);
    for (row, stored) in rows.iter().rev().zip(stored.iter().rev()) {
        assert!(row.iter().zip(stored).all(|(a, b)| (a - b).abs() < 1e-6), "{file}: {row:?} is not {stored:?}");
    }
}

#[test]
fn scenes_and_checkpoints_of_format_1_run_as_they_did() {
    for (name, (all, resumed)) in SCENES.into_iter().zip([(29, 13), (25, 13), (25, 13), (61, 31)]) {
        let (folder, rows) = (Folder::of_format_1(&format!("{name}.ron")), format!("{name}.rows"));
        assert_rows(folder.call("run", &[]), &folder, &rows, all);
        assert_rows(folder.call("run", &["--resume", &format!("{name}.checkpoint")]), &folder, &rows, resumed);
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
    assert_rows(folder.call("run", &["--resume", "fmus.checkpoint"]), &folder, "fmus.rows", 13);
}

#[test]
fn the_stored_scenes_have_each_kind() {
    let folder = Folder::of_format_1("agents.ron");
    let scenes = ["agents.ron", "hosts.ron", "fmus.ron", "zenoh.ron"].map(|name| folder.read(name)).concat();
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

//! Tables in scenes, and results that are read back.

use super::*;

fn with_table(fields: &str, recorded: &[&str], text: &str) -> Folder {
    let folder = Folder::with(scene(&format!(r#""log": Table(file: "log.csv", {fields})"#), &[], recorded));
    folder.write("log.csv", text);
    folder
}

#[test]
fn what_a_run_wrote_reads_back_with_its_units_rotations_and_texts() {
    let agents = r#""a": Keyframes(keys: [(0, 0), (4, 8)], unit: "mm"), "v": Keyframes(keys: [(0, [1, 2]), (4, [5, 0])]),
        "q": Keyframes(keys: [(0, Rotation(axis: [0, 0, 1], angle: 0)), (4, Rotation(axis: [0, 0, 1], angle: 2))]),
        "m": Variable(value: [[1, 2, 3], [4, 5, 6]]), "say": Keyframes(keys: [(0, "\"hi\""), (1, ""), (2, " a, b "), (3, "=1+1")])"#;
    let names = ["a.value", "v.value", "q.value", "m.value", "say.value"];
    let written = Folder::with(scene(agents, &[], &names)).call("run", &["--units"]).succeeded().out;
    assert!(written.starts_with("time [s],a.value [mm],v.value[0],"), "{written}");

    let names = names.map(|name| format!("log.{name}"));
    let folder = with_table("", &names.each_ref().map(String::as_str), &written);
    let again = folder.call("run", &["--units"]).succeeded().out.replace("log.", "");
    // A quaternion is brought to length 1 again.
    let is_same =
        |(a, b): (&str, &str)| a == b || (a.parse::<f64>().unwrap() - b.parse::<f64>().unwrap()).abs() < 3e-16;
    assert!(
        again.lines().count() == 10 && again.split([',', '\n']).zip(written.split([',', '\n'])).all(is_same),
        "{again}"
    );
    let turned = quiet_rows(run_in(&folder, &[r#"record=["log.q.value"]"#, "clock.step=0.3"]));
    assert_follow(&turned, 1e-12, |t| [libm::cos(t / 4.0), 0.0, 0.0, libm::sin(t / 4.0)]);
}

#[test]
fn a_table_repeats() {
    let folder = with_table("repeat: true", &["log.u"], "time,u\n0,0\n0.5,1\n1.5,0\n");
    assert_solved(&folder, &[0.35], 1e-12, |t| [f64::min(2.0 * (t % 1.5), 1.5 - t % 1.5)]);
}

#[test]
fn a_table_that_lies_outside_the_run_is_never_silent() {
    let folder = with_table("", &["log.u"], "time,u\n5000,0\n5004,8\n");
    run_in(&folder, &[]).assert_ended(0, &["warning", "5000", "origin: First"]);
    assert_follow(&quiet_rows(run_in(&folder, &["log.origin=First"])), 1e-12, |t| [2.0 * t]);
}

#[test]
fn a_setting_settles_what_is_ambiguous() {
    let folder = with_table("", &["log.u"], "date,u\n01/02/2024,0\n01/03/2024,86400\n");
    run_in(&folder, &[]).assert_ended(2, &["log.csv:2", "two ways", r#"dates: "%m/%d/%Y""#]);
    assert_follow(&quiet_rows(run_in(&folder, &["log.dates=%m/%d/%Y"])), 1e-9, |t| [t]);
}

#[test]
fn an_ending_of_another_format_is_refused_and_nothing_is_written() {
    let folder = Folder::with(scene("", &[], &["one.value"]));
    for name in ["res.mat", "res.XLSX", "res.csv.gz", "res.parquet"] {
        folder.call("run", &["--out", name]).assert_ended(2, &[name, "CSV"]);
    }
    assert_eq!(folder.names().len(), 1);
    folder.call("run", &["--out", "res.txt"]).succeeded();
}

//! `spam run`, `check` and `graph` on scenes that are sound.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use crate::harness::*;

fn scene(agents: &str, rest: &str) -> Folder {
    Folder::with(format!("Scene(clock: (stop: 1, step: 0.5), agents: {{{agents}}}, {rest})"))
}

#[test]
fn every_type_has_its_columns_and_every_number_reads_back_exactly() {
    let folder = scene(
        r#""r": Variable(value: 0.1), "tiny": Variable(value: 5e-324), "n": Variable(value: Int(9007199254740993)),
           "f": Variable(value: true), "v": Variable(value: [1, 2.5]), "q": Variable(value: Quat(w: 0, x: 0, y: 0, z: 2)),
           "текст": Variable(value: "a,\"b\"\n"), "-x": Variable(value: "=1+1")"#,
        r#"record: ["r.value", "tiny.value", "n.value", "f.value", "v.value", "q.value", "текст.value", "-x.value"]"#,
    );
    let header = "time,r.value,tiny.value,n.value,f.value,v.value[0],v.value[1],q.value.w,q.value.x,q.value.y,q.value.z,текст.value,'-x.value";
    let row = "0,0.1,5e-324,9007199254740993,1,1,2.5,0,0,0,1,\"a,\"\"b\"\"\n\",'=1+1";
    assert_eq!(folder.call("run", &["--set", "clock.stop=0"]).succeeded().out, format!("{header}\n{row}\n"));
}

#[test]
fn no_cell_is_a_formula_to_a_spreadsheet_that_splits_at_semicolons_or_tabs() {
    let cases = [
        ("a;=1+1", "a;'=1+1"),
        ("=1; @x;b", "'=1;' @x;b"),
        ("a\t-1", "a\t'-1"),
        ("a\r\n+1", "\"a\r\n'+1\""),
        (";\"=1\"", "\";'\"\"=1\"\"\""),
        ("a;b=1", "a;b=1"),
    ];
    for (text, cell) in cases {
        let scene = format!(
            r#"Scene(clock: (stop: 0, step: 1), agents: {{"t": Variable(value: {text:?})}}, record: ["t.value"])"#
        );
        assert_eq!(Folder::with(scene).call("run", &[]).succeeded().out, format!("time,t.value\n0,{cell}\n"));
    }
}

#[test]
fn set_follows_the_file_s_fields_and_needs_no_quotes() {
    let folder = scene(
        r#""k": Keyframes(keys: [(0, 0), (1, 1)]), "v": Variable"#,
        r#"links: [(name: "l", from: "k.value", to: "v.value")], record: ["v.value"]"#,
    );
    let cases: &[(&[&str], [f64; 2])] = &[
        (&["clock.step=1/8"], [0.125, 0.125]),
        (&["clock.step=250 ms", "clock.start=0.5"], [0.75, 0.75]),
        (&["k.curve=EaseIn"], [0.5, 0.25]),
        (&["agents.k.keys.1.1=6"], [0.5, 3.0]),
        (&["l.map=max(x, 2)"], [0.5, 2.0]),
        (&["links.0.during=(0.75, inf)", "v.value=7"], [0.5, 7.0]),
        (&["stewards.v.value.resolve=Sum", "l.weight=3", "loops=Refuse"], [0.5, 1.5]),
    ];
    for (assignments, second_row) in cases {
        let flags: Vec<_> = assignments.iter().flat_map(|assignment| ["--set", assignment]).collect();
        assert_eq!(folder.call("run", &flags).succeeded().rows()[1], second_row, "{assignments:?}");
    }
}

#[test]
fn a_run_that_fails_keeps_its_rows_and_names_the_culprit_and_the_time() {
    for (map, says) in [
        ("1 / (1.5 - t)", &["link `push`", "1.5 s", "finite"][..]),
        ("if(t < 1.2, 0, 1e13)", &["agent `p`", "at 1.2", "collapsed"]),
    ] {
        let target = if says[0].starts_with("link") { "v.value" } else { "p.torque1" };
        let link =
            format!(r#"links: [(name: "push", from: "k.value", to: "{target}", map: "{map}")], record: ["p.energy"]"#);
        let folder = scene(r#""p": DoublePendulum, "k": Variable, "v": Variable"#, &link);
        folder.call("run", &["--set", "clock.stop=5", "--out", "rows.csv"]).assert_ended(1, says);
        assert_eq!(folder.read("rows.csv"), "time,p.energy\n0,-29.43\n0.5,-29.43\n1,-29.43\n");
    }
}

#[test]
fn threads_change_no_bit() {
    let agents: Vec<_> =
        (0..8).map(|n| format!(r#""p{n}": DoublePendulum(angles: [2.{n}, 2], tolerance: 1e-13)"#)).collect();
    let folder = scene(
        &agents.join(","),
        r#"links: [(from: "p0.angle1", to: "p7.torque1", map: "x")], record: ["p3.state", "p7.state"]"#,
    );
    let [one, two] =
        ["1", "2"].map(|threads| folder.call("run", &["--threads", threads, "--set", "clock.stop=20"]).succeeded());
    assert!(one.out == two.out && one.rows().len() == 41);
}

#[test]
fn realtime_is_never_ahead_of_the_wall_clock() {
    let began = std::time::Instant::now();
    assert_eq!(scene("", "").call("run", &["--realtime"]).succeeded().out, "time\n0\n0.5\n1\n");
    assert!(began.elapsed().as_secs() >= 1);
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_rows_so_far() {
    // In the last case, the interrupt comes in a cycle that would take for ever.
    for (flags, status) in
        [(&["clock.stop=inf"][..], 0), (&["clock.stop=1e9"], 130), (&["clock.stop=inf", "clock.step=1e9"], 130)]
    {
        let folder = scene(r#""p": DoublePendulum(angles: [2, 2])"#, r#"record: ["p.state"]"#);
        let mut command = folder.command("run", &["--out", "rows.csv"]);
        let mut running = Running(command.args(flags.iter().flat_map(|flag| ["--set", flag])).spawn().unwrap());
        eventually("rows were written", || folder.read("rows.csv").lines().count() > 1);
        running.signal("INT");
        assert_eq!(running.0.wait().unwrap().code(), Some(status));
        let out = folder.read("rows.csv");
        assert!(out.ends_with('\n'));
        let rows = Outcome { status: None, out, err: String::new() }.rows();
        assert!(rows.iter().enumerate().all(|(index, row)| row.len() == 5 && row[0] == index as f64 / 2.0));
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = scene("", "");
    let mut running = Running(
        folder
            .command("run", &["--set", "clock.stop=inf"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    assert_eq!(BufReader::new(running.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "time");
    let mut complaint = String::new();
    running.0.stderr.take().unwrap().read_to_string(&mut complaint).unwrap();
    assert_eq!((running.0.wait().unwrap().code(), complaint.as_str()), (Some(0), ""));
}

#[cfg(target_os = "linux")]
#[test]
fn memory_is_flat_over_a_long_run() {
    let mut command = spam(&["run", "examples/pendulum.ron", "--set", "clock.stop=inf"]);
    let mut running = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut rows = BufReader::new(running.0.stdout.take().unwrap()).lines();
    let [early, late] = [2_000, 40_000].map(|count| {
        rows.nth(count).unwrap().unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", running.0.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
            .unwrap()
    });
    // Even eight bytes a cycle would be 300 kB.
    assert!(late < early + 150, "from {early} kB to {late} kB");
}

const LOOPS: &str = r#"links: [
    (from: "p.angle1", to: "p.torque1", map: "-x"),
    (from: "a.value", to: "b.value"),
    (from: "b.value", to: "a.value", map: "x + 1"),
]"#;

#[test]
fn check_names_each_loop_and_a_run_under_forecast_warns_once_of_an_algebraic_one() {
    let folder = scene(r#""p": DoublePendulum, "a": Variable, "b": Variable"#, LOOPS);
    let loops = ["a loop: p.angle1 → p.torque1 → p.angle1", "an algebraic loop: a.value → b.value → a.value"];
    let forecast = ["--set", "loops=Forecast"];
    let report = folder.call("check", &forecast).succeeded().out;
    assert!(
        loops.iter().all(|named| report.contains(named)) && report.ends_with("3 agents, 2 loops, 1 warning\n"),
        "{report}"
    );
    let warnings = folder.call("run", &forecast).succeeded().err;
    assert!(warnings.matches("warning: ").count() == 1 && warnings.contains(loops[1]) && !warnings.contains(loops[0]));
    folder.call("run", &["--set", "loops=Refuse"]).assert_ended(2, &loops);
    folder.call("run", &[]).assert_ended(1, &["a.value → b.value", "disagree"]);
}

#[test]
fn graph_expands_links_and_keeps_text_as_text() {
    let nodes = r#"nodes: {"go": Starter, "say": Constant(input: "go", value: "\"]; x -> y &lt;\\N")}"#;
    let links = r#"links: [(from: "a.value", to: "b.value", map: "2 * x", during: (0, 1))]"#;
    let dot = scene(r#""a": Variable, "b": Variable"#, &format!("{nodes}, {links}")).call("graph", &[]).succeeded().out;
    for label in [
        r"gate\nfrom 0 s to 1 s",
        r"source\ncourse",
        r"transformer\n2 * x",
        "sink",
        r#"say\nconstant\n\"\\\"]; x -> y &amp;lt;\\\\N\""#,
    ] {
        assert!(dot.contains(&format!("label=\"{label}\"]")), "{label} is not in {dot}");
    }
    // go to say, four along the link, and the link's two ends.
    assert_eq!(dot.lines().filter(|line| line.contains(" -> ") && !line.contains("label")).count(), 7);
}

#[test]
fn every_built_in_kind_is_listed_with_its_actuators() {
    let listed = Outcome::of(&mut spam(&["agents"])).succeeded().out;
    let kinds: Vec<_> = listed.lines().filter(|line| line.starts_with(char::is_alphabetic)).collect();
    let expected = "Button ChainIk Clip DeadReckoning Delay Discrete DoublePendulum Fmu FootLock Keyframes LookAt Lookup \
        Meld Noise Ode PendulumDisplay PendulumInput Pid RigidBodies RootMotion Scene SimulatedNetwork Skeleton Sketch \
        StateSpace Table Timewarp TransferFunction TwoBoneIk Variable Zenoh";
    assert_eq!(kinds.join(" "), expected);
    let unlisted = 15 + usize::from(!cfg!(feature = "zenoh"));
    assert_eq!(
        listed.matches("\n  Actuators\n").count(),
        kinds.len() - unlisted,
        "those of the others depend on a file, a skeleton or their parts"
    );
}

#[test]
fn stats_show_each_agent_s_and_each_loop_s_work() {
    let folder = scene(
        r#""p": DoublePendulum(angles: [1, 0]), "a": Variable, "b": Variable"#,
        r#"links: [(from: "p.angle1", to: "p.torque1", map: "-x")]"#,
    );
    let stats = folder.call("run", &["--stats", "--set", "loops=Iterate(tolerance: 1e-7)"]).succeeded().err;
    let cells = |start: &str| {
        stats
            .lines()
            .find(|line| line.contains(start))
            .unwrap()
            .split_whitespace()
            .filter_map(|cell| cell.parse().ok())
            .collect::<Vec<f64>>()
    };
    let (&[time, steps, rewinds, explicit_steps], &[sub_cycles, iterations, residual]) =
        (&cells("  p  ")[..], &cells("p.angle1 →")[..])
    else {
        panic!("{stats}")
    };
    assert!(
        time > 0.0 && steps >= iterations && rewinds == iterations - sub_cycles && rewinds > 0.0 && residual <= 1e-7,
        "{stats}"
    );
    assert_eq!(explicit_steps, steps, "{stats}");
}

#[test]
fn a_plot_has_axes_units_and_a_legend_and_hides_no_spike() {
    let agents =
        r#""k": Keyframes(keys: [(0.5, 0), (0.50001, 700), (0.50002, 0)], unit: "<b>&"), "v": Variable(unit: "m")"#;
    let folder = scene(agents, r#"record: ["k.value", "v.value"]"#);
    ["a.svg", "a.png"]
        .iter()
        .for_each(|file| _ = folder.call("run", &["--plot", file, "--set", "clock.step=1e-5"]).succeeded());
    let svg = folder.read("a.svg");
    assert!(
        ["time [s]", "value [m]", "value [&lt;b&gt;&amp;]", "k.value", "v.value", "\n600\n"]
            .iter()
            .all(|text| svg.contains(text))
            && svg.len() < 400_000
    );
    assert!(std::fs::read(folder.0.path().join("a.png")).unwrap().starts_with(b"\x89PNG"));
    folder.call("run", &["--plot", "a.gif"]).assert_ended(2, &[".svg or .png"]);
}

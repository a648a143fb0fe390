//! `spam export`.

use std::io::{Cursor, Read};

use super::*;
use crate::fmu::Spring;

const PLANT: &str = r#"// Private: a "remark
Scene(
    params: {"k": 4, /* private /* too */ */ "damping": "k / 10"},
    clock: (stop: 2, step: 0.1),
    agents: {
        "load": Table(file: "data/load.csv"),
        "shake": Noise(step: 0.25, deviation: 0.1),
        "m": Ode(
            inputs: {"force": 0, "load": 0, "shake": 0},
            states: {"x": (start: 1, rate: "v"), "v": (rate: "net")},
            outputs: {"net": "force - load + shake - k * x - damping * v", "left": "x < 0"},
            units: {"force": "N", "x": "m"},
        ),
    },
    links: [(from: "load.u", to: "m.load"), (from: "shake.y", to: "m.shake")],
    record: ["m.x", "m.net", "m.left"],
)"#;

fn entry(archive: Vec<u8>, name: &str) -> String {
    let (mut archive, mut text) = (zip::ZipArchive::new(Cursor::new(archive)).unwrap(), String::new());
    archive.by_name(name).unwrap().read_to_string(&mut text).unwrap();
    text
}

fn plant() -> Folder {
    let folder = Folder::with(PLANT);
    folder.write("data/load.csv", "time,u\n0,0\n0.77,1\n2,0\n");
    folder
}

#[test]
fn an_exported_fmu_gives_the_scene_s_numbers_elsewhere_and_restores_its_state() {
    let source = plant();
    let expected = quiet_rows(run_in(&source, &["k=9", "m.inputs.force=0.5"]));
    for (version, stated) in [
        ("3", [r#"fmiVersion="3.0""#, r#"<Output valueReference="5" dependencies="3"/>"#]),
        ("2", [r#"fmiVersion="2.0""#, r#"<Unknown index="5" dependencies="3"/>"#]),
    ] {
        source.call("export", &["--out", "plant.fmu", "--inputs", "m.force", "--fmi", version]).succeeded();
        let description = entry(source.bytes("plant.fmu"), "modelDescription.xml");
        let common = [r#"unit="N""#, r#"<BaseUnit m="1" kg="1" s="-2"/>"#, "calculatedParameter", r#"dependencies="""#];
        assert!(stated.iter().chain(&common).all(|text| description.contains(text)), "{description}");

        let packed = entry(source.bytes("plant.fmu"), "resources/scene/scene.ron");
        assert!(packed.contains(r#""k / 10""#) && !packed.to_lowercase().contains("private"), "{packed}");

        let agents = r#""half": Variable(value: 0.5), "f": Fmu(file: "plant.fmu", params: {"k": 9})"#;
        let user = scene(agents, &[("half.value", "f.m.force")], &["f.m.x", "f.m.net", "f.m.left"]);
        let receiver = Folder::with(user.replace("stop: 4, step: 0.5", "stop: 2, step: 0.1"));
        receiver.write("plant.fmu", source.bytes("plant.fmu"));
        let rows = quiet_rows(run_in(&receiver, &[]));
        assert_near(&rows.concat(), &expected.concat(), 1e-8);
        receiver.call("run", &["--set", "clock.stop=0.7", "--save", "early.spam"]).succeeded();
        assert_eq!(receiver.call("run", &["--resume", "early.spam"]).succeeded().rows(), rows[7..]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_exported_fmu_does_not_name_the_folder_of_its_builder() {
    let (folder, mut copy) = (plant(), Vec::new());
    folder.call("export", &["--out", "plant.fmu"]).succeeded();
    let mut archive = zip::ZipArchive::new(Cursor::new(folder.bytes("plant.fmu"))).unwrap();
    archive.by_name("resources/spam").unwrap().read_to_end(&mut copy).unwrap();
    let [original, copy] =
        [&std::fs::read(env!("CARGO_BIN_EXE_spam")).unwrap(), &copy].map(|it| String::from_utf8_lossy(it).into_owned());
    for folder in [concat!(env!("CARGO_HOME"), "/"), env!("CARGO_MANIFEST_DIR")] {
        assert!(original.contains(folder) && !copy.contains(folder), "{folder}");
    }
}

#[test]
fn a_bad_export_is_refused_and_writes_nothing() {
    let folder = plant();
    folder.call("export", &["--out", "a.fmu", "--inputs", "m.froce"]).assert_ended(2, &["`froce`"]);
    folder.call("export", &["--out", "a.mat"]).assert_ended(2, &[".fmu, .ssp, .bvh or .glb"]);
    folder.call("export", &["--out", "a.ssp"]).assert_ended(2, &["`load`", "`shake`", "`m`, which is not an FMU"]);
    let absolute = format!("load.file={}", folder.0.path().join("data/load.csv").display());
    folder.call("export", &["--out", "a.fmu", "--set", &absolute]).assert_ended(2, &["load.csv", "relative"]);
    assert_eq!(Vec::from_iter(folder.names()), ["data", "scene.ron"]);
}

#[test]
fn a_system_of_fmus_comes_back_from_ssp_with_the_same_rows() {
    let folder = Spring::new(2, "CoSimulation").scene(
        r#"params: {"stiff": 3},
        clock: (stop: 1, step: 0.1),
        agents: {"a": Fmu(file: "s.fmu", params: {"k": "2 * stiff"}), "b": Fmu(file: "s.fmu", step: 0.05)},
        links: [(name: "pull", from: "a.x", to: "b.u", map: "1 - stiff * x")],
        record: ["a.x", "b.x"],"#,
    );
    folder.call("export", &["--out", "both.ssp"]).succeeded();
    let receiver = Folder::with("");
    receiver.write("both.ssp", folder.bytes("both.ssp"));
    let rows = receiver.run(&["run", "both.ssp", "--set", r#"record=["a.x", "b.x"]"#]).succeeded().rows();
    assert_near(&rows.concat(), &quiet_rows(run_in(&folder, &[])).concat(), 1e-12);

    for (assignment, says) in
        [("pull.delay=0.1", "`delay`"), ("pull.map=x + exp(-(x - 0.6)^2 * 1e4)", "`map`"), ("loops=Forecast", "policy")]
    {
        folder.call("export", &["--out", "other.ssp", "--set", assignment]).assert_ended(2, &["SSP cannot hold", says]);
    }
}

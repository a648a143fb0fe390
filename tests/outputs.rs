//! No output destroys an input or another output, and a refusal touches none.

use crate::harness::*;

fn contents(folder: &Folder) -> Vec<(Vec<u8>, String)> {
    folder.names().into_iter().map(|name| (folder.bytes(&name), name)).collect()
}

#[test]
fn no_input_is_overwritten_under_any_name() {
    let folder = Folder::of_format_1("agents.ron");
    folder.write("table.svg", folder.bytes("table.csv"));
    folder.write("scene.ron", folder.read("scene.ron").replace("table.csv", "table.svg"));
    let soft = cfg!(unix).then_some("soft.svg");
    let inputs: Vec<_> =
        ["scene.ron", "./parts.ron", "world.ron", "table.svg", "hard.png"].into_iter().chain(soft).collect();
    std::fs::hard_link(folder.0.path().join("world.ron"), folder.0.path().join("hard.png")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("scene.ron", folder.0.path().join("soft.svg")).unwrap();
    let before = contents(&folder);
    for (flag, input) in
        ["--out", "--save", "--plot"].into_iter().flat_map(|flag| inputs.iter().map(move |input| (flag, input)))
    {
        let is_picture = flag != "--plot" || !input.ends_with("ron");
        folder.call("run", &[flag, input]).assert_ended(2, &[if is_picture { "an input of the run" } else { ".svg" }]);
    }
    for (reads, writes, says) in [
        ("--resume", "--out", "an input"),
        ("--continue", "--out", "an input"),
        ("--resume", "--save", "`--continue ./loops"),
    ] {
        let call = ["run", "loops.ron", reads, "loops.checkpoint", writes, "./loops.checkpoint"];
        folder.run(&call).assert_ended(2, &["an input", says]);
    }
    folder.run(&["run", "--replay", "inputs.ron", "--save", "inputs.ron"]).assert_ended(2, &["an input"]);
    assert_eq!(contents(&folder), before);
}

#[test]
fn no_file_of_an_unpacked_fmu_is_overwritten() {
    let folder = crate::fmu::Probe::new(3).scene("");
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(folder.bytes("p.fmu"))).unwrap();
    archive.extract(folder.0.path().join("probe")).unwrap();
    folder.run(&["run", "probe", "--out", "probe/resources/word.txt"]).assert_ended(2, &["an input"]);
}

#[test]
fn a_refusal_leaves_all_outputs_as_they_were() {
    let folder = Folder::of_format_1("loops.ron");
    ["rows.csv", "run.bin", "plot.svg"].iter().for_each(|name| folder.write(name, "precious"));
    let before = contents(&folder);
    let cases = [
        (["rows.csv", "run.bin", "plot.svg", "x.states.x.rate=w"], "`w`"),
        (["no/rows.csv", "run.bin", "plot.svg", "clock.stop=1"], "its folder does not exist"),
        (["rows.csv", "no/run.bin", "plot.svg", "clock.stop=1"], "its folder does not exist"),
        (["rows.csv", "run.bin", "no/plot.svg", "clock.stop=1"], "its folder does not exist"),
        (["rows.csv", ".", "plot.svg", "clock.stop=1"], "it is a folder"),
        (["rows.csv", "./rows.csv", "plot.svg", "clock.stop=1"], "another output"),
        (["new.svg", "run.bin", "new.svg", "clock.stop=1"], "another output"),
    ];
    for ([out, save, plot, setting], says) in cases {
        folder.call("run", &["--out", out, "--save", save, "--plot", plot, "--set", setting]).assert_ended(2, &[says]);
        assert_eq!(contents(&folder), before);
    }
}

#[cfg(unix)]
#[test]
fn a_checkpoint_goes_through_a_link_keeps_its_permissions_and_replaces_no_pipe() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::of_format_1("loops.ron");
    let [file, link] = ["loops.checkpoint", "latest"].map(|name| folder.0.path().join(name));
    let before = folder.bytes("loops.checkpoint");
    symlink("loops.checkpoint", &link)
        .and_then(|()| std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)))
        .unwrap();
    folder.call("run", &["--save", "latest"]).succeeded();
    assert!(link.is_symlink() && folder.bytes("latest") != before);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let piped = folder.command("run", &["--out", "rows.csv", "--save", "/dev/stdout"]).output().unwrap();
    assert_eq!(piped.stdout, folder.bytes("latest"));
}

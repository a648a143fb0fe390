//! `spam new`, and completions.

/// The Rust project, for its test. It is built as the example `new_project` too.
#[expect(dead_code, reason = "its `main` runs as that example")]
#[path = "../spam-gurn/templates/src/main.rs"]
mod project;

use std::process::Command;

use crate::harness::*;

#[test]
fn a_new_scene_runs_and_its_controller_reaches_the_wish() {
    let folder = Folder::with("");
    for (name, scene) in [("my room", "my room/scene.ron"), ("room.ron", "room.ron")] {
        assert!(folder.run(&["new", name]).succeeded().out.contains(scene));
        let outcome = folder.run(&["run", scene, "--set", "clock.stop=100"]).succeeded();
        // Holding 3 K above the outside takes 3 K · 0.5 kW/K.
        let last = outcome.rows().pop().unwrap();
        assert!((last[2] - 18.0).abs() < 1e-6 && (last[3] - 1.5).abs() < 1e-6 && outcome.err.is_empty(), "{last:?}");
    }
}

#[test]
fn nothing_that_is_there_is_overwritten() {
    let folder = Folder::with("mine");
    for call in [&["new", "scene.ron"][..], &["new", "."], &["new", ".", "--rust"]] {
        folder.run(call).assert_ended(2, &["there already"]);
    }
    folder.run(&["new", "project", "--rust", "--from", "nowhere"]).assert_ended(2, &["no source of SPAM"]);
    assert_eq!((folder.read("scene.ron"), folder.names().len()), ("mine".into(), 1));
}

#[test]
fn cargo_reads_a_new_project_and_its_command_runs_its_scene() {
    let folder = Folder::with("");
    for (name, package) in [("My Lag 2", "my-lag-2"), ("test", "my-test"), ("3d", "my-3d"), ("模型", "my")] {
        folder.run(&["new", name, "--rust"]).succeeded();
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["metadata", "--format-version=1", "--no-deps", "--offline"])
            .current_dir(folder.0.path().join(name));
        let metadata: serde_json::Value = serde_json::from_str(&Outcome::of(&mut cargo).succeeded().out).unwrap();
        assert_eq!(metadata["packages"][0]["name"], package);
        assert_eq!(metadata["packages"][0]["dependencies"][2]["path"], env!("CARGO_MANIFEST_DIR"));
    }
    let scene = folder.0.path().join("test/scene.ron");
    assert_eq!(Outcome::of(own_command("new_project").arg("run").arg(scene)).succeeded().rows().len(), 201);
}

#[test]
fn each_shell_gets_completions_under_the_command_s_own_name() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Outcome::of(&mut spam(&["completions", shell])).succeeded().out;
        assert!(script.contains("save-every") && script.contains("spam"), "{shell}");
    }
    assert!(Outcome::of(own_command("lag").args(["completions", "fish"])).succeeded().out.contains("complete -c lag"));
}

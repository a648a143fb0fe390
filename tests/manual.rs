//! The scenes in the manual run. Its Rust code is run as doctests.

use crate::harness::*;

#[test]
fn every_scene_in_the_manual_runs_and_prints_what_is_shown_after_it() {
    let mut scenes = 0;
    for page in files("docs", "md").into_iter().chain([root().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap().replace('\r', "");
        let blocks: Vec<_> = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
        let mut used = Vec::new();
        for (index, (_, scene)) in blocks.iter().enumerate().filter(|(_, (language, _))| *language == "ron") {
            // A block that starts with a file's name is that file, for the later scenes on its page.
            if let Some(name) = scene.lines().next().unwrap().strip_prefix("// ").filter(|it| it.ends_with(".ron")) {
                used.push((name, scene));
                continue;
            }
            let folder = Folder::with(scene);
            used.iter().for_each(|(name, text)| std::fs::write(folder.0.path().join(name), text).unwrap());
            let outcome = folder.call("run", &[]);
            match blocks.get(index + 1) {
                Some(("csv", shown)) => assert_eq!(outcome.succeeded().out, *shown, "{page:?}"),
                Some(("stderr", shown)) => assert_eq!(outcome.err.trim_end(), shown.trim_end(), "{page:?}"),
                _ => assert!(outcome.succeeded().rows().len() > 1, "{page:?}"),
            }
            scenes += 1;
        }
    }
    assert!(scenes >= 3);
}

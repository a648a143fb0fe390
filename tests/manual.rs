//! The scenes in the manual run. Its Rust code is run as doctests.

use crate::harness::*;

#[test]
fn every_scene_in_the_manual_runs_and_prints_what_is_shown_after_it() {
    let mut scenes = 0;
    for page in files("docs", "md").into_iter().chain([root().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap().replace('\r', "");
        let blocks: Vec<_> = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
        for (index, (_, scene)) in blocks.iter().enumerate().filter(|(_, (language, _))| *language == "ron") {
            let outcome = Folder::with(scene).call("run", &[]);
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

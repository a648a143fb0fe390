//! Any bytes as a BVH or a glTF file. One that is read can be posed at any time, and written again.
#![no_main]

use spam_gurn::agents::character::{CharacterFile, ClipSettings, Take};
use spam_gurn::agents::{Clip, Skeleton};
use spam_gurn::core::{Clock, Graph, Link, Period};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read =
        CharacterFile::from_bvh(bytes).or_else(|_| CharacterFile::from_gltf(bytes, &mut |_| Err("no file".into())));
    let (Ok(file), mut settings) = (read, ClipSettings::default()) else { return };
    (settings.animation, settings.repeat) = (Some("0".into()), bytes.len().is_multiple_of(2));
    let Ok(clip) = Clip::new(&file, &settings) else { return };
    let mut graph = Graph::new(Clock::new(Period::hertz(3)));
    graph.agent("figure", Skeleton::new(file.rig().clone()));
    graph.agent("clip", clip);
    graph.link(Link::new("clip.pose", "figure.pose"));
    let (Ok(mut simulation), mut take) = (graph.build(), Take::new([("figure".into(), file.rig().clone())])) else {
        return;
    };
    while simulation.time().as_secs_f64() < 2.0 && simulation.cycle().is_ok() {
        let Ok(pose) = simulation.get("figure.pose") else { return };
        take.push(simulation.time(), &[pose]).unwrap();
    }
    drop((take.to_bvh(), take.to_glb()));
});

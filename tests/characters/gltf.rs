//! glTF files, against the formulas of their standard.

use base64::prelude::*;
use serde_json::{Value as Json, json};

use super::*;

const SCENE: &str = r#"
    agents: {"figure": Skeleton(file: "take.gltf"), "clip": Clip(file: "take.gltf")},
    links: [(from: "clip.pose", to: "figure.pose")],"#;

/// A base that is twice as large, with an arm and its tip. One channel of the arm has keys at 1 s and 3 s.
fn document(path: &str, interpolation: &str, values: &[f32]) -> Json {
    let bytes: Vec<_> = [1.0, 3.0].iter().chain(values).flat_map(|number| number.to_le_bytes()).collect();
    let (width, ty) = if path == "rotation" { (4, "VEC4") } else { (3, "VEC3") };
    let uri = format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&bytes));
    json!({
        "asset": {"version": "2.0"},
        "nodes": [
            {"name": "tip", "translation": [0.1, 0, 0]},
            {"name": "arm", "children": [0]},
            {"name": "base", "children": [1], "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 5, 0, 1]},
        ],
        "buffers": [{"byteLength": bytes.len(), "uri": uri}],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR", "min": [1], "max": [3]},
            {"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": values.len() / width, "type": ty},
        ],
        "animations": [{
            "name": "wave",
            "samplers": [{"input": 0, "output": 1, "interpolation": interpolation}],
            "channels": [{"sampler": 0, "target": {"node": 1, "path": path}}],
        }],
    })
}

fn with_take(document: &Json) -> Folder {
    let folder = staged(SCENE);
    folder.write("take.gltf", document.to_string());
    folder
}

fn sliding() -> Json {
    document("translation", "LINEAR", &[0.0, 0.0, 1.0, 4.0, 0.0, 1.0])
}

#[test]
fn keys_are_joined_as_their_interpolation_says() {
    let tip = |document: Json, seconds| Played::of(&with_take(&document), &[]).at(seconds).joint("tip");
    for (seconds, x) in [(0.5, 0.0), (1.5, 1.0), (9.0, 4.0)] {
        assert_at(tip(sliding(), seconds), [2.0 * x + 0.2, 5.0, 2.0], 1e-14);
    }
    for (seconds, x) in [(2.9, 0.2), (3.0, 0.6)] {
        assert_at(tip(document("scale", "STEP", &[1.0, 1.0, 1.0, 3.0, 1.0, 1.0]), seconds), [x, 5.0, 0.0], 1e-14);
    }
    // Each key has a slope that comes in, a value, and a slope that goes out. These are of y = t³.
    let cubic = [9.0, 1.0, 3.0, 27.0, 27.0, 9.0].map(|y| [0.0, y, 0.0]);
    assert_at(tip(document("translation", "CUBICSPLINE", cubic.as_flattened()), 1.5), [0.2, 11.75, 0.0], 1e-13);
}

#[test]
fn a_rotation_takes_the_short_way_whatever_the_sign_of_its_keys() {
    for sign in [1.0, -1.0] {
        let keys = [0.0, 0.0, 0.0, 1.0, 0.5 * sign, 0.5 * sign, 0.5 * sign, 0.5 * sign];
        let found =
            Played::of(&with_take(&document("rotation", "LINEAR", &keys)), &[]).at(1.5).turn("figure.arm.rotation");
        assert_turned(found, about([1.0; 3], 30f64.to_radians()), 1e-14);
    }
}

#[test]
fn a_buffer_may_lie_beside_the_file_and_an_animation_is_chosen_by_name() {
    let mut document = sliding();
    let (second, uri) = (document["animations"][0].clone(), document["buffers"][0]["uri"].take());
    document["animations"].as_array_mut().unwrap().push(second);
    (document["animations"][0]["name"], document["animations"][0]["channels"]) = (json!("idle"), json!([]));
    document["buffers"][0]["uri"] = json!("the%20keys.bin");
    let folder = with_take(&document);
    folder.call("check", &[]).assert_ended(2, &["take.gltf", "buffers[0]", "the keys.bin"]);
    folder.write("the keys.bin", BASE64_STANDARD.decode(uri.as_str().unwrap().split_once(',').unwrap().1).unwrap());
    folder.call("check", &[]).assert_ended(2, &["2 animations", "`idle`", "`wave`"]);
    folder.call("check", &["--set", "clip.animation=waev"]).assert_ended(2, &["did you mean `wave`"]);
    assert_at(Played::of(&folder, &["clip.animation=wave"]).at(3.0).joint("arm"), [8.0, 5.0, 2.0], 1e-14);
}

#[test]
fn a_bad_file_is_refused_with_its_place_and_cause() {
    let cases = [
        ("/accessors/1/count", json!(9), "accessors[1]", "cut off"),
        ("/accessors/1/count", json!(4_000_000_000u32), "accessors[1]", "at most"),
        ("/accessors/1/type", json!("VEC2"), "accessors[1]", "elements of 3"),
        ("/accessors/0/count", json!(1), "animations[0].channels[0]", "a value each"),
        ("/animations/0/channels/0/target/node", json!(7), "animations[0]", "out of bounds"),
        ("/nodes/1/children", json!([0, 2]), "nodes", "their own ancestors"),
        ("/nodes/2/children", json!([0, 1]), "nodes[0]", "two parents"),
        ("/buffers/0/uri", json!("https://example.invalid/keys.bin"), "buffers[0]", "a relative path"),
        ("/asset/version", json!("1.0"), "asset.version", "only glTF 2"),
    ];
    for (pointer, value, place, cause) in cases {
        let mut document = sliding();
        *document.pointer_mut(pointer).unwrap() = value;
        with_take(&document).call("check", &[]).assert_ended(2, &["take.gltf", place, cause]);
    }
    let folder = staged(SCENE);
    folder.write("take.gltf", &sliding().to_string()[..90]);
    folder.call("check", &[]).assert_ended(2, &["take.gltf", "line 1 column 90"]);
}

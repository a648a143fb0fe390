//! The page's files, which the binary carries.

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../page/", $name)))),*]
    };
}

pub(super) const FILES: &[(&str, &str)] = embedded![
    "index.html",
    "icon.svg",
    "style.css",
    "main.js",
    "base/canvas.js",
    "base/connection.js",
    "base/dom.js",
    "base/format.js",
    "base/pointer.js",
    "base/session.js",
    "base/style.css",
    "base/virtual-list.js",
    "shell/ask.js",
    "shell/buttons.js",
    "shell/gallery.js",
    "shell/keys.js",
    "shell/layout.js",
    "shell/notices.js",
    "shell/style.css",
    "shell/playback.js",
    "graph/graph.js",
    "graph/layers.js",
    "graph/style.css",
    "inspector/editors.js",
    "inspector/inspector.js",
    "inspector/row.js",
    "inspector/style.css",
    "inspector/why.js",
    "time/axis.js",
    "time/plots.js",
    "time/style.css",
    "time/timeline.js",
    "viewport/camera.js",
    "viewport/handles.js",
    "viewport/models.js",
    "viewport/pendulum.js",
    "viewport/shapes.js",
    "viewport/solids.js",
    "viewport/space.js",
    "viewport/style.css",
    "viewport/viewport.js",
    "three/build/three.core.min.js",
    "three/build/three.module.min.js",
    "three/examples/jsm/loaders/GLTFLoader.js",
    "three/examples/jsm/utils/BufferGeometryUtils.js",
    "three/examples/jsm/utils/SkeletonUtils.js",
];

pub(super) fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}

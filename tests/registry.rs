//! What users register, scenes can name.

use spam_core::*;
use spam_gurn::{Registry, Scene};

use crate::harness::Folder;

#[derive(serde::Deserialize)]
struct Seven;

impl Agent for Seven {
    fn declare(&self, d: &mut Declare<Self>) {
        d.variable("value", 7.0);
    }
}

#[test]
fn a_user_s_kind_resolver_and_transformer_serve_a_scene_and_hide_built_in_ones() {
    let mut registry = Registry::default();
    registry.agent::<Seven>("Variable");
    registry.transformer("Square", |()| map_fn(|x: f64| x * x));
    registry.resolver("Product", |conflict: &Conflict<'_>| {
        Ok(Value::Real(conflict.claims().iter().map(|claim| claim.value().components()[0]).product()))
    });
    let text = r#"Scene(
        clock: (step: 1),
        agents: {"a": Variable, "b": Variable()},
        links: [(from: "a.value", to: "b.value")],
        nodes: {
            "cycle": Starter,
            "three": Constant(input: "cycle", value: 3),
            "nine": Square(inputs: ["three"]),
            "write": Sink(input: "nine", actuator: "b.value"),
        },
        stewards: {"b.value": (resolve: Product)},
    )"#;
    assert_eq!(Scene::parse("own.ron", text).unwrap().build(&registry).unwrap().get::<f64>("b.value").unwrap(), 63.0);
}

#[test]
fn a_user_s_kind_reads_files_and_scenes_as_a_built_in_one_does() {
    #[derive(serde::Deserialize)]
    struct Scaled {
        factor: String,
        scene: String,
    }
    #[derive(serde::Deserialize)]
    struct Gain {
        by: f64,
    }
    let mut registry = Registry::default();
    registry.transformer("Gain", |Gain { by }| map_fn(move |x: f64| by * x));
    registry.agent_with("Scaled", |Scaled { factor, scene }, files| {
        let text = String::from_utf8(files.read(&factor)?)?;
        let factor: f64 = text.trim().parse().map_err(|cause| AgentError::parameter("factor", cause))?;
        Ok(spam_agents::Variable::new(factor * files.scene(&scene, &["v.value=3".into()])?.get::<f64>("v.value")?))
    });
    let folder = Folder::with(
        r#"Scene(clock: (step: 1), agents: {"s": Scaled(factor: "data/factor.txt", scene: "data/inner.ron"), "out": Variable()},
        nodes: {"c": Starter, "r": Source(input: "c", actuator: "s.value", read: Course), "g": Gain(inputs: ["r"], by: 5),
            "w": Sink(input: "g", actuator: "out.value")})"#,
    );
    folder.write("data/inner.ron", r#"Scene(clock: (step: 1), agents: {"v": Variable()})"#);
    let build = |factor: &str| {
        folder.write("data/factor.txt", factor);
        Scene::open(folder.0.path().join("scene.ron")).unwrap().build(&registry)
    };
    let (mut two, other) = (build("2").unwrap(), build("4").unwrap());
    assert_eq!(two.get::<f64>("out.value").unwrap(), 30.0);
    assert!(other.read_checkpoint(&two.save().unwrap()).unwrap_err().to_string().contains("its files differ"));
    assert_ne!(build("2\r").unwrap().edition(), build("2\n").unwrap().edition());
    assert_ne!(build("2\r").unwrap().edition(), two.edition());
    assert!(build("two").unwrap_err().to_string().contains("scene.ron:1:54"));
    std::thread::spawn(move || drop(registry)).join().unwrap();
}

//! What users register, scenes can name.

use spam_core::*;
use spam_gurn::{Registry, Scene};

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

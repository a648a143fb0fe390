//! A model as a real graph, with its parts named and declared in a random order.

use fastrand::Rng;
use spam_core::*;

use crate::agents::{Filter, Relay, Saw, Slot, period};
use crate::model::{ALWAYS, Actuator as A, CYCLE, Model, Node as N, Resolver as R, STOP, Weight};

fn window(from: i64, to: i64) -> Interval {
    Interval::new(Time::from_millis(from), Time::from_millis(to))
}

/// A link with this window, delay and sampling.
fn link(from: &str, to: &str, during: (i64, i64), delay: i64, every: Option<i64>) -> Link {
    let link = Link::new(from, to).delay(Time::from_millis(delay));
    let link = every.map(period).into_iter().fold(link, Link::every);
    if during == ALWAYS { link } else { link.during(window(during.0, during.1)) }
}

enum Part {
    Agent(String, AnyAgent),
    Node(String, Node),
    Link(Link),
    Steward(String, StewardSettings),
}

/// The graph, and the names of the model's actuators in it.
pub(crate) fn graph(model: &Model, shuffle: u64) -> (Graph, Vec<String>) {
    let mut rng = Rng::with_seed(shuffle);
    let mut fresh = |count| (0..count).map(|_| format!("n{}", rng.u64(..))).collect::<Vec<_>>();
    let (agents, nodes) = (fresh(model.actuators.len()), fresh(model.nodes.len()));
    let (mut parts, mut actuators) = (Vec::new(), Vec::new());
    for (index, &actuator) in model.actuators.iter().enumerate() {
        let (agent, name): (Option<AnyAgent>, _) = match (actuator, model.actuators.get(index + 1)) {
            (A::Slot { initial: u, .. }, Some(&A::Filter { initial: x, step, continuous })) => {
                (Some(Filter { u, x, step, continuous }.into()), format!("{}.u", agents[index]))
            }
            (A::Slot { initial: u, .. }, Some(&A::Relay(rule))) if rule.step.is_some() => {
                (Some(Relay::new(rule, u).into()), format!("{}.u", agents[index]))
            }
            (A::Relay(rule), _) if rule.step.is_none() => {
                (Some(Relay::new(rule, 0.0).into()), format!("{}.x", agents[index]))
            }
            (A::Slot { initial, .. }, _) => (Some(Slot(initial).into()), format!("{}.u", agents[index])),
            (A::Saw { period }, _) => (Some(Saw(period).into()), format!("{}.x", agents[index])),
            (A::Filter { .. } | A::Relay(_), _) => (None, format!("{}.x", agents[index - 1])),
        };
        parts.extend(agent.map(|agent| Part::Agent(agents[index].clone(), agent)));
        parts.extend(settings(actuator).map(|settings| Part::Steward(name.clone(), settings)));
        actuators.push(name);
    }
    for (index, &node) in model.nodes.iter().enumerate() {
        let name = nodes[index].clone();
        if let N::EventLink { sender, receiver, delay, window, maps } = node {
            let (from, to) = (actuators[sender].replace(".x", ".out"), actuators[receiver].replace(".x", ".in"));
            let map = maps.then(|| Formula::parse("x + x + int(1000 * t)", &["x"]).unwrap());
            parts.push(Part::Link(map.into_iter().fold(link(&from, &to, window, delay, None), Link::map)));
            continue;
        }
        if let N::Sink { weight: Weight::Of(saw), .. } = node {
            parts.push(Part::Link(Link::new(&actuators[saw], format!("{name}.weight"))));
        }
        match model
            .links
            .iter()
            .find(|&&first| (first..first + 3).contains(&index))
            .map(|&first| &model.nodes[first..=index])
        {
            Some(&[first, second, N::Sink { actuator, weight, .. }]) => {
                let link = match (first, second) {
                    (N::Gate { from, to, .. }, N::Source { actuator: read, .. }) => {
                        link(&actuators[read], &actuators[actuator], (from, to), 0, None)
                    }
                    (N::Recall { actuator: read, delay, every }, N::Gate { from, to, .. }) => {
                        link(&actuators[read], &actuators[actuator], (from, to), delay, every)
                    }
                    _ => unreachable!(),
                };
                let link = link.named(name);
                parts.push(Part::Link(link.weight(first_weight(weight)).priority(index as f64)));
            }
            Some(_) => {}
            None => parts.push(Part::Node(name, real_node(node, &nodes, &actuators).priority(index as f64))),
        }
    }
    rng.shuffle(&mut parts);
    let mut graph = Graph::new(Clock::new(period(CYCLE)).until(Time::from_millis(STOP)));
    for part in parts {
        match part {
            Part::Agent(name, agent) => graph.agent(name, agent),
            Part::Node(name, node) => graph.node(name, node),
            Part::Link(link) => graph.link(link),
            Part::Steward(name, settings) => graph.steward(name, settings),
        };
    }
    (graph, actuators)
}

fn first_weight(weight: Weight) -> f64 {
    if let Weight::Fixed(weight) = weight { weight } else { 1.0 }
}

fn settings(actuator: A) -> Option<StewardSettings> {
    let A::Slot { resets, at_commit, resolver, .. } = actuator else { return None };
    let resolve = match resolver {
        R::Sum => Resolve::Sum,
        R::Blend => Resolve::Blend,
        R::Priority => Resolve::Priority,
    };
    let settings = StewardSettings::from(resolve).unwritten(if resets { Unwritten::Reset } else { Unwritten::Keep });
    Some(settings.visible(if at_commit { Visible::AtCommit } else { Visible::Immediately }))
}

fn real_node(node: N, nodes: &[String], actuators: &[String]) -> Node {
    let formula =
        |a: usize, b: usize, text| Node::transform([&nodes[a], &nodes[b]], Formula::parse(text, &["a", "b"]).unwrap());
    match node {
        N::Starter => Node::starter(),
        N::Splitter { input, step } => Node::splitter(&nodes[input], period(step)),
        N::Gate { input, from, to } => Node::gate(&nodes[input], window(from, to)),
        N::LastOf { input, of } => Node::last_of(&nodes[input], &nodes[of]),
        N::Source { input, actuator, course } => {
            Node::source(&nodes[input], &actuators[actuator], if course { Read::Course } else { Read::Start })
        }
        N::Recall { actuator, delay, every } => {
            Node::recall(&actuators[actuator], Time::from_millis(delay), every.map(period))
        }
        N::EventLink { .. } => unreachable!("it is built as a link"),
        N::Constant { input, value } => Node::constant(&nodes[input], value),
        N::Mix { a, b, clocked: false } => formula(a, b, "0.5 * a - 0.3 * b"),
        N::Mix { a, b, clocked: true } => formula(a, b, "0.5 * a - 0.3 * b + t * dt"),
        N::Adder { sample, carry } => formula(sample, carry, "a + b"),
        N::Or { a, b } => Node::or([&nodes[a], &nodes[b]]),
        N::Sink { input, actuator, weight } => {
            Node::sink(&nodes[input], &actuators[actuator]).weight(first_weight(weight))
        }
    }
}

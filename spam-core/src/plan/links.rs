//! What a link stands for: the pairs that its `*` matches, and the nodes between each.

use std::sync::Arc;

use super::{ActuatorId, Plan};
use crate::agent::Role;
use crate::graph::{Finding, Link, Op, Read};
use crate::time::Time;
use crate::unit::Conversion;

/// What each `*` in `pattern` stands for in `name`. Each takes as little as it can.
fn captures<'a>(pattern: &str, name: &'a str) -> Option<Vec<&'a str>> {
    let mut literals: Vec<_> = pattern.split('*').collect();
    let (last, mut found) = (literals.pop()?, Vec::new());
    let mut rest = name.strip_prefix(literals.first()?)?.strip_suffix(last)?;
    for literal in &literals[1..] {
        let captured;
        (captured, rest) = rest.split_once(literal)?;
        found.push(captured);
    }
    found.push(rest);
    Some(found)
}

impl Plan {
    /// An actuator's own name may hold a `*`, and then means that actuator.
    pub(super) fn is_pattern(&self, name: &str) -> bool {
        name.contains('*') && self.find_actuator(name).is_none()
    }

    /// The agents' actuators that match, by agent's name and then as each agent lists them.
    pub(super) fn matches<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = (ActuatorId, Vec<&'a str>)> {
        let agent = pattern.split_once('.').and_then(|(agent, _)| self.find_agent(agent));
        let agents = agent.map_or(&self.agents[..], |agent| std::slice::from_ref(&self.agents[agent]));
        agents
            .iter()
            .flat_map(|agent| agent.actuators())
            .filter_map(move |id| Some((id, captures(pattern, &self.stewards[id].name)?)))
    }

    /// The links that one with a `*` stands for.
    pub(super) fn expand(&self, link: Link) -> Result<Vec<Link>, (&'static str, Finding)> {
        let name = |id: ActuatorId| self.stewards[id].name.clone();
        let is_writable = |&id: &ActuatorId| self.stewards[id].actuator.role != Role::Output;
        let pairs: Vec<_> = match (self.is_pattern(&link.from), self.is_pattern(&link.to)) {
            (false, false) => return Ok(vec![link]),
            (true, false) => self.matches(&link.from).map(|(from, _)| (name(from), link.to.clone())).collect(),
            (false, true) => self
                .matches(&link.to)
                .map(|(to, _)| to)
                .filter(is_writable)
                .map(|to| (link.from.clone(), name(to)))
                .collect(),
            _ if link.from.matches('*').count() != link.to.matches('*').count() => {
                return Err(("to", Finding::error("`from` and `to` must have as many `*` each, or one of them none")));
            }
            _ => {
                let target = |captured: Vec<&str>| {
                    link.to
                        .split('*')
                        .zip(captured.into_iter().chain([""]))
                        .flat_map(<[_; 2]>::from)
                        .collect::<String>()
                };
                let pairs =
                    self.matches(&link.from).map(|(from, captured)| (from, self.find_actuator(&target(captured))));
                pairs.filter_map(|(from, to)| Some((name(from), name(to.filter(is_writable)?)))).collect()
            }
        };
        let links: Vec<_> = pairs
            .into_iter()
            .filter(|(from, to)| from != to)
            .map(|(from, to)| Link { from, to, ..link.clone() })
            .collect();
        let unmatched = Finding::error(format_args!(
            "`{}` and `{}` match no actuator together with one that can be written",
            link.from, link.to
        ));
        let field =
            if self.is_pattern(&link.from) && self.matches(&link.from).next().is_none() { "from" } else { "to" };
        if links.is_empty() { Err((field, unmatched)) } else { Ok(links) }
    }

    /// A link's nodes in order, each with the actuator that it names. The first has no input if it recalls.
    pub(super) fn chain<'a>(&self, link: &'a Link) -> (Vec<(Op, Option<&'a str>)>, Option<Finding>) {
        let (gate, from) = (link.during.map(|during| (Op::Gate(during), None)), Some(link.from.as_str()));
        let mut chain: Vec<_> = match (link.delay, link.every) {
            (Time::ZERO, None) => gate.into_iter().chain([(Op::Source(Read::Course), from)]).collect(),
            (delay, every) => [(Op::Recall { delay, every }, from)].into_iter().chain(gate).collect(),
        };
        let conversion = if link.converts { self.conversion(&link.from, &link.to) } else { Ok(None) };
        chain.extend(conversion.iter().flatten().map(|op| (op.clone(), None)));
        // A map's result is in the reader's unit, whatever it is made from.
        let fault = conversion.err().filter(|_| link.map.is_none());
        let fault = fault.map(|fault| fault.advise(Some("a `map` can say how one follows from the other")));
        chain.extend(link.map.clone().map(|map| (Op::Transform(map), None)));
        chain.push((Op::Sink, Some(&link.to)));
        (chain, fault)
    }

    /// The transformer from one actuator's unit to another's, if they need one.
    pub(super) fn conversion(&self, from: &str, to: &str) -> Result<Option<Op>, Finding> {
        let unit = |name| self.stewards[self.find_actuator(name)?].actuator.unit();
        let Some((given, wanted)) = unit(from).zip(unit(to)).filter(|(given, wanted)| given != wanted) else {
            return Ok(None);
        };
        let conversion = Conversion::between(given, wanted).map_err(|cause| {
            Finding::error(format_args!("`{from}` is in {given} and `{to}` in {wanted}, and {cause}"))
        })?;
        Ok((!conversion.changes_nothing()).then(|| Op::Transform(Arc::new(conversion))))
    }
}

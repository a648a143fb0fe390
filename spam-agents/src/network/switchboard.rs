//! A network's end of its hosts: their ports, and who has subscribed to what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Declare, Events};

use super::{Packet, Request};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Port {
    pub(crate) from: Events<Request>,
    pub(crate) to: Events<Packet>,
}

/// A host goes by the place of its port.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Switchboard {
    /// In the order of the hosts' names.
    pub(crate) ports: Vec<Port>,
    pub(crate) subscribers: BTreeMap<Arc<str>, BTreeSet<usize>>,
}

impl Switchboard {
    pub(crate) fn new(hosts: usize) -> Self {
        Self { ports: vec![Port::default(); hosts], subscribers: BTreeMap::new() }
    }

    pub(crate) fn declare<A: 'static>(hosts: &BTreeSet<String>, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        for (place, host) in hosts.iter().enumerate() {
            d.input(format!("from.{host}"), move |net| &mut of(net).ports[place].from);
            d.output(format!("to.{host}"), move |net| &mut of(net).ports[place].to).delayed();
        }
    }

    /// Whether one that was saved could be of this many hosts.
    pub(crate) fn fits(&self, hosts: usize) -> bool {
        self.ports.len() == hosts && self.subscribers.values().flatten().all(|&place| place < hosts)
    }

    /// Each with its host. Subscriptions go first, so that of hosts which start together none misses the others' first packets.
    pub(crate) fn take_requests(&mut self) -> Vec<(usize, Request)> {
        let mut requests = Vec::new();
        for (place, port) in self.ports.iter_mut().enumerate() {
            requests.extend(std::mem::take(&mut port.from).iter().map(|event| (place, event.value.clone())));
        }
        requests.sort_by_key(|(_, request)| matches!(request, Request::Publish(_)));
        requests
    }

    pub(crate) fn set_subscribed(&mut self, host: usize, topic: Arc<str>, is_wanted: bool) {
        let mut hosts = self.subscribers.remove(&topic).unwrap_or_default();
        let _ = if is_wanted { hosts.insert(host) } else { hosts.remove(&host) };
        self.subscribers.extend((!hosts.is_empty()).then_some((topic, hosts)));
    }
}

//! A network's end of its hosts: their ports, and who has subscribed to what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::sorting::SharedSort;
use spam_core::{Declare, Events};

use super::{Packet, Request};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct HostPorts {
    pub(crate) from: Events<Request>,
    pub(crate) to: Events<Packet>,
}

/// A host is identified by its index in `ports`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Broker {
    /// In the order of the hosts' names.
    pub(crate) ports: Vec<HostPorts>,
    pub(crate) subscribers: BTreeMap<Arc<str>, BTreeSet<usize>>,
}

impl Broker {
    pub(crate) fn new(hosts: usize) -> Self {
        Self { ports: vec![HostPorts::default(); hosts], subscribers: BTreeMap::new() }
    }

    pub(crate) fn declare<A: 'static>(hosts: &BTreeSet<String>, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        for (index, host) in hosts.iter().enumerate() {
            d.input(format!("from.{host}"), move |net| &mut of(net).ports[index].from);
            d.output(format!("to.{host}"), move |net| &mut of(net).ports[index].to).delayed();
        }
    }

    /// Whether a saved broker suits this many hosts.
    pub(crate) fn fits(&self, hosts: usize) -> bool {
        self.ports.len() == hosts && self.subscribers.values().flatten().all(|&index| index < hosts)
    }

    /// Takes all requests, each with its host. Subscriptions come first, so that hosts which start together get each
    /// other's first packets.
    pub(crate) fn take_requests(&mut self) -> Vec<(usize, Request)> {
        let mut requests = Vec::new();
        for (index, port) in self.ports.iter_mut().enumerate() {
            requests.extend(std::mem::take(&mut port.from).iter().map(|event| (index, event.value.clone())));
        }
        requests.shared_sort_by_key(|(_, request)| matches!(request, Request::Publish(_)));
        requests
    }

    pub(crate) fn set_subscribed(&mut self, host: usize, topic: Arc<str>, is_wanted: bool) {
        let mut hosts = self.subscribers.remove(&topic).unwrap_or_default();
        if is_wanted {
            hosts.insert(host);
        } else {
            hosts.remove(&host);
        }
        if !hosts.is_empty() {
            self.subscribers.insert(topic, hosts);
        }
    }
}

//! A host's end of a network.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Declare, Event, Events, Time};

use super::{Packet, Request};

/// A host's end of a network: the actuators `send` and `receive`, and counts of what has passed.
///
/// What serde makes of it is the same in every version, so it can be part of what a host saves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Socket {
    send: Events<Request>,
    #[serde(skip)]
    receive: Events<Packet>,
    bytes_sent: i64,
    bytes_received: i64,
    packets_sent: i64,
    packets_received: i64,
    packets_dropped: i64,
}

impl Socket {
    /// Posts the actuators of the socket that `of` leads to.
    pub fn declare<A: 'static>(d: &mut Declare<A>, of: impl Fn(&mut A) -> &mut Self + Copy + Send + 'static) {
        d.output("send", move |host| &mut of(host).send).about("to the network");
        d.input("receive", move |host| &mut of(host).receive).about("from the network");
        d.output("bytes_sent", move |host| &mut of(host).bytes_sent).about("so far");
        d.output("bytes_received", move |host| &mut of(host).bytes_received).about("so far");
        d.output("packets_sent", move |host| &mut of(host).packets_sent).about("so far");
        d.output("packets_received", move |host| &mut of(host).packets_received).about("so far");
        d.output("packets_dropped", move |host| &mut of(host).packets_dropped)
            .about("of those received: malformed, oversized, foreign, stale or far in the future");
    }

    /// Asks for the packets of a topic.
    pub fn subscribe(&mut self, time: Time, topic: &str) {
        self.send.push(time, Request::Subscribe(topic.into()));
    }

    /// Asks for them no more.
    pub fn unsubscribe(&mut self, time: Time, topic: &str) {
        self.send.push(time, Request::Unsubscribe(topic.into()));
    }

    /// Sends a packet. Its receivers drop one that is [too large](Packet::LARGEST).
    pub fn publish(&mut self, time: Time, packet: Packet) {
        (self.packets_sent, self.bytes_sent) = (self.packets_sent + 1, self.bytes_sent + packet.bytes.len() as i64);
        self.send.push(time, Request::Publish(packet));
    }

    /// Passes each packet of this step to `read`, with its time of arrival. `read` returns false for a packet that is
    /// to count as dropped. A packet that is [too large](Packet::LARGEST) is only counted.
    pub fn read(&mut self, mut read: impl FnMut(&Packet, Time) -> Result<bool, AgentError>) -> Result<(), AgentError> {
        for Event { time, value: packet, .. } in std::mem::take(&mut self.receive).iter() {
            self.packets_received += 1;
            self.bytes_received += packet.bytes.len() as i64;
            self.packets_dropped += i64::from(packet.bytes.len() > Packet::LARGEST || !read(packet, *time)?);
        }
        Ok(())
    }
}

/// For a real network, after the run's stop, when no link carries anything.
impl Socket {
    /// Puts `arrivals` where the link to `receive` would.
    pub fn hand_in(&mut self, arrivals: Events<Packet>) {
        self.receive = arrivals;
    }

    /// Takes the requests that the link from `send` would carry.
    pub fn take_requests(&mut self) -> Events<Request> {
        std::mem::take(&mut self.send)
    }
}

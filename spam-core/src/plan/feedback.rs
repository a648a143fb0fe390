//! Nodes that feed each other, as in the paper's Figure 2. Only these fire token by token.

use super::ids::NodeId;

/// A feedback loop of nodes.
///
/// A transformer in it with an input from outside the loop is *paced*: it fires once for each outside token. Every path
/// round the loop has a paced transformer, so the firing terminates.
#[derive(Clone)]
pub(crate) struct Feedback {
    /// In the order in which a token travels from one paced transformer to the next.
    pub(crate) members: Vec<Member>,
}

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) node: NodeId,
    /// The inputs that pace it; none unless it is paced.
    pub(crate) pace: Vec<NodeId>,
    /// The members that take its tokens, each with the number of that input.
    pub(crate) consumers: Vec<(usize, usize)>,
}

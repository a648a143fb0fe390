//! The loops of a directed graph, and the order of all else.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, DfsPostOrder, Reversed};

/// A graph's strongly connected components.
pub(crate) struct Components {
    /// By vertex: the number of its loop, if any.
    pub(crate) numbers: Vec<Option<u32>>,
    /// All vertices, upstream first, with those of one loop together.
    pub(super) order: Vec<NodeIndex>,
}

impl Components {
    /// Kosaraju's algorithm. The one in `petgraph` allocates for each vertex, which dominates the time.
    pub(crate) fn of<V>(graph: &DiGraph<V, ()>) -> Self {
        let reversed = Reversed(graph);
        let (mut search, mut finished) = (DfsPostOrder::empty(reversed), Vec::with_capacity(graph.node_count()));
        for root in graph.node_indices() {
            search.move_to(root);
            finished.extend(std::iter::from_fn(|| search.next(reversed)));
        }
        let (mut search, mut count) = (Dfs::empty(graph), 0);
        let (mut numbers, mut order) = (vec![None; finished.len()], Vec::with_capacity(finished.len()));
        for &root in finished.iter().rev() {
            let first = order.len();
            search.move_to(root);
            order.extend(std::iter::from_fn(|| search.next(graph)));
            if order.len() > first + 1 {
                order[first..].iter().for_each(|vertex| numbers[vertex.index()] = Some(count));
                count += 1;
            }
        }
        order.reverse();
        Self { numbers, order }
    }

    pub(crate) fn are_in_one_loop(&self, a: NodeIndex, b: NodeIndex) -> bool {
        self.numbers[a.index()].is_some() && self.numbers[a.index()] == self.numbers[b.index()]
    }

    /// By vertex: the greatest sum of `weight` along any path to it, not counting edges inside a loop.
    pub(crate) fn levels<V: Copy>(&self, graph: &DiGraph<V, ()>, weight: impl Fn(V, V) -> usize) -> Vec<usize> {
        let mut levels = vec![0; self.order.len()];
        for together in self.order.chunk_by(|&a, &b| self.are_in_one_loop(a, b)) {
            let level = together.iter().map(|vertex| levels[vertex.index()]).max().unwrap_or(0);
            for &vertex in together {
                levels[vertex.index()] = level;
                for next in graph.neighbors(vertex).filter(|&next| !self.are_in_one_loop(vertex, next)) {
                    levels[next.index()] = levels[next.index()].max(level + weight(graph[vertex], graph[next]));
                }
            }
        }
        levels
    }
}

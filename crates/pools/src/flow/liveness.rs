//! Register liveness, with a summary of each function for its callers.
//!
//! Every register counts as live at a return, and no call counts as overwriting one. That holds for
//! any calling convention, and knowing better saves very little.

use std::collections::BTreeSet;

use consthoist_objects::thumb::Registers;
use rayon::prelude::*;

use super::graph::{Callee, Graph, Node};
use super::{ARGUMENTS, CALLEE_SAVED, CALLER_SAVED};
use crate::program::Program;

/// `r9`, which a platform may reserve for a pointer that every function reads.
const PLATFORM_REGISTER: Registers = 1 << 9;

/// The graph and the summary of each function.
pub(crate) struct Flow {
    pub(crate) graphs: Vec<Graph>,
    summaries: Vec<Summary>,
}

/// What a call does to registers.
#[derive(Clone, Copy, Default, PartialEq)]
struct Summary {
    /// The registers whose values may be used.
    reads: Registers,
    /// The callee-saved registers that may change all the same, as in an outlined fragment.
    clobbers: Registers,
}

/// A call that follows the procedure call standard.
const STANDARD_CALL: Summary = Summary { reads: ARGUMENTS | PLATFORM_REGISTER, clobbers: 0 };

impl Flow {
    pub(crate) fn new(program: &Program<'_>) -> Flow {
        let count = program.functions.len();
        let graphs: Vec<_> =
            (0..count).into_par_iter().map(|index| Graph::new(program, index)).collect();
        let mut callers = vec![Vec::new(); count];
        for (index, graph) in graphs.iter().enumerate() {
            graph.callees().for_each(|callee| callers[callee].push(index));
        }
        // Summaries only grow. Working in rounds spares a caller of many from a visit after each.
        let mut flow = Flow { graphs, summaries: vec![Summary::default(); count] };
        let mut stale: BTreeSet<_> = (0..count).collect();
        while !stale.is_empty() {
            for index in std::mem::take(&mut stale) {
                let summary = flow.summarize(&flow.graphs[index]);
                stale.remove(&index);
                if std::mem::replace(&mut flow.summaries[index], summary) != summary {
                    stale.extend(&callers[index]);
                }
            }
        }
        flow
    }

    /// The registers that are live before each instruction of the function `index`, if `reads` gives
    /// what the instruction with each number reads.
    pub(crate) fn live_before(
        &self,
        index: usize,
        reads: impl Fn(usize, &Node) -> Registers,
    ) -> Vec<Registers> {
        self.solve(&self.graphs[index], Registers::MAX, reads)
    }

    /// The registers that the instruction of `node` may change, directly or by a call.
    pub(super) fn may_change(&self, node: &Node) -> Registers {
        let by_call = node.callee.map_or(0, |_| CALLER_SAVED | self.summary(node).clobbers);
        node.reads | node.writes | by_call
    }

    fn summarize(&self, graph: &Graph) -> Summary {
        let live = self.solve(graph, 0, |_, node| node.reads);
        let changed = graph.nodes.iter().fold(0, |all, node| all | self.may_change(node));
        Summary {
            reads: graph.entries.iter().fold(0, |all, &entry| all | live[entry]),
            clobbers: changed & CALLEE_SAVED & !graph.saved,
        }
    }

    fn solve(
        &self,
        graph: &Graph,
        at_return: Registers,
        reads: impl Fn(usize, &Node) -> Registers,
    ) -> Vec<Registers> {
        let (mut live, mut has_changed) = (vec![0; graph.nodes.len()], true);
        while std::mem::take(&mut has_changed) {
            for (number, node) in graph.nodes.iter().enumerate().rev() {
                let next = |is_reached: bool| if is_reached { live[number + 1] } else { 0 };
                let leaving = self.summary(node).reads | if node.returns { at_return } else { 0 };
                let after = graph
                    .targets(node)
                    .iter()
                    .fold(leaving | next(node.falls_through), |all, &it| all | live[it]);
                let before = reads(number, node) | after & !node.writes | next(node.is_conditional);
                has_changed |= std::mem::replace(&mut live[number], before) != before;
            }
        }
        live
    }

    /// The summary of what `node` calls, which is empty if it calls nothing.
    fn summary(&self, node: &Node) -> Summary {
        match node.callee {
            None => Summary::default(),
            Some(Callee::Unknown) => STANDARD_CALL,
            Some(Callee::Known(index)) => self.summaries[index as usize],
        }
    }
}

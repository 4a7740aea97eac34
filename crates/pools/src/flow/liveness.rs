//! Register liveness, with a summary of each function for its callers.
//!
//! Every register counts as live at a return, and no call counts as overwriting one. That holds for
//! any calling convention, and knowing better saves very little.

use consthoist_objects::thumb::Registers;
use rayon::prelude::*;

use super::graph::{Callee, Graph, Node};
use super::{ARGUMENTS, CALLEE_SAVED, CALLER_SAVED};
use crate::producer::Producer;
use crate::program::Program;

/// `r9`, which a platform may reserve for a pointer that every function reads.
const PLATFORM_REGISTER: Registers = 1 << 9;

/// The graph and the summary of each function.
pub(crate) struct Flow {
    pub(crate) graphs: Vec<Graph>,
    summaries: Vec<Summary>,
    /// The registers that may hold global variables, which any unknown callee may read and change.
    globals: Registers,
}

/// What a call does to registers.
#[derive(Clone, Copy, Default, PartialEq)]
struct Summary {
    /// The registers whose values may be used.
    reads: Registers,
    /// The callee-saved registers that may change all the same, as in an outlined fragment.
    clobbers: Registers,
}

impl Flow {
    pub(crate) fn new(program: &Program<'_>, producers: &[Producer]) -> Flow {
        let count = program.functions.len();
        let graphs: Vec<_> =
            (0..count).into_par_iter().map(|index| Graph::new(program, index)).collect();
        let mut callers = vec![Vec::new(); count];
        for (index, graph) in graphs.iter().enumerate() {
            graph.callees().for_each(|callee| callers[callee].push(index));
        }
        // Summaries only grow. Working in rounds spares a caller of many from a visit after each.
        let mut flow = Flow { graphs, summaries: vec![Summary::default(); count], globals: 0 };
        let compiled =
            (0..count).into_par_iter().filter(|&it| follows_standard(program, producers, it));
        flow.globals =
            compiled.map(|it| flow.globals_of(&flow.graphs[it])).reduce(|| 0, |a, b| a | b);
        let mut stale: Vec<_> = (0..count).collect();
        while !stale.is_empty() {
            let summaries: Vec<_> =
                stale.par_iter().map(|&it| flow.summarize(&flow.graphs[it])).collect();
            for (index, summary) in std::mem::take(&mut stale).into_iter().zip(summaries) {
                if std::mem::replace(&mut flow.summaries[index], summary) != summary {
                    stale.extend(&callers[index]);
                }
            }
            stale.sort_unstable();
            stale.dedup();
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

    /// The callee-saved registers that a function reads before it sets them, or returns changed.
    /// Compiled code does that only to a global register variable, as in `register int *top asm("r6")`.
    fn globals_of(&self, graph: &Graph) -> Registers {
        // A context switch names many at once, and a jump to an unknown place counts as reading all.
        let few = |registers: Registers| {
            Some(registers & CALLEE_SAVED).filter(|it| it.count_ones() < 4).unwrap_or_default()
        };
        let named =
            graph.nodes.iter().fold(0, |all, node| all | few(node.reads) | few(node.writes));
        if named & !graph.saved == 0 {
            return 0;
        }
        let live = self.solve(graph, 0, |_, node| few(node.reads));
        let read = graph.entries.iter().fold(0, |all, &entry| all | live[entry]);
        let written = graph.nodes.iter().fold(0, |all, node| all | few(node.writes));
        let returns = graph.nodes.iter().any(|it| it.returns);
        (read & !PLATFORM_REGISTER | if returns { written } else { 0 })
            & CALLEE_SAVED
            & !graph.saved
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
            Some(Callee::Unknown) => Summary {
                reads: ARGUMENTS | PLATFORM_REGISTER | self.globals,
                clobbers: self.globals,
            },
            Some(Callee::Known(index)) => self.summaries[index as usize],
        }
    }
}

/// Whether the function `index` is a compiler's, and no fragment that it has outlined from others.
fn follows_standard(program: &Program<'_>, producers: &[Producer], index: usize) -> bool {
    let function = &program.functions[index];
    producers[function.id.object].compiler.is_some()
        && !function.symbols.iter().any(|it| it.name.starts_with(b"OUTLINED_FUNCTION"))
}

//! The control-flow graph of a function, with a node for each instruction.

use std::ops::Range;

use consthoist_objects::thumb::{Operation, Registers};

use super::CALLEE_SAVED;
use crate::Position;
use crate::decode::LocatedInstruction;
use crate::program::Program;

#[derive(Default)]
pub(crate) struct Graph {
    /// Indexed like the function's instructions.
    pub(crate) nodes: Vec<Node>,
    /// The nodes that function symbols point at.
    pub(super) entries: Vec<usize>,
    /// The callee-saved registers that the function pushes.
    pub(super) saved: Registers,
    /// The targets of all branches and jump tables. Each node has a range of them.
    targets: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Node {
    /// What the instruction reads, apart from registers that it only saves for its caller. That is
    /// every register if control may go to an unknown place.
    pub(crate) reads: Registers,
    /// What it overwrites, if it is executed.
    pub(super) writes: Registers,
    pub(super) is_conditional: bool,
    /// Whether the next node follows once the instruction is executed.
    pub(super) falls_through: bool,
    pub(super) callee: Option<Callee>,
    /// Whether the function returns here, after calling the `callee` if there is one.
    pub(super) returns: bool,
    targets: Range<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Callee {
    /// A function of the program, by its index.
    Known(u32),
    /// Code that is reached through a register, or cannot be decoded.
    Unknown,
}

/// Where a branch leads.
enum Destination {
    Node(usize),
    Function(Callee),
    /// Into the middle of another function, or into data.
    Lost,
}

impl Graph {
    pub(super) fn new(program: &Program<'_>, index: usize) -> Graph {
        let function = &program.functions[index];
        let (instructions, mut graph) = (program.instructions(function), Graph::default());
        graph.nodes.reserve_exact(instructions.len());
        let node_at =
            |offset: usize| instructions.binary_search_by_key(&offset, |it| it.offset).ok();
        let symbols = function.symbols.iter().filter(|it| it.is_function());
        let entries = symbols.map(|it| it.start()).chain([function.bytes.start]);
        graph.entries = entries.filter_map(node_at).collect();

        for (number, located) in instructions.iter().enumerate() {
            let has_next =
                instructions.get(number + 1).is_some_and(|it| it.offset == located.end());
            let (instruction, first_target) = (located.instruction, graph.targets.len() as u32);
            let mut node = Node {
                reads: instruction.reads,
                writes: instruction.writes,
                is_conditional: located.is_conditional && has_next,
                falls_through: has_next,
                callee: None,
                returns: false,
                targets: 0..0,
            };
            let mut is_lost = false;
            match instruction.operation {
                Operation::Prologue | Operation::Push => {
                    graph.saved |= node.reads & CALLEE_SAVED;
                    node.reads &= !CALLEE_SAVED;
                }
                Operation::Jump(distance)
                | Operation::ConditionalJump(distance)
                | Operation::Call(distance) => {
                    let from = Position { offset: located.offset, section: function.id };
                    match destination(
                        program,
                        index,
                        located,
                        program.branch_target(from, distance),
                        node_at,
                    ) {
                        Destination::Node(target) => {
                            graph.targets.push(target);
                            // This may be a subroutine in inline assembly, with effects of its own.
                            is_lost = located.is_call();
                        }
                        Destination::Function(callee) => {
                            (node.callee, node.returns) = (Some(callee), !located.is_call())
                        }
                        Destination::Lost => is_lost = true,
                    }
                    node.is_conditional |=
                        has_next && matches!(instruction.operation, Operation::ConditionalJump(_));
                    node.falls_through &= located.is_call();
                }
                Operation::IndirectCall => node.callee = Some(Callee::Unknown),
                Operation::IndirectJump | Operation::Return => {
                    node.callee =
                        (instruction.operation != Operation::Return).then_some(Callee::Unknown);
                    (node.returns, node.falls_through) = (true, false);
                }
                Operation::TableJump => {
                    let table = program.code(function.id).and_then(|it| it.table_at(located.end()));
                    let targets = table.iter().flat_map(|it| &it.entries).map(|it| node_at(it.1));
                    is_lost = table.is_none() || targets.clone().any(|it| it.is_none());
                    graph.targets.extend(targets.flatten());
                    node.falls_through = false;
                }
                _ => {}
            }
            node.targets = first_target..graph.targets.len() as u32;
            node.reads = if is_lost { Registers::MAX } else { node.reads };
            graph.nodes.push(node);
        }

        // Assembly code may run on into the next function, or into instructions that are written as
        // data. After a call or a trap, it does not.
        let mut end = 0;
        for stretch in instructions.chunk_by(|a, b| a.end() == b.offset) {
            end += stretch.len();
            let stops = |it: &LocatedInstruction| {
                it.is_barrier() || it.is_call() || it.operation() == Operation::MayNotReturn
            };
            if !stretch.iter().rfind(|it| it.operation() != Operation::Nop).is_none_or(stops) {
                graph.nodes[end - 1].reads = Registers::MAX;
            }
        }
        graph
    }

    /// The nodes that a `node` may branch to, apart from the next one.
    pub(crate) fn targets(&self, node: &Node) -> &[usize] {
        &self.targets[node.targets.start as usize..node.targets.end as usize]
    }

    /// The functions that this one calls directly, by index, with repeats.
    pub(crate) fn callees(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|node| match node.callee? {
            Callee::Known(index) => Some(index as usize),
            Callee::Unknown => None,
        })
    }
}

impl Node {
    /// Whether control always goes on to the next instruction, and nowhere else.
    pub(crate) fn is_straight(&self) -> bool {
        self.falls_through && self.targets.is_empty() && self.callee.is_none()
    }
}

/// Classifies the `target` of a `branch` in the function `index`.
fn destination(
    program: &Program<'_>,
    index: usize,
    branch: &LocatedInstruction,
    target: Option<Position>,
    node_at: impl Fn(usize) -> Option<usize>,
) -> Destination {
    let Some((target, home)) = target.and_then(|it| Some((it, program.function_at(it)?))) else {
        return Destination::Function(Callee::Unknown);
    };
    let function = &program.functions[home];
    let is_entry = target == function.entry()
        || function.symbols.iter().any(|it| it.is_function() && it.start() == target.offset);
    // On Thumb-1, a `bl` within the function is a long jump.
    if home == index && !(is_entry && branch.is_call()) {
        node_at(target.offset).map_or(Destination::Lost, Destination::Node)
    } else if program.code(function.id).is_none() {
        Destination::Function(Callee::Unknown)
    } else if is_entry {
        Destination::Function(Callee::Known(home as u32))
    } else {
        Destination::Lost
    }
}

//! Checks that a function is well formed.

use std::cell::OnceCell;

use crate::analysis::{Cfg, DomTree};
use crate::text::excerpt;
use crate::{
    BlockId, Error, ErrorKind, Flags, Function, InstId, Module, Name, Opcode, Operand, Span, Type,
    Value,
};

pub(crate) fn function(module: &Module, function: &Function) -> Result<(), Error> {
    let cfg = Cfg::of(function);
    let mut ranks = vec![0; function.inst_bound()];
    (0..).zip(function.insts()).for_each(|(rank, inst)| ranks[inst.index()] = rank);
    let (tree, ways_in) = (DomTree::new(&cfg), OnceCell::new());
    let verifier = Verifier { module, function, cfg, tree, ranks, ways_in };
    function.blocks().try_for_each(|block| verifier.block(block))
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    cfg: Cfg,
    tree: DomTree,
    /// Where each instruction comes in the function.
    ranks: Vec<u32>,
    /// For each block, how many edges it can first be reached by.
    ways_in: OnceCell<Vec<usize>>,
}

impl<'a> Verifier<'a> {
    fn name(&self, name: Name) -> String {
        excerpt(self.module.name(name).as_bytes())
    }

    fn block(&self, block: BlockId) -> Result<(), Error> {
        let body = self.function.body(block);
        let Some(&terminator) =
            body.last().filter(|&&last| self.function[last].opcode.is_terminator())
        else {
            return Err(ErrorKind::MissingTerminator(self.name(self.function[block].name)).into());
        };
        let phis =
            body.iter().take_while(|&&inst| self.function[inst].opcode == Opcode::Phi).count();
        if phis > 0 {
            self.phis(block, &body[..phis])?;
        }
        for (index, &inst) in body.iter().enumerate().skip(phis) {
            self.placement(inst, index == phis, &body[index + 1..])?;
            let rank = self.ranks[inst.index()];
            for operand in self.function.operands(inst) {
                self.operand(operand, block, rank)?;
            }
        }
        self.signature(terminator)
    }

    fn placement(&self, id: InstId, is_first: bool, rest: &[InstId]) -> Result<(), Error> {
        let inst = &self.function[id];
        let returns_at_once = || match rest {
            [cast, _] => {
                self.function[*cast].opcode == Opcode::BitCast
                    && self.function.operands(*cast)[0].value == Value::Inst(id)
            }
            _ => rest.len() == 1,
        };
        let fault = match inst.opcode {
            Opcode::Phi => "a phi must come before the other instructions of its block",
            opcode if opcode.is_pad() && !is_first => "only phis may come before an exception pad",
            Opcode::Call if inst.flags.has(Flags::MUSTTAIL) && !returns_at_once() => {
                "a `musttail` call must be followed by its `ret`"
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::Misplaced(fault).at(inst.span))
    }

    /// The types that `ret` and `br` take.
    fn signature(&self, inst: InstId) -> Result<(), Error> {
        let (expected, found) = match (self.function[inst].opcode, self.function.operands(inst)) {
            (Opcode::Ret, operands) => {
                (self.function.result, operands.first().map_or(Type::Void, |value| value.ty))
            }
            (Opcode::Br, [condition, _, _]) => (Type::BOOL, condition.ty),
            _ => return Ok(()),
        };
        agree(expected, found, self.function[inst].span)
    }

    /// An operand that is read in `block`, by the instruction of this `rank`.
    #[inline(always)]
    fn operand(&self, operand: &Operand, block: BlockId, rank: u32) -> Result<(), Error> {
        let ty = match operand.value {
            Value::Inst(id) if !self.is_available(id, block, rank) => {
                return Err(
                    ErrorKind::NotDominated(self.name(self.function[id].name)).at(operand.span)
                );
            }
            Value::Inst(id) => self.function[id].ty,
            Value::Param(index) => self.function.params[index as usize].0,
            Value::Block(BlockId::ENTRY) => return Err(ErrorKind::BranchToEntry.at(operand.span)),
            Value::Block(_) if matches!(operand.ty, Type::Label) => return Ok(()),
            Value::Block(_) => Type::Label,
            Value::Global(_) => Type::Ptr,
            Value::Int(_) | Value::Const(_) => return Ok(()),
        };
        agree(operand.ty, ty, operand.span)
    }

    #[inline(always)]
    fn is_available(&self, definition: InstId, block: BlockId, rank: u32) -> bool {
        let home = self.function[definition].block;
        if home == block {
            self.ranks[definition.index()] < rank || !self.tree.is_reachable(block)
        } else if !self.tree.is_reachable(block) {
            true
        } else if self.function[definition].opcode == Opcode::Invoke {
            // The result exists only on the normal edge.
            let normal = self.function.successors(home).next();
            normal.is_some_and(|normal| {
                self.tree.dominates(normal, block) && self.ways_in()[normal.index()] == 1
            }) && self.tree.dominates(home, block)
        } else {
            self.tree.dominates(home, block)
        }
    }

    #[cold]
    fn ways_in(&self) -> &[usize] {
        let count = |block| {
            let is_way_in =
                |&from: &BlockId| self.tree.is_reachable(from) && !self.tree.dominates(block, from);
            self.cfg.predecessors(block).filter(is_way_in).count()
        };
        self.ways_in.get_or_init(|| self.function.blocks().map(count).collect())
    }

    fn phis(&self, block: BlockId, phis: &[InstId]) -> Result<(), Error> {
        let mut predecessors: Vec<BlockId> = self.cfg.predecessors(block).collect();
        predecessors.sort_unstable();
        let mut entries = Vec::with_capacity(predecessors.len());
        phis.iter().try_for_each(|&phi| self.phi(phi, &predecessors, &mut entries))
    }

    /// A phi has one entry for each edge into its block, and one value for each predecessor.
    fn phi(
        &self,
        phi: InstId,
        predecessors: &[BlockId],
        entries: &mut Vec<(&'a Operand, BlockId)>,
    ) -> Result<(), Error> {
        entries.clear();
        entries.extend(self.function.incoming(phi));
        let span = self.function[phi].span;
        if 2 * entries.len() != self.function.operands(phi).len() {
            return Err(ErrorKind::Misplaced("each entry of a phi must name a block").at(span));
        }
        entries.sort_by_key(|&(_, block)| block);
        let name = |block: BlockId| self.name(self.function[block].name);
        if let Some(&(_, block)) =
            entries.iter().find(|(_, block)| predecessors.binary_search(block).is_err())
        {
            return Err(ErrorKind::PhiStranger(name(block)).at(span));
        }
        let mut rest = &entries[..];
        for edges in predecessors.chunk_by(PartialEq::eq) {
            let block = edges[0];
            let (own, others) =
                rest.split_at(rest.iter().take_while(|&&(_, from)| from == block).count());
            if own.len() != edges.len() {
                return Err(ErrorKind::PhiEntries {
                    block: name(block),
                    edges: edges.len(),
                    entries: own.len(),
                }
                .at(span));
            }
            if let Some((other, _)) =
                own.iter().find(|(other, _)| !self.is_same(own[0].0.value, other.value))
            {
                return Err(ErrorKind::PhiConflict(name(block)).at(other.span));
            }
            self.operand(own[0].0, block, self.edge_rank(block, self.function[phi].block))?;
            rest = others;
        }
        Ok(())
    }

    /// The rank at which a phi reads its input. An `invoke` that unwinds has no result yet.
    fn edge_rank(&self, from: BlockId, to: BlockId) -> u32 {
        let unwinds = |last: &&InstId| {
            self.function[**last].opcode == Opcode::Invoke
                && self.function.successors(from).next() != Some(to)
        };
        let invoke = self.function.body(from).last().filter(unwinds);
        invoke.map_or(u32::MAX, |invoke| self.ranks[invoke.index()])
    }

    fn is_same(&self, a: Value, b: Value) -> bool {
        match (a, b) {
            (Value::Const(a), Value::Const(b)) => self.function[a] == self.function[b],
            _ => a == b,
        }
    }
}

#[inline(always)]
fn agree(expected: Type, found: Type, at: Span) -> Result<(), Error> {
    #[cold]
    fn look_closer(expected: Type, found: Type, at: Span) -> Result<(), Error> {
        if expected.agrees_with(found) {
            return Ok(());
        }
        Err(ErrorKind::WrongType { expected: expected.describe(), found: found.describe() }.at(at))
    }
    match (expected, found) {
        (Type::Ptr, Type::Ptr) => Ok(()),
        (Type::Int(bits), Type::Int(other)) if bits == other => Ok(()),
        _ => look_closer(expected, found, at),
    }
}

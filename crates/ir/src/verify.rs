//! Checks that a function is well formed: blocks end in terminators, phis match their predecessors,
//! definitions dominate their uses, and types agree.
//!
//! The input is a parsed or built function, and the output is the first error found, if any:
//!
//! ```text
//! %a = add i32 %b, 1    ; error: the definition of %b does not dominate this use
//! %b = add i32 %x, 2
//! ```

use std::cell::OnceCell;

use crate::analysis::DomTree;
use crate::text::excerpt;
use crate::{
    BlockId, Error, ErrorKind, Flags, Function, Inst, InstId, Module, Name, Opcode, Operand, Span,
    Type, Value, typing,
};

pub(crate) fn function(module: &Module, function: &Function) -> Result<(), Error> {
    let verifier = Verifier {
        module,
        function,
        tree: function.dominators(),
        entering_edges: &OnceCell::new(),
    };
    let mut edges = Vec::new();
    function.blocks().try_for_each(|block| verifier.block(block, &mut edges))
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    tree: &'a DomTree,
    /// For each block, the number of edges into it from reachable blocks that it does not dominate.
    entering_edges: &'a OnceCell<Vec<usize>>,
}

/// Counts the edges from one predecessor into a phi's block, and the phi's entries for that
/// predecessor.
#[derive(Clone, Copy, Default)]
struct PhiEdges {
    count: usize,
    entries: usize,
    /// The index of the first such entry's value among the phi's operands.
    first: usize,
}

impl Verifier<'_> {
    fn name(&self, name: Name) -> String {
        excerpt(self.module.name(name).as_bytes())
    }

    fn block(&self, block: BlockId, edges: &mut Vec<PhiEdges>) -> Result<(), Error> {
        let body = self.function.body(block);
        let Some(&terminator) =
            body.last().filter(|&&last| self.function[last].opcode.is_terminator())
        else {
            return Err(ErrorKind::MissingTerminator(self.name(self.function[block].name)).into());
        };
        let phis =
            body.iter().take_while(|&&inst| self.function[inst].opcode == Opcode::Phi).count();
        body[..phis]
            .iter()
            .try_for_each(|&phi| self.phi(phi, edges).map_err(|error| error.in_inst(phi)))?;
        for (index, &id) in body[phis..].iter().enumerate() {
            let inst = &self.function[id];
            if inst.opcode == Opcode::Phi || inst.opcode.is_pad() || inst.flags.has(Flags::MUSTTAIL)
            {
                self.placement(id, index == 0, &body[phis + index + 1..])?;
            }
            let operands = self.function.operands(id);
            for operand in operands {
                self.operand(operand, block, Some(id)).map_err(|error| error.in_inst(id))?;
            }
            types(inst, operands).map_err(|error| error.in_inst(id))?;
        }
        self.terminator_types(terminator).map_err(|error| error.in_inst(terminator))
    }

    /// Checks the position of a phi, exception pad or `musttail` call. `is_first` tells whether
    /// only phis precede the instruction, and `rest` is what follows it in its block.
    #[cold]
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

    /// Checks that the cases of a switch are distinct literals of the tested type.
    fn cases(&self, tested: &Operand, cases: &[Operand]) -> Result<(), Error> {
        let mut literals = Vec::with_capacity(cases.len() / 2);
        for case in cases.iter().step_by(2) {
            require_type(&tested.ty, &case.ty, &case.span)?;
            // The parser keeps no value for a literal that needs more than 128 bits, so it is not
            // compared.
            let is_huge = matches!((case.ty, case.value), (Type::Int(129..), Value::Const(_)));
            match self.function.integer(case.value) {
                Some(literal) => literals.push((literal, case.span)),
                None if is_huge || self.module.text(case.span).starts_with(b"s0x") => {}
                None => return Err(ErrorKind::Misplaced("a case must be a literal").at(case.span)),
            }
        }
        literals.sort_unstable();
        literals.windows(2).find(|pair| pair[0].0 == pair[1].0).map_or(Ok(()), |pair| {
            Err(ErrorKind::Misplaced("this switch has the same case twice").at(pair[1].1))
        })
    }

    /// Checks the operand types of `ret`, `br` and `switch`.
    fn terminator_types(&self, inst: InstId) -> Result<(), Error> {
        let (expected, found) = match (self.function[inst].opcode, self.function.operands(inst)) {
            (Opcode::Ret, operands) => {
                (self.function.result, operands.first().map_or(Type::Void, |value| value.ty))
            }
            (Opcode::Br, [condition, _, _]) => (Type::BOOL, condition.ty),
            (Opcode::Switch, [tested, _, cases @ ..]) => return self.cases(tested, cases),
            _ => return Ok(()),
        };
        require_type(&expected, &found, &self.function[inst].span)
    }

    /// Checks the type and dominance of an operand that `user` reads in `block`. Without a `user`,
    /// the operand is read at the end of `block`, as a phi's input is.
    #[inline(always)]
    fn operand(
        &self,
        operand: &Operand,
        block: BlockId,
        user: Option<InstId>,
    ) -> Result<(), Error> {
        if let Value::Inst(id) = operand.value {
            let inst = &self.function[id];
            if !self.is_available(id, inst, block, user) {
                return Err(ErrorKind::NotDominated(self.name(inst.name)).at(operand.span));
            }
            return require_type(&operand.ty, &inst.ty, &operand.span);
        }
        let ty = match operand.value {
            Value::Param(index) => &self.function.params[index as usize].0,
            Value::Block(BlockId::ENTRY) => return Err(ErrorKind::BranchToEntry.at(operand.span)),
            Value::Block(_) => &Type::Label,
            Value::Global(_) => &Type::Ptr,
            _ => return Ok(()),
        };
        require_type(&operand.ty, ty, &operand.span)
    }

    /// Whether `definition` dominates a use by `user` in `block`. Any use in an unreachable block
    /// passes.
    #[inline(always)]
    fn is_available(
        &self,
        definition: InstId,
        inst: &Inst,
        block: BlockId,
        user: Option<InstId>,
    ) -> bool {
        let tree = self.tree;
        let dominates = if inst.block == block {
            // Ids follow the order in which instructions were made. Within a block, a definition
            // must have been made before its users, unless it is a phi.
            user.is_none_or(|user| definition < user) || inst.opcode == Opcode::Phi
        } else {
            tree.dominates(inst.block, block)
                && (inst.opcode != Opcode::Invoke || self.follows_normal_edge(inst.block, block))
        };
        dominates || !tree.is_reachable(block)
    }

    /// Whether every path to `block` takes the normal edge of the `invoke` that ends
    /// `invoke_block`.
    #[cold]
    fn follows_normal_edge(&self, invoke_block: BlockId, block: BlockId) -> bool {
        let tree = self.tree;
        let count = |block| {
            let is_entering =
                |&from: &BlockId| tree.is_reachable(from) && !tree.dominates(block, from);
            self.function.cfg().predecessors(block).filter(is_entering).count()
        };
        let entering_edges =
            self.entering_edges.get_or_init(|| self.function.blocks().map(count).collect());
        let normal = self.function.successors(invoke_block).next();
        normal.is_some_and(|normal| {
            tree.dominates(normal, block) && entering_edges[normal.index()] == 1
        })
    }

    /// Checks that a phi has one entry for each edge into its block, and one value for each
    /// predecessor. `edges` is scratch space indexed by block, and is zero again after a successful
    /// check.
    #[inline(never)]
    fn phi(&self, phi: InstId, edges: &mut Vec<PhiEdges>) -> Result<(), Error> {
        let (inst, operands) = (&self.function[phi], self.function.operands(phi));
        let predecessors = || self.function.cfg().predecessors(inst.block);
        let name = |block: BlockId| self.name(self.function[block].name);
        edges.resize(self.function.blocks.len(), PhiEdges::default());
        predecessors().for_each(|from| edges[from.index()].count += 1);
        for (index, entry) in operands.chunks_exact(2).enumerate() {
            let Value::Block(from) = entry[1].value else {
                let fault = "each entry of a phi must name a block";
                return Err(ErrorKind::Misplaced(fault).at(inst.span));
            };
            let edges = &mut edges[from.index()];
            if edges.count == 0 {
                return Err(ErrorKind::PhiStranger(name(from)).at(inst.span));
            } else if edges.entries == 0 {
                edges.first = 2 * index;
                self.operand(&entry[0], from, self.unwinding_invoke(from, inst.block))?;
            } else if !self.is_same(operands[edges.first].value, entry[0].value) {
                return Err(ErrorKind::PhiConflict(name(from)).at(entry[0].span));
            }
            edges.entries += 1;
        }
        predecessors().try_for_each(|from| match std::mem::take(&mut edges[from.index()]) {
            PhiEdges { count, entries, .. } if count == entries => Ok(()),
            PhiEdges { count, entries, .. } => {
                Err(ErrorKind::PhiEntries { block: name(from), edges: count, entries }
                    .at(inst.span))
            }
        })
    }

    /// The `invoke` whose unwind edge leads from `from` to `to`. Its result is not available on
    /// that edge.
    fn unwinding_invoke(&self, from: BlockId, to: BlockId) -> Option<InstId> {
        self.function.body(from).last().copied().filter(|&last| {
            self.function[last].opcode == Opcode::Invoke
                && self.function.successors(from).next() != Some(to)
        })
    }

    fn is_same(&self, a: Value, b: Value) -> bool {
        match (a, b) {
            (Value::Const(a), Value::Const(b)) => self.function[a] == self.function[b],
            _ => a == b,
        }
    }
}

/// Checks that an instruction's operand types suit its opcode, and that a cast is valid.
#[inline(always)]
fn types(&Inst { opcode, ty, span, .. }: &Inst, operands: &[Operand]) -> Result<(), Error> {
    match (operands, typing::misfit(opcode, operands)) {
        (_, Some((operand, wanted))) => {
            let (expected, found) = (wanted.to_owned(), operand.ty.describe());
            Err(ErrorKind::WrongType { expected, found }.at(operand.span))
        }
        ([from], _) if opcode.is_cast() && !typing::converts(opcode, from.ty, ty) => {
            let (from, to) = (from.ty.describe(), ty.describe());
            Err(ErrorKind::WrongCast { opcode: opcode.keyword(), from, to }.at(span))
        }
        _ => Ok(()),
    }
}

#[inline(always)]
fn require_type(expected: &Type, found: &Type, at: &Span) -> Result<(), Error> {
    #[cold]
    fn slow_path(expected: &Type, found: &Type, at: &Span) -> Result<(), Error> {
        if expected.agrees_with(*found) {
            return Ok(());
        }
        Err(ErrorKind::WrongType { expected: expected.describe(), found: found.describe() }.at(*at))
    }
    match (expected, found) {
        (Type::Ptr, Type::Ptr) | (Type::Label, Type::Label) => Ok(()),
        (Type::Int(bits), Type::Int(other)) if bits == other => Ok(()),
        _ => slow_path(expected, found, at),
    }
}

//! Functions, blocks and instructions.

use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::{Arc, OnceLock};

use crate::analysis::{Cfg, DomTree};
use crate::use_order::UseOrder;
use crate::value::wrap;
use crate::{
    BlockId, ConstId, Constant, Extensions, Flags, GlobalId, InstId, Linkage, Name, Opcode,
    Operand, Predicate, Span, Type, Value,
};

/// A function with a body. Index it with a [`BlockId`], [`InstId`] or [`ConstId`] of its own.
#[derive(Clone, Debug)]
pub struct Function {
    /// The function's symbol.
    pub symbol: GlobalId,
    /// The return type.
    pub result: Type,
    /// The attributes that bear on optimization.
    pub attributes: Attributes,
    /// The function's text, from `define` to the closing brace.
    pub span: Span,
    pub(crate) params: Vec<(Type, Name)>,
    pub(crate) blocks: Vec<Block>,
    /// Every instruction that was ever made. `order` says which are in the function.
    pub(crate) insts: Vec<Inst>,
    /// The instructions of all blocks, one block after another.
    pub(crate) order: Vec<InstId>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) constants: Vec<Constant>,
    /// The call instructions, in the order of their ids.
    pub(crate) calls: Vec<InstId>,
    /// The position in the text where the header's attribute list ends.
    pub(crate) attributes_end: u32,
    /// The text between the braces.
    pub(crate) body: Span,
    pub(crate) use_orders: Vec<UseOrder>,
    /// The text of the data and attribute groups that edits made for this function. They are
    /// printed before it.
    pub(crate) definitions: Vec<Span>,
    /// The number of the attribute group that an edit added to the header.
    pub(crate) added_group: Option<u64>,
    /// Whether the function is printed with `unreachable` in place of its body.
    pub(crate) is_stub: bool,
    /// This field and the next three are needed only to print built code. Parsed code has the same
    /// facts in its text.
    pub(crate) linkage: Linkage,
    pub(crate) fixed_arguments: BTreeMap<InstId, usize>,
    pub(crate) call_extensions: BTreeMap<InstId, Extensions>,
    pub(crate) member_indices: BTreeMap<InstId, u32>,
    pub(crate) edited: bool,
    /// The cached analyses. They are behind a pointer so that clones share them, and so that
    /// `Function` itself has no interior mutability: the compiler may then assume that a
    /// `&Function` never changes.
    pub(crate) analyses: Arc<(OnceLock<Cfg>, OnceLock<DomTree>)>,
}

/// What a function's attributes say about how it may be optimized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// `optsize` or `minsize`.
    pub for_size: bool,
    /// `minsize`.
    pub min_size: bool,
    /// `gc "..."`: a garbage collector has to find the function's pointers.
    pub has_collector: bool,
    /// `optnone`, `naked`, or a coroutine that is not yet split: the body must stay as it is.
    pub frozen: bool,
    /// `strictfp`: each call in the function must be marked `strictfp` too.
    pub is_strict_fp: bool,
    /// The value of `"target-cpu"`.
    pub cpu: Span,
    /// The value of `"target-features"`.
    pub features: Span,
}

impl Attributes {
    /// Whether there is a `"target-features"`, even an empty one. Without it, the back end gives the
    /// function the features of its command line.
    pub fn has_features(&self) -> bool {
        self.features != Span::default()
    }

    pub(crate) fn merge(&mut self, other: Attributes) {
        self.for_size |= other.for_size;
        self.min_size |= other.min_size;
        self.has_collector |= other.has_collector;
        self.frozen |= other.frozen;
        self.is_strict_fp |= other.is_strict_fp;
        for (mine, theirs) in [(&mut self.cpu, other.cpu), (&mut self.features, other.features)] {
            if theirs != Span::default() {
                *mine = theirs;
            }
        }
    }
}

/// A basic block.
#[derive(Clone, Debug)]
pub struct Block {
    /// The block's label.
    pub name: Name,
    /// The range of the function's `order` that holds this block's instructions.
    pub(crate) insts: Range<u32>,
    /// The number of the metadata node that holds its terminator's branch weights.
    pub(crate) profile: Option<u32>,
}

/// An instruction. [`Function::operands`] gives its operands.
#[derive(Clone, Debug)]
pub struct Inst {
    /// The operation.
    pub opcode: Opcode,
    /// The predicate, if the instruction is a comparison.
    pub predicate: Option<Predicate>,
    /// The keywords that qualify the opcode, such as `nsw` or `inbounds`.
    pub flags: Flags,
    /// Whether debug information refers to its result.
    pub described: bool,
    /// The alignment in bytes that a memory access states, or 0.
    pub align: u32,
    /// The type of its result.
    pub ty: Type,
    /// The source element type of a `getelementptr`, or the allocated type of an `alloca`.
    pub element: Type,
    /// The block that holds the instruction.
    pub block: BlockId,
    /// The name of its result.
    pub name: Name,
    /// The instruction's text, from the result name to the last metadata attachment.
    pub span: Span,
    /// The debug location: the text of the metadata node after `!dbg`.
    pub(crate) location: Span,
    pub(crate) operands: Range<u32>,
}

impl Inst {
    pub(crate) const fn new(opcode: Opcode, ty: Type, block: BlockId) -> Inst {
        Inst {
            opcode,
            predicate: None,
            flags: Flags::NONE,
            described: false,
            align: 0,
            ty,
            element: Type::Void,
            block,
            name: Name::None,
            span: Span::new(0..0),
            location: Span::new(0..0),
            operands: 0..0,
        }
    }
}

impl Function {
    pub(crate) fn empty() -> Function {
        Function {
            symbol: GlobalId::new(0),
            result: Type::Void,
            attributes: Attributes::default(),
            span: Span::default(),
            params: Vec::new(),
            blocks: Vec::new(),
            insts: Vec::new(),
            order: Vec::new(),
            operands: Vec::new(),
            constants: Vec::new(),
            calls: Vec::new(),
            attributes_end: 0,
            body: Span::default(),
            use_orders: Vec::new(),
            definitions: Vec::new(),
            added_group: None,
            is_stub: false,
            call_extensions: BTreeMap::new(),
            linkage: Linkage::External,
            fixed_arguments: BTreeMap::new(),
            member_indices: BTreeMap::new(),
            edited: false,
            analyses: Arc::default(),
        }
    }

    /// Empties the function, but keeps its buffers for reuse.
    pub(crate) fn reset(&mut self, symbol: GlobalId, result: Type) {
        (self.symbol, self.result, self.edited) = (symbol, result, false);
        self.analyses = Arc::default();
        self.params.clear();
        self.blocks.clear();
        self.insts.clear();
        self.order.clear();
        self.operands.clear();
        self.constants.clear();
        self.calls.clear();
        self.use_orders.clear();
        self.definitions.clear();
        (self.added_group, self.is_stub) = (None, false);
    }

    /// The control-flow graph, which is built on first use. No edit changes it.
    pub fn cfg(&self) -> &Cfg {
        self.analyses.0.get_or_init(|| Cfg::of(self))
    }

    /// The dominator tree, which is built on first use.
    pub fn dominators(&self) -> &DomTree {
        self.analyses.1.get_or_init(|| DomTree::new(self.cfg()))
    }

    /// The types of the parameters.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Type> {
        self.params.iter().map(|&(ty, _)| ty)
    }

    /// The blocks in the order of the text. The first is the entry.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = BlockId> + DoubleEndedIterator + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// The instructions of `block`. The last is its terminator.
    pub fn body(&self, block: BlockId) -> &[InstId] {
        let range = &self[block].insts;
        &self.order[range.start as usize..range.end as usize]
    }

    /// All instructions in the order of the text.
    pub fn insts(&self) -> impl ExactSizeIterator<Item = InstId> + DoubleEndedIterator {
        self.order.iter().copied()
    }

    /// The instructions that [are calls](Opcode::is_call), in the order of their ids.
    pub fn calls(&self) -> impl Iterator<Item = InstId> {
        self.calls.iter().copied()
    }

    /// The length that a side table needs to be indexed by any of this function's instructions.
    pub fn inst_bound(&self) -> usize {
        self.insts.len()
    }

    /// The operands of `inst`, in the order that [`Opcode`] describes.
    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Operand] {
        let range = &self[inst].operands;
        &self.operands[range.start as usize..range.end as usize]
    }

    /// The blocks that `block` may branch to, once for each edge.
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let operands = self.body(block).last().map_or(&[][..], |&last| self.operands(last));
        operands.iter().filter_map(|operand| match operand.value {
            Value::Block(successor) => Some(successor),
            _ => None,
        })
    }

    /// Each input of `phi` with the block that it comes from.
    pub fn incoming(&self, phi: InstId) -> impl Iterator<Item = (&Operand, BlockId)> {
        self.operands(phi).chunks_exact(2).filter_map(|pair| match pair[1].value {
            Value::Block(block) => Some((&pair[0], block)),
            _ => None,
        })
    }

    /// The number of fixed (non-variadic) arguments, if `call` is a built call to a variadic
    /// function.
    pub fn fixed_arguments(&self, call: InstId) -> Option<usize> {
        self.fixed_arguments.get(&call).copied()
    }

    /// The index of the member, if `inst` is an `extractvalue` or `insertvalue` that was built.
    pub fn member_index(&self, inst: InstId) -> Option<u32> {
        self.member_indices.get(&inst).copied()
    }

    /// The sign-extended value of an integer literal that fits 128 bits.
    pub fn integer(&self, value: Value) -> Option<i128> {
        match value {
            Value::Int(value) => Some(value.into()),
            Value::Const(id) => match self[id] {
                Constant::Wide(value) => Some(value),
                _ => None,
            },
            _ => None,
        }
    }

    /// The instruction whose result `value` is.
    pub fn definition(&self, value: Value) -> Option<(InstId, &Inst)> {
        match value {
            Value::Inst(id) => Some((id, &self[id])),
            _ => None,
        }
    }

    /// The literal for the low `bits` bits of `value`.
    pub(crate) fn add_integer(&mut self, value: i128, bits: u32) -> Value {
        let value = wrap(value, bits);
        i64::try_from(value).map_or_else(|_| self.add_constant(Constant::Wide(value)), Value::Int)
    }

    pub(crate) fn add_constant(&mut self, constant: Constant) -> Value {
        self.constants.push(constant);
        Value::Const(ConstId::new(self.constants.len() - 1))
    }

    /// Makes an instruction without giving it a place in `order`.
    pub(crate) fn add_inst(&mut self, inst: Inst, operands: &[(Type, Value)]) -> InstId {
        let id = InstId::new(self.insts.len());
        self.calls.extend(inst.opcode.is_call().then_some(id));
        self.insts.push(inst);
        self.set_operands(id, operands);
        id
    }

    pub(crate) fn set_operands(&mut self, inst: InstId, operands: &[(Type, Value)]) {
        let start = self.operands.len() as u32;
        for &(ty, value) in operands {
            let value = match (ty, value) {
                (Type::Int(bits), Value::Int(literal)) => self.add_integer(literal.into(), bits),
                _ => value,
            };
            self.operands.push(Operand::new(ty, value));
        }
        self.insts[inst.index()].operands = start..self.operands.len() as u32;
    }

    /// Makes `order` the function's instructions. Those of each block must be next to each other.
    pub(crate) fn set_order(&mut self, order: Vec<InstId>) {
        self.blocks.iter_mut().for_each(|block| block.insts = 0..0);
        for (position, inst) in (0..).zip(&order) {
            let range = &mut self.blocks[self.insts[inst.index()].block.index()].insts;
            *range = if range.end == 0 { position } else { range.start }..position + 1;
        }
        self.order = order;
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl Index<InstId> for Function {
    type Output = Inst;

    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id.index()]
    }
}

impl Index<ConstId> for Function {
    type Output = Constant;

    fn index(&self, id: ConstId) -> &Constant {
        &self.constants[id.index()]
    }
}

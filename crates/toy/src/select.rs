//! Phase 4: instruction selection. Turns an IR function into a [`Routine`] of machine instructions
//! over an unlimited number of virtual registers.
//!
//! ```text
//! %y = xor i64 %x, 74565    becomes    li  v3, 74565
//!                                      xor v2, v1, v3
//! ```
//!
//! A literal that does not fit in an immediate is materialized right before its user. All that this
//! back end knows about constant hoisting is that a `bitcast` of a literal or symbol materializes
//! it in a register.

use std::collections::BTreeMap;

use consthoist::ir::analysis::{Loops, frequencies_of};
use consthoist::ir::{Addend, BlockId, Function, InstId, Module, Opcode, Type, Value};

use crate::data::Data;
use crate::immediate::{fits_immediate, immediate_steps, split};
use crate::machine::{A0, ARGUMENTS, Block, Condition, Inst, Op, Reg, Routine, VIRTUAL, ZERO};

pub(crate) fn select(
    module: &Module,
    data: &Data,
    function: &Function,
    layout: &[BlockId],
) -> Routine {
    let cfg = function.cfg();
    let frequencies = frequencies_of(module, function, cfg, &Loops::new(cfg));
    let mut selector = Selector {
        module,
        data,
        function,
        block_indices: layout.iter().copied().zip(0..).collect(),
        phi_inputs: BTreeMap::new(),
        registers: result(InstId::new(function.inst_bound())),
        insts: (0..function.params().len())
            .map(|n| Inst::copy(VIRTUAL + n, ARGUMENTS[n]))
            .collect(),
    };
    for phi in function.insts().filter(|&inst| function[inst].opcode == Opcode::Phi) {
        for (input, from) in function.incoming(phi) {
            selector.phi_inputs.entry(from).or_default().push((phi_input(phi), input.value));
        }
    }
    let block = |&block: &BlockId| {
        function.body(block).iter().for_each(|&inst| selector.inst(inst));
        Block { insts: std::mem::take(&mut selector.insts), frequency: frequencies[block.index()] }
    };
    let blocks = layout.iter().map(block).collect();
    Routine { name: module.symbol_name(function.symbol), blocks, registers: selector.registers }
}

/// The virtual register for the result of `inst`. The parameters have the first virtual registers,
/// and each instruction has two: this one and [`phi_input`].
fn result(inst: InstId) -> Reg {
    VIRTUAL + ARGUMENTS.len() + 2 * inst.index()
}

/// The register in which a phi's predecessors leave its input. Only the phi reads it, so they may
/// write it in any order, and even before a branch that goes elsewhere.
fn phi_input(phi: InstId) -> Reg {
    result(phi) + 1
}

struct Selector<'m> {
    module: &'m Module,
    data: &'m Data,
    function: &'m Function,
    block_indices: BTreeMap<BlockId, usize>,
    /// The copies that each block makes for the phis of its successors.
    phi_inputs: BTreeMap<BlockId, Vec<(Reg, Value)>>,
    registers: usize,
    insts: Vec<Inst>,
}

impl Selector<'_> {
    fn inst(&mut self, id: InstId) {
        let (inst, to, operands) = (&self.function[id], result(id), self.operands(id));
        if inst.opcode == Opcode::Br {
            for (phi_input, input) in self.phi_inputs.remove(&inst.block).unwrap_or_default() {
                self.copy(phi_input, self.strip_casts(input));
            }
        }
        match (inst.opcode, &operands[..]) {
            (Opcode::BitCast, &[value]) => self.copy(to, value),
            (opcode, _) if opcode.is_cast() => {}
            (Opcode::Phi, _) => self.insts.push(Inst::copy(to, phi_input(id))),
            (Opcode::GetElementPtr, &[base, index]) => {
                let bytes = match self.addend(id) {
                    Addend::Offset(bytes) => Value::Int(bytes),
                    Addend::Scaled(_, size) => {
                        self.binary(Op::Mul, to, index, Value::Int(size as i64));
                        Value::Inst(id)
                    }
                    Addend::Unknown => unreachable!("words and bytes have sizes"),
                };
                self.binary(Op::Add, to, base, bytes);
            }
            (Opcode::ICmp, _) => self.flag(id),
            (Opcode::Load, &[address]) => {
                let (base, offset) = self.address(address);
                self.insts.push(Inst::Load { bytes: bytes(inst.ty), to, base, offset });
            }
            (Opcode::Store, &[value, address]) => {
                let (from, (base, offset)) = (self.register(value), self.address(address));
                let bytes = bytes(self.function.operands(id)[0].ty);
                self.insts.push(Inst::Store { bytes, from, base, offset });
            }
            (Opcode::Call, &[Value::Global(callee), ref arguments @ ..]) => {
                arguments.iter().zip(ARGUMENTS).for_each(|(&value, to)| self.copy(to, value));
                let callee = self.module.symbol_name(callee).into();
                let call = Inst::Call { callee, arguments: arguments.len() };
                self.insts.extend([call, Inst::copy(to, A0)]);
            }
            (Opcode::Ret, &[value]) => {
                self.copy(A0, value);
                self.insts.push(Inst::Return);
            }
            (Opcode::Br, &[Value::Block(next)]) => {
                self.insts.push(Inst::Jump(self.block_indices[&next]))
            }
            (Opcode::Br, &[Value::Inst(compare), Value::Block(yes), Value::Block(no)]) => {
                let (condition, sides) = self.comparison(compare);
                let [left, right] = sides.map(|side| self.register(side));
                let (yes, no) = (self.block_indices[&yes], self.block_indices[&no]);
                self.insts.extend([Inst::Branch(condition, left, right, yes), Inst::Jump(no)]);
            }
            (opcode, _) => self.binary(Op::of(opcode), to, operands[0], operands[1]),
        }
    }

    fn binary(&mut self, op: Op, to: Reg, mut left: Value, mut right: Value) {
        if let (Value::Int(_), Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor) = (left, op) {
            std::mem::swap(&mut left, &mut right);
        }
        let mut left = self.register(left);
        if let Value::Int(literal) = right
            && let Some(steps) = immediate_steps(op, literal)
        {
            for (op, operand) in steps {
                self.insts.push(Inst::OpImm(op, to, left, operand));
                left = to;
            }
        } else {
            let right = self.register(right);
            self.insts.push(Inst::Op(op, to, left, right));
        }
    }

    /// Computes a comparison as 1 or 0. Phase 5 removes this code if only a branch uses the result.
    fn flag(&mut self, compare: InstId) {
        let (to, (condition, [left, right])) = (result(compare), self.comparison(compare));
        let is_equality = matches!(condition, Condition::Eq | Condition::Ne);
        let from = if is_equality && right == Value::Int(0) {
            self.register(left)
        } else {
            self.binary(if is_equality { Op::Xor } else { Op::Sltu }, to, left, right);
            to
        };
        self.insts.extend(match condition {
            Condition::Eq => Some(Inst::OpImm(Op::Sltu, to, from, 1)),
            Condition::Ne => Some(Inst::Op(Op::Sltu, to, ZERO, from)),
            Condition::Geu => Some(Inst::OpImm(Op::Xor, to, from, 1)),
            Condition::Ltu => None,
        });
    }

    fn comparison(&self, compare: InstId) -> (Condition, [Value; 2]) {
        let (predicate, sides) = (self.function[compare].predicate, self.operands(compare));
        Condition::of(predicate.expect("a branch tests a comparison"), [sides[0], sides[1]])
    }

    /// Splits the address of a load or store into a base register and an immediate offset.
    fn address(&mut self, address: Value) -> (Reg, i64) {
        let sum = self
            .function
            .definition(address)
            .map(|(id, inst)| (id, inst.opcode, self.operands(id)));
        let (base, offset) = match sum
            .as_ref()
            .map(|(id, opcode, operands)| (*id, *opcode, &operands[..]))
        {
            Some((_, Opcode::Add, &[base, Value::Int(by)] | &[Value::Int(by), base])) => (base, by),
            Some((gep, Opcode::GetElementPtr, &[base, _])) => match self.addend(gep) {
                Addend::Offset(by) => (base, by),
                _ => (address, 0),
            },
            _ => (address, 0),
        };
        match base {
            Value::Int(base) => {
                let (upper, low) = split(base.wrapping_add(offset));
                (self.register(Value::Int(upper)), low)
            }
            Value::Global(symbol) if offset.unsigned_abs() < 1 << 24 => {
                self.page(self.data.offsets[&symbol] + offset)
            }
            _ if fits_immediate(offset) => (self.register(base), offset),
            _ => (self.register(address), 0),
        }
    }

    /// What a `getelementptr` adds to its base. The front end and the pass emit only one index.
    fn addend(&self, gep: InstId) -> Addend {
        self.module.addends(self.function, gep).next().unwrap_or(Addend::Offset(0))
    }

    /// A base register and an immediate offset that address `offset` in the program's data.
    fn page(&mut self, offset: i64) -> (Reg, i64) {
        let (to, (upper, low)) = (self.temporary(), split(offset));
        self.insts.push(Inst::Page(to, upper as i32));
        (to, low)
    }

    fn temporary(&mut self) -> Reg {
        self.registers += 1;
        self.registers - 1
    }

    fn register(&mut self, value: Value) -> Reg {
        match value {
            Value::Int(0) => ZERO,
            Value::Int(_) | Value::Global(_) => {
                let to = self.temporary();
                self.copy(to, value);
                to
            }
            Value::Param(index) => VIRTUAL + index as usize,
            Value::Inst(inst) => result(inst),
            _ => unreachable!("{value:?} is not a number"),
        }
    }

    fn copy(&mut self, to: Reg, value: Value) {
        let inst = match value {
            Value::Int(literal) => Inst::set(to, literal),
            Value::Global(symbol) => {
                let (page, low) = self.page(self.data.offsets[&symbol]);
                Inst::OpImm(Op::Add, to, page, low)
            }
            _ => Inst::copy(to, self.register(value)),
        };
        self.insts.push(inst);
    }

    fn operands(&self, inst: InstId) -> Vec<Value> {
        self.function.operands(inst).iter().map(|operand| self.strip_casts(operand.value)).collect()
    }

    /// Looks through the front end's casts, which need no code: a load extends, and a store
    /// truncates.
    fn strip_casts(&self, value: Value) -> Value {
        match self.function.definition(value) {
            Some((id, inst)) if inst.opcode.is_cast() && inst.opcode != Opcode::BitCast => {
                self.operands(id)[0]
            }
            _ => value,
        }
    }
}

fn bytes(ty: Type) -> usize {
    let Type::Int(bits) = ty else { unreachable!("memory holds only integers") };
    bits as usize / 8
}

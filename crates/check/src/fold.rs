//! Constant folding: evaluates each instruction that only computes a constant or offsets a pointer.
//!
//! The input is one function. The output is a [`Folder`], which gives the [`Folded`] value of any
//! operand. The original and the result are folded separately, and their values then compared.
//!
//! ```text
//! %k = bitcast i32 1000 to i32              Int 1000
//! %r = add i32 %k, 4                        Int 1004
//! %p = getelementptr i8, ptr @g, i32 %r     Pointer @g + 1004
//! ```

use consthoist_ir::{
    self as ir, Addend, Constant, Flags, Function, InstId, Module, Name, Opcode, Operand, Type,
    Value,
};
use rustc_hash::FxHashSet;

use crate::barrier::BarrierRules;
use crate::observed;
use crate::poison::{FlaggedStep, Index, Path, Paths};
use crate::table::OwnTable;

/// What an operand is known to be. Integers are zero-extended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Folded<'m> {
    Int {
        bits: u32,
        value: u128,
    },
    /// `zext` or `sext` of an integer to more than 128 bits.
    Extended {
        opcode: Opcode,
        bits: u32,
        value: u128,
    },
    /// A floating-point literal, identified by its token.
    Float {
        bits: u32,
        spelling: &'m [u8],
    },
    Pointer {
        root: Root<'m>,
        offset: i128,
        path: Path,
    },
    /// Any other SSA value of the function, which is opaque.
    Local(Local<'m>),
    /// `root - subtrahend`, shifted by `right` or by `left`, or by both and ORed together. Only a
    /// switch may use this value.
    Rebased {
        root: Local<'m>,
        subtrahend: u128,
        right: Option<u32>,
        left: Option<u32>,
    },
}

/// What a pointer is an offset from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Root<'m> {
    /// No base: the pointer is `inttoptr` of the offset. Holds the integer's width, raised to at
    /// least 64, since the cast zero-extends and so a narrower integer gives the same pointer.
    Absolute(u32),
    Symbol(&'m [u8]),
    Local(Local<'m>),
}

/// An SSA value, identified as in the text: by parameter index, by number or by name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Local<'m> {
    Param(u32),
    Number(u32),
    Text(&'m [u8]),
}

/// The folded values of one function's instructions.
pub(crate) struct Folder<'m> {
    pub(crate) module: &'m Module,
    pub(crate) function: &'m Function,
    paths: &'m Paths,
    values: Vec<Option<Folded<'m>>>,
    /// The instructions whose text must not change, since the program can observe whether they
    /// fold.
    pub(crate) observed: FxHashSet<InstId>,
    /// Whether each cast in the original spells its result type as its users do, which the typed
    /// pointers of LLVM 14 demand. If so, the result must too.
    has_strict_types: bool,
}

impl<'m> Folder<'m> {
    /// Folds `function`. For a function of the result, `original` is the folder of its counterpart.
    /// Only then, and only for instructions that the original lacks, do barriers, loads from the
    /// function's table and switch rebasing fold too.
    pub(crate) fn new(
        module: &'m Module,
        function: &'m Function,
        paths: &'m Paths,
        original: Option<&Folder<'m>>,
    ) -> Folder<'m> {
        let (values, observed) =
            (vec![None; function.inst_bound()], observed::instructions(module, function));
        let mut folder =
            Folder { module, function, paths, values, observed, has_strict_types: true };
        let mut operands = function.insts().flat_map(|id| function.operands(id));
        folder.has_strict_types = match original {
            Some(original) => original.has_strict_types,
            None => operands.all(|operand| match operand.value {
                Value::Inst(id) => folder.has_type(id, operand.ty),
                _ => true,
            }),
        };
        let old_names: Option<FxHashSet<&[u8]>> =
            original.map(|it| it.function.insts().filter_map(|id| it.name(id)).collect());
        let barriers = BarrierRules::of(module, function);
        let table = original.and_then(|it| OwnTable::of([it.module, module], function));
        // In this order every definition comes before its uses, phis and dead code aside.
        let dead = function.blocks().filter(|&block| !function.cfg().is_reachable(block));
        let blocks = function.cfg().reverse_postorder().chain(dead);
        for &inst in blocks.flat_map(|block| function.body(block)) {
            let is_new = || Some(!old_names.as_ref()?.contains(folder.name(inst)?));
            let evaluate_new = || match function[inst].opcode {
                Opcode::Call => folder
                    .fold(barriers.operand(module, function, inst)?)
                    .filter(|it| matches!(it, Folded::Int { .. } | Folded::Pointer { .. })),
                Opcode::Load => folder.load(inst, table.as_ref()?),
                _ => folder.rebase(inst),
            };
            folder.values[inst.index()] =
                folder.evaluate(inst).or_else(|| is_new()?.then(evaluate_new)?);
        }
        folder
    }

    fn name(&self, id: InstId) -> Option<&'m [u8]> {
        let Name::Text(name) = self.function[id].name else { return None };
        Some(self.module.text(name))
    }

    /// Whether the instruction has no side effect and a known value, so that its users do not need
    /// it.
    pub(crate) fn is_folded(&self, id: InstId) -> bool {
        self.values[id.index()].is_some()
    }

    pub(crate) fn fold(&self, operand: &Operand) -> Option<Folded<'m>> {
        let symbol = |id: ir::GlobalId| {
            let root = Root::Symbol(self.module.text(self.module[id].name));
            (!self.module[id].is_thread_local).then_some(Folded::Pointer {
                root,
                offset: 0,
                path: None,
            })
        };
        let local = |local| match operand.ty {
            Type::Ptr | Type::TypedPtr(_) => {
                Folded::Pointer { root: Root::Local(local), offset: 0, path: None }
            }
            _ => Folded::Local(local),
        };
        match (operand.value, operand.ty) {
            (Value::Param(index), _) => Some(local(Local::Param(index))),
            (Value::Inst(id), ty) => match (self.values[id.index()], self.function[id].name) {
                (Some(value), _) => self.has_type(id, ty).then_some(value),
                (None, Name::Text(name)) => Some(local(Local::Text(self.module.text(name)))),
                (None, Name::Number(number)) => Some(local(Local::Number(number))),
                (None, Name::None) => None,
            },
            (Value::Global(id), _) => symbol(id),
            (value, Type::Int(bits @ ..=128)) if self.function.integer(value).is_some() => {
                Some(int(bits, self.function.integer(value)? as u128))
            }
            (_, Type::Float(bits)) if self.module.float_bits(self.function, operand).is_some() => {
                Some(Folded::Float { bits, spelling: self.module.text(operand.span) })
            }
            (Value::Const(id), ty) => match self.function[id] {
                Constant::Cast { opcode, bits, value } => {
                    cast(opcode, int(bits, value as u128), ty)
                }
                Constant::Offset { symbol: id, offset: bytes, flags, bits } => {
                    let index = Index { value: bytes.into(), bits: bits.max(32), bytes };
                    self.offset(symbol(id)?, flags, vec![index])
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether `ty`, as a user spells it, matches the result type of the cast `id`. The verifier
    /// does not tell typed pointers apart, so this compares their tokens.
    fn has_type(&self, id: InstId, ty: Type) -> bool {
        let (module, inst) = (self.module, &self.function[id]);
        let words =
            |ty| module.tokens(module.spelling(ty).unwrap_or_default()).map(|it| module.text(it));
        !self.has_strict_types || !inst.opcode.is_cast() || words(inst.ty).eq(words(ty))
    }

    /// The value of a cast, a constant `getelementptr` or arithmetic on constants. `None` for any
    /// other instruction.
    fn evaluate(&self, id: InstId) -> Option<Folded<'m>> {
        let inst = &self.function[id];
        match (inst.opcode, self.function.operands(id)) {
            (Opcode::GetElementPtr, [base, ..]) => {
                self.offset(self.fold(base)?, inst.flags, self.indices(id)?)
            }
            _ if inst.flags != Flags::NONE => None,
            (opcode, [operand]) if opcode.is_cast() => cast(opcode, self.fold(operand)?, inst.ty),
            (opcode, [left, right]) if opcode.is_binary() => {
                match (self.fold(left)?, self.fold(right)?) {
                    (Folded::Int { bits, value: left }, Folded::Int { value: right, .. }) => {
                        binary(opcode, bits, left, right)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The indices of a `getelementptr`, if each adds a known number of bytes.
    fn indices(&self, gep: InstId) -> Option<Vec<Index>> {
        let Folder { module, function, .. } = *self;
        let operands = &function.operands(gep)[1..];
        let is_in_bytes = operands.len() == 1 && function[gep].element == Type::Int(8);
        (is_in_bytes || module.constant_offset(function, gep).is_some()).then_some(())?;
        let index = |(operand, addend)| {
            let Folded::Int { bits, value } = self.fold(operand)? else { return None };
            let value = signed(bits, value);
            let bytes = match addend {
                _ if is_in_bytes => value.try_into().ok()?,
                Addend::Offset(bytes) => bytes,
                _ => return None,
            };
            Some(Index { value, bits: bits.max(32), bytes })
        };
        operands.iter().zip(module.addends(function, gep)).map(index).collect()
    }

    fn offset(&self, base: Folded<'m>, flags: Flags, indices: Vec<Index>) -> Option<Folded<'m>> {
        let Folded::Pointer { root, offset: from, mut path } = base else { return None };
        let bytes = indices.iter().fold(0_i64, |sum, index| sum.wrapping_add(index.bytes));
        if flags != Flags::NONE && indices.iter().any(|index| index.value != 0) {
            path = self.paths.extend(path, FlaggedStep { from, flags, indices });
        }
        // The indices are summed in 64 bits, so equal sums prove equal pointers only for widths up
        // to 64 bits.
        let is_exact = bytes == 0 || !matches!(root, Root::Absolute(65..));
        is_exact.then_some(Folded::Pointer { root, offset: from.checked_add(bytes.into())?, path })
    }

    fn load(&self, id: InstId, table: &OwnTable<'m>) -> Option<Folded<'m>> {
        let address = self.fold(self.function.operands(id).first()?)?;
        let Folded::Pointer { root: Root::Symbol(name), offset, path: None } = address else {
            return None;
        };
        (name == table.name && self.function[id].flags == Flags::NONE).then_some(())?;
        let (bits, spelling) = table.entry(self.module, self.function, id, offset)?;
        Some(Folded::Float { bits, spelling })
    }

    /// Folds one instruction of a switch rebasing: a `sub` from the switch's operand, or an `lshr`,
    /// `shl` or `or` of the rotation that may follow.
    fn rebase(&self, id: InstId) -> Option<Folded<'m>> {
        use Folded::{Int, Rebased};
        let (inst, [first, second]) = (&self.function[id], self.function.operands(id)) else {
            return None;
        };
        let (Type::Int(bits), Flags::NONE) = (inst.ty, inst.flags) else { return None };
        let amount = |by: u128| u32::try_from(by).ok().filter(|by| (1..bits).contains(by));
        Some(match (inst.opcode, self.fold(first)?, self.fold(second)?) {
            (Opcode::Sub, Folded::Local(root), Int { value, .. }) => {
                Rebased { root, subtrahend: value, right: None, left: None }
            }
            (
                Opcode::LShr,
                Rebased { root, subtrahend, right: None, left: None },
                Int { value, .. },
            ) => Rebased { root, subtrahend, right: Some(amount(value)?), left: None },
            (
                Opcode::Shl,
                Rebased { root, subtrahend, right: None, left: None },
                Int { value, .. },
            ) => Rebased { root, subtrahend, right: None, left: Some(amount(value)?) },
            (
                Opcode::Or,
                Rebased { root, subtrahend, right: right @ Some(_), left: None },
                Rebased { root: same, subtrahend: equal, right: None, left: left @ Some(_) },
            ) if (root, subtrahend) == (same, equal) => Rebased { root, subtrahend, right, left },
            // If the switch's operand is a constant, the `sub` and the shifts have already folded
            // to integers.
            (Opcode::Or, Int { value: low, .. }, Int { value: high, .. }) => int(bits, low | high),
            _ => return None,
        })
    }
}

impl<'m> Folded<'m> {
    /// Undoes a rebasing. Given a switch's operand `self` and one of its `case` values, returns the
    /// operand and the case value of the original switch. `None` unless the rebasing is one-to-one.
    pub(crate) fn original_case(self, case: Folded<'m>) -> Option<(Folded<'m>, Folded<'m>)> {
        // With a constant operand, all that matters is which case it equals.
        if let (Folded::Int { .. }, Folded::Int { .. }) = (self, case) {
            return Some((int(1, 1), int(1, (self == case).into())));
        }
        let (Folded::Rebased { root, subtrahend, right, left }, Folded::Int { bits, value }) =
            (self, case)
        else {
            return None;
        };
        let unrotated = match (right, left) {
            (None, None) => value,
            (Some(right), Some(left)) if right + left == bits => value << right | value >> left,
            _ => return None,
        };
        Some((Folded::Local(root), int(bits, unrotated.wrapping_add(subtrahend))))
    }
}

fn int(bits: u32, value: u128) -> Folded<'static> {
    Folded::Int { bits, value: value & u128::MAX >> (128 - bits) }
}

fn signed(bits: u32, value: u128) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

fn binary(opcode: Opcode, bits: u32, left: u128, right: u128) -> Option<Folded<'static>> {
    let is_in_range = right < bits.into();
    let value = match opcode {
        Opcode::Add => left.wrapping_add(right),
        Opcode::Sub => left.wrapping_sub(right),
        Opcode::Xor => left ^ right,
        Opcode::Shl if is_in_range => left << right,
        Opcode::LShr if is_in_range => left >> right,
        _ => return None,
    };
    Some(int(bits, value))
}

fn cast(opcode: Opcode, from: Folded<'_>, to: Type) -> Option<Folded<'_>> {
    match (opcode, from, to) {
        (Opcode::BitCast, Folded::Pointer { .. }, Type::Ptr | Type::TypedPtr(_)) => Some(from),
        (_, Folded::Int { bits, value }, _) => Some(match (opcode, to) {
            (Opcode::BitCast, Type::Int(same)) if bits == same => from,
            (Opcode::IntToPtr, Type::Ptr | Type::TypedPtr(_)) => Folded::Pointer {
                root: Root::Absolute(bits.max(64)),
                offset: value as i128,
                path: None,
            },
            (Opcode::Trunc, Type::Int(fewer)) if fewer < bits => int(fewer, value),
            (Opcode::ZExt, Type::Int(more @ ..=128)) if more > bits => int(more, value),
            (Opcode::SExt, Type::Int(more @ ..=128)) if more > bits => {
                int(more, signed(bits, value) as u128)
            }
            (Opcode::ZExt | Opcode::SExt, Type::Int(129..)) => {
                Folded::Extended { opcode, bits, value }
            }
            _ => return None,
        }),
        _ => None,
    }
}

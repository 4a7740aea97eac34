//! Proves that one module is another with constants hoisted.
//!
//! Both are reduced to a normal form: their tokens, less the instructions that only compute a
//! constant, and with each constant operand replaced by its value. Equal normal forms mean equal
//! programs. Nothing here knows how the planner works, or calls any of it.

use consthoist_ir::analysis::Cfg;
use consthoist_ir::{
    self as ir, Constant, Flags, Function, InstId, Module, Name, Opcode, Operand, Position, Span,
    Type, Value,
};

/// Why [`check`] could not prove two modules equivalent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    /// The first is not valid IR.
    #[error("the original is not valid: {0}")]
    Before(ir::Error),
    /// The second is not valid IR.
    #[error("the result is not valid: {0}")]
    After(ir::Error),
    /// They differ by more than how constants are computed.
    #[error("line {} of the result does not fold back to line {} of the original", after.line, before.line)]
    Differ {
        /// The first difference, in the original.
        before: Box<Position>,
        /// The same in the result.
        after: Box<Position>,
    },
}

/// Proves that the text `after` is valid, and that folding its constants gives what folding those of
/// `before` gives. Spacing and comments do not count.
///
/// ```
/// let before = "define i32 @f() { ret i32 1004 }";
/// let after = "define i32 @f() { %k = bitcast i32 1000 to i32  %r = add i32 %k, 4  ret i32 %r }";
/// assert!(consthoist::check(before, after).is_ok());
/// assert!(consthoist::check(before, after.replace("4", "5")).is_err());
/// ```
pub fn check(before: impl Into<Vec<u8>>, after: impl Into<Vec<u8>>) -> Result<(), CheckError> {
    let before = Module::parse(before).map_err(CheckError::Before)?;
    let after = Module::parse(after).map_err(CheckError::After)?;
    match normal_form(&before).zip(normal_form(&after)).find(|(old, new)| old.0 != new.0) {
        None => Ok(()),
        Some(((_, old), (_, new))) => Err(CheckError::Differ {
            before: Box::new(Position::of(old, before.source())),
            after: Box::new(Position::of(new, after.source())),
        }),
    }
}

#[derive(PartialEq)]
enum Item<'m> {
    Token(&'m [u8]),
    Constant(Folded<'m>),
    /// The number of a result, which the text need not show.
    Number(u32),
    End,
}

/// The value of a constant. Integers are zero-extended.
#[derive(Clone, Copy, PartialEq)]
enum Folded<'m> {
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
    /// `inttoptr` of an integer.
    Address {
        bits: u32,
        value: u128,
        pointer: Pointer<'m>,
    },
    Symbol {
        name: &'m [u8],
        offset: i64,
        flags: Flags,
    },
}

/// A pointer type. The verifier does not tell typed pointers apart, so their spellings must agree.
#[derive(Clone, Copy)]
struct Pointer<'m>(&'m Module, Type);

impl PartialEq for Pointer<'_> {
    fn eq(&self, other: &Self) -> bool {
        let [mine, theirs] = [self, other].map(|&Pointer(module, ty)| {
            tokens(module, module.spelling(ty).unwrap_or_default()).map(|(token, _)| token)
        });
        mine.eq(theirs)
    }
}

fn normal_form(module: &Module) -> impl Iterator<Item = (Item<'_>, Span)> {
    let end = module.source().len();
    let mut done = 0;
    let functions = module.functions().flat_map(move |(_, function)| {
        let between = Span {
            start: std::mem::replace(&mut done, function.span.end),
            end: function.span.start,
        };
        tokens(module, between).chain(Folder::new(module, function).normal_form())
    });
    let last = module.functions().last().map_or(0, |(_, function)| function.span.end as usize);
    functions.chain(tokens(module, Span::new(last..end))).chain([(Item::End, Span::new(end..end))])
}

fn tokens(module: &Module, span: Span) -> impl Iterator<Item = (Item<'_>, Span)> {
    module.tokens(span).map(|token| (Item::Token(module.text(token)), token))
}

struct Folder<'m> {
    module: &'m Module,
    function: &'m Function,
    /// The value of each instruction that only computes a constant.
    values: Vec<Option<Folded<'m>>>,
}

impl<'m> Folder<'m> {
    fn new(module: &'m Module, function: &'m Function) -> Folder<'m> {
        let mut folder = Folder { module, function, values: vec![None; function.inst_bound()] };
        // In this order every definition comes before its uses, phis aside.
        for &inst in Cfg::of(function).reverse_postorder().flat_map(|block| function.body(block)) {
            folder.values[inst.index()] = folder.evaluate(inst);
        }
        folder
    }

    fn normal_form(&self) -> Vec<(Item<'m>, Span)> {
        let mut items = Vec::new();
        let mut done = self.function.span.start;
        let mut replace = |span: Span, item: Option<Item<'m>>| {
            items.extend(tokens(
                self.module,
                Span { start: std::mem::replace(&mut done, span.end), end: span.start },
            ));
            items.extend(item.map(|item| (item, span)));
        };
        for id in self.function.insts() {
            let inst = &self.function[id];
            match inst.name {
                Name::Text(_) if self.values[id.index()].is_some() && !inst.described => {
                    replace(inst.span, None);
                    continue;
                }
                Name::Number(number) => {
                    replace(Span { end: inst.span.start, ..inst.span }, Some(Item::Number(number)))
                }
                _ => {}
            }
            for (index, operand) in self.function.operands(id).iter().enumerate() {
                // Where a literal is required, the spelling must match as well as the value.
                let start = if self.may_be_variable(id, index) {
                    operand.span.start
                } else {
                    operand.span.end
                };
                if let Some(value) = self.fold(operand) {
                    replace(Span { start, ..operand.span }, Some(Item::Constant(value)));
                }
            }
        }
        replace(Span { start: self.function.span.end, ..self.function.span }, None);
        items
    }

    /// Whether the operand means the same as a variable as it does as a literal.
    fn may_be_variable(&self, id: InstId, index: usize) -> bool {
        let (inst, operands) = (&self.function[id], self.function.operands(id));
        let is_assembly = |callee| matches!(callee, Value::Const(callee) if self.function[callee] == Constant::Assembly);
        let is_arithmetic = |name: &[u8]| {
            [
                "umin",
                "umax",
                "smin",
                "smax",
                "uadd",
                "sadd",
                "usub",
                "ssub",
                "umul.with",
                "smul.with",
                "fshl",
                "fshr",
            ]
            .iter()
            .any(|known| {
                name.strip_prefix(known.as_bytes()).is_some_and(|rest| rest.starts_with(b"."))
            })
        };
        !operands[index].pinned
            && match inst.opcode {
                Opcode::Switch => index == 0,
                // Later indices may select fields.
                Opcode::GetElementPtr => index < 2,
                Opcode::Alloca | Opcode::LandingPad => false,
                opcode if opcode.is_call() => {
                    let is_direct_callee = index == 0
                        && !matches!(self.fold(&operands[0]), Some(Folded::Address { .. }));
                    !is_direct_callee
                        && !is_assembly(operands[0].value)
                        && self.module.intrinsic(self.function, id).is_none_or(is_arithmetic)
                }
                _ => true,
            }
    }

    fn fold(&self, operand: &Operand) -> Option<Folded<'m>> {
        let symbol = |id: ir::GlobalId, offset, flags| {
            let global = &self.module[id];
            let flags = if offset == 0 { Flags::NONE } else { flags };
            (!global.is_thread_local).then(|| Folded::Symbol {
                name: self.module.text(global.name),
                offset,
                flags,
            })
        };
        match (operand.value, operand.ty) {
            (Value::Inst(inst), _) => self.values[inst.index()],
            (Value::Global(id), _) => symbol(id, 0, Flags::NONE),
            (value, Type::Int(bits @ ..=128)) if self.function.integer(value).is_some() => {
                Some(int(bits, self.function.integer(value)? as u128))
            }
            (Value::Const(id), ty) => match self.function[id] {
                Constant::Cast { opcode, bits, value } => {
                    cast(self.module, opcode, int(bits, value as u128), ty)
                }
                Constant::Offset { symbol: id, offset, flags, .. } => symbol(id, offset, flags),
                _ => None,
            },
            _ => None,
        }
    }

    /// The result of an instruction that has no effect and cannot give poison.
    fn evaluate(&self, id: InstId) -> Option<Folded<'m>> {
        let inst = &self.function[id];
        match (inst.opcode, self.function.operands(id)) {
            (Opcode::GetElementPtr, [base, index])
                if inst.element == Type::Int(8) && base.ty == Type::Ptr =>
            {
                let Folded::Int { bits, value } = self.fold(index)? else { return None };
                offset(self.fold(base)?, signed(bits, value).try_into().ok()?, inst.flags)
            }
            _ if inst.flags != Flags::NONE => None,
            (opcode, [operand]) if opcode.is_cast() => {
                cast(self.module, opcode, self.fold(operand)?, inst.ty)
            }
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

fn cast<'m>(module: &'m Module, opcode: Opcode, from: Folded<'m>, to: Type) -> Option<Folded<'m>> {
    match (opcode, from, to) {
        (Opcode::BitCast, Folded::Int { bits, .. }, Type::Int(same)) if bits == same => Some(from),
        (Opcode::BitCast, Folded::Symbol { .. } | Folded::Address { .. }, Type::Ptr) => Some(from),
        (Opcode::IntToPtr, Folded::Int { bits, value }, Type::Ptr | Type::TypedPtr(_)) => {
            Some(Folded::Address { bits, value, pointer: Pointer(module, to) })
        }
        (Opcode::Trunc, Folded::Int { bits, value }, Type::Int(fewer)) if fewer < bits => {
            Some(int(fewer, value))
        }
        (Opcode::ZExt, Folded::Int { bits, value }, Type::Int(more @ ..=128)) if more > bits => {
            Some(int(more, value))
        }
        (Opcode::SExt, Folded::Int { bits, value }, Type::Int(more @ ..=128)) if more > bits => {
            Some(int(more, signed(bits, value) as u128))
        }
        (Opcode::ZExt | Opcode::SExt, Folded::Int { bits, value }, Type::Int(129..)) => {
            Some(Folded::Extended { opcode, bits, value })
        }
        _ => None,
    }
}

fn offset(base: Folded<'_>, offset: i64, flags: Flags) -> Option<Folded<'_>> {
    match base {
        _ if offset == 0 => Some(base),
        Folded::Symbol { name, offset: 0, .. } => Some(Folded::Symbol { name, offset, flags }),
        // Without wrapping, the width of a pointer does not matter.
        Folded::Address { bits, value, pointer } if flags == Flags::NONE => {
            let value = value
                .checked_add_signed(offset.into())
                .filter(|sum| sum.checked_shr(bits).unwrap_or(0) == 0)?;
            Some(Folded::Address { bits, value, pointer })
        }
        _ => None,
    }
}

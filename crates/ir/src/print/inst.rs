//! Prints an instruction that the builder or the editor made.

use std::io;

use super::Printer;
use crate::scanner::{Scanner, number};
use crate::symbol::{Declaration, Source};
use crate::{
    Constant, Extension, Extensions, Flags, Function, GlobalId, InstId, Name, Opcode, Operand,
    Type, Value, barrier,
};

const FLAGS: [(Flags, &str); 4] = [
    (Flags::INBOUNDS, "inbounds"),
    (Flags::NUSW, "nusw"),
    (Flags::NUW, "nuw"),
    (Flags::ORDERED, "volatile"),
];

fn pairs(operands: &[Operand]) -> impl Iterator<Item = (Type, Value)> {
    operands.iter().map(|operand| (operand.ty, operand.value))
}

impl Printer<'_> {
    pub(super) fn inst(&mut self, function: &Function, id: InstId) -> io::Result<()> {
        let inst = &function[id];
        if inst.name != Name::None {
            self.name("%", inst.name)?;
            self.put(" = ")?;
        }
        self.put(inst.opcode.keyword())?;
        let flags = FLAGS.into_iter().filter(|&(flag, _)| inst.flags.has(flag));
        let mut words = flags.map(|(_, word)| word).chain(inst.predicate.map(|it| it.keyword()));
        words.try_for_each(|word| write!(self.out, " {word}"))?;
        self.operands(function, id)?;
        if let Some(index) = function.member_index(id) {
            write!(self.out, ", {index}")?;
        }
        self.align(inst.align)?;
        if !inst.location.is_empty() {
            self.put(", !dbg ")?;
            self.put(self.module.text(inst.location))?;
        }
        Ok(())
    }

    fn operands(&mut self, function: &Function, id: InstId) -> io::Result<()> {
        let (inst, operands) = (&function[id], function.operands(id));
        match (inst.opcode, operands) {
            (opcode, [left, right]) if opcode.is_binary() || inst.predicate.is_some() => {
                self.typed(" ", function, [(left.ty, left.value)])?;
                self.put(", ")?;
                self.value(function, right.ty, right.value)
            }
            (opcode, _) if opcode.is_cast() => {
                self.typed(" ", function, pairs(operands))?;
                self.put(" to ")?;
                self.ty(inst.ty)
            }
            (Opcode::Phi, _) => {
                self.put(" ")?;
                self.ty(inst.ty)?;
                for (index, (ty, value)) in pairs(operands).enumerate() {
                    self.put(if index == 0 { " [ " } else { [" ], [ ", ", "][index % 2] })?;
                    self.value(function, ty, value)?;
                }
                self.put(if operands.is_empty() { "" } else { " ]" })
            }
            (Opcode::Call, [callee, arguments @ ..]) => self.call(function, id, callee, arguments),
            (Opcode::Switch, [_, _, cases @ ..]) => {
                self.typed(" ", function, pairs(&operands[..2]))?;
                self.put(" [")?;
                cases.chunks(2).try_for_each(|case| self.typed("\n    ", function, pairs(case)))?;
                self.put("\n  ]")
            }
            (Opcode::Alloca | Opcode::GetElementPtr | Opcode::Load, _) => {
                self.put(" ")?;
                self.ty(if inst.opcode == Opcode::Load { inst.ty } else { inst.element })?;
                self.typed(", ", function, pairs(operands))
            }
            (Opcode::Ret, []) => self.put(" void"),
            _ => self.typed(" ", function, pairs(operands)),
        }
    }

    fn call(
        &mut self,
        function: &Function,
        id: InstId,
        callee: &Operand,
        arguments: &[Operand],
    ) -> io::Result<()> {
        let mut extensions = function.call_extensions.get(&id).cloned();
        if let Value::Global(symbol) = callee.value {
            self.calling_convention(symbol)?;
            extensions.get_or_insert_with(|| self.module.extensions_of(symbol));
        }
        let extensions = extensions.unwrap_or_default();
        self.extension(extensions.result)?;
        self.put(" ")?;
        self.ty(function[id].ty)?;
        self.put(" ")?;
        if let Some(fixed) = function.fixed_arguments(id) {
            let types = arguments.iter().take(fixed).map(|argument| argument.ty);
            self.parameter_types(types, &Extensions::default(), true)?;
            self.put(" ")?;
        }
        // The only inline assembly that can be made is a barrier.
        let is_barrier = !callee.span.is_empty();
        match is_barrier {
            true => self.put(self.module.text(callee.span))?,
            false => self.value(function, callee.ty, callee.value)?,
        }
        self.arguments(function, pairs(arguments), &extensions)?;
        if is_barrier {
            write!(self.out, " {}", barrier::ATTRIBUTES)?;
            self.put(if function.attributes.is_strict_fp { " strictfp" } else { "" })?;
        }
        Ok(())
    }

    /// Prints an argument list, such as `(ptr %p, i8 signext %x)`.
    pub(super) fn arguments(
        &mut self,
        function: &Function,
        values: impl Iterator<Item = (Type, Value)>,
        extensions: &Extensions,
    ) -> io::Result<()> {
        self.put("(")?;
        for (index, (ty, value)) in values.enumerate() {
            self.parameter(index, ty, extensions)?;
            self.put(" ")?;
            self.value(function, ty, value)?;
        }
        self.put(")")
    }

    fn parameter(&mut self, index: usize, ty: Type, extensions: &Extensions) -> io::Result<()> {
        self.put(if index == 0 { "" } else { ", " })?;
        self.ty(ty)?;
        self.extension(extensions.params.get(&index).copied())
    }

    pub(super) fn extension(&mut self, extension: Option<Extension>) -> io::Result<()> {
        extension.map_or(Ok(()), |it| write!(self.out, " {}", it.keyword()))
    }

    /// Prints the calling convention of a parsed callee, which a call must repeat: `fastcc`,
    /// `cc 10`, `aarch64_vector_pcs` and so on.
    fn calling_convention(&mut self, callee: GlobalId) -> io::Result<()> {
        let Declaration::Function(_, Source::Parsed(header)) = self.module[callee].declaration
        else {
            return Ok(());
        };
        let words: Vec<_> = Scanner::words(self.module.text(header)).collect();
        let is_convention = |word: &&[u8]| {
            word[0].is_ascii_lowercase() && (word.ends_with(b"cc") || word.ends_with(b"_pcs"))
        };
        let Some(start) = words.iter().position(is_convention) else { return Ok(()) };
        let numbers = words[start + 1..].iter().take_while(|word| number(word).is_some()).count();
        self.put(" ")?;
        self.put(words[start..=start + numbers].join(&b' '))
    }

    /// Prints a list of parameter types, such as `(ptr, i32, ...)`.
    pub(super) fn parameter_types(
        &mut self,
        types: impl ExactSizeIterator<Item = Type>,
        extensions: &Extensions,
        is_variadic: bool,
    ) -> io::Result<()> {
        let dots = if types.len() == 0 { "..." } else { ", ..." };
        self.put("(")?;
        types.enumerate().try_for_each(|(index, ty)| self.parameter(index, ty, extensions))?;
        write!(self.out, "{})", if is_variadic { dots } else { "" })
    }

    /// Prints comma-separated values, each after its type. `lead` goes before the first.
    fn typed(
        &mut self,
        lead: &str,
        function: &Function,
        values: impl IntoIterator<Item = (Type, Value)>,
    ) -> io::Result<()> {
        for (index, (ty, value)) in values.into_iter().enumerate() {
            self.put(if index == 0 { lead } else { ", " })?;
            self.ty(ty)?;
            self.put(" ")?;
            self.value(function, ty, value)?;
        }
        Ok(())
    }

    pub(super) fn ty(&mut self, ty: Type) -> io::Result<()> {
        self.put(self.module.type_name(ty))
    }

    pub(super) fn align(&mut self, bytes: u32) -> io::Result<()> {
        if bytes == 0 { Ok(()) } else { write!(self.out, ", align {bytes}") }
    }

    pub(super) fn value(&mut self, function: &Function, ty: Type, value: Value) -> io::Result<()> {
        if let Some(spelling) = self.spellings.and_then(|it| it.get(&value)) {
            return self.put(spelling);
        }
        match value {
            Value::Inst(inst) => self.name("%", function[inst].name),
            Value::Param(index) => self.name("%", function.params[index as usize].1),
            Value::Block(block) => self.name("%", function[block].name),
            Value::Global(symbol) => self.symbol("", symbol),
            Value::Int(value) if ty == Type::BOOL => write!(self.out, "{}", value != 0),
            Value::Int(value) => write!(self.out, "{value}"),
            Value::Const(constant) => match function[constant] {
                Constant::Wide(value) => write!(self.out, "{value}"),
                Constant::Float(bits) => write!(self.out, "0x{bits:016X}"),
                Constant::Zero => {
                    self.put(if ty.is_pointer() { "null" } else { "zeroinitializer" })
                }
                Constant::Undefined => self.put("poison"),
                // Any other constant can be printed only from its original operand's text. `?` is
                // invalid IR, so the mistake cannot go unnoticed.
                _ => self.put("?"),
            },
        }
    }

    pub(super) fn symbol(&mut self, lead: &str, symbol: GlobalId) -> io::Result<()> {
        self.put(lead)?;
        self.name("@", Name::Text(self.module[symbol].name))
    }

    fn name(&mut self, sigil: &str, name: Name) -> io::Result<()> {
        self.put(sigil)?;
        match name {
            Name::Text(span) => self.put(self.module.text(span)),
            _ => self.put(&*self.module.name(name)),
        }
    }
}

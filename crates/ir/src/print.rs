//! Prints a module: parsed text as it was, with edits patched in, and then whatever was built.

use std::fmt;
use std::io::{self, Write};

use crate::barrier;
use crate::symbol::Declaration;
use crate::{
    Flags, Function, FunctionId, InstId, Module, Name, Opcode, Operand, Span, Type, Value,
};

impl Module {
    /// Writes the module as `.ll` text.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut printer = Printer { module: self, out, copied: 0 };
        let mut replacements = self.replacements.iter().peekable();
        for function in
            self.functions.iter().filter(|function| function.edited && !function.span.is_empty())
        {
            while let Some((old, new)) = replacements.next_if(|(old, _)| **old < function.span) {
                printer.replace(*old, new)?;
            }
            printer.copy_to(self.heading(function))?;
            printer.patch(function)?;
        }
        replacements.try_for_each(|(old, new)| printer.replace(*old, new))?;
        printer.copy_to(self.source().len())?;
        printer.additions()
    }

    /// The module as `.ll` text. Unlike `to_string`, this keeps bytes that are not UTF-8.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.source().len());
        self.write_to(&mut bytes).expect("writing to memory cannot fail");
        bytes
    }

    /// Records the edits to a function that is about to be dropped.
    pub(crate) fn keep_as_text(&mut self, id: FunctionId) {
        let function = &self[id];
        if function.edited {
            let old = Span::new(self.heading(function)..function.span.end as usize);
            let mut new = Vec::with_capacity(2 * old.range().len());
            let mut printer = Printer { module: self, out: &mut new, copied: old.start as usize };
            let printed = printer.patch(function).and_then(|()| printer.copy_to(old.end as usize));
            printed.expect("writing to memory cannot fail");
            self.replacements.insert(old, new.into());
        }
    }

    /// Where the lines of comment start that stand right above a function.
    fn heading(&self, function: &Function) -> usize {
        let mut start = function.span.start as usize;
        while let Some(above) = self.source()[..start].strip_suffix(b"\n") {
            let line = &above[memchr::memrchr(b'\n', above).map_or(0, |end| end + 1)..];
            // A line that starts with `;` may also be the end of a string or of another comment.
            let ends_something = |byte: &u8| matches!(byte, b'"' | b'/' | b'\r');
            if !line.starts_with(b";") || line.trim_ascii_end().iter().any(ends_something) {
                break;
            }
            start -= line.len() + 1;
        }
        start
    }

    /// Writes one function, from `define` to the closing brace, after any strings that were
    /// [concatenated](crate::Editor::concatenate) for it.
    pub fn write_function(&self, id: FunctionId, out: &mut dyn Write) -> io::Result<()> {
        let function = &self[id];
        let mut printer = Printer { module: self, out, copied: function.span.start as usize };
        if function.span.is_empty() {
            return printer.function(function);
        }
        printer.patch(function)?;
        printer.copy_to(function.span.end as usize)
    }

    /// Writes one instruction of `function` as it now is.
    pub fn write_inst(
        &self,
        function: &Function,
        id: InstId,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let span = function[id].span;
        let mut printer = Printer { module: self, out, copied: span.start as usize };
        if span.is_empty() {
            return printer.inst(function, id);
        }
        printer.patch_operands(function, id)?;
        printer.copy_to(span.end as usize)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_bytes()))
    }
}

struct Printer<'a> {
    module: &'a Module,
    out: &'a mut dyn Write,
    /// How much of the source has been written or dropped.
    copied: usize,
}

fn is_blank(byte: &&u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The line end and indentation that `text` ends with, if it does.
fn trailing_break(text: &[u8]) -> Option<&[u8]> {
    let indent = text.iter().rev().take_while(is_blank).count();
    let line_end = match text[..text.len() - indent] {
        [.., b'\r', b'\n'] => 2,
        [.., b'\n' | b'\r'] => 1,
        _ => return None,
    };
    Some(&text[text.len() - indent - line_end..])
}

impl Printer<'_> {
    fn copy_to(&mut self, end: usize) -> io::Result<()> {
        self.out.write_all(&self.module.source()[std::mem::replace(&mut self.copied, end)..end])
    }

    /// Skips to `at`. A word there must not run into the name that may have been written last.
    fn resume_at(&mut self, at: usize) -> io::Result<()> {
        self.copied = at;
        let ends_a_name = b" \t\r\n,;)]}".contains(&self.module.source()[at]);
        if ends_a_name { Ok(()) } else { self.out.write_all(b" ") }
    }

    fn replace(&mut self, old: Span, new: &[u8]) -> io::Result<()> {
        self.copy_to(old.start as usize)?;
        self.copied = old.end as usize;
        self.out.write_all(new)
    }

    fn strings(&mut self, function: &Function) -> io::Result<()> {
        let text = self.module.text(function.span);
        let is_crlf = memchr::memchr(b'\n', text).is_some_and(|end| text[end - 1] == b'\r');
        function.strings.iter().try_for_each(|&definition| {
            self.out.write_all(self.module.text(definition))?;
            self.out.write_all(if is_crlf { b"\r\n" } else { b"\n" })
        })
    }

    fn patch(&mut self, function: &Function) -> io::Result<()> {
        self.strings(function)?;
        // Parsed instructions have the lowest ids, in the order of the text, so a gap is a removal.
        let (mut next_parsed, mut first_new) = (0, 0);
        for (position, id) in
            function.insts().enumerate().filter(|&(_, id)| !function[id].span.is_empty())
        {
            function.insts[next_parsed..id.index()]
                .iter()
                .try_for_each(|removed| self.drop_text(removed.span))?;
            let start = function[id].span.start as usize;
            for &new in &function.order[first_new..position] {
                self.copy_to(start)?;
                self.inst(function, new)?;
                self.out
                    .write_all(trailing_break(&self.module.source()[..start]).unwrap_or(b" "))?;
            }
            self.patch_operands(function, id)?;
            (next_parsed, first_new) = (id.index() + 1, position + 1);
        }
        Ok(())
    }

    fn patch_operands(&mut self, function: &Function, id: InstId) -> io::Result<()> {
        for operand in function.operands(id).iter().filter(|operand| operand.replaced) {
            self.copy_to(operand.span.start as usize)?;
            self.value(function, operand)?;
            self.resume_at(operand.span.end as usize)?;
        }
        Ok(())
    }

    /// Leaves out an instruction, and its line if nothing else is on it.
    fn drop_text(&mut self, span: Span) -> io::Result<()> {
        let (text, range) = (self.module.source(), span.range());
        let end = range.end + text[range.end..].iter().take_while(is_blank).count();
        let line_break = trailing_break(&text[self.copied..range.start])
            .filter(|_| matches!(text[end], b'\r' | b'\n'));
        self.copy_to(range.start - line_break.map_or(0, <[u8]>::len))?;
        if text[range.start - 1].is_ascii_whitespace() {
            self.copied = end;
            return Ok(());
        }
        self.resume_at(end)
    }

    /// The built functions, and declarations of what they call.
    fn additions(&mut self) -> io::Result<()> {
        let mut gap = if self.copied == 0 { "" } else { "\n" };
        for global in &self.module.globals {
            if let Declaration::Implied(result, params) = &global.declaration {
                let params: Vec<String> = params.iter().map(|ty| ty.describe()).collect();
                write!(self.out, "{gap}declare {} @", result.describe())?;
                self.out.write_all(self.module.text(global.name))?;
                writeln!(self.out, "({})", params.join(", "))?;
                gap = "\n";
            }
        }
        for function in self.module.functions.iter().filter(|function| function.span.is_empty()) {
            write!(self.out, "{}", std::mem::replace(&mut gap, "\n"))?;
            self.function(function)?;
            writeln!(self.out)?;
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> io::Result<()> {
        self.strings(function)?;
        write!(self.out, "define {} @", function.result.describe())?;
        self.out.write_all(self.module.text(self.module[function.symbol].name))?;
        let param =
            |&(ty, name): &(Type, Name)| format!("{} %{}", ty.describe(), self.module.name(name));
        writeln!(
            self.out,
            "({}) {{",
            function.params.iter().map(param).collect::<Vec<_>>().join(", ")
        )?;
        for block in function.blocks() {
            writeln!(self.out, "{}:", self.module.name(function[block].name))?;
            for &inst in function.body(block) {
                write!(self.out, "  ")?;
                self.inst(function, inst)?;
                writeln!(self.out)?;
            }
        }
        write!(self.out, "}}")
    }

    /// An instruction that the builder or the editor made.
    fn inst(&mut self, function: &Function, id: InstId) -> io::Result<()> {
        let inst = &function[id];
        if inst.name != Name::None {
            write!(self.out, "%{} = ", self.module.name(inst.name))?;
        }
        write!(self.out, "{}", inst.opcode.keyword())?;
        let flags = [
            (Flags::INBOUNDS, "inbounds"),
            (Flags::NUSW, "nusw"),
            (Flags::NUW, "nuw"),
            (Flags::ORDERED, "volatile"),
        ];
        let flags =
            flags.into_iter().filter(|&(flag, _)| inst.flags.has(flag)).map(|(_, word)| word);
        flags
            .chain(inst.predicate.map(|predicate| predicate.keyword()))
            .try_for_each(|word| write!(self.out, " {word}"))?;
        self.operands(function, id)?;
        if !inst.location.is_empty() {
            self.out.write_all(b", !dbg ")?;
            self.out.write_all(self.module.text(inst.location))?;
        }
        Ok(())
    }

    fn operands(&mut self, function: &Function, id: InstId) -> io::Result<()> {
        let (inst, operands) = (&function[id], function.operands(id));
        let ty = inst.ty.describe();
        match (inst.opcode, operands) {
            (opcode, [left, right]) if opcode.is_binary() || opcode == Opcode::ICmp => {
                self.typed(" ", function, std::slice::from_ref(left))?;
                write!(self.out, ", ")?;
                self.value(function, right)
            }
            (opcode, _) if opcode.is_cast() => {
                self.typed(" ", function, operands)?;
                write!(self.out, " to ")?;
                self.ty(inst.ty)
            }
            (Opcode::Phi, _) => {
                write!(self.out, " {ty}")?;
                for (index, operand) in operands.iter().enumerate() {
                    write!(
                        self.out,
                        "{}",
                        if index == 0 { " [ " } else { [" ], [ ", ", "][index % 2] }
                    )?;
                    self.value(function, operand)?;
                }
                write!(self.out, "{}", if operands.is_empty() { "" } else { " ]" })
            }
            (Opcode::Call, [callee @ Operand { value: Value::Const(_), .. }, hidden]) => {
                write!(self.out, " ")?;
                self.ty(inst.ty)?;
                write!(self.out, " ")?;
                self.out.write_all(self.module.text(callee.span))?;
                self.typed("(", function, std::slice::from_ref(hidden))?;
                write!(self.out, ") {}", barrier::ATTRIBUTES)
            }
            (Opcode::Call, [callee, arguments @ ..]) => {
                write!(self.out, " {ty} ")?;
                self.value(function, callee)?;
                write!(self.out, "(")?;
                self.typed("", function, arguments)?;
                write!(self.out, ")")
            }
            (Opcode::Switch, [_, _, cases @ ..]) => {
                self.typed(" ", function, &operands[..2])?;
                write!(self.out, " [")?;
                cases.chunks(2).try_for_each(|case| self.typed("\n    ", function, case))?;
                write!(self.out, "\n  ]")
            }
            (Opcode::Alloca, _) => write!(self.out, " {}", inst.element.describe()),
            (Opcode::Load, _) => self.typed(&format!(" {ty}, "), function, operands),
            (Opcode::GetElementPtr, _) => self.typed(" i8, ", function, operands),
            (Opcode::Ret, []) => write!(self.out, " void"),
            _ => self.typed(" ", function, operands),
        }
    }

    /// Operands with their types and commas between them. `lead` goes before the first.
    fn typed(&mut self, lead: &str, function: &Function, operands: &[Operand]) -> io::Result<()> {
        for (index, operand) in operands.iter().enumerate() {
            write!(self.out, "{}", if index == 0 { lead } else { ", " })?;
            self.ty(operand.ty)?;
            write!(self.out, " ")?;
            self.value(function, operand)?;
        }
        Ok(())
    }

    fn ty(&mut self, ty: Type) -> io::Result<()> {
        if let Some(spelling) = self.module.spelling(ty) {
            return self.out.write_all(self.module.text(spelling));
        }
        self.out.write_all(ty.describe().as_bytes())
    }

    fn value(&mut self, function: &Function, operand: &Operand) -> io::Result<()> {
        let (sigil, name) = match operand.value {
            Value::Inst(inst) => ("%", function[inst].name),
            Value::Param(index) => ("%", function.params[index as usize].1),
            Value::Block(block) => ("%", function[block].name),
            Value::Global(global) => ("@", Name::Text(self.module[global].name)),
            Value::Int(value) if operand.ty == Type::BOOL => {
                return write!(self.out, "{}", value != 0);
            }
            // Integers are the only constants that can be made.
            literal => {
                return write!(self.out, "{}", function.integer(literal).unwrap_or_default());
            }
        };
        match name {
            Name::Text(span) => self
                .out
                .write_all(sigil.as_bytes())
                .and_then(|()| self.out.write_all(self.module.text(span))),
            _ => write!(self.out, "{sigil}{}", self.module.name(name)),
        }
    }
}

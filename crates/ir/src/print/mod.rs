//! The printer, which turns a module into `.ll` text.
//!
//! Parsed text is copied as it was, with the edits patched in, and whatever was built follows it.
//! Replacing an operand changes only that operand's bytes:
//!
//! ```text
//! %y = add i32 %x,  70000 ; note    becomes    %y = add i32 %x,  %const ; note
//! ```

mod built;
mod inst;
mod sink;

use std::fmt;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use sink::{Edits, FullText, Sink};

use crate::{Function, FunctionId, InstId, Module, Span, Value};

impl Module {
    /// Writes the module as `.ll` text.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = FullText(out);
        let mut printer = Printer::new(self, &mut out, 0);
        printer.put(&self.settings)?;
        let mut replacements = self.replacements.iter().peekable();
        for function in
            self.functions.iter().filter(|function| function.edited && !function.span.is_empty())
        {
            while let Some((old, new)) = replacements.next_if(|(old, _)| **old < function.span) {
                printer.replace(*old, new)?;
            }
            printer.copy_to(self.leading_comment_start(function))?;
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

    /// Saves a function's edits as text replacements, so that they are still printed after the
    /// function itself has been dropped.
    pub(crate) fn keep_as_text(&mut self, id: FunctionId) {
        let function = &self[id];
        if function.edited {
            let copied = self.leading_comment_start(function);
            let mut edits = Edits { done: Vec::new(), start: copied, new: Vec::new() };
            let mut printer = Printer::new(self, &mut edits, copied);
            printer.patch(function).expect("writing to memory cannot fail");
            let end = printer.copied;
            edits.close(end);
            self.replacements.extend(edits.done);
        }
    }

    /// The offset at which the comment lines directly above a function start.
    fn leading_comment_start(&self, function: &Function) -> usize {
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
        let mut out = FullText(out);
        let mut printer = Printer::new(self, &mut out, function.span.start as usize);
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
        let mut out = FullText(out);
        let mut printer = Printer::new(self, &mut out, span.start as usize);
        if span.is_empty() {
            return printer.inst(function, id);
        }
        printer.patch_operands(function, id)?;
        printer.copy_to(span.end as usize)
    }

    /// The text of a built instruction for an error message, with `spellings` in place of the
    /// values that they belong to.
    pub(crate) fn show_inst(
        &self,
        function: &Function,
        id: InstId,
        spellings: &FxHashMap<Value, String>,
    ) -> Option<String> {
        let mut text = Vec::new();
        let mut out = FullText(&mut text);
        let mut printer = Printer { spellings: Some(spellings), ..Printer::new(self, &mut out, 0) };
        printer.inst(function, id).ok()?;
        Some(String::from_utf8_lossy(&text).into_owned())
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_bytes()))
    }
}

struct Printer<'a> {
    module: &'a Module,
    out: &'a mut dyn Sink,
    /// How much of the source has been written or dropped.
    copied: usize,
    /// Text to print in place of certain values. It need not be valid IR.
    spellings: Option<&'a FxHashMap<Value, String>>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, out: &'a mut dyn Sink, copied: usize) -> Printer<'a> {
        Printer { module, out, copied, spellings: None }
    }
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
    fn put(&mut self, text: impl AsRef<[u8]>) -> io::Result<()> {
        self.out.write_all(text.as_ref())
    }

    fn copy_to(&mut self, end: usize) -> io::Result<()> {
        self.out.keep(self.module.source(), std::mem::replace(&mut self.copied, end)..end)
    }

    /// Skips the source up to `at`. Writes a space if the text there would otherwise run into a
    /// name that was just written.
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

    fn definitions(&mut self, function: &Function) -> io::Result<()> {
        let text = self.module.text(function.span);
        let is_crlf = memchr::memchr(b'\n', text).is_some_and(|end| text[end - 1] == b'\r');
        function.definitions.iter().try_for_each(|&definition| {
            self.out.write_all(self.module.text(definition))?;
            self.out.write_all(if is_crlf { b"\r\n" } else { b"\n" })
        })
    }

    fn patch(&mut self, function: &Function) -> io::Result<()> {
        self.definitions(function)?;
        if let Some(group) = function.added_group {
            self.copy_to(function.attributes_end as usize)?;
            write!(self.out, " #{group}")?;
            self.resume_at(self.copied)?;
        }
        if function.is_stub {
            return self.replace(function.body, b" unreachable ");
        }
        self.patch_body(function)?;
        let mut dropped = function.use_orders.iter().filter(|directive| directive.is_dropped);
        dropped.try_for_each(|directive| self.drop_text(directive.span))
    }

    fn patch_body(&mut self, function: &Function) -> io::Result<()> {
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
            self.value(function, operand.ty, operand.value)?;
            self.resume_at(operand.span.end as usize)?;
        }
        Ok(())
    }

    /// Leaves out an instruction or directive, and its line if nothing else is on it.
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
}

//! A short cut for the statements that make up most of a compiler's output.
//!
//! It takes the commonest instructions, if they are spelled exactly as LLVM prints them, in a third of the
//! time. It reports no errors: whatever it does not expect is read again by the general parser.

use super::body::Local;
use super::line::Line;
use super::{Parser, Result};
use crate::value::wrap;
use crate::{BlockId, Constant, Flags, Inst, Opcode, Predicate, Type, Value};

impl<'t> Parser<'t> {
    /// Reads statements for as long as they are usual. Tells whether the last one ends the block.
    pub(super) fn usual_statements(&mut self, block: BlockId) -> Result<bool> {
        let mut line = Line::new(self.text, self.next.start());
        let (mut consumed, mut is_ended) = (self.next.consumed(), false);
        while !is_ended {
            let (start, mark) = (line.position(), self.body.mark());
            let Some(name) = self.usual_statement(&mut line, block) else {
                self.body.rewind(mark);
                break;
            };
            is_ended = self.end_statement(name, line.since(start))?;
            consumed = line.position();
            line.eat("\n  ");
        }
        self.next.move_to(consumed);
        Ok(is_ended)
    }

    /// Adds an instruction to the function, and returns the name that it is given.
    #[inline(always)]
    fn usual_statement(&mut self, line: &mut Line<'t>, block: BlockId) -> Option<Option<Local>> {
        let name =
            if line.eat("%") { Some(line.local().filter(|_| line.eat(" = "))?) } else { None };
        let (opcode, first) = (opcode(line)?, self.body.function.operands.len() as u32);
        self.body.function.insts.push(Inst::new(opcode, Type::Void, block));
        self.inst().ty = self.usual_operands(line, opcode)?;
        self.inst().operands = first..self.body.function.operands.len() as u32;
        while line.eat(", !") {
            self.attachment(line)?;
        }
        is_at_end(*line, opcode).then_some(name)
    }

    /// `dbg !7`
    #[inline(always)]
    fn attachment(&mut self, line: &mut Line<'t>) -> Option<()> {
        if line.eat("tbaa !") {
            return line.number().map(drop);
        }
        let key = line.name().filter(|_| line.eat(" !"))?;
        let start = line.position() - 1;
        line.number()?;
        self.attach(key, line.since(start));
        Some(())
    }

    /// What follows the opcode. Returns the type of the result.
    #[inline(always)]
    fn usual_operands(&mut self, line: &mut Line<'t>, opcode: Opcode) -> Option<Type> {
        Some(match opcode {
            Opcode::GetElementPtr => {
                self.inst().flags =
                    flag(line, "inbounds ", Flags::INBOUNDS) | flag(line, "nuw ", Flags::NUW);
                self.inst().element = line.ty().or_else(|| self.generally(line, Self::ty))?;
                line.expect(", ptr ")?;
                self.value(line, Type::Ptr)?;
                while !line.at(", !") && line.eat(", ") {
                    self.typed_value(line)?;
                }
                Type::Ptr
            }
            Opcode::Load | Opcode::Store => {
                self.inst().flags = flag(line, "volatile ", Flags::ORDERED);
                let is_load = opcode == Opcode::Load;
                let ty =
                    if is_load { line.ty() } else { self.typed_value(line).and(Some(Type::Void)) }?;
                line.expect(", ptr ")?;
                self.value(line, Type::Ptr)?;
                self.inst().align = line.expect(", align ").and_then(|()| line.number())?;
                ty
            }
            Opcode::Br => {
                if line.eat("i1 ") {
                    self.value(line, Type::BOOL)?;
                    line.expect(", label ")?;
                    self.value(line, Type::Label)?;
                    line.expect(", ")?;
                }
                line.expect("label ")?;
                self.value(line, Type::Label).and(Some(Type::Void))?
            }
            Opcode::Phi => {
                let ty = line.ty()?;
                line.expect(" [ ")?;
                loop {
                    self.value(line, ty)?;
                    line.expect(", ")?;
                    self.value(line, Type::Label)?;
                    if !line.eat(" ], [ ") {
                        break line.expect(" ]").and(Some(ty))?;
                    }
                }
            }
            Opcode::Select => {
                line.expect("i1 ")?;
                self.value(line, Type::BOOL)?;
                let ty = line.expect(", ").and_then(|()| self.typed_value(line))?;
                line.expect(", ").and_then(|()| self.typed_value(line)).and(Some(ty))?
            }
            Opcode::Ret => self.typed_value(line).and(Some(Type::Void))?,
            Opcode::Call => self.usual_call(line)?,
            _ if opcode.is_binary() || opcode.is_cast() || opcode == Opcode::ICmp => {
                self.inst().flags = arithmetic_flags(line);
                if opcode == Opcode::ICmp {
                    self.inst().predicate = Some(line.keyword(Predicate::from_keyword)?);
                }
                let ty = self.typed_value(line)?;
                if opcode.is_cast() {
                    return line.expect(" to ").and_then(|()| line.ty());
                }
                line.expect(", ")?;
                self.value(line, ty)?;
                if opcode == Opcode::ICmp { Type::BOOL } else { ty }
            }
            _ => return None,
        })
    }

    #[inline(always)]
    fn usual_call(&mut self, line: &mut Line<'t>) -> Option<Type> {
        self.inst().flags = flag(line, "tail ", Flags::TAIL);
        line.expect("call ")?;
        while line.eat("fastcc ")
            || line.eat("noundef ")
            || line.eat("signext ")
            || line.eat("zeroext ")
        {}
        let ty = if line.eat("void") { Type::Void } else { line.ty()? };
        line.expect(" ")?;
        self.value(line, Type::Ptr)?;
        line.expect("(")?;
        let mut more = !line.at(")");
        while more {
            let start = *line;
            if self.usual_argument(line).is_none() {
                *line = start;
                self.generally(line, |parser| parser.argument(false))?;
            }
            more = line.eat(", ");
        }
        line.expect(")")?;
        if line.eat(" #") {
            line.number()?;
        }
        Some(ty)
    }

    #[inline(always)]
    fn usual_argument(&mut self, line: &mut Line<'t>) -> Option<()> {
        let ty = line.ty().filter(|_| line.eat(" "))?;
        while line.eat("noundef ") || line.eat("nonnull ") || line.eat("signext ") {}
        if line.eat("align ") {
            line.number().filter(|_| line.eat(" "))?;
        }
        if line.eat("dereferenceable(") {
            line.number().filter(|_| line.eat(") "))?;
        }
        matches!(line.rest, [b'%' | b'@' | b'-' | b'0'..=b'9', ..]).then(|| self.value(line, ty))?
    }

    #[inline(always)]
    fn typed_value(&mut self, line: &mut Line<'t>) -> Option<Type> {
        let ty = line.ty().filter(|_| line.eat(" "))?;
        self.value(line, ty).and(Some(ty))
    }

    #[inline(always)]
    fn value(&mut self, line: &mut Line<'t>, ty: Type) -> Option<()> {
        let start = line.position();
        // Each case adds its own operand. One value for all would pass through memory, and stall.
        if line.eat("%") {
            let value = self.refer(line.local()?);
            self.add_operand(ty, value, line.since(start));
        } else if ty == Type::Ptr && line.eat("@") {
            line.name()?;
            let symbol = self.global(line.since(start));
            self.add_operand(ty, Value::Global(symbol), line.since(start));
        } else if let Type::Int(bits) = ty
            && let Some(value) = line.integer()
        {
            self.add_operand(ty, Value::Int(wrap(value.into(), bits) as i64), line.since(start));
        } else if ty == Type::Ptr && line.eat("null") {
            let null = self.body.function.add_constant(Constant::Zero);
            self.add_operand(ty, null, line.since(start));
        } else {
            self.generally(line, |parser| parser.operand(ty))?;
        }
        Some(())
    }

    /// Lets the general parser read one part of the line.
    #[inline(always)]
    fn generally<T>(
        &mut self,
        line: &mut Line<'t>,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        self.next.move_to(line.position());
        let parsed = parse(self).ok()?;
        *line = Line::new(self.text, self.next.consumed());
        Some(parsed)
    }
}

/// Reads the opcode, unless it is that of a call, which may have a flag in front.
#[inline(always)]
fn opcode(line: &mut Line<'_>) -> Option<Opcode> {
    match line.rest.first()? {
        b'g' if line.eat("getelementptr ") => Some(Opcode::GetElementPtr),
        b'l' if line.eat("load ") => Some(Opcode::Load),
        b's' if line.eat("store ") => Some(Opcode::Store),
        b'b' if line.eat("br ") => Some(Opcode::Br),
        b'i' if line.eat("icmp ") => Some(Opcode::ICmp),
        b'p' if line.eat("phi ") => Some(Opcode::Phi),
        b'c' | b't' if line.at("call ") || line.at("tail ") => Some(Opcode::Call),
        _ => line.keyword(Opcode::from_keyword),
    }
}

#[inline(always)]
fn flag(line: &mut Line<'_>, keyword: &str, flag: Flags) -> Flags {
    if line.eat(keyword) { flag } else { Flags::NONE }
}

#[inline(always)]
fn arithmetic_flags(line: &mut Line<'_>) -> Flags {
    if line.at("i") {
        return Flags::NONE;
    }
    let known = flag(line, "nuw ", Flags::NUW) | flag(line, "exact ", Flags::EXACT);
    let has_other = ["nsw ", "disjoint ", "nneg ", "samesign "].iter().any(|word| line.eat(word));
    if has_other { known | Flags::OTHER } else { known }
}

/// Whether a statement ends here. A line break alone does not end one.
#[inline(always)]
fn is_at_end(mut line: Line<'_>, opcode: Opcode) -> bool {
    const STARTS: [&str; 8] = ["%", "br ", "store ", "tail ", "call ", "ret ", "switch ", "  #dbg"];
    if opcode.is_terminator() {
        return line.at("\n}")
            || line.eat("\n\n") && line.rest.first().is_some_and(u8::is_ascii_alphanumeric);
    }
    line.eat("\n  ") && STARTS.iter().any(|start| line.at(start))
}

//! Resolves the names of a function's values and blocks.

use super::{Kind, Parser, Result, number};
use crate::names::NameMap;
use crate::text::excerpt;
use crate::{BlockId, ErrorKind, InstId, Name, Span, Type, Value};

/// The names of the function being read.
#[derive(Default)]
pub(super) struct Locals {
    named: NameMap<Named>,
    /// The numbered values and blocks, such as `%7`, in increasing order of number.
    numbered: Vec<(u32, Named)>,
    /// Forward references: the index of each operand whose `%name` was not yet defined, and that
    /// name.
    unresolved: Vec<(usize, Local)>,
    /// The `%name`s in text that was skipped, such as debug records.
    mentions: Vec<Local>,
}

impl Locals {
    pub(super) fn clear(&mut self) {
        self.named.clear();
        self.numbered.clear();
        self.unresolved.clear();
        self.mentions.clear();
    }

    pub(super) fn mention(&mut self, local: Local) {
        self.mentions.push(local);
    }
}

/// What a local name can refer to. Unlike a [`Value`], this type fits a register.
#[derive(Clone, Copy)]
pub(super) enum Named {
    Inst(InstId),
    Param(u32),
    Block(BlockId),
}

impl From<Named> for Value {
    fn from(named: Named) -> Value {
        match named {
            Named::Inst(inst) => Value::Inst(inst),
            Named::Param(index) => Value::Param(index),
            Named::Block(block) => Value::Block(block),
        }
    }
}

/// The name of a value or block, without its sigil or colon.
#[derive(Clone, Copy)]
pub(super) struct Local {
    pub(super) span: Span,
    /// The name's value, if the name is all digits. A number too large to be defined becomes
    /// `u32::MAX`.
    number: Option<u32>,
}

impl Parser<'_> {
    /// Consumes a `%name`.
    #[inline(always)]
    pub(super) fn local(&mut self) -> Option<Local> {
        self.numbered_local()
            .or_else(|| self.next.eat_name(b'%').map(|token| self.local_at(token.after_sigil())))
    }

    #[inline(always)]
    pub(super) fn numbered_local(&mut self) -> Option<Local> {
        let start = self.next.start() + 1;
        let number = Some(self.next.eat_number("%", "")?);
        Some(Local { span: self.next.since(start), number })
    }

    /// Consumes a `name:`.
    pub(super) fn block_label(&mut self) -> Option<Local> {
        let (start, number) = (self.next.start(), self.next.eat_number("", ":"));
        if number.is_none() {
            self.next.eat_kind(Kind::Label)?;
        }
        let span = Span { start, end: self.next.since(start).end - 1 };
        Some(if number.is_none() { self.local_at(span) } else { Local { span, number } })
    }

    #[inline(always)]
    fn local_at(&self, span: Span) -> Local {
        let number = |digits| number(digits).map(|number| number.try_into().unwrap_or(u32::MAX));
        Local { span, number: number(self.bytes(span)) }
    }

    /// The value that `local` names, for the operand that is pushed next. A forward reference gets
    /// a placeholder, which `resolve` replaces.
    #[inline(always)]
    pub(super) fn refer(&mut self, local: Local) -> Value {
        let named = self.look_up(local).unwrap_or_else(|| {
            self.state.locals.unresolved.push((self.function.operands.len(), local));
            Named::Param(0)
        });
        named.into()
    }

    #[inline(always)]
    fn look_up(&self, local: Local) -> Option<Named> {
        let Locals { named, numbered, .. } = &self.state.locals;
        let Some(number) = local.number else {
            return named.get(&self.module.text, self.bytes(local.span));
        };
        match numbered.get(number as usize) {
            Some(&(found, named)) if found == number => Some(named),
            _ if numbered.last()?.0 < number => None,
            _ => search(numbered, number),
        }
    }

    /// Binds `name` to `value`. An unnamed value gets the next free number.
    #[inline(always)]
    pub(super) fn define(&mut self, name: Option<Local>, value: Named) -> Result<Name> {
        let Locals { named, numbered, .. } = &mut self.state.locals;
        if let Some(Local { span, number: None }) = name {
            return match named.insert(&self.module.text, span, value) {
                None => Ok(Name::Text(span)),
                Some(_) => Err(self
                    .fail(ErrorKind::Redefined(format!("%{}", excerpt(self.bytes(span)))), span)),
            };
        }
        let next = numbered.last().map_or(0, |&(last, _)| last + 1);
        let number = name.and_then(|name| name.number).unwrap_or(next);
        if !(next..u32::MAX).contains(&number) {
            let span = name.map_or_else(|| self.here(), |name| name.span);
            return Err(self.fail(ErrorKind::OutOfOrder(next), span));
        }
        numbered.push((number, value));
        Ok(Name::Number(number))
    }

    /// Resolves the forward references, and marks the instructions that debug information mentions.
    pub(super) fn resolve(&mut self) -> Result {
        for &(index, local) in &self.state.locals.unresolved {
            let operand = &self.function.operands[index];
            let named = self.look_up(local).ok_or_else(|| match operand.ty {
                Type::Label => self.fault(ErrorKind::UndefinedLabel, operand.span),
                _ => self.fault(ErrorKind::Undefined, operand.span),
            })?;
            self.function.operands[index].value = named.into();
        }
        for &mention in &self.state.locals.mentions {
            if let Some(Named::Inst(inst)) = self.look_up(mention) {
                self.function.insts[inst.index()].described = true;
            }
        }
        Ok(())
    }
}

/// Finds `number` by binary search, for a function whose numbering has gaps.
#[cold]
fn search(numbered: &[(u32, Named)], number: u32) -> Option<Named> {
    Some(numbered[numbered.binary_search_by_key(&number, |it| it.0).ok()?].1)
}

//! A module: its text, symbols and functions.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::OnceLock;

use bytes::Bytes;
use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::layout::LayoutRange;
use crate::parse::{Lexer, parse};
use crate::strings::Mentions;
use crate::types::Compound;
use crate::{
    BlockId, Error, Function, FunctionId, Global, GlobalId, InstId, Name, Span, Type, Value,
};

/// One `.ll` file, or what will print as one. Every module has passed the verifier.
///
/// Index it with a [`FunctionId`] or [`GlobalId`] of its own.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) source: Bytes,
    /// The names of whatever was added. Spans treat them as following the source.
    pub(crate) added: Vec<u8>,
    pub(crate) triple: Option<Span>,
    pub(crate) fixes_use_order: bool,
    pub(crate) is_position_independent: bool,
    pub(crate) writer_version: Option<u32>,
    pub(crate) globals: Vec<Global>,
    /// The globals by name.
    pub(crate) symbols: HashTable<GlobalId>,
    /// Counted when first asked for.
    pub(crate) mentions: OnceLock<Vec<Mentions>>,
    pub(crate) functions: Vec<Function>,
    /// What to print in place of parts of the source, in no order.
    pub(crate) replacements: Vec<(Span, Box<[u8]>)>,
    pub(crate) compounds: Vec<Compound>,
    pub(crate) layouts: LayoutRange,
    pub(crate) byte_pointer: Option<Type>,
    pub(crate) branch_weights: FxHashMap<u32, Box<[u32]>>,
}

impl Module {
    /// An empty module, to [build](Self::build) functions in.
    pub fn new() -> Module {
        Module::default()
    }

    /// Parses and verifies `.ll` text. Comments and strings may hold any bytes.
    ///
    /// ```
    /// let error = consthoist_ir::Module::parse("define i32 @f() {\n  ret i32 %x\n}").unwrap_err();
    /// assert_eq!(error.to_string(), "2:11: `%x` is not defined");
    /// ```
    pub fn parse(text: impl Into<Vec<u8>>) -> Result<Module, Error> {
        parse(text.into().into(), &mut |_, _| true)
    }

    /// Like [`parse`](Self::parse), but lets `edit` work on each function as soon as it is read, which
    /// saves time and memory. From then on the function is carried as text, so the module that is
    /// returned prints whole but has no [`functions`](Self::functions).
    ///
    /// ```
    /// use consthoist_ir::Module;
    ///
    /// let (text, mut seen) = ("define void @f() { ret void } define void @g() { ret void }", 0);
    /// let module = Module::parse_editing(text, |_, _| seen += 1)?;
    /// assert_eq!((seen, module.functions().len()), (2, 0));
    /// assert_eq!(module.to_string(), text);
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn parse_editing(
        text: impl AsRef<[u8]> + Send + 'static,
        mut edit: impl FnMut(&mut Module, FunctionId),
    ) -> Result<Module, Error> {
        parse(Bytes::from_owner(text), &mut |module, id| {
            edit(module, id);
            module.keep_as_text(id);
            false
        })
    }

    /// The functions that have a body, in the order of the text.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = (FunctionId, &Function)> {
        self.functions
            .iter()
            .enumerate()
            .map(|(index, function)| (FunctionId::new(index), function))
    }

    /// The text that was parsed.
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// The bytes of one of this module's spans.
    pub fn text(&self, span: Span) -> &[u8] {
        let (Span { start, end }, length) = (span, self.source.len() as u32);
        let added = || {
            self.added.get(start.checked_sub(length)? as usize..end.checked_sub(length)? as usize)
        };
        self.source.get(span.range()).or_else(added).unwrap_or_default()
    }

    /// The tokens within `span`: its text without spacing and comments.
    pub fn tokens(&self, span: Span) -> impl Iterator<Item = Span> {
        Lexer::within(&self.source, span).map(|token| token.span)
    }

    /// Where the text spells `ty`, if it is a [`Type::TypedPtr`]. That of a `getelementptr` that goes
    /// into its element is spelled only by its users.
    pub fn spelling(&self, ty: Type) -> Option<Span> {
        let Type::TypedPtr(id) = ty else { return None };
        let Compound::Pointer { spelling } = *self.compounds.get(id.index())? else { return None };
        Some(spelling).filter(|spelling| !spelling.is_empty())
    }

    /// The `target triple`, if there is one and it is not empty.
    pub fn triple(&self) -> Option<Cow<'_, str>> {
        self.triple
            .filter(|span| !span.is_empty())
            .map(|span| String::from_utf8_lossy(self.text(span)))
    }

    /// Whether the text has `uselistorder` directives, which break if an operand changes.
    pub fn fixes_use_order(&self) -> bool {
        self.fixes_use_order
    }

    /// Whether the module's flags ask for position-independent code.
    pub fn is_position_independent(&self) -> bool {
        self.is_position_independent
    }

    /// The major version of the clang that wrote the module, if it says so.
    pub fn writer_version(&self) -> Option<u32> {
        self.writer_version
    }

    /// A value's or block's name as the text spells it, without the `%`.
    pub fn name(&self, name: Name) -> Cow<'_, str> {
        match name {
            Name::None => Cow::Borrowed(""),
            Name::Number(number) => number.to_string().into(),
            Name::Text(span) => String::from_utf8_lossy(self.text(span)),
        }
    }

    /// What follows `llvm.` in the name of the intrinsic that `inst` calls, if it calls one.
    pub fn intrinsic(&self, function: &Function, inst: InstId) -> Option<&[u8]> {
        let callee = function.operands(inst).first().filter(|_| function[inst].opcode.is_call())?;
        let Value::Global(callee) = callee.value else { return None };
        let name = self.text(self[callee].name);
        name.strip_prefix(b"\"").unwrap_or(name).strip_prefix(b"llvm.")
    }

    /// The `!prof` weights of the edges that leave `block`, in the order of its successors.
    pub fn branch_weights(&self, function: &Function, block: BlockId) -> Option<&[u32]> {
        let weights = self.branch_weights.get(&function[block].profile?)?;
        (weights.len() == function.successors(block).count()).then_some(weights)
    }

    /// Stores text that the source does not have.
    pub(crate) fn add_text(&mut self, text: impl AsRef<[u8]>) -> Span {
        let start = self.source.len() + self.added.len();
        self.added.extend_from_slice(text.as_ref());
        Span::new(start..self.source.len() + self.added.len())
    }
}

impl Index<FunctionId> for Module {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }
}

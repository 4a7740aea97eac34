//! A module: its text, symbols and functions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::layout::LayoutRange;
use crate::location::NodeIndex;
use crate::names::NameMap;
use crate::scanner::Scanner;
use crate::strings::Mentions;
use crate::text::Text;
use crate::types::Compound;
use crate::use_order::UseOrder;
use crate::{
    BlockId, Extensions, Function, FunctionId, Global, GlobalId, InstId, Name, Span, TypeId, Value,
};

/// One `.ll` file, parsed or built. Every module has passed the verifier.
///
/// Index it with a [`FunctionId`] or [`GlobalId`] of its own.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) text: Text,
    /// The `target` lines that were added, which are printed before the source.
    pub(crate) settings: String,
    /// Whether the builder has added functions or variables.
    pub(crate) is_extended: bool,
    pub(crate) triple: Option<Span>,
    pub(crate) fixes_use_order: bool,
    /// The `uselistorder` directives that stand outside functions.
    pub(crate) use_orders: Vec<UseOrder>,
    /// One more than the highest number of an attribute group that the text mentions.
    pub(crate) group_bound: u64,
    /// The `"target-features"` values that were given a new attribute group. The groups are
    /// numbered from `group_bound`.
    pub(crate) added_features: Vec<String>,
    pub(crate) is_position_independent: bool,
    /// The number of the `PIC Level` metadata node to print, if that flag was added rather than
    /// parsed.
    pub(crate) pic_node: Option<u64>,
    pub(crate) writer_version: Option<u32>,
    pub(crate) globals: Vec<Global>,
    /// The globals by name.
    pub(crate) symbols: NameMap<GlobalId>,
    /// How often the text mentions each symbol. Computed on first use, and shared by all clones.
    pub(crate) mentions: Arc<OnceLock<Vec<Mentions>>>,
    /// Whether the text has typed pointers. Computed on first use, and shared by all clones.
    pub(crate) has_typed_pointers: Arc<OnceLock<bool>>,
    /// Where each metadata node is. Computed on first use, and shared by all clones.
    pub(crate) nodes: Arc<OnceLock<NodeIndex>>,
    pub(crate) functions: Vec<Function>,
    pub(crate) extensions: BTreeMap<GlobalId, Extensions>,
    /// What to print in place of parts of the source.
    pub(crate) replacements: BTreeMap<Span, Box<[u8]>>,
    pub(crate) compounds: Vec<Compound>,
    /// The spelling of each compound type. `spelled_types` is the reverse map, which interns them.
    pub(crate) spellings: Vec<Span>,
    pub(crate) spelled_types: NameMap<TypeId>,
    pub(crate) layouts: LayoutRange,
    pub(crate) branch_weights: FxHashMap<u32, Box<[u32]>>,
}

impl Module {
    /// An empty module, to [build](Self::build) functions in.
    pub fn new() -> Module {
        Module::default()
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
        &self.text.source
    }

    /// The bytes of one of this module's spans.
    pub fn text(&self, span: Span) -> &[u8] {
        self.text.get(span)
    }

    /// The tokens within `span`: its text without spacing and comments.
    pub fn tokens(&self, span: Span) -> impl Iterator<Item = Span> {
        let text = self.source().get(..span.end as usize).unwrap_or_default();
        Scanner::new(text, span.start)
    }

    /// The `target triple`, if there is one and it is not empty.
    pub fn triple(&self) -> Option<Cow<'_, str>> {
        self.triple
            .filter(|span| !span.is_empty())
            .map(|span| String::from_utf8_lossy(self.text(span)))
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
        let name = self[callee].is_intrinsic.then(|| self.text(self[callee].name))?;
        name.strip_prefix(b"\"").unwrap_or(name).strip_prefix(b"llvm.")
    }

    /// The `!prof` weights of the edges that leave `block`, in the order of its successors.
    pub(crate) fn branch_weights(&self, function: &Function, block: BlockId) -> Option<&[u32]> {
        let weights = self.branch_weights.get(&function[block].profile?)?;
        (weights.len() == function.successors(block).count()).then_some(weights)
    }

    /// Stores branch weights that have no numbered metadata node, and returns their key. Such keys
    /// count down from `u32::MAX`, away from the real node numbers.
    pub(crate) fn add_weights(&mut self, weights: Box<[u32]>) -> u32 {
        let node = u32::MAX - self.branch_weights.len() as u32;
        self.branch_weights.insert(node, weights);
        node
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

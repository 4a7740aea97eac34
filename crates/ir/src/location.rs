//! The places in the source program that debug information gives to instructions.

use std::borrow::Cow;

use memchr::memmem;

use crate::scanner::{Scanner, number};
use crate::text::unquote;
use crate::{Inst, Module};

/// A line of the program that a module was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine<'m> {
    /// The file's name as the compiler was given it.
    pub file: Cow<'m, [u8]>,
    /// From 1.
    pub line: u64,
}

/// The number of each metadata node that starts a line, and where. Sorted.
pub(crate) type NodeIndex = Vec<(u64, u32)>;

impl Module {
    /// Where `inst` comes from, if it has a `!dbg` with a line. For inlined code that is in the callee.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, InstId, Module};
    ///
    /// let module = Module::parse(r#"define void @f() { ret void, !dbg !0 }
    /// !0 = !DILocation(line: 7, column: 1, scope: !1)
    /// !1 = distinct !DISubprogram(name: "f", file: !2)
    /// !2 = !DIFile(filename: "f.c", directory: "")"#)?;
    /// let place = module.source_line(&module[FunctionId::new(0)][InstId::new(0)]).unwrap();
    /// assert_eq!((&*place.file, place.line), (&b"f.c"[..], 7));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn source_line(&self, inst: &Inst) -> Option<SourceLine<'_>> {
        let location = self.text(inst.location);
        let line = number(self.field(location, b"line:")?).filter(|&line| line > 0)?;
        let file = self.field(self.field(location, b"scope:")?, b"file:")?;
        Some(SourceLine { file: unquote(self.field(file, b"filename:")?), line })
    }

    /// The token after `key` in the node that is referred to as `!7`.
    fn field(&self, node: &[u8], key: &[u8]) -> Option<&[u8]> {
        /// The fields that are asked for come early, and an invalid node must not cost the whole text.
        const MOST_TOKENS: usize = 32;
        let wanted = number(node.strip_prefix(b"!")?)?;
        let nodes = self.nodes.get_or_init(|| self.index_nodes());
        let (_, start) = nodes[nodes.binary_search_by_key(&wanted, |&(node, _)| node).ok()?];
        let tokens = Scanner::words(&self.source()[start as usize..]).take(MOST_TOKENS);
        tokens.take_while(|&token| token != b")").skip_while(|&token| token != key).nth(1)
    }

    fn index_nodes(&self) -> NodeIndex {
        let node = |end_of_line: usize| {
            let name = Scanner::words(&self.source()[end_of_line..]).next()?;
            Some((number(&name[1..])?, end_of_line as u32))
        };
        let mut nodes: NodeIndex =
            memmem::find_iter(self.source(), b"\n!").filter_map(node).collect();
        nodes.sort_unstable();
        nodes
    }
}

//! Looks up an instruction's source file and line in the debug information.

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
    /// The line number, from 1.
    pub line: u64,
}

/// The number and text offset of each metadata node that starts a line, sorted by number.
pub(crate) type NodeIndex = Vec<(u64, u32)>;

impl Module {
    /// The source line of `inst`, if it has a `!dbg` with one. For inlined code, the line is in the
    /// callee.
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

    /// The token that follows `key` in a metadata node. `node` is a reference such as `!7`.
    fn field(&self, node: &[u8], key: &[u8]) -> Option<&[u8]> {
        /// The wanted fields come early in a node, and a malformed node must not cause a scan of
        /// the whole text.
        const MAX_TOKENS: usize = 32;
        let wanted = number(node.strip_prefix(b"!")?)?;
        let nodes = self.nodes.get_or_init(|| self.index_nodes());
        let (_, start) = nodes[nodes.binary_search_by_key(&wanted, |&(node, _)| node).ok()?];
        let tokens = Scanner::words(&self.source()[start as usize..]).take(MAX_TOKENS);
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

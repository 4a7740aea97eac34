//! The checker must reject each kind of edit if it is done wrongly.
//!
//! Each test writes a function as a [`Diff`], and links its old and its new version. Where it can, it
//! shows that the checker accepts the same edit done rightly, so that the fault is the only cause.

mod structure;
mod values;

use consthoist_objects::InputSection;
use consthoist_pools::{AddressMap, Edit, check};
use consthoist_test_linker::{Body, ENTRY, Item, Op, Tool, Unused, assemble, extents, link};

use crate::ops::{framed, plain};

/// The two versions of a function, and the edits that are claimed to lie between them.
#[derive(Clone, Default)]
struct Diff {
    lines: Vec<Line>,
    is_execute_only: bool,
}

#[derive(Clone)]
struct Line {
    old: Vec<Op>,
    new: Vec<Op>,
    /// Whether an edit is claimed.
    is_edit: bool,
}

impl Diff {
    /// Starts a function that saves `r4` to `r6`.
    fn enter() -> Diff {
        Diff::default().keep([Op::Enter])
    }

    fn keep(self, ops: impl Into<Vec<Op>>) -> Diff {
        let ops = ops.into();
        self.line(ops.clone(), ops, false)
    }

    fn replace(self, old: Op, new: Op) -> Diff {
        self.line(vec![old], vec![new], true)
    }

    /// Keeps a load whose literal moves.
    fn reload(self, load: Op) -> Diff {
        self.replace(load.clone(), load)
    }

    fn delete(self, old: Op) -> Diff {
        self.line(vec![old], vec![], true)
    }

    fn insert(self, new: Op) -> Diff {
        self.line(vec![], vec![new], true)
    }

    /// Changes an operation, and claims no edit.
    fn smuggle(self, old: Op, new: Op) -> Diff {
        self.line(vec![old], vec![new], false)
    }

    /// Puts the new pool in the place of the old one.
    fn pool(self) -> Diff {
        self.insert(Op::Pool).delete(Op::Pool)
    }

    /// Ends a function that [`Diff::enter`] has started.
    fn leave(self) -> Diff {
        self.keep([Op::Leave]).pool()
    }

    fn line(mut self, old: Vec<Op>, new: Vec<Op>, is_edit: bool) -> Diff {
        self.lines.push(Line { old, new, is_edit });
        self
    }

    fn is_accepted(&self) -> bool {
        self.is_accepted_with(|_| {})
    }

    /// Whether the checker accepts the new version, once `patch` has changed the items around it.
    fn is_accepted_with(&self, patch: impl Fn(&mut Vec<Item>)) -> bool {
        let old: Vec<_> = self.lines.iter().flat_map(|it| it.old.clone()).collect();
        let new: Vec<_> = self.lines.iter().flat_map(|it| it.new.clone()).collect();
        let edits = [(InputSection { object: 0, section: 1 }, self.edits(&old, &new))].into();
        let objects = [old, new].map(|ops| {
            let subject = Item::new(ENTRY, Body::Code(ops));
            let mut items = vec![
                Item { align: 4, is_execute_only: self.is_execute_only, ..subject },
                plain("reader", &[Op::Store(4)]),
                plain("clobberer", &[Op::Set(4, 0)]),
                framed("saver", &[Op::Set(4, 0)]),
                Item::new("first", Body::Zeros(8)),
                Item::new("second", Body::Zeros(8)),
            ];
            patch(&mut items);
            [assemble(Tool::CLANG, &items)]
        });
        let [plain, new] = objects.each_ref().map(|it| link(it, Unused::Keep).unwrap());
        let map = AddressMap { before: &plain.placements, after: &new.placements, edits: &edits };
        check(&objects[0], &plain.image, &new.image, &map).is_ok()
    }

    /// The edits of the lines, given all their `old` and `new` operations.
    fn edits(&self, old: &[Op], new: &[Op]) -> Vec<Edit> {
        let [mut old, mut new] = [old, new].map(|ops| extents(ops).into_iter());
        let (mut offset, mut edits) = (0, Vec::new());
        for line in &self.lines {
            let removed = old.by_ref().take(line.old.len()).map(|it| it.len()).sum();
            let added = new.by_ref().take(line.new.len()).map(|it| it.len()).sum();
            edits.extend((line.is_edit && removed + added > 0).then_some(Edit {
                offset,
                removed,
                added,
            }));
            offset += removed;
        }
        edits
    }
}

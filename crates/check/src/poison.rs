//! Tracks the flagged `getelementptr`s that lead to each pointer. A flag such as `inbounds` can
//! make a pointer poison, so a pointer in the result may depend only on flagged steps that the
//! original pointer has too.

use std::cell::RefCell;

use consthoist_ir::Flags;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A `getelementptr` with flags. Whether it gives poison depends only on these fields and the root
/// pointer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FlaggedStep {
    /// The offset of its base pointer from the root.
    pub(crate) from: i128,
    pub(crate) flags: Flags,
    /// The flags constrain each index separately, so an equal total offset is not enough.
    pub(crate) indices: Vec<Index>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Index {
    pub(crate) value: i128,
    /// The width of the index's type, raised to at least 32.
    pub(crate) bits: u32,
    /// The byte offset that the index contributes.
    pub(crate) bytes: i64,
}

/// The flagged steps that lead to a pointer, as the index of the last one in [`Paths`]. `None` if
/// there are none.
pub(crate) type Path = Option<usize>;

/// Interns paths as linked lists: each entry is a step, with the path that precedes it.
#[derive(Default)]
pub(crate) struct Paths(RefCell<IndexSet<(Path, FlaggedStep), FxBuildHasher>>);

impl Paths {
    pub(crate) fn extend(&self, path: Path, step: FlaggedStep) -> Path {
        Some(self.0.borrow_mut().insert_full((path, step)).0)
    }

    /// Whether the steps of `new` are a subsequence of those of `old`. `moved` is added to the
    /// offsets of `old`, for a string that now lies that far into another.
    pub(crate) fn is_subsequence(&self, new: Path, old: Path, moved: i128) -> bool {
        let steps = &*self.0.borrow();
        let walk = |last: Path| {
            std::iter::successors(last, |&step| steps[step].0).map(|step| &steps[step].1)
        };
        let mut old_steps = walk(old);
        let is_old = |new: &FlaggedStep| {
            old_steps.any(|old| {
                (old.from + moved, old.flags, &old.indices) == (new.from, new.flags, &new.indices)
            })
        };
        (old, moved) == (new, 0) || walk(new).all(is_old)
    }
}

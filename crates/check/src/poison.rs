//! Keeps track of the flags on the way to each pointer. A flag such as `inbounds` can make a pointer
//! poison, so a result may have only those that its original has.

use std::cell::RefCell;

use consthoist_ir::Flags;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A `getelementptr` with flags. Whether it gives poison depends on these, and on the root alone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FlaggedStep {
    /// The offset from the root at which it starts.
    pub(crate) from: i128,
    pub(crate) flags: Flags,
    /// A flag holds of each index, so equal sums are not enough.
    pub(crate) indices: Vec<Index>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Index {
    pub(crate) value: i128,
    /// The width of its type, or 32 if that is more.
    pub(crate) bits: u32,
    /// What it adds to the pointer.
    pub(crate) bytes: i64,
}

/// The flagged steps that lead to a pointer, as the index of the last in [`Paths`].
pub(crate) type Path = Option<usize>;

/// Each step, after the path that leads to it.
#[derive(Default)]
pub(crate) struct Paths(RefCell<IndexSet<(Path, FlaggedStep), FxBuildHasher>>);

impl Paths {
    pub(crate) fn extend(&self, path: Path, step: FlaggedStep) -> Path {
        Some(self.0.borrow_mut().insert_full((path, step)).0)
    }

    /// Whether `new` only leaves out steps of `old`, whose data has `moved` by this many bytes.
    pub(crate) fn is_part(&self, new: Path, old: Path, moved: i128) -> bool {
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

//! Proves that two images hold the same program, with its literals in other places.
//!
//! # Why this is sound
//!
//! The checker reads the two images, and the original objects for their relocations. It shares no code
//! with the rest of this crate, and has its own reader and decoders. It is told where each input section
//! lies in both images, and believes none of that until it has compared the bytes.
//!
//! 1. **The map is true** (`map.rs`, `symbols.rs`). Both images have the same input sections, in the same
//!    order and without overlap. Nothing but padding is left over, and each symbol has moved with its
//!    section. So an old address *corresponds* to one new address.
//! 2. **Each section has the same bytes** as in its object, in both images (`sections.rs`), apart from
//!    relocated fields and from the distances of loads.
//! 3. **Each relocated field leads to the same thing** (`references.rs`). Relocations say which bytes are
//!    addresses, so one that has not followed its target is found, and no number is taken for one.
//! 4. **A section that was cut** (`code.rs`) has lost only padding and what its own loads read. Each of
//!    those loads finds the same number as before, or by step 3 the same address.
//! 5. **What the linker made itself** (`linker_made.rs`, `veneers.rs`) leads to corresponding places.
//!
//! So if each register and word is equal or corresponds before an instruction, it does so after it. That
//! fails only for a program that takes an address for a number, as any change of its code would show.
//!
//! What a script computes is taken on trust: its symbols, and data such as `LONG(SIZEOF(.data))`. The
//! linker has worked those out anew, and no relocation says how. So is a stretch that the map calls the
//! linker's own, if it holds no symbol of an object and nothing refers to it.

mod code;
mod fields;
mod files;
mod linker_made;
mod map;
mod references;
mod sections;
mod symbols;
mod veneers;

use std::collections::{BTreeMap, BTreeSet};

use consthoist_objects::{InputSection, Placement};
use files::{Image, Object};
use map::Map;
use references::References;
use symbols::Symbols;

/// Where each byte of the plain image is claimed to have gone.
#[derive(Clone, Copy)]
pub struct AddressMap<'a> {
    /// What lies where in the plain image.
    pub before: &'a [Placement],
    /// What lies where in the new one.
    pub after: &'a [Placement],
    /// For each section that has changed, how many of its first bytes it keeps.
    pub cuts: &'a BTreeMap<InputSection, usize>,
}

/// Why [`check`] could not prove two images the same.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Difference {
    /// One of the files is no ELF file for little-endian Arm.
    #[error("a file cannot be read: {0}")]
    Unreadable(#[from] object::Error),
    /// They have other sections or symbols, or have them in another order.
    #[error("{0} is not as it was")]
    Layout(String),
    /// They load something else.
    #[error("{what} at {address:#x} is not as it was")]
    Content {
        /// Such as "the instruction". This is the first difference.
        what: &'static str,
        /// In the plain image.
        address: u32,
        /// The sections that were cut and have a difference. The rest might pass without them.
        suspects: BTreeSet<InputSection>,
    },
}

/// A value in the plain image, and its counterpart in the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Both<T> {
    old: T,
    new: T,
}

/// Proves that the `shared` image does what the `plain` one does, which was linked from these `objects`.
/// Both need their symbols.
pub fn check(
    objects: &[impl AsRef<[u8]>],
    plain: &[u8],
    shared: &[u8],
    claimed: &AddressMap<'_>,
) -> Result<(), Difference> {
    let objects =
        objects.iter().map(|it| Object::read(it.as_ref())).collect::<Result<Vec<_>, _>>()?;
    let images = Both { old: Image::read(plain)?, new: Image::read(shared)? };
    let map = Map::verify(&objects, &images, claimed)?;
    let symbols = Symbols::pair(&objects, &images, &map)?;

    let mut references = References::new(&objects, &images, &map, &symbols);
    sections::compare_all(&objects, &images, &map, &mut references)?;
    references.finish()?;
    linker_made::compare(&images, &map, &symbols)
}

impl<T> Both<T> {
    fn map<U>(self, change: impl Fn(T) -> U) -> Both<U> {
        Both { old: change(self.old), new: change(self.new) }
    }

    fn zip<U>(self, other: Both<U>) -> Both<(T, U)> {
        Both { old: (self.old, other.old), new: (self.new, other.new) }
    }

    fn as_ref(&self) -> Both<&T> {
        Both { old: &self.old, new: &self.new }
    }

    /// `None` unless `change` gives something for both.
    fn try_map<U>(self, change: impl Fn(T) -> Option<U>) -> Option<Both<U>> {
        Some(Both { old: change(self.old)?, new: change(self.new)? })
    }
}

impl Both<u32> {
    fn plus(self, offset: u32) -> Both<u32> {
        self.map(|it| it.wrapping_add(offset))
    }
}

fn differs(what: &'static str, address: u32) -> Difference {
    Difference::Content { what, address, suspects: BTreeSet::new() }
}

fn differs_unless(is_same: bool, what: &'static str, address: u32) -> Result<(), Difference> {
    if is_same { Ok(()) } else { Err(differs(what, address)) }
}

//! Proves that two images hold the same program, and differ only in how it reaches its constants.
//!
//! The input is the original objects, the plain and the new image, and an untrusted [`AddressMap`].
//! The output is success, or the first [`Difference`].
//!
//! # Why this is sound
//!
//! The checker reads the two images, and the original objects for their relocations. It shares no
//! code with the rest of this crate, and has its own ELF reader and instruction decoders. It is
//! told where each input section lies in both images, and believes none of that until it has
//! compared the bytes.
//!
//! 1. **The map is true** (`map.rs`, `edits.rs`, `symbols.rs`). Both images have the same input
//!    sections, in the same order and without overlap. Only padding is left over, and each symbol
//!    has moved as the edits say. So an old address *corresponds* to one new address.
//! 2. **Each unedited section has the same bytes** in both images as in its object (`sections.rs`),
//!    apart from relocated fields.
//! 3. **Each relocated field has corresponding targets** in the two images (`references.rs`).
//!    Relocations say which bytes are addresses, so a stale address is found, and no integer is
//!    mistaken for an address.
//! 4. **An edited section has the same control flow** (`code.rs`). It has lost only padding,
//!    literals, and instructions that build constants. Every branch and table entry leads to the
//!    corresponding place, and nothing that was inserted can be executed but `nop`s.
//! 5. **Each instruction that remains sees the same values** (`values.rs`). Both versions of a
//!    function are followed through its blocks together. A register may differ between them only
//!    while nothing reads it, in the function or in what it calls (`calls.rs`), except as the base
//!    of an access that provably reaches the corresponding address. None differs at a return.
//! 6. **Linker-generated tables and veneers** (`linker_made.rs`, `veneers.rs`) lead to
//!    corresponding addresses.
//!
//! So both programs execute the same instructions with the same flags, apart from those that build
//! constants, and make the same accesses in the same order. This fails only for a program that
//! depends on the numeric value of an address, and any change to its code would affect such a
//! program.
//!
//! Three things are taken on trust. One is what a linker script computes: its symbols, and data such
//! as `LONG(SIZEOF(.data))`. The linker has recomputed those, and no relocation says how. Another is
//! any range that the map attributes to the linker, if it holds no symbol of an object and nothing
//! refers to it. The last is how calls work: an unknown callee follows the procedure call standard,
//! a function pushes a callee-saved register only to restore it, a call at the end of a function
//! does not return, and a `bl` into the middle of its own function is a jump.

mod address_index;
mod calls;
mod code;
mod edits;
mod effects;
mod fields;
mod files;
mod linker_made;
mod listing;
mod map;
mod pc_use;
mod references;
mod sections;
mod symbols;
mod values;
mod veneers;

use std::collections::{BTreeMap, BTreeSet};

use consthoist_objects::{InputSection, Placement};
use files::{Image, Object};
use listing::Listings;
use map::Map;
use rayon::prelude::*;
use references::References;
use symbols::Symbols;

use crate::{Edit, Position};

/// Where each byte of the plain image is claimed to have gone.
#[derive(Clone, Copy)]
pub struct AddressMap<'a> {
    /// The placements in the plain image.
    pub before: &'a [Placement],
    /// The placements in the new image.
    pub after: &'a [Placement],
    /// The edits to each changed section, in ascending order.
    pub edits: &'a BTreeMap<InputSection, Vec<Edit>>,
}

/// Why [`check`] could not prove two images the same.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Difference {
    /// One of the files is not an ELF file for little-endian Arm.
    #[error("a file cannot be read: {0}")]
    Unreadable(#[from] object::Error),
    /// The images have different sections or symbols, or have them in a different order.
    #[error("{0} is not as it was")]
    Layout(String),
    /// The loaded contents of the images differ.
    #[error("{what} at {address:#x} is not as it was")]
    Content {
        /// What kind of thing differs first, such as "the instruction".
        what: &'static str,
        /// The address of that difference in the plain image.
        address: u32,
        /// The places in edited sections that have a difference. A link that leaves their functions
        /// unchanged might pass.
        suspects: BTreeSet<Position>,
    },
}

/// A value in the plain image, and its counterpart in the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Both<T> {
    old: T,
    new: T,
}

/// Proves that the `shared` image behaves like the `plain` one. `objects` are the original objects,
/// from which `plain` was linked. Both images need their symbol tables.
pub fn check(
    objects: &[impl AsRef<[u8]>],
    plain: &[u8],
    shared: &[u8],
    claimed: &AddressMap<'_>,
) -> Result<(), Difference> {
    let objects: Vec<_> = objects.iter().map(AsRef::as_ref).collect();
    let objects: Vec<_> = objects.into_par_iter().map(Object::read).collect();
    let objects = objects.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (old, new) = rayon::join(|| Image::read(plain), || Image::read(shared));
    let images = Both { old: old?, new: new? };
    let map = Map::verify(&objects, &images, claimed)?;
    let sections = sections::list(&objects, &images, &map);
    let (symbols, listings) = rayon::join(
        || Symbols::pair(&objects, &images, &map),
        || Listings::new(&sections, &images.old, &map.veneers.old),
    );
    let symbols = symbols?;

    let mut references = References::new(&objects, &images, &map, &symbols);
    sections::compare_all(&sections, &listings, &mut references)?;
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

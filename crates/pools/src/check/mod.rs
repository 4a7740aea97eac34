//! Proves that two images hold the same program, with its literals in other places.
//!
//! # Why this is sound
//!
//! The checker reads the two images and nothing else, and shares no code with the rest of this crate.
//! It has another decoder, too.
//!
//! Both images have the same symbols. So each function and variable has an old and a new address, and
//! an old address within it *corresponds* to one new address (`moves.rs`). Two words *agree* if they
//! are equal, or are corresponding addresses, or are the distances between such.
//!
//! 1. **A function has the same instructions** (`code.rs`). A branch leads to the corresponding place,
//!    the values of `movw` and `movt` agree, and so do the values that a load finds. No symbol of a script
//!    stands between a load and a literal that has moved.
//! 2. **A function has lost only its end**, and there only padding and what its own loads have read.
//! 3. **All other bytes are there, and agree** (`data.rs`). Where no symbol covers them, they may have
//!    more or less filler between them, and a pool may come first.
//!
//! So if each register and word agrees before an instruction, it does so after it. That fails only for a
//! program that takes an address for a number, as any change of its code would show.
//!
//! An image does not say which words are addresses. So one that is equal in both is taken for a number,
//! and that the linker has applied each relocation remains on trust.

mod code;
mod data;
mod image;
mod moves;
mod parts;

use image::Image;
use moves::Moves;
use parts::Parts;

/// Why [`check`] could not prove two images the same.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Difference {
    /// One of them is no ELF file.
    #[error("an image cannot be read: {0}")]
    Unreadable(#[from] object::Error),
    /// They have other sections or symbols, or have them in another order.
    #[error("{0} is not as it was")]
    Layout(String),
    /// They load something else.
    #[error("{what} at {address:#x} is not as it was")]
    Content {
        /// Such as "the instruction".
        what: &'static str,
        /// In the plain image.
        address: u64,
    },
}

/// Proves that the `shared` image does what the `plain` one does. Both need their symbols.
pub fn check(plain: &[u8], shared: &[u8]) -> Result<(), Difference> {
    let (plain, shared) = (Image::read(plain)?, Image::read(shared)?);
    let parts = Parts::pair(&plain, &shared)?;

    // What no symbol covers holds addresses and is their target. So it is first matched on a rough
    // idea of where it has gone, and then proved on what that has shown.
    let match_gaps = |moves: &Moves<'_>| {
        let pieces = parts.gaps.iter().map(|gap| data::match_gap(gap, moves));
        Ok::<_, Difference>(pieces.collect::<Result<Vec<_>, _>>()?.concat())
    };
    let pieces = match_gaps(&Moves::new(&parts, &[], &parts.gaps))?;
    let moves = Moves::new(&parts, &pieces, &[]);
    match_gaps(&moves)?;

    let mut unremarkable = code::Unremarkable::default();
    for thing in &parts.things {
        match thing.is_function {
            true => code::compare_function(&thing.bytes, &moves, &mut unremarkable)?,
            false => data::compare(&thing.bytes, thing.bytes.old.clone(), &moves, &[])?,
        }
    }
    differs_unless(
        moves.agree(plain.entry as u32, shared.entry as u32, &[]),
        "the entry point",
        plain.entry,
    )
}

fn differs_unless(is_same: bool, what: &'static str, address: u64) -> Result<(), Difference> {
    if is_same { Ok(()) } else { Err(Difference::Content { what, address }) }
}

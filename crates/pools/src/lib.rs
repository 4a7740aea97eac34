//! Hoists constants across the functions of a Cortex-M program, in its machine code.
//!
//! A compiler gives each function a pool of the literals that it loads, since it cannot know which
//! functions will be its neighbours, nor where its variables will be. After a link that is known.
//! Neighbours can then load from one word, and reach nearby addresses from one base:
//!
//! ```text
//! start:  ldr r3, =0x40021000       start:  ldr r3, =0x40021000
//!         str r0, [r3]                      str r0, [r3]
//!         ldr r3, =0x40021004               str r1, [r3, #4]
//!         str r1, [r3]                      ...
//!         ...                       stop:   ldr r2, =0x40021000
//!         (two words)                       str r0, [r2, #8]
//! stop:   movw r2, #0x1008                  ...
//!         movt r2, #0x4002                  (one word)
//!         str r0, [r2]
//! ```
//!
//! [`share`] takes the objects of a link, the *plain* image that they gave, and the address of each
//! input section in that image. It returns rewritten objects, which the caller links again.
//! [`check()`] then proves the new image equivalent to the plain one.
//!
//! ```no_run
//! use consthoist_objects::{LinkMap, elf::Elf};
//! use consthoist_pools::{AddressMap, Link, Options, check, remove_aliases, share};
//!
//! /// Runs a linker with `-Map`, and returns the image and the map.
//! fn link(names: &[&str], objects: &[Vec<u8>]) -> (Vec<u8>, Vec<u8>) {
//!     # unimplemented!()
//!     // ...
//! }
//! fn parse(files: &[Vec<u8>]) -> Result<Vec<Elf<'_>>, consthoist_objects::Error> {
//!     files.iter().map(|file| Elf::parse(file)).collect()
//! }
//!
//! let names = ["start.o", "main.o"];
//! let files = [std::fs::read(names[0])?, std::fs::read(names[1])?];
//! let (plain, map) = link(&names, &files);
//! let (objects, image) = (parse(&files)?, Elf::parse(&plain)?);
//! let before = LinkMap(&map).placements(&image, &objects, &names)?;
//!
//! let sharing = share(&Link { objects: &objects, image: &image, placements: &before }, &Options::default())?;
//!
//! let (mut shared, map) = link(&names, &sharing.objects);
//! remove_aliases(&mut shared)?;
//! let after = LinkMap(&map).placements(&Elf::parse(&shared)?, &parse(&sharing.objects)?, &names)?;
//! check(&files, &plain, &shared, &AddressMap { before: &before, after: &after, edits: &sharing.edits })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aliases;
mod alignment;
mod analysis;
mod check;
mod collect;
mod decode;
mod dwarf;
mod flow;
mod group;
mod inline_assembly;
mod layout;
mod literal;
mod note;
mod offsets;
mod producer;
mod program;
mod restrict;
mod rewrite;
mod sharing_plan;
mod tally;
mod variables;

use std::collections::BTreeMap;
use std::ops::Range;

pub use aliases::{ALIAS_PREFIX, remove_aliases};
pub use alignment::note_unaligned;
pub use check::{AddressMap, Difference, check};
use consthoist_objects::elf::{Elf, arm_profile};
use consthoist_objects::{InputSection, Placement};
pub use inline_assembly::{is_editable_assembly, note_assembly};
use object::elf;
pub use offsets::Edit;
pub use sharing_plan::SharingPlan;

/// An offset in an input section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The section, which the linker may have discarded.
    pub section: InputSection,
    /// In bytes, before any edits.
    pub offset: usize,
}

/// The inputs and the output of a finished link.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    /// Every object that the linker loaded, including archive members.
    pub objects: &'a [Elf<'a>],
    /// The linked image, with its symbol table.
    pub image: &'a Elf<'a>,
    /// Where the sections of the objects lie in the image.
    pub placements: &'a [Placement],
}

/// What [`share`] needs to know about a link, and cannot read from its files.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to remove the padding before pools too.
    pub packing: Packing,
    /// The user's promise that all code runs at its link address. Without that promise, a function
    /// keeps its pool if the program might copy it elsewhere.
    pub no_ram_code: bool,
    /// Whether the link, say by its script, selects an input section by this name. Such a section
    /// is left unchanged.
    pub is_named: &'a (dyn Fn(&[u8]) -> bool + Sync),
    /// Whether a linker script uses this symbol in an expression, and so may pass its address to
    /// the program.
    pub is_used_by_script: &'a (dyn Fn(&[u8]) -> bool + Sync),
    /// Whether a linker script sets this symbol to a plain number, such as the address of a peripheral.
    pub is_set_to_number: &'a (dyn Fn(&[u8]) -> bool + Sync),
    /// Whether to leave unchanged the function at these offsets of this section, say because
    /// [`check()`] named a suspect there in an earlier attempt.
    pub is_excluded: &'a (dyn Fn(InputSection, Range<usize>) -> bool + Sync),
    /// Whether the object with this index is known to be optimized for size, so that its wide moves
    /// may become loads. Asked only if the object does not say itself.
    pub is_built_for_size: &'a (dyn Fn(usize) -> bool + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options {
            packing: Packing::Tight,
            no_ram_code: false,
            is_named: &|_| false,
            is_used_by_script: &|_| false,
            is_set_to_number: &|_| false,
            is_excluded: &|_, _| false,
            is_built_for_size: &|_| false,
        }
    }
}

/// How closely to pack functions. Loads get fixed offsets to literals in other sections, so
/// [`share`] has to predict the linker's layout. Loose packing saves less, and is easier to
/// predict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// The padding before a pool is removed with the pool.
    Tight,
    /// Code moves only by multiples of four bytes, and each changed section is made unique so that
    /// identical code folding leaves it alone. Use this if the tightly packed image fails [`check()`]
    /// because the linker realigns or folds sections.
    Loose,
}

/// The result of [`share`].
#[non_exhaustive]
pub struct Sharing {
    /// The objects to link instead, in the order of [`Link::objects`]. They are valid only for a
    /// repeat of that same link.
    pub objects: Vec<Vec<u8>>,
    /// The edits to each changed section, in ascending order. Empty if nothing is gained.
    pub edits: BTreeMap<InputSection, Vec<Edit>>,
    /// The entries of the functions that those edits change, in the order of their addresses.
    pub changed: Vec<Position>,
}

/// What a [`SharingPlan`] leaves of a program's constants.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Remainder {
    /// How many bytes of literals are left, by cause.
    pub in_pools: BTreeMap<Obstacle, usize>,
    /// What other ways to build would save.
    pub at_stake: AtStake,
}

/// Bytes of flash that [`share`] cannot save as the link is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AtStake {
    /// What [`Options::no_ram_code`] would save on top.
    pub no_ram_code: usize,
    /// The functions that nothing refers to, but that share a section with others. With
    /// `-ffunction-sections`, the linker could discard them.
    pub function_sections: usize,
    /// The pairs of `movw` and `movt` in objects that do not say how they were optimized. If
    /// [`Options::is_built_for_size`] did, a quarter or more of these bytes could go.
    pub unknown_goal: usize,
    /// What code from rustc still spends on wide constants. Hoisting in its IR could save a part.
    pub constants_in_rust: usize,
}

/// Why a literal is still in a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// It is the only word with its value, and has one reader.
    #[error("used once")]
    UsedOnce,
    /// It is the only word with its value, and has several readers.
    #[error("already shared")]
    OnlyCopy,
    /// There is another word with its value, but too far away or beyond a boundary.
    #[error("out of reach")]
    OutOfReach,
    /// The program may copy the literal's function to RAM.
    #[error("address escapes")]
    MayBeCopied,
    /// The literal's section has a user-chosen name, or a linker script selects it by name.
    #[error("named section")]
    NamedSection,
    /// The function's instructions must keep their distances, as it seems to be written in assembly,
    /// or has landing pads for exceptions.
    #[error("assembly or exceptions")]
    Rigid,
    /// Something other than a load of a whole literal may depend on the pool's address.
    #[error("reached in other ways than by loads")]
    NotOnlyLoaded,
    /// The function's size is recorded in debug or unwind information that cannot be patched.
    #[error("debug or unwind information that cannot be changed")]
    SizeRecorded,
    /// [`Options::is_excluded`] rules the function out, or the linker has folded it with an
    /// identical one.
    #[error("not linked as foreseen")]
    Excluded,
}

/// Why the pools of a link cannot be shared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the files is for another processor, or is big-endian.
    #[error("a file is not for little-endian Arm")]
    NotForArm,
    /// A placement is at odds with the objects or the image.
    #[error("the map of the link does not match its files")]
    WrongPlacement,
    /// A file cannot be read or patched.
    #[error(transparent)]
    File(#[from] consthoist_objects::Error),
}

/// Whether `image` is a static little-endian program whose attributes name an M-profile processor.
pub fn is_cortex_m(image: &[u8]) -> bool {
    let is_static = |image: Elf<'_>| {
        image.header.e_type == elf::ET_EXEC
            && image.sections.iter().all(|it| it.header.sh_type != elf::SHT_DYNAMIC)
    };
    arm_profile(image) == Some(b'M') && Elf::parse(image).is_ok_and(is_static)
}

/// Rewrites the objects of `link` so that neighbouring functions share literals and bases. Link the
/// result and [`check()`] the image before using it. A [`SharingPlan`] also tells what is left.
pub fn share(link: &Link<'_>, options: &Options<'_>) -> Result<Sharing, Error> {
    SharingPlan::new(link, options)?.apply()
}

/// The `items` whose keys lie within a `range`. They must be sorted by `key`.
fn within<'a, T>(items: &'a [T], range: &Range<usize>, key: impl Fn(&T) -> usize) -> &'a [T] {
    let rest = &items[items.partition_point(|it| key(it) < range.start)..];
    &rest[..rest.partition_point(|it| key(it) < range.end)]
}

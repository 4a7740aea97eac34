//! Shares literal pools between the functions of a Cortex-M program.
//!
//! A compiler ends each function with a pool of the literals that it loads, since it cannot know
//! which functions will be its neighbours. After a link that is known, and neighbours can load from
//! one copy:
//!
//! ```text
//! start:  ldr r0, [pc, #4]          start:  ldr r0, [pc, #12]
//!         ...                               ...
//!         .word 0x40021000          stop:   ldr r1, [pc, #4]
//! stop:   ldr r1, [pc, #4]                  ...
//!         ...                               .word 0x40021000
//!         .word 0x40021000
//! ```
//!
//! [`share`] takes the objects of a link, the *plain* image that they gave, and the address of each
//! input section in that image. It returns rewritten objects, which the caller links again.
//! [`check()`] then proves the new image equivalent to the plain one.
//!
//! No instruction moves within its section. A section is only *cut*: truncated after its last
//! instruction, with a new pool appended if the layout puts one there.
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
//! check(&files, &plain, &shared, &AddressMap { before: &before, after: &after, cuts: &sharing.cuts })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aliases;
mod alignment;
mod check;
mod code;
mod dwarf;
mod literal;
mod place;
mod pool;
mod program;
mod restrict;
mod rewrite;

use std::collections::BTreeMap;

pub use aliases::{ALIAS_PREFIX, remove_aliases};
pub use alignment::note_unaligned;
pub use check::{AddressMap, Difference, check};
use consthoist_objects::elf::{Elf, arm_profile};
use consthoist_objects::{InputSection, Placement};
use literal::Literals;
use object::elf;
use pool::Pools;
use program::Program;
use restrict::Restrictions;
use rewrite::Rewriter;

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
    pub is_named: &'a dyn Fn(&[u8]) -> bool,
    /// Whether a linker script uses this symbol in an expression, and so may pass its address to
    /// the program.
    pub is_used_by_script: &'a dyn Fn(&[u8]) -> bool,
    /// Whether to leave this section unchanged, say because [`check()`] named it as a suspect in an
    /// earlier attempt.
    pub is_excluded: &'a dyn Fn(InputSection) -> bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options {
            packing: Packing::Tight,
            no_ram_code: false,
            is_named: &|_| false,
            is_used_by_script: &|_| false,
            is_excluded: &|_| false,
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
    /// For each changed section, the length of the prefix that it keeps. Empty if nothing is
    /// gained.
    pub cuts: BTreeMap<InputSection, usize>,
    /// How many bytes of literals could not be shared, by cause.
    pub left_out: BTreeMap<Obstacle, usize>,
}

/// Why a literal stays where the compiler put it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// More code follows the literal in its section, and only a trailing pool can be cut off.
    #[error(
        "the pools lie between the functions of a section, so compile with -ffunction-sections"
    )]
    CodeFollows,
    /// The literal's section has a user-chosen name, or a linker script selects it by name.
    #[error("the code is in sections that are named, or that the script picks out")]
    NamedSection,
    /// The program may copy the literal's function to RAM.
    #[error("the functions might be copied to RAM, which --no-ram-code rules out")]
    MayBeCopied,
    /// Something other than a load of a whole literal may depend on the pool's address.
    #[error("the pools are reached in other ways than by loads")]
    NotOnlyLoaded,
    /// The function's size is recorded in debug or unwind information that cannot be patched.
    #[error("the debug or unwind information cannot be changed")]
    SizeRecorded,
    /// [`Options::is_excluded`] rules the section out, or the linker has folded it with an
    /// identical one.
    #[error("the linker does not treat the functions as foreseen")]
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

/// Rewrites the objects of `link` so that neighbouring functions share literals. Link the result
/// and [`check()`] the image before using it.
pub fn share(link: &Link<'_>, options: &Options<'_>) -> Result<Sharing, Error> {
    let program = Program::new(link)?;
    let restrictions = Restrictions::new(&program, options);
    let mut literals = Literals::new(&program);
    let mut pools = Pools::find(&program, &restrictions, &mut literals, options.packing);
    // If an object's debug information cannot be patched, it keeps its pools, and the layout is
    // redone.
    let (runs, debug_sections) = loop {
        let runs = place::runs_that_shrink(&program, &restrictions, &pools);
        match dwarf::trim_all(link.objects, &pools.function_ends(&program, &runs)) {
            Ok(sections) => break (runs, sections),
            Err(objects) => pools.leave_out(&program, &objects),
        }
    };

    let mut rewriter = Rewriter::new(&program, &literals, options.packing);
    rewriter.replace_sections(debug_sections);
    runs.iter().for_each(|run| rewriter.apply(run, &pools));
    let (objects, cuts) = rewriter.finish()?;
    Ok(Sharing { objects, cuts, left_out: pools.left_out(&program) })
}

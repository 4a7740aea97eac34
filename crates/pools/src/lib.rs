//! Shares literal pools between the functions of a Cortex-M program.
//!
//! A compiler ends each function with the words that it loads, since it cannot know what will lie
//! beside it. A link knows. [`share`] takes the objects of a link, the image that they gave and where
//! each section lies in that. It returns objects in which neighbours load from the same words.
//! [`check`] proves the image of those.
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
//! let (shared, map) = link(&names, &sharing.objects);
//! let shared = remove_aliases(shared)?;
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
use consthoist_objects::elf::Elf;
use consthoist_objects::{InputSection, Placement};
use literal::Literals;
use pool::Pools;
use program::Program;
use restrict::Restrictions;
use rewrite::Rewriter;

/// A link that has been run.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    /// All that it loaded.
    pub objects: &'a [Elf<'a>],
    /// What it wrote, with symbols.
    pub image: &'a Elf<'a>,
    /// Where the sections of the objects lie in the image.
    pub placements: &'a [Placement],
}

/// What [`share`] cannot tell from the files.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// How closely functions follow each other.
    pub packing: Packing,
    /// The user's word that all code runs where it was linked. Otherwise a function keeps its pool if the
    /// program might copy it elsewhere.
    pub no_ram_code: bool,
    /// Whether the link picks out an input section by this name. Such a section is left as it is.
    pub is_named: &'a dyn Fn(&[u8]) -> bool,
    /// Whether a script computes with the symbol of this name, and so may pass its address to the program.
    pub is_used_by_script: &'a dyn Fn(&[u8]) -> bool,
    /// Whether to leave this section as it is, say because the [`check`] of an earlier attempt suspects it.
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

/// Each load gets the distance to its word, so [`share`] has to foresee where the linker puts sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// A function also loses the padding before its pool.
    Tight,
    /// All code moves by whole words, and no two functions become alike. This is for a link whose tight
    /// image fails the [`check`], because it aligns sections or folds them.
    Loose,
}

/// What [`share`] has made.
#[non_exhaustive]
pub struct Sharing {
    /// In the order of the link's own. They are right only for that same link.
    pub objects: Vec<Vec<u8>>,
    /// For each section that has changed, how many of its first bytes it keeps. Empty if nothing is gained.
    pub cuts: BTreeMap<InputSection, usize>,
    /// The bytes of literals that could not take part, by cause.
    pub left_out: BTreeMap<Obstacle, usize>,
}

/// Why a literal stays where the compiler put it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// Code follows it within its section.
    #[error(
        "the pools lie between the functions of a section, so compile with -ffunction-sections"
    )]
    CodeFollows,
    /// Its section has a name of the user's, or a script picks that out.
    #[error("the code is in sections that are named, or that the script picks out")]
    NamedSection,
    /// The program may copy its function.
    #[error("the functions might be copied to RAM, which --no-ram-code rules out")]
    MayBeCopied,
    /// Something else than a load of a whole literal may depend on its place.
    #[error("the pools are reached in other ways than by loads")]
    NotOnlyLoaded,
    /// The size of its function is recorded where that cannot be changed.
    #[error("the debug or unwind information cannot be changed")]
    SizeRecorded,
    /// [`Options::is_excluded`] says so, or a linker has folded its section with another.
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

/// Rewrites the objects of a `link`. [`check`] their image before anyone uses that.
pub fn share(link: &Link<'_>, options: &Options<'_>) -> Result<Sharing, Error> {
    let program = Program::new(link)?;
    let restrictions = Restrictions::new(&program, options);
    let mut literals = Literals::new(&program);
    let mut pools = Pools::find(&program, &restrictions, &mut literals, options.packing);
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

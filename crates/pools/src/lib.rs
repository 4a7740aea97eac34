//! Shares literal pools between the functions of a Cortex-M program.
//!
//! A compiler ends each function with the words that it loads, since it cannot know what will lie
//! beside it. A link knows. [`share`] takes the objects of a link and the image that they gave, and
//! returns objects in which neighbours load from the same words. [`check`] proves the image of those.
//!
//! ```no_run
//! use consthoist_pools::{Options, check, remove_aliases, share};
//!
//! # fn link(_: &[Vec<u8>]) -> Vec<u8> { Vec::new() }
//! let objects = vec![std::fs::read("start.o")?, std::fs::read("main.o")?];
//! let plain = link(&objects);
//! if let Some(objects) = share(&objects, &plain, &Options::default())? {
//!     let mut image = link(&objects);
//!     remove_aliases(&mut image)?;
//!     check(&plain, &image)?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod dwarf;
mod edit;
mod elf;
mod image;
mod literal;
mod order;
mod place;
mod pool;
mod references;
mod rewrite;
mod thumb;

pub use check::{Difference, check};
use elf::Elf;
pub use image::{is_cortex_m, remove_aliases};
use literal::Literals;
use order::Order;
use rewrite::Rewriter;

/// How the name of each symbol starts that [`share`] adds. A map of the link will list them.
pub const ALIAS_PREFIX: &str = "__consthoist_alias.";

/// What [`share`] cannot tell from the files.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// How closely functions follow each other.
    pub packing: Packing,
    /// Whether the link picks out an input section by this name. Such a section is left as it is.
    pub is_named: &'a dyn Fn(&[u8]) -> bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { packing: Packing::Tight, is_named: &|_| false }
    }
}

/// Each load gets the distance to its word, so [`share`] has to foresee where the linker puts sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// A function without data also loses its padding and its alignment.
    Tight,
    /// All code moves by whole words, and no two functions become alike. This is for a link whose tight
    /// image fails the [`check`], because it aligns sections, sorts them by alignment or folds them.
    Loose,
}

/// Why the pools of a link cannot be shared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the objects is damaged, or of a kind that is not known.
    #[error("an object file cannot be read: {reason}")]
    Object {
        /// Its place among the objects.
        index: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// The same, of the image.
    #[error("the image cannot be read: {0}")]
    Image(String),
    /// A later tool may move the image's functions apart.
    #[error("the image keeps its relocations")]
    KeepsRelocations,
}

/// Rewrites the `objects`, which gave `image` when they were linked in this order. The image needs its
/// symbols. Returns `None` if no function has a pool that may move.
///
/// The new objects are right only for the same link. [`check`] its image before anyone uses that.
pub fn share(
    objects: &[impl AsRef<[u8]>],
    image: &[u8],
    options: &Options<'_>,
) -> Result<Option<Vec<Vec<u8>>>, Error> {
    let image = Elf::parse(image).map_err(|it| Error::Image(it.0))?;
    if image.sections.iter().any(|section| !section.relocations.is_empty()) {
        return Err(Error::KeepsRelocations);
    }
    let objects = objects.iter().enumerate().map(|(index, object)| {
        Elf::parse(object.as_ref()).map_err(|it| Error::Object { index, reason: it.0 })
    });
    let objects = objects.collect::<Result<Vec<_>, _>>()?;

    let order = Order::new(&objects, &image, options.is_named);
    let mut literals = Literals::new(&objects, &image);
    let mut pools = pool::find_all(&objects, &order, &mut literals, options.packing);
    references::spare(&objects, &order, &mut pools);

    let mut rewriter = Rewriter::new(&objects, &order, &literals, options.packing);
    rewriter.trim_debug_information(&mut pools);
    if pools.iter().all(Option::is_none) {
        return Ok(None);
    }
    for run in place::runs(&order, &pools) {
        rewriter.apply(&run, &place::lay_out(&run.units), &pools);
    }
    Ok(Some(rewriter.finish()))
}

//! Reads, measures and patches the files that compilers and linkers write: objects, images,
//! archives and link maps. It knows nothing of constants and runs no programs.
//!
//! Throughout, the *plain* file is the one that the build gives without hoisting.
//!
//! | To | Use |
//! |---|---|
//! | Measure an object's functions | [`MeasuredObject`] |
//! | Tell whether a file may replace the plain one | [`Layout`], [`loads_the_same`] |
//! | Read and patch ELF, or archives | [`elf`], [`Archive`] |
//! | Learn where a linker has put each section | [`LinkMap`] |
//! | Decode and patch Thumb code | [`thumb`] |
//!
//! ```no_run
//! use consthoist_objects::Layout;
//!
//! let plain = Layout::read(&std::fs::read("plain.o")?)?;
//! let ours = Layout::read(&std::fs::read("ours.o")?)?;
//! ours.fits_object(&plain)?;
//! println!("{} bytes of flash, from {}", ours.flash(), plain.flash());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
pub mod elf;
mod error;
mod file_kind;
mod fit;
mod footprint;
mod layout;
mod link_map;
mod loaded;
mod measured;
mod mergeable;
mod placement;
mod sections;
pub mod thumb;

pub use archive::{Archive, Member};
pub use error::Error;
pub use file_kind::{FileKind, is_file_for_arm};
pub use fit::Misfit;
pub use footprint::Footprint;
pub use layout::{Layout, Section};
pub use link_map::LinkMap;
pub use loaded::loads_the_same;
pub use measured::{Frames, MeasuredObject};
pub use placement::{Content, InputSection, Placement};
pub use sections::{DEFAULT_CODE_SECTIONS, is_default_section};

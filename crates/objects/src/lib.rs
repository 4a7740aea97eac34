//! Reads, measures and patches the files that compilers and linkers write.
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

mod error;
mod fit;
mod footprint;
mod layout;
mod loaded;
mod measured;
mod mergeable;
mod sections;

pub use error::Error;
pub use fit::Misfit;
pub use footprint::Footprint;
pub use layout::{Layout, Section};
pub use loaded::loads_the_same;
pub use measured::{Frames, MeasuredObject};
pub use sections::{DEFAULT_CODE_SECTIONS, is_default_section};

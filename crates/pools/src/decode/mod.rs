//! Turns the bytes of a code section into instructions, data and functions.
//!
//! What cannot be accounted for is left as it is: a section that does not decode is one opaque
//! function, and a function with an unknown idiom has no [`Body`].

mod body;
mod code;
mod functions;
mod jump_table;

pub(crate) use body::Body;
pub(crate) use code::{Code, LocatedInstruction};
pub(crate) use functions::function_starts;

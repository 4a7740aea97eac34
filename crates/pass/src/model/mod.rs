//! The planner's picture of a function on a machine: what code costs there, what the back end does
//! unaided, and which registers are left.

mod derive;
mod flow;
mod price;
mod quote;
mod room;
mod unaided;

pub(crate) use derive::{derive, seed};
pub(crate) use flow::Flow;
pub(crate) use price::{Price, Scale};
pub(crate) use quote::{Quote, build};
pub(crate) use room::{Crossing, Room};
pub(crate) use unaided::{Demand, SOON, Unaided};

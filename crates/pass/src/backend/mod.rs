//! Models of the back ends that compile the pass's output.
//!
//! A model says which constants the back end shares unaided, which bases it would fold away, how to
//! hide a base from it, and how far those predictions can be trusted. The phases ask only the trait
//! [`BackendModel`], so none of them knows which back end it plans for.

mod llc;
mod model;
mod plain;

use consthoist_target::Target;
pub(crate) use llc::{Code, ModuleCache};
pub(crate) use model::{BackendModel, BaseValue, Distance, Hotness, Retention};

use crate::{Backend, Settings};

/// The model for one function of so many `steps`. `code` is the function, if it is in our own IR.
pub(crate) fn model<'t>(
    target: &'t dyn Target,
    settings: &Settings,
    steps: usize,
    code: Option<Code<'t>>,
) -> Box<dyn BackendModel + 't> {
    match settings.backend {
        Backend::Simple => Box::new(plain::Plain::simple(settings.goal)),
        Backend::Plain(sharing) => Box::new(plain::Plain::new(sharing, *settings, steps)),
        Backend::Llc => Box::new(llc::Llc::new(target, settings, steps, code)),
    }
}

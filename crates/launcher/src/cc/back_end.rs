//! The [`Toolchain`] of `consthoist cc`: compiles IR to an object file by rerunning the user's
//! `clang -cc1` job with IR as its input.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use consthoist::Size;

use super::job::Job;
use super::numbering;
use super::worker::Worker;
use crate::measure::{Capture, Permissions, Switches, Toolchain};
use consthoist_objects::{Footprint, MeasuredObject, loads_the_same};

/// The error when the unchanged IR compiles to a different object than the source did.
#[derive(Debug, thiserror::Error)]
#[error("these flags give other code from IR than from source")]
pub(super) struct CodeMismatch {
    /// How far the suffixes of generated symbols fall short, which may be the only difference. See
    /// [`numbering::counter_gap`].
    pub(super) gap: Option<u32>,
}

pub(super) struct BackEnd<'a> {
    job: &'a Job,
    plain: MeasuredObject,
    features: String,
    scratch: &'a Path,
    /// One running clang for each set of switches, since they are fixed when it starts.
    workers: RefCell<BTreeMap<Switches, Worker>>,
}

impl<'a> BackEnd<'a> {
    pub(super) fn new(job: &'a Job, plain: MeasuredObject, scratch: &'a Path) -> BackEnd<'a> {
        BackEnd { job, plain, features: job.features(), scratch, workers: RefCell::default() }
    }
}

impl Toolchain for BackEnd<'_> {
    fn permissions(&self) -> Permissions<'_> {
        Permissions {
            default_features: Some(&self.features),
            may_merge_variables: Some(&|| true),
            may_keep_llvm_hoisting: true,
            // With a section per function but one for all constants, a linker could drop a function
            // and yet keep its table of floats.
            forbids_tables: self.job.splits_code_but_not_data(),
            ..Permissions::default()
        }
    }

    fn plain(&self) -> &MeasuredObject {
        &self.plain
    }

    /// Options that the front end passes to the back end outside the IR are lost when we compile
    /// from IR. If the unchanged IR still gives the plain object, none of them matters.
    fn reproduce(&self, capture: &Capture) -> Result<MeasuredObject> {
        let again = self.compile(Switches::default(), &[capture.unchanged().to_vec()])?.remove(0);
        let is_same = again.bytes == self.plain.bytes
            || loads_the_same(&again.bytes, &self.plain.bytes)?
                && again.layout.has_symbols_of(&self.plain.layout).is_ok();
        ensure!(
            is_same,
            CodeMismatch { gap: numbering::counter_gap(&again.bytes, &self.plain.bytes) }
        );
        Ok(again)
    }

    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>> {
        let mut workers = self.workers.borrow_mut();
        let compile = |module: &Vec<u8>| {
            let fed = workers.remove(&switches).and_then(|mut it| it.feed(module).then_some(it));
            let worker =
                fed.map_or_else(|| Worker::start(self.job, switches, module, self.scratch), Ok)?;
            workers.entry(switches).or_insert(worker).wait_for_object()
        };
        modules.iter().map(compile).collect()
    }

    fn size(&self, variant: &Footprint, plain: &Footprint) -> Size {
        Size { code: variant.size_as_object(plain), pool: 0 }
    }

    fn weigh(&self, object: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        Ok(object.weight_as_object(plain))
    }
}

//! The toolchain of `cc`: the second half of a job, from IR to an object file.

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

/// Why the unchanged IR does not stand for the source.
#[derive(Debug, thiserror::Error)]
#[error("these flags give other code from IR than from source")]
pub(super) struct OtherCode {
    /// See [`numbering::lag`].
    pub(super) lag: Option<u32>,
}

pub(super) struct BackEnd<'a> {
    job: &'a Job,
    plain: MeasuredObject,
    features: String,
    scratch: &'a Path,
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
            // A linker could drop a function and yet keep its table.
            forbids_tables: self.job.splits_only_code(),
            ..Permissions::default()
        }
    }

    fn plain(&self) -> &MeasuredObject {
        &self.plain
    }

    /// Whatever the front end tells the back end outside the IR is lost on our route. If the route gives
    /// the plain object from the plain IR, nothing that was lost matters.
    fn reproduce(&self, capture: &Capture) -> Result<MeasuredObject> {
        let again = self.compile(Switches::default(), &[capture.unchanged().to_vec()])?.remove(0);
        let is_same = again.bytes == self.plain.bytes
            || loads_the_same(&again.bytes, &self.plain.bytes)?
                && again.layout.has_symbols_of(&self.plain.layout).is_ok();
        ensure!(is_same, OtherCode { lag: numbering::lag(&again.bytes, &self.plain.bytes) });
        Ok(again)
    }

    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>> {
        let mut workers = self.workers.borrow_mut();
        let compile = |module: &Vec<u8>| {
            let fed = workers.remove(&switches).and_then(|mut it| it.feed(module).then_some(it));
            let worker =
                fed.map_or_else(|| Worker::start(self.job, switches, module, self.scratch), Ok)?;
            workers.entry(switches).or_insert(worker).product()
        };
        modules.iter().map(compile).collect()
    }

    fn size(&self, variant: &Footprint, plain: &Footprint) -> Size {
        Size { code: variant.size_as_object(plain), pool: 0 }
    }

    fn weigh(&self, product: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        Ok(product.weight_as_object(plain))
    }
}

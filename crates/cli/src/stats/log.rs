//! The log of a build. Each line is `[link] PLAIN OURS NAME [DETAILS]` with tabs between, where the
//! sizes are `-` if nothing was measured, and the details are JSON.

use std::fs::File;
use std::io::Write;
use std::path::{self, Path};

use anyhow::{Context, Result};
use consthoist::ir::Module;
use consthoist::{Base, Constant, Survey};
use consthoist_launcher::{Report, Saving, Step, Tally};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::printable::printable;
use crate::spelling::Speller;

/// What became of one output.
#[derive(Serialize)]
pub(crate) struct Record {
    #[serde(skip)]
    pub(crate) step: Step,
    pub(crate) name: String,
    pub(crate) bytes: Option<Saving>,
    #[serde(flatten)]
    pub(crate) details: Details,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Details {
    /// Why the output is unchanged. `None` if it was changed.
    pub(crate) unchanged: Option<String>,
    /// Whether the link would have failed for lack of room.
    pub(crate) would_not_have_fitted: bool,
    /// The functions that were edited, or whose size or frame changed.
    pub(crate) functions: Vec<FunctionChange>,
    pub(crate) merged_variables: bool,
    /// The bytes that sharing literal pools saved, on top of what hoisting saved.
    pub(crate) shared_pools: u64,
    /// Why the first attempt to share pools failed, if it did. Later ones save less, and take time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) retried: Option<String>,
    /// The bytes that are still in literal pools, by cause.
    pub(crate) in_pools: Vec<Tally>,
    /// What would let more be saved, with the bytes at stake.
    pub(crate) advice: Vec<Tally>,
    /// The files written for `--keep`: the IR before, and the IR after if it was changed.
    pub(crate) kept: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FunctionChange {
    pub(crate) name: String,
    /// The size of the function's code, with the pools, table and outlined code that it uses.
    pub(crate) bytes: Saving,
    /// The bytes that its stack frame has grown by.
    pub(crate) frame: i64,
    pub(crate) bases: Vec<String>,
    pub(crate) literal_pools: bool,
}

const LINK: &str = "link\t";

impl Record {
    pub(crate) fn new(Report { step, output, bytes, details }: Report) -> Record {
        let change = |it: consthoist_launcher::FunctionChange| FunctionChange {
            name: printable(it.name.as_bytes()),
            bytes: it.bytes,
            frame: it.frame,
            bases: details
                .module
                .iter()
                .zip(&it.plan)
                .flat_map(|(ir, plan)| bases(ir, plan))
                .collect(),
            literal_pools: it.literal_pools,
        };
        let details = Details {
            unchanged: details.unchanged,
            would_not_have_fitted: details.would_not_have_fitted,
            functions: details.functions.into_iter().map(change).collect(),
            merged_variables: details.merged_variables,
            shared_pools: details.shared_pools,
            retried: details.retried,
            in_pools: details.in_pools,
            advice: details.advice,
            kept: details.kept.iter().map(|file| files::name(file)).collect(),
        };
        let name = files::name(path::absolute(&output).as_deref().unwrap_or(&output));
        Record { step, name, bytes, details }
    }

    /// Appends the record to `log` in a single write, so that parallel jobs do not interleave their
    /// lines.
    pub(crate) fn append_to(&self, log: &Path) -> Result<()> {
        let mark = if self.step == Step::Link { LINK } else { "" };
        let sizes = self.bytes.map_or("-\t-".to_owned(), |it| format!("{}\t{}", it.plain, it.ours));
        let line =
            format!("{mark}{sizes}\t{}\t{}\n", self.name, serde_json::to_string(&self.details)?);
        let append =
            || File::options().create(true).append(true).open(log)?.write_all(line.as_bytes());
        append().with_context(|| format!("cannot write {}", files::name(log)))
    }

    pub(super) fn read(line: &str) -> Option<Record> {
        let (step, line) =
            line.strip_prefix(LINK).map_or((Step::Compile, line), |rest| (Step::Link, rest));
        let mut fields = line.splitn(4, '\t');
        let bytes = match [fields.next()?, fields.next()?] {
            ["-", "-"] => None,
            [plain, ours] => Some(Saving { plain: plain.parse().ok()?, ours: ours.parse().ok()? }),
        };
        let name = fields.next()?.to_owned();
        let details = serde_json::from_str(fields.next().unwrap_or("{}")).ok()?;
        Some(Record { step, name, bytes, details })
    }

    pub(crate) fn saved(&self) -> i128 {
        self.bytes.unwrap_or_default().saved()
    }
}

/// Describes each distinct base of a plan, by descending predicted saving.
fn bases(module: &Module, survey: &Survey) -> Vec<String> {
    let (speller, mut bases) = (Speller::new(module, survey), survey.plan.bases.clone());
    bases.sort_by(|a, b| b.bytes_saved.total_cmp(&a.bytes_saved));
    let spell = |base: &Base| match base.constant {
        Constant::Private { .. } => "its strings".to_owned(),
        Constant::Table => "a table of its floats".to_owned(),
        Constant::Int { .. } => base.constant.to_string(),
        constant => speller.spell_base(module, constant).to_string(),
    };
    bases.iter().map(spell).collect::<IndexSet<_>>().into_iter().collect()
}

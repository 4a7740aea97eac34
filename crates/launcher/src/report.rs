//! What the launcher tells its caller.

use std::path::PathBuf;

use consthoist::Survey;
use consthoist::ir::Module;
use serde::{Deserialize, Serialize};

/// Receives the result for each output. The launcher itself prints nothing.
pub trait Observer {
    /// Called once an output is final.
    fn report(&self, report: Report);

    /// Called when something kept an output from being as small as it might be. The `line` gives
    /// the cause and the consequence.
    fn note(&self, line: &str);

    /// Called with what even a user who wants no notes has to know, as that a file which
    /// [`Settings::keep`](crate::Settings::keep) asked for could not be written.
    fn complain(&self, line: &str) {
        self.note(line);
    }

    /// Whether to list the functions that changed, and to measure the images that cannot gain. Both take time.
    fn wants_details(&self) -> bool {
        false
    }
}

/// What has become of one output.
pub struct Report {
    /// Whether a compile or a link made the output.
    pub step: Step,
    /// The output's path, or the source's if the output was a stream or a temporary file.
    pub output: PathBuf,
    /// The output's size without and with us. `None` if it was not measured.
    pub bytes: Option<Saving>,
    /// How the output changed, or why it did not.
    pub details: Details,
}

/// What made an output. The bytes of a link include those of its objects, so the two do not add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// A linker.
    Link,
    /// A compiler.
    Compile,
}

/// A size in bytes of flash, without and with consthoist.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Saving {
    /// The size from the user's command alone.
    pub plain: u64,
    /// The size that was delivered.
    pub ours: u64,
}

/// How an output has changed, or why it has not.
#[derive(Default)]
#[non_exhaustive]
pub struct Details {
    /// Why the output is unchanged. `None` if it was changed.
    pub unchanged: Option<String>,
    /// Whether the user's own link failed for lack of room, so that only the smaller image fits.
    pub would_not_have_fitted: bool,
    /// The functions that were edited or whose size or frame changed, by descending saving.
    pub functions: Vec<FunctionChange>,
    /// The IR that the plans in `functions` refer to.
    pub module: Option<Module>,
    /// Whether the back end put variables behind one base.
    pub merged_variables: bool,
    /// The bytes that sharing literal pools saved, on top of what hoisting saved.
    pub shared_pools: u64,
    /// Why the first attempt to share pools failed, if it did. Later ones save less, and take time.
    pub retried: Option<String>,
    /// The bytes that are still in the literal pools of a Cortex-M image, by cause and largest
    /// first. A cause is a short phrase, such as "used once".
    pub in_pools: Vec<Tally>,
    /// What would let more be saved, such as "--no-ram-code", with the bytes at stake, largest first.
    pub advice: Vec<Tally>,
    /// The files written for [`Settings::keep`](crate::Settings::keep): the IR before, and the IR
    /// after if it was changed.
    pub kept: Vec<PathBuf>,
}

/// A number of bytes, and what they are put down to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// A cause or a remedy, in words for the user.
    pub what: String,
    /// Bytes of flash.
    pub bytes: u64,
}

/// One function of an output, as measured.
#[non_exhaustive]
pub struct FunctionChange {
    /// The name of its symbol.
    pub name: String,
    /// The size of the function's code, with the pools, table and outlined code that it uses.
    pub bytes: Saving,
    /// The bytes that its stack frame has grown by.
    pub frame: i64,
    /// The plan by which the function's constants were hoisted.
    pub plan: Option<Survey>,
    /// Whether the function now loads constants from a literal pool instead of materializing them
    /// with `movw` and `movt`.
    pub literal_pools: bool,
}

impl Details {
    pub(crate) fn unchanged(reason: impl ToString) -> Details {
        Details { unchanged: Some(reason.to_string()), ..Details::default() }
    }
}

impl Saving {
    /// Negative if the output has grown.
    pub fn saved(self) -> i128 {
        i128::from(self.plain) - i128::from(self.ours)
    }
}

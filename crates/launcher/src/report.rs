//! What the launcher tells its caller.

use std::path::PathBuf;

use consthoist::Survey;
use consthoist::ir::Module;
use serde::{Deserialize, Serialize};

/// Is told what becomes of each output. The launcher itself prints nothing.
pub trait Observer {
    /// An output is final.
    fn report(&self, report: Report);

    /// Something kept an output from being as small as it might be. The `line` says what, and with which
    /// consequence.
    fn note(&self, line: &str);

    /// A file that [`Settings::keep`](crate::Settings::keep) asked for could not be written.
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
    /// What made it.
    pub step: Step,
    /// The file, or its source if it went to a stream or a temporary file.
    pub output: PathBuf,
    /// `None` if it was not measured.
    pub bytes: Option<Saving>,
    /// How it changed, or why it did not.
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

/// Bytes of flash.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Saving {
    /// From the user's command alone.
    pub plain: u64,
    /// In the end.
    pub ours: u64,
}

/// How an output has changed, or why it has not.
#[derive(Default)]
#[non_exhaustive]
pub struct Details {
    /// Why it is as it would be without us.
    pub unchanged: Option<String>,
    /// The functions whose size or frame has changed, those first that saved most.
    pub functions: Vec<FunctionChange>,
    /// The IR that their plans refer to.
    pub module: Option<Module>,
    /// Whether the back end put variables behind one base.
    pub merged_variables: bool,
    /// The bytes that sharing literal pools has saved, on top of the rest.
    pub shared_pools: u64,
    /// The files that hold its IR before, and after if that was changed.
    pub kept: Vec<PathBuf>,
}

/// One function of an output, as measured.
#[non_exhaustive]
pub struct FunctionChange {
    /// The name of its symbol.
    pub name: String,
    /// Its code, with the pools, table and outlined code that it uses.
    pub bytes: Saving,
    /// The bytes that its stack frame has grown by.
    pub frame: i64,
    /// What was hoisted in it.
    pub plan: Option<Survey>,
    /// Whether it now loads from a literal pool what it built with `movw` and `movt`.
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

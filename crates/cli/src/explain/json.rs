//! The report for a program: every use of every function, in the order of the file.

use std::io::{self, Write};

use consthoist::Shortfall;
use serde::{Serialize, Serializer};
use serde_json::ser::{Formatter, PrettyFormatter};
use serde_json::{Value, json};

use super::View;
use super::amount::{Amount, round};
use super::function::{Base, Function};
use super::report::{Assumptions, BASELINE, Report};
use super::uses::{Outcome, Source};
use crate::files::Spool;
use crate::spelling::Constant;

pub(super) struct Json;

#[derive(Serialize)]
struct FunctionJson<'a> {
    name: &'a str,
    line: usize,
    #[serde(flatten)]
    assumptions: &'a Assumptions,
    bases: &'a [Base],
    #[serde(serialize_with = "uses")]
    uses: &'a Function<'a>,
}

#[derive(Serialize)]
struct UseJson {
    constant: Constant,
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    block: String,
    instruction: String,
    cost: Amount,
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    shortfall: Option<Value>,
}

fn figures(shortfall: Shortfall) -> Option<Value> {
    Some(match shortfall {
        Shortfall::Base { bytes_saved, bytes_added, instructions_added } => json!({
            "bytes_saved": round(bytes_saved),
            "bytes_added": round(bytes_added),
            "instructions_added": round(instructions_added),
        }),
        Shortfall::Plan { bytes_saved, margin } => {
            json!({ "bytes_saved": round(bytes_saved), "margin": round(margin) })
        }
        Shortfall::Screen { estimate, threshold } => {
            json!({ "estimate": round(estimate), "threshold": round(threshold) })
        }
        _ => return None,
    })
}

fn uses<S: Serializer>(function: &Function<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(function.uses().map(|item| UseJson {
        constant: item.constant(),
        line: item.line(),
        source: item.source(),
        block: item.block(),
        instruction: item.instruction(),
        cost: item.cost(),
        outcome: item.outcome(),
        shortfall: item.shortfall().and_then(figures),
    }))
}

impl View for Json {
    fn function(&self, function: &Function<'_>, out: &mut dyn Write) -> io::Result<()> {
        // It will stand in a list in an object, and is indented as such.
        let mut formatter = PrettyFormatter::new();
        formatter.begin_object(&mut io::sink())?;
        formatter.begin_array(&mut io::sink())?;
        let json = FunctionJson {
            name: &function.name(),
            line: function.line(),
            assumptions: function.assumptions,
            bases: &function.bases,
            uses: function,
        };
        Ok(json.serialize(&mut serde_json::Serializer::with_formatter(out, formatter))?)
    }

    fn report(&self, report: &Report, spool: &mut Spool, out: &mut dyn Write) -> io::Result<()> {
        let file = json!(report.file);
        write!(
            out,
            "{{\n  \"file\": {file},\n  \"baseline\": \"{BASELINE}\",\n  \"functions\": ["
        )?;
        for (index, entry) in report.entries.iter().enumerate() {
            write!(out, "{}\n    ", if index == 0 { "" } else { "," })?;
            spool.copy(&entry.body, out)?;
        }
        writeln!(out, "{}]\n}}", if report.entries.is_empty() { "" } else { "\n  " })
    }
}

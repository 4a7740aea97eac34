//! Reports what went wrong, in the manner of rustc.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use consthoist::ir::{self, Position};
use signal_hook::consts::SIGABRT;

use crate::printable::printable;

/// An error that points into one or more files.
#[derive(Debug)]
pub(crate) struct Located {
    pub(crate) message: String,
    /// Each file's name, the place in it, and a label.
    pub(crate) places: Vec<(String, Position, &'static str)>,
    /// What the user might do about it.
    pub(crate) help: Option<String>,
}

impl std::fmt::Display for Located {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Located {}

/// The error for a file that is not valid IR.
pub(crate) fn invalid(file: &str, error: &ir::Error) -> anyhow::Error {
    match error.position() {
        Some(at) => Located {
            message: error.kind().to_string(),
            places: vec![(file.to_owned(), at.clone(), "")],
            help: None,
        }
        .into(),
        None => anyhow::anyhow!("{file}: {error}"),
    }
}

/// The error for a file that the pass has no target for.
pub(crate) fn no_target(file: &str, error: &consthoist::Error) -> anyhow::Error {
    anyhow::anyhow!("{file}: {error}; choose one with --target")
}

/// Prints `error` and returns the exit status. A broken pipe counts as success, since the reader
/// has all that it wanted.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    show(error);
    ExitCode::FAILURE
}

/// Makes a failed allocation exit with status 1 instead of `SIGABRT`, after the runtime has printed
/// its message.
pub(crate) fn fail_instead_of_aborting() {
    let always = Arc::new(AtomicBool::new(true));
    // Ignore a failure to install the handler: only the exit status would differ.
    _ = signal_hook::flag::register_conditional_shutdown(SIGABRT, 1, always);
}

/// Prints `error`.
pub(crate) fn show(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let lines: Vec<_> = message.lines().map(|line| printable(line.as_bytes())).collect();
    let located = error.downcast_ref::<Located>();
    let help = located.and_then(|located| located.help.as_ref());
    let help = help.map(|help| Level::HELP.message(printable(help.as_bytes())));
    let places = located.map_or(&[][..], |located| &located.places);
    let snippets = places.iter().map(|(file, at, label)| {
        let highlight = AnnotationKind::Primary.span(at.highlight.clone());
        let highlight = highlight.label((!label.is_empty()).then_some(*label));
        Snippet::source(&at.snippet).path(file).line_start(at.line).annotation(highlight)
    });
    let group = Group::with_title(Level::ERROR.primary_title(lines.join("\n")))
        .elements(snippets)
        .elements(help);
    let is_colourful = io::stderr().is_terminal() && may_colour();
    let renderer = if is_colourful { Renderer::styled() } else { Renderer::plain() };
    let mut text = renderer.render(&[group]);
    // The renderer counts columns from the start of the snippet, which may be cut from a long line.
    // Put in the true column.
    for (file, at, _) in places {
        let origin = |column| format!("{file}:{}:{column}", at.line);
        let counted = at.snippet[..at.highlight.start].chars().count() + 1;
        text = text.replacen(&origin(counted), &origin(at.column), 1);
    }
    say(&text);
}

/// Whether the user leaves colour on. See <https://no-color.org>.
pub(crate) fn may_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub(crate) fn say(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

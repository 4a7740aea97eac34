//! Reads what `clang -###` prints.

use bstr::{ByteSlice, ByteVec};

use super::job::Job;

/// Ends a coloured message, after its line break.
const RESET_COLOUR: &[u8] = b"\x1b[0m";

pub(super) struct Listing {
    /// The driver's own warnings and errors, which no job will repeat.
    pub(super) messages: Vec<u8>,
    pub(super) jobs: Vec<Job>,
}

impl Listing {
    /// `None` if `text` is not from clang.
    pub(super) fn parse(mut text: &[u8]) -> Option<Listing> {
        let mut listing = Listing { messages: Vec::new(), jobs: Vec::new() };
        let mut is_clang = false;
        while let Some(line) = text.lines_with_terminator().next() {
            if let Some(rest) = text.strip_prefix(RESET_COLOUR) {
                listing.messages.extend(RESET_COLOUR);
                text = rest;
            } else if line.starts_with(b" \"") {
                listing.jobs.push(job(&mut text)?);
            } else {
                is_clang |= line.contains_str("clang version");
                let levels = ["error: ", "warning: ", "remark: ", "note: "];
                if levels.iter().any(|level| line.contains_str(level)) {
                    listing.messages.extend(line);
                }
                text = &text[line.len()..];
            }
        }
        is_clang.then_some(listing)
    }

    /// clang 14 lists its jobs and exits with 0 even then.
    pub(super) fn has_error(&self) -> bool {
        self.messages.contains_str("error: ")
    }
}

/// Takes quoted words from the front of `text`. A line break may be part of one.
fn job(text: &mut &[u8]) -> Option<Job> {
    let mut words = Vec::new();
    while let Some(rest) = text.strip_prefix(b" \"") {
        let (mut bytes, mut word) = (rest.iter(), Vec::new());
        loop {
            match *bytes.next()? {
                b'"' => break,
                b'\\' => word.push(*bytes.next()?),
                byte => word.push(byte),
            }
        }
        words.push(word.into_os_string().ok()?);
        *text = bytes.as_slice();
    }
    Job::new(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BANNER: &str = "Debian clang version 22.1.8\nTarget: riscv32\nInstalledDir: /bin\n";

    fn parse(rest: &str) -> Option<Listing> {
        Listing::parse(format!("{BANNER}{rest}").as_bytes())
    }

    #[test]
    fn words_are_unquoted() {
        let listing = parse(" (in-process)\n \"a b\" \"\\$\\\"\\\\\" \"x\ny\" \"\"\n \"ld\"\n");
        let commands: Vec<_> = listing.unwrap().jobs.iter().map(Job::command).collect();
        assert_eq!(commands[0].get_program(), "a b");
        assert_eq!(commands[0].get_args().collect::<Vec<_>>(), ["$\"\\", "x\ny", ""]);
        assert_eq!(commands[1].get_program(), "ld");
    }

    #[test]
    fn messages_keep_their_colours_and_do_not_hide_a_job() {
        let warning = "clang: \x1b[0;1;35mwarning: \x1b[0m\x1b[1munused\x1b[0m\n\x1b[0m";
        let listing = parse(&format!("{warning} \"clang\" \"-Derror: \"\n")).unwrap();
        assert_eq!(listing.messages, warning.as_bytes());
        assert_eq!(listing.jobs.len(), 1);
        assert!(!listing.has_error());
    }

    #[test]
    fn other_text_is_refused() {
        assert!(Listing::parse(b"gcc version 12.2.0\n /usr/lib/cc1 -quiet a.c\n").is_none());
        assert!(parse(" \"clang\" \"-cc").is_none());
    }
}

//! Parses the list of jobs that a driver prints: clang's job log, or the `-###` output of clang or
//! GCC.

use std::process::Output;

use bstr::{ByteSlice, ByteVec};

use super::job::Job;

/// The escape code that ends a coloured message. It follows the line break, and so may precede a
/// job on the next line.
const RESET_COLOUR: &[u8] = b"\x1b[0m";

/// Whether clang gave this `answer` to `-###`. It names itself on standard error, or on standard
/// output if the command has `--version`.
pub(super) fn is_from_clang(answer: &Output) -> bool {
    [&answer.stderr, &answer.stdout].iter().any(|text| text.contains_str("clang version"))
}

pub(super) fn is_from_gcc(answer: &Output) -> bool {
    answer.stderr.contains_str("COLLECT_GCC=")
}

/// Whether the GCC that gave this `answer` compiles for 32-bit Arm.
pub(super) fn is_for_arm(answer: &Output) -> bool {
    answer.stderr.contains_str("\nTarget: arm")
}

/// Parses GCC's `-###` output. Each job is an indented line with shell quoting, and `NAME=value`
/// lines give the environment of the jobs that follow.
pub(super) fn jobs_of_gcc(text: &[u8]) -> Vec<Job> {
    let (mut jobs, mut environment) = (Vec::new(), Vec::new());
    let word = |bytes: &[u8]| bytes.to_os_str_lossy().into_owned();
    for line in text.lines() {
        if let Some(command) = line.strip_prefix(b" ") {
            let words = shlex::bytes::split(command).unwrap_or_default();
            jobs.extend(Job::new(words.iter().map(|it| word(it)).collect()));
            jobs.last_mut().into_iter().for_each(|job| job.environment = environment.clone());
        } else if let Some((name, value)) = line.split_once_str("=")
            && name.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_')
        {
            environment.push((word(name), word(value)));
        }
    }
    jobs
}

/// Parses clang's list, in which each job is a line of double-quoted words. `None` if a job is
/// truncated.
pub(super) fn jobs(mut text: &[u8]) -> Option<Vec<Job>> {
    let mut jobs = Vec::new();
    while let Some(line) = text.lines_with_terminator().next() {
        if let Some(rest) = text.strip_prefix(RESET_COLOUR) {
            text = rest;
        } else if line.starts_with(b" \"") {
            jobs.push(job(&mut text)?);
        } else {
            text = &text[line.len()..];
        }
    }
    Some(jobs)
}

/// Consumes one job's quoted words from the front of `text`. A word may contain a line break.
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

    #[test]
    fn words_are_unquoted() {
        let listed = jobs(b" (in-process)\n \"a b\" \"\\$\\\"\\\\\" \"x\ny\" \"\"\n \"ld\"\n");
        let commands: Vec<_> = listed.unwrap().iter().map(Job::command).collect();
        assert_eq!(commands[0].get_program(), "a b");
        assert_eq!(commands[0].get_args().collect::<Vec<_>>(), ["$\"\\", "x\ny", ""]);
        assert_eq!(commands[1].get_program(), "ld");
        assert!(jobs(b" \"clang\" \"-cc").is_none());
    }

    #[test]
    fn a_multi_call_program_keeps_its_tool_first() {
        let listing = br#" "llvm" "clang" "-cc1" "-emit-obj" "-Os" "a.c"
 "llvm" "clang" "-cc1as" "a.s"
 "ld" "a.o" "-o" "a""#;
        let [compile, assemble, link] = &jobs(listing).unwrap()[..] else { panic!() };
        assert!(compile.makes_optimized_code());
        assert_eq!([compile, assemble, link].map(Job::may_link), [false, false, true]);
        let command = compile.clone().reporting_frames("frames".as_ref()).command();
        let start: Vec<_> = command.get_args().take(3).collect();
        assert_eq!(start, ["clang", "-cc1", "-stack-usage-file"]);
    }

    #[test]
    fn a_coloured_message_does_not_hide_a_job() {
        let listing =
            b"clang: \x1b[0;1;35mwarning: \x1b[0m\x1b[1munused\x1b[0m\n\x1b[0m \"clang\"\n";
        assert_eq!(jobs(listing).unwrap().len(), 1);
    }
}

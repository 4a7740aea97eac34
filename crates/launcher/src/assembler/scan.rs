//! Finds in GCC's assembly for Thumb the functions that ask for no more than two-byte alignment.
//!
//! ```text
//!     .align  1                 what a function gets that asked for nothing
//!     .type   f, %function
//! f:  ldr     r0, .L2
//!     bx      lr
//!     .align  2                 for the pool, since no code follows
//! .L2:
//!     .word   305419896
//!     .size   f, .-f
//! ```
//!
//! The user's own assembly may stand anywhere, and switch to any section. A statement that is not
//! known to be harmless rules out its function, and outside any function the whole of its section.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

/// GCC records what it optimized for, which hand-written files do not.
const SIGN_OF_GCC: &str = "\t.eabi_attribute 30,";
/// Only debug information follows this label, and it is most of the text.
const END_OF_CODE: &str = "\n.Letext0:";

/// The names of the functions in `assembly`, and of their aliases, that need only two-byte
/// alignment once they have no literal pool.
pub(super) fn unaligned_functions(assembly: &[u8]) -> Vec<&[u8]> {
    let code = &assembly[..assembly.find(END_OF_CODE).unwrap_or(assembly.len())];
    let mut scanner = Scanner { section: b".text", ..Scanner::default() };
    // A compile for LTO gives much text and no function.
    let is_of_interest = code.contains_str(SIGN_OF_GCC) && code.contains_str("%function");
    let is_understood = is_of_interest && code.lines().all(|it| scanner.line(it).is_some());
    if is_understood { scanner.names() } else { Vec::new() }
}

#[derive(Default)]
struct Scanner<'a> {
    section: &'a [u8],
    /// The section to which `.previous` returns.
    previous: &'a [u8],
    /// What `.pushsection` has saved of those two.
    stack: Vec<[&'a [u8]; 2]>,
    place: Place<'a>,
    /// The function whose text this is, with its section.
    current: Option<(&'a [u8], &'a [u8])>,
    is_in_inline_assembly: bool,
    /// The functions that may yet be listed, each with its section.
    functions: BTreeMap<&'a [u8], &'a [u8]>,
    /// Each alias, with its target.
    aliases: Vec<(&'a [u8], &'a [u8])>,
    /// The sections in which the next function has been given a greater alignment.
    aligned: BTreeSet<&'a [u8]>,
    /// The sections of which nothing is listed.
    ruled_out: BTreeSet<&'a [u8]>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place<'a> {
    #[default]
    Outside,
    /// After the `.align` that precedes a function.
    Aligned,
    /// After the `.type` of this function, and before its label.
    Declared(&'a [u8]),
    Code,
    /// After a greater alignment within a function, which only data may follow.
    Pool,
}

impl<'a> Scanner<'a> {
    /// `None` if the text cannot be followed any further.
    fn line(&mut self, line: &'a [u8]) -> Option<()> {
        // GCC puts inline assembly between `@ 12 "a.c" 1` and `@ 0 "" 2`.
        match line {
            [b'@', b' ', .., b'"', b' ', b'1'] => self.is_in_inline_assembly = true,
            br#"@ 0 "" 2"# => self.is_in_inline_assembly = false,
            _ => {}
        }
        let (mut start, mut is_quoted, mut is_escaped) = (0, false, false);
        for (index, &byte) in line.iter().enumerate() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b'@' => return self.statement(&line[start..index]),
                b';' => {
                    self.statement(&line[start..index])?;
                    start = index + 1;
                }
                // A block comment may hide lines, and a character constant may be any of the above.
                b'*' if line[..index].ends_with(b"/") => return None,
                b'\'' => return None,
                _ => {}
            }
        }
        self.statement(&line[start..]).filter(|()| !is_quoted)
    }

    fn statement(&mut self, text: &'a [u8]) -> Option<()> {
        let mut text = text.trim_ascii();
        loop {
            let end = text.iter().position(|it| matches!(it, b' ' | b'\t' | b':'));
            let (word, rest) = text.split_at(end.unwrap_or(text.len()));
            match (word, rest.trim_ascii_start()) {
                (_, [b':', rest @ ..]) => {
                    self.label(word);
                    text = rest.trim_ascii_start();
                }
                ([], _) => return Some(()),
                ([b'.', name @ ..], operands) => return self.directive(name, operands),
                _ => {
                    self.instruction(text);
                    return Some(());
                }
            }
        }
    }

    fn label(&mut self, name: &'a [u8]) {
        if self.place == Place::Declared(name) {
            if !self.aligned.remove(self.section) {
                self.functions.insert(name, self.section);
            }
            (self.place, self.current) = (Place::Code, Some((name, self.section)));
        } else {
            self.require(name.starts_with(b".L") || name.iter().all(u8::is_ascii_digit));
        }
    }

    fn instruction(&mut self, text: &[u8]) {
        // Code that reads the program counter may count on its alignment without asking.
        let may_read_pc = self.is_in_inline_assembly
            && ["pc", "r15", "adr", "="]
                .iter()
                .any(|it| text.to_ascii_lowercase().contains_str(it));
        self.require(self.place == Place::Code && !may_read_pc);
    }

    fn directive(&mut self, name: &[u8], operands: &'a [u8]) -> Option<()> {
        let mut operands = operands.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
        let [first, second] = [(); 2].map(|()| operands.next().unwrap_or_default());
        // What is harmless from GCC, such as data, may count on an alignment in the user's hands.
        self.require(!self.is_in_inline_assembly || name == b"syntax");
        match name {
            b"text" => self.enter(b".text"),
            b"data" => self.enter(b".data"),
            b"bss" => self.enter(b".bss"),
            b"section" => self.enter(first),
            b"previous" => self.enter(self.previous),
            b"pushsection" => {
                self.stack.push([self.section, self.previous]);
                self.enter(first);
            }
            b"popsection" => [self.section, self.previous] = self.stack.pop()?,
            b"align" | b"p2align" => self.align(first),
            b"type" if second == b"%function" && self.place == Place::Aligned => {
                self.place = Place::Declared(first);
            }
            b"size" => (self.place, self.current) = (Place::Outside, None),
            b"thumb_set" => self.aliases.push((first, second)),
            // These also end inline assembly, so an alignment before them was not for a pool.
            b"syntax" | b"thumb" | b"code" => self.require(self.place != Place::Pool),
            b"inst" | b"inst.n" | b"inst.w" => self.require(self.place == Place::Code),
            b"byte" | b"2byte" | b"short" => self.require(self.current.is_some()),
            b"word" | b"4byte" => self.require(self.place == Place::Pool),
            _ if emits_nothing(name) => {}
            _ if may_redirect_text(name) => return None,
            _ => self.require(false),
        }
        Some(())
    }

    fn enter(&mut self, section: &'a [u8]) {
        let unquoted = section.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\""));
        self.previous = std::mem::replace(&mut self.section, unquoted.unwrap_or(section));
    }

    fn align(&mut self, power: &[u8]) {
        match (power, self.place) {
            (b"1", Place::Outside) => self.place = Place::Aligned,
            (b"1", _) => {}
            (_, Place::Outside | Place::Aligned) => {
                self.aligned.insert(self.section);
                self.place = Place::Aligned;
            }
            (b"2" | b"3", Place::Code | Place::Pool) => self.place = Place::Pool,
            _ => self.require(false),
        }
    }

    /// Rules the current function or section out unless the statement `is_harmless`.
    fn require(&mut self, is_harmless: bool) {
        match self.current {
            _ if is_harmless => {}
            Some((name, section)) if section == self.section => _ = self.functions.remove(name),
            _ => _ = self.ruled_out.insert(self.section),
        }
    }

    fn names(mut self) -> Vec<&'a [u8]> {
        // An alignment that no function has followed may be meant for the section as a whole.
        self.ruled_out.append(&mut self.aligned);
        self.functions.retain(|_, section| !self.ruled_out.contains(section));
        for (alias, target) in self.aliases {
            if let Some(&section) = self.functions.get(target) {
                self.functions.insert(alias, section);
            }
        }
        self.functions.into_keys().collect()
    }
}

/// Whether the `directive` puts nothing into the current section.
fn emits_nothing(directive: &[u8]) -> bool {
    directive.starts_with(b"cfi_")
        || matches!(
            directive.to_str().unwrap_or_default(),
            "loc"
                | "file"
                | "ident"
                | "type"
                | "thumb_func"
                | "set"
                | "comm"
                | "global"
                | "globl"
                | "local"
                | "weak"
                | "weakref"
                | "hidden"
                | "arch"
                | "arch_extension"
                | "cpu"
                | "fpu"
                | "eabi_attribute"
                | "fnstart"
                | "fnend"
                | "cantunwind"
                | "save"
                | "vsave"
                | "pad"
                | "setfp"
        )
}

/// Whether the `directive` may make later lines mean something else, or go to another section.
/// GCC writes none in capitals, so those are not looked into.
fn may_redirect_text(directive: &[u8]) -> bool {
    let starts = ["if", "macro", "include", "irp", "sect"];
    starts.iter().any(|it| directive.starts_with(it.as_bytes()))
        || directive.iter().any(u8::is_ascii_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    const POOL: &str = ".L3:\n\t.align\t2\n.L2:\n\t.word\t305419896\n";

    /// A function in a section of its own, as GCC writes it.
    fn function(name: &str, alignment: &str, body: &str) -> String {
        format!(
            "\t.section\t.text.{name},\"ax\",%progbits\n\t{alignment}\n\t.global\t{name}\n\
            \t.syntax unified\n\t.thumb_func\n\t.type\t{name}, %function\n{name}:\n\
            \t.cfi_startproc\n\tldr\tr0, .L2\t@ it's a; .align 2\n{body}\n\tpop\t{{r4, pc}}\n{POOL}\
            \t.cfi_endproc\n\t.size\t{name}, .-{name}\n"
        )
    }

    fn plain(name: &str) -> String {
        function(name, ".align\t1", "")
    }

    fn inline(text: &str) -> String {
        format!("\t.syntax unified\n@ 3 \"a.c\" 1\n\t{text}\n@ 0 \"\" 2\n\t.thumb\n")
    }

    /// What is listed of `text`, with a plain function `g` after it.
    fn listed(text: &str) -> String {
        let file = format!("\t.eabi_attribute 30, 4\n\t.text\n{text}\n{}", plain("g"));
        let names = |file: &str| bstr::join(" ", unaligned_functions(file.as_bytes()));
        assert_eq!(names(&file), names(&file.replace('\n', "\r\n")));
        String::from_utf8(names(&file)).unwrap()
    }

    #[test]
    fn a_function_that_asked_for_nothing_is_listed_with_its_aliases() {
        let aliases = "\t.weak\ta\n\t.thumb_set a,f\n\t.thumb_set b,a\n\t.thumb_set c,other";
        assert_eq!(listed(&(plain("f") + aliases)), "a b f g");
        let table = "\ttbb\t[pc, r0]\n.L4:\n\t.byte\t(.L3-.L4)/2\n\t.p2align 1";
        for body in [table, &inline("1: cpsid i; bne 1b")] {
            assert_eq!(listed(&function("f", ".align\t1", body)), "f g", "{body}");
        }
    }

    #[test]
    fn any_other_start_is_kept() {
        for start in [".align\t2", ".align\t1\n\t.p2align 2,,3", ".balign 4\n\t.align\t1", ""] {
            assert_eq!(listed(&(function("f", start, "") + ".thumb_set a,f")), "g", "{start}");
        }
    }

    #[test]
    fn functions_that_share_a_section_are_told_apart() {
        let inner = function("c", ".align\t1", &inline(".align 2"));
        let all = [plain("a"), function("b", ".align\t2", ""), inner, plain("d")].concat();
        let lines: Vec<_> = all.lines().filter(|it| !it.contains(".section")).collect();
        assert_eq!(listed(&lines.join("\n")), "a d g");
    }

    #[test]
    fn an_alignment_within_the_code_is_kept() {
        for body in ["\t.p2align 2", "\t.p2align 2\n.L4:\n\t.word\t.L3+1", POOL] {
            assert_eq!(listed(&function("f", ".align\t1", body)), "g", "{body}");
        }
    }

    #[test]
    fn inline_assembly_that_may_need_alignment_keeps_it() {
        let texts = ".align 2|nop; x: .balign 4|.ltorg|.word 1|entry:|MOV r0, PC|ldr r0, =1|.align";
        for text in texts.split('|') {
            assert_eq!(listed(&function("f", ".align\t1", &inline(text))), "g", "{text}");
        }
        let at_the_end = plain("f").replace(POOL, &format!("{POOL}\t.thumb\n"));
        assert_eq!(listed(&at_the_end), "g");
    }

    #[test]
    fn assembly_outside_functions_counts_for_the_section_that_it_is_in() {
        for (text, expected) in [
            (".align 2", "g"),
            (".data; .align 2; .ascii \"\\\"; .previous; .word 1\"", "f g"),
            (".data; .previous; .align 2", "g"),
            (".pushsection .a; .align 2; .popsection", "f g"),
            (".pushsection .a; .popsection; .align 2", "g"),
            (".section \".text.g\"; .align 3", "f"),
        ] {
            assert_eq!(listed(&(plain("f") + text)), expected, "{text}");
        }
    }

    #[test]
    fn nothing_is_listed_of_a_text_that_cannot_be_followed() {
        for text in [".macro m", ".include \"a\"", ".ifdef a", "/* a", ".TEXT", ".popsection", "\""]
        {
            assert_eq!(listed(text), "", "{text}");
        }
        assert!(unaligned_functions(plain("by_hand").as_bytes()).is_empty());
    }
}

//! Finds in GCC's assembly the functions whose inline assembly the link could edit.

use bstr::ByteSlice;

/// The names of those functions in `assembly`, in order.
pub(super) fn functions(assembly: &[u8]) -> Vec<&[u8]> {
    let (mut lines, mut function, mut names) = (assembly.lines(), None, Vec::new());
    while let Some(line) = lines.next() {
        // GCC puts inline assembly between `@ 12 "a.c" 1` and `@ 0 "" 2`.
        if line.starts_with(b"@ ") && line.ends_with(b"\" 1") {
            let inline = lines.by_ref().take_while(|it| *it != br#"@ 0 "" 2"#);
            let is_editable = consthoist_pools::is_editable_assembly(&bstr::join("\n", inline));
            names.extend(function.filter(|_| is_editable));
        } else if let Some(declaration) = line.strip_suffix(b", %function") {
            function = declaration.strip_prefix(b"\t.type\t");
        }
    }
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_inline_moves_and_accesses_count_with_either_line_ending() {
        let function = |name: &str, inline: &str| {
            format!(
                "\t.type\t{name}, %function\n\tldr r0, .L1\n@ 3 \"str.c\" 1\n\t{inline}\n@ 0 \"\" 2\n"
            )
        };
        let text = function("masks", "cpsid i") + &function("waits", "movw r0, #999");
        assert_eq!(functions(text.as_bytes()), [b"waits"]);
        assert_eq!(functions(text.replace('\n', "\r\n").as_bytes()), [b"waits"]);
    }
}

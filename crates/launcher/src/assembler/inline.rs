//! Finds in GCC's assembly the functions whose inline assembly the link could edit.

use bstr::ByteSlice;

/// The names of those functions in `assembly`, in order.
pub(super) fn functions(assembly: &[u8]) -> Vec<&[u8]> {
    // GCC puts inline assembly between `@ 12 "a.c" 1` and `@ 0 "" 2`.
    let inline = assembly.find_iter("\" 1\n").filter_map(|start| {
        let (before, rest) = assembly.split_at(start);
        before.rsplit_once_str("\n")?.1.starts_with(b"@ ").then_some(())?;
        let (text, _) = rest.split_once_str("\n@ 0 \"\" 2")?;
        consthoist_pools::is_editable_assembly(text).then_some(before)
    });
    let mut names: Vec<_> = inline.filter_map(last_function).collect();
    names.dedup();
    names
}

/// The name in the last `.type name, %function` of the `text`.
fn last_function(text: &[u8]) -> Option<&[u8]> {
    Some(text.rsplit_once_str(", %function")?.0.rsplit_once_str("\t")?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_inline_moves_and_accesses_count() {
        let function = |name: &str, inline: &str| {
            format!(
                "\t.type\t{name}, %function\n\tldr r0, .L1\n@ 3 \"str.c\" 1\n\t{inline}\n@ 0 \"\" 2\n"
            )
        };
        let text = function("masks", "cpsid i") + &function("waits", "movw r0, #999");
        assert_eq!(functions(text.as_bytes()), [b"waits"]);
    }
}

//! Decides which functions the `--function` arguments name.

use std::collections::HashMap;

use crate::printable::printable;
use crate::spelling::{demangle, demangled};

/// The `--function` arguments, and which of them have matched.
#[derive(Default)]
pub(super) struct Selection {
    /// Each argument, and whether a function has matched it.
    typed: Vec<(String, bool)>,
    /// The arguments that each name may stand for, as indices into `typed`.
    names: HashMap<String, Vec<usize>>,
    /// The start of each name that was cut short with `…`, as reports do, and its index in `typed`.
    prefixes: Vec<(String, usize)>,
}

impl Selection {
    pub(super) fn new(arguments: &[String]) -> Selection {
        let mut selection = Selection::default();
        for (index, argument) in arguments.iter().enumerate() {
            let typed = printable(argument.as_bytes());
            // The `@` and quotes come from copying a name out of the IR.
            let bare = typed.trim_start_matches('@').trim_matches('"');
            let spaceless = without_spaces(bare);
            if let Some(prefix) = spaceless.strip_suffix('…').filter(|it| !it.is_empty()) {
                selection.prefixes.push((prefix.to_owned(), index));
            }
            for name in [typed.clone(), bare.to_owned(), spaceless] {
                selection.names.entry(name).or_default().push(index);
            }
            selection.typed.push((typed, false));
        }
        selection
    }

    /// Whether no function was named, which selects all.
    pub(super) fn is_empty(&self) -> bool {
        self.typed.is_empty()
    }

    /// Whether an argument names the function `symbol`. Those that do count as matched.
    pub(super) fn select(&mut self, symbol: &str) -> bool {
        let mut is_selected = false;
        for name in names(symbol) {
            let whole = self.names.get(&name).into_iter().flatten();
            let cut = self.prefixes.iter().filter(|(prefix, _)| name.starts_with(prefix));
            for &index in whole.chain(cut.map(|(_, index)| index)) {
                (self.typed[index].1, is_selected) = (true, true);
            }
        }
        is_selected
    }

    /// The first argument that no function has matched.
    pub(super) fn unmatched(&self) -> Option<&str> {
        self.typed.iter().find(|(_, has_matched)| !has_matched).map(|(typed, _)| &**typed)
    }
}

/// The names of a function: its symbol, and that demangled in more or less detail.
fn names(symbol: &str) -> Vec<String> {
    let short = demangled(symbol);
    if short == symbol {
        return vec![short];
    }
    let forms = [demangle(symbol, true), Some(bare_path(&short)), Some(short)];
    forms.iter().flatten().map(|it| without_spaces(it)).chain([symbol.to_owned()]).collect()
}

/// Demanglers and people space `pair<int, char*>` differently.
fn without_spaces(name: &str) -> String {
    name.replace(' ', "")
}

/// A demangled name without what the source does not spell: generic arguments, ABI tags and
/// anonymous namespaces. Rust's `<Type>::method` and `<Type as Trait>::method` become `Type::method`.
fn bare_path(name: &str) -> String {
    /// The operators of C++ that look like angle brackets, each before those that it starts with.
    const OPERATORS: [&str; 9] = ["<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "<", ">"];
    let name = name.replace("(anonymous namespace)::", "");
    let is_qualified = name.starts_with('<');
    let mut rest = name.strip_prefix('<').unwrap_or(&name);
    let (mut path, mut depth) = (String::new(), 0_usize);
    while let Some(next) = rest.chars().next() {
        let operators = if depth == 0 && path.ends_with("operator") { &OPERATORS[..] } else { &[] };
        let mut words = operators.iter().chain(&["->", "::<", " as "]).copied();
        let token = words.find(|word| rest.starts_with(word)).unwrap_or(&rest[..next.len_utf8()]);
        let mut length = token.len();
        match token {
            _ if operators.contains(&token) => path += token,
            "[" if rest.starts_with("[abi:") => length += rest.find(']').unwrap_or(0),
            "<" | "::<" => depth += 1,
            // The trait ends at the bracket that closes the one at the start.
            " as " if depth == 0 && is_qualified => depth += 1,
            ">" => depth = depth.saturating_sub(1),
            _ if depth == 0 => path += token,
            _ => {}
        }
        rest = &rest[length..];
    }
    path
}

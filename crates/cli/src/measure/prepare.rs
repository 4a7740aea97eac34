//! Makes what LLVM printed ready for planning, and keeps each function as it was for when no plan wins.
//!
//! LLVM prints one entity or instruction to a line, and escapes line breaks in strings.

use std::collections::BTreeMap;

use bstr::ByteSlice;

const FEATURES: &[u8] = b"\"target-features\"=\"";

pub(super) struct Prepared {
    /// The module with the order of the uses of its values and symbols. That of constants makes no
    /// difference, and LLVM cannot read all that it writes of them.
    pub(super) given: Vec<u8>,
    /// The module without `uselistorder` directives, which no edit would survive, and with literal
    /// pools in the functions that may have them.
    pub(super) text: Vec<u8>,
    pub(super) functions: Vec<Original>,
}

/// One function of the module that was given.
pub(super) struct Original {
    /// From `define` to the closing brace. It keeps the order of the uses of its own values, by
    /// which the back end breaks ties.
    pub(super) text: Vec<u8>,
    /// Whether its prepared text asks for literal pools in place of `movw` and `movt`.
    pub(super) has_pools: bool,
}

pub(super) fn prepare(given: &[u8], allows_pools: bool) -> Prepared {
    let is_thumb = given.lines().any(|line| line.starts_with(b"target triple = \"thumb"));
    let groups = given.lines().filter_map(attribute_group);
    let first_free = groups.clone().map(|(number, _)| number + 1).max().unwrap_or_default();
    let pooled: BTreeMap<u64, Vec<u8>> = (groups.filter(|_| allows_pools && is_thumb))
        .filter_map(|(number, attributes)| Some((number, with_pools(attributes)?)))
        .collect();

    let (mut text, mut functions) = (Vec::with_capacity(given.len()), Vec::<Original>::new());
    let (mut ordered, mut is_in_function) = (Vec::with_capacity(given.len()), false);
    for line in given.lines_with_terminator() {
        let is_directive = line.trim_ascii_start().starts_with(b"uselistorder");
        let sigil = is_directive.then(|| ordered_sigil(line)).flatten();
        if !is_directive || sigil.is_some() {
            ordered.extend(line);
        }
        if line.starts_with(b"define ") {
            let group = group_of(line).filter(|(_, number, _)| pooled.contains_key(number));
            functions.push(Original { text: Vec::new(), has_pools: group.is_some() });
            is_in_function = true;
            text.extend(group.map_or(line.to_vec(), |(before, number, after)| {
                [before, format!(" #{}", first_free + number).as_bytes(), after].concat()
            }));
        } else if !is_directive {
            text.extend(line);
        }
        if let Some(function) = functions.last_mut().filter(|_| is_in_function) {
            is_in_function = line.trim_ascii_end() != b"}";
            if !is_in_function {
                function.text.push(b'}');
            } else if !is_directive || sigil == Some(b'%') {
                // The uses of a symbol lie in other functions too, which may have changed.

                function.text.extend(line);
            }
        }
    }
    for (number, attributes) in pooled {
        text.extend(format!("\nattributes #{} =", first_free + number).bytes().chain(attributes));
    }
    Prepared { given: ordered, text, functions }
}

/// The number and the rest of a line such as `attributes #0 = { optsize }`.
fn attribute_group(line: &[u8]) -> Option<(u64, &[u8])> {
    let (number, attributes) = line.strip_prefix(b"attributes #")?.split_once_str(" =")?;
    Some((number.to_str().ok()?.parse().ok()?, attributes))
}

/// A `define` line, split around the number of its attribute group.
fn group_of(line: &[u8]) -> Option<(&[u8], u64, &[u8])> {
    let is_outside_quotes = |&at: &usize| line[..at].find_iter("\"").count().is_multiple_of(2);
    let (before, rest) = line.split_at(line.find_iter(" #").find(is_outside_quotes)?);
    let digits = rest[2..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (number, after) = rest[2..].split_at(digits);
    Some((before, number.to_str().ok()?.parse().ok()?, after))
}

/// The `attributes` with literal pools turned on, if they ask for small code and allow it.
/// Under `minsize` the back end uses pools already.
fn with_pools(attributes: &[u8]) -> Option<Vec<u8>> {
    let has = |word: &&str| attributes.contains_str(word);
    let objections = [" minsize ", " optnone ", "+execute-only", "no-movt", "-thumb-mode"];
    if !has(&" optsize ") || objections.iter().any(has) {
        return None;
    }
    Some(match attributes.contains_str(FEATURES) {
        true => attributes.replacen(FEATURES, [FEATURES, b"+no-movt,"].concat(), 1),
        false => {
            attributes.replacen(" optsize ", [b" optsize ", FEATURES, b"+no-movt\" "].concat(), 1)
        }
    })
}

/// `%` if the directive is about a value of a function, and `@` if it is about a symbol.
fn ordered_sigil(directive: &[u8]) -> Option<u8> {
    let (subject, _) = directive.rsplit_once_str(", {")?;
    // A quoted name may hold spaces, but no quote.
    let name = subject.strip_suffix(b"\"").and_then(|it| it.rfind_byte(b'"'));
    let (_, value) = subject[..name.unwrap_or(subject.len())].rsplit_once_str(" ")?;
    value.first().copied().filter(|sigil| b"%@".contains(sigil) && !value.ends_with(b")"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(attributes: &str) -> String {
        format!(
            "target triple = \"thumbv7m-none-eabi\"\n\
             define void @\"f #3\"() #0 section \"s\" {{\n  ret void\n}}\n\
             attributes #0 = {{ {attributes} }}\n"
        )
    }

    #[test]
    fn pools_are_for_optsize_functions_whose_flags_allow_them() {
        let features = |list: &str| format!("optsize \"target-features\"=\"{list}\"");
        let prepared = prepare(module(&features("+dsp")).as_bytes(), true);
        assert!(prepared.functions[0].has_pools);
        let text = prepared.text.to_str().unwrap();
        assert!(text.contains("@\"f #3\"() #1 section"), "{text}");
        assert!(text.ends_with(&format!("#1 = {{ {} }}", features("+no-movt,+dsp"))), "{text}");

        let refusing = [features("+execute-only"), features("-no-movt"), "minsize optsize".into()];
        for given in refusing.iter().map(String::as_str).chain(["nounwind"]).map(module) {
            assert_eq!(prepare(given.as_bytes(), true).text.as_bstr(), given);
        }
        assert!(!prepare(module("optsize").as_bytes(), false).functions[0].has_pools);
    }

    #[test]
    fn a_function_that_stays_keeps_the_order_of_its_own_values_only() {
        let function = |directives| format!("define void @f(i8 %x) {{\n  ret void\n{directives}}}");
        let own = "  uselistorder i8 %x, { 1, 0 }\n";
        let both = format!("{own}  uselistorder i8 7, {{ 1, 0 }}\n");
        let symbol = "\nuselistorder ptr @\"f g\", { 1, 0 }\n";
        let given =
            function(&*both) + symbol + "uselistorder ptr asm \"cpsid i\", \"\", { 1, 0 }\n";
        let prepared = prepare(given.as_bytes(), true);
        assert_eq!(prepared.given.as_bstr(), function(own) + symbol);
        assert_eq!(prepared.text.as_bstr(), function("") + "\n");
        assert_eq!(prepared.functions[0].text.as_bstr(), function(own));
    }
}

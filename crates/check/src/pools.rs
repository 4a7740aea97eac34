//! Proves that a function's attributes have changed only so that it uses literal pools in place of
//! `movw` and `movt`.
//!
//! In the result the function has one more attribute group, whose target features are the old ones
//! plus `+no-movt`.

use consthoist_ir::{Function, Module, Span};

use crate::Both;

/// Substrings of the triples that are not for ELF. Windows reaches its imports only by `movw` and
/// `movt`.
const NOT_ELF: [&str; 8] = ["win", "mingw", "cygnus", "uefi", "coff", "apple", "ios", "macho"];

/// Whether `token` names an attribute group that the original does not mention.
fn is_new_group([before, after]: Both<'_>, token: Span) -> bool {
    let digits = after.text(token).strip_prefix(b"#").and_then(|it| str::from_utf8(it).ok());
    digits.and_then(|it| it.parse().ok()).is_some_and(|it| !before.has_attribute_groups_from(it))
}

/// If the result's `token` starts the definition of a new attribute group that holds only
/// `target-features`, returns the end of that definition. The definition alone changes nothing.
pub(crate) fn end_of_new_group(both @ [_, after]: Both<'_>, token: Span) -> Option<u32> {
    (after.text(token) == b"attributes").then_some(())?;
    let rest = after.tokens(Span { start: token.end, end: after.source().len() as u32 });
    let tokens: [Span; 7] = rest.take(7).collect::<Vec<_>>().try_into().ok()?;
    let holds_features = matches!(
        tokens.map(|it| after.text(it)),
        [_, b"=", b"{", br#""target-features""#, b"=", [b'"', ..], b"}"]
    );
    (holds_features && is_new_group(both, tokens[0])).then_some(tokens[6].end)
}

/// The token by which the function `new` names a new attribute group, if that group only adds
/// `+no-movt` and literal pools are safe for `old`. A function without features of its own has the
/// `defaults`, if those are known.
pub(crate) fn no_movt_group(
    both @ [before, after]: Both<'_>,
    [old, new]: [&Function; 2],
    defaults: Option<&str>,
) -> Option<Span> {
    let own = old.attributes.has_features().then(|| before.text(old.attributes.features));
    let features = own.or(defaults.map(str::as_bytes))?;
    let separator: &[u8] = if features.is_empty() { b"" } else { b"," };
    let is_added =
        after.text(new.attributes.features) == [features, separator, b"+no-movt"].concat();
    let is_readable =
        |features: &[u8]| !features.split(|&it| it == b',').any(|it| it == b"+execute-only");
    let is_safe = is_thumb_elf(before)
        && is_readable(features)
        && defaults.is_none_or(|it| is_readable(it.as_bytes()))
        && !features.contains(&b'\\');
    (is_added && is_safe).then(|| after.tokens(new.span).find(|&it| is_new_group(both, it)))?
}

/// The default features with which [`no_movt_group`] accepts these functions, if it needs any.
pub(crate) fn assumed_defaults<'m>(
    both @ [_, after]: Both<'m>,
    functions @ [old, new]: [&Function; 2],
) -> Option<&'m str> {
    (!old.attributes.has_features()).then_some(())?;
    let rest =
        str::from_utf8(after.text(new.attributes.features)).ok()?.strip_suffix("+no-movt")?;
    let defaults = rest.strip_suffix(',').unwrap_or(rest);
    no_movt_group(both, functions, Some(defaults)).map(|_| defaults)
}

pub(crate) fn is_thumb_elf(module: &Module) -> bool {
    let is_elf = |triple: &str| !NOT_ELF.iter().any(|part| triple.contains(part));
    module.triple().is_some_and(|triple| triple.starts_with("thumb") && is_elf(&triple))
}

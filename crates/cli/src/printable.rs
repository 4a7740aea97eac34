//! Makes bytes from the input safe to show.

pub(crate) use consthoist_launcher::files::printable;

/// At most `limit` characters of `text`. The last is `…` if there were more.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A number and a noun that agrees with it.
pub(crate) fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Lists the first `most` of the `items`, and counts the rest: `a, b and 3 more`.
pub(crate) fn first_few(items: impl ExactSizeIterator<Item: ToString>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let named = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}

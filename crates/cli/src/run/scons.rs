//! Has SCons load `site_init.py`, by naming its folder as the site folder.

use std::ffi::OsString;
use std::{fs, io};

use super::environment::Environment;
use super::folder::{RunFolder, Shelf, is_ours};

/// The flags that SCons puts before those of its command line.
const FLAGS: &str = "SCONSFLAGS";
const SITE_OPTION: &str = "--site-dir=";

pub(super) fn write_site(folder: &RunFolder) -> io::Result<()> {
    fs::write(folder.shelf(Shelf::SCons).join("site_init.py"), include_str!("site_init.py"))
}

/// Reaches an SCons that passes its stand-in by, as `python -m SCons` does.
pub(super) fn add_flag(folder: &RunFolder, environment: &mut Environment) {
    let mut flags = site_argument(folder);
    // SCons splits the variable at spaces, and knows no quotes.
    if !flags.to_string_lossy().contains(char::is_whitespace) {
        flags.extend(environment.get(FLAGS).iter().flat_map(|it| [" ".as_ref(), &**it]));
        environment.set(FLAGS, flags);
    }
}

pub(super) fn remove_flag(environment: &mut Environment) {
    let flags = environment.get(FLAGS).unwrap_or_default();
    let flags = flags.to_string_lossy();
    let (first, rest) = flags.split_once(' ').unwrap_or((&flags, ""));
    if first.strip_prefix(SITE_OPTION).is_some_and(|it| is_ours(it.as_ref())) {
        environment.replace(FLAGS, (!rest.is_empty()).then(|| rest.into()));
    }
}

/// Makes ours the last option, which wins over a site folder of the user's. We then load that one.
pub(super) fn add_argument(folder: &RunFolder, arguments: &mut Vec<OsString>) {
    let end = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
    arguments.insert(end, site_argument(folder));
}

fn site_argument(folder: &RunFolder) -> OsString {
    [SITE_OPTION.as_ref(), folder.shelf(Shelf::SCons).as_os_str()].into_iter().collect()
}

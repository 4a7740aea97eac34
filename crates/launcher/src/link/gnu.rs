//! What differs with GNU ld, and with the LTO of GCC, which runs as its plugin.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use bstr::{ByteSlice, ByteVec};
use object::{File, Object, ObjectSection, ObjectSymbol, Symbol};

use super::arguments::joined;
use super::line::Line;
use super::linker::Image;
use super::natives::Native;
use super::prevail::{self, Names};

/// GCC's own flags, each in single quotes.
const OPTIONS: &str = "COLLECT_GCC_OPTIONS";
const DUMP_FOLDER: &str = "'-dumpdir' '";

/// The options that make the linker list the members that it loads, and leave LTO's objects in `folder`.
pub(super) fn recording(line: &Line, folder: &Path) -> Vec<OsString> {
    let mut words = vec!["-t".into(), "-t".into()];
    words.extend(line.has("plugin").then(|| "-plugin-opt=-save-temps".into()));
    words.extend(line.has("flto").then(|| joined("--Map=", folder.join("order"))));
    words
}

/// Makes GCC write its temporary files and its reports to `folder`, and not beside the user's output.
pub(super) fn keep_files_in(folder: &Path, command: &mut Command) {
    command.env("TMPDIR", folder);
    let options = command.get_envs().find_map(|(name, value)| value.filter(|_| name == OPTIONS));
    let Some((before, rest)) =
        options.and_then(|it| it.as_encoded_bytes().split_once_str(DUMP_FOLDER))
    else {
        return;
    };
    let after = rest.find("' '").map_or(&b"'"[..], |end| &rest[end..]);
    let quoted = folder.as_os_str().as_encoded_bytes().replace("'", r"'\''");
    let options = [before, DUMP_FOLDER.as_bytes(), &quoted, b"/", after].concat();
    command.env(OPTIONS, options.into_os_string().unwrap_or_default());
}

/// Puts the objects that LTO has made for `image` in the place of those that it has read.
pub(super) fn follow_lto(natives: &mut Vec<Native>, image: &Image) -> Result<()> {
    let folder = image.folder.path();
    if !natives.iter().any(|it| it.path.starts_with(folder)) {
        return Ok(());
    }
    natives.retain(|it| !is_for_lto(&it.content));
    prevail_in_order_of_loading(natives, image)?;

    // What the linker loads after LTO, it files among the earlier objects.
    let map = fs::read(folder.join("order")).unwrap_or_default();
    let (ranks, mut rank) = (ranks(&map), 0);
    let mut ranked: Vec<_> = natives
        .drain(..)
        .map(|native| {
            let mut name = native.path.as_os_str().as_encoded_bytes().to_vec();
            native.member.iter().for_each(|member| name.extend([b"(", &member[..], b")"].concat()));
            rank = ranks.get(&name[..]).copied().unwrap_or(rank);
            (rank, native)
        })
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    for (_, mut native) in ranked {
        native.path = native.path.strip_prefix(folder).unwrap_or(&native.path).to_owned();
        natives.push(native);
    }
    Ok(())
}

/// Of several weak definitions the one counts that was loaded first. Our route has another order.
fn prevail_in_order_of_loading(natives: &mut [Native], image: &Image) -> Result<()> {
    let (mut defined, linked) = (Names::new(), File::parse(&*image.bytes)?);
    for Native { path, content, .. } in natives {
        let original = content.clone();
        let file = File::parse(&*original)?;
        let definitions = || file.symbols().filter(|it| it.is_global() && !it.is_undefined());
        let name = |it: Symbol<'_, '_>| it.name_bytes().map(Vec::from).ok();
        if path.starts_with(image.folder.path()) {
            prevail::adopt_visibility(content, &linked)?;
        }
        let weak = definitions().filter(|it| it.is_weak()).filter_map(name);
        prevail::give_up(content, &weak.filter(|it| defined.contains(it)).collect())?;
        defined.extend(definitions().filter_map(name));
    }
    Ok(())
}

fn is_for_lto(object: &[u8]) -> bool {
    let is_ir = |name: &[u8]| name.starts_with(b".gnu.lto_");
    File::parse(object).is_ok_and(|file| file.sections().any(|it| it.name_bytes().is_ok_and(is_ir)))
}

/// The order of the objects. Each has a section of attributes, which the `map` lists with an address,
/// a size and the object.
fn ranks(map: &[u8]) -> BTreeMap<&[u8], usize> {
    let objects = map.split_str("\n .ARM.attributes").skip(1).filter_map(|entry| {
        let size = entry.trim_ascii_start().split_once_str(" ")?.1;
        size.trim_ascii_start().split_once_str(" ")?.1.lines().next()
    });
    objects.zip(1..).collect()
}

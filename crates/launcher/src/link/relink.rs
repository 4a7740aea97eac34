//! Repeats the user's link with our objects in place of those that it loaded or generated.
//!
//! The input is a list of objects, edited or not, and the output is their image in a scratch
//! folder. Only [`Relink::deliver`] touches the user's files.

use std::ffi::OsString;
use std::fs;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use consthoist_objects::loads_the_same;

use super::bitcode_link::BitcodeLink;
use super::line_rewriter::LineRewriter;
use super::linker::{self, Family, Image};
use super::loaded::LoadedObject;
use super::rehearsal::{self, Rehearsal};
use super::reports::{self, Purpose};
use super::{Context, Link, gcc_lto, symbol_order};
use crate::measure::Capture;
use crate::process;

/// A finished link: its objects and their image.
pub(super) struct Linked {
    pub(super) objects: Vec<LoadedObject>,
    /// The name of each object in the image's map.
    pub(super) names: Vec<Vec<u8>>,
    pub(super) image: Rc<Image>,
}

/// Attached to an error as context, if the link that was to be delivered has failed.
#[derive(Debug, thiserror::Error)]
#[error("in the final link")]
pub(super) struct FinalLink;

pub(super) struct Relink<'a> {
    pub(super) link: &'a Link,
    pub(super) context: &'a Context<'a>,
    pub(super) rewriter: LineRewriter<'a>,
    /// `None` unless ld.lld generated objects by LTO.
    bitcode: Option<BitcodeLink>,
    /// The options that make ld.lld enter symbols into its table in the order of the user's link.
    symbol_order: Vec<OsString>,
}

impl<'a> Relink<'a> {
    /// `capture` is the module of full LTO, if that could be read.
    pub(super) fn new(
        link: &'a Link,
        rehearsal: &'a Rehearsal,
        family: Family,
        capture: Option<&Capture>,
        context: &'a Context<'a>,
    ) -> Result<Relink<'a>> {
        let has_bitcode = !rehearsal.generated.is_empty();
        Ok(Relink {
            link,
            context,
            rewriter: LineRewriter::new(&link.line, family, &rehearsal.archives, has_bitcode),
            bitcode: has_bitcode
                .then(|| BitcodeLink::new(link, rehearsal, family, capture, context))
                .transpose()?,
            symbol_order: if family == Family::Gnu {
                Vec::new()
            } else {
                symbol_order::options(rehearsal)?
            },
        })
    }

    /// The plain link, expressed in native objects alone. With ld.lld's LTO this takes a relink;
    /// otherwise it is the rehearsal itself.
    pub(super) fn plain(&self, rehearsal: &Rehearsal) -> Result<Linked> {
        if self.bitcode.is_some() {
            return self.reproduce(&rehearsal.generated, &rehearsal.image);
        }
        let names = rehearsal.objects.iter().map(|it| it.name_at(&it.path)).collect();
        Ok(Linked { objects: rehearsal.objects.clone(), names, image: Rc::clone(&rehearsal.image) })
    }

    /// Links the `generated` objects in the place of the bitcode, and fails unless that gives the `plain` image.
    pub(super) fn reproduce(
        &self,
        generated: &[impl AsRef<[u8]>],
        plain: &Image,
    ) -> Result<Linked> {
        let again = self.run(self.objects_with(generated)?, Purpose::Inspect)?;
        let mut outcome = is_the_same(&again.image, plain);
        // Hidden symbols have entries in tables such as the GOT too, and the image does not show
        // the order in which the linker first saw them. So also accept a match with the user's link
        // when that is forced into our symbol order.
        if outcome.is_err() && !self.symbol_order.is_empty() {
            let words = [rehearsal::user_arguments(self.link), self.symbol_order.clone()].concat();
            let ordered = self.link.linker.link(
                &self.link.line,
                words,
                tempfile::tempdir_in(self.context.scratch)?,
            )?;
            outcome = is_the_same(&again.image, &ordered).or(outcome);
        }
        outcome.map(|()| again).context("the link cannot be repeated from its objects")
    }

    /// All objects of the link, with the `generated` ones in the place of its bitcode.
    pub(super) fn objects_with(&self, generated: &[impl AsRef<[u8]>]) -> Result<Vec<LoadedObject>> {
        self.bitcode.as_ref().context("the linker has generated no code")?.objects_with(generated)
    }

    /// Links a candidate for the user's output.
    pub(super) fn propose(&self, objects: Vec<LoadedObject>) -> Result<Linked> {
        self.run(objects, Purpose::Propose)
    }

    /// Overwrites the user's output with the `proposed` image, and updates the linker's reports.
    /// In a rescue it is linked once more by the user's own line, which fails unless it fits.
    pub(super) fn deliver(&self, proposed: &Linked, stdout: &mut Vec<u8>) -> Result<()> {
        let link = self.link.stands_for.as_deref().unwrap_or(self.link);
        let (line, mut image) = (&link.line, Rc::clone(&proposed.image));
        if self.link.stands_for.is_some() || reports::needs_final_link(line) {
            let (rewriter, objects) = (self.rewriter.for_line(line), proposed.objects.clone());
            image =
                self.run_by(link, &rewriter, objects, Purpose::Deliver).context(FinalLink)?.image;
            ensure!(
                loads_the_same(&image.bytes, &proposed.image.bytes)?,
                "the link gives another image when it is repeated"
            );
        }
        let is_new = !line.output.exists();
        process::write(&line.output, &image.bytes)?;
        if is_new {
            let of_linker = fs::metadata(linker::output_in(image.folder.path(), line))?;
            fs::set_permissions(&line.output, of_linker.permissions())?;
        }
        reports::deliver(line, &image, self.context.scratch, stdout)
    }

    fn run(&self, objects: Vec<LoadedObject>, purpose: Purpose) -> Result<Linked> {
        self.run_by(self.link, &self.rewriter, objects, purpose)
    }

    fn run_by(
        &self,
        link: &Link,
        rewriter: &LineRewriter<'_>,
        objects: Vec<LoadedObject>,
        purpose: Purpose,
    ) -> Result<Linked> {
        let folder = tempfile::tempdir_in(self.context.scratch)?;
        let copies = rewriter.write(&objects, folder.path(), purpose)?;
        if let Some(host) = self
            .context
            .launch
            .settings
            .lto_wrapper_host
            .as_ref()
            .filter(|_| !copies.generated.is_empty())
        {
            gcc_lto::replay(host, &copies.generated, folder.path())?;
        }
        let extra_options = self
            .symbol_order
            .iter()
            .chain(self.bitcode.iter().flat_map(|it| &it.version_script_option));
        let words = copies.arguments.into_iter().chain(extra_options.cloned()).collect();
        let image = link.linker.link(&link.line, words, folder)?;
        Ok(Linked { objects, names: copies.names, image: image.into() })
    }
}

fn is_the_same(image: &Image, plain: &Image) -> Result<()> {
    image.layout.has_symbols_of(&plain.layout)?;
    ensure!(loads_the_same(&image.bytes, &plain.bytes)?, "other bytes would be loaded");
    Ok(())
}

//! The step of a link with full LTO that hoists constants in the whole program.
//!
//! The input is the module that the rehearsal saved just before code generation. The output is the
//! link of its smallest variant, if that beats the plain link. [`crate::measure`] does the search,
//! with the [`Toolchain`] defined here. The linker itself generates each variant's code, with the
//! user's options and its optimizer off, so nothing of the user's command has to be imitated.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Error, Result, ensure};
use consthoist::Size;
use consthoist_objects::{Footprint, MeasuredObject, Misfit};
use glob::Pattern;
use rayon::prelude::*;

use super::linker::Image;
use super::pools::{self, Candidate};
use super::rehearsal::{self, NO_OPTIMIZING, Rehearsal};
use super::relink::Relink;
use super::reports::Purpose;
use super::script::{self, Role};
use super::tools::Tools;
use super::{Context, Link, in_place};
use crate::Details;
use crate::measure::{Budget, Capture, Permissions, Switches, Toolchain};

/// Arguments that name inputs or say how to read them; the empty name is an input file. They do not
/// affect code generation, so [`generate`] leaves them out.
const INPUT_ARGUMENTS: [&str; 7] =
    ["", "library", "script", "default-script", "start-lib", "end-lib", "format"];

/// The result of [`hoist`].
#[derive(Default)]
pub(super) struct Hoisted {
    /// `None` if no variant of the module gives a smaller image.
    pub(super) winner: Option<Candidate>,
    pub(super) details: Details,
}

/// The module that a link with full LTO compiles.
pub(super) struct WholeProgram {
    tools: Tools,
    capture: Capture,
}

impl WholeProgram {
    /// Reads the module that the `rehearsal` saved. `None` if there is none, or no `tools`, which
    /// exist only for a link with full LTO.
    pub(super) fn of(
        rehearsal: &Rehearsal,
        tools: Result<Option<Tools>>,
    ) -> Result<Option<WholeProgram>> {
        let Some((tools, module)) = tools?.zip(rehearsal.module()) else { return Ok(None) };
        Ok(Some(WholeProgram { capture: tools.capture(&module)?, tools }))
    }
}

/// The module of the `program`, if there is one and it could be read.
pub(super) fn capture(program: &Result<Option<WholeProgram>>) -> Option<&Capture> {
    Some(&program.as_ref().ok()?.as_ref()?.capture)
}

/// Hoists constants in the `program`, to beat the `plain` link.
pub(super) fn hoist(
    program: Result<Option<WholeProgram>>,
    rehearsal: &Rehearsal,
    relink: &Relink<'_>,
    plain: &Candidate,
) -> Result<Hoisted> {
    let Some(WholeProgram { tools, capture }) = program? else { return Ok(Hoisted::default()) };
    let Relink { link, context, .. } = *relink;
    let features: Vec<_> =
        link.line.llvm_options().filter_map(|it| it.strip_prefix("mattr=")).collect();
    let plain_object = rehearsal::read_generated(rehearsal.image.folder.path())?;
    let in_place = in_place::functions(&link.line, rehearsal, &plain_object.bytes)?;
    let mut lto = Lto {
        link,
        context,
        tools: &tools,
        relink,
        features: features.join(","),
        runs_in_place: &|name| in_place.contains(name.as_bytes()),
        forbids_tables: false,
        plain_object,
        plain,
        accepted_links: RefCell::default(),
        last_rejection: RefCell::new(None),
    };
    let measure =
        |lto: &Lto<'_>| context.launch.measure(&link.line.output, &capture, lto, Budget::LINK);
    let (mut winner, mut details) = measure(&lto)?;
    // A linker script may put constant data in RAM, where a table of floats would add to RAM use.
    // Retry without tables, so as to keep the rest of the saving.
    let has_grown = |error: &Error| matches!(error.downcast_ref(), Some(Misfit::SectionGrows(_)));
    if winner.is_none() && lto.last_rejection.get_mut().take_if(|it| has_grown(it)).is_some() {
        lto.forbids_tables = true;
        (winner, details) = measure(&lto)?;
    }
    let Some(winner) = winner else {
        return lto.last_rejection.into_inner().map_or(Ok(Hoisted { winner: None, details }), Err);
    };
    let winner = lto.accepted_links.into_inner().remove(&winner.object.bytes);
    Ok(Hoisted { winner: Some(winner.context("the winner has not been linked")?), details })
}

/// The [`Toolchain`] of a link with full LTO.
struct Lto<'a> {
    link: &'a Link,
    context: &'a Context<'a>,
    tools: &'a Tools,
    relink: &'a Relink<'a>,
    /// The target features for a function that has no `target-features` attribute.
    features: String,
    runs_in_place: &'a dyn Fn(&str) -> bool,
    forbids_tables: bool,
    plain_object: MeasuredObject,
    /// Our relink of `plain_object`. Variants are compared with this and not with the user's image,
    /// in which a table of addresses such as the GOT may be in another order.
    plain: &'a Candidate,
    /// The links that beat `plain` and passed all checks, by the bytes of their generated object.
    accepted_links: RefCell<BTreeMap<Vec<u8>, Candidate>>,
    /// Why the most recent image that was smaller failed the checks.
    last_rejection: RefCell<Option<Error>>,
}

impl Toolchain for Lto<'_> {
    fn permissions(&self) -> Permissions<'_> {
        Permissions {
            default_features: Some(&*self.features).filter(|_| !self.link.line.has("execute-only")),
            may_merge_variables: Some(self.context.may_merge),
            runs_in_place: Some(self.runs_in_place),
            forbids_tables: self.forbids_tables,
            is_whole_program: !self.is_partial(),
            ..Permissions::default()
        }
    }

    fn plain(&self) -> &MeasuredObject {
        &self.plain_object
    }

    fn reproduce(&self, capture: &Capture) -> Result<MeasuredObject> {
        fs::write(self.context.scratch.join("plain.o"), &self.plain_object.bytes)?;
        let again = self.compile(Switches::default(), &[capture.unchanged().to_vec()])?.remove(0);
        if again.bytes != self.plain_object.bytes {
            self.relink.reproduce(&[&again.bytes], &self.plain.unshared.image)?;
        }
        Ok(again)
    }

    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>> {
        let Lto { link, tools, context: &Context { scratch, .. }, .. } = *self;
        modules
            .par_iter()
            .with_max_len(1)
            .map(|ir| generate(link, tools, scratch, switches, ir))
            .collect()
    }

    fn size(&self, variant: &Footprint, plain: &Footprint) -> Size {
        if self.is_partial() {
            return Size { code: variant.size_as_object(plain), pool: 0 };
        }
        let relaxations =
            if self.link.line.has("relax-gp") { variant.relaxations_lost(plain) } else { 0 };
        let code = variant.linked() + variant.stack_added(plain) + relaxations;
        let shared =
            if self.link.shares_pools(self.context) { pools::expected_saving(variant) } else { 0 };
        Size { code: code - shared, pool: 0 }
    }

    fn weigh(&self, object: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        // If the link fails, the variant is at fault and is simply rejected.
        let Ok(linked) = self.relink.propose(self.relink.objects_with(&[&object.bytes])?) else {
            return Ok(None);
        };
        let (old, plain_best) = (&self.plain.unshared.image, self.plain.image());
        let stack: u64 = object.beside(plain).map(|(_, new, old)| new.stack_added(old)).sum();
        if !self.is_partial() && linked.image.used_flash + stack >= old.used_flash {
            return Ok(None);
        }
        if let Err(rejection) = self.fits(object, plain, &linked.image, old) {
            self.last_rejection.replace(Some(rejection));
            return Ok(None);
        }
        let candidate = Candidate::new(self.relink, linked);
        let image = candidate.image();
        let weight = match self.is_partial() {
            true => object.weight_as_object(plain),
            false => Some(image.used_flash + stack).filter(|&it| {
                it < plain_best.used_flash && image.layout.flash() <= plain_best.layout.flash()
            }),
        };
        self.accepted_links.borrow_mut().extend(weight.map(|_| (object.bytes.clone(), candidate)));
        Ok(weight)
    }
}

impl Lto<'_> {
    /// Whether the output is an object file, for a later link.
    fn is_partial(&self) -> bool {
        self.link.line.has("relocatable")
    }

    /// Checks that `image` may replace `plain_image`. `object` and `plain` are the LTO objects that
    /// they were linked from.
    fn fits(
        &self,
        object: &MeasuredObject,
        plain: &MeasuredObject,
        image: &Image,
        plain_image: &Image,
    ) -> Result<()> {
        if self.is_partial() {
            return Ok(image.layout.fits_object(&plain_image.layout)?);
        }
        let (old, new) = (plain.layout.unplaced_variables(), object.layout.unplaced_variables());
        let words = self.link.line.script_words(Role::SectionPattern);
        let patterns: Vec<Pattern> = words.filter_map(script::pattern).collect();
        // Merging moves a variable to another section. No pattern of the linker script may match
        // just one of the two, or the variable would be placed differently.
        for (name, (from, to)) in
            old.iter().filter_map(|(name, from)| Some((name, (from, new.get(name)?))))
        {
            let tells_apart =
                |it: &Pattern| it.matches(&from.to_string()) != it.matches(&to.to_string());
            ensure!(
                from == to || !patterns.iter().any(tells_apart),
                "`{name}` would leave its place in the script"
            );
        }
        Ok(image.layout.fits_image(&plain_image.layout, &old)?)
    }
}

/// Has the linker compile the module `ir` to an object, and stop before linking. The plain object
/// is passed only so that the same symbols stay global, and comes second so that its definitions do
/// not prevail.
fn generate(
    link: &Link,
    tools: &Tools,
    scratch: &Path,
    switches: Switches,
    ir: &[u8],
) -> Result<MeasuredObject> {
    let (line, folder) = (&link.line, tempfile::tempdir_in(scratch)?);
    let mut words: Vec<OsString> =
        vec![tools.assemble(ir, folder.path())?.into(), scratch.join("plain.o").into()];
    let arguments = line.arguments.iter().map(|(it, _)| it);
    let options =
        arguments.filter(|it| Purpose::Inspect.needs(it) && !it.is_one_of(&INPUT_ARGUMENTS));
    words.extend(options.flat_map(|it| it.words.clone()));
    let ours = [
        "--allow-multiple-definition",
        "--undefined-version",
        "--disable-verify",
        "--thinlto-index-only",
        NO_OPTIMIZING,
    ];
    words.extend(
        ours.map(OsString::from).into_iter().chain(rehearsal::save_object_options(folder.path())),
    );
    for option in switches.options(|name| line.llvm_options().any(|it| it.starts_with(name))) {
        words.extend(["-mllvm".into(), option.into()]);
    }
    link.linker.run(line, words, folder.path())?;
    rehearsal::read_generated(folder.path())
}

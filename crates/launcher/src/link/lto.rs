//! The toolchain of a link with LTO. The linker itself generates the code of each variant, with the
//! user's options and its optimizer off, so that nothing of the user's command has to be imitated.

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

/// Options that have no bearing on code, and need the inputs.
const OF_LAYOUT: [&str; 7] =
    ["", "library", "script", "default-script", "start-lib", "end-lib", "format"];

/// What hoisting constants has achieved.
#[derive(Default)]
pub(super) struct Hoisted {
    /// `None` if no variant of the module gives a smaller image.
    pub(super) winner: Option<Candidate>,
    pub(super) details: Details,
}

/// The module that a link with full LTO compiles.
pub(super) struct WholeProgram {
    tools: Tools,
    pub(super) capture: Capture,
}

impl WholeProgram {
    /// The one that the `rehearsal` has saved. There are no `tools` unless the link has full LTO.
    pub(super) fn of(rehearsal: &Rehearsal, tools: Option<Tools>) -> Result<Option<WholeProgram>> {
        let Some((tools, module)) = tools.zip(rehearsal.module()) else { return Ok(None) };
        Ok(Some(WholeProgram { capture: tools.capture(&module)?, tools }))
    }
}

/// Hoists constants in the `program`, to beat the `plain` link.
pub(super) fn hoist(
    program: Option<WholeProgram>,
    rehearsal: &Rehearsal,
    relink: &Relink<'_>,
    plain: &Candidate,
) -> Result<Hoisted> {
    let Some(WholeProgram { tools, capture }) = program else { return Ok(Hoisted::default()) };
    let Relink { link, context, .. } = *relink;
    let features: Vec<_> =
        link.line.llvm_options().filter_map(|it| it.strip_prefix("mattr=")).collect();
    let plain_object = rehearsal::generated(rehearsal.image.folder.path())?;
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
        fit_links: RefCell::default(),
        objection: RefCell::new(None),
    };
    let measure =
        |lto: &Lto<'_>| context.launch.measure(&link.line.output, &capture, lto, Budget::LINK);
    let (mut winner, mut details) = measure(&lto)?;
    // The script may send constant data to RAM. That must not cost the rest of the saving.
    let has_grown = |error: &Error| matches!(error.downcast_ref(), Some(Misfit::SectionGrows(_)));
    if winner.is_none() && lto.objection.get_mut().take_if(|it| has_grown(it)).is_some() {
        lto.forbids_tables = true;
        (winner, details) = measure(&lto)?;
    }
    let Some(winner) = winner else {
        return lto.objection.into_inner().map_or(Ok(Hoisted { winner: None, details }), Err);
    };
    let winner = lto.fit_links.into_inner().remove(&winner.product.bytes);
    Ok(Hoisted { winner: Some(winner.context("the winner has not been linked")?), details })
}

struct Lto<'a> {
    link: &'a Link,
    context: &'a Context<'a>,
    tools: &'a Tools,
    relink: &'a Relink<'a>,
    /// What the linker gives a function that names no features of its own.
    features: String,
    runs_in_place: &'a dyn Fn(&str) -> bool,
    forbids_tables: bool,
    plain_object: MeasuredObject,
    /// The link of that by our route, which may order a table of addresses in another way than the user's.
    plain: &'a Candidate,
    /// The links that could take its place, by the object that was generated for each.
    fit_links: RefCell<BTreeMap<Vec<u8>, Candidate>>,
    /// What was wrong with the last image that was smaller and not fit.
    objection: RefCell<Option<Error>>,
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

    fn weigh(&self, product: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        // A link that fails has found something wrong with the variant.
        let Ok(linked) = self.relink.propose(self.relink.objects_with(&[&product.bytes])?) else {
            return Ok(None);
        };
        let (old, record) = (&self.plain.unshared.image, self.plain.image());
        let stack: u64 = product.beside(plain).map(|(_, new, old)| new.stack_added(old)).sum();
        if !self.is_partial() && linked.image.used + stack >= old.used {
            return Ok(None);
        }
        if let Err(objection) = self.fits(product, plain, &linked.image, old) {
            self.objection.replace(Some(objection));
            return Ok(None);
        }
        let candidate = Candidate::new(self.relink, linked);
        let image = candidate.image();
        let weight = match self.is_partial() {
            true => product.weight_as_object(plain),
            false => Some(image.used + stack)
                .filter(|&it| it < record.used && image.layout.flash() <= record.layout.flash()),
        };
        self.fit_links.borrow_mut().extend(weight.map(|_| (product.bytes.clone(), candidate)));
        Ok(weight)
    }
}

impl Lto<'_> {
    /// Whether the output is an object file, for a later link.
    fn is_partial(&self) -> bool {
        self.link.line.has("relocatable")
    }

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
        // Merging gives a variable another section, which the script must not tell from its own.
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

/// Makes the object of the module `ir`, and stops before linking it. The plain object is there only so
/// that the same symbols stay global, and comes second so that its definitions do not count.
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
    let options = arguments.filter(|it| Purpose::Inspect.needs(it) && !it.is_one_of(&OF_LAYOUT));
    words.extend(options.flat_map(|it| it.words.clone()));
    let ours = [
        "--allow-multiple-definition",
        "--undefined-version",
        "--disable-verify",
        "--thinlto-index-only",
        NO_OPTIMIZING,
    ];
    words.extend(
        ours.map(OsString::from).into_iter().chain(rehearsal::leaving_object(folder.path())),
    );
    for option in switches.options(|name| line.llvm_options().any(|it| it.starts_with(name))) {
        words.extend(["-mllvm".into(), option.into()]);
    }
    link.linker.run(line, words, folder.path())?;
    rehearsal::generated(folder.path())
}

//! The toolchain of a link with LTO. The linker itself generates the code of each variant, with the
//! user's options and its optimizer off, so that nothing of the user's command has to be imitated.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Error, Result, ensure};
use consthoist::Size;
use glob::Pattern;
use rayon::prelude::*;

use super::linker::Image;
use super::natives::Native;
use super::rehearsal::{self, NO_OPTIMIZING, Rehearsal};
use super::relink::{Linked, Relink};
use super::script::{self, Role};
use super::tools::Tools;
use super::{Context, Link, pools, reports};
use crate::Details;
use crate::measure::{Budget, Capture, Permissions, Switches, Toolchain};
use consthoist_objects::{Footprint, MeasuredObject};

/// Options that have no bearing on code, and need the inputs.
const OF_LAYOUT: [&str; 7] =
    ["", "library", "script", "default-script", "start-lib", "end-lib", "format"];

/// The link of one variant of the module.
pub(super) struct Hoisted {
    pub(super) linked: Linked,
    /// The same with its pools shared, for Cortex-M.
    pub(super) shared: Result<Option<Linked>>,
}

/// The link with constants hoisted in the module that the `rehearsal` has saved, if that is smaller.
/// `details` gets what there is to tell of it.
pub(super) fn hoist(
    tools: &Tools,
    rehearsal: &Rehearsal,
    relink: &Relink<'_>,
    context: &Context<'_>,
    details: &mut Details,
) -> Result<Option<Hoisted>> {
    let Some(module) = rehearsal.module() else { return Ok(None) };
    let link = relink.link;
    let features: Vec<_> =
        link.line.llvm_options().filter_map(|it| it.strip_prefix("mattr=")).collect();
    let lto = Lto {
        link,
        tools,
        relink,
        scratch: context.scratch,
        may_merge: context.may_merge,
        features: features.join(","),
        plain: rehearsal::generated(rehearsal.image.folder.path())?,
        plain_image: &rehearsal.image,
        reproduced: OnceCell::new(),
        fit_links: RefCell::default(),
        objection: RefCell::new(None),
    };
    let (winner, found) =
        context.launch.measure(&link.line.output, &tools.capture(&module)?, &lto, Budget::LINK)?;
    *details = found;
    let Some(winner) = winner else { return lto.objection.into_inner().map_or(Ok(None), Err) };
    let hoisted = lto.fit_links.into_inner().remove(&winner.product.bytes);
    hoisted.context("the winner has not been linked").map(Some)
}

struct Lto<'a> {
    link: &'a Link,
    tools: &'a Tools,
    relink: &'a Relink<'a>,
    scratch: &'a Path,
    may_merge: &'a dyn Fn() -> bool,
    /// What the linker gives a function that names no features of its own.
    features: String,
    plain: MeasuredObject,
    plain_image: &'a Image,
    /// The same by our route, which may order a table of addresses in another way, and its final flash.
    reproduced: OnceCell<(Image, u64)>,
    /// The links that could take its place, by the object that was generated for each.
    fit_links: RefCell<BTreeMap<Vec<u8>, Hoisted>>,
    /// What was wrong with the last image that was smaller and not fit.
    objection: RefCell<Option<Error>>,
}

impl Toolchain for Lto<'_> {
    fn permissions(&self) -> Permissions<'_> {
        Permissions {
            default_features: Some(&*self.features).filter(|_| !self.link.line.has("execute-only")),
            may_merge_variables: Some(self.may_merge),
            is_whole_program: !self.is_partial(),
            ..Permissions::default()
        }
    }

    fn plain(&self) -> &MeasuredObject {
        &self.plain
    }

    fn reproduce(&self, capture: &Capture) -> Result<MeasuredObject> {
        fs::write(self.scratch.join("plain.o"), &self.plain.bytes)?;
        let again = generate(
            self.link,
            self.tools,
            self.scratch,
            Switches::default(),
            capture.unchanged(),
        )?;
        let natives = self.relink.objects(&[&again.bytes])?;
        let image = self.relink.reproduce(&natives, self.plain_image)?;
        let flash = final_flash(&image, &self.share(&natives, &image));
        _ = self.reproduced.set((image, flash));
        Ok(again)
    }

    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>> {
        let Lto { link, tools, scratch, .. } = *self;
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
        let shared = if self.link.is_for_cortex_m() { pools::expected_saving(variant) } else { 0 };
        Size { code: code - shared, pool: 0 }
    }

    fn weigh(&self, product: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        // A link that fails has found something wrong with the variant.
        let Ok(linked) = self.relink.link(self.relink.objects(&[&product.bytes])?) else {
            return Ok(None);
        };
        let (old, record) = self.reproduced.get().context("the link has not been reproduced")?;
        let stack: u64 = product.beside(plain).map(|(_, new, old)| new.stack_added(old)).sum();
        if !self.is_partial() && linked.image.layout.flash() + stack >= old.layout.flash() {
            return Ok(None);
        }
        let shared = self.share(&linked.natives, &linked.image);
        let weight = match self.is_partial() {
            true => product.weight_as_object(plain),
            false => Some(final_flash(&linked.image, &shared) + stack).filter(|it| it < record),
        };
        let Some(weight) = weight else { return Ok(None) };
        if let Err(objection) = self.fits(product, plain, &linked.image, old) {
            self.objection.replace(Some(objection));
            return Ok(None);
        }
        self.fit_links.borrow_mut().insert(product.bytes.clone(), Hoisted { linked, shared });
        Ok(Some(weight))
    }
}

impl Lto<'_> {
    /// Whether the output is an object file, for a later link.
    fn is_partial(&self) -> bool {
        self.link.line.has("relocatable")
    }

    fn share(&self, natives: &[Native], image: &Image) -> Result<Option<Linked>> {
        if self.link.is_for_cortex_m() {
            pools::share(self.relink, natives, image)
        } else {
            Ok(None)
        }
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

/// What the user would get from a link: its `image`, or that with `shared` pools if there is one.
fn final_flash(image: &Image, shared: &Result<Option<Linked>>) -> u64 {
    shared.iter().flatten().next().map_or(image, |it| &it.image).layout.flash()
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
    let options = arguments.filter(|it| reports::is_for_rehearsal(it) && !it.is_one_of(&OF_LAYOUT));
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

//! Makes a link with LTO smaller.
//!
//! ld.lld can write down the whole program as it is just before code generation. The measurer's
//! variants of that module are linked in the place of all bitcode, by the same linker with the same
//! options and with its optimizer off, so that nothing of the user's command has to be imitated.

mod arguments;
mod inputs;
mod stand_in;
mod tools;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};
use arguments::{Arguments, joined};
use bstr::ByteSlice;
use inputs::Inputs;
use rayon::prelude::*;
pub use stand_in::main;
use tools::Tools;

use crate::launch::LaunchArgs;
use crate::measure::{Product, Promise, Sizes, Subject, Switches, Winner};
use crate::{files, process, response_file};

/// Leaves a module as it is, and the level of code generation as the user set it.
const NO_OPTIMIZING: &str = "--lto-newpm-passes=verify";

/// A linker and its arguments.
pub(crate) struct Link {
    program: PathBuf,
    /// What makes the program act as ld.lld, which has to come first.
    flavor: Vec<OsString>,
    arguments: Arguments,
    may_merge: bool,
}

/// A link that wrote into a folder of ours.
struct Rehearsal {
    product: Product,
    /// What `--trace` printed.
    trace: Vec<u8>,
}

impl Link {
    pub(crate) fn new(command: Command) -> Link {
        let args: Vec<OsString> = command.get_args().map(OsString::from).collect();
        let (flavor, args) = arguments::split_flavor(&args);
        let (program, arguments) = (command.get_program().into(), Arguments::new(args));
        Link { program, flavor: flavor.to_vec(), arguments, may_merge: true }
    }

    pub(crate) fn without_merging(self) -> Link {
        Link { may_merge: false, ..self }
    }

    /// Whether the linker is `consthoist-ld`, which has done all that can be done.
    pub(crate) fn is_by_stand_in(&self) -> bool {
        tools::real_path(&self.program).file_stem().is_some_and(|name| name == "consthoist-ld")
    }

    /// Whether the linker is ld.lld, under that name or as the system's `ld`.
    pub(crate) fn is_by_lld(&self) -> bool {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (given, real) = (name(&self.program), name(&tools::real_path(&self.program)));
        given.contains("ld.lld")
            || real == "lld" && (given == "ld" || given.ends_with("-ld") && given != "wasm-ld")
    }

    /// One of its inputs that is bitcode.
    pub(crate) fn first_bitcode(&self) -> Option<Vec<u8>> {
        self.arguments.first_bitcode()
    }

    /// The link has run, and printed `stdout`. Replaces its output by a smaller one if it can.
    pub(crate) fn improve(
        &self,
        launch: &LaunchArgs,
        scratch: &Path,
        stdout: &mut Vec<u8>,
    ) -> Result<()> {
        let output = self.arguments.output();
        if !output.is_file() || self.arguments.stops_before_image() {
            return Ok(());
        }
        if let Some(obstacle) = self.arguments.obstacle() {
            bail!(obstacle);
        }
        ensure!(!self.has_thin_modules(scratch)?, "ThinLTO is not supported, only full LTO");
        let tools = Tools::find(self, launch.llvm_bin.as_deref())?;

        let folder = tempfile::tempdir_in(scratch)?;
        let plain = self
            .rehearse([self.arguments.words(), &["--save-temps".into()]].concat(), folder.path())?;
        let mut module = self.image_in(folder.path()).into_os_string();
        module.push(".0.5.precodegen.bc");
        // The linker took no bitcode from the archives that hold some.
        if !Path::new(&module).exists() {
            return Ok(());
        }
        let subject =
            Subject::from_llvm(&tools.disassemble(module.as_ref())?, self.arguments.allows_pools());
        let subject = subject.context("cannot read the linker's IR")?;
        let inputs = Inputs::new(&plain.trace, folder.path())?;

        let link = |switches, ir: &[u8]| {
            let folder = tempfile::tempdir_in(scratch)?;
            let words = self.with_module(&tools.assemble(ir, folder.path())?, switches, &inputs);
            let rehearsal = self.rehearse(words, folder.path())?;
            ensure!(
                inputs.are_all_in(&rehearsal.trace),
                "the linker takes other files a second time"
            );
            Ok(rehearsal.product)
        };
        let compiler = |switches, modules: &[Vec<u8>]| {
            modules.par_iter().with_max_len(1).map(|ir| link(switches, ir)).collect()
        };
        let winner = launch.measure(Promise::Image, &subject, &plain.product, &compiler)?;
        if let Some(Winner { ir, switches, .. }) = &winner {
            let words = self.with_module(&tools.assemble(ir, folder.path())?, *switches, &inputs);
            self.finish(words, &inputs, folder.path(), stdout)?;
        }
        let ours = winner.as_ref().map_or(&plain.product, |winner| &winner.product);
        launch.report(output, plain.product.sizes.flash, ours.sizes.flash);
        Ok(())
    }

    /// Asks the linker for the list of them, and to stop before it optimizes anything.
    fn has_thin_modules(&self, scratch: &Path) -> Result<bool> {
        let folder = tempfile::tempdir_in(scratch)?;
        let (folder, list) = (folder.path(), folder.path().join("thin"));
        // The linker leaves an index for each module, at the module's own path from here, which may start with `..`.
        let deep = folder.join(["up"; 32].join("/") + "/");
        let mut words = self.for_rehearsal(self.arguments.words().to_vec(), folder);
        words.extend([
            joined("--thinlto-index-only=", &list),
            joined("--thinlto-prefix-replace=;", &deep),
        ]);
        words.extend(["--plugin-opt=emit-llvm", NO_OPTIMIZING].map(OsString::from));
        self.run(&words, folder)?;
        Ok(fs::metadata(list).is_ok_and(|list| list.len() > 0))
    }

    /// The user's arguments with the bitcode in `module` in the place of their own.
    fn with_module(&self, module: &Path, switches: Switches, inputs: &Inputs) -> Vec<OsString> {
        let mut words = inputs.replace(self.arguments.words(), module);
        words.push(NO_OPTIMIZING.into());
        let switches = if self.may_merge { switches } else { switches.without_merging() };
        for option in switches.options(|name| self.arguments.mentions(name)) {
            words.extend(["-mllvm".into(), option.into()]);
        }
        words
    }

    /// Links into `folder`, and measures the image.
    fn rehearse(&self, words: Vec<OsString>, folder: &Path) -> Result<Rehearsal> {
        let object = folder.join("object");
        let mut words = self.for_rehearsal(words, folder);
        words.extend(["--trace".into(), joined("--lto-obj-path=", &object)]);
        let trace = self.run(&words, folder)?.stdout;
        let (image, object) = (fs::read(self.image_in(folder))?, fs::read(object).ok());
        let sizes = Sizes::read_linked(
            &image,
            object.as_deref().filter(|it| !it.is_empty()).unwrap_or(&image),
        );
        let sizes = sizes.context("cannot read the linked image")?;
        Ok(Rehearsal { product: Product { bytes: Vec::new(), sizes }, trace })
    }

    /// Makes `words` write nothing outside `folder`, and keep the symbols.
    fn for_rehearsal(&self, mut words: Vec<OsString>, folder: &Path) -> Vec<OsString> {
        words.retain(|word| !arguments::strips_symbols(word));
        words.extend(self.arguments.redirections(&arguments::OF_INPUTS, folder));
        words.extend(self.arguments.redirections(&arguments::OF_IMAGE, folder));
        words.extend(["-o".into(), self.image_in(folder).into()]);
        words
    }

    /// It has the name of the user's output, since a shared library may record that.
    fn image_in(&self, folder: &Path) -> PathBuf {
        folder.join("out").join(self.arguments.output().file_name().unwrap_or_default())
    }

    /// Links to the user's own output, with the reports that describe it.
    fn finish(
        &self,
        mut words: Vec<OsString>,
        inputs: &Inputs,
        folder: &Path,
        stdout: &mut Vec<u8>,
    ) -> Result<()> {
        words.extend(self.arguments.redirections(&arguments::OF_INPUTS, folder));
        let output = self.run(&words, folder).inspect_err(|_| {
            // A link that fails takes the earlier output with it.
            _ = self.run(self.arguments.words(), folder);
        })?;
        if self.arguments.prints_layout() {
            *stdout = inputs.with_own_names(&output.stdout);
        }
        if let Some(map) = self.arguments.map_file().filter(|file| file.is_file()) {
            let text = fs::read(map)?;
            let restored = inputs.with_own_names(&text);
            if restored != text.as_bytes() {
                files::write(Some(map), |out| out.write_all(&restored))?;
            }
        }
        Ok(())
    }

    /// The words go through a file, since there may be more than a command line holds.
    fn run(&self, words: &[OsString], folder: &Path) -> Result<Output> {
        let file = folder.join("arguments");
        fs::create_dir_all(folder.join("out"))?;
        fs::write(&file, response_file::text(words))?;
        process::succeed(self.command().arg(joined("@", &file)))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flavor);
        command
    }
}

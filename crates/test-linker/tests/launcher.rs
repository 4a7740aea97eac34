//! End-to-end tests of the launcher's link, with the test linker in place of ld.lld.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;

use consthoist_launcher::{Launched, Launcher, LinkerSettings, Observer, Report, Settings};
use consthoist_objects::elf::Elf;
use consthoist_objects::{Archive, Layout, Member, loads_the_same};
use consthoist_pools::{Options, Packing};
use consthoist_test_linker::{
    Body, ENTRY, Item, Op, Program, Tool, Trial, Unused, Word, assemble, link,
};
use object::elf;
use tempfile::TempDir;

/// How many objects a program has besides the one with the entry point.
const PARTS: usize = 6;

/// An object with the function `partN`, which loads a constant common to all parts, and the address
/// of a static variable.
fn part(number: usize) -> Vec<u8> {
    let ops = vec![
        Op::Load(0, Word::Number(0x4002_1000)),
        Op::Load(1, Word::address("state")),
        Op::Return,
    ];
    let state = Item { binding: elf::STB_LOCAL, ..Item::new("state", Body::Zeros(4)) };
    assemble(Tool::GCC, &[Item::new(&format!("part{number}"), Body::Code(ops)), state])
}

/// The objects of a program whose first object calls all the parts.
fn program() -> Vec<Vec<u8>> {
    let calls = (0..PARTS).map(|it| Op::Call(format!("part{it}"))).chain([Op::Return]);
    let start = assemble(Tool::GCC, &[Item::new(ENTRY, Body::Code(calls.collect()))]);
    [start].into_iter().chain((0..PARTS).map(part)).collect()
}

fn flash(image: &[u8]) -> u64 {
    Layout::read(image).unwrap().flash()
}

/// A temporary folder to link in, and the reports that the launcher has made.
struct Build {
    folder: TempDir,
    reports: RefCell<Vec<Report>>,
}

impl Observer for Build {
    fn report(&self, report: Report) {
        self.reports.borrow_mut().push(report);
    }

    fn note(&self, line: &str) {
        panic!("the launcher has given up on something: {line}");
    }
}

impl Build {
    fn new() -> Build {
        Build { folder: tempfile::tempdir().unwrap(), reports: RefCell::default() }
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes the `objects` to the folder, and returns their paths.
    fn write(&self, objects: &[Vec<u8>]) -> Vec<String> {
        let paths: Vec<_> = (0..objects.len()).map(|it| self.path(&format!("{it}.o"))).collect();
        paths.iter().zip(objects).for_each(|(path, it)| fs::write(path, it).unwrap());
        paths
    }

    /// Links through the launcher, and returns the image.
    fn link(&self, settings: Settings, inputs: &[String], options: &[&str]) -> Vec<u8> {
        let (mut linker, output) = (LinkerSettings::default(), self.path("out.elf"));
        linker.program = Some(env!("CARGO_BIN_EXE_test-linker").into());
        let words =
            inputs.iter().map(String::as_str).chain(options.iter().copied()).chain(["-o", &output]);
        let words: Vec<_> = words.map(OsString::from).collect();
        let launched = Launcher { settings, observer: self }.link(&linker, &words).unwrap();
        assert!(matches!(launched, Launched::Finished(it) if it.status.success()));
        fs::read(output).unwrap()
    }
}

#[test]
fn an_image_shrinks_and_its_map_describes_it() {
    // Pick a program that needs aliases. The linker's raw map then lists them, and the paths of the
    // rewritten objects, and the launcher has to hide both.
    let has_aliases = |trial: &Trial| {
        link(&trial.sharing.objects, Unused::Discard).unwrap().image != trial.shared.image
    };
    let run = |seed| {
        Trial::run(Program::from_seed(seed).objects, Unused::Discard, &Options::default()).unwrap()
    };
    let (build, trial) = (Build::new(), (0..100).map(run).find(has_aliases).unwrap());
    let (inputs, map) = (build.write(&trial.objects), build.path("out.map"));
    let image =
        build.link(Settings::default(), &inputs, &["--gc-sections", &format!("-Map={map}")]);

    assert!(flash(&image) < flash(&trial.plain.image));
    assert_eq!(image, trial.shared.image);
    let saving = build.reports.borrow()[0].bytes.unwrap();
    assert_eq!((saving.plain, saving.ours), (flash(&trial.plain.image), flash(&image)));
    assert_eq!(
        fs::read_to_string(map).unwrap(),
        trial.shared.map(&trial.objects, &inputs).unwrap()
    );
}

#[test]
fn members_of_an_archive_share_and_an_unneeded_one_stays_out() {
    let (build, objects) = (Build::new(), program());
    let member = |number| Member { name: format!("part{number}.o").into(), content: part(number) };
    let archive = Archive {
        members: (0..=PARTS).map(member).collect(),
        index: (0..=PARTS).map(|it| (format!("part{it}").into(), it)).collect(),
        is_thin: false,
    };
    fs::write(build.path("libparts.a"), archive.to_bytes()).unwrap();
    let folder = format!("-L{}", build.path(""));
    let image = build.link(Settings::default(), &build.write(&objects[..1]), &[&folder, "-lparts"]);

    let loose = Trial::run(objects, Unused::Keep, &Options::default()).unwrap();
    assert!(flash(&image) < flash(&loose.plain.image));
    assert!(loads_the_same(&image, &loose.shared.image).unwrap());
}

#[test]
fn a_stripped_image_shrinks_and_stays_stripped() {
    let (build, objects) = (Build::new(), program());
    let image = build.link(Settings::default(), &build.write(&objects), &["-s"]);
    assert!(flash(&image) < flash(&link(&objects, Unused::Keep).unwrap().image));
    assert!(Elf::parse(&image).unwrap().symbols.iter().all(|it| it.name.is_empty()));
}

#[test]
fn no_shared_pools_leaves_the_image() {
    let (build, objects, mut settings) = (Build::new(), program(), Settings::default());
    settings.no_shared_pools = true;
    let image = build.link(settings, &build.write(&objects), &[]);
    assert_eq!(image, link(&objects, Unused::Keep).unwrap().image);
}

#[test]
fn a_function_that_the_linker_wants_unchanged_costs_only_its_own_saving() {
    for odd in [1, PARTS / 2, PARTS] {
        let (build, objects) = (Build::new(), program());
        let object = Elf::parse(&objects[odd]).unwrap();
        let section = object.sections.iter().find(|it| it.holds_code()).unwrap();
        let bytes: String = section.data.iter().map(|it| format!("{it:02x}")).collect();
        let requirement = format!("--require={}={bytes}", section.name.escape_ascii());
        let image = build.link(Settings::default(), &build.write(&objects), &[&requirement]);

        let options = Options {
            packing: Packing::Loose,
            is_excluded: &|it, _| it.object == odd,
            ..Options::default()
        };
        let others = Trial::run(objects, Unused::Keep, &options).unwrap();
        assert!(flash(&image) < flash(&others.plain.image));
        assert!(flash(&image) <= flash(&others.shared.image));
    }
}

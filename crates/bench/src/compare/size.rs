//! Compares the code size of each function with no hoisting, with LLVM's pass and with consthoist.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use consthoist::{Options, ir, survey};
use object::{Object, ObjectSection};

use super::build::{Build, Module};
use super::table::Table;

/// The section of one function, or a constant pool. Pools count because a constant may be
/// materialized by a load from one.
struct Section<'a> {
    module: &'a Module<'a>,
    name: String,
    /// The section's size in each of [`Build::objects`].
    bytes: [i64; 3],
}

impl Section<'_> {
    fn function(&self) -> Option<&str> {
        self.name.strip_prefix(".text").map(|name| name.trim_start_matches('.'))
    }

    /// The bytes that LLVM's pass and consthoist each add to the section. A saving is negative.
    fn growth(&self) -> [i64; 2] {
        let [none, llvm, ours] = self.bytes;
        [llvm - none, ours - none]
    }
}

/// Prints the saving that the planner predicts under default options, beside the measured saving.
pub(super) fn report_predictions(builds: &[Build<'_>]) -> Result<()> {
    let mut table = Table::new(
        "Bytes that consthoist saves, as predicted and as measured",
        &["target", "predicted", "measured", "ratio"],
    );
    for builds in builds.chunk_by(|a, b| a.module.machine.name == b.module.machine.name) {
        let (mut predicted, mut measured) = (0.0_f64, 0);
        for build in builds {
            let module = ir::Module::parse(fs::read(&build.module.ir)?)?;
            let surveys = survey(&module, &Options::default())?;
            let bases = surveys.iter().flat_map(|survey| &survey.plan.bases);
            predicted += bases.map(|base| base.bytes_saved).sum::<f64>();
            measured -= sections(build)?.iter().map(|section| section.growth()[1]).sum::<i64>();
        }
        table.row(vec![
            builds[0].module.machine.name.to_owned(),
            format!("{predicted:.0}"),
            measured.to_string(),
            format!("{:.2}", measured as f64 / predicted.max(1.0)),
        ]);
    }
    println!("{table}");
    Ok(())
}

pub(super) fn report(builds: &[Build<'_>], worst: usize) -> Result<()> {
    let sections = builds.iter().map(sections).collect::<Result<Vec<_>>>()?;
    let mut sections: Vec<Section<'_>> = sections.into_iter().flatten().collect();
    let mut table = Table::new(
        "Bytes of code. Each pair gives LLVM's pass and then consthoist",
        &[
            "target",
            "bytes",
            "saved",
            "functions smaller",
            "functions larger",
            "bytes lost in those",
        ],
    );
    for sections in sections.chunk_by(|a, b| a.module.machine.name == b.module.machine.name) {
        table.row(row(sections[0].module.machine.name, sections));
    }
    table.row(row("all", &sections));
    println!("{table}");
    if worst > 0 {
        sections.retain(|section| section.function().is_some() && section.growth()[1] > 0);
        sections.sort_by_key(|section| -section.growth()[1]);
        println!("{}", losses(&sections[..worst.min(sections.len())]));
    }
    Ok(())
}

fn sections<'a>(build: &Build<'a>) -> Result<Vec<Section<'a>>> {
    let mut sizes: BTreeMap<String, [i64; 3]> = BTreeMap::new();
    for (index, path) in build.objects.iter().enumerate() {
        for section in object::File::parse(&*fs::read(path)?)?.sections() {
            let name = section.name()?;
            if [".text", ".rodata.cst", ".srodata.cst"].iter().any(|kind| name.starts_with(kind)) {
                sizes.entry(name.to_owned()).or_default()[index] += i64::try_from(section.size())?;
            }
        }
    }
    Ok(sizes
        .into_iter()
        .map(|(name, bytes)| Section { module: build.module, name, bytes })
        .collect())
}

fn row(name: &str, sections: &[Section<'_>]) -> Vec<String> {
    let pair = |with_pools: bool, score: fn(i64) -> i64| {
        let counted = sections.iter().filter(|section| with_pools || section.function().is_some());
        let [llvm, ours] =
            [0, 1].map(|pass| counted.clone().map(|it| score(it.growth()[pass])).sum::<i64>());
        format!("{llvm} / {ours}")
    };
    vec![
        name.to_owned(),
        sections.iter().map(|section| section.bytes[0]).sum::<i64>().to_string(),
        pair(true, |growth| -growth),
        pair(false, |growth| (growth < 0).into()),
        pair(false, |growth| (growth > 0).into()),
        pair(false, |growth| growth.max(0)),
    ]
}

fn losses(sections: &[Section<'_>]) -> Table {
    let mut table = Table::new(
        "The functions that consthoist makes larger by most bytes",
        &["function", "file", "target", "LLVM", "consthoist", "IR"],
    );
    for section in sections {
        let (Module { machine, file, ir, .. }, [llvm, ours]) = (section.module, section.growth());
        table.row(vec![
            section.function().unwrap_or_default().to_owned(),
            file.file_name().unwrap_or_default().display().to_string(),
            machine.name.to_owned(),
            format!("{llvm:+}"),
            format!("{ours:+}"),
            ir.display().to_string(),
        ]);
    }
    table
}

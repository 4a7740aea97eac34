//! The pipeline: from a finished link to a plan, and from that to new objects.

use crate::analysis::{Analysis, Facts, Freedom};
use crate::layout::{Draft, Planner};
use crate::program::Program;
use crate::restrict::Restrictions;
use crate::rewrite::{self, DebugSections};
use crate::{Error, Link, Obstacle, Options, Remainder, Sharing, tally};

/// The new layout of a link's code and literals. [`share`](crate::share) makes one and applies it.
///
/// ```
/// use consthoist_pools::{Error, Link, Options, Sharing, SharingPlan};
///
/// fn share_and_advise(link: &Link<'_>) -> Result<Sharing, Error> {
///     let plan = SharingPlan::new(link, &Options::default())?;
///     println!("--no-ram-code would save {} bytes", plan.remainder().at_stake.no_ram_code);
///     plan.apply()
/// }
/// ```
pub struct SharingPlan<'a> {
    options: Options<'a>,
    program: Program<'a>,
    facts: Facts,
    restrictions: Restrictions,
    /// What each function was left with, once everything was in reach.
    freedoms: Vec<Freedom>,
    drafts: Vec<Draft>,
    debug_sections: DebugSections,
}

impl<'a> SharingPlan<'a> {
    /// Decodes the program, finds what may be done to each function, and lays it out anew.
    pub fn new(link: &Link<'a>, options: &Options<'a>) -> Result<SharingPlan<'a>, Error> {
        let program = Program::new(link)?;
        let (facts, restrictions) =
            rayon::join(|| Facts::new(&program, options), || Restrictions::new(&program, options));
        let analysis = Analysis { program: &program, facts: &facts, restrictions: &restrictions };
        let mut planner = Planner::new(&analysis, options.packing);
        // An object whose debug information cannot follow is left as it is, and the layout is redone.
        let (drafts, debug_sections) = loop {
            let drafts = planner.lay_out();
            match rewrite::debug_sections(&program, &facts.debug_info, &drafts) {
                Ok(sections) => break (drafts, sections),
                Err(objects) => planner.freeze(
                    |it| objects.contains(&program.functions[it].id.object),
                    Obstacle::SizeRecorded,
                ),
            }
        };
        let (options, freedoms) = (*options, planner.into_freedoms());
        Ok(SharingPlan { options, program, facts, restrictions, freedoms, drafts, debug_sections })
    }

    /// Writes the new objects.
    pub fn apply(&self) -> Result<Sharing, Error> {
        let SharingPlan { options, program, facts, drafts, debug_sections, .. } = self;
        let (objects, (edits, changed)) = rayon::join(
            || rewrite::objects(program, facts, options.packing, drafts, debug_sections),
            || {
                let edits = drafts.iter().map(|it| (it.id, it.map.edits.clone())).collect();
                (edits, tally::changed_functions(program, drafts))
            },
        );
        Ok(Sharing { objects: objects?, edits, changed })
    }

    /// Counts what is left, and what would help. That may take a second layout.
    pub fn remainder(&self) -> Remainder {
        let SharingPlan { options, program, facts, restrictions, freedoms, drafts, .. } = self;
        let analysis = Analysis { program, facts, restrictions };
        Remainder {
            in_pools: tally::left_in_pools(&analysis, freedoms, drafts),
            at_stake: tally::at_stake(&analysis, options, drafts),
        }
    }
}

//! Works out where each input section lies in the image.
//!
//! The input is a link map, which names files and sections only as text, with the image and the
//! objects. The output is a list of [`Placement`]s, which identify sections by index and classify
//! what the linker generated itself.

use std::cell::OnceCell;
use std::collections::VecDeque;

use bstr::ByteSlice;
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::LinkMap;
use crate::elf::Elf;
use crate::error::{Error, Result};
use crate::link_map::{Entry, Source};

/// The file names under which GNU ld and ld.lld list the sections that they generate.
const LINKER_FILE_NAMES: [&[u8]; 2] = [b"linker stubs", b"<internal>"];

/// An address range of a linked image, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The index of the output section. The address alone is ambiguous, since overlays share
    /// addresses.
    pub output: usize,
    /// The virtual (run-time) address.
    pub address: u64,
    /// In bytes.
    pub size: u64,
    /// What the range holds.
    pub content: Content,
}

/// One section of one of a link's objects, by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputSection {
    /// The index of the object among those of the link.
    pub object: usize,
    /// The index of the section in that object.
    pub section: usize,
}

/// What a linker has put into a [`Placement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// An input section, copied unchanged but for its relocations.
    Input(InputSection),
    /// Veneers (range-extension thunks), for branches that do not reach their targets.
    Veneers,
    /// Entries of `.ARM.exidx`, which a linker sorts, merges and adds to.
    UnwindIndex,
    /// Records of `.eh_frame`, of which a linker drops the unused and duplicate ones.
    UnwindFrames,
    /// The global offset table.
    Got,
    /// An empty range, where a script defines a symbol from the location counter.
    Mark,
    /// Anything else: merged strings, common symbols, raw binary inputs, notes, and a script's data
    /// and fill.
    Other,
}

impl LinkMap<'_> {
    /// The placements in `image`, apart from debug information. `names` gives the name by which the
    /// map refers to each of the `objects`.
    ///
    /// ```no_run
    /// use consthoist_objects::{LinkMap, elf::Elf};
    ///
    /// let [object, image, map] = ["main.o", "out.elf", "out.map"].map(std::fs::read);
    /// let (object, image, map) = (object?, image?, map?);
    /// let placements = LinkMap(&map).placements(&Elf::parse(&image)?, &[Elf::parse(&object)?], &["main.o"])?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn placements(
        self,
        image: &Elf<'_>,
        objects: &[Elf<'_>],
        names: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Placement>> {
        let outputs: FxHashMap<_, _> = image
            .sections
            .iter()
            .zip(0..)
            .map(|(it, index)| ((it.name, it.header.sh_addr), index))
            .collect();
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        let (mut matcher, entries) =
            rayon::join(|| SectionMatcher::new(image, objects, &names), || self.entries());

        let mut placements = Vec::new();
        for entry in entries {
            let Entry { address, size, .. } = entry;
            let Some(&output) =
                outputs.get(&entry.output).filter(|_| size > 0 || entry.source == Source::Mark)
            else {
                continue;
            };
            // A script may put input sections in a non-allocated output section, and let code use
            // their addresses as numbers. So keep those too.
            let content = match matcher.content(entry) {
                Ok(content @ Content::Input(_)) => content,
                content if image.sections[output].has(elf::SHF_ALLOC) => content?,
                _ => continue,
            };
            placements.push(Placement { output, address, size, content });
        }
        Ok(placements)
    }
}

/// Matches the entries of a link map with the input sections of the objects.
struct SectionMatcher<'a> {
    objects: &'a [Elf<'a>],
    files: FxHashSet<&'a [u8]>,
    /// The input sections not yet matched, by file name and section name. Neither is unique: an
    /// archive may repeat a member's name, and an object a section's.
    unmatched: FxHashMap<(&'a [u8], &'a [u8]), VecDeque<InputSection>>,
    image: &'a Elf<'a>,
    /// The name and address of each symbol of the image, once namesakes have had to be told apart.
    linked: OnceCell<FxHashSet<(&'a [u8], u64)>>,
}

impl<'a> SectionMatcher<'a> {
    fn new(image: &'a Elf<'a>, objects: &'a [Elf<'a>], names: &[&'a [u8]]) -> SectionMatcher<'a> {
        let mut unmatched: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
        for (object, (file, &name)) in objects.iter().zip(names).enumerate() {
            let loaded = file.sections.iter().enumerate().filter(|(_, it)| it.has(elf::SHF_ALLOC));
            for (section, it) in loaded {
                unmatched
                    .entry((name, it.name))
                    .or_default()
                    .push_back(InputSection { object, section });
            }
        }
        let files = names.iter().copied().collect();
        SectionMatcher { objects, files, unmatched, image, linked: OnceCell::new() }
    }

    fn content(&mut self, entry: Entry<'a>) -> Result<Content> {
        let Source::Input { file, section: name } = entry.source else {
            return Ok(if entry.source == Source::Mark { Content::Mark } else { Content::Other });
        };
        let unknown = || Error::UnknownInput(format!("{}:({})", file.as_bstr(), name.as_bstr()));
        let is_of_linker = LINKER_FILE_NAMES.contains(&file);
        let generated = match name {
            _ if name.starts_with(b".ARM.exidx") => Some(Content::UnwindIndex),
            _ if name == b".eh_frame" || name.starts_with(b".eh_frame+") => {
                Some(Content::UnwindFrames)
            }
            _ if is_of_linker && (name.ends_with(b".__stub") || name == b".text.thunk") => {
                Some(Content::Veneers)
            }
            b".got" | b".got.plt" => Some(Content::Got),
            _ => None,
        };
        let Some(namesakes) = self.unmatched.get_mut(&(file, name)).filter(|_| generated.is_none())
        else {
            // A raw binary input is none of the objects, and appears as a `.data` section.
            let is_known = is_of_linker || self.files.contains(file) || name == b".data";
            return generated.or(is_known.then_some(Content::Other)).ok_or_else(unknown);
        };

        let section = |id: &InputSection| &self.objects[id.object].sections[id.section];
        let has_size = |id: &InputSection| section(id).header.sh_size == entry.size;
        let has_symbols = |id: &InputSection| {
            let mut symbols =
                self.objects[id.object].symbols_in(section(id)).filter(|it| it.mapping().is_none());
            let linked = self.linked.get_or_init(|| {
                self.image.symbols.iter().map(|it| (it.name, it.start() as u64)).collect()
            });
            symbols.any(|it| {
                linked.contains(&(it.name, entry.address.wrapping_add(it.start() as u64)))
            })
        };
        // The linker does not merge an `SHF_MERGE` section that has relocations.
        let is_merged = |id: &InputSection| {
            section(id).has(elf::SHF_MERGE) && section(id).relocations.is_empty()
        };
        let position = namesakes
            .iter()
            .position(|id| has_size(id) && (namesakes.len() == 1 || has_symbols(id)));
        match position.or_else(|| namesakes.iter().position(has_size)) {
            Some(index) if !is_merged(&namesakes[index]) => {
                namesakes.remove(index).map(Content::Input).ok_or_else(unknown)
            }
            _ if namesakes.iter().any(is_merged) => Ok(Content::Other),
            _ => Err(unknown()),
        }
    }
}

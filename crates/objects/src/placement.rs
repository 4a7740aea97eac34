//! Works out from a link's map where each input section lies in the image.

use std::collections::VecDeque;

use bstr::ByteSlice;
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::LinkMap;
use crate::elf::Elf;
use crate::error::{Error, Result};
use crate::link_map::{Entry, Source};

/// What GNU ld and ld.lld call themselves where they list their own sections.
const LINKERS: [&[u8]; 2] = [b"linker stubs", b"<internal>"];

/// A stretch of a linked image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The index of the image's section. Overlays share addresses.
    pub output: usize,
    /// Where it runs.
    pub address: u64,
    /// In bytes.
    pub size: u64,
    /// What is there.
    pub content: Content,
}

/// One section of one of a link's objects, by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputSection {
    /// Among the objects of the link.
    pub object: usize,
    /// Within that object.
    pub section: usize,
}

/// What a linker has put into a [`Placement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// An input section as it is, with its relocations applied.
    Input(InputSection),
    /// Code that takes a branch further than it reaches.
    Veneers,
    /// Entries of `.ARM.exidx`, which a linker sorts, merges and adds to.
    UnwindIndex,
    /// Records of `.eh_frame`, which a linker thins out.
    UnwindFrames,
    /// The global offset table.
    Got,
    /// Nothing: a script gives a symbol its value here.
    Mark,
    /// Anything else: merged strings, common variables, raw files, notes, and a script's data and fill.
    Other,
}

impl LinkMap<'_> {
    /// What lies in the `image`, apart from debug information. The map calls the `objects` by these `names`.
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
        let mut finder = Finder {
            objects,
            files: names.iter().map(AsRef::as_ref).collect(),
            unplaced: FxHashMap::default(),
            linked: image.symbols.iter().map(|it| (it.name, it.start() as u64)).collect(),
        };
        for (index, (object, name)) in objects.iter().zip(names).enumerate() {
            for (section, it) in
                object.sections.iter().enumerate().filter(|(_, it)| it.has(elf::SHF_ALLOC))
            {
                let namesakes = finder.unplaced.entry((name.as_ref(), it.name)).or_default();
                namesakes.push_back(InputSection { object: index, section });
            }
        }

        let mut placements = Vec::new();
        for entry in self.entries() {
            let Entry { address, size, .. } = entry;
            let Some(&output) =
                outputs.get(&entry.output).filter(|_| size > 0 || entry.source == Source::Mark)
            else {
                continue;
            };
            // A script may keep data out of memory, and let code use its addresses as numbers.
            let content = match finder.content(entry) {
                Ok(content @ Content::Input(_)) => content,
                content if image.sections[output].has(elf::SHF_ALLOC) => content?,
                _ => continue,
            };
            placements.push(Placement { output, address, size, content });
        }
        Ok(placements)
    }
}

struct Finder<'a> {
    objects: &'a [Elf<'a>],
    files: FxHashSet<&'a [u8]>,
    /// By the names of file and section. An archive may repeat the first, and an object the second.
    unplaced: FxHashMap<(&'a [u8], &'a [u8]), VecDeque<InputSection>>,
    /// The name and address of each symbol of the image.
    linked: FxHashSet<(&'a [u8], u64)>,
}

impl<'a> Finder<'a> {
    fn content(&mut self, entry: Entry<'a>) -> Result<Content> {
        let Source::Input { file, section: name } = entry.source else {
            return Ok(if entry.source == Source::Mark { Content::Mark } else { Content::Other });
        };
        let unknown = || Error::UnknownInput(format!("{}:({})", file.as_bstr(), name.as_bstr()));
        let is_of_linker = LINKERS.contains(&file);
        let made = match name {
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
        let Some(namesakes) = self.unplaced.get_mut(&(file, name)).filter(|_| made.is_none())
        else {
            // A raw file becomes a section `.data`.
            let is_known = is_of_linker || self.files.contains(file) || name == b".data";
            return made.or(is_known.then_some(Content::Other)).ok_or_else(unknown);
        };

        let section = |id: &InputSection| &self.objects[id.object].sections[id.section];
        let has_size = |id: &InputSection| section(id).header.sh_size == entry.size;
        let has_symbols = |id: &InputSection| {
            let mut symbols =
                self.objects[id.object].symbols_in(section(id)).filter(|it| it.mapping().is_none());
            symbols.any(|it| {
                self.linked.contains(&(it.name, entry.address.wrapping_add(it.start() as u64)))
            })
        };
        // A linker leaves alone a mergeable section that has relocations.
        let is_merged = |id: &InputSection| {
            section(id).has(elf::SHF_MERGE) && section(id).relocations.is_empty()
        };
        let position = namesakes.iter().position(|id| has_size(id) && has_symbols(id));
        match position.or_else(|| namesakes.iter().position(has_size)) {
            Some(index) if !is_merged(&namesakes[index]) => {
                namesakes.remove(index).map(Content::Input).ok_or_else(unknown)
            }
            _ if namesakes.iter().any(is_merged) => Ok(Content::Other),
            _ => Err(unknown()),
        }
    }
}

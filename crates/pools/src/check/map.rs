//! Verifies that the claimed [`AddressMap`] is well formed, and then answers which old and new
//! addresses correspond.

use consthoist_objects::{Content, InputSection, Placement};
use object::elf;
use rustc_hash::FxHashMap;

use super::files::{Image, Object, Section};
use super::{AddressMap, Both, Difference, differs_unless};

/// An input section or a linker-generated table, with its position in both images.
#[derive(Clone, Copy)]
pub(super) struct MovedRange {
    pub(super) content: Content,
    /// The index of its output section, which is the same in both images.
    pub(super) output: usize,
    pub(super) start: Both<u32>,
    pub(super) size: Both<u32>,
    /// The length of the prefix whose bytes exist in both images.
    pub(super) kept: u32,
    /// Whether the section was cut, so that the bytes after that prefix may differ.
    pub(super) is_cut: bool,
}

pub(super) struct Map {
    /// Sorted by output section and address.
    pub(super) moved: Vec<MovedRange>,
    inputs: FxHashMap<InputSection, usize>,
    /// The indices of the output sections that are loaded.
    loaded: Vec<usize>,
    /// The veneers of each image. A branch may need one in only one image, so they are not paired.
    pub(super) veneers: Both<Vec<Placement>>,
}

impl Map {
    pub(super) fn verify(
        objects: &[Object<'_>],
        images: &Both<Image<'_>>,
        claimed: &AddressMap<'_>,
    ) -> Result<Map, Difference> {
        let layout = |what: &str| Difference::Layout(what.to_owned());
        let Both { old, new } =
            images.as_ref().map(|image| image.loaded().map(|it| (it.name, it.flags)));
        if !old.eq(new) {
            return Err(layout("the list of sections"));
        }
        let placements = Both { old: claimed.before, new: claimed.after }.map(in_order);
        let paired = images
            .as_ref()
            .zip(placements.as_ref())
            .try_map(|(image, all)| to_be_paired(image, all));
        let paired = paired
            .filter(|it| it.old.len() == it.new.len())
            .ok_or_else(|| layout("the list of input sections"))?;

        let mut map = Map {
            moved: Vec::new(),
            inputs: FxHashMap::default(),
            loaded: (0..images.old.sections.len())
                .filter(|&it| images.old.sections[it].has(elf::SHF_ALLOC))
                .collect(),
            veneers: placements.as_ref().map(|all| {
                all.iter().filter(|it| it.content == Content::Veneers).copied().collect()
            }),
        };
        for (old, new) in paired.old.into_iter().zip(paired.new) {
            let moved = MovedRange::pair(objects, Both { old, new }, claimed);
            let moved =
                moved.ok_or_else(|| layout("the order, size or alignment of an input section"))?;
            if let Content::Input(id) = moved.content
                && map.inputs.insert(id, map.moved.len()).is_some()
            {
                return Err(layout("the list of input sections"));
            }
            map.moved.push(moved);
        }
        if !claimed.cuts.keys().all(|id| map.inputs.contains_key(id)) {
            return Err(layout("the list of input sections"));
        }
        map.loaded.iter().try_for_each(|&output| {
            verify_gaps_are_padding(objects, &images.old, output, &placements.old)
        })?;
        Ok(map)
    }

    /// Where an input section lies. `None` if it was discarded, or the linker merged or rewrote it.
    pub(super) fn input(&self, id: InputSection) -> Option<&MovedRange> {
        self.inputs.get(&id).map(|&index| &self.moved[index])
    }

    /// Whether the old and the new `address` name the same byte of the same range.
    pub(super) fn is_same_place(&self, address: Both<u32>) -> bool {
        self.ranges_at(address.old).any(|it| it.place(address.old - it.start.old) == Some(address))
    }

    /// Whether the address `old` lies in a range that both images have.
    pub(super) fn has_old_address(&self, old: u32) -> bool {
        self.ranges_at(old).next().is_some()
    }

    /// The cut section, if any, that contains the address `old` in the plain image.
    pub(super) fn cut_section_at(&self, old: u32) -> Option<(InputSection, &MovedRange)> {
        self.ranges_at(old).find_map(|it| match it.content {
            Content::Input(id) if it.is_cut => Some((id, it)),
            _ => None,
        })
    }

    /// The ranges that contain the address `old` in the plain image. Overlays may give several.
    fn ranges_at(&self, old: u32) -> impl Iterator<Item = &MovedRange> {
        self.loaded.iter().filter_map(move |&output| {
            let after = self.moved.partition_point(|it| (it.output, it.start.old) <= (output, old));
            self.moved[..after]
                .last()
                .filter(|it| it.output == output && old - it.start.old < it.size.old)
        })
    }

    /// Whether the old and the new `address` lead to the same byte, when each is advanced to the
    /// first byte that both images have.
    pub(super) fn has_same_successor(&self, address: Both<u32>) -> bool {
        let successor = |address: u32, start: fn(&MovedRange) -> u32| {
            let first_in = |&output: &usize| {
                let is_before = |it: &MovedRange| {
                    (it.output, start(it).saturating_add(it.kept)) <= (output, address)
                };
                let index = self.moved.partition_point(is_before);
                let next = self.moved.get(index).filter(|it| it.output == output)?;
                Some((start(next), index, address.saturating_sub(start(next))))
            };
            self.loaded.iter().filter_map(first_in).min().map(|(_, index, offset)| (index, offset))
        };
        successor(address.old, |it| it.start.old) == successor(address.new, |it| it.start.new)
    }
}

impl MovedRange {
    fn pair(
        objects: &[Object<'_>],
        placement: Both<Placement>,
        claimed: &AddressMap<'_>,
    ) -> Option<MovedRange> {
        let Placement { content, output, .. } = placement.old;
        let (start, size) =
            (placement.map(|it| it.address as u32), placement.map(|it| it.size as u32));
        let mut moved = MovedRange { content, output, start, size, kept: size.old, is_cut: false };
        if let Content::Input(id) = content {
            let object = objects.get(id.object)?;
            let section = object.sections.get(id.section)?;
            let mut names = section
                .symbols
                .iter()
                .map(|&it| &object.symbols[it])
                .filter(|it| it.is_program_symbol());
            if let Some(&cut) = claimed.cuts.get(&id) {
                (moved.kept, moved.is_cut) = (u32::try_from(cut).ok()?, true);
            }
            // Demand little alignment of an unchanged section: the linker aligns it, and a script
            // may overrule its `sh_addralign`.
            let align = match (moved.is_cut, section.has(elf::SHF_EXECINSTR)) {
                (true, _) if names.all(|it| object.unaligned.contains(it.name)) => 2,
                (true, _) => section.align,
                (false, true) => section.align.min(4),
                (false, false) => 1,
            };
            let is_aligned =
                start.new % align == 0 || start.old % align != 0 && start.old % 4 == start.new % 4;
            (section.size == size.old && is_aligned).then_some(())?;
        }
        let has_size =
            moved.kept <= size.old.min(size.new) && (moved.is_cut || size.old == size.new);
        (has_size && (content, output) == (placement.new.content, placement.new.output))
            .then_some(moved)
    }

    /// The old and the new address of the byte at `offset` in this range. `None` if it was cut off.
    /// Every test of whether a byte survives goes through here.
    pub(super) fn place(&self, offset: u32) -> Option<Both<u32>> {
        (offset < self.kept).then(|| self.start.plus(offset))
    }
}

fn in_order(placements: &[Placement]) -> Vec<Placement> {
    let mut sorted = placements.to_vec();
    sorted.sort_by_key(|it| (it.output, it.address));
    sorted
}

/// The `placements` that must have a counterpart in the other image. `None` if one overlaps
/// another, or lies outside its output section.
fn to_be_paired(image: &Image<'_>, placements: &[Placement]) -> Option<Vec<Placement>> {
    let known: Vec<_> = placements
        .iter()
        .filter(|it| !matches!(it.content, Content::Other | Content::Mark))
        .collect();
    let end = |it: &Placement| it.address.saturating_add(it.size);
    let is_inside = |it: &&Placement| {
        let bounds = |output: &Section<'_>| {
            (u64::from(output.address), u64::from(output.address) + u64::from(output.size))
        };
        image
            .sections
            .get(it.output)
            .map(bounds)
            .is_some_and(|(start, limit)| start <= it.address && end(it) <= limit.min(1 << 32))
    };
    let are_apart = known
        .windows(2)
        .all(|pair| (pair[0].output, end(pair[0])) <= (pair[1].output, pair[1].address));
    (are_apart && known.iter().all(is_inside))
        .then(|| known.into_iter().filter(|it| it.content != Content::Veneers).copied().collect())
}

/// Fails unless every gap between the `placements` in an `output` section is alignment padding or a
/// fill pattern. Otherwise the map could omit a section, which would then never be compared.
fn verify_gaps_are_padding(
    objects: &[Object<'_>],
    image: &Image<'_>,
    output: usize,
    placements: &[Placement],
) -> Result<(), Difference> {
    let section = &image.sections[output];
    let align = |it: &Placement| match it.content {
        Content::Input(id) => objects[id.object].sections[id.section].align,
        _ => 4,
    };
    let first = placements.partition_point(|it| it.output < output);
    let own = placements[first..].iter().take_while(|it| it.output == output);
    let stretches = own.map(|it| (it.address as u32, it.size as u32, align(it)));
    let mut end = section.address;
    for (start, size, align) in
        stretches.chain([(section.address.saturating_add(section.size), 0, 4)])
    {
        let gap = section.at(end, start.saturating_sub(end)).unwrap_or_default();
        let repeats =
            |period: usize| gap.len() >= 2 * period && gap[period..] == gap[..gap.len() - period];
        differs_unless(
            gap.len() < align.max(4) as usize || repeats(1) || repeats(4),
            "what the map leaves out",
            end,
        )?;
        end = end.max(start.saturating_add(size));
    }
    Ok(())
}

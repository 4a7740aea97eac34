//! Verifies that the claimed [`AddressMap`] is well formed, and then answers which old and new
//! addresses correspond.

use consthoist_objects::{Content, InputSection, Placement};
use object::elf;
use rustc_hash::FxHashMap;

use super::address_index::{AddressIndex, MOST_PADDING};
use super::edits::Edits;
use super::files::{Image, Object, Section};
use super::{AddressMap, Both, Difference, differs_unless};

/// An input section or a linker-generated table, with its position in both images.
pub(super) struct MovedRange {
    pub(super) content: Content,
    /// The index of its output section, which is the same in both images.
    pub(super) output: usize,
    pub(super) start: Both<u32>,
    pub(super) size: Both<u32>,
    /// `None` if the range is claimed to be unchanged.
    pub(super) edits: Option<Edits>,
    /// Whether it is code that can be read. Other words with the right value may be variables.
    may_hold_literals: bool,
}

pub(super) struct Map {
    /// Sorted by output section and address.
    pub(super) moved: Vec<MovedRange>,
    inputs: FxHashMap<InputSection, usize>,
    /// The indices in `moved` of the edited sections, sorted by their old addresses.
    edited: Vec<usize>,
    /// The output sections of the plain image.
    outputs: AddressIndex,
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
            edited: Vec::new(),
            outputs: images.old.by_address.clone(),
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
        if !claimed.edits.keys().all(|id| map.inputs.contains_key(id)) {
            return Err(layout("the list of input sections"));
        }
        map.edited = (0..map.moved.len()).filter(|&it| map.moved[it].edits.is_some()).collect();
        map.edited.sort_by_key(|&it| map.moved[it].start.old);
        let outputs = images.old.sections.iter().zip(0..);
        outputs.filter(|it| it.0.has(elf::SHF_ALLOC)).try_for_each(|(_, output)| {
            verify_gaps_are_padding(objects, &images.old, output, &placements.old)
        })?;
        Ok(map)
    }

    /// Where an input section lies. `None` if it was discarded, or the linker merged or rewrote it.
    pub(super) fn input(&self, id: InputSection) -> Option<&MovedRange> {
        self.inputs.get(&id).map(|&index| &self.moved[index])
    }

    /// Whether the old and the new `address` name the same place in the same range.
    pub(super) fn is_same_place(&self, address: Both<u32>) -> bool {
        self.ranges_at(address.old).any(|it| it.label(address.old - it.start.old) == address)
    }

    /// Whether the address `old` lies in a range that both images have.
    pub(super) fn has_old_address(&self, old: u32) -> bool {
        self.ranges_at(old).next().is_some()
    }

    /// The edited section, if any, that contains the address `old` in the plain image.
    pub(super) fn edited_section_at(&self, old: u32) -> Option<(InputSection, &MovedRange)> {
        let after = self.edited.partition_point(|&it| self.moved[it].start.old <= old);
        let moved = &self.moved[*self.edited[..after].last()?];
        let Content::Input(id) = moved.content else { return None };
        (old - moved.start.old < moved.size.old).then_some((id, moved))
    }

    /// Whether the `length` bytes at the address `new` of an `output` section lie in readable code.
    pub(super) fn may_hold_literal(&self, output: usize, new: u32, length: u32) -> bool {
        let after = self.moved.partition_point(|it| (it.output, it.start.new) <= (output, new));
        self.moved[..after].last().is_some_and(|it| {
            it.output == output
                && it.may_hold_literals
                && (new - it.start.new).saturating_add(length) <= it.size.new
        })
    }

    /// The ranges that contain the address `old` in the plain image. Overlays may give several.
    fn ranges_at(&self, old: u32) -> impl Iterator<Item = &MovedRange> {
        self.outputs.sections_at(old).filter_map(move |output| {
            let after = self.moved.partition_point(|it| (it.output, it.start.old) <= (output, old));
            self.moved[..after]
                .last()
                .filter(|it| it.output == output && old - it.start.old < it.size.old)
        })
    }

    /// Whether the old and the new `address` are both at the end of one range, or between it and the
    /// next.
    pub(super) fn is_same_gap(&self, address: Both<u32>) -> bool {
        self.outputs.sections_at(address.old).any(|output| {
            let after =
                self.moved.partition_point(|it| (it.output, it.start.old) < (output, address.old));
            let (before, next) = (self.moved[..after].last(), self.moved.get(after));
            let Some(before) = before.filter(|it| it.output == output) else { return false };
            let end = before.start.zip(before.size).map(|(start, size)| start.saturating_add(size));
            let limit =
                next.filter(|it| it.output == output).map_or(end.plus(MOST_PADDING), |it| it.start);
            (end.old..=limit.old).contains(&address.old)
                && (end.new..=limit.new).contains(&address.new)
        })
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
        let mut moved =
            MovedRange { content, output, start, size, edits: None, may_hold_literals: false };
        if let Content::Input(id) = content {
            let section = objects.get(id.object)?.sections.get(id.section)?;
            moved.may_hold_literals = section.has(elf::SHF_EXECINSTR) && !section.is_execute_only();
            if let Some(edits) = claimed.edits.get(&id) {
                moved.edits =
                    Some(Edits::verify(edits, size).filter(|_| section.has(elf::SHF_EXECINSTR))?);
            }
            // Demand little alignment here: the linker aligns an unchanged section, and a script may
            // overrule its `sh_addralign`. In an edited one, each function and literal is checked.
            let is_plain_code = moved.edits.is_none() && section.has(elf::SHF_EXECINSTR);
            let align = if is_plain_code { section.align.min(4) } else { 1 };
            let is_aligned =
                start.new % align == 0 || start.old % align != 0 && start.old % 4 == start.new % 4;
            (section.size == size.old && is_aligned).then_some(())?;
        }
        let has_size = moved.edits.is_some() || size.old == size.new;
        (has_size && (content, output) == (placement.new.content, placement.new.output))
            .then_some(moved)
    }

    /// The old and the new address of the byte at `offset` in this range. `None` if an edit removes
    /// or replaces it. Every test of whether a byte survives goes through here.
    pub(super) fn place(&self, offset: u32) -> Option<Both<u32>> {
        let new = self.edits.as_ref().map_or(Ok(offset), |it| it.follow(offset)).ok()?;
        (offset < self.size.old).then(|| self.addresses(Both { old: offset, new }))
    }

    /// The old and the new address of a label at `offset`, which need not survive itself.
    pub(super) fn label(&self, offset: u32) -> Both<u32> {
        let new = self.edits.as_ref().map_or(Ok(offset), |it| it.follow(offset));
        self.addresses(Both { old: offset, new: new.unwrap_or_else(|edit| edit.new.start) })
    }

    fn addresses(&self, offset: Both<u32>) -> Both<u32> {
        self.start.zip(offset).map(|(start, offset)| start.wrapping_add(offset))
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

//! Tells which literals of a link are the same, wherever things come to lie.

use object::read::elf::Sym;
use object::{LittleEndian, elf};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::elf::{Elf, LE, word_at};
use crate::order::Placed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LiteralId(pub(crate) usize);

/// One place where a literal stands, from which it can be copied.
pub(crate) struct Literal<'a> {
    pub(crate) bytes: &'a [u8],
    /// If it is an address: the object, and the index of the symbol that the bytes are added to.
    pub(crate) symbol: Option<(usize, usize)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Value(&'a [u8]),
    Global {
        name: &'a [u8],
        addend: u32,
    },
    Local {
        object: usize,
        section: usize,
        offset: u32,
    },
    /// A string or constant of which the linker has kept one copy, by its address in the image.
    Merged(u32),
}

pub(crate) struct Literals<'a> {
    objects: &'a [Elf<'a>],
    image: &'a Elf<'a>,
    /// What `--wrap` may have redirected. Such a name means different things in different objects.
    wrapped: FxHashSet<&'a [u8]>,
    ids: FxHashMap<Identity<'a>, LiteralId>,
    literals: Vec<Literal<'a>>,
}

impl<'a> Literals<'a> {
    pub(crate) fn new(objects: &'a [Elf<'a>], image: &'a Elf<'a>) -> Literals<'a> {
        let symbols = objects.iter().flat_map(|object| &object.symbols);
        let wrapped = symbols.filter_map(|it| it.name.strip_prefix(b"__wrap_")).collect();
        Literals { objects, image, wrapped, ids: FxHashMap::default(), literals: Vec::new() }
    }

    pub(crate) fn get(&self, id: LiteralId) -> &Literal<'a> {
        &self.literals[id.0]
    }

    /// The `size` bytes at `offset` in a section, with their `relocation`. `None` if they would mean
    /// something else in another place.
    pub(crate) fn add(
        &mut self,
        home: &Placed,
        offset: usize,
        size: usize,
        relocation: Option<&elf::Rel32<LittleEndian>>,
    ) -> Option<LiteralId> {
        let bytes =
            self.objects[home.object].sections[home.section].data.get(offset..offset + size)?;
        let identity = match relocation {
            None => Identity::Value(bytes),
            Some(it) if it.r_type(LE) == elf::R_ARM_ABS32 && size == 4 => {
                self.address(home, offset, it)?
            }
            Some(_) => return None,
        };
        Some(*self.ids.entry(identity).or_insert_with(|| {
            let symbol = relocation.map(|it| (home.object, it.r_sym(LE) as usize));
            self.literals.push(Literal { bytes, symbol });
            LiteralId(self.literals.len() - 1)
        }))
    }

    fn address(
        &self,
        home: &Placed,
        offset: usize,
        relocation: &elf::Rel32<LittleEndian>,
    ) -> Option<Identity<'a>> {
        let object = &self.objects[home.object];
        let (symbol, addend) =
            (object.target(relocation), word_at(object.sections[home.section].data, offset)?);
        if !symbol.entry.is_local() {
            return (!self.wrapped.contains(symbol.name))
                .then_some(Identity::Global { name: symbol.name, addend });
        }
        let section = symbol.section?;
        if !object.is_merged(symbol) {
            let offset = symbol.entry.st_value(LE).wrapping_add(addend);
            return Some(Identity::Local { object: home.object, section, offset });
        }
        let output = &self.image.sections[home.output];
        word_at(output.data, (home.address + offset).checked_sub(output.address())?)
            .map(Identity::Merged)
    }
}

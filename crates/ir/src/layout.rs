//! Sizes and offsets of types.
//!
//! Every type is taken to be aligned to its size, as on all supported targets. The figures serve
//! cost estimates only: no rewrite depends on them.

use crate::types::Compound;
use crate::{Function, InstId, MAX_DEPTH, Module, Type, TypeId, Value};

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// This many bytes.
    Offset(i64),
    /// A variable, times this many bytes.
    Scaled(Value, u64),
    /// Something that cannot be worked out.
    Unknown,
}

#[derive(Clone, Debug)]
struct Layout {
    size: u64,
    align: u64,
    field_offsets: Vec<u64>,
}

/// The layout of each compound type that has one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layouts {
    pub(crate) has_short_pointers: bool,
    compounds: Vec<Option<Layout>>,
    is_visited: Vec<bool>,
}

impl Layouts {
    /// Lays out `ty` after its members. A type that contains itself gets no layout.
    fn visit(&mut self, compounds: &[Compound], ty: Type, depth: usize) {
        let Type::Aggregate(id) = ty else { return };
        if depth > MAX_DEPTH || std::mem::replace(&mut self.is_visited[id.index()], true) {
            return;
        }
        let (members, repeat, packed) = match &compounds[id.index()] {
            Compound::Array { length, element } => (std::slice::from_ref(element), *length, false),
            Compound::Struct { fields, packed } => (&fields[..], 1, *packed),
            Compound::Opaque | Compound::Pointer { .. } => return,
        };
        members.iter().for_each(|&member| self.visit(compounds, member, depth + 1));
        self.compounds[id.index()] = self.arrange(members, repeat, packed);
    }

    fn arrange(&self, members: &[Type], repeat: u64, packed: bool) -> Option<Layout> {
        let mut layout = Layout { size: 0, align: 1, field_offsets: Vec::new() };
        for &member in members {
            let (size, align) = self.size_and_align(member)?;
            let align = if packed { 1 } else { align };
            let offset = layout.size.checked_next_multiple_of(align)?;
            layout.field_offsets.push(offset);
            layout.size = offset.checked_add(size)?;
            layout.align = layout.align.max(align);
        }
        layout.size = layout.size.checked_next_multiple_of(layout.align)?.checked_mul(repeat)?;
        Some(layout)
    }

    fn size_and_align(&self, ty: Type) -> Option<(u64, u64)> {
        let size = match ty {
            Type::Int(bits) | Type::Float(bits) => u64::from(bits.div_ceil(8)),
            Type::Ptr | Type::TypedPtr(_) | Type::ForeignPtr => {
                if self.has_short_pointers {
                    4
                } else {
                    8
                }
            }
            Type::Vector { lanes, lane } => u64::from(lanes) * self.size_and_align(lane.into())?.0,
            Type::Aggregate(id) => {
                return self
                    .compounds
                    .get(id.index())?
                    .as_ref()
                    .map(|layout| (layout.size, layout.align));
            }
            Type::Void | Type::Label | Type::Other => return None,
        };
        Some((size.next_power_of_two(), size.next_power_of_two().min(16)))
    }
}

impl Module {
    /// Lays out the types that were parsed since the last call.
    pub(crate) fn lay_out(&mut self) {
        let (done, count) = (self.layouts.compounds.len(), self.compounds.len());
        self.layouts.compounds.resize(count, None);
        self.layouts.is_visited.resize(count, false);
        for id in (done..count).map(TypeId::new) {
            self.layouts.visit(&self.compounds, Type::Aggregate(id), 0);
        }
    }

    /// The bytes that a value of this type takes in memory, if that is known.
    pub fn size_of(&self, ty: Type) -> Option<u64> {
        self.layouts.size_and_align(ty).map(|(size, _)| size)
    }

    /// What each index of the `getelementptr` `gep` adds to its first operand.
    pub fn steps<'a>(
        &'a self,
        function: &'a Function,
        gep: InstId,
    ) -> impl Iterator<Item = Step> + 'a {
        // The first index steps over whole elements, and each later one goes into the last.
        let mut within = None;
        function.operands(gep).iter().skip(1).map(move |index| {
            let (ty, step) = match within {
                None => (function[gep].element, self.stride(function[gep].element, index.value)),
                Some(outer) => {
                    self.step_into(outer, index.value).unwrap_or((Type::Other, Step::Unknown))
                }
            };
            within = Some(ty);
            step
        })
    }

    fn stride(&self, element: Type, index: Value) -> Step {
        match (self.size_of(element), index) {
            (Some(size), Value::Int(count)) => Step::Offset(count.wrapping_mul(size as i64)),
            (Some(size), _) => Step::Scaled(index, size),
            (None, _) => Step::Unknown,
        }
    }

    fn step_into(&self, outer: Type, index: Value) -> Option<(Type, Step)> {
        let Type::Aggregate(id) = outer else { return None };
        match (&self.compounds[id.index()], index) {
            (Compound::Array { element, .. }, _) => Some((*element, self.stride(*element, index))),
            (Compound::Struct { fields, .. }, Value::Int(field)) => {
                let field = usize::try_from(field).ok()?;
                let layout = self.layouts.compounds.get(id.index())?.as_ref()?;
                Some((*fields.get(field)?, Step::Offset(layout.field_offsets[field] as i64)))
            }
            _ => None,
        }
    }
}

//! Computes the sizes of types, and the byte offsets that `getelementptr` instructions add.

use crate::data_layout::DataLayout;
use crate::types::Compound;
use crate::value::wrap;
use crate::{Function, InstId, Lane, MAX_DEPTH, Module, Opcode, Type, TypeId, Value};

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addend {
    /// A constant offset in bytes.
    Offset(i64),
    /// A variable index, times a stride in bytes.
    Scaled(Value, u64),
    /// An offset that cannot be computed, as when a type's layout is unknown.
    Unknown,
}

#[derive(Clone, Debug)]
struct Layout {
    size: u64,
    align: u64,
    field_offsets: Vec<u64>,
}

/// The layout of each compound type under one data layout.
#[derive(Clone, Debug)]
pub(crate) struct Layouts {
    rules: DataLayout,
    compounds: Vec<Option<Layout>>,
    is_visited: Vec<bool>,
}

/// The type layouts under two data layouts: the module's own, and the most different one that a
/// back end may still use for it. Offsets grow with sizes and alignments, so an offset on which
/// these two agree is the same under every data layout between them.
#[derive(Clone, Debug)]
pub(crate) struct LayoutRange([Layouts; 2]);

impl Default for LayoutRange {
    fn default() -> LayoutRange {
        LayoutRange::of("")
    }
}

impl LayoutRange {
    pub(crate) fn of(data_layout: &str) -> LayoutRange {
        let empty = |rules| Layouts { rules, compounds: Vec::new(), is_visited: Vec::new() };
        LayoutRange(DataLayout::extremes(data_layout).map(empty))
    }
}

impl Layouts {
    /// Lays out `ty` after its members. A type that contains itself gets no layout.
    fn visit(&mut self, compounds: &[Compound], ty: Type, depth: usize) {
        let Type::Aggregate(id) = ty else { return };
        if depth > MAX_DEPTH || std::mem::replace(&mut self.is_visited[id.index()], true) {
            return;
        }
        self.compounds[id.index()] = match &compounds[id.index()] {
            &Compound::Array { length, element } => {
                self.visit(compounds, element, depth + 1);
                self.size_and_align(element).and_then(|(size, align)| {
                    Some(Layout { size: size.checked_mul(length)?, align, field_offsets: vec![] })
                })
            }
            Compound::Struct { fields, packed } => {
                fields.iter().for_each(|&field| self.visit(compounds, field, depth + 1));
                self.struct_layout(fields, *packed)
            }
            Compound::Opaque | Compound::Pointer => None,
        };
    }

    fn struct_layout(&self, fields: &[Type], packed: bool) -> Option<Layout> {
        let align = if packed { 1 } else { self.rules.aggregate_align };
        let mut layout = Layout { size: 0, align, field_offsets: Vec::new() };
        for &field in fields {
            let (size, align) = self.size_and_align(field)?;
            let align = if packed { 1 } else { align };
            let offset = layout.size.checked_next_multiple_of(align)?;
            layout.field_offsets.push(offset);
            layout.size = offset.checked_add(size)?;
            layout.align = layout.align.max(align);
        }
        layout.size = layout.size.checked_next_multiple_of(layout.align)?;
        Some(layout)
    }

    fn size_and_align(&self, ty: Type) -> Option<(u64, u64)> {
        let rules = &self.rules;
        let (bits, align) = match ty {
            Type::Int(bits) => (bits.into(), rules.integer_align(bits.into())),
            Type::Float(bits) => (bits.into(), rules.float_align(bits.into())),
            Type::ForeignPtr | Type::Vector { lane: Lane::Ptr, .. } if rules.is_cautious => {
                return None;
            }
            Type::Ptr | Type::TypedPtr(_) | Type::ForeignPtr => {
                (rules.pointer_bits.into(), rules.pointer_align)
            }
            Type::Vector { lanes, lane } => {
                let lane_bits = match lane {
                    Lane::Int(bits) | Lane::Float(bits) => bits.into(),
                    Lane::Ptr => rules.pointer_bits,
                };
                let bits = u64::from(lanes) * u64::from(lane_bits);
                (bits, rules.vector_align(bits, self.size_and_align(lane.into())?.1))
            }
            Type::Aggregate(id) => return self.of(id).map(|layout| (layout.size, layout.align)),
            Type::Void | Type::Label | Type::Other => return None,
        };
        Some((bits.div_ceil(8).next_multiple_of(align), align))
    }

    fn of(&self, id: TypeId) -> Option<&Layout> {
        self.compounds.get(id.index())?.as_ref()
    }

    /// The type of the member of `outer` at `index`, and its offset from the start of `outer`.
    fn member(&self, compounds: &[Compound], outer: Type, index: Value) -> Option<(Type, Addend)> {
        let Type::Aggregate(id) = outer else { return None };
        match (compounds.get(id.index())?, index) {
            (&Compound::Array { element, .. }, _) => Some((element, self.stride(element, index))),
            (Compound::Struct { fields, .. }, Value::Int(field)) => {
                let field = usize::try_from(field).ok()?;
                let offset = *self.of(id)?.field_offsets.get(field)?;
                Some((fields[field], Addend::Offset(offset as i64)))
            }
            _ => None,
        }
    }

    /// The offset of element `index` in an array of `element`.
    fn stride(&self, element: Type, index: Value) -> Addend {
        match (index, self.size_and_align(element)) {
            (Value::Int(0), _) => Addend::Offset(0),
            (Value::Int(count), Some((size, _))) => Addend::Offset(count.wrapping_mul(size as i64)),
            (_, Some((size, _))) => Addend::Scaled(index, size),
            (_, None) => Addend::Unknown,
        }
    }

    fn addends<'a>(
        &'a self,
        compounds: &'a [Compound],
        function: &'a Function,
        gep: InstId,
    ) -> impl Iterator<Item = Addend> + 'a {
        // The first index steps over whole elements. Each later one selects a member of the type
        // that the previous index led to.
        let (element, mut within) = (function[gep].element, None);
        function.operands(gep).iter().skip(1).map(move |index| {
            let member = match within {
                None => Some((element, self.stride(element, index.value))),
                Some(outer) => self.member(compounds, outer, index.value),
            };
            let (ty, addend) = member.unwrap_or((Type::Other, Addend::Unknown));
            within = Some(ty);
            addend
        })
    }
}

impl Module {
    /// Lays out the types that were added since the last call.
    pub(crate) fn lay_out(&mut self) {
        for layouts in &mut self.layouts.0 {
            let (done, count) = (layouts.compounds.len(), self.compounds.len());
            layouts.compounds.resize(count, None);
            layouts.is_visited.resize(count, false);
            for id in (done..count).map(TypeId::new) {
                layouts.visit(&self.compounds, Type::Aggregate(id), 0);
            }
        }
    }

    /// The width of a pointer, if the module has a `target datalayout`.
    pub fn pointer_bits(&self) -> Option<u32> {
        let [own, other] = &self.layouts.0;
        (own.rules.pointer_bits == other.rules.pointer_bits).then_some(own.rules.pointer_bits)
    }

    /// The allocation size of `ty` in bytes, which is its stride in an array, if that is known.
    /// Without a `target datalayout`, pointers have 64 bits and each scalar is aligned to its size.
    pub fn size_of(&self, ty: Type) -> Option<u64> {
        self.layouts.0[0].size_and_align(ty).map(|(size, _)| size)
    }

    /// What each index of the `getelementptr` `gep` adds to its first operand, by the sizes of
    /// [`size_of`](Self::size_of).
    pub fn addends<'a>(
        &'a self,
        function: &'a Function,
        gep: InstId,
    ) -> impl Iterator<Item = Addend> + 'a {
        self.layouts.0[0].addends(&self.compounds, function, gep)
    }

    /// The bytes that `gep` adds to its pointer, if it is a scalar `getelementptr` in the default
    /// address space whose indices are all constant.
    ///
    /// The answer is exact: types are laid out under the two extreme data layouts that the module
    /// allows, and the result is `None` unless both agree. So it is `None` for an offset that
    /// depends on the layout of:
    ///
    /// - without a `target datalayout`, a pointer, a vector or a scalar wider than 32 bits;
    /// - an `i128` that the layout does not list, which newer versions of LLVM align differently;
    /// - a pointer into another address space, or one of LLVM 23's byte types.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, InstId, Module};
    ///
    /// let offset = |layout| {
    ///     let text = "define ptr @f(ptr %p) {
    ///         %q = getelementptr { i8, ptr }, ptr %p, i32 0, i32 1
    ///         ret ptr %q }";
    ///     let module = Module::parse(format!("{layout} {text}")).unwrap();
    ///     module.constant_offset(&module[FunctionId::new(0)], InstId::new(0))
    /// };
    /// assert_eq!(offset(r#"target datalayout = "e-p:32:32""#), Some(4));
    /// assert_eq!(offset(""), None);
    /// ```
    pub fn constant_offset(&self, function: &Function, gep: InstId) -> Option<i64> {
        let (inst, operands) = (&function[gep], function.operands(gep));
        let is_plain = matches!(inst.ty, Type::Ptr | Type::TypedPtr(_))
            && inst.opcode == Opcode::GetElementPtr
            && operands.iter().skip(1).all(|index| matches!(index.value, Value::Int(_)));
        is_plain.then_some(())?;
        let [own, other] = &self.layouts.0;
        let offset = match (inst.element, operands) {
            (Type::Int(8), [_, index]) => function.integer(index.value)? as i64,
            _ => {
                // Compare each addend and not only the sums, in which differences of opposite signs
                // could cancel.
                let others = other.addends(&self.compounds, function, gep);
                self.addends(function, gep).zip(others).try_fold(0i64, |sum, pair| match pair {
                    (Addend::Offset(bytes), Addend::Offset(other)) if bytes == other => {
                        Some(sum.wrapping_add(bytes))
                    }
                    _ => None,
                })?
            }
        };
        let bits = own.rules.index_bits.min(other.rules.index_bits);
        (wrap(offset.into(), bits) == offset.into()).then_some(offset)
    }
}

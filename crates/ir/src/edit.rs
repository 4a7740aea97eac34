//! The editor, which collects changes to a function and then applies them in one pass.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::hash;
use crate::symbol::Declaration;
use crate::text::quote;
use crate::types::Compound;
use crate::{
    Flags, Function, FunctionId, GlobalId, Inst, InstId, Module, Name, Opcode, Span, Type, Value,
};

/// An instruction to insert: a cast, binary arithmetic, a `getelementptr` over `i8`, or a load of a
/// floating-point value that is aligned to its size.
#[derive(Clone, Copy, Debug)]
pub struct NewInst<'a> {
    /// The name of the result. A suffix is added if the function already uses that name.
    pub name: &'a str,
    /// The instruction's opcode.
    pub opcode: Opcode,
    /// The flags of a `getelementptr`.
    pub flags: Flags,
    /// The type of the result.
    pub ty: Type,
    /// The operands, each with its type.
    pub operands: &'a [(Type, Value)],
    /// The instruction whose debug location the new one copies, if any.
    pub location: Option<InstId>,
}

/// Edits one function. Insertions and removals take effect when the editor is dropped, and the
/// function then loses its `uselistorder` directives.
///
/// The editor checks nothing: ids must belong to the function, and the result must be valid IR.
#[derive(Debug)]
pub struct Editor<'m> {
    pub(crate) module: &'m mut Module,
    pub(crate) id: FunctionId,
    /// The hashes of the names in use.
    names: FxHashSet<u64>,
    /// The last suffix that was tried for each name.
    suffixes: FxHashMap<String, u32>,
    /// `(anchor, new)` pairs: each new instruction goes in front of its anchor.
    insertions: Vec<(InstId, InstId)>,
    removals: FxHashSet<InstId>,
}

impl Module {
    /// Starts to edit a function.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, InstId, Module, Value};
    ///
    /// let mut module = Module::parse("define i8 @f() { ret i8 1 } ; one")?;
    /// module.edit(FunctionId::new(0)).replace(InstId::new(0), 0, Value::Int(2));
    /// assert_eq!(module.to_string(), "define i8 @f() { ret i8 2 } ; one");
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn edit(&mut self, id: FunctionId) -> Editor<'_> {
        let function = &self[id];
        let params = function.params.iter().map(|&(_, name)| name);
        let blocks = function.blocks.iter().map(|block| block.name);
        let names = params.chain(blocks).chain(function.insts.iter().map(|inst| inst.name));
        let names = names.filter_map(|name| match name {
            Name::Text(span) => Some(hash(self.text(span))),
            Name::Number(_) | Name::None => None,
        });
        let names = names.collect();
        Editor {
            module: self,
            id,
            names,
            suffixes: FxHashMap::default(),
            insertions: Vec::new(),
            removals: FxHashSet::default(),
        }
    }
}

impl Editor<'_> {
    /// The module that holds the function.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// The function, with operands replaced so far but without insertions and removals.
    pub fn function(&self) -> &Function {
        &self.module[self.id]
    }

    pub(crate) fn function_mut(&mut self) -> &mut Function {
        &mut self.module.functions[self.id.index()]
    }

    /// The name that an instruction's result was given.
    pub fn name(&self, value: Value) -> String {
        let name = self.function().definition(value).map_or(Name::None, |(_, inst)| inst.name);
        self.module.name(name).into_owned()
    }

    /// The literal for the low `bits` bits of `value`.
    pub fn integer(&mut self, value: i128, bits: u32) -> Value {
        self.function_mut().add_integer(value, bits)
    }

    /// Inserts an instruction before `anchor`, after any that were put there earlier.
    pub fn insert(&mut self, anchor: InstId, new: NewInst<'_>) -> Value {
        let function = self.function();
        let location = new.location.map(|user| function[user].location).unwrap_or_default();
        let element = if new.opcode == Opcode::GetElementPtr { Type::Int(8) } else { Type::Void };
        let align =
            if let (Opcode::Load, Type::Float(bits)) = (new.opcode, new.ty) { bits / 8 } else { 0 };
        let inst = Inst::new(new.opcode, new.ty, function[anchor].block);
        self.place(
            anchor,
            new.name,
            Inst { location, element, align, flags: new.flags, ..inst },
            new.operands,
        )
    }

    pub(crate) fn place(
        &mut self,
        anchor: InstId,
        name: &str,
        inst: Inst,
        operands: &[(Type, Value)],
    ) -> Value {
        let name = self.fresh_name(name);
        let id = self.function_mut().add_inst(Inst { name, ..inst }, operands);
        self.insertions.push((anchor, id));
        Value::Inst(id)
    }

    /// The type `i8*`, for a module whose pointers are typed.
    pub fn byte_pointer(&mut self) -> Type {
        Type::TypedPtr(self.module.add_type(b"i8*", Compound::Pointer))
    }

    /// Changes the operand of `inst` at this index.
    pub fn replace(&mut self, inst: InstId, index: usize, value: Value) {
        let function = self.function_mut();
        let first = function[inst].operands.start as usize;
        let operand = &mut function.operands[first + index];
        (operand.value, operand.replaced) = (value, true);
    }

    /// Removes an instruction that nothing uses.
    pub fn remove(&mut self, inst: InstId) {
        self.removals.insert(inst);
    }

    /// A fresh symbol name for data that belongs to this function, based on `prefix.function`.
    pub(crate) fn fresh_data_name(&self, prefix: &str) -> String {
        let function = self.module.symbol_name(self.function().symbol);
        self.module.fresh_symbol_name(&format!("{prefix}.{function}"))
    }

    /// Adds a global variable that is printed before the function. `rest` is the text after the
    /// `=`.
    pub(crate) fn define(&mut self, name: &str, rest: &[u8]) -> GlobalId {
        let definition = self.module.text.add([b"@", name.as_bytes(), b" = ", rest].concat());
        self.function_mut().definitions.push(definition);
        let name =
            Span { start: definition.start + 1, end: definition.start + 1 + name.len() as u32 };
        self.module.add_symbol(name, Declaration::Data(definition))
    }

    fn fresh_name(&mut self, wanted: &str) -> Name {
        let mut name = quote(wanted);
        while !self.names.insert(hash(name.as_bytes())) {
            let suffix = self.suffixes.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            let separator = if wanted.ends_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
            name = quote(&format!("{wanted}{separator}{suffix}"));
        }
        Name::Text(self.module.text.add(name))
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        self.insertions.sort_unstable();
        let function = &mut self.module.functions[self.id.index()];
        let mut is_anchor = vec![false; function.inst_bound()];
        self.insertions.iter().for_each(|&(anchor, _)| is_anchor[anchor.index()] = true);
        let mut order = Vec::with_capacity(function.order.len() + self.insertions.len());
        for inst in function.insts() {
            if is_anchor[inst.index()] {
                let first = self.insertions.partition_point(|&(anchor, _)| anchor < inst);
                let in_front =
                    self.insertions[first..].iter().take_while(|&&(anchor, _)| anchor == inst);
                order.extend(in_front.map(|&(_, new)| new));
            }
            if !self.removals.contains(&inst) {
                order.push(inst);
            }
        }
        function.set_order(order);
        function.calls.retain(|call| !self.removals.contains(call));
        function.drop_use_orders(|_| true);
        function.edited = true;
    }
}

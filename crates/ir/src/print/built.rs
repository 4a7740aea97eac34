//! Prints the variables, declarations and functions that were built.

use std::io;

use super::Printer;
use crate::build::round;
use crate::symbol::{Declaration, Source};
use crate::text::escape;
use crate::types::Compound;
use crate::value::wrap;
use crate::{Extensions, Function, GlobalId, Initializer, Linkage, Type, Value, Variable};

fn linkage(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::External => "",
        Linkage::Internal => "internal ",
        Linkage::Private => "private ",
        Linkage::Weak => "weak ",
        Linkage::LinkOnceOdr => "linkonce_odr ",
    }
}

impl Printer<'_> {
    /// Prints everything that follows the source, with an empty line before the variables and
    /// before each function.
    pub(super) fn additions(&mut self) -> io::Result<()> {
        let module = self.module;
        let mut gap = if self.copied == 0 && module.settings.is_empty() { "" } else { "\n" };
        for (index, (symbol, variable)) in module.variables().enumerate() {
            self.put(if index == 0 { std::mem::replace(&mut gap, "\n") } else { "" })?;
            self.variable(symbol, variable)?;
        }
        for (index, global) in module.globals.iter().enumerate() {
            if let Declaration::Function(signature, Source::Declared) = &global.declaration {
                let symbol = GlobalId::new(index);
                let (types, extensions) = (signature.params.iter(), module.extensions_of(symbol));
                write!(self.out, "{}declare", std::mem::replace(&mut gap, "\n"))?;
                self.result_and_name(signature.result, &extensions, symbol)?;
                self.parameter_types(types.copied(), &extensions, signature.is_variadic)?;
                self.put("\n")?;
            }
        }
        for function in module.functions.iter().filter(|function| function.span.is_empty()) {
            self.put(std::mem::replace(&mut gap, "\n"))?;
            self.definitions(function)?;
            self.function(function)?;
            self.put("\n")?;
        }
        // Every LLVM version accepts merge behaviour 7 (max), which keeps the highest level among
        // linked modules.
        module.pic_node.map_or(Ok(()), |node| {
            write!(self.out, "{gap}!llvm.module.flags = !{{!{node}}}\n!{node} = !{{i32 7, !\"PIC Level\", i32 2}}\n")
        })
    }

    fn variable(&mut self, symbol: GlobalId, variable: &Variable) -> io::Result<()> {
        self.symbol("", symbol)?;
        let linkage =
            if variable.initializer.is_some() { linkage(variable.linkage) } else { "external " };
        write!(
            self.out,
            " = {linkage}{}{} ",
            if self.module[symbol].is_dso_local { "dso_local " } else { "" },
            if variable.is_constant { "constant" } else { "global" }
        )?;
        match &variable.initializer {
            Some(initializer) => self.initializer(variable.ty, initializer)?,
            None => self.ty(variable.ty)?,
        }
        self.align(variable.align)?;
        self.put("\n")
    }

    /// Prints a type and the initializer of that type.
    fn initializer(&mut self, ty: Type, initializer: &Initializer) -> io::Result<()> {
        self.ty(ty)?;
        match (initializer, ty) {
            (&Initializer::Int(value), Type::Int(bits)) => {
                write!(self.out, " {}", wrap(value, bits))
            }
            (&Initializer::Float(value), _) => {
                write!(self.out, " 0x{:016X}", round(value, ty).to_bits())
            }
            (&Initializer::Address(symbol, 0), _) => self.symbol(" ", symbol),
            (&Initializer::Address(symbol, offset), _) => {
                self.symbol(" getelementptr (i8, ptr ", symbol)?;
                write!(self.out, ", i64 {offset})")
            }
            (Initializer::Bytes(bytes), _) => write!(self.out, " c{}", escape(bytes)),
            (Initializer::Members(members), _) if !members.is_empty() => {
                let is_array = matches!(self.module.compound(ty), Some(Compound::Array { .. }));
                let (open, close) = if is_array { (" [", "]") } else { (" { ", " }") };
                for (index, member) in (0..).zip(members) {
                    self.put(if index == 0 { open } else { ", " })?;
                    self.initializer(
                        self.module.member_type(ty, index).unwrap_or_default(),
                        member,
                    )?;
                }
                self.put(close)
            }
            _ => self.put(" zeroinitializer"),
        }
    }

    fn result_and_name(
        &mut self,
        ty: Type,
        extensions: &Extensions,
        symbol: GlobalId,
    ) -> io::Result<()> {
        self.put(if self.module[symbol].is_dso_local { " dso_local" } else { "" })?;
        self.extension(extensions.result)?;
        self.put(" ")?;
        self.ty(ty)?;
        self.symbol(" ", symbol)
    }

    pub(super) fn function(&mut self, function: &Function) -> io::Result<()> {
        let extensions = self.module.extensions_of(function.symbol);
        self.put(format!("define {}", linkage(function.linkage)).trim_end())?;
        self.result_and_name(function.result, &extensions, function.symbol)?;
        let params = (0..).zip(function.params()).map(|(index, ty)| (ty, Value::Param(index)));
        self.arguments(function, params, &extensions)?;
        let attributes = function.attributes;
        self.put(if attributes.min_size { " minsize" } else { "" })?;
        self.put(if attributes.for_size { " optsize" } else { "" })?;
        for (key, value) in [("cpu", attributes.cpu), ("features", attributes.features)] {
            if !value.is_empty() {
                write!(self.out, " \"target-{key}\"={}", escape(self.module.text(value)))?;
            }
        }
        self.put(" {")?;
        for block in function.blocks() {
            write!(self.out, "\n{}:", self.module.name(function[block].name))?;
            for &inst in function.body(block) {
                self.put("\n  ")?;
                self.inst(function, inst)?;
            }
            if let Some(weights) = self.module.branch_weights(function, block) {
                self.put(", !prof !{!\"branch_weights\"")?;
                weights.iter().try_for_each(|weight| write!(self.out, ", i32 {weight}"))?;
                self.put("}")?;
            }
        }
        self.put("\n}")
    }
}

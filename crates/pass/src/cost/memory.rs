//! Prices address arithmetic, which is free where an addressing mode can do it.

use consthoist_ir::{self as ir, Addend, InstId};
use consthoist_target::{Address, Opcode, Price, Type};

use super::Context;
use crate::Site;

impl Context<'_> {
    /// The type that is loaded or stored, if the operand is the address of a load or store.
    pub(super) fn accessed_type(&self, site: Site) -> Option<Type> {
        match (self.function[site.inst].opcode, site.operand) {
            (ir::Opcode::Load, 0) => Some(self.machine_type(self.function[site.inst].ty)),
            (ir::Opcode::Store, 1) => {
                Some(self.machine_type(self.function.operands(site.inst)[0].ty))
            }
            _ => None,
        }
    }

    /// Splits a `getelementptr` into an [`Address`], which has one scaled index, and the price of
    /// the arithmetic for any other indices.
    fn address(&self, gep: InstId) -> (Address, Price) {
        let (mut address, mut rest) = (Address::default(), Price::FREE);
        for step in self.module.addends(self.function, gep) {
            match step {
                Addend::Offset(bytes) => address.offset = address.offset.wrapping_add(bytes),
                Addend::Scaled(_, scale) => {
                    let earlier = Address { scale: address.scale, offset: 0 };
                    rest += self.op(Opcode::Pointer(earlier), self.word());
                    address.scale = scale;
                }
                Addend::Unknown => rest += self.op(Opcode::Unknown, self.word()),
            }
        }
        (address, rest)
    }

    /// The price of a `getelementptr`, and whether its users' addressing modes do all of it.
    pub(super) fn pointer(&self, gep: InstId) -> (Price, bool) {
        let (address, rest) = self.address(gep);
        if !self.users.are_all(gep, |site| self.accessed_type(site).is_some()) {
            return (rest + self.op(Opcode::Pointer(address), self.word()), false);
        }
        let types = self.users.all(gep).iter().filter_map(|&site| self.accessed_type(site));
        let each = types.map(|ty| self.op(Opcode::Access(address), ty));
        let (modes, computed): (Vec<Price>, Vec<Price>) =
            each.partition(|price| price.cost().instructions == 0);
        // What has to be computed is computed once. Each user pays for its own longer encoding.
        let price = rest + modes.into_iter().chain(computed.into_iter().take(1)).sum::<Price>();
        let is_folded = price.cost().instructions == 0;
        (price, is_folded)
    }
}

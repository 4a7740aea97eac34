//! Generates random calls of the builder. Most are valid, and some are deliberately not.

use anyhow::Result;
use consthoist_ir::{
    BlockId, Builder, GlobalId, Initializer, InstId, Linkage, Module, Opcode, Predicate, Signature,
    Type, Value, Variable,
};
use fastrand::Rng;

/// The initial text of the module, so that built code also refers to parsed symbols.
const TEXT: &str = "@data = global i8 0
declare i32 @variadic(ptr, ...)
define internal fastcc i32 @fast(i32 signext %x) { ret i32 %x }
";
const NAMES: [&str; 8] = ["data", "variadic", "fast", "0", "a \"b\"\n", "é", "", "other"];
const LINKAGES: [Linkage; 5] =
    [Linkage::External, Linkage::Internal, Linkage::Private, Linkage::Weak, Linkage::LinkOnceOdr];

#[rustfmt::skip]
const OPCODES: &[Opcode] = {
    use Opcode::*;
    &[Add, UDiv, AShr, Xor, FAdd, FRem, Trunc, ZExt, SExt, FpTrunc, FpExt, FpToUi, SiToFp, PtrToInt, IntToPtr,
      BitCast, AddrSpaceCast, Load]
};

#[rustfmt::skip]
const PREDICATES: &[Predicate] = {
    use Predicate::*;
    &[Eq, Ugt, Ule, Sle, Oeq, Uno, True]
};

/// Tries to build a random function and a random variable, `attempts` times. The module holds those
/// that the builder accepted.
pub(super) fn module(seed: u64, attempts: usize) -> Result<Module> {
    let (mut module, mut rng) = (Module::parse(TEXT)?, Rng::with_seed(seed));
    let mut types = [1, 8, 32, 64, 100, 200].map(Type::Int).to_vec();
    types.extend([Type::F32, Type::F64, Type::Ptr, Type::Ptr]);
    for _ in 0..6 {
        let members: Vec<Type> = (0..rng.usize(..4)).map(|_| pick(&mut rng, &types)).collect();
        types.push(module.array_type(pick(&mut rng, &types), rng.u64(..3)));
        types.push(module.struct_type(&members));
    }
    if rng.bool() {
        module.set_position_independent()?;
    }
    types = types.repeat(8);
    types.extend([module.array_type(Type::Void, 1), Type::Void, Type::Label, Type::Int(0)]);
    for attempt in 0..attempts {
        let ty = pick(&mut rng, &types);
        let contents = rng.bool().then(|| initializer(&mut rng));
        let (linkage, is_constant, align) = (pick(&mut rng, &LINKAGES), rng.bool(), rng.u32(..5));
        let variable = Variable { linkage, is_constant, align, ..Variable::new(ty, contents) };
        _ = module.add_variable(&format!("v{}", rng.usize(..attempts)), variable);
        _ = module.set_dso_local(GlobalId::new(rng.usize(..4 * attempts)));

        let params = [Type::BOOL, Type::Ptr, pick(&mut rng, &types), pick(&mut rng, &types)];
        let b = module.build(&format!("f{attempt}"), &params, params[2]);
        let values = params.into_iter().zip((0..).map(Value::Param)).collect();
        let mut generator = Generator { b, rng: &mut rng, types: &types, values };
        (0..generator.rng.usize(1..4)).for_each(|_| generator.step());
        let result = generator.value(params[2]);
        generator.b.ret(result);
        _ = generator.b.finish();
    }
    Ok(module)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn initializer(rng: &mut Rng) -> Initializer {
    match rng.u8(..6) {
        0 => Initializer::Zero,
        1 => Initializer::Int(rng.i128(..) >> rng.u8(..128)),
        2 => Initializer::Float(f64::from_bits(rng.u64(..))),
        3 => Initializer::Address(GlobalId::new(rng.usize(..50)), rng.i64(-1..2)),
        4 => Initializer::Bytes(vec![rng.u8(..); rng.usize(..3)]),
        _ => Initializer::Members((0..rng.usize(..3)).map(|_| initializer(rng)).collect()),
    }
}

struct Generator<'m> {
    b: Builder<'m>,
    rng: &'m mut Rng,
    types: &'m [Type],
    /// The values built so far, each with its intended type, which an invalid call may not have
    /// given it.
    values: Vec<(Type, Value)>,
}

impl Generator<'_> {
    fn value(&mut self, ty: Type) -> Value {
        let known = self.values.iter().rfind(|known| known.0 == ty).map(|known| known.1);
        match (self.rng.u8(..30), ty) {
            (0, _) => pick(self.rng, &self.values).1,
            (1, _) => [InstId::new(self.rng.usize(..9)).into(), BlockId::new(1).into()]
                [self.rng.usize(..2)],
            (2, _) => self.b.poison(),
            (3, _) | (..15, Type::Ptr) => GlobalId::new(self.rng.usize(..50)).into(),
            (4, _) | (..15, Type::Float(_)) => self.b.float(f64::from_bits(self.rng.u64(..))),
            (5, _) => self.b.integer(self.rng.i128(..) >> self.rng.u8(..128)),
            (..15, Type::Int(bits)) => {
                self.b.integer(self.rng.i128(..) >> (128 - bits.clamp(1, 128)))
            }
            _ => known.unwrap_or_else(|| self.b.null()),
        }
    }

    fn step(&mut self) {
        let [ty, other] = [(); 2].map(|()| pick(self.rng, self.types));
        let [x, y, flag, address, count] =
            [ty, ty, Type::BOOL, Type::Ptr, Type::I64].map(|ty| self.value(ty));
        let (opcode, index) = (pick(self.rng, OPCODES), self.rng.u32(..3));
        let member = self.b.module().member_type(ty, index.into()).unwrap_or(other);
        let (inner, b) = (self.value(member), &mut self.b);
        let arguments = &[(Type::Ptr, address), (ty, x)][index as usize..];
        let made = match self.rng.u8(..20) {
            0 => (ty, b.binary(opcode, ty, x, y)),
            1 | 2 => (other, b.cast(opcode, ty, x, other)),
            3 => (Type::BOOL, b.compare(pick(self.rng, PREDICATES), ty, x, y)),
            4 => (ty, b.select(flag, ty, x, y)),
            5 => (ty, b.negate(ty, x)),
            6 => (member, b.extract(ty, x, index)),
            7 => (ty, b.insert(ty, x, inner, index)),
            8 => (Type::Ptr, [Builder::alloca, Builder::stack_slot][index as usize % 2](b, ty)),
            9 => (Type::Ptr, b.alloca_array(ty, count)),
            10 => (Type::Ptr, b.element(ty, address, count)),
            11 => (Type::Ptr, b.field(ty, address, index)),
            12 => (ty, b.load(ty, address)),
            13 => (Type::I32, b.call(pick(self.rng, &NAMES), Type::I32, arguments)),
            14 => {
                let signature =
                    [Signature::new, Signature::variadic][self.rng.usize(..2)](&[Type::Ptr], other);
                (other, b.call_indirect(address, &signature, arguments))
            }
            15 => {
                b.store(ty, x, address);
                b.volatile();
                return b.align(self.rng.u32(..5));
            }
            16 => {
                b.set_linkage(pick(self.rng, &LINKAGES));
                b.set_dso_local();
                b.set_cpu(
                    pick(self.rng, &NAMES),
                    pick(self.rng, &["", "+m,-c", "+\"", "m", "+m,"]),
                );
                (Type::Ptr, b.string(pick(self.rng, &NAMES)))
            }
            _ => return self.diamond(ty, [x, y], flag),
        };
        self.values.push(made);
    }

    /// Builds a branch or switch to two arms, and a phi where they meet.
    fn diamond(&mut self, ty: Type, inputs: [Value; 2], flag: Value) {
        let [left, right, join] = [(); 3].map(|()| self.b.block(pick(self.rng, &NAMES)));
        match self.rng.bool() {
            true => self.b.branch(flag, left, right),
            false => self.b.switch(ty, inputs[0], &[(1, left), (self.rng.i64(..), left)], right),
        }
        if self.rng.bool() {
            self.b.branch_weights(&vec![self.rng.u32(..); self.rng.usize(2..4)]);
        }
        let phi = self.b.phi(join, ty);
        for (arm, input) in [left, right].into_iter().zip(inputs) {
            self.b.switch_to(arm);
            if self.rng.u8(..4) == 0 {
                self.step();
            }
            self.b.jump(join);
            self.b.add_incoming(phi, input, arm);
        }
        self.b.switch_to(join);
        self.values.push((ty, phi));
    }
}

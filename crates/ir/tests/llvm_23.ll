; LLVM 23 has byte types, new spellings of floating-point literals, and settings for `module asm`.
target triple = "aarch64-unknown-linux-gnu"

module asm(target_features: "+neon", target_cpu: "generic")
    ".text"
    "nop"

@limits = global [4 x float] [float +inf, float -qnan, float +snan(0x1), float f0xDF000000]
@byte = global b8 7
@nan = global double -nan(0x77), align 8

declare double @use(double, float, b64)

define void @spellings(ptr %p, double %x, <2 x float> %v) denormal_fpenv(preservesign) {
  %low = fcmp ogt double %x, f0xC3E0000000000000
  %y = select i1 %low, double +inf, double +nan(0x3)
  %z = call double @use(double noundef -inf, float noundef f0x3F800001, b64 81985529216486895)
  %w = fadd <2 x float> %v, <float +snan(0x1), float 0x1.8p+3>
  %old = atomicrmw elementwise fadd ptr %p, <2 x float> splat (float +qnan) monotonic, align 8
  %bytes = load <2 x b32>, ptr %p
  store <2 x b32> splat (b32 1), ptr %p
  %word = bitcast <2 x b32> %bytes to i64
  %a = xor i64 %word, 81985529216486895
  %b = mul i64 %a, 81985529216486895
  store i64 %b, ptr %p
  ret void
}

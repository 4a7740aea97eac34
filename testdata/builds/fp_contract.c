// clang-22 --target=aarch64-linux-gnu -O2 -ffp-contract=fast
// Both functions are one fmadd, as they are without the launcher. A separate fmul rounds differently.
// shrinks
// has: fmadd
// lacks: fmul
float plain(float a, float b, float c) { float t = a * b; return t + c; }
float pragma(float a, float b, float c) {
#pragma clang fp contract(off)
    float t = a * b; return t + c;
}
void take(long, long, long);
void keys(void) { take(0x6c3f9a1d52e7b481, ~0x6c3f9a1d52e7b481, -0x6c3f9a1d52e7b481); }

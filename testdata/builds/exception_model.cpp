// clang-14 -O2 -fsjlj-exceptions
// The object calls _Unwind_SjLj_Register, as it does without the launcher.
// has: _Unwind_SjLj_Register
void may_throw();
int guard() { try { may_throw(); } catch (int e) { return e; } return 0; }

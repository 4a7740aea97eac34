// clang-22 --target=thumbv6m-none-eabi -Os -w -mthread-model single
// The add is inline, so the object links alone. It must not call __atomic_fetch_add_4.
// lacks: __atomic_fetch_add_4
int counter;
int _start(void) { return __atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST); }

// Constants on both sides of a suspension. The two types that the compiler needs are defined here.
#include "runtime/runtime.h"

constexpr u64 KEY = 0x369dea0f31a53f85;

namespace std {
template <class Result, class...> struct coroutine_traits {
    using promise_type = typename Result::Promise;
};

template <class Promise = void> struct coroutine_handle {
    void *frame;
    static coroutine_handle from_address(void *frame) noexcept { return {frame}; }
};
} // namespace std

struct Pause {
    bool await_ready() noexcept { return false; }
    template <class Handle> void await_suspend(Handle) noexcept {}
    void await_resume() noexcept {}
};

struct Numbers {
    void *frame;

    struct Promise {
        Numbers get_return_object() { return {__builtin_coro_promise(this, alignof(Promise), true)}; }
        Pause initial_suspend() { return {}; }
        Pause final_suspend() noexcept { return {}; }
        Pause yield_value(u64 value) { return report(value), Pause{}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

NOINLINE static Numbers scramble(u64 x) {
    for (u64 turn = 0; turn < opaque(6); turn++) {
        co_yield x = (x ^ KEY) * (KEY + 8);
        if (x > KEY + 16)
            co_yield (x + KEY) ^ (KEY + 24);
    }
}

void run() {
    void *frame = scramble(opaque(1)).frame;
    while (!__builtin_coro_done(frame))
        __builtin_coro_resume(frame);
    __builtin_coro_destroy(frame);
}

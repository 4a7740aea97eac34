#include "ledger.h"

#include "seal.h"

namespace {

/* The most that an account may hold or owe. */
constexpr std::int64_t limit = 999'999'999'999'999;

/* Puts a value back unless it is told that all went well. */
struct Undo {
    std::int64_t &place;
    std::int64_t old = place;
    bool is_needed = true;
    ~Undo() {
        if (is_needed)
            place = old;
    }
};

} // namespace

void Ledger::post(Entry entry) {
    Undo undo{balance_};
    switch (entry.kind) {
    case Kind::Deposit:
        if ((balance_ += entry.amount) > limit)
            throw Refused{balance_ - limit};
        break;
    case Kind::Withdrawal:
        if ((balance_ -= entry.amount) < -limit)
            throw Refused{-limit - balance_};
        break;
    case Kind::Interest:
        balance_ += balance_ / 10'000 * entry.amount;
        if (balance_ > limit || balance_ < -limit)
            throw std::overflow_error("the interest is too high");
        break;
    case Kind::Fee:
        balance_ -= entry.amount;
    }
    seals_.push_back(seal(seals_.back(), static_cast<unsigned>(entry.kind), entry.amount));
    undo.is_needed = false;
}

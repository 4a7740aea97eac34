#pragma once
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

enum class Kind { Deposit, Withdrawal, Interest, Fee };

struct Entry {
    Kind kind;
    std::int64_t amount;
};

struct SyntaxError : std::runtime_error {
    using runtime_error::runtime_error;
};

struct Refused {
    std::int64_t excess;
};

Entry parse_entry(const std::string &line);

class Ledger {
public:
    /* Leaves the ledger as it was if it throws. */
    void post(Entry entry);
    std::int64_t balance() const { return balance_; }
    std::uint64_t last_seal() const { return seals_.back(); }

private:
    std::int64_t balance_ = 0;
    std::vector<std::uint64_t> seals_{1};
};

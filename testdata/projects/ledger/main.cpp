#include <cinttypes>
#include <cstdio>
#include <iterator>

#include "config.h"
#include "ledger.h"

static const char *const lines[] = {
    "deposit 700000000000000", "fee 250",  "deposit 400000000000000",   "interest 125",
    "borrow 5",                "fee many", "withdraw 1900000000000000", "interest 90000",
    "withdraw 300000000000000",
};

int main() {
    Ledger ledger;
    for (unsigned round = 0; round < ROUNDS; round++) {
        try {
            ledger.post(parse_entry(lines[round % std::size(lines)]));
        } catch (const Refused &refused) {
            std::printf("refused by %" PRId64 "\n", refused.excess);
        } catch (const std::exception &error) {
            std::printf("%s\n", error.what());
        }
        std::printf("%" PRId64 " %016" PRIx64 "\n", ledger.balance(), ledger.last_seal());
    }
}

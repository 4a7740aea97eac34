#include "ledger.h"

static Kind parse_kind(const std::string &word) {
    if (word == "deposit")
        return Kind::Deposit;
    if (word == "withdraw")
        return Kind::Withdrawal;
    if (word == "interest")
        return Kind::Interest;
    if (word == "fee")
        return Kind::Fee;
    throw SyntaxError("no such entry: " + word);
}

Entry parse_entry(const std::string &line) {
    std::size_t gap = line.find(' ');
    Kind kind = parse_kind(line.substr(0, gap));
    try {
        return {kind, std::stoll(line.substr(gap + 1))};
    } catch (const std::logic_error &) {
        throw SyntaxError("no amount: " + line);
    }
}

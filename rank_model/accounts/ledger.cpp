#include "rank_model/accounts/ledger.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <utility>

namespace vtime {

void Ledger::enter_category(std::string_view name) {
    book_usage();
    category_ = nullptr;
    if (name.empty()) {
        return;
    }
    std::vector<Account::Category>& categories = account_.categories;
    const auto known = std::find_if(categories.begin(), categories.end(),
                                    [name](const auto& each) { return name == each.name.data(); });
    if (known != categories.end()) {
        category_ = &*known;
        return;
    }
    if (name.size() > Account::longest_name || categories.size() == Account::most_categories) {
        throw InputError{fmt::format("category {}: a rank may have {} categories, with names of "
                                     "up to {} bytes",
                                     in_quotes(name), Account::most_categories,
                                     Account::longest_name)};
    }
    category_ = &categories.emplace_back();
    name.copy(category_->name.data(), name.size());
}

void Ledger::set_accounting(bool on) {
    book_usage();
    accounting_ = on;
}

// A live run does not know the calls. The depth of the stack tells most call sites apart for free.
void Ledger::note_live_burst(Duration on_cpu) {
    const Usage& usage = timeline_.usage();
    const ByteCount sent = usage.bytes - std::exchange(bytes_at_burst_, usage.bytes);
    const std::uint64_t collectives =
        usage.collective_calls - std::exchange(collectives_at_burst_, usage.collective_calls);
    const auto depth = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    stall_watch().note_call(depth << 16U ^ collectives << 8U ^ std::bit_width(sent));
    stall_watch().note_burst(on_cpu, usage.collective_calls);
}

const Account& Ledger::book() {
    book_usage();
    if (stall_watch_) {
        account_.suspects = stall_watch_->suspects();
    }
    return account_;
}

const Account& Ledger::book_usage() {
    if (accounting_) {
        account_.total.add_change(booked_, timeline_.usage());
        if (category_ != nullptr) {
            category_->usage.add_change(booked_, timeline_.usage());
        }
    }
    booked_ = timeline_.usage();
    account_.finish = timeline_.now();
    return account_;
}

} // namespace vtime

#include "timewarp/ledger.hpp"

#include "platform_models/input_error.hpp"
#include "platform_models/spelling.hpp"

#include <fmt/core.h>

namespace vtime {

void Ledger::enter_category(std::string_view name) {
    book();
    category_ = nullptr;
    if (name.empty()) {
        return;
    }
    auto* const end = account_.categories.begin() + account_.category_count;
    category_ = std::find_if(account_.categories.begin(), end,
                             [name](const auto& known) { return name == known.name.data(); });
    if (category_ != end) {
        return;
    }
    if (name.size() > RankAccount::longest_name ||
        account_.category_count == RankAccount::most_categories) {
        throw InputError{fmt::format("category {}: a rank may have {} categories, with names of "
                                     "up to {} bytes",
                                     in_quotes(name), RankAccount::most_categories,
                                     RankAccount::longest_name)};
    }
    name.copy(category_->name.data(), name.size());
    ++account_.category_count;
}

void Ledger::set_accounting(bool on) {
    book();
    accounting_ = on;
}

void Ledger::book() {
    if (accounting_) {
        account_.total.add_change(booked_, timeline_.usage());
        if (category_ != nullptr) {
            category_->usage.add_change(booked_, timeline_.usage());
        }
    }
    booked_ = timeline_.usage();
    account_.finish = timeline_.now();
}

} // namespace vtime

#include "rank_model/accounts/ledger.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/core.h>

namespace vtime {

void Ledger::enter_category(std::string_view name) {
    book();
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
    book();
    accounting_ = on;
}

const Account& Ledger::book() {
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

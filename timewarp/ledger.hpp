// Divides a rank's usage among the application's categories, and leaves out what it has excluded.
#pragma once

#include "timewarp/timeline.hpp"

#include <array>
#include <span>
#include <string_view>

namespace vtime {

// Plain data, so that it can lie in shared memory.
struct RankAccount {
    static constexpr std::size_t most_categories = 128;
    static constexpr std::size_t longest_name = 63;

    struct Category {
        std::array<char, longest_name + 1> name{};
        Usage usage;
    };

    Instant finish;
    Usage total;
    std::size_t category_count = 0;
    std::array<Category, most_categories> categories;

    [[nodiscard]] std::span<const Category> used_categories() const {
        return {categories.data(), category_count};
    }
};

class Ledger {
public:
    // Both must outlive the ledger.
    Ledger(const Timeline& timeline, RankAccount& account)
        : timeline_{timeline}, account_{account} {}

    // An empty name ends the category. Throws InputError past the limits.
    void enter_category(std::string_view name);
    void set_accounting(bool on);

    // Brings the account up to date.
    void book();

private:
    const Timeline& timeline_;
    RankAccount& account_;
    Usage booked_;
    RankAccount::Category* category_ = nullptr;
    bool accounting_ = true;
};

} // namespace vtime

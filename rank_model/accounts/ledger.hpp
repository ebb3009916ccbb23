// Divides a rank's usage among the application's categories, and leaves out what it has excluded.
#pragma once

#include "rank_model/accounts/stall_watch.hpp"
#include "rank_model/timeline.hpp"
#include "support/lazy.hpp"

#include <array>
#include <string_view>
#include <vector>

namespace vtime {

struct Account {
    static constexpr std::size_t most_categories = 128;
    static constexpr std::size_t longest_name = 63;

    struct Category {
        std::array<char, longest_name + 1> name{};
        Usage usage;
    };

    Instant finish;
    Usage total;
    std::vector<Category> categories;
    std::vector<SuspectBurst> suspects{};
};

// Plain data, so that it can lie in shared memory.
class PackedAccount {
public:
    PackedAccount() = default;
    explicit PackedAccount(const Account& account)
        : finish_{account.finish}, total_{account.total}, count_{account.categories.size()},
          suspect_count_{account.suspects.size()} {
        std::ranges::copy(account.suspects, suspects_.begin());
        std::copy(account.categories.begin(), account.categories.end(), categories_.begin());
    }

    [[nodiscard]] Account unpacked() const {
        return {finish_,
                total_,
                {categories_.begin(), categories_.begin() + count_},
                {suspects_.begin(), suspects_.begin() + suspect_count_}};
    }

private:
    Instant finish_;
    Usage total_;
    std::size_t count_ = 0;
    std::size_t suspect_count_ = 0;
    std::array<SuspectBurst, StallWatch::most_suspects> suspects_;
    std::array<Account::Category, Account::most_categories> categories_;
};

class Ledger {
public:
    // `timeline` must outlive the ledger.
    explicit Ledger(const Timeline& timeline) : timeline_{timeline} {}

    // An empty name ends the category. Throws InputError past the limits.
    void enter_category(std::string_view name);
    void set_accounting(bool on);

    // A live run tells of each measured burst. A replay knows the calls, and tells the watch
    // itself.
    void note_live_burst(Duration on_cpu);
    StallWatch& stall_watch() { return stall_watch_.made(); }

    // Both bring the account up to date, but the second leaves its suspects as they are.
    const Account& book();
    const Account& book_usage();

private:
    const Timeline& timeline_;
    Account account_;
    Usage booked_;
    Lazy<StallWatch> stall_watch_;
    ByteCount bytes_at_burst_ = 0;
    std::uint64_t collectives_at_burst_ = 0;
    Account::Category* category_ = nullptr;
    bool accounting_ = true;
};

} // namespace vtime

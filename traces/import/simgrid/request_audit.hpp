// Follows one rank's requests, to tell which of its tests succeeded: the trace does not say.
//
// A test failed if its request is tested or waited for again. When another request of the same name
// starts, the last test is presumed to have succeeded, until a later line needs that request.
#pragma once

#include "traces/import/simgrid/calls.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace vtime::simgrid {

class RequestAudit {
public:
    explicit RequestAudit(bool has_tests) : has_tests_{has_tests} {}

    void start(const RequestKey& key) {
        settle_test_of_all();
        ++open_;
        if (has_tests_) {
            Requests& named = by_key_[key];
            presume_success(named);
            ++named.open;
        }
    }

    void test(const RequestKey& key) {
        if (Requests* const named = needed(key)) {
            named->last_test = succeeds_.size();
        }
        succeeds_.push_back(false);
    }

    void test_all() {
        test_of_all_ = succeeds_.size();
        succeeds_.push_back(false);
    }

    void wait(const RequestKey& key) {
        Requests* const named = has_tests_ ? needed(key) : nullptr;
        if (named != nullptr && --named->open == 0 && named->presumed.empty()) {
            by_key_.erase(key);
        }
        wait_any();
    }

    void wait_any() {
        test_of_all_.reset();
        open_ -= open_ > 0 ? 1 : 0;
    }

    // Returns whether it names fewer requests than it will wait for.
    bool wait_all(std::optional<std::uint64_t> count) {
        if (count && *count < open_ + presumed_) {
            presume_until_open(*count);
        } else {
            for (auto& [key, named] : by_key_) {
                while (revoke(named)) {
                }
            }
        }
        const bool is_partial = count && *count < open_;
        close_all();
        return is_partial;
    }

    // Returns the number of requests that nothing waits for.
    std::uint64_t finish() {
        settle_test_of_all();
        presume_until_open(0);
        return open_;
    }

    // For each test and testall, in order.
    std::vector<bool> take_outcomes() { return std::move(succeeds_); }

private:
    struct Requests {
        std::uint64_t open = 0;
        std::optional<std::size_t> last_test;
        std::vector<std::size_t> presumed; // the latest tests only, so that memory stays flat
    };

    // Null if there is none.
    Requests* needed(const RequestKey& key) {
        test_of_all_.reset();
        const auto found = by_key_.find(key);
        if (found == by_key_.end() || (found->second.open == 0 && !revoke(found->second))) {
            return nullptr;
        }
        found->second.last_test.reset();
        return &found->second;
    }

    void presume_success(Requests& named) {
        constexpr std::ptrdiff_t kept = 4096;
        if (!named.last_test) {
            return;
        }
        if (std::ssize(named.presumed) == 2 * kept) {
            named.presumed.erase(named.presumed.begin(), named.presumed.begin() + kept);
        }
        succeeds_[*named.last_test] = true;
        named.presumed.push_back(*std::exchange(named.last_test, std::nullopt));
        --named.open;
        open_ -= open_ > 0 ? 1 : 0;
        ++presumed_;
    }

    // The tests that lie furthest back go first.
    void presume_until_open(std::uint64_t count) {
        std::map<std::size_t, Requests*> tested;
        for (auto& [key, named] : by_key_) {
            if (named.last_test) {
                tested[*named.last_test] = &named;
            }
        }
        for (auto next = tested.begin(); next != tested.end() && open_ > count; ++next) {
            presume_success(*next->second);
        }
    }

    bool revoke(Requests& named) {
        if (named.presumed.empty()) {
            return false;
        }
        succeeds_[named.presumed.back()] = false;
        named.presumed.pop_back();
        ++named.open;
        ++open_;
        --presumed_;
        return true;
    }

    void settle_test_of_all() {
        if (test_of_all_) {
            succeeds_[*test_of_all_] = true;
            close_all();
        }
    }

    void close_all() {
        test_of_all_.reset();
        by_key_.clear();
        open_ = presumed_ = 0;
    }

    bool has_tests_;
    std::uint64_t open_ = 0;
    std::uint64_t presumed_ = 0;
    std::optional<std::size_t> test_of_all_;
    std::map<RequestKey, Requests> by_key_;
    std::vector<bool> succeeds_;
};

} // namespace vtime::simgrid

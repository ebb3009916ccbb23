#include "analysis/sweep/workers.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace vtime {
namespace {

void throw_any_failure(const ResultFolder& folder) {
    if (const std::optional<std::string> failure = folder.failure()) {
        throw InputError{*failure};
    }
}

// Until `take_if_done` has returned true for each of `missing`.
void wait_for_others(const Workers& workers, std::vector<std::size_t> missing,
                     std::string_view stage, const std::function<bool(std::size_t)>& take_if_done) {
    using namespace std::chrono_literals;
    const auto count = static_cast<double>(missing.size());
    for (std::chrono::microseconds pause = 2ms;; pause = std::min(pause * 9 / 8, 1'000'000us)) {
        std::erase_if(missing, take_if_done);
        if (missing.empty()) {
            return;
        }
        throw_any_failure(*workers.folder);
        if (workers.keep_others_running) {
            workers.keep_others_running();
        }
        if (workers.show) {
            workers.show(1 - static_cast<double>(missing.size()) / count, stage);
        }
        std::this_thread::sleep_for(pause);
    }
}

} // namespace

void Workers::run(std::size_t count, std::string_view stage,
                  const std::function<void(std::size_t, const PartDone&)>& task) const {
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::exception_ptr failure;
    double done = 0;
    const auto perform = [&](std::size_t index) {
        const PartDone advance = [&, told = 0.0](double part) mutable {
            const std::scoped_lock lock{mutex};
            if (failure) {
                throw std::runtime_error{"another task has failed"};
            }
            done += part - std::exchange(told, part);
            if (show) {
                show(done / static_cast<double>(count), stage);
            }
        };
        advance(0);
        task(index, advance);
        advance(1);
    };
    const auto work = [&] {
        try {
            for (std::size_t index = next++; index < count; index = next++) {
                perform(index);
            }
        } catch (...) {
            const std::scoped_lock lock{mutex};
            failure = failure ? failure : std::current_exception();
        }
    };
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min(threads, count)) {
        others.emplace_back(work);
    }
    work();
    others.clear();
    if (failure) {
        std::rethrow_exception(failure);
    }
}

void Workers::share(std::size_t count, std::string_view stage,
                    const std::function<std::string(std::size_t, const PartDone&)>& task,
                    const std::function<void(std::size_t, std::string_view)>& take) const {
    const std::size_t first = std::exchange(shared_tasks, shared_tasks + count);
    const auto take_if_done = [&](std::size_t index) {
        const std::optional<std::string> result = folder->find(first + index);
        try {
            if (result) {
                take(index, *result);
            }
        } catch (const std::out_of_range&) {
            throw InputError{fmt::format("a result in {} is damaged. Remove that folder",
                                         in_quotes(folder->path().string()))};
        }
        return result.has_value();
    };
    std::mutex mutex;
    std::vector<std::size_t> missing;
    run(count, stage, [&](std::size_t index, const PartDone& progress) {
        if (folder == nullptr) {
            return take(index, task(index, progress));
        }
        if (take_if_done(index)) {
            return;
        }
        if (keep_others_running || !folder->claim(first + index)) {
            const std::scoped_lock lock{mutex};
            return missing.push_back(index);
        }
        throw_any_failure(*folder);
        const std::string result = task(index, progress);
        folder->keep(first + index, result);
        take(index, result);
    });
    wait_for_others(*this, std::move(missing), stage, take_if_done);
}

} // namespace vtime

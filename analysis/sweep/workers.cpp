#include "analysis/sweep/workers.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace vtime {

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

} // namespace vtime

#include "replay/observer_thread.hpp"

#include <algorithm>
#include <utility>

namespace vtime::replaying {
namespace {

// Large enough that waking the thread costs little, and small enough to stay in the caches.
constexpr std::size_t batch_bytes = std::size_t{1} << 17U;
constexpr std::size_t most_full_batches = 32;

constexpr std::size_t padded(std::size_t bytes) {
    return (bytes + alignof(void*) - 1) / alignof(void*) * alignof(void*);
}

template <class Value> void put(std::byte*& out, const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value> && alignof(Value) <= alignof(void*));
    ::new (out) Value(value);
    out += padded(sizeof(Value));
}

template <class Item> void put_list(std::byte*& out, std::span<const Item> list) {
    put(out, list.size());
    std::uninitialized_copy(list.begin(), list.end(), reinterpret_cast<Item*>(out));
    out += padded(list.size_bytes());
}

template <class Value> const Value& take(const std::byte*& in) {
    return *reinterpret_cast<const Value*>(std::exchange(in, in + padded(sizeof(Value))));
}

template <class Item> std::span<const Item> take_list(const std::byte*& in) {
    const std::size_t size = take<std::size_t>(in);
    return {reinterpret_cast<const Item*>(std::exchange(in, in + padded(size * sizeof(Item)))),
            size};
}

} // namespace

ObserverThread::ObserverThread(ReplayObserver& observer)
    : observer_{observer}, follows_rates_{observer.follows_rates()},
      accepts_late_receives_{observer.accepts_late_receives()}, open_(batch_bytes) {}

ObserverThread::~ObserverThread() {
    join();
}

template <class Call, class... Items>
[[gnu::always_inline]] inline void ObserverThread::put_off(Call call,
                                                           std::span<const Items>... lists) {
    const Apply read_and_call = [](ReplayObserver& observer, const std::byte* in) {
        const Call& stored = take<Call>(in);
        // Braces, so that the lists are taken in order.
        std::apply([&](auto... copies) { stored(observer, copies...); },
                   std::tuple<std::span<const Items>...>{take_list<Items>(in)...});
        return in;
    };
    const std::size_t bytes = ((sizeof(Apply) + padded(sizeof(Call))) + ... +
                               (sizeof(std::size_t) + padded(lists.size_bytes())));
    if (used_ + bytes > open_.size()) [[unlikely]] {
        hand_over(bytes);
    }
    std::byte* out = open_.data() + std::exchange(used_, used_ + bytes);
    // The other core has read these lines last.
    __builtin_prefetch(out + 512, 1);
    put(out, read_and_call);
    put(out, call);
    (put_list(out, lists), ...);
}

[[gnu::noinline]] void ObserverThread::hand_over(std::size_t bytes_needed) {
    if (!thread_.joinable()) {
        thread_ = std::thread{[this] { work(); }};
    }
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return full_.size() < most_full_batches || failure_; });
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    full_.emplace_back(std::exchange(open_, {}), std::exchange(used_, 0));
    if (!spare_.empty()) {
        open_ = std::move(spare_.back());
        spare_.pop_back();
    }
    lock.unlock();
    changed_.notify_all();
    open_.resize(std::max(batch_bytes, bytes_needed));
}

void ObserverThread::apply(std::span<const std::byte> calls) {
    for (const std::byte* in = calls.data(); in != calls.data() + calls.size();) {
        const Apply call = take<Apply>(in);
        in = call(observer_, in);
    }
}

void ObserverThread::work() {
    std::unique_lock lock{mutex_};
    for (;;) {
        changed_.wait(lock, [this] { return !full_.empty() || is_ending_; });
        if (full_.empty()) {
            return;
        }
        auto [batch, used] = std::move(full_.front());
        full_.pop_front();
        lock.unlock();
        changed_.notify_all();
        try {
            apply({batch.data(), used});
            lock.lock();
            spare_.push_back(std::move(batch));
        } catch (...) {
            if (!lock.owns_lock()) {
                lock.lock();
            }
            failure_ = std::current_exception();
            changed_.notify_all();
            return;
        }
    }
}

void ObserverThread::join() {
    if (thread_.joinable()) {
        {
            const std::scoped_lock lock{mutex_};
            is_ending_ = true;
        }
        changed_.notify_all();
        thread_.join();
    }
}

void ObserverThread::stop() {
    join();
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    apply({open_.data(), std::exchange(used_, 0)});
    observer_.stop();
}

void ObserverThread::spent(Rank rank, const Span& span) {
    put_off([=](ReplayObserver& observer) { observer.spent(rank, span); });
}

void ObserverThread::end_waits(Rank rank, bool are_for_epoch) {
    put_off([=](ReplayObserver& observer) { observer.end_waits(rank, are_for_epoch); });
}

void ObserverThread::enter_category(Rank rank, std::string_view name) {
    put_off(
        [=](ReplayObserver& observer, std::span<const char> copy) {
            observer.enter_category(rank, {copy.data(), copy.size()});
        },
        std::span<const char>{name});
}

void ObserverThread::enter_step(Rank rank, std::size_t step, std::size_t repeats) {
    put_off([=](ReplayObserver& observer) { observer.enter_step(rank, step, repeats); });
}

void ObserverThread::posted(Rank rank, const Post& post) {
    put_off([=](ReplayObserver& observer) { observer.posted(rank, post); });
}

void ObserverThread::completed(Rank rank, const notice::Completed& completed) {
    put_off([=](ReplayObserver& observer) { observer.completed(rank, completed); });
}

void ObserverThread::released(Rank rank, Instant at, RequestId request) {
    put_off([=](ReplayObserver& observer) { observer.released(rank, at, request); });
}

void ObserverThread::reached(Instant horizon) {
    put_off([=](ReplayObserver& observer) { observer.reached(horizon); });
}

void ObserverThread::sent(const Message& message) {
    put_off([=](ReplayObserver& observer) { observer.sent(message); });
}

void ObserverThread::matched_by(const Message& message, RequestId request) {
    put_off([=](ReplayObserver& observer) { observer.matched_by(message, request); });
}

void ObserverThread::progressed(const Message& message, Rank rank, Instant at) {
    put_off([=](ReplayObserver& observer) { observer.progressed(message, rank, at); });
}

void ObserverThread::transferred(const Message& message, MessagePhase phase,
                                 const FlowInterval& interval) {
    put_off(
        [=](ReplayObserver& observer, std::span<const LinkShare> links) {
            FlowInterval copy = interval;
            copy.links = links;
            observer.transferred(message, phase, copy);
        },
        interval.links);
}

void ObserverThread::departed(const Message& message, MessagePhase phase, Instant departure,
                              Instant arrival) {
    put_off(
        [=](ReplayObserver& observer) { observer.departed(message, phase, departure, arrival); });
}

void ObserverThread::barrier_filled(const post::Barrier& barrier, std::span<const Rank> members,
                                    std::span<const RequestId> requests, Duration transfer) {
    put_off(
        [=](ReplayObserver& observer, std::span<const Rank> all, std::span<const RequestId> ids) {
            observer.barrier_filled(barrier, all, ids, transfer);
        },
        members, requests);
}

} // namespace vtime::replaying

// A piece of a rank's work that may have to wait for the engine, as a C++ coroutine.
//
// In a replay many ranks share one thread, so a task that waits is suspended. In a live run the
// host blocks instead, so every task is complete by the time that its call returns.
#pragma once

#include "support/prefetch.hpp"

#include <array>
#include <coroutine>
#include <memory>
#include <stdexcept>
#include <utility>

namespace vtime {

// Every wait makes a frame, and malloc would cost as much as the wait.
class FrameStore {
public:
    static void* take(std::size_t bytes) {
        Spare*& first = spare_.at(bytes / step);
        return first != nullptr ? std::exchange(first, first->next) : allocate(bytes);
    }
    // A thread may be given more than it takes, so its lists have a limit.
    static void give_back(void* frame, std::size_t bytes) {
        constexpr std::size_t most_spare = 4096;
        Spare*& first = spare_.at(bytes / step);
        if (const std::size_t behind = first != nullptr ? first->behind + 1 : 0;
            behind < most_spare) {
            first = ::new (frame) Spare{first, behind};
        } else {
            ::operator delete(frame);
        }
    }

private:
    struct Spare {
        Spare* next;
        std::size_t behind;
    };
    // The lists outlive this, since a program may call MPI from an exit handler.
    struct FreeAtExit {
        ~FreeAtExit() {
            for (Spare*& first : spare_) {
                while (first != nullptr) {
                    ::operator delete(std::exchange(first, first->next));
                }
            }
        }
    };

    static void* allocate(std::size_t bytes) {
        thread_local const FreeAtExit frees;
        return ::operator new((bytes / step + 1) * step);
    }

    static constexpr std::size_t step = 64;
    static inline thread_local std::array<Spare*, 128> spare_{};
};

// It runs from the call on, so one that never waits never suspends its caller.
class [[nodiscard]] Task {
public:
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;

    struct ReturnToCaller : std::suspend_always {
        static std::coroutine_handle<> await_suspend(Handle done) noexcept {
            return done.promise().caller;
        }
    };

    // NOLINTBEGIN(readability-convert-member-functions-to-static): called through the promise
    struct promise_type {
        std::coroutine_handle<> caller = std::noop_coroutine();
        std::exception_ptr error;

        static void* operator new(std::size_t bytes) { return FrameStore::take(bytes); }
        static void operator delete(void* frame, std::size_t bytes) {
            FrameStore::give_back(frame, bytes);
        }

        Task get_return_object() { return Task{Handle::from_promise(*this)}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        ReturnToCaller final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { error = std::current_exception(); }
    };
    // NOLINTEND(readability-convert-member-functions-to-static)

    // One that is done already.
    Task() = default;
    // One that needs no frame: it puts whoever awaits it in `waiter`, to be resumed from there.
    explicit Task(std::coroutine_handle<>& waiter) : waiter_{&waiter} {}
    Task(Task&& other) noexcept
        : handle_{std::exchange(other.handle_, {})}, waiter_{other.waiter_} {}
    Task& operator=(Task&& other) noexcept {
        std::swap(handle_, other.handle_);
        std::swap(waiter_, other.waiter_);
        return *this;
    }
    ~Task() {
        if (handle_) {
            handle_.destroy();
        }
    }

    void prefetch_frame() const { prefetch_lines(handle_.address(), 4); }

    [[nodiscard]] bool await_ready() const { return handle_ ? handle_.done() : waiter_ == nullptr; }
    void await_suspend(std::coroutine_handle<> caller) const {
        (handle_ ? handle_.promise().caller : *waiter_) = caller;
    }
    void await_resume() const {
        if (handle_ && handle_.promise().error) {
            std::rethrow_exception(handle_.promise().error);
        }
    }

private:
    explicit Task(Handle handle) : handle_{handle} {}

    Handle handle_;
    std::coroutine_handle<>* waiter_ = nullptr;
};

// For a host that blocks. Throws what the task has thrown.
inline void run_to_end(const Task& task) {
    if (!task.await_ready()) {
        throw std::logic_error{"internal error: a rank was suspended where it must block"};
    }
    task.await_resume();
}

} // namespace vtime

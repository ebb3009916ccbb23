// A piece of a replayed rank's work, which may have to wait for the engine.
#pragma once

#include <array>
#include <coroutine>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

namespace vtime::replaying {

// Every wait makes a frame, and malloc would cost as much as the wait.
class FrameStore {
public:
    FrameStore() = default;
    FrameStore(const FrameStore&) = delete;
    FrameStore& operator=(const FrameStore&) = delete;
    ~FrameStore() {
        for (const std::vector<void*>& frames : spare_) {
            for (void* const frame : frames) {
                ::operator delete(frame);
            }
        }
    }

    static FrameStore& of_this_thread() {
        thread_local FrameStore store;
        return store;
    }

    void* take(std::size_t bytes) {
        std::vector<void*>& frames = spare_.at(bytes / step);
        if (frames.empty()) {
            return ::operator new((bytes / step + 1) * step);
        }
        void* const frame = frames.back();
        frames.pop_back();
        return frame;
    }
    void give_back(void* frame, std::size_t bytes) { spare_.at(bytes / step).push_back(frame); }

private:
    static constexpr std::size_t step = 64;
    std::array<std::vector<void*>, 128> spare_;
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

        static void* operator new(std::size_t bytes) {
            return FrameStore::of_this_thread().take(bytes);
        }
        static void operator delete(void* frame, std::size_t bytes) {
            FrameStore::of_this_thread().give_back(frame, bytes);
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
    Task(Task&& other) noexcept : handle_{std::exchange(other.handle_, {})} {}
    Task& operator=(Task&& other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Task() {
        if (handle_) {
            handle_.destroy();
        }
    }

    [[nodiscard]] bool await_ready() const { return !handle_ || handle_.done(); }
    void await_suspend(std::coroutine_handle<> caller) const { handle_.promise().caller = caller; }
    void await_resume() const {
        if (handle_ && handle_.promise().error) {
            std::rethrow_exception(handle_.promise().error);
        }
    }

private:
    explicit Task(Handle handle) : handle_{handle} {}

    Handle handle_;
};

} // namespace vtime::replaying

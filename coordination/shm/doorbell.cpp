#include "coordination/shm/doorbell.hpp"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace vtime {

void Doorbell::ring() {
    if (state_.exchange(State::rung) == State::sleeping) {
        syscall(SYS_futex, &state_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
    }
}

void Doorbell::ring_through(int pipe) {
    if (state_.exchange(State::rung) == State::sleeping) {
        [[maybe_unused]] const ssize_t written = write(pipe, "", 1); // a full pipe wakes as well
    }
}

void Doorbell::sleep_on(int pipe, int other, HostDuration longest) {
    State expected = State::quiet;
    if (state_.compare_exchange_strong(expected, State::sleeping)) {
        const timespec timeout = to_timespec(longest);
        std::array<pollfd, 2> events{{{pipe, POLLIN, 0}, {other, POLLIN, 0}}};
        if (ppoll(events.data(), events.size(), &timeout, nullptr) > 0 &&
            events.front().revents != 0) {
            std::array<char, 64> rings{};
            [[maybe_unused]] const ssize_t taken = read(pipe, rings.data(), rings.size());
        }
    }
    state_.exchange(State::quiet);
}

bool Doorbell::sleep(HostDuration longest) {
    State expected = State::quiet;
    if (state_.compare_exchange_strong(expected, State::sleeping)) {
        const timespec timeout = to_timespec(longest);
        syscall(SYS_futex, &state_, FUTEX_WAIT, State::sleeping, &timeout, nullptr, 0);
    }
    return state_.exchange(State::quiet) == State::rung;
}

} // namespace vtime

#include "coordination/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace vtime {

void Doorbell::ring() {
    if (state_.exchange(State::rung) == State::sleeping) {
        syscall(SYS_futex, &state_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
    }
}

bool Doorbell::sleep(HostDuration longest) {
    State expected = State::quiet;
    if (state_.compare_exchange_strong(expected, State::sleeping)) {
        const timespec timeout{longest.count() / std::nano::den, longest.count() % std::nano::den};
        syscall(SYS_futex, &state_, FUTEX_WAIT, State::sleeping, &timeout, nullptr, 0);
    }
    return state_.exchange(State::quiet) == State::rung;
}

} // namespace vtime

#pragma once

#include "hwcounters/burst.hpp"

#include <atomic>
#include <cstdint>

namespace vtime {

// One thread sleeps on it, and any thread of any process rings it. No ring is lost: one that
// finds nobody asleep ends the next sleep at once.
class Doorbell {
public:
    void ring();

    // Returns whether it was rung.
    bool sleep(HostDuration longest);

    // The same through a pipe, for a sleeper that also waits until `other` is readable.
    void ring_through(int pipe);
    void sleep_on(int pipe, int other, HostDuration longest);

private:
    enum class State : std::uint32_t { quiet, rung, sleeping };
    std::atomic<State> state_{State::quiet};
};

// Tells the processor that this is a spin loop.
inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

} // namespace vtime

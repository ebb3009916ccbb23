// Seeded noise: interruptions of a rank, and the spread of transfer times.
#pragma once

#include "platform_models/software_spec.hpp"
#include "support/identifiers.hpp"
#include "support/seeded.hpp"

namespace vtime {

// Once in every period, at a place of its own, the system takes the rank's core. A rank's clock is
// never inside such an interruption.
class Interruptions {
public:
    // The length must be below the period.
    Interruptions(const NoiseSpec& spec, Rank rank)
        : period_{spec.period.value_or(Duration{})}, length_{spec.length.value_or(Duration{})},
          key_{scrambled(scrambled(spec.seed) + index_of(rank))} {}

    // When work that starts at `start` is done.
    [[nodiscard]] Instant finish(Instant start, Duration work) const {
        return length_ == Duration{} ? after(start, work) : finish_interrupted(start, work);
    }

    // How much of the time up to `instant` was the rank's own.
    [[nodiscard]] Duration own_time_until(Instant instant) const {
        if (length_ == Duration{}) {
            return instant.time_since_epoch();
        }
        const std::int64_t period = instant.time_since_epoch() / period_;
        const Duration rest = instant.time_since_epoch() % period_;
        return period * (period_ - length_) + rest -
               std::clamp(rest - offset_in(period), Duration{}, length_);
    }

private:
    [[nodiscard, gnu::noinline]] Instant finish_interrupted(Instant start, Duration work) const {
        const Duration used = after(Instant{own_time_until(start)}, work).time_since_epoch();
        const std::int64_t period = used / (period_ - length_);
        const Duration rest = used % (period_ - length_);
        if (period > longest_run / period_) {
            throw_run_too_long();
        }
        return after(Instant{period * period_}, rest < offset_in(period) ? rest : rest + length_);
    }

    [[nodiscard]] Duration offset_in(std::int64_t period) const {
        const auto places = static_cast<std::uint64_t>((period_ - length_).count());
        return Duration{scrambled(key_ + static_cast<std::uint64_t>(period)) % places};
    }

    Duration period_;
    Duration length_;
    std::uint64_t key_;
};

// What noise.transfer multiplies one message's bytes by. Its mean is 1.
inline double transfer_factor(const NoiseSpec& spec, Rank source, std::uint64_t sequence) {
    if (spec.transfer == 0) {
        return 1;
    }
    const std::uint64_t bits =
        scrambled(scrambled(scrambled(~std::uint64_t{spec.seed}) + index_of(source)) + sequence);
    return 1 + spec.transfer * (static_cast<double>(bits >> 11U) * 0x1p-52 - 1);
}

} // namespace vtime

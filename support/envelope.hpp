// What MPI matches messages by. The engine and traces share these types.
#pragma once

#include "support/identifiers.hpp"
#include "support/quantity.hpp"

#include <limits>

namespace vtime {

enum class ContextId : std::uint32_t {}; // a communicator or a window
enum class Tag : std::int32_t {};
// Where the data plane has put a message's bytes. The engine only passes it on.
enum class PayloadId : std::uint32_t { none };

inline constexpr Rank any_source{std::numeric_limits<std::uint32_t>::max()};
inline constexpr Tag any_tag{-1};

// Open MPI's own traffic has negative tags, which a wildcard must not take.
constexpr bool is_internal(Tag tag) {
    return tag < Tag{0} && tag != any_tag;
}

struct Envelope {
    ContextId context{};
    Rank source{};
    std::int32_t source_in_context = 0; // for the status; the engine only carries it
    Tag tag{};
    ByteCount bytes = 0;
    std::uint64_t sequence = 0; // counts all that the source has sent
    PayloadId payload{};
};

// What a receive or a probe accepts.
struct Pattern {
    ContextId context{};
    Rank source{};
    Tag tag{};

    bool operator==(const Pattern&) const = default;

    [[nodiscard]] bool accepts(const Envelope& envelope) const {
        return context == envelope.context && (source == any_source || source == envelope.source) &&
               (tag == any_tag ? !is_internal(envelope.tag) : tag == envelope.tag);
    }
};

// Which way the bytes of a one-sided operation go.
enum class AccessKind : std::uint8_t { write, read, exchange };

} // namespace vtime

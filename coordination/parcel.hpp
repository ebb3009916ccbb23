// A Parcel tells the receiver where a message's real bytes are: at a place in the sender's outbox,
// or in the real PML under a tag.
#pragma once

#include "timewarp/protocol.hpp"

namespace vtime {

enum class RealTag : std::uint32_t {};

// A post has 24 bits for a parcel. The highest tells the two kinds apart.
inline constexpr std::uint32_t real_tag_count = 1U << 23U;

constexpr Parcel parcel_under(RealTag tag) {
    return id_at<Parcel>(real_tag_count + index_of(tag));
}
constexpr RealTag real_tag_of(Parcel parcel) {
    return id_at<RealTag>(index_of(parcel) - real_tag_count);
}
constexpr bool is_in_outbox(Parcel parcel) {
    return parcel != Parcel::none && index_of(parcel) < real_tag_count;
}

} // namespace vtime

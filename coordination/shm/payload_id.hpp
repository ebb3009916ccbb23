// A PayloadId tells the receiver where a message's real bytes are: at a place in the sender's eager
// buffer, or in the real PML under a tag.
#pragma once

#include "timewarp/posts.hpp"

namespace vtime {

enum class RealTag : std::uint32_t {};

// A post has 24 bits for a PayloadId. The highest tells the two kinds apart.
inline constexpr std::uint32_t real_tag_count = 1U << 23U;

constexpr PayloadId payload_under(RealTag tag) {
    return id_at<PayloadId>(real_tag_count + index_of(tag));
}
constexpr RealTag real_tag_of(PayloadId payload) {
    return id_at<RealTag>(index_of(payload) - real_tag_count);
}
constexpr bool is_in_eager_buffer(PayloadId payload) {
    return payload != PayloadId::none && index_of(payload) < real_tag_count;
}

} // namespace vtime

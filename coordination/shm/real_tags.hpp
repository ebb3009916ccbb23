// Tags for a rank's sends through the real PML. No two that are unreceived may share one.
//
// A standard send can complete long before it is received, so its tag is never used again. Most
// tags are spent that way. The rest are for synchronous sends, whose completion frees them.
#pragma once

#include "coordination/shm/payload_id.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace vtime {

class RealTags {
public:
    // All tags are below `limit`.
    explicit RealTags(std::size_t limit)
        : end_{std::min<std::size_t>(limit, real_tag_count)}, first_reusable_{end_ - end_ / 4} {}

    // Nothing, if all are in use.
    std::optional<RealTag> take() {
        if (free_.empty()) {
            return next_ < end_ ? std::optional{id_at<RealTag>(next_++)} : std::nullopt;
        }
        const RealTag tag = free_.back();
        free_.pop_back();
        return tag;
    }

    [[nodiscard]] bool needs_synchronous_send(RealTag tag) const {
        return index_of(tag) >= first_reusable_;
    }

    void note_send_complete(RealTag tag) {
        if (needs_synchronous_send(tag)) {
            free_.push_back(tag);
        }
    }

    [[nodiscard]] std::size_t reusable() const { return end_ - first_reusable_; }

private:
    std::size_t end_;
    std::size_t first_reusable_;
    std::size_t next_ = 0;
    std::vector<RealTag> free_;
};

} // namespace vtime

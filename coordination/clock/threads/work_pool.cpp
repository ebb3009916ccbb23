#include "coordination/clock/threads/work_pool.hpp"

#include <algorithm>

namespace vtime {

void WorkPool::add(const Piece& piece) {
    constexpr std::size_t room_for_short_pieces = 20'000;
    if (pieces_.size() < room_for_short_pieces || piece.length > std::chrono::milliseconds{1}) {
        pieces_.push_back(piece);
    } else {
        rest_ = {piece.order, piece.ready, rest_.length + piece.length};
    }
}

Instant WorkPool::deal(std::span<Instant> free_at) {
    if (rest_.length > Duration{}) {
        const std::size_t parts = 256 * free_at.size();
        rest_.length /= static_cast<Duration::rep>(parts);
        pieces_.insert(pieces_.end(), parts, rest_);
        rest_ = {};
    }
    std::ranges::sort(pieces_, {}, &Piece::order);
    Instant end;
    for (const Piece& piece : pieces_) {
        Instant& first_free = *std::ranges::min_element(free_at);
        first_free = std::max(first_free, piece.ready) + piece.length;
        end = std::max(end, first_free);
    }
    pieces_.clear();
    return end;
}

} // namespace vtime

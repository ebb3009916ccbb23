#include "coordination/shm/eager_buffer.hpp"

#include "coordination/shm/ring.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

namespace vtime {
namespace {

// A block is a power of two of these units: a flag, a header, then the payload. Its PayloadId is
// the number of its first unit, counted from one.
constexpr std::size_t unit = 64;
static_assert(EagerBuffer::size / unit < real_tag_count);
constexpr std::size_t content_offset = 8 + EagerBuffer::header_size;
// Small blocks take turns, so that the next one is back in this core's cache when it is needed.
constexpr std::size_t small_classes = 4;
constexpr std::size_t least_small_blocks = 4;

std::byte* start_of(std::byte* memory, PayloadId payload) {
    return memory + (index_of(payload) - 1) * unit;
}

std::atomic<bool>& is_out(std::byte* memory, PayloadId payload) {
    return *reinterpret_cast<std::atomic<bool>*>(start_of(memory, payload));
}

} // namespace

PayloadId EagerBuffer::reserve(ByteCount bytes) {
    const auto size_class =
        static_cast<std::size_t>(std::bit_width((content_offset + bytes - 1) / unit));
    if (size_class >= size_classes) {
        return PayloadId::none;
    }
    // Each one looked at goes to the back, so that one left unreceived blocks nothing.
    std::deque<PayloadId>& blocks = blocks_.at(size_class);
    const bool has_few = size_class < small_classes && blocks.size() < least_small_blocks &&
                         used_ + (unit << size_class) <= size;
    for (std::size_t looks = has_few ? 0 : std::min<std::size_t>(blocks.size(), 4); looks > 0;
         --looks) {
        const PayloadId payload = blocks.front();
        blocks.pop_front();
        blocks.push_back(payload);
        if (!is_out(memory_, payload).load(std::memory_order_acquire)) {
            is_out(memory_, payload).store(true, std::memory_order_relaxed);
            claim_line(start_of(memory_, blocks.front()));
            return payload;
        }
    }
    if (used_ + (unit << size_class) > size && !start_afresh()) {
        return PayloadId::none;
    }
    const PayloadId payload = blocks.emplace_back(id_at<PayloadId>(used_ / unit + 1));
    used_ += unit << size_class;
    is_out(memory_, payload).store(true, std::memory_order_relaxed);
    return payload;
}

// Or one burst of one size would keep all the room for good.
bool EagerBuffer::start_afresh() {
    for (const std::deque<PayloadId>& blocks : blocks_) {
        for (const PayloadId payload : blocks) {
            if (is_out(memory_, payload).load(std::memory_order_acquire)) {
                return false;
            }
        }
    }
    std::for_each(blocks_.begin(), blocks_.end(), [](auto& blocks) { blocks.clear(); });
    used_ = 0;
    return true;
}

std::byte* EagerBuffer::header(std::byte* memory, PayloadId payload) {
    return content(memory, payload) - header_size;
}

std::byte* EagerBuffer::content(std::byte* memory, PayloadId payload) {
    return start_of(memory, payload) + content_offset;
}

void EagerBuffer::give_back(std::byte* memory, PayloadId payload) {
    is_out(memory, payload).store(false, std::memory_order_release);
}

} // namespace vtime

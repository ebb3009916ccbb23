#include "coordination/outbox.hpp"

#include "coordination/ring.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

namespace vtime {
namespace {

// A parcel is a power of two of these units: a flag, a label, then the content. Its number is its
// first unit's, counted from one.
constexpr std::size_t unit = 64;
static_assert(Outbox::size / unit < real_tag_count);
constexpr std::size_t header_size = 8 + Outbox::label_size;
// Small parcels take turns, so that the next one can be back in this core's cache when it is
// needed.
constexpr std::size_t small_classes = 4;
constexpr std::size_t least_small_parcels = 4;

std::byte* start_of(std::byte* memory, Parcel parcel) {
    return memory + (index_of(parcel) - 1) * unit;
}

std::atomic<bool>& is_out(std::byte* memory, Parcel parcel) {
    return *reinterpret_cast<std::atomic<bool>*>(start_of(memory, parcel));
}

} // namespace

Parcel Outbox::reserve(ByteCount bytes) {
    const auto size_class =
        static_cast<std::size_t>(std::bit_width((header_size + bytes - 1) / unit));
    if (size_class >= size_classes) {
        return Parcel::none;
    }
    // Each one looked at goes to the back, so that one left unreceived blocks nothing.
    std::deque<Parcel>& parcels = parcels_.at(size_class);
    const bool has_few = size_class < small_classes && parcels.size() < least_small_parcels &&
                         used_ + (unit << size_class) <= size;
    for (std::size_t looks = has_few ? 0 : std::min<std::size_t>(parcels.size(), 4); looks > 0;
         --looks) {
        const Parcel parcel = parcels.front();
        parcels.pop_front();
        parcels.push_back(parcel);
        if (!is_out(memory_, parcel).load(std::memory_order_acquire)) {
            is_out(memory_, parcel).store(true, std::memory_order_relaxed);
            claim_line(start_of(memory_, parcels.front()));
            return parcel;
        }
    }
    if (used_ + (unit << size_class) > size && !start_afresh()) {
        return Parcel::none;
    }
    const Parcel parcel = parcels.emplace_back(id_at<Parcel>(used_ / unit + 1));
    used_ += unit << size_class;
    is_out(memory_, parcel).store(true, std::memory_order_relaxed);
    return parcel;
}

// Or one burst of one size would keep all the room for good.
bool Outbox::start_afresh() {
    for (const std::deque<Parcel>& parcels : parcels_) {
        for (const Parcel parcel : parcels) {
            if (is_out(memory_, parcel).load(std::memory_order_acquire)) {
                return false;
            }
        }
    }
    std::for_each(parcels_.begin(), parcels_.end(), [](auto& parcels) { parcels.clear(); });
    used_ = 0;
    return true;
}

std::byte* Outbox::label(std::byte* memory, Parcel parcel) {
    return content(memory, parcel) - label_size;
}

std::byte* Outbox::content(std::byte* memory, Parcel parcel) {
    return start_of(memory, parcel) + header_size;
}

void Outbox::give_back(std::byte* memory, Parcel parcel) {
    is_out(memory, parcel).store(false, std::memory_order_release);
}

} // namespace vtime

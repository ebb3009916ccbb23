// Copies of a rank's eager sends, in memory that the other ranks of its host can read.
//
// The real PML moves a message only while the sender is in MPI, once its queues are full or the
// message is large. But an eager send returns at once, and its sender may then compute, sleep, or
// wait for the receiver outside MPI. From here the receiver takes the bytes by itself.
#pragma once

#include "coordination/shm/payload_id.hpp"

#include <array>
#include <deque>
#include <span>

namespace vtime {

struct alignas(8) PayloadAddress {
    Rank owner{};
    PayloadId payload{};
};

class EagerBuffer {
public:
    static constexpr std::size_t size = std::size_t{32} << 20U; // touched only as far as needed
    static constexpr std::size_t header_size = 40;

    explicit EagerBuffer(std::byte* memory) : memory_{memory} {}

    // By the owner. Returns PayloadId::none if there is no room.
    PayloadId reserve(ByteCount bytes);

    // By anyone. `memory` is the owner's.
    static std::byte* header(std::byte* memory, PayloadId payload);
    static std::byte* content(std::byte* memory, PayloadId payload);
    // By the receiver, when it has the content.
    static void give_back(std::byte* memory, PayloadId payload);

    [[nodiscard]] std::byte* memory() const { return memory_; }

private:
    static constexpr std::size_t size_classes = 20;

    bool start_afresh();

    std::byte* memory_;
    std::size_t used_ = 0;
    std::array<std::deque<PayloadId>, size_classes> blocks_; // least recently looked at first
};

} // namespace vtime

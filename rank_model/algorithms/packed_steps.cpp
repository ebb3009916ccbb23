#include "rank_model/algorithms/packed_steps.hpp"

namespace vtime {
namespace {

// A step's first byte has its kind and these bits. The numbers that it announces follow.
constexpr unsigned kind_bits = 7;
static_assert(static_cast<unsigned>(CollectiveStep::Kind::share) <= kind_bits);
constexpr unsigned is_synchronous = 1U << 3U;
constexpr unsigned is_flag = 1U << 4U;
constexpr unsigned has_peer_and_bytes = 1U << 5U;
constexpr unsigned has_request = 1U << 6U;
constexpr unsigned has_operation = 1U << 7U;

// A number takes seven bits a byte, the lowest first.
constexpr unsigned digit_bits = 7;
constexpr unsigned goes_on = 1U << digit_bits;

void pack(const CollectiveStep& step, auto put) {
    const auto put_number = [&put](std::uint64_t number) {
        for (; number >= goes_on; number >>= digit_bits) {
            put(number | goes_on);
        }
        put(number);
    };
    const unsigned head = static_cast<unsigned>(step.kind) |
                          (step.synchronous ? is_synchronous : 0) | (step.is_flag ? is_flag : 0) |
                          (step.peer != 0 || step.bytes != 0 ? has_peer_and_bytes : 0) |
                          (step.request != 0 ? has_request : 0) |
                          (step.operation != Operation{} ? has_operation : 0);
    put(head);
    if ((head & has_peer_and_bytes) != 0) {
        put_number(step.peer);
        put_number(step.bytes);
    }
    if ((head & has_request) != 0) {
        put_number(step.request);
    }
    if ((head & has_operation) != 0) {
        put_number(static_cast<std::uint64_t>(step.operation));
    }
}

} // namespace

PackedSteps::PackedSteps(std::span<const CollectiveStep> steps) {
    std::size_t size = 0;
    for (const CollectiveStep& step : steps) {
        pack(step, [&size](std::uint64_t /*byte*/) { ++size; });
    }
    bytes_.resize(size);
    std::uint8_t* next = bytes_.data();
    for (const CollectiveStep& step : steps) {
        pack(step, [&next](std::uint64_t byte) { *next++ = static_cast<std::uint8_t>(byte); });
    }
}

CollectiveStep PackedSteps::take() {
    const unsigned head = bytes_[read_++];
    CollectiveStep step{.kind = static_cast<CollectiveStep::Kind>(head & kind_bits),
                        .synchronous = (head & is_synchronous) != 0,
                        .is_flag = (head & is_flag) != 0};
    if ((head & has_peer_and_bytes) != 0) {
        step.peer = static_cast<std::uint32_t>(take_number());
        step.bytes = take_number();
    }
    if ((head & has_request) != 0) {
        step.request = static_cast<std::uint32_t>(take_number());
    }
    if ((head & has_operation) != 0) {
        step.operation = static_cast<Operation>(take_number());
    }
    return step;
}

std::uint64_t PackedSteps::take_number() {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += digit_bits) {
        const std::uint8_t byte = bytes_[read_++];
        number |= std::uint64_t{byte % goes_on} << shift;
        if (byte < goes_on) {
            return number;
        }
    }
}

} // namespace vtime

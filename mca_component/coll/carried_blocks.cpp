#include "mca_component/coll/carried_blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace vtime {
namespace {

// In a gather's or a scatter's buffer at the root.
Buffer part_of(const Buffer& first, std::uint32_t place) {
    const std::ptrdiff_t extent = first.type->super.ub - first.type->super.lb;
    const auto elements = static_cast<std::ptrdiff_t>(first.count * place);
    return {static_cast<char*>(first.address) + elements * extent, first.count, first.type};
}

// Room for an operand, as its datatype lays it out.
class Scratch {
public:
    explicit Scratch(const Buffer& like) : buffer_{like} {
        std::int64_t gap = 0;
        memory_.resize(
            static_cast<std::size_t>(opal_datatype_span(&like.type->super, like.count, &gap)));
        buffer_.address = memory_.data() - gap;
    }

    const Buffer& holding(std::span<std::byte> packed) {
        buffer_.unpack_from(packed);
        return buffer_;
    }

private:
    Buffer buffer_;
    std::vector<char> memory_;
};

} // namespace

CarriedBlocks::CarriedBlocks(LiveRank& live, ompi_communicator_t* comm, const CollectiveCall& call,
                             const Operands& operands, StepsOf steps_of)
    : live_{live}, place_{static_cast<std::uint32_t>(ompi_comm_rank(comm))},
      members_{static_cast<std::uint32_t>(ompi_comm_size(comm))}, call_{call}, operands_{operands},
      steps_of_{std::move(steps_of)}, block_size_{call.count * call.element +
                                                  sizeof(std::uint32_t)} {
    using enum Operation;
    if (call.operation == scatter) {
        for (std::uint32_t place = 0; place < members_ && place_ == call.root; ++place) {
            pack(place, part_of(operands.sent, place), allocate(1));
        }
    } else if (call.in_place) {
        pack(place_, part_of(operands.received, call.operation == gather ? place_ : 0),
             allocate(1));
    } else if (call.operation != bcast || place_ == call.root) {
        pack(place_, operands.sent, allocate(1));
    }
}

std::span<std::byte> CarriedBlocks::allocate(std::size_t blocks) {
    const std::size_t bytes = blocks * block_size_;
    return {memory_.emplace_back(new std::byte[bytes]).get(), bytes};
}

void CarriedBlocks::pack(std::uint32_t number, const Buffer& buffer, Block into) {
    if (buffer.bytes() + sizeof number != block_size_) {
        refuse_sizes();
    }
    buffer.pack_into(into.data());
    std::memcpy(into.last(sizeof number).data(), &number, sizeof number);
    held_[number] = into;
}

void CarriedBlocks::refuse_sizes() const {
    throw std::runtime_error{
        fmt::format("rank {} is in a hierarchical {} whose members do not agree on its size",
                    index_of(own_rank()), name_of(call_.operation))};
}

void CarriedBlocks::before(const CollectiveStep& step, RequestId request) {
    if (step.receives()) {
        expected_[request] = step.bytes;
    }
    if (!step.sends()) {
        return;
    }
    take_arrivals();
    const std::vector<std::uint32_t> numbers = blocks_for(step);
    std::span<std::byte>& blocks = leaving_.emplace_back().blocks;
    blocks = numbers.size() == 1 ? held_.at(numbers.front()) : allocate(numbers.size());
    for (std::size_t next = 0; numbers.size() > 1 && next < numbers.size(); ++next) {
        std::ranges::copy(held_.at(numbers[next]), &blocks[next * block_size_]);
    }
    if (call_.operation == Operation::gather || call_.operation == Operation::reduce) {
        std::ranges::for_each(numbers, [this](std::uint32_t number) { held_.erase(number); });
    }
}

std::vector<std::uint32_t> CarriedBlocks::blocks_for(const CollectiveStep& send) const {
    std::vector<std::uint32_t> numbers;
    if (send.bytes == 0) {
        return numbers;
    }
    if (call_.operation == Operation::scatter) {
        // For the receiver, and for all whom it passes blocks on to.
        numbers.push_back(send.peer);
        for (std::size_t next = 0; next < numbers.size(); ++next) {
            for (const CollectiveStep& step : steps_of_(numbers[next])) {
                if (step.sends()) {
                    numbers.push_back(step.peer);
                }
            }
        }
    } else if (call_.operation == Operation::bcast) {
        // Where the algorithm sends the vector in parts, the receiver's first source sends it
        // whole.
        const std::vector<CollectiveStep> steps = steps_of_(send.peer);
        const auto first = std::ranges::find_if(
            steps, [](const CollectiveStep& step) { return step.receives() && step.bytes > 0; });
        numbers.assign(first->peer == place_ && send.peer != call_.root ? 1 : 0, call_.root);
    } else {
        for (const auto& [number, block] : held_) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

// No status reads the envelope's source_in_context, so that tells the number of blocks.
post::Send CarriedBlocks::load(const post::Send& send) {
    Transfer& transfer = leaving_.back();
    transfer.peer = send.destination;
    post::Send counted = send;
    counted.source_in_context = static_cast<std::int32_t>(transfer.blocks.size() / block_size_);
    return transfer.blocks.empty()
               ? counted
               : live_.dispatch(counted, Buffer::of_bytes(transfer.blocks), transfer.in_flight);
}

void CarriedBlocks::unload(const notice::Matched& matched) {
    Envelope real = matched.envelope;
    if (real.bytes != expected_.at(matched.request)) {
        refuse_sizes();
    }
    if (real.source_in_context > 0) {
        Transfer& transfer = arriving_.emplace_back(
            Transfer{allocate(static_cast<std::size_t>(real.source_in_context)), real.source});
        real.bytes = transfer.blocks.size();
        live_.data_plane().receive(Buffer::of_bytes(transfer.blocks), real, transfer.in_flight);
    }
}

void CarriedBlocks::wait_for(const Transfer& transfer) {
    if (transfer.in_flight) {
        live_.wait_for_peer(transfer.peer, [&transfer] { return !transfer.in_flight; });
    }
}

void CarriedBlocks::take_arrivals() {
    for (; !arriving_.empty(); arriving_.pop_front()) {
        wait_for(arriving_.front());
        for (auto rest = arriving_.front().blocks; !rest.empty();
             rest = rest.subspan(block_size_)) {
            const Block block = rest.first(block_size_);
            std::uint32_t number = 0;
            std::memcpy(&number, block.last(sizeof number).data(), sizeof number);
            held_[number] = block;
        }
    }
    if (call_.operation == Operation::reduce && held_.size() > 1) {
        combine_what_fits();
    }
}

void CarriedBlocks::combine_what_fits() {
    if (order_.empty()) {
        order_ = reduction_order(call_, members_);
    }
    const Buffer& like = operands_.sent;
    Scratch in{like};
    Scratch in_out{like};
    for (std::uint32_t next = 0; next < order_.size(); ++next) {
        const Combination& pair = order_[next];
        if (held_.contains(pair.in) && held_.contains(pair.in_out)) {
            const Block block = held_.extract(pair.in_out).mapped();
            const Buffer& result = in_out.holding(block);
            PMPI_Reduce_local(in.holding(held_.extract(pair.in).mapped()).address, result.address,
                              static_cast<int>(like.count), like.type, operands_.operation);
            pack(members_ + next, result, block);
        }
    }
}

int CarriedBlocks::finish() {
    take_arrivals();
    std::ranges::for_each(leaving_, [this](const Transfer& transfer) { wait_for(transfer); });
    const Buffer& received = operands_.received;
    const auto deliver = [this](Block block, const Buffer& into) {
        into.unpack_from(block.first(call_.count * call_.element));
    };
    const bool is_root = place_ == call_.root;
    if (call_.operation == Operation::scatter && !call_.in_place) {
        deliver(held_.at(place_), received);
    } else if (call_.operation == Operation::bcast && !is_root) {
        deliver(held_.at(call_.root), received);
    } else if (call_.operation == Operation::reduce && is_root) {
        deliver(held_.at(2 * members_ - 2), received);
    } else if (call_.operation == Operation::gather && is_root) {
        for (std::uint32_t place = 0; place < members_; ++place) {
            deliver(held_.at(place), part_of(received, place));
        }
    }
    return OMPI_SUCCESS;
}

} // namespace vtime

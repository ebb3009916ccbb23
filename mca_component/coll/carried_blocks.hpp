// The result of a hierarchical bcast, scatter, gather or reduce. A member may leave those before
// another has entered, so no real collective can be run. The steps' own messages carry the data.
//
// A member holds numbered *blocks*, all of the call's size, and hands on those that the receiver
// needs. A reduce combines two blocks only where the flat algorithm would, so that its result is
// the native one to the last bit. A message may thus really be longer than the engine is told.
#pragma once

#include "mca_component/live_rank.hpp"
#include "rank_model/algorithms/reduction_order.hpp"

#include <list>
#include <map>

namespace vtime {

// As the application has passed them. A bcast's one buffer is both.
struct Operands {
    Buffer sent;
    Buffer received;
    MPI_Op operation = nullptr;
};

class CarriedBlocks final : public StepData {
public:
    using StepsOf = std::function<std::vector<CollectiveStep>(std::uint32_t place)>;

    // `live` must outlive this.
    CarriedBlocks(LiveRank& live, ompi_communicator_t* comm, const CollectiveCall& call,
                  const Operands& operands, StepsOf steps_of);

    void before(const CollectiveStep& step, RequestId request) override;
    post::Send load(const post::Send& send) override;
    void unload(const notice::Matched& matched) override;
    int finish() override;

private:
    // The packed bytes, and then the number.
    using Block = std::span<std::byte>;
    struct Transfer {
        std::span<std::byte> blocks;
        Rank peer{};
        bool in_flight = false;
    };

    std::span<std::byte> allocate(std::size_t blocks);
    void pack(std::uint32_t number, const Buffer& buffer, Block into);
    [[noreturn]] void refuse_sizes() const;
    void wait_for(const Transfer& transfer);
    void take_arrivals();
    void combine_what_fits();
    [[nodiscard]] std::vector<std::uint32_t> blocks_for(const CollectiveStep& send) const;

    LiveRank& live_;
    std::uint32_t place_;
    std::uint32_t members_;
    CollectiveCall call_;
    Operands operands_;
    StepsOf steps_of_;
    std::size_t block_size_;

    std::vector<std::unique_ptr<std::byte[]>> memory_; // NOLINT(*-avoid-c-arrays): not zeroed
    std::map<std::uint32_t, Block> held_;              // by number
    std::map<RequestId, ByteCount> expected_;          // the modelled size of each receive
    std::list<Transfer> arriving_;
    std::list<Transfer> leaving_;
    std::vector<Combination> order_; // once it is needed
};

} // namespace vtime

// Real bytes. Eager payloads go through the sender's eager buffer if they fit and stay on this
// host, and all others through the real PML.
//
// There they travel on one private duplicate of the world, each under a tag of its own. On the
// application's communicator a transfer in flight would keep a freed context id alive, and how many
// messages the next MPI_Comm_dup sends would then depend on the host.
//
// The real PML gets only so many sends at once, since it retries all that it has no room for in
// every call. The rest wait here, and one that the engine has matched goes ahead of the others.
// Those are counted for each receiver, so that one outside MPI holds up no other.
#pragma once

#include "coordination/run_ahead/unexpected_queue.hpp"
#include "coordination/shm/real_tags.hpp"
#include "mca_component/pml/buffer.hpp"

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace vtime {

class DataPlane {
public:
    DataPlane(const mca_pml_base_module_t& real, ompi_communicator_t* world, const Segment& segment)
        : real_{real}, world_{world}, segment_{&segment},
          eager_buffer_{segment.eager_buffer(own_rank())}, tags_{static_cast<std::size_t>(
                                                               real.pml_max_tag)},
          unexpected_queue_{segment.runs_ahead()
                                ? std::make_unique<UnexpectedQueue>(segment, own_rank())
                                : nullptr} {}

    // For the post of the send.
    struct Dispatch {
        PayloadId payload{};
        bool wants_clearance = false;
    };

    // The buffer is free again at once.
    Dispatch send_copy(const Buffer& buffer, Rank destination, std::uint64_t sequence);

    // Both set `in_flight`, and clear it when the buffer is no longer in use.
    Dispatch send(const Buffer& buffer, Rank destination, std::uint64_t sequence, bool& in_flight);
    void receive(const Buffer& buffer, const Envelope& envelope, bool& in_flight);

    // An empty message that the engine knows nothing of. The caller frees the request.
    ompi_request_t* send_signal(Rank destination, ContextId context);
    ompi_request_t* receive_signal(Rank source, ContextId context);
    // For one of Open MPI's negative tags on that communicator, so that several can use world().
    static int private_tag(ContextId context, int tag) {
        constexpr int tags_of_each = 64;
        constexpr std::size_t contexts = 1024;
        return tag - tags_of_each * static_cast<int>(index_of(context) % contexts);
    }

    // A receiver needs this send now.
    void clear_to_send(std::uint64_t sequence);
    // Starts all that receivers need, since nothing is collected after this.
    void start_all_cleared();

    // Deals with the transfers that opal_progress has finished.
    void collect();

    // Null unless ranks run ahead. It must be told of each send.
    [[nodiscard]] UnexpectedQueue* unexpected_queue() const { return unexpected_queue_.get(); }

    [[nodiscard]] const mca_pml_base_module_t& real_pml() const { return real_; }
    [[nodiscard]] ompi_communicator_t* world() const { return world_; }
    [[nodiscard]] bool busy() const { return !transfers_.empty(); }
    // Of eager messages, in the real transport.
    [[nodiscard]] bool has_copies() const {
        return std::ranges::any_of(transfers_,
                                   [](const Transfer& each) { return each.in_flight == nullptr; });
    }

private:
    struct RealSend {
        Buffer buffer;
        Rank destination{};
        RealTag tag{};
        bool is_cleared = false;
    };
    struct Transfer {
        DataPlane* plane = nullptr;
        std::list<Transfer>::iterator place;
        ompi_request_t* request = nullptr;
        bool* in_flight = nullptr;
        std::unique_ptr<std::byte[]> staging; // NOLINT(*-avoid-c-arrays): not zeroed
        ByteCount staged = 0;
        std::optional<Buffer> truncated_into;
        std::optional<RealSend> send;
    };

    // The sends that one receiver needs.
    struct Cleared {
        std::deque<Transfer*> waiting;
        std::size_t started = 0;
    };

    Transfer& add_transfer(bool* in_flight);
    Buffer stage(Transfer& transfer, ByteCount bytes);
    Dispatch add_send(Transfer& transfer, const Buffer& buffer, Rank destination,
                      std::uint64_t sequence);
    void start_cleared(Cleared& cleared, std::size_t most);
    void start_send(Transfer& transfer);
    void track(Transfer& transfer, int start_status);
    void finish(Transfer& transfer);

    mca_pml_base_module_t real_;
    ompi_communicator_t* world_;
    const Segment* segment_;
    EagerBuffer eager_buffer_;
    RealTags tags_;
    std::unique_ptr<UnexpectedQueue> unexpected_queue_;
    std::list<Transfer> transfers_;
    std::vector<Transfer*> finished_;

    // Sends that the real PML has yet to get, and the numbers that it has.
    std::map<std::uint64_t, Transfer*> waiting_; // by sequence
    std::size_t others_started_ = 0;
    std::map<Rank, Cleared> cleared_;
};

} // namespace vtime

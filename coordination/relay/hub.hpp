// The engine's end of the relays. A relay's first batch is its address, and the rest are records.
#pragma once

#include "coordination/relay/channel.hpp"
#include "coordination/shm/segment.hpp"
#include "timewarp/engine.hpp"

namespace vtime {

class Hub {
public:
    struct RemoteRank {
        bool running = true;
        std::uint64_t failed_polls = 0;
        decltype(RankSlot::call) call{};
    };
    struct Traffic {
        std::uint64_t batches_in = 0;
        std::uint64_t batches_out = 0;
    };

    // `segment` must outlive the hub.
    Hub(std::unique_ptr<UcxWorker> worker, const JobSecret& secret, const Segment& segment,
        std::span<const HostFacts> hosts);

    // Gives the engine what has come. Throws at a malformed message.
    void receive(Engine& engine);
    void notify(Rank rank, const Notice& notice);
    // After the engine has advanced: sends its notices, and asks for what it waits for.
    void send(const Engine& engine, bool some_rank_waits);
    // Ends the job if a host has been silent for too long.
    void tick();

    UcxWorker& worker() { return *worker_; }
    [[nodiscard]] const RemoteRank& state_of(Rank rank) const { return ranks_[index_of(rank)]; }
    [[nodiscard]] bool some_rank_waits() const { return waiting_ranks_ > 0; }
    [[nodiscard]] Traffic traffic() const;

private:
    struct Host {
        std::string name;
        Channel channel;
        std::vector<Rank> ranks{};
        std::optional<UcxWorker::Peer> peer{};
        std::optional<Instant> asked_for{};    // and not yet answered
        std::optional<Instant> lowest_bound{}; // absent if it may have changed
    };

    Host& host_of(Rank rank) { return hosts_[index_of(segment_.ranks()[index_of(rank)].host)]; }
    void take_message(Bytes message, Engine& engine);
    void take_record(Host& host, const record::FromRelay& record, Engine& engine);
    void ask(Host& host, const Engine& engine) const;

    std::unique_ptr<UcxWorker> worker_;
    JobSecret secret_;
    const Segment& segment_;
    std::vector<Host> hosts_; // the first, our own, is not used
    std::vector<RemoteRank> ranks_;
    std::size_t waiting_ranks_ = 0;
    bool has_ended_ = false;
    bool has_met_stranger_ = false;
};

} // namespace vtime

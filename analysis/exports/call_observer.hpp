// Turns what a replay tells into what viewers show: nested regions, and messages with both ends.
#pragma once

#include "analysis/exports/region.hpp"
#include "replay/replay.hpp"

#include <map>
#include <unordered_map>

namespace vtime::exports {

// A nonblocking operation, numbered across the whole job.
enum class Ticket : std::uint64_t { blocking };

struct SentMessage {
    std::uint64_t number = 0; // across the whole job
    Rank source{};
    Rank destination{};
    Tag tag{};
    ByteCount bytes = 0;
    Instant sent_at;
    Membership communicator; // as the source sees it
};

class CallObserver : public ReplayObserver {
public:
    void start(const Fabric& fabric, std::size_t ranks) final;
    void stop() final;
    void begin(Rank rank, Instant at, const Event& event) final;
    void end(Rank rank, Instant at, const Event& event) final;
    void spent(Rank rank, const Span& span) final;
    void defined(Rank rank, ContextId context, const Membership& membership) final;
    void posted(Rank rank, const Post& post) final;
    void matched(Rank rank, const notice::Matched& matched) final;
    void released(Rank rank, Instant at, RequestId request) final;

protected:
    // These come in each rank's order of time. A category holds calls and compute, and a call may
    // hold further calls and compute. Every region is left, also in a trace that stops short.
    virtual void open() {}
    virtual void enter(Rank rank, Instant at, RegionId region, const Event* call) = 0;
    virtual void leave(Rank rank, Instant at, RegionId region, const Event* call) = 0;
    virtual void define(const Membership& /*membership*/) {}
    virtual void spawn(Rank /*rank*/, BackgroundId /*background_op*/) {}
    // A window's signals are no messages. Some messages are never received.
    virtual void send(const SentMessage& /*message*/, Ticket /*ticket*/) {}
    virtual void complete_send(Rank /*rank*/, Instant /*at*/, Ticket /*ticket*/) {}
    virtual void post_receive(Rank /*rank*/, Instant /*at*/, Ticket /*ticket*/) {}
    virtual void cancel_receive(Rank /*rank*/, Instant /*at*/, Ticket /*ticket*/) {}
    virtual void receive(const SentMessage& message, Instant at, Ticket ticket) = 0;
    // The rank's posts from `sequence` on are in this category, or in no_region.
    virtual void post_in(Rank /*rank*/, std::uint64_t /*sequence*/, RegionId /*category*/) {}
    virtual void close() = 0;

    [[nodiscard]] const Fabric& fabric() const { return *fabric_; }
    [[nodiscard]] std::size_t ranks() const { return tracks_.size(); }
    // By NodeId, as the platform numbers them.
    [[nodiscard]] std::vector<std::string> node_names() const;
    // By RegionId.
    [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
    // Throws InputError if the trace has not defined it.
    [[nodiscard]] const Membership& membership(Rank rank, ContextId context) const;
    [[nodiscard]] Instant latest() const { return latest_; }
    Ticket next_ticket() { return id_at<Ticket>(++tickets_); }

private:
    struct OpenSend {
        Ticket ticket{};
        Slot slot{};
    };

    struct OpenReceive {
        Ticket ticket{};
        std::optional<SentMessage> message{};
    };

    // What the event in progress is about to post, unlike the background operations beside it.
    struct OwnPost {
        enum class Kind : std::uint8_t { none, send, receive, signals };

        Kind kind{};
        Pattern pattern{}; // with the peer as its source
        bool blocks = false;
        std::optional<Slot> slot{};

        // True for the first post that fits.
        bool take(Kind posted, const Pattern& envelope) {
            const bool is_own = kind == posted && pattern == envelope;
            kind = is_own ? Kind::none : kind;
            return is_own;
        }
    };

    struct Track {
        std::vector<RegionId> calls; // that are open, outermost first
        std::size_t collectives = 0; // among them
        RegionId category = no_region;
        RegionId shown_category = no_region; // follows `category` between calls
        RegionId posted_category = no_region;
        bool event_is_call = false;
        OwnPost own;
        std::unordered_map<ContextId, Membership> contexts;
        std::unordered_map<RequestId, OpenReceive> receives;
        std::unordered_map<RequestId, OpenSend> sends; // nonblocking
        std::unordered_map<Slot, RequestId> send_requests;
        RequestId claim = no_request; // the last probe's that would claim a message
    };

    RegionId intern(Region region);
    void show_category(Rank rank, Instant at);
    void give_up_sends(Rank rank, Instant at, std::span<const Slot> slots);
    void end_send(Rank rank, Instant at, RequestId request);
    void note_send(Rank rank, Instant at, const post::Send& post);
    void note_receive(Rank rank, Instant at, RequestId request, bool blocks);
    static OwnPost own_post_of(const Event& event);

    const Fabric* fabric_ = nullptr;
    std::vector<Track> tracks_;
    std::vector<Region> regions_;
    std::map<std::pair<Region::Role, std::string>, RegionId> region_ids_;
    std::map<std::pair<Rank, std::uint64_t>, SentMessage> unmatched_; // by source and sequence
    std::uint64_t messages_ = 0;
    std::uint64_t tickets_ = 0;
    Instant latest_;
};

} // namespace vtime::exports

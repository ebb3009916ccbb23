// An OTF2 archive with a location for each rank, and a tick of one picosecond.
#include "analysis/exports/call_observer.hpp"
#include "analysis/exports/exporters.hpp"
#include "analysis/exports/otf2/collectives.hpp"
#include "analysis/exports/otf2/windows.hpp"

namespace vtime::exports {
namespace {

class Otf2Exporter final : public CallObserver {
public:
    explicit Otf2Exporter(const Destination& destination)
        : destination_{destination}, events_{destination.path.parent_path()} {}

private:
    struct Started {
        Otf2Collective collective;
        // Of a nonblocking one's request. It is filled only if the program waits for it, since
        // those that make communicators are not in every member's events.
        std::optional<Otf2Events::Place> start{};
    };

    struct Location {
        Otf2Windows windows;
        std::vector<std::optional<Started>> open_collectives{};
        std::map<BackgroundId, Started> background{};
    };

    void open() override {
        for (std::size_t rank = 0; rank < ranks(); ++rank) {
            locations_.push_back({{id_at<Rank>(rank), events_, definitions_}});
        }
    }

    void define(const Membership& membership) override { definitions_.communicator(membership); }

    void enter(Rank rank, Instant at, RegionId region, const Event* call) override {
        events_.add<OTF2_EvtWriter_Enter>(rank, at, region);
        Otf2Windows& windows = locations_[index_of(rank)].windows;
        if (const auto* collective = std::get_if<event::Collective>(call)) {
            begin_collective(rank, at, *collective);
        } else if (const auto* one_sided = std::get_if<event::OneSided>(call)) {
            one_sided->call == event::OneSided::Call::create
                ? windows.begin_creation(at)
                : windows.begin(at, *one_sided, membership(rank, one_sided->window));
        }
    }

    void leave(Rank rank, Instant at, RegionId region, const Event* call) override {
        Otf2Windows& windows = locations_[index_of(rank)].windows;
        if (std::get_if<event::EndCollective>(call) != nullptr) {
            end_collective(rank, at);
        } else if (const auto* one_sided = std::get_if<event::OneSided>(call)) {
            windows.end(at, *one_sided, membership(rank, one_sided->window));
        } else if (const auto* free = std::get_if<event::Free>(call)) {
            windows.forget_request(free->slot);
        } else if (const auto* wait = std::get_if<event::Wait>(call);
                   wait != nullptr && !wait->keeps_slots()) {
            end_wait(rank, at, *wait);
        }
        events_.add<OTF2_EvtWriter_Leave>(rank, at, region);
    }

    // Readers expect one record for each call, so those inside another get only a region.
    void begin_collective(Rank rank, Instant at, const event::Collective& collective) {
        auto& open = locations_[index_of(rank)].open_collectives;
        const Membership& members = membership(rank, collective.context);
        const auto record =
            otf2_collective(collective.call, members, definitions_.communicator(members));
        if (!record || !open.empty()) {
            open.emplace_back();
        } else if (collective.blocks) {
            open.emplace_back(Started{*record});
            events_.add<OTF2_EvtWriter_MpiCollectiveBegin>(rank, at);
        } else {
            open.emplace_back(Started{*record, events_.reserve(rank, at)});
        }
    }

    void spawn(Rank rank, BackgroundId background_op) override {
        Location& location = locations_[index_of(rank)];
        if (location.open_collectives.empty()) {
            return;
        }
        if (auto& open = location.open_collectives.back(); open && open->start) {
            location.background.emplace(background_op, *open);
            open.reset();
        }
    }

    void end_collective(Rank rank, Instant at) {
        auto& open = locations_[index_of(rank)].open_collectives;
        if (open.back()) {
            finish(rank, at, *open.back());
        }
        open.pop_back();
    }

    void end_wait(Rank rank, Instant at, const event::Wait& wait) {
        Location& location = locations_[index_of(rank)];
        for (const Slot slot : wait.slots) {
            location.windows.complete_request(at, slot);
        }
        for (const BackgroundId background_op : wait.background_ops) {
            if (const auto entry = location.background.extract(background_op)) {
                finish(rank, at, entry.mapped());
            }
        }
    }

    void finish(Rank rank, Instant at, const Started& started) {
        const auto [operation, communicator, root, sent, received] = started.collective;
        if (!started.start) {
            events_.add<OTF2_EvtWriter_MpiCollectiveEnd>(rank, at, operation, communicator, root,
                                                         sent, received);
        } else {
            const Ticket ticket = next_ticket();
            events_.put<OTF2_EvtWriter_NonBlockingCollectiveRequest>(*started.start, ticket);
            events_.add<OTF2_EvtWriter_NonBlockingCollectiveComplete>(
                rank, at, operation, communicator, root, sent, received, ticket);
        }
    }

    template <auto blocking, auto nonblocking>
    void add_message(Rank rank, Instant at, Rank peer, const SentMessage& message, Ticket ticket) {
        const std::uint32_t place = definitions_.place_of(peer, message.communicator);
        const OTF2_CommRef communicator = definitions_.communicator(message.communicator);
        const auto tag = static_cast<std::uint32_t>(message.tag);
        if (ticket == Ticket::blocking) {
            events_.add<blocking>(rank, at, place, communicator, tag, message.bytes);
        } else {
            events_.add<nonblocking>(rank, at, place, communicator, tag, message.bytes, ticket);
        }
    }

    void send(const SentMessage& message, Ticket ticket) override {
        add_message<OTF2_EvtWriter_MpiSend, OTF2_EvtWriter_MpiIsend>(
            message.source, message.sent_at, message.destination, message, ticket);
    }
    void receive(const SentMessage& message, Instant at, Ticket ticket) override {
        add_message<OTF2_EvtWriter_MpiRecv, OTF2_EvtWriter_MpiIrecv>(
            message.destination, at, message.source, message, ticket);
    }
    void complete_send(Rank rank, Instant at, Ticket ticket) override {
        events_.add<OTF2_EvtWriter_MpiIsendComplete>(rank, at, ticket);
    }
    void post_receive(Rank rank, Instant at, Ticket ticket) override {
        events_.add<OTF2_EvtWriter_MpiIrecvRequest>(rank, at, ticket);
    }
    void cancel_receive(Rank rank, Instant at, Ticket ticket) override {
        events_.add<OTF2_EvtWriter_MpiRequestCancelled>(rank, at, ticket);
    }

    void close() override {
        Otf2Archive archive{destination_.path, ranks()};
        definitions_.write(archive,
                           {.platform_name = destination_.platform_name,
                            .fabric = fabric(),
                            .node_names = node_names(),
                            .event_counts = events_.write(archive, ranks(), destination_.progress),
                            .regions = regions(),
                            .end = latest()});
        archive.close();
    }

    Destination destination_;
    Otf2Events events_;
    Otf2Definitions definitions_;
    std::vector<Location> locations_;
};

} // namespace

std::unique_ptr<ReplayObserver> make_otf2_exporter(const Destination& destination) {
    return std::make_unique<Otf2Exporter>(destination);
}

} // namespace vtime::exports

#include "traces/import/otf2/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace vtime::otf2 {
namespace {

std::optional<Operation> operation_of(OTF2_CollectiveOp code) {
    static const std::map<OTF2_CollectiveOp, Operation> operations{
        {OTF2_COLLECTIVE_OP_BARRIER, Operation::barrier},
        {OTF2_COLLECTIVE_OP_BCAST, Operation::bcast},
        {OTF2_COLLECTIVE_OP_GATHER, Operation::gather},
        {OTF2_COLLECTIVE_OP_GATHERV, Operation::gatherv},
        {OTF2_COLLECTIVE_OP_SCATTER, Operation::scatter},
        {OTF2_COLLECTIVE_OP_SCATTERV, Operation::scatterv},
        {OTF2_COLLECTIVE_OP_ALLGATHER, Operation::allgather},
        {OTF2_COLLECTIVE_OP_ALLGATHERV, Operation::allgatherv},
        {OTF2_COLLECTIVE_OP_ALLTOALL, Operation::alltoall},
        {OTF2_COLLECTIVE_OP_ALLTOALLV, Operation::alltoallv},
        {OTF2_COLLECTIVE_OP_ALLTOALLW, Operation::alltoallw},
        {OTF2_COLLECTIVE_OP_ALLREDUCE, Operation::allreduce},
        {OTF2_COLLECTIVE_OP_REDUCE, Operation::reduce},
        {OTF2_COLLECTIVE_OP_REDUCE_SCATTER, Operation::reduce_scatter},
        {OTF2_COLLECTIVE_OP_SCAN, Operation::scan},
        {OTF2_COLLECTIVE_OP_EXSCAN, Operation::exscan},
        {OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, Operation::reduce_scatter_block},
        // The making of a communicator holds its members together as a barrier does.
        {OTF2_COLLECTIVE_OP_CREATE_HANDLE, Operation::barrier}};
    const auto found = operations.find(code);
    return found != operations.end() ? std::optional{found->second} : std::nullopt;
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [name](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

class ScriptWriter : public CallbackTarget {
public:
    ScriptWriter(const Definitions& definitions, Rank rank, Scripts& scripts)
        : definitions_{definitions}, rank_{rank}, scripts_{scripts},
          actions_{scripts.ranks[index_of(rank)]} {}

    void enter(OTF2_RegionRef id) {
        const auto found = definitions_.regions.find(id);
        require(found != definitions_.regions.end(), "enters a region that is not defined");
        const Region& region = found->second;
        if (region.is_mpi && !definitions_.is_own_export) {
            require(!has_any(region.name, {"eighbor_all"}),
                    "calls a neighbourhood collective, whose messages OTF2 lacks");
            has_finalized_ |= region.name == "MPI_Finalize";
        }
        if (region.is_mpi && !is_in_mpi()) {
            call_ = {.region = &region, .caller = stack_.empty() ? nullptr : stack_.back()};
        }
        stack_.push_back(&region);
    }

    void leave(OTF2_RegionRef /*id*/) {
        require(!stack_.empty(), "leaves a region that it has not entered");
        const Region& region = *stack_.back();
        stack_.pop_back();
        if (!region.is_mpi) {
            return;
        }
        for (const Slot slot : std::exchange(call_.exchanged, {})) {
            await(slot);
        }
        if (region.name == "MPI_Init" || region.name == "MPI_Init_thread") {
            compute_ = 0;
            actions_.clear();
        } else if (!call_.is_begun && !definitions_.is_own_export &&
                   !has_any(region.name, {"Wait", "Test", "robe"})) {
            compute_ += std::exchange(call_.ticks, 0); // it packs data, or writes a file
        } else if (!call_.is_begun && !definitions_.is_own_export &&
                   has_any(region.name, {"Test", "Iprobe", "Improbe"})) {
            scripts_.caveats.emplace("The program polls. What it does between polls counts as "
                                     "computing, however soon the message comes.");
        }
    }

    void send(std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag, std::uint64_t bytes) {
        event::Send send = message(peer, comm, tag, bytes);
        const std::string_view name = innermost_name();
        // vtime's exports have a background operation's messages wherever the rank then was.
        const bool is_this_call = name.ends_with("end") && !has_any(name, {"_I", "isend"}) &&
                                  name.starts_with("MPI_") != is_internal(send.tag);
        if (!is_this_call) {
            send.style = event::Style::nonblocking;
            send.slot = new_slot();
        }
        add(send);
        if (!is_this_call && has_any(name, {"Sendrecv"})) {
            call_.exchanged.push_back(send.slot);
        } else if (!is_this_call) {
            drop(send.slot);
        }
    }

    void start_send(std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag, std::uint64_t bytes,
                    std::uint64_t request) {
        event::Send send = message(peer, comm, tag, bytes);
        send.style = event::Style::nonblocking;
        send.slot = new_slot();
        add(send);
        requests_[request] = {send.slot, actions_.size() - 1};
    }

    void complete_send(std::uint64_t request) {
        const Slot slot = take(request).slot;
        has_any(innermost_name(), {"equest_free"}) ? drop(slot) : await(slot);
    }

    void receive(std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag, std::uint64_t bytes) {
        const event::Send sent = message(peer, comm, tag, bytes);
        add(event::Receive{.pattern = {sent.context, sent.peer, sent.tag}, .bytes = bytes});
    }

    // What it receives is told only at its end.
    void start_receive(std::uint64_t request) {
        add(std::monostate{});
        requests_[request] = {new_slot(), actions_.size() - 1};
    }

    void complete_receive(std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag,
                          std::uint64_t bytes, std::uint64_t request) {
        const event::Send sent = message(peer, comm, tag, bytes);
        const auto [slot, place] = take(request);
        actions_[place] = event::Receive{.style = event::Style::nonblocking,
                                         .slot = slot,
                                         .pattern = {sent.context, sent.peer, sent.tag},
                                         .bytes = bytes};
        await(slot);
    }

    void cancel(std::uint64_t request) { actions_[take(request).place] = std::monostate{}; }

    void begin_collective() {
        add(std::monostate{});
        collective_ = actions_.size() - 1;
    }

    void end_collective(OTF2_CollectiveOp code, OTF2_CommRef comm, std::uint32_t root,
                        std::uint64_t sent, std::uint64_t received) {
        require(collective_.has_value(), "ends a collective that it has not begun");
        const std::size_t start = *std::exchange(collective_, {});
        const std::optional<Operation> operation = operation_of(code);
        if (!operation) {
            return;
        }
        const Communicator& group = communicator(comm);
        if (!group.other_members.empty()) {
            return require(definitions_.is_own_export,
                           "calls a collective on an intercommunicator, whose messages OTF2 lacks");
        }
        if (!group.is_self) {
            const bool has_messages =
                std::any_of(actions_.begin() + static_cast<std::ptrdiff_t>(start), actions_.end(),
                            [](const Action& action) {
                                return std::holds_alternative<event::Send>(action) ||
                                       std::holds_alternative<event::Receive>(action);
                            });
            // Without messages, an export's collective was left to the switches, or had no data.
            const bool may_be_offloaded =
                operation == Operation::barrier || operation == Operation::allreduce;
            actions_[start] = join(
                group,
                {*operation, root < group.members.size() ? root : 0, !definitions_.is_own_export},
                {sent, received},
                definitions_.is_own_export && (has_messages || !may_be_offloaded));
            add(event::EndCollective{});
        }
    }

    void complete_collective(OTF2_CollectiveOp code, OTF2_CommRef comm, std::uint32_t root,
                             std::uint64_t sent, std::uint64_t received,
                             std::uint64_t /*request*/) {
        if (!definitions_.is_own_export) {
            scripts_.caveats.emplace("Nonblocking collectives are timed as blocking ones where "
                                     "they complete, so they overlap nothing.");
            begin_collective();
            end_collective(code, comm, root, sent, received);
        }
    }

    void finish() {
        flush_compute();
        require(requests_.empty() || has_finalized_ || definitions_.is_own_export,
                "stops before its requests are complete");
        if (!has_finalized_ && !definitions_.is_own_export) {
            scripts_.caveats.emplace(
                "Some rank's events end before MPI_Finalize, so this is only a part of the run.");
        }
    }

    // A callback that hands a record's own fields to `handler`.
    template <auto handler, class... Fields>
    static OTF2_CallbackCode on(OTF2_LocationRef /*location*/, OTF2_TimeStamp time,
                                std::uint64_t /*position*/, void* data,
                                OTF2_AttributeList* /*attributes*/, Fields... fields) {
        return call<ScriptWriter>(data, [&](ScriptWriter& writer) {
            writer.advance(time);
            if constexpr (std::is_null_pointer_v<decltype(handler)>) {
                writer.require(false,
                               "makes one-sided accesses, which vtime does not read from OTF2");
            } else {
                (writer.*handler)(fields...);
            }
        });
    }

private:
    struct Request {
        Slot slot{};
        std::size_t place = 0;
    };
    struct OpenCall {
        const Region* region = nullptr;
        const Region* caller = nullptr;
        bool is_begun = false; // in the script
        std::uint64_t ticks = 0;
        std::vector<Slot> exchanged{};
    };

    void require(bool holds, std::string_view otherwise) const {
        if (!holds) {
            throw InputError{
                fmt::format("in the OTF2 trace, rank {} {}", index_of(rank_), otherwise)};
        }
    }

    [[nodiscard]] bool is_in_mpi() const { return std::ranges::any_of(stack_, &Region::is_mpi); }

    [[nodiscard]] std::string_view innermost_name() const {
        return stack_.empty() ? std::string_view{} : stack_.back()->name;
    }

    void advance(OTF2_TimeStamp time) {
        const std::uint64_t ticks = time - std::min(time, now_.value_or(time));
        now_ = std::max(time, now_.value_or(time));
        const bool is_innermost_mpi = !stack_.empty() && stack_.back()->is_mpi;
        const bool computes = definitions_.is_own_export ? innermost_name() == "compute"
                                                         : !is_innermost_mpi && !has_finalized_;
        (computes ? compute_ : call_.ticks) += ticks;
    }

    void flush_compute() {
        constexpr double longest_burst = 1e6;
        const double seconds =
            static_cast<double>(std::exchange(compute_, 0)) * definitions_.seconds_per_tick;
        require(seconds < longest_burst, "computes for more than a million seconds");
        if (seconds > 0) {
            actions_.emplace_back(
                std::chrono::round<Duration>(std::chrono::duration<double>{seconds}));
        }
    }

    void add(const Action& action) {
        flush_compute();
        if (call_.region != nullptr && !std::exchange(call_.is_begun, true)) {
            Site site{call_.region->name};
            if (call_.caller != nullptr) {
                site.frames.push_back({.function = call_.caller->name, .file = call_.caller->file});
            }
            actions_.emplace_back(event::Call{site.id()});
            scripts_.sites.try_emplace(site.id(), site);
        }
        actions_.push_back(action);
    }

    const Communicator& communicator(OTF2_CommRef id) {
        const auto found = definitions_.communicators.find(id);
        require(found != definitions_.communicators.end(),
                "uses a communicator that is not defined");
        scripts_.communicators.emplace(found->second.context, &found->second);
        return found->second;
    }

    event::Send message(std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag,
                        std::uint64_t bytes) {
        const Communicator& group = communicator(comm);
        const bool is_on_first_side =
            !group.other_members.empty() &&
            std::ranges::find(group.members, rank_) != group.members.end();
        const std::vector<Rank>& peers = is_on_first_side ? group.other_members : group.members;
        require(group.is_self ||
                    peer < (group.has_world_ranks ? definitions_.locations.size() : peers.size()),
                "names a peer that is not in its communicator");
        const std::string_view name = innermost_name();
        using Mode = event::Send::Mode;
        return {.peer = group.is_self           ? rank_
                        : group.has_world_ranks ? id_at<Rank>(peer)
                                                : peers[peer],
                .context = group.context,
                .tag = static_cast<Tag>(tag),
                .bytes = bytes,
                .mode = has_any(name, {"Ssend", "ssend"})   ? Mode::synchronous
                        : has_any(name, {"Bsend", "bsend"}) ? Mode::buffered
                                                            : Mode::standard};
    }

    JoinCollective join(const Communicator& group, const SharedCollective& own,
                        SharedCollective::Totals totals, bool has_messages) {
        auto& [calls, place] =
            memberships_.try_emplace(group.context, 0, group.members.size()).first->second;
        if (calls == 0) {
            place = static_cast<std::size_t>(std::ranges::find(group.members, rank_) -
                                             group.members.begin());
        }
        require(place < group.members.size(),
                "calls a collective on a communicator that it is not in");
        std::deque<SharedCollective>& all = scripts_.collectives[group.context];
        if (all.size() == calls) {
            all.emplace_back(own).members.resize(group.members.size());
        }
        SharedCollective& shared = all[calls++];
        require(shared.operation == own.operation,
                "calls another collective than the other members do");
        shared.members[place] = totals;
        if (!has_messages &&
            (own.operation == Operation::alltoallv || own.operation == Operation::alltoallw)) {
            scripts_.caveats.emplace("OTF2 has only each rank's totals of an MPI_Alltoallv, which "
                                     "are spread over all partners.");
        }
        return {group.context, static_cast<std::uint32_t>(place), &shared, has_messages};
    }

    Slot new_slot() {
        if (free_slots_.empty()) {
            return id_at<Slot>(slots_++);
        }
        const Slot slot = free_slots_.back();
        free_slots_.pop_back();
        return slot;
    }

    Request take(std::uint64_t id) {
        const auto entry = requests_.extract(id);
        require(!entry.empty(), "completes a request that it has not started");
        return entry.mapped();
    }

    void drop(Slot slot) {
        add(event::Free{slot});
        free_slots_.push_back(slot);
    }

    void await(Slot slot) {
        add(Await{slot});
        free_slots_.push_back(slot);
    }

    const Definitions& definitions_;
    Rank rank_;
    Scripts& scripts_;
    std::vector<Action>& actions_;
    std::vector<const Region*> stack_;
    OpenCall call_;
    std::optional<OTF2_TimeStamp> now_;
    std::uint64_t compute_ = 0; // ticks that are not yet in the script
    bool has_finalized_ = false;
    std::optional<std::size_t> collective_;
    std::map<ContextId, std::pair<std::size_t, std::size_t>>
        memberships_; // calls so far, and place
    std::map<std::uint64_t, Request> requests_;
    std::vector<Slot> free_slots_;
    std::size_t slots_ = 0;
};

void listen_to_events(OTF2_EvtReaderCallbacks* callbacks) {
    using Writer = ScriptWriter;
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, Writer::on<&Writer::enter>);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, Writer::on<&Writer::leave>);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, Writer::on<&Writer::send>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, Writer::on<&Writer::start_send>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks,
                                                        Writer::on<&Writer::complete_send>);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, Writer::on<&Writer::receive>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks,
                                                       Writer::on<&Writer::start_receive>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, Writer::on<&Writer::complete_receive>);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, Writer::on<&Writer::cancel>);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks,
                                                          Writer::on<&Writer::begin_collective>);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks,
                                                        Writer::on<&Writer::end_collective>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(
        callbacks, Writer::on<&Writer::complete_collective>);
    OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks, Writer::on<nullptr>);
    OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks, Writer::on<nullptr>);
    OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(callbacks, Writer::on<nullptr>);
}

} // namespace

Scripts read_scripts(Archive& archive) {
    const Definitions& definitions = archive.definitions();
    const std::unique_ptr<OTF2_EvtReaderCallbacks, decltype(&OTF2_EvtReaderCallbacks_Delete)>
        callbacks{OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete};
    listen_to_events(callbacks.get());
    Scripts scripts;
    scripts.ranks.resize(definitions.locations.size());
    for (std::size_t rank = 0; rank < scripts.ranks.size(); ++rank) {
        ScriptWriter writer{definitions, id_at<Rank>(rank), scripts};
        archive.read_events(id_at<Rank>(rank), callbacks.get(), &writer, writer);
        writer.finish();
    }
    return scripts;
}

} // namespace vtime::otf2

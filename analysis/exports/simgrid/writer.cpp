#include "analysis/exports/simgrid/writer.hpp"

#include "analysis/exports/simgrid/kept_collectives.hpp"
#include "analysis/exports/simgrid/losses.hpp"
#include "analysis/exports/simgrid/script.hpp"
#include "analysis/exports/text.hpp"
#include "platform_models/noise.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

namespace vtime {
namespace simgrid {
namespace {

class Transcriber final : public ReplayObserver {
public:
    Transcriber(const Trace& trace, const ReplayPlan& plan, const std::filesystem::path& folder)
        : platform_{plan.platform}, kept_{trace, plan.algorithms}, script_{folder,
                                                                           trace.info().ranks} {}

    void start(const Fabric& fabric, std::size_t ranks) override {
        for (std::size_t index = 0; index < ranks; ++index) {
            const auto rank = id_at<Rank>(index);
            ranks_.push_back({platform_.node.flops.per_second * fabric.location(rank).cpu_speedup,
                              {platform_.noise, rank}});
        }
    }

    void defined(Rank rank, ContextId context, const Membership& membership) override {
        const std::vector<Rank>& members = *membership.members;
        if (members.size() == ranks_.size() && !membership.remote_members &&
            (context == world_context || std::ranges::is_sorted(members))) {
            state(rank).worlds.insert(context);
        } else {
            state(rank).worlds.erase(context);
        }
    }

    void begin(Rank rank, Instant /*at*/, const Event& event) override {
        RankState& own = state(rank);
        own.is_polling = std::holds_alternative<event::Polls>(event);
        own.is_waiting = std::holds_alternative<event::Wait>(event);
        const auto* const collective = std::get_if<event::Collective>(&event);
        if (own.depth == 0 && collective != nullptr) {
            enter(rank, *collective);
        } else if (own.depth == 0) {
            count_losses(event);
        }
        own.depth += collective != nullptr ? 1 : 0;
    }

    void end(Rank rank, Instant /*at*/, const Event& event) override {
        RankState& own = state(rank);
        own.is_polling = own.is_waiting = false;
        write_waits(rank);
        if (std::holds_alternative<event::EndCollective>(event) && --own.depth == 0 && own.line) {
            leave(rank, *std::exchange(own.line, std::nullopt));
        }
    }

    void spent(Rank rank, const Span& span) override {
        RankState& own = state(rank);
        if (span.kind == Span::Kind::compute || own.is_polling) {
            write_waits(rank);
            own.computed +=
                own.noise.own_time_until(span.end) - own.noise.own_time_until(span.start);
        }
        if (!own.line) {
            script_.compute(rank, take_flops(rank));
        }
    }

    void posted(Rank rank, const Post& post) override {
        write_waits(rank);
        if (!state(rank).line) {
            std::visit([&](const auto& action) { write(rank, action); }, post.action);
        }
    }

    void matched(Rank rank, const notice::Matched& matched) override {
        const Envelope& envelope = matched.envelope;
        script_.match(matched.request, {envelope.source, rank, envelope.sequence, envelope.bytes});
        if (envelope.tag == window_completed_tag) {
            state(rank).epoch_ends.insert(matched.request);
        }
    }

    void completed(Rank rank, const notice::Completed& completed) override {
        state(rank).completions[completed.request] = completed.at;
    }

    void released(Rank rank, Instant /*at*/, RequestId request) override {
        RankState& own = state(rank);
        const auto completion = own.completions.extract(request);
        own.waits.emplace_back(completion ? completion.mapped() : Instant{}, request);
        if (!own.is_waiting) {
            write_waits(rank);
        }
        if (const auto target = own.targets.extract(request); target && !own.line) {
            script_.wait_for_transfers(rank, target.mapped());
        }
        if (own.epoch_ends.erase(request) > 0) {
            script_.wait_for_loose(rank);
        }
    }

    std::vector<std::string> finish() {
        script_.finish();
        losses_[loss::late_receive] = script_.late_receives();
        losses_[loss::added_receive] = script_.added_receives();
        std::vector<std::string> notes{fmt::format(
            "Computing and sleep are written as flops, at {}. All messages are on MPI_COMM_WORLD, "
            "each with a tag of its own.",
            written(platform_.node.flops))};
        for (std::size_t kind = 0; kind < loss::kinds; ++kind) {
            if (losses_.at(kind) > 0) {
                notes.push_back(fmt::format("{}: {}.", loss::notes.at(kind), losses_.at(kind)));
            }
        }
        return notes;
    }

private:
    struct RankState {
        double flops_per_second;
        Interruptions noise;
        Duration computed{}; // and not yet written
        std::size_t depth = 0;
        std::optional<CollectiveLine> line{}; // inside a kept collective
        bool is_polling = false;
        bool is_waiting = false;
        std::map<RequestId, Instant> completions{};
        std::vector<std::pair<Instant, RequestId>> waits{}; // not yet written
        std::set<ContextId> worlds{};
        std::map<RequestId, Rank> targets{}; // of accesses that have a request
        std::set<RequestId> epoch_ends{};    // receives of MPI_Win_complete's message
    };

    RankState& state(Rank rank) { return ranks_[index_of(rank)]; }

    double take_flops(Rank rank) {
        RankState& own = state(rank);
        return static_cast<double>(std::exchange(own.computed, {}).count()) * own.flops_per_second /
               std::pico::den;
    }

    // MPI_Waitall pays for its receives in the order of their completion.
    void write_waits(Rank rank) {
        auto& waits = state(rank).waits;
        std::ranges::sort(waits);
        for (const auto& [completion, request] : waits) {
            script_.wait(rank, request);
        }
        waits.clear();
    }

    void enter(Rank rank, const event::Collective& collective) {
        const bool is_kept =
            state(rank).worlds.contains(collective.context) && kept_.keeps(collective);
        ++losses_[is_kept ? loss::kept_collective : loss::expanded_collective];
        if (is_kept) {
            state(rank).line = line_of(collective.call, ranks_.size());
            script_.enter_collective(rank);
        }
    }

    void leave(Rank rank, const CollectiveLine& line) {
        losses_[loss::arithmetic] += state(rank).computed > Duration{} ? 1 : 0;
        script_.leave_collective(
            rank, line.tail ? fmt::format("{} {} {}", line.head, take_flops(rank), *line.tail)
                            : line.head);
        script_.compute(rank, take_flops(rank));
    }

    void count_losses(const Event& event) {
        if (const auto* receive = std::get_if<event::Receive>(&event)) {
            losses_[loss::wildcard] += receive->has_wildcard() ? 1 : 0;
        } else if (const auto* wait = std::get_if<event::Wait>(&event)) {
            losses_[loss::poll] += wait->kind != event::Wait::Kind::all ? 1 : 0;
        } else if (std::holds_alternative<event::Polls>(event)) {
            ++losses_[loss::poll];
        } else if (std::holds_alternative<event::Probe>(event)) {
            ++losses_[loss::probe];
        } else if (is_one_of<event::Category, event::Accounting>(event)) {
            ++losses_[loss::category];
        }
    }

    void write(Rank rank, const post::Send& send) {
        losses_[loss::synchronous_send] += send.mode == post::SendMode::synchronous ? 1 : 0;
        script_.send(send.request, {rank, send.destination, send.sequence, send.bytes});
    }
    void write(Rank rank, const post::Receive& receive) { script_.receive(rank, receive.request); }
    void write(Rank rank, const post::ReceiveClaimed& receive) {
        script_.receive(rank, receive.request);
    }
    void write(Rank rank, const post::Drain& drain) {
        script_.wait_for_transfers(rank, drain.target);
    }
    void write(Rank rank, const post::Flush& flush) {
        script_.wait_for_transfers(rank, flush.target);
    }
    void write(Rank /*rank*/, const post::Cancel& /*cancel*/) { ++losses_[loss::probe]; }
    void write(Rank /*rank*/, const post::Lock& /*lock*/) { ++losses_[loss::lock]; }
    void write(Rank /*rank*/, const auto& /*action*/) {}

    void write(Rank rank, const post::Access& operation) {
        ++losses_[loss::access];
        const Rank target = operation.target;
        if (target == rank) {
            return;
        }
        if (operation.kind != AccessKind::read) {
            script_.transfer({rank, target, operation.sequence, operation.written}, rank, false);
        }
        if (operation.kind != AccessKind::write) {
            script_.transfer({target, rank, operation.sequence, operation.read}, rank, true);
        }
        if (operation.request != no_request) {
            state(rank).targets[operation.request] = target;
        }
    }

    // For all members at once, when the last has come.
    void write(Rank rank, const post::Barrier& barrier) {
        if (barrier.kind == post::Barrier::Kind::shortest) {
            return;
        }
        const std::pair name{barrier.context, barrier.first_member};
        std::vector<Rank>& members = meetings_[name];
        members.push_back(rank);
        if (members.size() == barrier.members) {
            std::ranges::sort(members);
            script_.meet(members);
            meetings_.erase(name);
            ++losses_[loss::meeting];
        }
    }

    const Platform& platform_;
    KeptCollectives kept_;
    Script script_;
    std::vector<RankState> ranks_;
    std::map<std::pair<ContextId, Rank>, std::vector<Rank>> meetings_;
    std::array<std::uint64_t, loss::kinds> losses_{};
};

} // namespace
} // namespace simgrid

std::vector<std::string> export_simgrid(const Trace& trace, const ReplayPlan& plan,
                                        const std::filesystem::path& output,
                                        const std::function<void(double)>& progress,
                                        const std::filesystem::path& home) {
    const std::filesystem::path folder = output.string() + "_files";
    create_directory(folder);
    simgrid::Transcriber transcriber{trace, plan, folder};
    std::vector<std::string> notes = replay(trace, plan, &transcriber, progress).caveats;
    std::ranges::move(transcriber.finish(), std::back_inserter(notes));
    exports::TextOutput index{output};
    for (std::size_t rank = 0; rank < trace.info().ranks; ++rank) {
        index.print("{}\n",
                    simgrid::Script::file_of(home / folder.filename(), id_at<Rank>(rank)).string());
    }
    index.close();
    notes.push_back(fmt::format("To replay it{}: smpirun -np {} -platform FILE.xml -replay {}",
                                home.empty() ? ", in its folder" : "", trace.info().ranks,
                                (home / output.filename()).string()));
    return notes;
}

} // namespace vtime

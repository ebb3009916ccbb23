#include "traces/import/otf2/reader.hpp"

#include "traces/group.hpp"
#include "traces/import/otf2/script.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime {
namespace otf2 {

class ScriptReader final : public RankReader {
public:
    ScriptReader(const Scripts& scripts, Rank rank,
                 std::span<const Communicator* const> communicators)
        : rank_{rank}, actions_{scripts.ranks[index_of(rank)]}, undefined_{communicators} {}

    const Event* next() override {
        site_.reset();
        if (!undefined_.empty()) {
            define(*undefined_.front());
            undefined_ = undefined_.subspan(1);
            return &event_;
        }
        while (place_ < actions_.size()) {
            if (std::visit([this](const auto& action) { return take(action); },
                           actions_[place_++])) {
                return &event_;
            }
        }
        return &(event_ = event::Finish{});
    }

    [[nodiscard]] std::optional<SiteId> call() const override { return site_; }
    [[nodiscard]] std::string position() const override {
        return fmt::format("rank {} of the OTF2 trace, action {}", index_of(rank_), place_);
    }
    [[nodiscard]] std::uint64_t bytes_read() const override { return place_; }

private:
    void define(const Communicator& group) {
        const bool is_on_other_side =
            std::ranges::find(group.other_members, rank_) != group.other_members.end();
        members_ = group.is_self ? runs_of({&rank_, 1})
                                 : runs_of(is_on_other_side ? group.other_members : group.members);
        remote_members_ = runs_of(is_on_other_side ? group.members : group.other_members);
        event_ = event::Communicator{group.context, members_, remote_members_};
    }

    // These return whether there is an event.
    static bool take(std::monostate /*nothing*/) { return false; }
    bool take(event::Call call) {
        site_ = call.site;
        return false;
    }
    bool take(Duration burst) {
        site_.reset();
        return take(event::Burst{.cpu = burst});
    }
    bool take(Await first) {
        slots_ = {first.slot};
        for (; place_ < actions_.size() && std::holds_alternative<Await>(actions_[place_]);
             ++place_) {
            slots_.push_back(std::get<Await>(actions_[place_]).slot);
        }
        return take(event::Wait{.slots = slots_});
    }
    bool take(JoinCollective join) {
        return take(event::Collective{.context = join.context,
                                      .call = join.shared->call_of(join.place, sent_, received_),
                                      .has_messages = join.has_messages});
    }
    bool take(const auto& event) {
        event_ = event;
        return true;
    }

    Rank rank_;
    std::span<const Action> actions_;
    std::span<const Communicator* const> undefined_;
    std::size_t place_ = 0;
    std::optional<SiteId> site_;
    Event event_;
    std::vector<MemberRun> members_;
    std::vector<MemberRun> remote_members_;
    std::vector<Slot> slots_;
    std::vector<ByteCount> sent_;
    std::vector<ByteCount> received_;
};

class ImportedTrace final : public Trace {
public:
    explicit ImportedTrace(const std::filesystem::path& anchor)
        : archive_{anchor}, scripts_{read_scripts(archive_)},
          communicators_(scripts_.ranks.size()) {
        info_ = {.origin = "otf2",
                 .ranks = scripts_.ranks.size(),
                 .caveats = {scripts_.caveats.begin(), scripts_.caveats.end()},
                 .files = {anchor.string(),
                           std::filesystem::path{anchor}.replace_extension(".def").string()},
                 .has_values = false,
                 .sites = std::make_shared<const Sites>(std::move(scripts_.sites))};
        for (const std::vector<Action>& actions : scripts_.ranks) {
            info_.bytes += actions.size();
        }
        for (const auto& [context, group] : scripts_.communicators) {
            give_to_members(*group);
        }
        if (!archive_.definitions().is_own_export) {
            info_.caveats.emplace_back(
                "Computing is the trace's wall-clock time between MPI calls, with the tracer's "
                "overhead in it. Collectives use Open MPI's algorithms.");
        }
        if (archive_.definitions().has_other_threads) {
            info_.caveats.emplace_back("Only each rank's first thread is read.");
        }
    }

    [[nodiscard]] const TraceInfo& info() const override { return info_; }
    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return std::make_unique<ScriptReader>(scripts_, rank, communicators_[index_of(rank)]);
    }

private:
    void give_to_members(const Communicator& group) {
        for (std::size_t rank = 0; group.is_self && rank < communicators_.size(); ++rank) {
            communicators_[rank].push_back(&group);
        }
        for (const std::vector<Rank>* const side : {&group.members, &group.other_members}) {
            for (const Rank member : *side) {
                communicators_[index_of(member)].push_back(&group);
            }
        }
    }

    Archive archive_;
    Scripts scripts_;
    std::vector<std::vector<const Communicator*>> communicators_; // of each rank
    TraceInfo info_;
};

} // namespace otf2

std::unique_ptr<Trace> open_otf2_trace(const std::filesystem::path& anchor) {
    return std::make_unique<otf2::ImportedTrace>(anchor);
}

} // namespace vtime

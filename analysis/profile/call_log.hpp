// Every call of every rank in a replay, with its time and whom it waited for.
#pragma once

#include "analysis/critical_path/critical_path.hpp"
#include "traces/transform/call_tracker.hpp"

#include <set>

namespace vtime {

struct LoggedCall {
    const Site* site = nullptr; // without frames, if the trace has none
    const std::string* category = nullptr;
    Instant start;
    Instant end;
    Duration compute{}; // since the call before, and between its own polls
    Duration mpi{};
    Duration waiting{};  // the part of `mpi` in which a partner was not yet ready
    ByteCount bytes = 0; // sent
    ByteCount size = 0;  // of its largest message, or of one member's part in a collective
    std::uint32_t messages = 0;
    bool is_of_all_ranks = false; // a blocking collective of theirs
};

// From the start of a wait until the partner was ready.
struct LateWait {
    std::size_t call = 0;
    Duration length{};
    Instant end; // of the whole wait
    Lateness lateness;
};

struct RankLog {
    std::vector<LoggedCall> calls;
    std::vector<LateWait> waits;
};

class CallLog : public CriticalPath {
public:
    // The trace must outlive this.
    explicit CallLog(const Trace& trace);

    // Replays it. Throws InputError.
    Summary fill(ReplayPlan plan, const std::function<void(double)>& progress);
    [[nodiscard]] const std::vector<RankLog>& ranks() const { return logs_; }

    [[nodiscard]] bool follows_reads() const final { return true; }
    void read(Rank rank, Instant at, const Event& event, std::optional<SiteId> site) final;
    void posted(Rank rank, const Post& post) override;
    void matched_by(const Message& message, RequestId id) final;
    void released(Rank rank, Instant at, RequestId id) final;
    void spent(Rank rank, const Span& span) final;
    void enter_category(Rank rank, std::string_view name) final;

protected:
    // The one that the rank is in, or has left last.
    LoggedCall& call_of(Rank rank);

private:
    struct Progress {
        CallTracker calls;
        Duration compute{}; // that no call has taken yet
        const std::string* category = nullptr;
        std::vector<ByteCount> request_sizes{};
    };

    void waited(Rank rank, std::span<const Interval> waits, Lateness lateness,
                bool are_for_epoch) final;
    const Site* site_named(const std::string& call);
    const Site* site_begun_by(const Event& event, std::optional<SiteId> mark, CallTracker& calls);
    void begin_call(Rank rank, Instant at, const Site* site);

    const Trace& trace_;
    std::vector<RankLog> logs_;
    std::vector<Progress> progress_;
    std::map<std::string, Site> bare_sites_;
    std::set<std::string, std::less<>> categories_;
    std::size_t calls_ = 0;
};

} // namespace vtime

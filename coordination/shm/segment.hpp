// The memory that the ranks of one host share. It has no name in any file system, so nothing is
// left behind however the job ends.
#pragma once

#include "coordination/clock/live_clock.hpp"
#include "coordination/clock/threads/thread_report.hpp"
#include "coordination/hosts.hpp"
#include "coordination/run_ahead/deferred_time.hpp"
#include "coordination/run_ahead/delegation.hpp"
#include "coordination/shm/doorbell.hpp"
#include "coordination/shm/eager_buffer.hpp"
#include "coordination/shm/operand_slot.hpp"
#include "coordination/shm/ring.hpp"
#include "hwcounters/host_cores.hpp"
#include "hwcounters/thread_files.hpp"
#include "hwcounters/wall_clock_origins.hpp"
#include "launch/settings.hpp"
#include "platform_models/rank_location.hpp"
#include "rank_model/accounts/ledger.hpp"
#include "support/file_descriptor.hpp"
#include "timewarp/posts.hpp"

#include <span>

namespace vtime {

// How well a rank's bursts could be measured.
struct MeterReport {
    int perf_errno = 0;
    bool sees_run_queue = true;
    bool changed_thread = false;
    HostDuration on_cpu{};
    HostDuration queued{};
    HostDuration asleep{};
    HostDuration others_on_cpu{}; // the application's other threads
    ThreadReport threads;
    std::array<bool, CounterModel::most_events> event_counted{};
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): lines are kept apart on purpose
struct RankSlot {
    static constexpr std::size_t ring_size = 512;

    // So that each, with its stamp, takes one cache line.
    static_assert(sizeof(Post) < cache_line && sizeof(Notice) < cache_line);
    Ring<Post, ring_size> posts;
    Ring<Notice, ring_size> notices;
    RunAheadLog run_ahead;
    DelegationLog delegations;
    alignas(cache_line) OperandSlots operands;
    alignas(cache_line) LiveClock clock;
    // The block whose end the rank waits for. The progress engine clears it when it wakes the rank.
    alignas(cache_line) std::atomic<BlockNumber> awaited{};
    alignas(cache_line) std::atomic<PayloadAddress> newest_envelope{};
    std::atomic<bool> wakes_for_envelope{false};
    alignas(cache_line) Doorbell bell;
    // A rank that waits for this one to move real bytes, and is to be woken when it has.
    std::atomic<Rank> waiting_peer{any_source};
    Doorbell sampler_bell; // asks for a live bound, with compute=counters
    alignas(cache_line) std::atomic<bool> notices_overflow{false}; // the driver holds more

    // For messages about a job that is stuck.
    alignas(cache_line) std::atomic<std::uint64_t> failed_polls{0};
    std::array<char, 40> call{}; // the collective or the window call that the rank is in

    // Written before the engine starts.
    alignas(cache_line) ThreadId thread;
    CpuSet cpus;

    // Written by the owner, before any burst.
    Rank rank{};
    RankLocation location;

    // Written before the rank posts Finish.
    PackedAccount account;
    MeterReport meter;
};

// One for every rank of the job.
struct RankEntry {
    HostId host{};
    std::uint32_t place = 0; // among that host's ranks
    RankLocation location;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): lines are kept apart on purpose
struct JobState {
    HostId host{};
    RankSettings settings;
    WallClockOrigins origins;
    std::atomic<bool> failed{false};
    std::atomic<bool> shares_memory_across_nodes{false};

    alignas(cache_line) Doorbell helper_bell;
    // The owner, the host's lowest rank, is waiting and runs the progress engine meanwhile.
    alignas(cache_line) std::atomic<bool> owner_drives{false};
    // Copies of eager sends that did not fit their eager buffers, in all ranks.
    alignas(cache_line) std::atomic<ByteCount> spilled_bytes{0};
    // Ranks that sleep until they are released.
    alignas(cache_line) std::atomic<int> sleepers{0};
    // If cores are short: ranks that are released but have not had a core since.
    std::atomic<int> queued{0};
    // For the Yielder: CPU time in the progress engine, and in bursts up to the ranks' last waits.
    alignas(cache_line) std::atomic<HostDuration::rep> computed{0};
    std::atomic<int> lost_yields{0};
    std::atomic<HostTime> yields_resume_at{};
};

class Segment {
public:
    // Both throw std::system_error.
    Segment(std::span<const RankEntry> ranks, HostId host, const RankSettings& settings);
    Segment(std::span<const RankEntry> ranks, HostId host, std::vector<FileDescriptor> files);
    Segment(const Segment&) = delete;
    Segment& operator=(const Segment&) = delete;
    ~Segment();

    // What another process needs for the second constructor.
    [[nodiscard]] std::vector<int> descriptors() const;

    [[nodiscard]] JobState& job() const { return *job_; }
    [[nodiscard]] std::span<RankEntry> ranks() const { return ranks_; }
    [[nodiscard]] bool has_other_hosts() const { return ranks_.size() > slots_.size(); }
    [[nodiscard]] bool runs_ahead() const {
        return job_->settings.runs_ahead && !has_other_hosts();
    }
    [[nodiscard]] bool is_local(Rank rank) const { return ranks_[index_of(rank)].host == host_; }
    [[nodiscard]] Reach reach(Rank from, Rank to) const {
        const RankLocation& own = ranks_[index_of(from)].location;
        return own.node == ranks_[index_of(to)].location.node ? Reach{own.ranks_on_node}
                                                              : across_network;
    }
    // Takes the locations from `located`.
    void locate_ranks(std::span<const RankEntry> located) const;

    // These are for the ranks of this host.
    [[nodiscard]] std::span<RankSlot> slots() const { return slots_; }
    [[nodiscard]] std::size_t place_of(Rank rank) const { return ranks_[index_of(rank)].place; }
    [[nodiscard]] RankSlot& slot(Rank rank) const { return slots_[place_of(rank)]; }
    [[nodiscard]] std::byte* eager_buffer(Rank rank) const {
        return reinterpret_cast<std::byte*>(slots_.data() + slots_.size()) +
               place_of(rank) * EagerBuffer::size;
    }

    // Does nothing for a rank on another host.
    void wake(Rank rank) const {
        if (is_local(rank)) {
            slot(rank).bell.ring();
        }
    }
    void wake_helper() const;
    // Also ends when `network_events`, a descriptor or -1, is readable.
    void sleep_as_helper(HostDuration longest, int network_events) const;

    // Where any rank may run. Valid once all have written their slots.
    [[nodiscard]] CpuSet cpus() const;
    [[nodiscard]] bool oversubscribed() const { return slots_.size() > cpus().cpus(); }

private:
    void map(std::span<const RankEntry> ranks);

    HostId host_;
    FileDescriptor file_;
    FileDescriptor helper_pipe_; // with other hosts
    JobState* job_ = nullptr;
    std::span<RankSlot> slots_;
    std::span<RankEntry> ranks_;
};

} // namespace vtime

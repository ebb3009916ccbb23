// Makes one rank's calls, as its events say.
#pragma once

#include "rank_model/accounts/ledger.hpp"
#include "rank_model/algorithms/run_steps.hpp"
#include "replay/replayed_window.hpp"

namespace vtime::replaying {

class Player {
public:
    // `job` must outlive the player.
    Player(Job& job, Rank rank, std::unique_ptr<RankReader> reader);
    Player(const Player&) = delete;
    Player& operator=(const Player&) = delete;

    void hear(const Notice& notice) { rank_.hear(notice); }
    // From the start, or from a release, until the rank blocks or ends.
    void go_on();

    // What hear() and go_on() will touch. Each reads what the one before it has asked for.
    void prefetch_requests() const { rank_.prefetch_requests(); }
    void prefetch_parts() const;
    void prefetch_trace() const { reader_->prefetch(); }

    [[nodiscard]] bool has_ended() const {
        return rank_.threads() != nullptr ? rank_.threads()->has_ended()
                                          : is_started_ && life_.await_ready();
    }
    [[nodiscard]] bool outruns_receivers() const { return rank_.outruns_receivers(); }
    [[nodiscard]] bool stops_short() const {
        return stops_short_ || (rank_.threads() != nullptr && rank_.threads()->stops_short());
    }
    [[nodiscard]] const RankReader& reader() const { return *reader_; }
    // The collective that it is in, and the place in the trace.
    [[nodiscard]] std::string whereabouts() const;
    [[nodiscard]] bool reads_clock_often() {
        return doubts() != nullptr && doubts()->reads_clock_often();
    }
    Account account();
    [[nodiscard]] Duration measured_once() const;

private:
    struct Held {
        RequestId request = no_request;
        bool is_claim = false;
        bool gets_cancelled = false;
    };

    RankModel& model() { return rank_.model(); }
    RankDoubts* doubts() { return rank_.doubts(); }
    Task live();
    const Event* read();
    void enter_next_step();
    Task play(const Event& event);
    Task finish_playing(Task call, const Event& event);

    Task perform(const event::Burst& burst);
    Task perform(const event::Polls& polls);
    Task perform(const event::Send& send);
    Task perform(const event::Receive& receive);
    Task perform(const event::Probe& probe);
    Task perform(const event::Wait& wait);
    Task perform(const event::Free& free);
    Task perform(const event::Cancel& cancel);
    Task perform(const event::Collective& collective);
    Task perform(const event::EndCollective& end);
    Task perform(const event::Spawn& spawn);
    Task perform(const event::Progress& progress);
    Task perform(const event::Communicator& communicator);
    Task perform(const event::OneSided& call);
    Task perform(const event::Category& category);
    Task perform(const event::Accounting& accounting);
    Task perform(const event::SplitByNode& split);
    static Task perform(const event::Finish& finish);

    // In threads/player_threads.cpp.
    struct CallState {
        std::vector<RequestId> awaited;
        std::size_t open_collectives = 0;
        Operation outermost{};
        Duration mpi_time_before_collective{};
        ReplayedRank::CallState of_rank;
    };
    static std::unique_ptr<RankReader> divided(const Job& job, std::unique_ptr<RankReader> reader);
    void make_threads();
    void swap_call_state(CallState& other);
    Task live_as_thread(std::uint64_t events_alone);
    Task play_whole(const Event& event);
    Task perform(const event::Outside& outside);
    // Readers take these out.
    static Task perform(const event::Thread& /*thread*/) { return {}; }
    static Task perform(const event::Call& /*call*/) { return {}; }

    Task wait_for_all_awaited();
    Task wait_for_awaited(const event::Wait& wait);
    Task dispose_of(Held held, event::Style style, Slot slot);
    Held& held_in(Slot slot);
    void hold(Slot slot, Held held);
    ReplayedWindow& window_of(const event::OneSided& call);
    void outlast_host(const event::Wait& wait, Instant start);

    // In word_waits.cpp. The first goes to the instant of a WordAccess, or of the one that ends its
    // loop, which is then the `event`.
    Task reach_word(const Event*& event);
    SharedWord& word_at(const event::OneSided& access, const WordFacts& facts);
    void apply_as_recorded(const event::OneSided& access, const WordFacts& facts, bool starts_loop);
    Task await_word(event::OneSided access, const WordFacts& facts, const WordLoop* loop);
    void doubt_word_wait(const event::OneSided& access, const WordFacts& facts,
                         const WordLoop* loop, std::uint64_t turns, Instant start);
    Task fail_turn(event::OneSided access, const WordLoop* pattern);

    // In collectives.cpp.
    [[nodiscard]] std::optional<ByteCount> bytes_for_switches(const event::Collective& collective);
    [[nodiscard]] bool supplies_messages(const event::Collective& collective);
    Task supply_messages(const event::Collective& collective);
    Task start_messages(const event::Collective& collective, StepListener* listener,
                        bool& prices_arithmetic);
    void compute_flops(double flops);
    Task skip_recorded_messages(bool keeps_arithmetic);

    std::unique_ptr<RankReader> reader_;
    ReplayedRank rank_;
    Ledger ledger_;
    std::optional<BurstReadings> bursts_; // if their measured times count
    std::vector<Held> slots_;
    std::vector<RequestId> awaited_;
    Lazy<std::map<ContextId, ReplayedWindow>> windows_;
    std::uint64_t word_accesses_ = 0; // that have been read
    std::uint64_t events_left_in_step_ = 0;

    std::size_t open_collectives_ = 0;
    Operation outermost_{};
    Duration mpi_time_before_collective_{};

    Task life_;
    bool is_started_ = false;
    bool stops_short_ = false;
};

} // namespace vtime::replaying

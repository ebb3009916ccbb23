// One thread at a time is in Open MPI and in vtime, so neither needs locks of its own. That gives
// MPI_THREAD_MULTIPLE, and lets a thread of ours move real bytes between the application's calls.
// The same wrappers tell a recording of each call.
//
// A thread gives the library up when its call returns, and where
// the call waits. In a modelled run the next is chosen in virtual time
// (rank_model/thread_turns.hpp), and in a real one they queue. Until the application has a second
// thread, none of that is done.
#pragma once

#include "coordination/clock/threads/shared_clock.hpp"

#include <functional>

namespace vtime {

class LiveRank;

class Library {
public:
    // At the end of MPI_Init. `live` is null in a real run. `begin` starts the first burst.
    static void open(RankClock& clock, LiveRank* live, bool is_multiple,
                     const std::function<void()>& begin);
    // In MPI_Finalize.
    static void close();

    // The application is about to run further threads, which may call MPI.
    static void expect_threads();
    // Null until then.
    static Library* shared() { return mode.load() == Mode::shared ? instance : nullptr; }

    // Around each of the application's calls. They may nest.
    class Call {
    public:
        Call();
        Call(const Call&) = delete;
        Call& operator=(const Call&) = delete;
        ~Call();

        [[nodiscard]] bool is_outermost() const { return hold_ != Hold::none; }

    private:
        enum class Hold : std::uint8_t { none, alone, turn };
        Hold hold_ = Hold::none;
    };
    // At each entry into vtime, in case the call has come past Call. Throws if that cannot be safe.
    static void check_call() {
        if (instance != nullptr && depth == 0) {
            instance->note_unseen_call();
        }
    }

    // In a modelled run: lets others in until the wait is over. Returns false if it must not.
    bool wait(const post::Block& block);
    // In a real run, while a call waits.
    void let_others_in();

private:
    enum class Mode : std::uint8_t { closed, one_thread, shared };
    using Lock = std::unique_lock<std::mutex>;

    struct User {
        explicit User(ThreadClock& clock) : caller{clock} {}

        SharedClock::Caller caller;
        Doorbell bell;
        bool has_turn = false;
        // What the rank keeps about the call that is open.
        decltype(RankSlot::call) call{};
        ByteCount working_set = 0;
    };

    Library(RankClock& clock, LiveRank* live, bool is_multiple)
        : clock_{clock}, live_{live}, is_multiple_{is_multiple} {}

    void note_unseen_call();
    bool take_alone();
    void start_turns();
    User& own_user();
    void enter();
    void leave();
    void end_call(User& user);
    void take_up(User& user);
    void queue_for_library(User& user, Lock& lock);
    void pass_library_on();
    void move_bytes_between_calls();
    bool try_to_move_bytes();

    // In library_turns.cpp.
    void take_turn(User& user, Lock& lock);
    void await_turn(User& user, Lock& lock);
    void sleep_in_queue(User& user, Lock& lock);
    void end_turn(const User& user, bool has_failed_poll);
    bool schedule(const User& own, Lock& lock);
    ThreadRoster::Survey survey(Instant wanted);
    ThreadRoster::Survey survey_for(const User& user, Instant wanted);
    Instant paced_horizon();
    void publish(Instant bound);
    void publish_between_calls();

    static inline std::atomic<Mode> mode{Mode::closed};
    static inline Library* instance = nullptr; // never destroyed, since threads may outlive MPI
    static inline thread_local int depth = 0;

    RankClock& clock_;
    LiveRank* live_;
    bool is_multiple_;
    bool is_contended_ = true; // if not, it only wraps the calls
    const pid_t first_thread_ = own_thread_id();
    std::atomic<bool> is_taken_{false}; // while there is one thread
    std::atomic<bool> wants_turns_{false};
    std::atomic<bool> has_unseen_calls_{false};
    std::optional<SharedClock> shared_clock_;

    std::mutex mutex_; // for the rest
    std::map<ThreadNumber, std::unique_ptr<User>> users_;
    User* owner_ = nullptr;    // it has its turn, or finds out whose is next
    std::vector<User*> queue_; // the others that are in a call
    std::atomic<std::size_t> queue_length_{0};
    std::optional<ThreadTurns> turns_;
    std::uint64_t calls_ = 0;
    HostTime paced_at_;
    // One of the queue looks now and then whether the library is free.
    User* watcher_ = nullptr;
    HostDuration watchers_nap_{};
    // While one thread only polls, and no other makes a call, the last survey holds for a while.
    struct Spin {
        const User* user = nullptr;
        std::uint64_t stamps_given = 0;
        ThreadRoster::Survey survey{};
        HostTime surveyed_at{};
    };
    Spin spin_;
};

// Has the application's calls of MPI make a Library::Call. After all other changes to them.
void redirect_mpi_calls();

} // namespace vtime

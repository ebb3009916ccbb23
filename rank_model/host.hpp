// What the rank model needs from whatever runs it: the plugin, a replay or a calibration trial.
//
// The model holds no global state, and reaches the engine and other ranks only through its host.
#pragma once

#include "platform_models/software_spec.hpp"
#include "timewarp/posts.hpp"

#include <span>

namespace vtime {

class RankHost {
public:
    virtual ~RankHost() = default;

    // Hands it to the engine, at the rank's present time.
    virtual void post(const Post::Action& action) = 0;
    // The same. A host that has real bytes to move starts them here.
    virtual void send(const post::Send& send) { post(send); }
    // The same, for two common posts, which a host may have a quicker way for.
    virtual void receive(const post::Receive& receive) { post(receive); }
    virtual void await(RequestId id) { post(post::Await{id}); }

    // Posts the block. The engine's notices, up to the release, go to RankModel::hear(). Returns
    // true if that is over, or false if the host will call RankModel::resume() afterwards.
    // `awaited` are all the requests of a wait for all, and otherwise empty.
    virtual bool block(const post::Block& block, std::span<const RequestId> awaited) = 0;

    [[nodiscard]] virtual Reach reach_of(Rank peer) const = 0;

    // Background operations are nonblocking collectives and the making of communicators. The first
    // says that a request of theirs has been applied. The second lets them go as far as they can.
    virtual void wake_background(RequestId /*applied*/) {}
    virtual void run_background() {}
};

// A stretch of one rank's time. A rank's spans follow each other without a gap, from zero.
struct Span {
    enum class Kind : std::uint8_t {
        compute,  // a burst, with its sleep
        overhead, // of a send or a receive, or of polls that did not stand for a wait
        wait,     // also a poll loop, and what it overshoots
    };

    Kind kind{};
    Instant start;
    Instant end;
    // Of a wait: the request whose completion ended it, or none. Its Completed has been told.
    RequestId cause = no_request;
};

// For a host that follows the rank's time, or its requests' stages (rank_model/request_table.hpp).
class RankListener {
public:
    virtual ~RankListener() = default;

    virtual void on_spent(const Span& /*span*/) {}
    virtual void on_failed_poll() {}

    // The first may come more than once.
    virtual void before_apply(RequestId /*id*/) {}
    virtual void after_apply(RequestId /*id*/) {}
    // Only for a receive that has its message.
    virtual void before_take(RequestId /*id*/) {}
    // Its number is then used again.
    virtual void before_remove(RequestId /*id*/) {}
};

} // namespace vtime

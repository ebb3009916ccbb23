#include "traces/import/simgrid/audit.hpp"

#include "support/input_error.hpp"
#include "support/seeded.hpp"
#include "traces/import/simgrid/request_audit.hpp"

#include <fmt/format.h>

#include <array>

namespace vtime::simgrid {
namespace {

// What all members of a collective must agree on.
struct Signature {
    Operation operation{};
    std::uint32_t root = 0;
    ByteCount bytes = 0;

    explicit Signature(const CollectiveCall& call) : operation{call.operation}, root{call.root} {
        const bool varies = operation == Operation::gatherv || operation == Operation::scatterv ||
                            !call.received.empty();
        bytes = varies ? 0 : call.count * call.element;
    }
    bool operator==(const Signature&) const = default;
};

std::optional<Signature> next_collective(CallReader& calls) {
    while (const Call* const call = calls.next()) {
        if (call->verb == Verb::collective) {
            return Signature{call->collective};
        }
    }
    return {};
}

std::string described(const std::optional<Signature>& call) {
    if (!call) {
        return "no further collective";
    }
    return fmt::format("{}{}{}", name_of(call->operation),
                       call->bytes > 0 ? fmt::format(" of {} bytes", call->bytes) : "",
                       call->root > 0 ? fmt::format(" with root {}", call->root) : "");
}

class Auditor {
public:
    explicit Auditor(const TraceLines& trace) : trace_{trace}, tallies_(trace.ranks.size()) {
        audit_.ranks.resize(trace.ranks.size());
    }

    Audit run(bool accepts_partial) && {
        const bool is_whole = check_ends(accepts_partial);
        for (std::size_t rank = 0; rank < tallies_.size(); ++rank) {
            follow(id_at<Rank>(rank));
        }
        for (std::size_t rank = 0; is_whole && rank < tallies_.size(); ++rank) {
            compare_collectives(id_at<Rank>(rank));
        }
        if (is_whole) {
            check_send_receives();
        }
        for (std::size_t rank = 0; is_whole && rank < tallies_.size(); ++rank) {
            explain_wildcards(id_at<Rank>(rank));
        }
        std::ranges::copy_if(doubts_, std::back_inserter(audit_.caveats),
                             [](const std::string& doubt) { return !doubt.empty(); });
        return std::move(audit_);
    }

private:
    enum Doubt : std::uint8_t {
        no_finalize,
        communicators,
        partial_waitall,
        waitany,
        testall,
        never_waited_for,
        null_irecv,
        doubt_count
    };

    struct Tally {
        std::int64_t unclaimed = 0; // sent to it, less its receives that are not in doubt
        std::int64_t wildcard_irecvs = 0;
        std::uint64_t first_wildcard_line = 0;
        std::uint64_t collectives = 0; // a hash of them all
    };

    // Each is told once, with its first place.
    void doubt(Doubt kind, Rank rank, std::uint64_t line, std::string_view text) {
        if (doubts_.at(kind).empty()) {
            doubts_.at(kind) = fmt::format("{}: {}", trace_.position(rank, line), text);
        }
    }

    // SMPI needs no finalize, so its absence means a cut only beside other signs.
    bool check_ends(bool accepts_partial) {
        const bool some_finalize =
            std::ranges::any_of(trace_.ranks, &TraceLines::RankLines::finalizes);
        bool is_whole = true;
        for (std::size_t rank = 0; rank < trace_.ranks.size(); ++rank) {
            const TraceLines::RankLines& lines = trace_.ranks[rank];
            if (lines.finalizes || !(some_finalize || lines.initializes)) {
                continue;
            }
            if (!some_finalize && !trace_.lacks_last_newline && !trace_.is_from_tracer) {
                doubt(no_finalize, id_at<Rank>(rank), lines.last,
                      "no rank ends with finalize. The trace may have been cut short.");
            } else if (accepts_partial) {
                audit_.ranks[rank].stops_short = true;
                is_whole = false;
            } else {
                throw InputError{fmt::format("{}: the trace is cut short: rank {} ends without "
                                             "finalize. --partial replays what there is",
                                             trace_.position(id_at<Rank>(rank), lines.last), rank)};
            }
        }
        return is_whole;
    }

    void follow(Rank rank) {
        CallReader calls{trace_, rank};
        RequestAudit requests{trace_.ranks[index_of(rank)].has_tests};
        while (const Call* const call = calls.next()) {
            count_messages(rank, *call, calls.line());
            follow_requests(rank, *call, calls.line().number, requests);
        }
        if (requests.finish() > 0 && !audit_.ranks[index_of(rank)].stops_short) {
            doubt(never_waited_for, rank, calls.line().number,
                  "the rank ends with requests that no line waits for (SMPI does not trace "
                  "MPI_Waitsome). They are waited for here.");
        }
        audit_.ranks[index_of(rank)].test_succeeds = requests.take_outcomes();
    }

    void follow_requests(Rank rank, const Call& call, std::uint64_t line, RequestAudit& requests) {
        switch (call.verb) {
        case Verb::send:
        case Verb::receive:
            return call.blocks ? void() : requests.start(call.key);
        case Verb::wait:
            return requests.wait(call.key);
        case Verb::test:
            return requests.test(call.key);
        case Verb::wait_all:
            if (requests.wait_all(call.requests)) {
                doubt(partial_waitall, rank, line,
                      "waitall counts fewer requests than are pending, and does not say which. "
                      "It waits for all of them, as in SMPI.");
            }
            return;
        case Verb::wait_any:
            if (call.requests != 1) {
                doubt(waitany, rank, line,
                      "waitAny does not say which request it took. Receives are taken in the "
                      "order of their posting, then sends.");
            }
            return requests.wait_any();
        case Verb::test_all:
            doubt(testall, rank, line,
                  "testall does not name its requests. The last of a run waits for all that are "
                  "pending.");
            return requests.test_all();
        default:
            return;
        }
    }

    void count_messages(Rank rank, const Call& call, const ActionLine& line) {
        Tally& own = tallies_[index_of(rank)];
        const bool is_exchange = call.verb == Verb::send_receive;
        if ((call.verb == Verb::send || is_exchange) && call.destination != no_peer) {
            ++tallies_[index_of(call.destination)].unclaimed;
            balance(rank, call.destination, call, 1);
        }
        if ((call.verb == Verb::receive || is_exchange) && call.source != no_peer) {
            has_wildcards_ |= call.source == any_source || call.tag == any_tag;
            balance(call.source, rank, call, -1);
            if (call.source != any_source || line.action != Action::irecv) {
                --own.unclaimed;
            } else if (own.wildcard_irecvs++ == 0) {
                own.first_wildcard_line = line.number;
            }
        }
        if (is_exchange && first_send_receive_.empty()) {
            first_send_receive_ = trace_.position(rank, line.number);
        }
        makes_communicators_ |= line.action == Action::comm_split;
        if (call.verb == Verb::collective) {
            count_collective(rank, Signature{call.collective}, line.number);
        }
    }

    void count_collective(Rank rank, const Signature& call, std::uint64_t line) {
        std::uint64_t& hash = tallies_[index_of(rank)].collectives;
        hash =
            scrambled(scrambled(hash + (index_of(call.operation) << 32U | call.root)) + call.bytes);
        if (makes_communicators_ || trace_.is_from_tracer) {
            doubt(communicators, rank, line,
                  "SMPI does not write a collective's communicator. All are taken to be on "
                  "MPI_COMM_WORLD.");
        }
    }

    // The sums are zero if every message has its receive.
    void balance(Rank from, Rank to, const Call& call, int sign) {
        const std::uint64_t hash =
            scrambled(scrambled(index_of(from) << 32U | index_of(to)) + index_of(call.tag));
        all_messages_ += hash * static_cast<std::uint64_t>(sign);
        exchanges_ += call.verb == Verb::send_receive ? hash * static_cast<std::uint64_t>(sign) : 0;
    }

    void check_send_receives() const {
        if (exchanges_ != 0 && all_messages_ != 0 && !has_wildcards_) {
            throw InputError{first_send_receive_ +
                             ": this or a later sendRecv has no partner. SMPI does not write its "
                             "tags, which are taken as 0, and leaves out an MPI_Sendrecv with "
                             "MPI_PROC_NULL. Record the program with vtime record"};
        }
    }

    void compare_collectives(Rank rank) const {
        if (tallies_[index_of(rank)].collectives == tallies_[0].collectives) {
            return;
        }
        CallReader first{trace_, Rank{0}};
        CallReader other{trace_, rank};
        std::optional<Signature> expected;
        std::optional<Signature> found;
        do {
            expected = next_collective(first);
            found = next_collective(other);
        } while (expected && found == expected);
        other.refuse(fmt::format("rank {} has {}, but rank 0 has {} ({}). All ranks must take part "
                                 "in a collective: one on a sub-communicator cannot be replayed",
                                 index_of(rank), described(found), described(expected),
                                 first.position()));
    }

    void explain_wildcards(Rank rank) {
        const Tally& tally = tallies_[index_of(rank)];
        if (tally.wildcard_irecvs == 0 || tally.unclaimed >= tally.wildcard_irecvs) {
            return;
        }
        if (tally.unclaimed > 0) {
            throw InputError{fmt::format(
                "{}: rank {} has {} irecvs from -333, and messages for {} of them. SMPI writes "
                "MPI_ANY_SOURCE and MPI_PROC_NULL alike, and leaves out MPI_Cancel, so the trace "
                "does not say which",
                trace_.position(rank, tally.first_wildcard_line), index_of(rank),
                tally.wildcard_irecvs, tally.unclaimed)};
        }
        audit_.ranks[index_of(rank)].wildcard_irecvs_are_null = true;
        doubt(null_irecv, rank, tally.first_wildcard_line,
              "no message is left for the rank's irecvs from -333. They are taken to be from "
              "MPI_PROC_NULL.");
    }

    const TraceLines& trace_;
    Audit audit_;
    std::vector<Tally> tallies_;
    std::array<std::string, doubt_count> doubts_;
    std::uint64_t all_messages_ = 0;
    std::uint64_t exchanges_ = 0;
    std::string first_send_receive_;
    bool has_wildcards_ = false;
    bool makes_communicators_ = false;
};

} // namespace

Audit audit_of(const TraceLines& trace, bool accepts_partial) {
    return Auditor{trace}.run(accepts_partial);
}

} // namespace vtime::simgrid

// The point-to-point lines of an export.
//
// SMPI has one communicator, names a request by its source, destination and tag, and has its own
// protocols. So each message gets a tag of its own, and each receive names the message that it
// matched. A line may block only on lines that were written before it, by any rank. Then the order
// of writing is one in which SMPI can run them, and it cannot deadlock.
#pragma once

#include "analysis/exports/simgrid/rank_file.hpp"
#include "support/pool.hpp"

#include <list>
#include <span>
#include <unordered_map>

namespace vtime::simgrid {

struct Message {
    Rank from{};
    Rank to{};
    std::uint64_t sequence = 0; // with the pair of ranks, names it
    ByteCount bytes = 0;
};

class Script {
public:
    Script(const std::filesystem::path& folder, std::size_t ranks);

    static std::filesystem::path file_of(const std::filesystem::path& folder, Rank rank);

    // It is written only before the rank's own next line, so that another rank's one-sided
    // transfer need not wait for it.
    void compute(Rank rank, double flops) { part(rank).flops += flops; }

    // Without a request, the message must be empty.
    void send(RequestId request, const Message& message);
    void receive(Rank rank, RequestId request);
    void match(RequestId request, const Message& message);
    // Ignores a request that is not a send's or a receive's.
    void wait(Rank rank, RequestId request);

    // Both sides of a one-sided transfer, which nothing waits for yet.
    void transfer(const Message& message, Rank origin, bool is_answer);
    // For the rank's own transfers with `target`, which may be any_source.
    void wait_for_transfers(Rank origin, Rank target);
    // For all that no request stands for.
    void wait_for_loose(Rank rank);

    void meet(std::span<const Rank> members);

    // From its entry to its exit, a rank writes no wait: the line goes at the exit.
    void enter_collective(Rank rank) { part(rank).is_in_collective = true; }
    void leave_collective(Rank rank, std::string_view line);

    void finish();

    [[nodiscard]] std::uint64_t late_receives() const { return late_receives_; }
    [[nodiscard]] std::uint64_t added_receives() const { return added_receives_; }

private:
    struct Name {
        Rank from{};
        Rank to{};
        std::uint32_t tag = 0; // zero is for meetings
    };
    struct Request {
        enum class State : std::uint8_t { unused, sent, posted, matched };

        State state{};
        Message message{};
        std::uint64_t line = 0;
    };
    // A started request whose other side is written, so that a wait may follow anywhere.
    struct Loose {
        Name name;
        bool is_own_transfer = false;
    };
    struct Unmatched {
        Message message;
        bool becomes_loose = false;
    };
    struct Part {
        RankFile file;
        std::vector<Request> requests{};
        std::list<Loose> loose{};
        std::unordered_map<std::uint64_t, Unmatched> unmatched{}; // its sends, by sequence
        std::uint64_t pending = 0;                                // as SMPI counts them
        double flops = 0;
        bool is_in_collective = false;
    };

    Part& part(Rank rank) { return parts_[index_of(rank)]; }
    RankFile& file_after_computing(Rank rank);
    void add(Rank rank, std::string_view line) { file_after_computing(rank).add(line); }
    Request& request_of(Rank rank, RequestId id) { return grown_to(part(rank).requests, id); }
    static Name name_of(const Message& message, bool is_answer = false);
    void add_loose(Rank rank, const Loose& loose);
    void write_wait(Rank rank, const Name& name);

    std::vector<Part> parts_;
    std::uint64_t late_receives_ = 0;
    std::uint64_t added_receives_ = 0;
};

} // namespace vtime::simgrid

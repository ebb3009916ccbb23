// Who sends what in a recording, for finding its grid and for saying what fits none.
#pragma once

#include "traces/event.hpp"

#include <map>
#include <set>
#include <string>

namespace vtime::extrapolating {

struct Traffic {
    std::uint64_t messages = 0;
    ByteCount bytes = 0;

    Traffic& operator+=(const Traffic& more) {
        messages += more.messages;
        bytes += more.bytes;
        return *this;
    }
};

// Some of the traffic, and the call that most of it is from.
struct CallTraffic : Traffic {
    std::string call;

    void add(std::string_view name, const Traffic& more) {
        if (more.messages > messages || call.empty()) {
            call = name;
        }
        *this += more;
    }
};

using Group = std::vector<MemberRun>;
using RankPair = std::pair<Rank, Rank>;

struct JobTraffic {
    Traffic all;
    std::map<std::string, Traffic, std::less<>> by_call;
    std::map<RankPair, CallTraffic> pairs;  // outside collectives, or among neighbours
    std::map<RankPair, CallTraffic> listed; // in the lists of MPI_Alltoallv and MPI_Alltoallw
    std::set<std::pair<Rank, Group>> listing_groups;
    std::map<Group, CallTraffic> groups; // in their collectives
    // By cause, which completes "MPI_Put ...".
    std::map<std::string, CallTraffic> unexplained;
    bool splits_by_node = false;

    // "12% of the messages and 3% of the bytes".
    [[nodiscard]] std::string share_text(const Traffic& part) const;
    // The larger of those two.
    [[nodiscard]] double share_of(const Traffic& part) const;
    // Throws InputError: "MPI_Put CAUSE. That is 12% of ...".
    [[noreturn]] void refuse(const CallTraffic& part, std::string_view cause) const;
};

// "MPI_Allreduce", or "MPI_Iallreduce" if it does not block.
std::string call_name_of(Operation operation, bool blocks = true);

} // namespace vtime::extrapolating

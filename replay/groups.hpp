// The groups of a replayed job, each kept once, and the serial numbers of its communicators.
#pragma once

#include "platform_models/routing/fabric.hpp"
#include "rank_model/algorithms/node_layout.hpp"
#include "support/lazy.hpp"
#include "traces/group.hpp"

#include <map>

namespace vtime::replaying {

struct Group {
    std::size_t number = 0;
    std::vector<MemberRun> runs;
    std::shared_ptr<const std::vector<Rank>> members;
    bool spans_nodes = false;
    NodeLayout layout;

    [[nodiscard]] std::optional<std::uint32_t> place_of(Rank rank) const;
};

class Groups {
public:
    // `fabric` and `mpi` must outlive this.
    Groups(const Fabric& fabric, std::size_t ranks, const MpiSpec& mpi)
        : fabric_{fabric}, ranks_{ranks}, mpi_{mpi} {}

    // Null unless `runs` are different ranks of the job.
    const Group* find(std::span<const MemberRun> runs);

    // A context, and the numbers of its groups, the lower first.
    using Name = std::tuple<ContextId, std::size_t, std::size_t>;
    // Each of `members` asks once for its `occurrence`-th communicator of that name.
    std::uint64_t serial_of(const Name& name, std::uint64_t occurrence, std::size_t members);

private:
    struct Serial {
        std::uint64_t number;
        std::size_t asked = 0;
    };

    const Fabric& fabric_;
    std::size_t ranks_;
    const MpiSpec& mpi_;
    std::map<std::vector<MemberRun>, Group> groups_;
    std::map<std::pair<Name, std::uint64_t>, Serial> serials_;
    std::uint64_t next_serial_ = 2;
};

// One rank's communicators and windows.
class Contexts {
public:
    struct Context {
        const Group* group;
        Membership membership;
    };

    // `groups` must outlive this.
    Contexts(Groups& groups, Rank rank, const MemberRun& all);

    // Both are null if the trace makes no sense.
    const Context* define(ContextId id, std::span<const MemberRun> members,
                          std::span<const MemberRun> remote_members = {});
    const Context* find(ContextId id);

private:
    struct Others {
        std::map<ContextId, Context> contexts;
        std::map<Groups::Name, std::uint64_t> occurrences;
    };

    Groups& groups_;
    Rank rank_;
    Context world_;
    Lazy<Others> others_;
};

} // namespace vtime::replaying

#include "traces/import/otf2/collectives.hpp"

namespace vtime::otf2 {

// With MPI_IN_PLACE, Score-P leaves the member's own block out, and does not say so.
ByteCount SharedCollective::one_of_all(ByteCount total) const {
    const std::size_t others = members.size() - 1;
    const auto has_whole_words = [total](std::size_t blocks) { return total % (4 * blocks) == 0; };
    const bool is_in_place = counts_each_member && others > 0 && !has_whole_words(members.size()) &&
                             (has_whole_words(others) || total % members.size() != 0);
    return total / (is_in_place ? others : members.size());
}

ByteCount SharedCollective::block_of(std::size_t place) const {
    const auto own = [this](ByteCount total) {
        return counts_each_member ? one_of_all(total) : total;
    };
    const Totals& leaf = members[(root + 1) % members.size()];
    switch (operation) {
    case Operation::allgather:
    case Operation::allreduce:
        return own(members[0].sent);
    case Operation::allgatherv:
        return own(members[place].sent);
    case Operation::alltoall:
    case Operation::reduce_scatter_block:
        return one_of_all(members[0].sent);
    case Operation::reduce_scatter:
        return own(members[place].received);
    case Operation::bcast:
    case Operation::scatter:
        return leaf.received;
    case Operation::gather:
    case Operation::reduce:
        return leaf.sent;
    case Operation::gatherv:
        return members[place].sent;
    case Operation::scatterv:
        return members[place].received;
    case Operation::scan:
        return own(members.back().received);
    case Operation::exscan:
        return members[0].sent /
               (counts_each_member && members.size() > 1 ? members.size() - 1 : 1);
    default:
        return 0;
    }
}

CollectiveCall SharedCollective::call_of(std::uint32_t place, std::vector<ByteCount>& sent,
                                         std::vector<ByteCount>& received) const {
    sent.clear();
    received.clear();
    if (operation == Operation::alltoallv || operation == Operation::alltoallw) {
        double all = 0;
        for (const Totals& member : members) {
            all += static_cast<double>(member.received);
        }
        const auto between = [all](const Totals& from, const Totals& to) {
            return all > 0 ? static_cast<ByteCount>(static_cast<double>(from.sent) *
                                                    static_cast<double>(to.received) / all)
                           : 0;
        };
        for (const Totals& member : members) {
            sent.push_back(between(members[place], member));
            received.push_back(between(member, members[place]));
        }
    } else if (operation == Operation::allgatherv || operation == Operation::reduce_scatter ||
               (place == root &&
                (operation == Operation::gatherv || operation == Operation::scatterv))) {
        for (std::size_t member = 0; member < members.size(); ++member) {
            (operation == Operation::scatterv ? sent : received).push_back(block_of(member));
        }
    }
    // The datatype is not recorded. It matters only where a vector is cut into parts.
    const ByteCount block = block_of(place);
    const bool are_blocks_equal = sent.empty() && received.empty() &&
                                  operation != Operation::gatherv &&
                                  operation != Operation::scatterv;
    const ByteCount element = are_blocks_equal ? std::gcd(block, ByteCount{8}) : 1;
    return {.operation = operation,
            .root = root,
            .element = element,
            .count = block / element,
            .sent = sent,
            .received = received};
}

} // namespace vtime::otf2

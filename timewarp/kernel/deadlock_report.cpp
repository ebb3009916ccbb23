#include "timewarp/kernel/deadlock_report.hpp"

#include "support/short_list.hpp"

#include <fmt/ranges.h>

namespace vtime {
namespace {

constexpr std::size_t most_lines = 64;
constexpr std::size_t most_operations = 4;

std::string describe_tag(Tag tag) {
    if (is_internal(tag)) {
        return "inside MPI";
    }
    return tag == any_tag ? "any tag" : fmt::format("tag {}", static_cast<int>(tag));
}

std::string describe_context(ContextId context) {
    switch (index_of(context)) {
    case 0:
        return "MPI_COMM_WORLD";
    case 1:
        return "MPI_COMM_SELF";
    default:
        return fmt::format("communicator {}", index_of(context));
    }
}

std::string describe(const PendingOperation& operation) {
    using Kind = PendingOperation::Kind;
    const Pattern& peer = operation.peer;
    if (operation.kind == Kind::barrier) {
        return "the other members of a window";
    }
    if (operation.kind == Kind::lock || operation.kind == Kind::access) {
        return fmt::format("{} rank {}'s window",
                           operation.kind == Kind::lock ? "a lock on" : "an access to",
                           index_of(peer.source));
    }
    const std::string who = fmt::format(
        "{} ({}, {})",
        peer.source == any_source ? "any rank" : fmt::format("rank {}", index_of(peer.source)),
        describe_tag(peer.tag), describe_context(peer.context));
    if (operation.kind == Kind::send) {
        return fmt::format("a send of {} bytes to {}", operation.bytes, who);
    }
    return fmt::format("a {} from {}", operation.kind == Kind::probe ? "probe" : "receive", who);
}

std::string describe_wait(const Endpoint& endpoint, const std::string& call) {
    const std::vector<PendingOperation> operations = endpoint.pending_operations();
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < std::min(operations.size(), most_operations); ++i) {
        parts.push_back(describe(operations[i]));
    }
    if (operations.size() > most_operations) {
        parts.push_back(fmt::format("{} more", operations.size() - most_operations));
    }
    if (parts.empty()) {
        parts.emplace_back("a request that no message can complete");
    }
    return fmt::format("waits{}{} since {} for {}", call.empty() ? "" : " in ", call,
                       format_seconds(to_seconds(endpoint.clock())), fmt::join(parts, ", and "));
}

} // namespace

std::string describe_deadlock(const Engine& engine,
                              const std::function<std::string(Rank)>& call_of) {
    std::vector<std::string> lines;
    std::vector<std::size_t> finished;
    for (std::size_t index = 0; index < engine.ranks(); ++index) {
        const Rank rank = id_at<Rank>(index);
        if (engine.endpoint(rank).finished()) {
            finished.push_back(index);
        } else if (lines.size() < most_lines) {
            lines.push_back(fmt::format("rank {} {}", index,
                                        describe_wait(engine.endpoint(rank), call_of(rank))));
        }
    }
    if (const std::size_t unlisted = engine.ranks() - finished.size() - lines.size()) {
        lines.push_back(fmt::format("{} more ranks wait", unlisted));
    }
    if (!finished.empty()) {
        lines.push_back("in MPI_Finalize: rank " + short_list(finished, most_lines));
    }
    return fmt::format(
        "deadlock on the modelled machine (ranks are those of MPI_COMM_WORLD):\n  {}",
        fmt::join(lines, "\n  "));
}

} // namespace vtime

#include "analysis/exports/simgrid/kept_collectives.hpp"

#include "traces/import/simgrid/actions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace vtime::simgrid {
namespace {

// The first one of that size.
std::optional<std::ptrdiff_t> datatype_of(ByteCount element) {
    const auto* const found = std::ranges::find(datatype_bytes, element);
    return element > 0 && found != datatype_bytes.end()
               ? std::optional{found - datatype_bytes.begin()}
               : std::nullopt;
}

ByteCount total_of(std::span<const ByteCount> sizes) {
    return std::reduce(sizes.begin(), sizes.end());
}

bool has_action(const CollectiveCall& call, std::size_t ranks) {
    constexpr ByteCount most = std::numeric_limits<std::int32_t>::max();
    const ByteCount block = call.count * call.element;
    if (block > most || total_of(call.sent) > most || total_of(call.received) > most) {
        return false;
    }
    switch (call.operation) {
    case Operation::allreduce:
    case Operation::exscan:
    case Operation::reduce:
    case Operation::reduce_scatter:
    case Operation::scan:
        return call.commutative && datatype_of(call.element);
    case Operation::alltoall:
    case Operation::alltoallv:
        return !call.in_place && block * ranks <= most;
    case Operation::allgather:
    case Operation::gather:
    case Operation::scatter:
        return block * ranks <= most;
    case Operation::allgatherv:
    case Operation::barrier:
    case Operation::bcast:
    case Operation::gatherv:
    case Operation::scatterv:
        return true;
    default:
        return false;
    }
}

// By any algorithm, no member leaves before all have entered.
bool synchronizes(const CollectiveCall& call) {
    const Operation operation = call.operation;
    return operation == Operation::barrier ||
           (call.count > 0 &&
            (operation == Operation::allreduce || operation == Operation::alltoall ||
             operation == Operation::allgather));
}

bool is_choice(const Event& event) {
    if (const auto* receive = std::get_if<event::Receive>(&event)) {
        return receive->has_wildcard();
    }
    if (const auto* wait = std::get_if<event::Wait>(&event)) {
        return wait->kind != event::Wait::Kind::all;
    }
    return is_one_of<event::Probe, event::OneSided, event::Free>(event);
}

// One for each rank, also where the call has none.
std::string counts_of(std::span<const ByteCount> sizes, std::size_t ranks, ByteCount element = 1) {
    std::string text;
    for (std::size_t member = 0; member < ranks; ++member) {
        text += member == 0 ? "" : " ";
        text += std::to_string(member < sizes.size() ? sizes[member] / element : 0);
    }
    return text;
}

} // namespace

KeptCollectives::KeptCollectives(const Trace& trace, const AlgorithmChoice& algorithms)
    : ranks_{trace.info().ranks} {
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
        consider(*trace.read(id_at<Rank>(rank)));
    }
    for (std::size_t operation = 0; operation < operation_names.size(); ++operation) {
        if (algorithms.is_chosen(id_at<Operation>(operation)) ||
            (keeps_choices_ && may_not_synchronize_[operation])) {
            is_ruled_out_.set(operation);
        }
    }
}

void KeptCollectives::consider(RankReader& reader) {
    std::set<BackgroundId> background_ops;
    std::int64_t depth = 0;
    while (const Event* const event = reader.next()) {
        keeps_choices_ |= depth == 0 && is_choice(*event);
        if (const auto* collective = std::get_if<event::Collective>(event)) {
            const std::size_t operation = index_of(collective->call.operation);
            if (depth++ > 0 || !collective->blocks) {
                continue;
            }
            // The background would have to go on inside it.
            is_ruled_out_[operation] = is_ruled_out_[operation] || !background_ops.empty() ||
                                       !has_action(collective->call, ranks_);
            may_not_synchronize_[operation] =
                may_not_synchronize_[operation] || !synchronizes(collective->call);
        } else if (std::holds_alternative<event::EndCollective>(*event)) {
            --depth;
        } else if (const auto* spawn = std::get_if<event::Spawn>(event)) {
            background_ops.insert(spawn->background_op);
            static_cast<void>(
                reader.background_op(spawn->background_op)); // or the reader would keep it
        } else if (const auto* wait = std::get_if<event::Wait>(event)) {
            std::ranges::for_each(wait->background_ops,
                                  [&](BackgroundId id) { background_ops.erase(id); });
        } else if (std::holds_alternative<event::Finish>(*event)) {
            return;
        }
    }
    is_ruled_out_.set(); // the trace stops short, perhaps inside one
}

CollectiveLine line_of(const CollectiveCall& call, std::size_t ranks) {
    const std::string_view name = name_of(call.operation);
    const ByteCount block = call.count * call.element;
    const std::string type = std::to_string(datatype_of(call.element).value_or(byte_datatype));
    switch (call.operation) {
    case Operation::bcast:
        return {fmt::format("bcast {} {} 6", block, call.root)};
    case Operation::reduce:
        return {fmt::format("reduce {}", call.count), fmt::format("{} {}", call.root, type)};
    case Operation::allreduce:
    case Operation::exscan:
    case Operation::scan:
        return {fmt::format("{} {}", name, call.count), type};
    case Operation::reduce_scatter:
        return {"reducescatter " + counts_of(call.received, ranks, call.element), type};
    case Operation::allgather:
    case Operation::alltoall:
        return {fmt::format("{0} {1} {1} 6 6", name, block)};
    case Operation::gather:
    case Operation::scatter:
        return {fmt::format("{0} {1} {1} {2} 6 6", name, block, call.root)};
    case Operation::gatherv:
        return {
            fmt::format("gatherv {} {} {} 6 6", block, counts_of(call.received, ranks), call.root)};
    case Operation::scatterv:
        return {
            fmt::format("scatterv {} {} {} 6 6", counts_of(call.sent, ranks), block, call.root)};
    case Operation::allgatherv:
        return {fmt::format("allgatherv {} {} 6 6", block, counts_of(call.received, ranks))};
    case Operation::alltoallv:
        return {fmt::format("alltoallv {} {} {} {} 6 6", total_of(call.sent),
                            counts_of(call.sent, ranks), total_of(call.received),
                            counts_of(call.received, ranks))};
    default:
        return {"barrier"};
    }
}

} // namespace vtime::simgrid

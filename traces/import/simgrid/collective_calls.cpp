// The collectives' part of CallReader. SMPI's tracer writes arguments that MPI ignores as the
// program gave them, so only those that count are believed.
#include "traces/import/simgrid/calls.hpp"

#include <algorithm>

namespace vtime::simgrid {

void CallReader::read_collective() {
    call_.collective = {};
    call_.amount = 0;
    switch (line().action) {
    case Action::bcast:
        expect(1, 3);
        call_.collective.operation = Operation::bcast;
        set_root(1);
        return set_block(0, 2);
    case Action::reduce:
        return read_reduction(Operation::reduce);
    case Action::allreduce:
        return read_reduction(Operation::allreduce);
    case Action::scan:
        return read_reduction(Operation::scan);
    case Action::exscan:
        return read_reduction(Operation::exscan);
    case Action::alltoall:
        return read_blocks(Operation::alltoall);
    case Action::allgather:
        return read_blocks(Operation::allgather);
    case Action::gather:
        return read_rooted_blocks(Operation::gather);
    case Action::scatter:
        return read_rooted_blocks(Operation::scatter);
    case Action::gatherv:
        return read_gatherv();
    case Action::scatterv:
        return read_scatterv();
    case Action::allgatherv:
        return read_allgatherv();
    case Action::alltoallv:
        return read_alltoallv();
    case Action::reducescatter:
        return read_reduce_scatter();
    default:
        expect(0, 0);
        call_.collective.operation = Operation::barrier;
    }
}

void CallReader::read_reduction(Operation operation) {
    const std::size_t type_at = operation == Operation::reduce ? 3 : 2;
    expect(2, type_at + 1);
    call_.collective.operation = operation;
    call_.amount = amount(1);
    if (operation == Operation::reduce) {
        set_root(2);
    }
    set_block(0, type_at);
}

void CallReader::read_blocks(Operation operation) {
    expect(2, 4);
    call_.collective.operation = operation;
    check_room(1, 3);
    const bool is_in_place = count(0) == 0 && arguments() == 4;
    is_in_place ? set_block(1, 3) : set_block(0, 2);
}

void CallReader::read_rooted_blocks(Operation operation) {
    expect(2, 5);
    call_.collective.operation = operation;
    // The tracer writes both types, but leaves out a second count of zero.
    if (arguments() == 4 && (trace_.is_from_tracer || line().arguments[3] == derived_datatype)) {
        set_root(1);
        check_type(3);
        return operation == Operation::gather || is_root() ? set_block(0, 2) : set_own_block(0);
    }
    set_root(2);
    check_room(0, 3);
    check_room(1, 4);
    const bool goes_by_receiver = operation == Operation::gather ? is_root() && count(0) == 0
                                  : arguments() == 5             ? !is_root()
                                                                 : count(0) == 0;
    goes_by_receiver ? set_block(1, 4) : set_block(0, 3);
}

void CallReader::read_gatherv() {
    expect(ranks() + 1, ranks() + 4);
    call_.collective.operation = Operation::gatherv;
    set_root(ranks() + 1);
    check_room(0, ranks() + 2);
    check_type(ranks() + 3);
    if (is_root()) {
        call_.collective.received = read_sizes(1, ranks() + 3, received_);
        set_own_block(received_[index_of(rank_)]);
    } else {
        set_block(0, ranks() + 2);
    }
}

void CallReader::read_scatterv() {
    expect(ranks() + 1, ranks() + 4);
    call_.collective.operation = Operation::scatterv;
    set_root(ranks() + 1);
    check_room(ranks(), ranks() + 3);
    check_type(ranks() + 2);
    if (is_root()) {
        call_.collective.sent = read_sizes(0, ranks() + 2, sent_);
        set_own_block(sent_[index_of(rank_)]);
    } else {
        set_block(ranks(), ranks() + 3);
    }
}

void CallReader::read_allgatherv() {
    expect(ranks() + 1, 2 * ranks() + 3);
    call_.collective.operation = Operation::allgatherv;
    const std::size_t optional = arguments() - ranks() - 1;
    const bool has_types = optional == 2 || optional == ranks() + 2;
    if (!has_types && optional != 0 && optional != ranks()) {
        refuse_argument_count();
    }
    check_room(0, has_types ? ranks() + 1 : arguments());
    call_.collective.received = read_sizes(1, has_types ? ranks() + 2 : arguments(), received_);
    set_own_block(received_[index_of(rank_)]);
}

void CallReader::read_alltoallv() {
    expect(2 * ranks() + 2, 2 * ranks() + 4);
    call_.collective.operation = Operation::alltoallv;
    call_.collective.sent = read_sizes(1, 2 * ranks() + 2, sent_);
    call_.collective.received = read_sizes(ranks() + 2, 2 * ranks() + 3, received_);
}

void CallReader::read_reduce_scatter() {
    expect(1, std::numeric_limits<std::size_t>::max());
    const std::size_t last = arguments() - 1;
    // For MPI_Reduce_scatter_block the tracer writes a zero for each element, and then the type.
    const bool fits = last == ranks() || last == ranks() + 1;
    if (trace_.is_from_tracer && std::ranges::all_of(std::span{line().arguments}.first(last),
                                                     [](double value) { return value == 0; })) {
        call_.collective.operation = Operation::reduce_scatter_block;
        call_.collective.count = last;
        call_.collective.element = std::max<ByteCount>(element(last), 1);
        return;
    }
    if (!fits) {
        refuse_argument_count();
    }
    call_.collective.operation = Operation::reduce_scatter;
    call_.amount = amount(ranks());
    call_.collective.received = read_sizes(0, ranks() + 1, received_);
    set_block(index_of(rank_), ranks() + 1);
    call_.collective.element = std::max<ByteCount>(element(ranks() + 1), 1);
}

void CallReader::set_block(std::size_t count_at, std::size_t type_at) {
    check_type(type_at);
    const ByteCount bytes = count(count_at) == 0 ? 0 : element(type_at);
    call_.collective.count = bytes == 0 ? 0 : count(count_at);
    call_.collective.element = std::max<ByteCount>(bytes, 1);
}

void CallReader::set_own_block(ByteCount bytes) {
    call_.collective.count = bytes;
}

void CallReader::set_root(std::size_t at) {
    if (at < arguments()) {
        call_.collective.root =
            static_cast<std::uint32_t>(integer(at, "root", 0, std::ssize(trace_.ranks) - 1));
    }
}

std::span<const ByteCount> CallReader::read_sizes(std::size_t first, std::size_t type_at,
                                                  std::vector<ByteCount>& sizes) const {
    const ByteCount bytes = element(type_at);
    sizes.resize(ranks());
    for (std::size_t member = 0; member < ranks(); ++member) {
        sizes[member] = count(first + member) * bytes;
    }
    return sizes;
}

} // namespace vtime::simgrid

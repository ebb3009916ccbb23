// The words of SimGrid's time-independent traces. A line is "RANK ACTION ARGUMENTS...".
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace vtime::simgrid {

// That of 2016 has no tags. Its replay ignored case, and its tracer wrote lower case: so only a
// capital tells the dialect.
enum class Dialect : std::uint8_t { current, of_2016 };

constexpr std::string_view dialect_name(Dialect dialect) {
    return dialect == Dialect::current ? "current" : "2016";
}

enum class Verb : std::uint8_t {
    ignored,
    init,
    finalize,
    compute,
    sleep,
    send,
    receive,
    send_receive,
    wait,
    wait_all,
    wait_any,
    test,
    test_all,
    collective,
};

enum class Action : std::uint8_t {
    compute,
    send,
    isend,
    recv,
    irecv,
    wait,
    waitall,
    test,
    allreduce,
    sendrecv,
    barrier,
    bcast,
    reduce,
    alltoall,
    alltoallv,
    gather,
    gatherv,
    scatter,
    scatterv,
    allgather,
    allgatherv,
    reducescatter,
    scan,
    exscan,
    sleep,
    init,
    finalize,
    location,
    comm_size,
    comm_split,
    comm_dup,
    // SMPI writes these, and cannot replay them.
    ssend,
    issend,
    bsend,
    ibsend,
    waitany,
    testall,
};

struct ActionSpec {
    Verb verb;
    std::string_view name;
    std::string_view arguments{}; // for messages; x*P is one for each rank
    std::string_view name_of_2016{};
};

// In the order of Action.
inline constexpr auto action_specs = std::to_array<ActionSpec>({
    {Verb::compute, "compute", "FLOPS"},
    {Verb::send, "send", "PEER TAG COUNT [TYPE]"},
    {Verb::send, "isend", "PEER TAG COUNT [TYPE]", "Isend"},
    {Verb::receive, "recv", "PEER TAG COUNT [TYPE]"},
    {Verb::receive, "irecv", "PEER TAG COUNT [TYPE]", "Irecv"},
    {Verb::wait, "wait", "SOURCE DESTINATION TAG"},
    {Verb::wait_all, "waitall", "[COUNT]", "waitAll"},
    {Verb::test, "test", "SOURCE DESTINATION TAG"},
    {Verb::collective, "allreduce", "COUNT FLOPS [TYPE]", "allReduce"},
    {Verb::send_receive, "sendRecv", "COUNT DESTINATION COUNT SOURCE TYPE TYPE"},
    {Verb::collective, "barrier"},
    {Verb::collective, "bcast", "COUNT [ROOT [TYPE]]"},
    {Verb::collective, "reduce", "COUNT FLOPS [ROOT [TYPE]]"},
    {Verb::collective, "alltoall", "COUNT COUNT [TYPE [TYPE]]", "allToAll"},
    {Verb::collective, "alltoallv", "TOTAL COUNT*P TOTAL COUNT*P [TYPE [TYPE]]", "allToAllV"},
    {Verb::collective, "gather", "COUNT COUNT [ROOT [TYPE [TYPE]]]"},
    {Verb::collective, "gatherv", "COUNT COUNT*P [ROOT [TYPE [TYPE]]]", "gatherV"},
    {Verb::collective, "scatter", "COUNT COUNT [ROOT [TYPE [TYPE]]]"},
    {Verb::collective, "scatterv", "COUNT*P COUNT [ROOT [TYPE [TYPE]]]"},
    {Verb::collective, "allgather", "COUNT COUNT [TYPE [TYPE]]", "allGather"},
    {Verb::collective, "allgatherv", "COUNT COUNT*P [TYPE TYPE] [OFFSET*P]", "allGatherV"},
    {Verb::collective, "reducescatter", "COUNT*P FLOPS [TYPE]", "reduceScatter"},
    {Verb::collective, "scan", "COUNT FLOPS [TYPE]"},
    {Verb::collective, "exscan", "COUNT FLOPS [TYPE]"},
    {Verb::sleep, "sleep", "SECONDS"},
    {Verb::init, "init", "[WORD]"},
    {Verb::finalize, "finalize"},
    {Verb::ignored, "location", "FILE LINE"},
    {Verb::ignored, "comm_size"},
    {Verb::ignored, "comm_split"},
    {Verb::ignored, "comm_dup"},
    {Verb::send, "Ssend", "PEER TAG COUNT [TYPE]"},
    {Verb::send, "ISsend", "PEER TAG COUNT [TYPE]"},
    {Verb::send, "bsend", "PEER TAG COUNT [TYPE]"},
    {Verb::send, "ibsend", "PEER TAG COUNT [TYPE]"},
    {Verb::wait_any, "waitAny", "COUNT"},
    {Verb::test_all, "testall"},
});

constexpr const ActionSpec& spec_of(Action action) {
    return action_specs[static_cast<std::size_t>(action)];
}

// The bytes of each datatype, by its id, as SMPI has them on 64-bit Linux: pairs are padded, and
// its INTEGER1 and COMPLEX32 are not what their names say.
inline constexpr auto datatype_bytes = std::to_array<std::uint8_t>({
    8,  4,  1,  2,  8,  4,  1,  8, // double, int, char, short, long, float, byte, long long
    1,  1,  2,  4,  8,  8,         // signed char; unsigned char, short, int, long, long long
    16, 4,  1,                     // long double, wchar, bool
    1,  2,  4,  8,  1,  2,  4,  8, // int8_t to int64_t, uint8_t to uint64_t
    8,  16, 32, 8,  8,             // C's three complex types, Aint, Offset
    8,  16, 16, 8,                 // float, long, double and short, each with an int
    8,  8,  16, 16,                // two of int, float, double, long
    4,  4,  8,  16, 8,  16, 16,    // REAL, REAL4 to REAL16, COMPLEX8 to COMPLEX32
    4,  2,  4,  8,  16,            // INTEGER1 to INTEGER16
    32, 1,  8,  16, 32,            // long double with an int, C++'s bool and complex types
    0,  0,  1,  8,  8,             // UB, LB, packed, pointer, Count
});
inline constexpr int byte_datatype = 6; // also the last one of 2016
inline constexpr int derived_datatype = -1;

// A line, before the dialect and the number of ranks give its numbers their meaning.
struct ActionLine {
    Action action{};
    std::uint64_t number = 0;
    std::vector<double> arguments{};
};

} // namespace vtime::simgrid

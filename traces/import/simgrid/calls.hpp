// One rank's lines as MPI calls, in bytes and whichever the dialect.
#pragma once

#include "traces/event.hpp"
#include "traces/import/simgrid/trace_lines.hpp"

#include <optional>

namespace vtime::simgrid {

// MPI_PROC_NULL. SMPI's tracer writes it as it does MPI_ANY_SOURCE: see Audit.
inline constexpr Rank no_peer{std::numeric_limits<std::uint32_t>::max() - 1};

// How a wait or a test names its request. In the dialect of 2016 all requests have the same.
struct RequestKey {
    Rank source{};
    Rank destination{};
    Tag tag{};

    auto operator<=>(const RequestKey&) const = default;
};

// Only the members that its verb needs are set.
struct Call {
    Verb verb{};
    double amount = 0; // flops or seconds
    Rank destination{};
    Rank source{};
    Tag tag{};
    ByteCount bytes = 0; // that are sent
    ByteCount room = 0;  // of a receive; zero if it is not known
    event::Send::Mode mode{};
    bool blocks = true;
    RequestKey key;
    std::optional<std::uint64_t> requests; // that a waitall was given
    CollectiveCall collective;
};

// Throws InputError, with the file and the line.
class CallReader {
public:
    CallReader(const TraceLines& trace, Rank rank)
        : trace_{trace}, rank_{rank}, cursor_{trace.spool, rank} {}

    // Lasts until the next call. Null at the end.
    const Call* next();

    void prefetch() const { cursor_.prefetch(); }

    [[nodiscard]] const ActionLine& line() const { return cursor_.line(); }
    [[nodiscard]] std::string position() const { return trace_.position(rank_, line().number); }
    // As if the rank's lines were as long as all others.
    [[nodiscard]] std::uint64_t bytes_read() const;
    [[noreturn]] void refuse(std::string_view reason) const;

private:
    void read_message();
    void read_send_receive();
    void read_key();
    [[nodiscard]] RequestKey key_of(Rank source, Rank destination, Tag tag) const;

    // In collective_calls.cpp.
    void read_collective();
    void read_reduction(Operation operation);
    void read_rooted_blocks(Operation operation);
    void read_blocks(Operation operation);
    void read_gatherv();
    void read_scatterv();
    void read_allgatherv();
    void read_alltoallv();
    void read_reduce_scatter();
    void set_block(std::size_t count_at, std::size_t type_at);
    void set_own_block(ByteCount bytes);
    void set_root(std::size_t at);
    [[nodiscard]] bool is_root() const { return call_.collective.root == index_of(rank_); }
    std::span<const ByteCount> read_sizes(std::size_t first, std::size_t type_at,
                                          std::vector<ByteCount>& sizes) const;

    // These take the place of an argument.
    [[nodiscard]] double amount(std::size_t at) const;
    [[nodiscard]] std::int64_t integer(std::size_t at, const char* what, std::int64_t least,
                                       std::int64_t most) const {
        const double value = line().arguments[at];
        if (value < static_cast<double>(least) || value > static_cast<double>(most) ||
            value != static_cast<double>(static_cast<std::int64_t>(value))) {
            refuse_integer(at, what, least, most);
        }
        return static_cast<std::int64_t>(value);
    }
    [[nodiscard]] std::uint64_t count(std::size_t at) const;
    [[nodiscard]] Rank peer(std::size_t at) const;
    [[nodiscard]] Rank destination(std::size_t at) const;
    [[nodiscard]] ByteCount element(std::size_t at) const;
    [[nodiscard]] ByteCount room(std::size_t count_at, std::size_t type_at) const;
    [[nodiscard]] std::int64_t datatype(std::size_t at) const;
    void check_type(std::size_t at) const { static_cast<void>(datatype(at)); }
    void check_room(std::size_t count_at, std::size_t type_at) const {
        static_cast<void>(room(count_at, type_at));
    }

    void expect(std::size_t least, std::size_t most) const;
    [[noreturn]] void refuse_integer(std::size_t at, const char* what, std::int64_t least,
                                     std::int64_t most) const;
    [[noreturn]] void refuse_peer(std::size_t at) const;
    [[noreturn]] void refuse_argument_count() const;
    [[nodiscard]] std::size_t arguments() const { return line().arguments.size(); }
    [[nodiscard]] std::size_t ranks() const { return trace_.ranks.size(); }
    [[nodiscard]] bool has_tags() const { return trace_.dialect == Dialect::current; }

    const TraceLines& trace_;
    Rank rank_;
    ByteCount default_element_ = 1;
    std::uint64_t lines_read_ = 0;
    Spool::Cursor cursor_;
    Call call_;
    std::vector<ByteCount> sent_;
    std::vector<ByteCount> received_;
};

} // namespace vtime::simgrid

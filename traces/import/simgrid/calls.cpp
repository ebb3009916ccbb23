#include "traces/import/simgrid/calls.hpp"

#include "support/input_error.hpp"

#include <fmt/format.h>

namespace vtime::simgrid {
namespace {

// SMPI's own constants.
constexpr double undefined_rank = -333;
constexpr double wildcard_tag = -444;
constexpr double wildcard_rank = -555;
constexpr double null_rank = -666;

constexpr double most_flops = 1e24;
constexpr std::int64_t most_elements = std::int64_t{1} << 48U;
constexpr std::int64_t highest_tag = std::numeric_limits<std::int32_t>::max();

} // namespace

const Call* CallReader::next() {
    if (!cursor_.advance()) {
        return nullptr;
    }
    ++lines_read_;
    call_.verb = spec_of(line().action).verb;
    switch (call_.verb) {
    case Verb::ignored:
        if (line().action == Action::location) {
            expect(2, std::numeric_limits<std::size_t>::max()); // a file's name may hold blanks
        }
        break;
    case Verb::init:
        expect(0, 1);
        default_element_ = arguments() == 0 ? 1 : sizeof(double);
        break;
    case Verb::finalize:
    case Verb::test_all:
        expect(0, 0);
        break;
    case Verb::compute:
    case Verb::sleep:
        expect(1, 1);
        call_.amount = amount(0);
        break;
    case Verb::send:
    case Verb::receive:
        read_message();
        break;
    case Verb::send_receive:
        read_send_receive();
        break;
    case Verb::wait:
    case Verb::test:
        read_key();
        break;
    case Verb::wait_all:
    case Verb::wait_any:
        expect(0, 1);
        call_.requests = arguments() == 0 ? std::nullopt : std::optional{count(0)};
        break;
    case Verb::collective:
        read_collective();
        break;
    }
    return &call_;
}

std::uint64_t CallReader::bytes_read() const {
    return static_cast<std::uint64_t>(static_cast<double>(lines_read_) /
                                      static_cast<double>(trace_.lines) *
                                      static_cast<double>(trace_.bytes));
}

void CallReader::read_message() {
    using Mode = event::Send::Mode;
    const std::size_t count_at = has_tags() ? 2 : 1;
    expect(count_at + 1, count_at + 2);
    const Action action = line().action;
    const bool is_wildcard = call_.verb == Verb::receive && line().arguments[1] == wildcard_tag;
    call_.tag = !has_tags()   ? Tag{0}
                : is_wildcard ? any_tag
                              : static_cast<Tag>(integer(1, "tag", 0, highest_tag));
    if (call_.verb == Verb::receive) {
        call_.source = peer(0);
        call_.room = room(count_at, count_at + 1);
        call_.blocks = action == Action::recv;
        call_.key = key_of(call_.source, rank_, call_.tag);
        return;
    }
    call_.destination = destination(0);
    const std::uint64_t elements = count(count_at);
    const bool is_empty = elements == 0 || call_.destination == no_peer;
    call_.bytes = is_empty ? room(count_at, count_at + 1) : elements * element(count_at + 1);
    call_.blocks = action == Action::send || action == Action::ssend || action == Action::bsend;
    call_.mode = action == Action::ssend || action == Action::issend   ? Mode::synchronous
                 : action == Action::bsend || action == Action::ibsend ? Mode::buffered
                                                                       : Mode::standard;
    call_.key = key_of(rank_, call_.destination, call_.tag);
}

void CallReader::read_send_receive() {
    expect(6, 6);
    call_.bytes = count(0) * element(4);
    call_.destination = destination(1);
    call_.room = room(2, 5);
    call_.source = peer(3);
    call_.tag = Tag{0}; // the real ones are not in the trace
    call_.mode = event::Send::Mode::standard;
}

void CallReader::read_key() {
    if (!has_tags()) {
        expect(0, 0);
        call_.key = {};
        return;
    }
    expect(3, 3);
    const Tag tag = line().arguments[2] == wildcard_tag
                        ? any_tag
                        : static_cast<Tag>(integer(2, "tag", 0, highest_tag));
    call_.key = key_of(peer(0), peer(1), tag);
}

RequestKey CallReader::key_of(Rank source, Rank destination, Tag tag) const {
    const auto named = [](Rank rank) { return rank == no_peer ? any_source : rank; };
    return has_tags() ? RequestKey{named(source), named(destination), tag} : RequestKey{};
}

double CallReader::amount(std::size_t at) const {
    const double value = line().arguments[at];
    const double most = call_.verb == Verb::sleep ? to_seconds(longest_run) : most_flops;
    if (value < 0 || value > most) {
        refuse(fmt::format("the amount {} is not from 0 to {}", value, most));
    }
    return value;
}

void CallReader::refuse_integer(std::size_t at, const char* what, std::int64_t least,
                                std::int64_t most) const {
    refuse(fmt::format("the {} {} is not a whole number from {} to {}", what, line().arguments[at],
                       least, most));
}

void CallReader::refuse_peer(std::size_t at) const {
    refuse(fmt::format("there is no rank {}: the trace has lines for {}", line().arguments[at],
                       ranks() == 1 ? "rank 0 only; is this one rank's file, and not the index?"
                                    : fmt::format("ranks 0 to {}", ranks() - 1)));
}

std::uint64_t CallReader::count(std::size_t at) const {
    return static_cast<std::uint64_t>(integer(at, "count", 0, most_elements));
}

Rank CallReader::peer(std::size_t at) const {
    const double value = line().arguments[at];
    if (value == undefined_rank || value == wildcard_rank) {
        return any_source;
    }
    if (value == null_rank) {
        return no_peer;
    }
    if (value >= static_cast<double>(ranks())) {
        refuse_peer(at);
    }
    return static_cast<Rank>(integer(at, "rank", 0, std::ssize(trace_.ranks) - 1));
}

Rank CallReader::destination(std::size_t at) const {
    const Rank rank = peer(at);
    return rank == any_source ? no_peer : rank;
}

std::int64_t CallReader::datatype(std::size_t at) const {
    if (at >= arguments()) {
        return byte_datatype;
    }
    return has_tags() ? integer(at, "datatype", derived_datatype, std::ssize(datatype_bytes) - 1)
                      : integer(at, "2016 dialect's datatype", derived_datatype, byte_datatype);
}

ByteCount CallReader::element(std::size_t at) const {
    const std::int64_t id = datatype(at);
    if (at >= arguments()) {
        return default_element_;
    }
    if (id != derived_datatype) {
        return datatype_bytes[static_cast<std::size_t>(id)];
    }
    if (has_tags()) {
        refuse("the datatype -1 is a derived one, whose size SMPI did not write. Record the "
               "program with vtime record");
    }
    return default_element_; // the tracer of 2016 gave its count in bytes
}

// The sender decides a message's size, so the receiver's may be unknown.
ByteCount CallReader::room(std::size_t count_at, std::size_t type_at) const {
    const std::int64_t elements = integer(count_at, "count", -1, most_elements);
    const bool is_derived = type_at < arguments() && line().arguments[type_at] == derived_datatype;
    const ByteCount bytes = is_derived && has_tags() ? 0 : element(type_at);
    return elements < 0 ? 0 : static_cast<ByteCount>(elements) * bytes;
}

void CallReader::expect(std::size_t least, std::size_t most) const {
    if (arguments() < least || arguments() > most) {
        refuse_argument_count();
    }
}

void CallReader::refuse_argument_count() const {
    const ActionSpec& spec = spec_of(line().action);
    std::string_view form = spec.arguments;
    std::string context;
    const bool is_message = spec.verb == Verb::send || spec.verb == Verb::receive;
    if (is_message || spec.verb == Verb::wait || spec.verb == Verb::test) {
        form = has_tags() ? form : is_message ? "PEER COUNT [TYPE]" : "";
        context = fmt::format(" in the {} dialect", dialect_name(trace_.dialect));
    } else if (form.find("*P") != std::string_view::npos) {
        context = fmt::format(", with P = {} ranks. One on a smaller communicator cannot be "
                              "replayed",
                              ranks());
    }
    refuse(fmt::format("{} has {} argument{}, but takes {}{}", spec.name, arguments(),
                       arguments() == 1 ? "" : "s", form.empty() ? "none" : form, context));
}

void CallReader::refuse(std::string_view reason) const {
    throw InputError{fmt::format("{}: {}", position(), reason)};
}

} // namespace vtime::simgrid

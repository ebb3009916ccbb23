#include "analysis/exports/simgrid/script.hpp"

#include "traces/import/simgrid/actions.hpp"

#include <fmt/format.h>

#include <utility>

namespace vtime::simgrid {
namespace {

// SMPI's default smpi/send-is-detached-thresh: a smaller send never waits for its receive.
constexpr ByteCount detached_bytes = 65536;
// Older ones are long complete, and SMPI searches them all.
constexpr std::size_t most_loose = 256;

std::string message_line(std::string_view action, Rank peer, std::uint32_t tag, ByteCount bytes) {
    // SMPI counts elements in an int.
    constexpr int widest_datatype = 27;
    const int type =
        bytes <= std::numeric_limits<std::int32_t>::max() ? byte_datatype : widest_datatype;
    const ByteCount element = datatype_bytes.at(type);
    return fmt::format("{} {} {} {} {}", action, index_of(peer), tag,
                       (bytes + element - 1) / element, type);
}

} // namespace

Script::Script(const std::filesystem::path& folder, std::size_t ranks) {
    parts_.reserve(ranks);
    for (std::size_t index = 0; index < ranks; ++index) {
        const auto rank = id_at<Rank>(index);
        parts_.push_back({{file_of(folder, rank), rank, ranks}});
        add(rank, "init");
    }
}

std::filesystem::path Script::file_of(const std::filesystem::path& folder, Rank rank) {
    return folder / fmt::format("rank-{}.txt", index_of(rank));
}

// An answer has the sequence number of its question, from the other rank's count.
Script::Name Script::name_of(const Message& message, bool is_answer) {
    constexpr std::uint32_t tags = 1'000'000'000;
    const auto tag = static_cast<std::uint32_t>(message.sequence % tags) + 1;
    return {message.from, message.to, is_answer ? tags + tag : tag};
}

RankFile& Script::file_after_computing(Rank rank) {
    Part& own = part(rank);
    if (own.flops > 0) {
        own.file.add(fmt::format("compute {}", std::exchange(own.flops, 0)));
    }
    return own.file;
}

void Script::send(RequestId request, const Message& message) {
    Part& sender = part(message.from);
    sender.unmatched[message.sequence] = {message};
    add(message.from, message_line(request == no_request ? "send" : "isend", message.to,
                                   name_of(message).tag, message.bytes));
    if (request != no_request) {
        ++sender.pending;
        request_of(message.from, request) = {Request::State::sent, message, sender.file.lines()};
    }
}

void Script::receive(Rank rank, RequestId request) {
    file_after_computing(rank).keep_place(request);
    request_of(rank, request) = {.state = Request::State::posted, .line = part(rank).file.lines()};
}

void Script::match(RequestId request, const Message& message) {
    Request& receive = request_of(message.to, request);
    if (receive.state != Request::State::posted) {
        return;
    }
    receive.state = Request::State::matched;
    receive.message = message;
    Part& receiver = part(message.to);
    ++receiver.pending;
    const std::string line =
        message_line("irecv", message.from, name_of(message).tag, message.bytes);
    late_receives_ += receiver.file.fill_place(request, line) ? 0 : 1;
    if (const auto sent = part(message.from).unmatched.extract(message.sequence);
        sent && sent.mapped().becomes_loose) {
        add_loose(message.from, {name_of(message)});
    }
}

void Script::wait(Rank rank, RequestId request) {
    const Request ended = std::exchange(request_of(rank, request), {});
    Part& own = part(rank);
    if (ended.state == Request::State::unused) {
        return;
    }
    if (ended.state == Request::State::posted) {
        return own.file.drop_place(request); // it was cancelled
    }
    if (ended.state == Request::State::sent && ended.message.bytes >= detached_bytes) {
        // Eager here, and a rendezvous in SMPI.
        if (const auto sent = own.unmatched.find(ended.message.sequence);
            sent != own.unmatched.end()) {
            sent->second.becomes_loose = true;
            return;
        }
    }
    if (own.is_in_collective) {
        add_loose(rank, {name_of(ended.message)});
    } else if (ended.line == file_after_computing(rank).lines()) {
        own.file.make_last_blocking();
        --own.pending;
    } else {
        write_wait(rank, name_of(ended.message));
    }
}

void Script::transfer(const Message& message, Rank origin, bool is_answer) {
    const Name name = name_of(message, is_answer);
    file_after_computing(origin);
    part(message.from).file.add(message_line("isend", message.to, name.tag, message.bytes));
    part(message.to).file.add(message_line("irecv", message.from, name.tag, message.bytes));
    for (const Rank rank : {message.from, message.to}) {
        ++part(rank).pending;
        add_loose(rank, {name, rank == origin});
    }
}

void Script::wait_for_transfers(Rank origin, Rank target) {
    part(origin).loose.remove_if([&](const Loose& loose) {
        const bool is_named =
            loose.is_own_transfer &&
            (target == any_source || target == loose.name.from || target == loose.name.to);
        if (is_named) {
            write_wait(origin, loose.name);
        }
        return is_named;
    });
}

void Script::wait_for_loose(Rank rank) {
    Part& own = part(rank);
    // A receive that is still to be filled in would be one more.
    const bool are_all = own.loose.size() == own.pending && !own.file.keeps_places();
    if (are_all && own.pending > 1) {
        add(rank, fmt::format("waitall {}", std::exchange(own.pending, 0)));
        own.loose.clear();
    }
    for (; !own.loose.empty(); own.loose.pop_front()) {
        write_wait(rank, own.loose.front().name);
    }
}

void Script::add_loose(Rank rank, const Loose& loose) {
    Part& own = part(rank);
    own.loose.push_back(loose);
    if (own.loose.size() > most_loose && !own.is_in_collective) {
        write_wait(rank, own.loose.front().name);
        own.loose.pop_front();
    }
}

void Script::write_wait(Rank rank, const Name& name) {
    add(rank, fmt::format("wait {} {} {}", index_of(name.from), index_of(name.to), name.tag));
    --part(rank).pending;
}

void Script::meet(std::span<const Rank> members) {
    const std::size_t size = members.size();
    for (std::size_t place = 0; place < size; ++place) {
        wait_for_loose(members[place]);
        if (size == parts_.size()) {
            add(members[place], "barrier");
            continue;
        }
        for (std::size_t distance = 1; distance < size; distance *= 2) {
            add(members[place],
                fmt::format("sendRecv 0 {} 0 {} 6 6", index_of(members[(place + distance) % size]),
                            index_of(members[(place + size - distance) % size])));
        }
    }
}

void Script::leave_collective(Rank rank, std::string_view line) {
    add(rank, line);
    part(rank).is_in_collective = false;
    if (part(rank).loose.size() > most_loose) {
        wait_for_loose(rank);
    }
}

void Script::finish() {
    // SMPI does not end while a message is left.
    for (Part& sender : parts_) {
        for (const auto& [sequence, left] : sender.unmatched) {
            const Message& message = left.message;
            add(message.to,
                message_line("recv", message.from, name_of(message).tag, message.bytes));
            ++added_receives_;
        }
    }
    for (std::size_t index = 0; index < parts_.size(); ++index) {
        RankFile& file = file_after_computing(id_at<Rank>(index));
        if (parts_[index].pending > 0) {
            file.add(fmt::format("waitall {}", parts_[index].pending));
        }
        file.add("finalize");
        file.close();
    }
}

} // namespace vtime::simgrid

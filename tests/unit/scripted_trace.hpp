// Traces that a test writes out event by event.
#pragma once

#include "traces/format/folder.hpp"
#include "traces/format/rank_writer.hpp"

namespace vtime::scripted {

using Script = std::vector<Event>;

inline Event work(Duration length) {
    return event::Burst{.cpu = length};
}
inline event::Send send(std::uint32_t peer, ByteCount bytes, Tag tag = {}) {
    return {.peer = Rank{peer}, .tag = tag, .bytes = bytes};
}
inline event::Receive receive(std::uint32_t peer, Tag tag = {}) {
    return {.pattern = {world_context, Rank{peer}, tag}, .bytes = 1'000'000};
}
template <class Request> Event started(Request request, std::uint32_t slot) {
    request.style = event::Style::nonblocking;
    request.slot = Slot{slot};
    return request;
}

inline void append(Script& script, const Script& more, int times = 1) {
    for (; times > 0; --times) {
        script.insert(script.end(), more.begin(), more.end());
    }
}

// The replay supplies its messages.
inline Script barrier() {
    return {event::Collective{.call = {Operation::barrier}, .has_messages = false},
            event::EndCollective{}};
}

// As a real run's, with a script for each rank.
inline void write_trace(const std::filesystem::path& folder, const std::vector<Script>& ranks,
                        double cpu_speedup = 1) {
    const std::uint64_t job = format::new_job_number();
    format::begin_trace(folder, {job, {"real", ranks.size()}, true}, nullptr);
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        const Rank rank = id_at<Rank>(index);
        format::RankWriter writer{format::rank_file_in(folder, rank),
                                  {job, rank, cpu_speedup},
                                  [](const auto& error) { throw error; }};
        for (const Event& event : ranks[index]) {
            std::visit([&writer](const auto& each) { writer.add(each); }, event);
        }
        writer.add(event::Finish{});
        writer.flush();
    }
}

} // namespace vtime::scripted

#include "calibration/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vtime::calibration {
namespace {

using enum Role;
using enum Step::Kind;

constexpr Step start{start_clock};
constexpr Step stop{stop_clock};

Step computing(Duration span) {
    return {.kind = compute, .span = span};
}

Step polling(Duration span) {
    return {.kind = poll, .span = span};
}

std::string named(std::string_view what, ByteCount bytes, Role other = peer) {
    return fmt::format("{}, {}{}", what, written(bytes),
                       other == neighbour ? ", within a node" : "");
}

Trial between(std::string name, Script leaders, Role other, Script others) {
    Trial trial{.name = std::move(name), .bodies = {std::move(leaders)}};
    trial.bodies.at(index_of(other)) = std::move(others);
    return trial;
}

Script answer_to(ByteCount bytes) {
    return {{receive, leader, bytes}, {send, leader}};
}

} // namespace

Scripts Trial::scripts() const {
    Scripts all;
    Script& leaders = all.front();
    const bool has_clock = std::any_of(bodies.front().begin(), bodies.front().end(),
                                       [](const Step& step) { return step.kind == start_clock; });
    const auto signal = [&](Step::Kind leaders_part, Step::Kind others_part) {
        for (std::size_t role = 1; role < role_count; ++role) {
            if (!bodies.at(role).empty()) {
                leaders.push_back({leaders_part, id_at<Role>(role)});
                all.at(role).push_back({others_part, leader});
            }
        }
    };
    for (int round = 0; round < rounds; ++round) {
        signal(send, receive);
        leaders.insert(leaders.end(), has_clock ? 0 : 1, start);
        for (std::size_t role = 0; role < role_count; ++role) {
            for (int repeat = 0; repeat < repeats; ++repeat) {
                all.at(role).insert(all.at(role).end(), bodies.at(role).begin(),
                                    bodies.at(role).end());
            }
        }
        leaders.insert(leaders.end(), has_clock ? 0 : 1, stop);
        leaders.push_back({end_round});
        signal(receive, send);
    }
    return all;
}

Trial ping_pong(ByteCount bytes, Role other) {
    return between(named("round trip", bytes, other),
                   {{send, other, bytes}, {receive, other, bytes}}, other,
                   {{receive, leader, bytes}, {send, leader, bytes}});
}

Trial rested_ping_pong(ByteCount bytes, Duration rest) {
    Trial trial = ping_pong(bytes);
    Script& leaders = trial.bodies.front();
    leaders.insert(leaders.begin(), {computing(rest), start});
    leaders.push_back(stop);
    return trial;
}

Trial stream(ByteCount bytes, ByteCount messages) {
    Script sends(messages, {start_send, peer, bytes});
    sends.insert(sends.end(), {{wait_all}, {receive, peer}});
    Script receives(messages, {start_receive, leader, bytes});
    receives.insert(receives.end(), {{wait_all}, {send, leader}});
    return between(named(fmt::format("stream of {}", messages), bytes), sends, peer, receives);
}

Trial all_pairs(const std::vector<Role>& roles) {
    Trial trial{named(fmt::format("among {} ranks at once", roles.size()), 0), {}};
    for (const Role own : roles) {
        Script& body = trial.bodies.at(index_of(own));
        for (const Step::Kind kind : {start_receive, start_send}) {
            for (const Role other : roles) {
                body.insert(body.end(), other == own ? 0 : 1, {kind, other});
            }
        }
        body.push_back({wait_all});
    }
    return trial;
}

// Both have sent their requests before either looks at the other's, so neither has to wait.
Trial exchange(ByteCount bytes, Duration rest) {
    const auto with = [&](Role other) {
        return Script{
            computing(rest), {start_receive, other, bytes}, {start_send, other, bytes}, {wait_all}};
    };
    Script leaders = with(peer);
    leaders.insert(leaders.begin() + 1, start);
    leaders.insert(leaders.end(), {{receive, peer}, stop, {send, peer}});
    Script peers = with(leader);
    peers.insert(peers.end(), {{send, leader}, {receive, leader}});
    return between(named("both ways at once", bytes), leaders, peer, peers);
}

Trial fan_out(ByteCount bytes) {
    return {named("to two nodes at once", bytes),
            {Script{{start_send, peer, bytes},
                    {start_send, third, bytes},
                    {wait_all},
                    {receive, peer},
                    {receive, third}},
             answer_to(bytes), answer_to(bytes)}};
}

Trial clock_alone() {
    return {"clock", {Script{start, stop}}};
}

Trial failed_probe() {
    return {"failed probe", {Script{{probe}}}};
}

Trial send_call(ByteCount bytes, Duration rest, Role other) {
    return between(named("in a send", bytes, other),
                   {computing(rest), start, {send, other, bytes}, stop, {receive, other}}, other,
                   answer_to(bytes));
}

Trial start_call(ByteCount bytes) {
    return between(named("in the start of a send", bytes),
                   {start, {start_send, peer, bytes}, stop, {wait_all}, {receive, peer}}, peer,
                   answer_to(bytes));
}

Trial receive_call(Duration long_span) {
    return between(named("in a late receive", 0),
                   {{send, peer}, computing(long_span), start, {receive, peer}, stop}, peer,
                   answer_to(0));
}

// The receiver polls, since some transports need it to take even an eager message off their hands.
Trial send_to_late_receiver(ByteCount bytes, Duration long_span) {
    return between(named("in a send to a late receiver", bytes),
                   {start, {send, peer, bytes}, stop, {receive, peer}}, peer,
                   {polling(long_span), {receive, leader, bytes}, {send, leader}});
}

Trial wait_after_computing(ByteCount bytes, Duration long_span) {
    return between(
        named("transfer and compute", bytes),
        {{start_send, peer, bytes}, computing(long_span), {wait_all}, {receive, peer}}, peer,
        {{start_receive, leader, bytes}, computing(long_span), {wait_all}, {send, leader}});
}

Trial round_trip_behind(ByteCount bytes, Role target, Duration short_span) {
    Trial trial = between(
        named(target == peer ? "round trip behind a send" : "round trip beside a send", bytes),
        {{start_send, target, bytes},
         polling(short_span),
         start,
         {send, peer},
         {receive, peer},
         stop,
         {wait_all},
         {receive, target}},
        peer, answer_to(0));
    Script& targets = trial.bodies.at(index_of(target));
    targets.insert(targets.begin(), {start_receive, leader, bytes});
    targets.insert(targets.end(), {{wait_all}, {send, leader}});
    return trial;
}

} // namespace vtime::calibration

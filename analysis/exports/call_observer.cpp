#include "analysis/exports/call_observer.hpp"

#include "analysis/exports/text.hpp"
#include "support/input_error.hpp"

#include <utility>

namespace vtime::exports {

void CallObserver::start(const Fabric& fabric, std::size_t ranks) {
    fabric_ = &fabric;
    tracks_.resize(ranks);
    open();
}

void CallObserver::stop() {
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
        Track& track = tracks_[index];
        for (; !track.calls.empty(); track.calls.pop_back()) {
            leave(id_at<Rank>(index), latest_, track.calls.back(), nullptr);
        }
        track.category = no_region;
        show_category(id_at<Rank>(index), latest_);
    }
    close();
}

void CallObserver::begin(Rank rank, Instant at, const Event& event) {
    Track& track = tracks_[index_of(rank)];
    latest_ = std::max(latest_, at);
    track.own = own_post_of(event);
    if (const auto* category = std::get_if<event::Category>(&event)) {
        track.category = category->name.empty()
                             ? no_region
                             : intern({Region::Role::category, valid_utf8(category->name)});
        show_category(rank, at);
    } else if (const auto* started = std::get_if<event::Spawn>(&event)) {
        spawn(rank, started->background_op);
    } else if (std::optional<Region> region = region_of(event, track.collectives > 0)) {
        track.calls.push_back(intern(std::move(*region)));
        track.collectives += std::holds_alternative<event::Collective>(event) ? 1 : 0;
        track.event_is_call = true;
        enter(rank, at, track.calls.back(), &event);
    }
}

void CallObserver::end(Rank rank, Instant at, const Event& event) {
    Track& track = tracks_[index_of(rank)];
    latest_ = std::max(latest_, at);
    track.own = {};
    const bool is_call = std::exchange(track.event_is_call, false);
    if (const auto* wait = std::get_if<event::Wait>(&event);
        wait != nullptr && !wait->keeps_slots()) {
        give_up_sends(rank, at, wait->slots);
    } else if (const auto* free = std::get_if<event::Free>(&event)) {
        give_up_sends(rank, at, {&free->slot, 1});
    } else if (const auto* probe = std::get_if<event::Probe>(&event);
               probe != nullptr && probe->claims) {
        // The probe has the receive's place in the order of matching.
        post_receive(rank, at, track.receives[track.claim].ticket = next_ticket());
    } else if (std::holds_alternative<event::Finish>(event)) {
        track.category = no_region;
    }
    const bool ends_collective =
        std::holds_alternative<event::EndCollective>(event) && track.collectives > 0;
    if (ends_collective || (is_call && !std::holds_alternative<event::Collective>(event))) {
        track.collectives -= ends_collective ? 1 : 0;
        leave(rank, at, track.calls.back(), &event);
        track.calls.pop_back();
        show_category(rank, at);
    }
}

void CallObserver::spent(Rank rank, const Span& span) {
    latest_ = std::max(latest_, span.end);
    if (span.kind == Span::Kind::compute && span.end > span.start) {
        const RegionId compute = intern({Region::Role::compute, "compute"});
        enter(rank, span.start, compute, nullptr);
        leave(rank, span.end, compute, nullptr);
    }
}

void CallObserver::defined(Rank rank, ContextId context, const Membership& membership) {
    tracks_[index_of(rank)].contexts[context] = membership;
    define(membership);
}

void CallObserver::posted(Rank rank, const Post& post) {
    Track& track = tracks_[index_of(rank)];
    std::visit(
        [&](const auto& action) {
            if constexpr (requires { action.sequence; }) {
                if (std::exchange(track.posted_category, track.category) != track.category) {
                    post_in(rank, action.sequence, track.category);
                }
            }
        },
        post.action);
    if (const auto* send = std::get_if<post::Send>(&post.action)) {
        note_send(rank, post.at, *send);
    } else if (const auto* receive = std::get_if<post::Receive>(&post.action)) {
        const bool is_own = track.own.pattern.context == receive->pattern.context;
        if (!is_own || track.own.kind != OwnPost::Kind::signals) {
            note_receive(rank, post.at, receive->request,
                         track.own.take(OwnPost::Kind::receive, receive->pattern) &&
                             track.own.blocks);
        }
    } else if (const auto* probe = std::get_if<post::Probe>(&post.action);
               probe != nullptr && probe->claims) {
        track.claim = probe->request;
        track.receives[track.claim] = {};
    }
}

void CallObserver::matched(Rank rank, const notice::Matched& matched) {
    Track& track = tracks_[index_of(rank)];
    const auto receive = track.receives.find(matched.request);
    if (receive == track.receives.end()) {
        return;
    }
    if (auto sent = unmatched_.extract({matched.envelope.source, matched.envelope.sequence})) {
        receive->second.message = std::move(sent.mapped());
    }
}

void CallObserver::released(Rank rank, Instant at, RequestId request) {
    latest_ = std::max(latest_, at);
    end_send(rank, at, request);
    const auto entry = tracks_[index_of(rank)].receives.extract(request);
    if (entry && entry.mapped().message) {
        receive(*entry.mapped().message, at, entry.mapped().ticket);
    } else if (entry && entry.mapped().ticket != Ticket::blocking) {
        cancel_receive(rank, at, entry.mapped().ticket);
    }
}

std::vector<std::string> CallObserver::node_names() const {
    const std::size_t ports_per_node = fabric_->topology().outline().ports_per_node;
    const std::vector<Vertex> ports = fabric_->ports_in_use();
    std::vector<std::string> names;
    for (std::size_t port = 0; port < ports.size(); port += ports_per_node) {
        names.push_back("node" + std::to_string(index_of(ports[port]) / ports_per_node));
    }
    return names;
}

const Membership& CallObserver::membership(Rank rank, ContextId context) const {
    const auto& contexts = tracks_[index_of(rank)].contexts;
    const auto found = contexts.find(context);
    if (found == contexts.end()) {
        throw InputError{
            fmt::format("rank {} uses communicator {}, which its trace does not define",
                        index_of(rank), index_of(context))};
    }
    return found->second;
}

RegionId CallObserver::intern(Region region) {
    const auto [entry, is_new] =
        region_ids_.try_emplace({region.role, region.name}, id_at<RegionId>(regions_.size()));
    if (is_new) {
        regions_.push_back(std::move(region));
    }
    return entry->second;
}

// A reduction's own function can change the category in the middle of a call.
void CallObserver::show_category(Rank rank, Instant at) {
    Track& track = tracks_[index_of(rank)];
    if (!track.calls.empty() || track.shown_category == track.category) {
        return;
    }
    if (track.shown_category != no_region) {
        leave(rank, at, track.shown_category, nullptr);
    }
    track.shown_category = track.category;
    if (track.shown_category != no_region) {
        enter(rank, at, track.shown_category, nullptr);
    }
}

// A buffered or a freed send may go on after the program has given up its request.
void CallObserver::give_up_sends(Rank rank, Instant at, std::span<const Slot> slots) {
    const auto& requests = tracks_[index_of(rank)].send_requests;
    for (const Slot slot : slots) {
        if (const auto found = requests.find(slot); found != requests.end()) {
            end_send(rank, at, found->second);
        }
    }
}

void CallObserver::end_send(Rank rank, Instant at, RequestId request) {
    Track& track = tracks_[index_of(rank)];
    if (const auto entry = track.sends.extract(request)) {
        track.send_requests.erase(entry.mapped().slot);
        complete_send(rank, at, entry.mapped().ticket);
    }
}

void CallObserver::note_send(Rank rank, Instant at, const post::Send& post) {
    if (post.mode == post::SendMode::control || post.mode == post::SendMode::after_writes) {
        return;
    }
    Track& track = tracks_[index_of(rank)];
    Ticket ticket = Ticket::blocking;
    if (track.own.take(OwnPost::Kind::send, {post.context, post.destination, post.tag}) &&
        track.own.slot) {
        ticket = next_ticket();
        track.sends[post.request] = {ticket, *track.own.slot};
        track.send_requests[*track.own.slot] = post.request;
    }
    SentMessage& message = unmatched_[{rank, post.sequence}];
    message = {.number = ++messages_,
               .source = rank,
               .destination = post.destination,
               .tag = post.tag,
               .bytes = post.bytes,
               .sent_at = at,
               .communicator = membership(rank, post.context)};
    send(message, ticket);
}

void CallObserver::note_receive(Rank rank, Instant at, RequestId request, bool blocks) {
    const Ticket ticket = blocks ? Ticket::blocking : next_ticket();
    tracks_[index_of(rank)].receives[request] = {ticket};
    if (!blocks) {
        post_receive(rank, at, ticket);
    }
}

CallObserver::OwnPost CallObserver::own_post_of(const Event& event) {
    if (const auto* send = std::get_if<event::Send>(&event)) {
        const bool has_slot = send->style == event::Style::nonblocking;
        return {.kind = OwnPost::Kind::send,
                .pattern = {send->context, send->peer, send->tag},
                .slot = has_slot ? std::optional{send->slot} : std::nullopt};
    }
    if (const auto* receive = std::get_if<event::Receive>(&event)) {
        return {.kind = OwnPost::Kind::receive,
                .pattern = receive->pattern,
                .blocks = receive->style == event::Style::blocking};
    }
    if (const auto* call = std::get_if<event::OneSided>(&event)) {
        return {.kind = OwnPost::Kind::signals, .pattern = {.context = call->window}};
    }
    return {};
}

} // namespace vtime::exports

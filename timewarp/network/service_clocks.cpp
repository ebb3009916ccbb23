#include "timewarp/network/service_clocks.hpp"

#include <utility>

namespace vtime {
namespace {

template <class Item, Identifier Id> Item& made_if_new(std::deque<Item>& items, Id id) {
    while (items.size() <= index_of(id)) {
        items.emplace_back();
    }
    return items[index_of(id)];
}

} // namespace

void ServiceClocks::set_rate(ClockId id, Bandwidth rate) {
    Clock& clock = made_if_new(clocks_, id);
    clock.reading_then = reading(clock);
    clock.since = now_;
    clock.rate = rate;
    mark_stale(id);
}

void ServiceClocks::open(CohortId id, ClockId clock) {
    enter(made_if_new(cohorts_, id), clock, 0);
}

void ServiceClocks::move(CohortId id, ClockId clock) {
    Cohort& cohort = cohorts_[index_of(id)];
    const double count = reading(cohort);
    close(id);
    enter(cohort, clock, count);
}

void ServiceClocks::close(CohortId id) {
    Cohort& cohort = cohorts_[index_of(id)];
    unlist(cohort);
    --clocks_[index_of(cohort.clock)].users;
}

void ServiceClocks::join(FlowId id, CohortId cohort) {
    Flow& flow = made_if_new(flows_, id);
    flow.id = id;
    flow.cohort = cohort;
    restart(id);
}

void ServiceClocks::restart(FlowId id) {
    Flow& flow = flows_[index_of(id)];
    flow.start = reading(cohorts_[index_of(flow.cohort)]);
}

double ServiceClocks::moved(FlowId id) const {
    const Flow& flow = flows_[index_of(id)];
    return reading(cohorts_[index_of(flow.cohort)]) - flow.start;
}

void ServiceClocks::set_alarm(FlowId id, double bytes) {
    Flow& flow = flows_[index_of(id)];
    Cohort& cohort = cohorts_[index_of(flow.cohort)];
    if (flow.is_linked()) {
        cohort.flows.erase(cohort.flows.iterator_to(flow));
    }
    flow.reading = flow.start + bytes;
    cohort.flows.insert(cohort.flows.end(), flow);
    if (!cohort.is_linked() || cohort.reading != cohort.flows.begin()->reading + cohort.offset) {
        unlist(cohort);
        list(cohort);
    }
}

Instant ServiceClocks::next_alarm() {
    for (const ClockId id : stale_) {
        Clock& clock = clocks_[index_of(id)];
        clock.is_stale = false;
        Instant due = never;
        if (!clock.cohorts.empty()) {
            const double bytes = std::max(clock.cohorts.begin()->reading - clock.reading_then, 0.0);
            due = std::max(now_, after(clock.since, clock.rate.time_for(bytes)));
        }
        next_alarms_.make_room_for(id);
        next_alarms_.set(id, due);
    }
    stale_.clear();
    return next_alarms_.earliest();
}

std::optional<FlowId> ServiceClocks::take_due() {
    if (next_alarm() != now_) {
        return std::nullopt;
    }
    Cohort& cohort = *clocks_[index_of(next_alarms_.first())].cohorts.begin();
    const FlowId id = cohort.flows.begin()->id;
    cohort.flows.erase(cohort.flows.begin());
    unlist(cohort);
    list(cohort);
    return id;
}

void ServiceClocks::enter(Cohort& cohort, ClockId id, double count) {
    Clock& clock = clocks_[index_of(id)];
    // A small reading is a precise one.
    if (clock.users++ == 0) {
        clock.since = now_;
        clock.reading_then = 0;
    }
    cohort.clock = id;
    cohort.offset = reading(clock) - count;
    list(cohort);
}

void ServiceClocks::unlist(Cohort& cohort) {
    if (cohort.is_linked()) {
        Alarms<Cohort>& cohorts = clocks_[index_of(cohort.clock)].cohorts;
        cohorts.erase(cohorts.iterator_to(cohort));
        mark_stale(cohort.clock);
    }
}

void ServiceClocks::list(Cohort& cohort) {
    if (!cohort.flows.empty()) {
        Alarms<Cohort>& cohorts = clocks_[index_of(cohort.clock)].cohorts;
        cohort.reading = cohort.flows.begin()->reading + cohort.offset;
        cohorts.insert(cohorts.end(), cohort);
        mark_stale(cohort.clock);
    }
}

void ServiceClocks::mark_stale(ClockId id) {
    if (!std::exchange(clocks_[index_of(id)].is_stale, true)) {
        stale_.push_back(id);
    }
}

} // namespace vtime

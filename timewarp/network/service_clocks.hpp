// When flows will have moved so many bytes, while their rates change in groups.
//
// A service clock counts the bytes that each flow of a group has moved. A flow's alarm is a reading
// of that clock, so a new rate changes neither the alarms nor their order, and visits no flow. The
// flows of a cohort change clocks together, so their alarms count from an offset of the cohort's.
#pragma once

#include "support/quantity.hpp"
#include "timewarp/kernel/event_queue.hpp"

#include <boost/intrusive/set.hpp>

#include <deque>
#include <optional>

namespace vtime {

// The caller numbers both, densely.
enum class ClockId : std::uint32_t {};
enum class CohortId : std::uint32_t {};

class ServiceClocks {
public:
    // All other calls happen at this instant.
    void advance(Instant now) { now_ = now; }

    // A clock needs a rate before it gets a cohort.
    void set_rate(ClockId id, Bandwidth rate);

    void open(CohortId id, ClockId clock);
    void move(CohortId id, ClockId clock);
    // None of its flows may have an alarm.
    void close(CohortId id);

    void join(FlowId id, CohortId cohort);
    [[nodiscard]] CohortId cohort_of(FlowId id) const { return flows_[index_of(id)].cohort; }
    // Counts the flow's bytes from zero.
    void restart(FlowId id);
    [[nodiscard]] double moved(FlowId id) const;

    // For when moved() reaches `bytes`. A flow has at most one.
    void set_alarm(FlowId id, double bytes);
    Instant next_alarm();
    // A flow whose alarm is due, and is now off.
    std::optional<FlowId> take_due();

private:
    using Hook = boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>>;
    struct Alarm : Hook {
        double reading = 0;

        bool operator<(const Alarm& other) const { return reading < other.reading; }
    };
    template <class Item> using Alarms = boost::intrusive::multiset<Item>;

    // Its readings are on its cohort's count.
    struct Flow : Alarm {
        FlowId id{};
        CohortId cohort{};
        double start = 0;
    };
    // Its alarm is its first flow's, on its clock's count.
    struct Cohort : Alarm {
        ClockId clock{};
        double offset = 0; // the clock's count less its own
        Alarms<Flow> flows;
    };
    struct Clock {
        Instant since;
        double reading_then = 0;
        Bandwidth rate;
        std::uint32_t users = 0;
        bool is_stale = false; // in next_alarms_
        Alarms<Cohort> cohorts;
    };

    [[nodiscard]] double reading(const Clock& clock) const {
        return clock.reading_then + clock.rate.bytes_in(now_ - clock.since);
    }
    [[nodiscard]] double reading(const Cohort& cohort) const {
        return reading(clocks_[index_of(cohort.clock)]) - cohort.offset;
    }
    void enter(Cohort& cohort, ClockId id, double count);
    void unlist(Cohort& cohort);
    void list(Cohort& cohort);
    void mark_stale(ClockId id);

    Instant now_;
    // In this order, so that each list goes before its items.
    std::deque<Flow> flows_;
    std::deque<Cohort> cohorts_;
    std::deque<Clock> clocks_;
    EventQueue<ClockId> next_alarms_;
    std::vector<ClockId> stale_;
};

} // namespace vtime

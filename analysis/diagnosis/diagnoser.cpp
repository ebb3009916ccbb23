#include "analysis/diagnosis/diagnoser.hpp"

#include <algorithm>
#include <stdexcept>

namespace vtime {

void Diagnoser::start(const Fabric& fabric, std::size_t ranks) {
    CriticalPath::start(fabric, ranks);
    links_.emplace(fabric, ranks);
    categories_.resize(ranks);
    diagnosis_.ranks.resize(ranks);
}

void Diagnoser::stop() {
    for (std::size_t rank = 0; rank < categories_.size(); ++rank) {
        end_waits(id_at<Rank>(rank), false);
    }
    diagnosis_.critical_path = longest();
    diagnosis_.links = links_->use_until(diagnosis_.critical_path.end());
    links_.reset();
    diagnosis_.take_mean();
    CriticalPath::stop();
}

ReplayObserver* Diagnoser::observer_without_stalls() {
    without_stalls_ = std::make_unique<Diagnoser>();
    return without_stalls_.get();
}

void Diagnoser::enter_step(Rank rank, std::size_t step, std::size_t repeats) {
    if (!sample_) {
        sample_.emplace(categories_.size());
    }
    sample_->enter(rank, step, repeats, path_to(rank));
}

void Diagnoser::add_untimed(const UntimedSteps& untimed) {
    sample_->add_untimed(untimed, diagnosis_);
}

Diagnosis Diagnoser::diagnosis(const Summary& summary) {
    if (diagnosis_.critical_path.end() != summary.predicted()) {
        throw std::logic_error{"internal error: the critical path is not as long as the run"};
    }
    diagnosis_.range = summary.range();
    diagnosis_.course_range = summary.course_range();
    diagnosis_.is_measured_once = summary.is_measured_once;
    if (const Stalls& stalls = summary.stalls;
        without_stalls_ && stalls.matter(summary.predicted())) {
        diagnosis_.without_stalls = {summary.predicted() - stalls.cost,
                                     stalls.is_cost_exact
                                         ? without_stalls_->diagnosis_.bottleneck_of_figures()
                                         : Bottleneck::unknown};
    }
    for (auto& [name, times] : diagnosis_.categories) {
        times.divide(diagnosis_.ranks.size());
    }
    return std::move(diagnosis_);
}

void Diagnoser::enter_category(Rank rank, std::string_view name) {
    categories_[index_of(rank)] =
        name.empty() ? nullptr : &diagnosis_.categories[std::string{name}];
}

void Diagnoser::spent(Rank rank, const Span& span) {
    CriticalPath::spent(rank, span);
    if (span.kind != Span::Kind::wait) {
        occupy(rank, span.kind == Span::Kind::compute ? Activity::compute : Activity::overhead,
               span.start, span.end, any_source);
    }
}

void Diagnoser::waited(Rank rank, std::span<const Interval> waits, Lateness lateness,
                       bool are_for_epoch) {
    constexpr std::array by_partner{Activity::transfer, Activity::late_sender,
                                    Activity::late_receiver, Activity::collective_wait,
                                    Activity::lock_wait};
    // An epoch's messages have Open MPI's own tags too, but belong to no collective.
    const Activity waiting =
        are_for_epoch ? Activity::late_sender : by_partner.at(index_of(lateness.partner));
    for (const auto& [start, end] : waits) {
        const Instant ready = std::clamp(lateness.until, start, end);
        occupy(rank, waiting, start, ready, lateness.rank);
        occupy(rank, Activity::transfer, ready, end, any_source);
    }
}

void Diagnoser::occupy(Rank rank, Activity activity, Instant start, Instant end, Rank /*partner*/) {
    diagnosis_.ranks[index_of(rank)].add(activity, end - start);
    if (ActivityTimes* const category = categories_[index_of(rank)]) {
        category->add(activity, end - start, static_cast<double>(weight_of(rank)));
    }
    if (sample_) {
        sample_->occupy(rank, activity, end - start);
    }
}

} // namespace vtime

#include "traces/transform/other_run.hpp"

#include "traces/transform/alignment.hpp"

#include <algorithm>

namespace vtime::merging {
namespace {

// Rounding moves a few particles between ranks from run to run. Another input changes more.
bool are_alike(ByteCount one, ByteCount other) {
    const auto [smaller, larger] = std::minmax(one, other);
    return larger - smaller <= larger / 20;
}

Duration total_of(const std::vector<Sample>& bursts) {
    Duration total{};
    for (const Sample& burst : bursts) {
        total = after(Instant{total}, burst.length()).time_since_epoch();
    }
    return total;
}

Sample scaled(Sample sample, double factor) {
    for (Duration* const time : {&sample.cpu, &sample.sleep}) {
        *time = multiplied_by(*time, factor);
    }
    sample.spread.reset();
    return sample;
}

} // namespace

OtherRun::OtherRun(const Trace& trace, Rank rank, Segments& first, RunFindings& findings)
    : rank_{rank}, first_{first}, own_{trace, rank, first.cpu_speedup()}, findings_{findings} {}

std::vector<std::optional<Sample>> OtherRun::measure_next() {
    const Segment& segment = *first_.at(0);
    events_ += segment.events;
    const Segment* const partner = find_partner(segment);
    follow_dealing(segment);
    const bool agrees = partner != nullptr && are_alike(segment.bytes, partner->bytes);
    std::vector<std::optional<Sample>> samples;
    if (!agrees) {
        note_difference();
    } else {
        Agreement& agreement = findings_.agreement;
        agreement.matched_calls += segment.is_call ? 1 : 0;
        agreement.resized_calls += segment.bytes != partner->bytes ? 1 : 0;
        phase_.has_other_work |= segment.tickets != partner->tickets;
        if (phase_.has_other_work) {
            agreement.ranks_with_other_work.insert(rank_);
        } else if (is_in_step_ && !phase_.deals) {
            samples = samples_of(segment, *partner);
        }
        is_in_step_ = true;
    }
    if (partner != nullptr) {
        own_.pop();
    }
    if (segment.ends_phase) {
        phase_ = {};
    }
    return samples;
}

void OtherRun::finish() {
    for (; own_.at(0) != nullptr; own_.pop()) {
        note_difference();
    }
    findings_.agreement.calls += own_.calls();
    findings_.agreement.compute_seconds += own_.compute_seconds();
}

void OtherRun::note_difference() {
    is_in_step_ = false;
    if (!findings_.agreement.first_difference) {
        findings_.agreement.first_difference = {rank_, events_};
    }
}

const Segment* OtherRun::find_partner(const Segment& segment) {
    if (const Segment* const next = own_.at(0); next != nullptr && unmatched_ahead_ == 0) {
        phase_.chose_otherwise |= next->choices != segment.choices;
        if (next->anchor != segment.anchor) {
            note_difference();
            phase_.deals |= phase_.chose_otherwise;
            phase_.has_other_work |= next->tickets != segment.tickets;
            const Skip skip = realign(first_, own_);
            unmatched_ahead_ = skip.first;
            for (std::size_t left = skip.other; left > 0 && own_.at(0) != nullptr; --left) {
                own_.pop();
            }
        }
    }
    if (unmatched_ahead_ > 0) {
        --unmatched_ahead_;
        return nullptr;
    }
    return own_.at(0);
}

void OtherRun::follow_dealing(const Segment& segment) {
    if (segment.sends_to) {
        const std::uint64_t number = sent_[*segment.sends_to]++;
        if (phase_.deals) {
            Dealt& dealt =
                findings_.dealings.try_emplace({rank_, *segment.sends_to}, Dealt{number, number})
                    .first->second;
            dealt.last = std::max(dealt.last, number);
        }
    }
    for (const Rank source : segment.sources) {
        const std::uint64_t number = received_[source]++;
        const auto dealt = findings_.dealings.find({source, rank_});
        phase_.has_other_work |= dealt != findings_.dealings.end() &&
                                 dealt->second.first <= number && number <= dealt->second.last;
    }
}

std::vector<std::optional<Sample>> OtherRun::samples_of(const Segment& segment,
                                                        const Segment& partner) {
    if (segment.polls != partner.polls) {
        phase_.lead = std::clamp(phase_.lead + (partner.between_polls - segment.between_polls),
                                 -longest_run / 2, longest_run / 2);
    }
    std::vector<std::optional<Sample>> samples;
    if (segment.shape == partner.shape && segment.bursts.size() == partner.bursts.size()) {
        for (std::size_t burst = 0; burst < segment.bursts.size(); ++burst) {
            samples.push_back(without_lead(partner.bursts[burst], segment.bursts[burst].length()));
        }
        return samples;
    }
    // The same messages in another order: only the sums can be compared.
    const Duration in_first = total_of(segment.bursts);
    if (segment.contents != partner.contents || in_first == Duration{}) {
        return samples;
    }
    if (const auto total = without_lead({total_of(partner.bursts)}, in_first)) {
        for (const Sample& burst : segment.bursts) {
            samples.emplace_back(scaled(burst, to_seconds(total->cpu) / to_seconds(in_first)));
        }
    }
    return samples;
}

// A run whose test succeeds later has done more of its work between polls, and less afterwards.
// That part of a difference is not the host's noise.
std::optional<Sample> OtherRun::without_lead(Sample sample, Duration in_first) {
    const Duration shortfall = in_first - sample.length();
    const Duration explained =
        std::clamp(phase_.lead, std::min(shortfall, Duration{}), std::max(shortfall, Duration{}));
    if (explained == Duration{}) {
        return sample;
    }
    phase_.lead -= explained;
    if (explained == shortfall) {
        return {};
    }
    sample.cpu = std::max(sample.cpu + explained, Duration{});
    return sample;
}

} // namespace vtime::merging

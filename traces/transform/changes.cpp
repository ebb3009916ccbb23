#include "traces/transform/changes.hpp"

#include "support/seeded.hpp"
#include "support/spelling.hpp"
#include "support/text_file.hpp"
#include "traces/transform/region.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace vtime {
namespace changing {

struct Factor {
    std::string site;
    double value = 1;
    std::set<const Site*> named{};

    [[nodiscard]] bool applies_to(const CallName& call) const {
        return call.site != nullptr ? named.contains(call.site) : call.is(site);
    }
};

std::vector<Factor> parse_factors(std::string_view option, std::span<const std::string> texts,
                                  const TraceInfo& trace) {
    constexpr double largest = 1e6;
    std::vector<Factor> factors;
    factors.reserve(texts.size());
    for (const std::string& text : texts) {
        const std::size_t sign = text.rfind('=');
        const auto value = sign != std::string::npos
                               ? number_in<double>(trimmed(text.substr(sign + 1)))
                               : std::nullopt;
        if (!value || !(*value >= 0 && *value <= largest)) {
            throw InputError{
                fmt::format("{} {} is not such as heat.c:42=0.5, with a factor from 0 to 1e6",
                            option, in_quotes(text))};
        }
        Factor& factor =
            factors.emplace_back(Factor{std::string{trimmed(text.substr(0, sign))}, *value});
        if (trace.sites) {
            for (const auto& [id, site] : *trace.sites) {
                if (site.is_named(factor.site)) {
                    factor.named.insert(&site);
                }
            }
        }
    }
    return factors;
}

double factor_at(const CallName& call, std::span<const Factor> factors) {
    double product = 1;
    for (const Factor& factor : factors) {
        product *= factor.applies_to(call) ? factor.value : 1;
    }
    return product;
}

std::vector<std::size_t> parse_ranks(std::string_view text, std::size_t ranks) {
    std::set<std::size_t> all;
    const std::string whole = text == "all" ? fmt::format("0-{}", ranks - 1) : std::string{text};
    for (const std::string_view piece : pieces_of(whole, ",")) {
        const std::size_t dash = piece.find('-');
        const auto first = plain_number(trimmed(piece.substr(0, dash)));
        const auto last =
            dash == std::string_view::npos ? first : plain_number(trimmed(piece.substr(dash + 1)));
        if (!first || !last || *last < *first || *last >= ranks) {
            throw InputError{
                fmt::format("--balance: {} is not a rank or a range of ranks from 0 to {}",
                            in_quotes(piece), ranks - 1)};
        }
        for (std::size_t rank = *first; rank <= *last; ++rank) {
            all.insert(rank);
        }
    }
    return {all.begin(), all.end()};
}

struct Changes {
    Region region;
    std::vector<Factor> compute;
    std::vector<Factor> bytes;
    std::vector<double> compute_by_rank;
};

class ChangedReader final : public RankReader {
public:
    ChangedReader(const Trace& trace, Rank rank, const Changes& changes)
        : changes_{changes}, rank_factor_{changes.compute_by_rank[index_of(rank)]},
          reader_{trace, rank}, gate_{changes.region, rank} {}

    const Event* next() override {
        while (const Event* const event = reader_.next()) {
            if (reader_.is_new()) {
                compute_factor_ = factor_at(reader_.call(), changes_.compute);
                byte_factor_ = factor_at(reader_.call(), changes_.bytes);
            }
            if (const Event* const kept = gate_.pass(*event, reader_)) {
                std::visit([this](auto& each) { change(each); }, event_ = *kept);
                return &event_;
            }
        }
        return nullptr;
    }

    [[nodiscard]] const CallReader& calls() const { return reader_; }
    [[nodiscard]] const Region::Gate& gate() const { return gate_; }

    [[nodiscard]] std::optional<SiteId> call() const override { return reader_.mark(); }
    std::shared_ptr<const std::vector<BackgroundStep>> background_op(BackgroundId id) override {
        return reader_.source().background_op(id);
    }
    [[nodiscard]] std::string position() const override { return reader_.source().position(); }
    [[nodiscard]] std::uint64_t bytes_read() const override {
        return reader_.source().bytes_read();
    }
    [[nodiscard]] double cpu_speedup() const override { return reader_.source().cpu_speedup(); }

private:
    // What was sent stays at least a byte, or an algorithm could leave the message out.
    void scale(ByteCount& bytes) const {
        constexpr double most = 1e15;
        if (bytes > 0 && byte_factor_ != 1) {
            bytes = static_cast<ByteCount>(
                std::clamp(std::round(static_cast<double>(bytes) * byte_factor_), 1.0, most));
        }
    }
    void scale(std::span<const ByteCount>& sizes, std::vector<ByteCount>& room) const {
        room.assign(sizes.begin(), sizes.end());
        for (ByteCount& bytes : room) {
            scale(bytes);
        }
        sizes = room;
    }

    void change(auto& /*other*/) const {}
    void change(event::Burst& burst) const {
        if (const double factor = compute_factor_ * rank_factor_; factor != 1) {
            for (Duration* const part : {&burst.cpu, &burst.added, &burst.sleep}) {
                *part = multiplied_by(*part, factor);
            }
            burst.spread =
                burst.spread ? std::optional{multiplied_by(*burst.spread, factor)} : std::nullopt;
            burst.flops *= factor;
        }
    }
    void change(event::Send& send) const { scale(send.bytes); }
    void change(event::OneSided& call) const {
        scale(call.written);
        scale(call.read);
    }
    void change(event::Collective& collective) {
        scale(collective.call.count);
        scale(collective.call.sent, sent_);
        scale(collective.call.received, received_);
    }
    void change(event::Spawn& /*spawn*/) const {
        if (byte_factor_ != 1) {
            throw InputError{"--scale-bytes cannot change a nonblocking collective, or the making "
                             "of a communicator"};
        }
    }

    const Changes& changes_;
    double rank_factor_;
    CallReader reader_;
    Region::Gate gate_;
    double compute_factor_ = 1;
    double byte_factor_ = 1;
    Event event_;
    std::vector<ByteCount> sent_;
    std::vector<ByteCount> received_;
};

// What one pass over the changed trace finds.
struct Survey {
    std::vector<double> compute; // of each rank, in any one unit
    std::uint64_t unmatched = 0; // zero if the sends and the receives pair up
    std::uint64_t most_entries = 0;
    bool has_events = false;
    std::set<std::string> sites_met;

    void add(Rank rank, const Event& event) {
        const auto hash = [](Rank from, Rank to, Tag tag) {
            return scrambled(scrambled(index_of(from) << 32U | index_of(to)) +
                             static_cast<std::uint32_t>(tag));
        };
        if (const auto* const burst = std::get_if<event::Burst>(&event)) {
            compute.back() +=
                to_seconds(burst->cpu + burst->added) + to_seconds(burst->sleep) + burst->flops;
        } else if (const auto* const send = std::get_if<event::Send>(&event);
                   send != nullptr && !is_internal(send->tag)) {
            unmatched += hash(rank, send->peer, send->tag);
        } else if (const auto* const receive = std::get_if<event::Receive>(&event);
                   receive != nullptr && !is_internal(receive->pattern.tag) &&
                   !receive->cancelled) {
            unmatched -= hash(receive->pattern.source, rank, receive->pattern.tag);
        }
    }
};

class ChangedTrace final : public Trace {
public:
    ChangedTrace(std::shared_ptr<const Trace> trace, const TraceOptions& options)
        : trace_{std::move(trace)}, info_{trace_->info()},
          changes_{{options.region, *trace_},
                   parse_factors("--scale-compute", options.compute_factors, info_),
                   parse_factors("--scale-bytes", options.byte_factors, info_),
                   std::vector(info_.ranks, 1.0)} {
        const std::vector<std::size_t> balanced = parse_ranks(options.balanced_ranks, info_.ranks);
        if (info_.compute == ComputeModel::counters &&
            !(balanced.empty() && changes_.compute.empty())) {
            throw InputError{
                "--scale-compute and --balance cannot change a trace of hardware counters"};
        }
        info_.is_changed = true;
        const Survey survey = take_survey();
        check_sites(survey);
        if (!options.region.empty()) {
            describe_region(options.region, survey);
        }
        balance(balanced, survey.compute);
        if (!balanced.empty() || !changes_.compute.empty() || !changes_.bytes.empty()) {
            info_.caveats.insert(
                info_.caveats.begin(),
                "This is a what-if: the program's computing or its messages have been changed.");
        }
    }

    [[nodiscard]] const TraceInfo& info() const override { return info_; }
    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return std::make_unique<ChangedReader>(*trace_, rank, changes_);
    }
    [[nodiscard]] const SelfCheck* self_check() const override { return trace_->self_check(); }

private:
    [[nodiscard]] Survey take_survey() const {
        Survey survey;
        for (std::size_t index = 0; index < info_.ranks; ++index) {
            ChangedReader reader{*trace_, id_at<Rank>(index), changes_};
            survey.compute.push_back(0);
            for (const Event* event = reader.next();
                 event != nullptr && !is_one_of<event::Finish>(*event); event = reader.next()) {
                survey.add(id_at<Rank>(index), *event);
                survey.has_events |= reader.gate().is_inside();
                if (reader.calls().is_new()) {
                    note_sites(reader.calls().call(), survey);
                }
            }
            note_sites(reader.calls().call(), survey);
            survey.most_entries = std::max(survey.most_entries, reader.gate().entries());
        }
        return survey;
    }

    void note_sites(const CallName& call, Survey& survey) const {
        for (const std::vector<Factor>* const factors : {&changes_.compute, &changes_.bytes}) {
            for (const Factor& factor : *factors) {
                if (factor.applies_to(call)) {
                    survey.sites_met.insert(factor.site);
                }
            }
        }
    }

    void check_sites(const Survey& survey) const {
        for (const std::vector<Factor>* const factors : {&changes_.compute, &changes_.bytes}) {
            for (const Factor& factor : *factors) {
                if (!survey.sites_met.contains(factor.site)) {
                    throw InputError{
                        fmt::format("no call is made at {}. \"vtime profile\" lists the call sites",
                                    in_quotes(factor.site))};
                }
            }
        }
    }

    void describe_region(const std::string& name, const Survey& survey) {
        if (!survey.has_events) {
            throw InputError{fmt::format(
                "--region {}: no rank enters a category of that name. A span is written FROM..TO",
                in_quotes(name))};
        }
        if (survey.unmatched != 0) {
            throw InputError{
                fmt::format("--region {}: some messages are sent inside it and not received there, "
                            "or the other way "
                            "round. Choose borders that no message crosses, such as collectives",
                            in_quotes(name))};
        }
        info_.caveats.insert(
            info_.caveats.begin(),
            fmt::format("Only the region {} is replayed, and all ranks enter it together.{}",
                        in_quotes(name),
                        survey.most_entries > 1 ? " Its parts follow each other directly, so it "
                                                  "has no waits for what ranks do between them."
                                                : ""));
    }

    void balance(std::span<const std::size_t> ranks, std::span<const double> compute) {
        double mean = 0;
        for (const std::size_t rank : ranks) {
            mean += compute[rank] / static_cast<double>(ranks.size());
        }
        for (const std::size_t rank : ranks) {
            if (compute[rank] == 0 && mean > 0) {
                throw InputError{fmt::format(
                    "--balance: rank {} computes nothing, so there is nowhere to put its share",
                    rank)};
            }
            changes_.compute_by_rank[rank] = mean > 0 ? mean / compute[rank] : 1;
        }
    }

    std::shared_ptr<const Trace> trace_;
    TraceInfo info_;
    Changes changes_;
};

} // namespace changing

std::unique_ptr<Trace> with_changes(std::unique_ptr<Trace> trace, const TraceOptions& options) {
    if (options.region.empty() && options.compute_factors.empty() && options.byte_factors.empty() &&
        options.balanced_ranks.empty()) {
        return trace;
    }
    refuse_threads(trace->info(), "change, or take a region of,");
    return std::make_unique<changing::ChangedTrace>(std::move(trace), options);
}

bool has_region(const std::shared_ptr<const Trace>& trace, const std::string& region) {
    TraceOptions options;
    options.region = region;
    try {
        const changing::ChangedTrace taken{trace, options};
        return true;
    } catch (const InputError&) {
        return false;
    }
}

} // namespace vtime

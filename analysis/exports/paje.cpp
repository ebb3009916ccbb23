// Paje's text format. Its events must come in order of time, and a link must have both ends.
#include "analysis/exports/call_observer.hpp"
#include "analysis/exports/exporters.hpp"
#include "analysis/exports/link_use.hpp"
#include "analysis/exports/paje_header.hpp"
#include "analysis/exports/text.hpp"

#include <fmt/compile.h>

#include <set>

namespace vtime::exports {
namespace {

// Paje has no escapes, and a string ends at any quote or line end. So JSON's stay in the name.
std::string paje_string(std::string_view text) {
    const std::string json = json_string(text);
    std::string quoted = "\"";
    for (const char letter : std::string_view{json}.substr(1, json.size() - 2)) {
        quoted += letter == '"' ? std::string{"u0022"} : std::string{letter};
    }
    return quoted + '"';
}

std::string paje_time(Instant at) {
    const std::int64_t time = at.time_since_epoch().count();
    return fmt::format(FMT_COMPILE("{}.{:012}"), time / std::pico::den, time % std::pico::den);
}

std::string_view paje_colour(const Region& region, std::size_t turn) {
    constexpr auto palette = std::to_array<std::string_view>(
        {"0.12 0.47 0.71", "1.0 0.5 0.05", "0.84 0.15 0.16", "0.58 0.4 0.74", "0.55 0.34 0.29",
         "0.89 0.47 0.76", "0.74 0.74 0.13", "0.09 0.75 0.81"});
    return region.role == Region::Role::compute ? "0.17 0.63 0.17"
                                                : palette.at(turn % palette.size());
}

class PajeExporter final : public CallObserver {
public:
    explicit PajeExporter(const Destination& destination)
        : destination_{destination}, file_{destination.path},
          flows_{destination.path.parent_path()}, lines_{destination.path.parent_path()} {}

    [[nodiscard]] bool follows_rates() const override { return true; }
    void transferred(const Message& message, MessagePhase /*phase*/,
                     const FlowInterval& interval) override {
        if (interval.bytes > 0) {
            flows_.add(message.envelope, interval);
            for (const LinkShare crossed : interval.links) {
                used_links_.insert(crossed.link);
            }
        }
    }

private:
    struct State {
        Rank rank;
        RegionId region;
        bool enters;
    };

    struct ArrowEnd {
        Rank rank;
        Tag tag;
        ByteCount bytes;
        std::uint64_t number;
        bool starts;
    };

    struct Line {
        Instant at;
        std::variant<RateStep, State, ArrowEnd> what;

        [[nodiscard]] Instant key() const { return at; }
    };

    void enter(Rank rank, Instant at, RegionId region, const Event* /*call*/) override {
        lines_.add({at, State{rank, region, true}});
    }
    void leave(Rank rank, Instant at, RegionId region, const Event* /*call*/) override {
        lines_.add({at, State{rank, region, false}});
    }
    void receive(const SentMessage& message, Instant at, Ticket /*ticket*/) override {
        ArrowEnd end{message.source, message.tag, message.bytes, message.number, true};
        lines_.add({message.sent_at, end});
        end.rank = message.destination;
        end.starts = false;
        lines_.add({at, end});
    }
    void post_in(Rank rank, std::uint64_t sequence, RegionId category) override {
        flows_.post_in(rank, sequence, category);
    }

    void close() override {
        constexpr double joining = 0.2; // of the work
        flows_.drain(
            [&](Instant at, const RateStep& step) {
                lines_.add({at, step});
            },
            [&](double part) { destination_.progress(joining * part); });
        file_.print("{}", paje_header);
        define_regions();
        create_ranks();
        create_links();
        lines_.drain([&](const Line& line) { write(line); },
                     [&](double part) { destination_.progress(joining + (1 - joining) * part); });
        move_to(std::max(now_, latest()));
        show_loads();
        // Otherwise readers end all containers at the last event.
        file_.print("{} {} P p\n", paje_event::destroy_container, time_);
        file_.close();
    }

    void define_regions() {
        for (std::size_t id = 0; id < regions().size(); ++id) {
            const Region& region = regions()[id];
            const std::string_view colour = paje_colour(region, id);
            // Names and aliases must differ from each other, and a user may name a category "s1".
            const bool is_category = region.role == Region::Role::category;
            aliases_.push_back(is_category ? paje_string(region.name) : fmt::format("s{}", id));
            file_.print("{} {} {} {} \"{}\"\n", paje_event::define_value, aliases_.back(),
                        state_type(id_at<RegionId>(id)), paje_string(region.name), colour);
            if (is_category) {
                file_.print("{} U{} L {} \"{}\"\n", paje_event::define_variable, id,
                            paje_string("Use by " + region.name), colour);
            }
        }
    }

    void create_ranks() {
        constexpr int create = paje_event::create_container;
        file_.print("{} 0 p P 0 {}\n", create,
                    paje_string("platform " + destination_.platform_name));
        const std::vector<std::string> nodes = node_names();
        for (std::size_t node = 0; node < nodes.size(); ++node) {
            file_.print("{} 0 n{} N p {}\n", create, node, nodes[node]);
        }
        for (std::size_t rank = 0; rank < ranks(); ++rank) {
            file_.print("{} 0 r{} R n{} \"rank {}\"\n", create, rank,
                        index_of(fabric().node_of(id_at<Rank>(rank))), rank);
        }
    }

    void create_links() {
        const std::vector<Bandwidth> capacities = fabric().capacities();
        std::map<std::string, int> namesakes;
        for (const LinkId link : used_links_) {
            std::string name = link_name(fabric(), ranks(), link);
            if (const int count = ++namesakes[name]; count > 1) {
                name += fmt::format(" ({})", count);
            }
            file_.print("{} 0 l{} L p {}\n", paje_event::create_container, index_of(link),
                        paje_string(name));
            file_.print("{} 0 B l{} {}\n", paje_event::set_variable, index_of(link),
                        capacities[index_of(link)].bytes_per_second);
        }
    }

    void write(const Line& line) {
        move_to(line.at);
        std::visit([&](const auto& what) { write(what); }, line.what);
    }

    void write(const State& state) {
        if (state.enters) {
            file_.print("{} {} {} r{} {}\n", paje_event::push_state, time_,
                        state_type(state.region), index_of(state.rank),
                        aliases_[index_of(state.region)]);
        } else {
            file_.print("{} {} {} r{}\n", paje_event::pop_state, time_, state_type(state.region),
                        index_of(state.rank));
        }
    }

    void write(const ArrowEnd& end) {
        const char value = is_internal(end.tag) ? 'i' : 'a';
        if (end.starts) {
            file_.print("{} {} M p {} r{} {} {} {}\n", paje_event::start_link, time_, value,
                        index_of(end.rank), end.number, end.bytes, static_cast<int>(end.tag));
        } else {
            file_.print("{} {} M p {} r{} {}\n", paje_event::end_link, time_, value,
                        index_of(end.rank), end.number);
        }
    }

    void write(const RateStep& step) { loads_.apply(step); }

    void move_to(Instant at) {
        if (at != now_) {
            show_loads();
            now_ = at;
            time_ = paje_time(at);
        }
    }

    // Whole values, because readers would add changes up in single precision.
    void show_loads() {
        loads_.show_changes([&](LinkLoads::Key key, double rate) {
            const auto [link, category] = key;
            file_.print("{} {} U{} l{} {:.10g}\n", paje_event::set_variable, time_,
                        category == no_region ? "" : std::to_string(index_of(category)),
                        index_of(link), rate);
        });
    }

    [[nodiscard]] char state_type(RegionId region) const {
        return regions()[index_of(region)].role == Region::Role::category ? 'C' : 'A';
    }

    Destination destination_;
    TextOutput file_;
    FlowLog flows_;
    Spool<Line> lines_;
    std::vector<std::string> aliases_; // by RegionId
    std::set<LinkId> used_links_;
    LinkLoads loads_;
    Instant now_;
    std::string time_ = paje_time(now_);
};

} // namespace

std::unique_ptr<ReplayObserver> make_paje_exporter(const Destination& destination) {
    return std::make_unique<PajeExporter>(destination);
}

} // namespace vtime::exports

#include "traces/transform/region.hpp"

#include "support/spelling.hpp"
#include "support/text_file.hpp"

#include <fmt/format.h>

namespace vtime::changing {
namespace {

constexpr std::uint64_t last_call = std::numeric_limits<std::uint64_t>::max();

// "NAME" or "NAME#N": the Nth such call, counted from the end if N is negative.
class Anchor {
public:
    Anchor(std::string_view text, std::int64_t usual)
        : text_{trimmed(text)}, name_{text_.substr(0, text_.rfind('#'))}, number_{usual} {
        if (name_.size() < text_.size()) {
            number_ = number_in<std::int32_t>(text_.substr(name_.size() + 1)).value_or(0);
        }
        if (number_ == 0) {
            throw InputError{fmt::format(
                "--region: in {}, # must be followed by a number such as 2, or -1 for the last",
                in_quotes(text_))};
        }
    }

    void note(const CallName& call, std::uint64_t number) {
        if (call.is(name_)) {
            calls_.push_back(number);
        }
    }

    // Ends one rank. `open` is the result if there is no name.
    std::uint64_t take_call(Rank rank, std::uint64_t open) {
        const std::vector<std::uint64_t> calls = std::exchange(calls_, {});
        if (text_.empty()) {
            return open;
        }
        if (std::abs(number_) > std::ssize(calls)) {
            throw InputError{fmt::format("--region names {}, but rank {} makes {} such calls. "
                                         "\"vtime profile\" lists the call sites",
                                         in_quotes(text_), index_of(rank), calls.size())};
        }
        return calls[static_cast<std::size_t>(number_ > 0 ? number_ - 1
                                                          : std::ssize(calls) + number_)];
    }

private:
    std::string_view text_;
    std::string_view name_;
    std::int64_t number_;
    std::vector<std::uint64_t> calls_;
};

// What later events may need, wherever it stands.
bool is_always_kept(const Event& event) {
    using Call = event::OneSided::Call;
    const auto* const call = std::get_if<event::OneSided>(&event);
    return is_one_of<event::Communicator, event::Category, event::SplitByNode, event::Finish>(
               event) ||
           (call != nullptr && call->call == Call::create);
}

std::optional<Slot> slot_started_by(const Event& event) {
    return std::visit(
        []<class Kind>(const Kind& each) -> std::optional<Slot> {
            bool starts = false;
            if constexpr (requires { each.style; }) {
                starts = each.style == event::Style::nonblocking;
            } else if constexpr (requires { each.claims; }) {
                starts = each.claims;
            } else if constexpr (requires { each.has_slot; }) {
                starts = each.has_slot;
            }
            if constexpr (requires { each.slot; }) {
                if (starts) {
                    return each.slot;
                }
            }
            return {};
        },
        event);
}

} // namespace

Region::Region(const std::string& text, const Trace& trace) {
    const std::size_t dots = text.find("..");
    if (dots == std::string::npos) {
        kind_ = text.empty() ? Kind::whole : text == "pcontrol" ? Kind::pcontrol : Kind::category;
        category_ = text;
        return;
    }
    kind_ = Kind::span;
    Anchor from{std::string_view{text}.substr(0, dots), 1};
    Anchor to{std::string_view{text}.substr(dots + 2), -1};
    for (std::size_t index = 0; index < trace.info().ranks; ++index) {
        const Rank rank = id_at<Rank>(index);
        CallReader reader{trace, rank};
        std::uint64_t calls = 0;
        for (const Event* event = reader.next();
             event != nullptr && !is_one_of<event::Finish>(*event); event = reader.next()) {
            if (reader.is_new()) {
                from.note(reader.call(), ++calls);
                to.note(reader.call(), calls);
            }
        }
        const auto [first, last] =
            spans_.emplace_back(from.take_call(rank, 0), to.take_call(rank, last_call));
        if (last < first) {
            throw InputError{fmt::format("--region {} ends before it begins, on rank {}",
                                         in_quotes(text), index)};
        }
    }
}

Region::Gate::Gate(const Region& region, Rank rank)
    : region_{region}, is_inside_{region.kind_ == Kind::whole || region.kind_ == Kind::pcontrol} {
    if (region.kind_ == Kind::span) {
        calls_ = region.spans_[index_of(rank)];
    }
}

// A span begins with its first call, and not with the computing before that.
void Region::Gate::follow(const Event& event, const CallReader& reader) {
    const bool was_inside = is_inside_;
    if (region_.kind_ == Kind::span) {
        call_ += reader.is_new() ? 1 : 0;
        is_inside_ = call_ <= calls_.second &&
                     (call_ > calls_.first || calls_.first == 0 ||
                      (call_ == calls_.first && (is_inside_ || !is_one_of<event::Burst>(event))));
    } else if (const auto* const category = std::get_if<event::Category>(&event);
               category != nullptr && region_.kind_ == Kind::category) {
        is_inside_ = category->name == region_.category_;
    } else if (const auto* const accounting = std::get_if<event::Accounting>(&event);
               accounting != nullptr && region_.kind_ == Kind::pcontrol) {
        is_inside_ = accounting->on;
    }
    entries_ += is_inside_ && !was_inside ? 1 : 0;
}

// A request that was started inside is followed to its end, and no other is.
const Event* Region::Gate::pass(const Event& event, const CallReader& reader) {
    if (region_.kind_ == Kind::whole) {
        return &event;
    }
    follow(event, reader);
    const auto* const receive = std::get_if<event::Receive>(&event);
    bool is_kept = (is_inside_ && !is_one_of<event::Accounting>(event)) || is_always_kept(event);
    if (const auto* const wait = std::get_if<event::Wait>(&event)) {
        return pass_wait(*wait);
    }
    if (const auto* const free = std::get_if<event::Free>(&event)) {
        is_kept = slots_.erase(free->slot) > 0;
    } else if (const auto* const cancel = std::get_if<event::Cancel>(&event)) {
        is_kept = slots_.contains(cancel->slot);
    } else if (receive != nullptr && receive->claimed) {
        is_kept = slots_.erase(receive->slot) > 0;
    } else if (const auto* const spawn = std::get_if<event::Spawn>(&event);
               spawn != nullptr && is_kept) {
        background_ops_.insert(spawn->background_op);
    }
    if (const std::optional<Slot> slot = slot_started_by(event); slot && is_kept) {
        slots_.insert(*slot);
    }
    return is_kept ? &event : nullptr;
}

const Event* Region::Gate::pass_wait(const event::Wait& wait) {
    awaited_slots_.clear();
    awaited_ops_.clear();
    std::ranges::copy_if(wait.slots, std::back_inserter(awaited_slots_), [&](Slot slot) {
        return wait.keeps_slots() ? slots_.contains(slot) : slots_.erase(slot) > 0;
    });
    // Those that others have started are not among the events, but are waited for with them.
    std::ranges::copy_if(
        wait.background_ops, std::back_inserter(awaited_ops_), [this](BackgroundId id) {
            return background_ops_.contains(id) ||
                   (is_inside_ && !background_ops_.empty() && id > *background_ops_.begin());
        });
    event::Wait& kept = wait_.emplace<event::Wait>(wait);
    kept.slots = awaited_slots_;
    kept.background_ops = awaited_ops_;
    kept.loop = is_inside_ ? kept.loop : std::span<const event::Polls>{};
    return awaited_slots_.empty() && awaited_ops_.empty() ? nullptr : &wait_;
}

} // namespace vtime::changing

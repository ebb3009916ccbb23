#include "analysis/profile/event_table.hpp"

#include "analysis/exports/text.hpp"
#include "analysis/profile/blame.hpp"
#include "analysis/table.hpp"

#include <deque>

namespace vtime {
namespace {

class EventTable final : public CallLog {
public:
    EventTable(const Trace& trace, const std::filesystem::path& path)
        : CallLog{trace}, output_{path}, posts_(trace.info().ranks) {
        output_.print("kind,rank,call,site,category,start,end,bytes,peer,tag,compute_before,"
                      "waiting,waited_for_site\n");
    }

    void posted(Rank rank, const Post& post) override {
        CallLog::posted(rank, post);
        if (std::visit(
                [](const auto& action) {
                    return requires {
                        action.sequence;
                    };
                },
                post.action)) {
            const auto* const access = std::get_if<post::Access>(&post.action);
            posts_[index_of(rank)].push_back(
                {post.at, call_of(rank), access != nullptr ? access->read : 0});
        }
    }

    void sent(const Message& message) override {
        CallLog::sent(message);
        std::deque<Origin>& posts = posts_[index_of(message.envelope.source)];
        grown_to(origins_, message.id) = posts.front();
        posts.pop_front();
    }

    void departed(const Message& message, MessagePhase phase, Instant departure,
                  Instant arrival) override {
        CallLog::departed(message, phase, departure, arrival);
        const bool has_tag = is_two_sided(message.protocol);
        if (phase != (has_tag ? MessagePhase::payload : MessagePhase::access_complete)) {
            return;
        }
        const Envelope& envelope = message.envelope;
        const Origin& origin = origins_[index_of(message.id)];
        output_.print("message,{},{},{},{},{},{},{},,,\n", index_of(envelope.source),
                      names_of(origin.call), to_seconds(origin.at), to_seconds(arrival),
                      envelope.bytes + origin.bytes_read, index_of(message.destination),
                      has_tag && !is_internal(envelope.tag)
                          ? fmt::to_string(static_cast<std::int32_t>(envelope.tag))
                          : "");
    }

    void finish() {
        for (std::size_t rank = 0; rank < ranks().size(); ++rank) {
            write_calls(rank);
        }
        output_.close();
    }

private:
    struct Origin {
        Instant at;
        LoggedCall call;
        ByteCount bytes_read = 0;
    };

    static std::string cells(const Cells& texts) {
        std::string line = csv_line(texts);
        line.pop_back();
        return line;
    }

    const std::string& names_of(const LoggedCall& call) {
        const auto [entry, is_new] = names_.try_emplace({call.site, call.category});
        if (is_new) {
            entry->second = cells({call.site->call, call.site->label(),
                                   call.category != nullptr ? *call.category : ""});
        }
        return entry->second;
    }

    void write_calls(std::size_t rank) {
        const RankLog& log = ranks()[rank];
        auto wait = log.waits.begin();
        for (std::size_t place = 0; place < log.calls.size(); ++place) {
            const LateWait* longest = nullptr;
            for (; wait != log.waits.end() && wait->call == place; ++wait) {
                longest = longest == nullptr || wait->length > longest->length ? &*wait : longest;
            }
            const std::optional<Culprit> culprit =
                longest != nullptr ? culprit_of(ranks(), *longest) : std::nullopt;
            const LoggedCall& call = log.calls[place];
            output_.print("call,{},{},{},{},{},{},,{},{},{}\n", rank, names_of(call),
                          to_seconds(call.start), to_seconds(call.end), call.bytes,
                          culprit ? fmt::to_string(index_of(culprit->rank)) : "",
                          to_seconds(call.compute), to_seconds(call.waiting),
                          culprit ? cells({culprit->call->site->label()}) : "");
        }
    }

    exports::TextOutput output_;
    std::vector<std::deque<Origin>> posts_; // that the engine has not sent yet
    std::vector<Origin> origins_;           // by MessageId
    std::map<std::pair<const Site*, const std::string*>, std::string> names_;
};

} // namespace

std::vector<std::string> export_events(const Trace& trace, const ReplayPlan& plan,
                                       const std::filesystem::path& path,
                                       const std::function<void(double)>& progress) {
    EventTable table{trace, path};
    Summary summary = table.fill(plan, progress);
    table.finish();
    return std::move(summary.caveats);
}

} // namespace vtime

#include "traces/transform/extrapolation/script_maker.hpp"

#include "support/input_error.hpp"
#include "traces/group.hpp"
#include "traces/transform/event_copier.hpp"

#include <algorithm>

namespace vtime::extrapolating {
namespace {

struct Communicator {
    Group group;
    std::vector<Rank> members;
    std::uint32_t place = 0;
    bool is_inter = false;
};

// The messages that a background operation was recorded with.
struct RecordedTree {
    ScriptedBackground* background = nullptr;
    TreeCollective collective{};
    std::string call;
    std::multiset<std::pair<bool, Rank>> messages{}; // whether sent, and the peer
    Traffic sent{};

    // Returns whether it is a message.
    bool add(const Event& event) {
        if (const auto* const send = std::get_if<event::Send>(&event)) {
            add(true, {send->context, send->peer, send->tag}, send->bytes);
        } else if (const auto* const receive = std::get_if<event::Receive>(&event)) {
            add(false, receive->pattern, receive->bytes);
        }
        return is_one_of<event::Send, event::Receive, event::Free>(event);
    }

    void add(bool is_send, const Pattern& message, ByteCount bytes) {
        collective.context = message.context;
        collective.tag = message.tag;
        collective.bytes = bytes;
        messages.emplace(is_send, message.source);
        sent += is_send ? Traffic{1, bytes} : Traffic{};
    }
};

class ScriptMaker {
public:
    ScriptMaker(const Trace& trace, Rank rank, JobTraffic& traffic)
        : reader_{trace.read(rank)}, rank_{rank}, ranks_{trace.info().ranks}, traffic_{traffic} {
        const MemberRun world{Rank{0}, 1, static_cast<std::uint32_t>(ranks_)};
        const MemberRun self{rank, 1, 1};
        define({world_context, {&world, 1}});
        define({self_context, {&self, 1}});
    }

    Script make() {
        for (bool is_last = false; !is_last;) {
            const Event& event = merging::next_event(*reader_);
            is_last = std::holds_alternative<event::Finish>(event);
            check(!is_last || depth_ == 0);
            if (take(event)) {
                script_.add(event);
            }
        }
        script_.cpu_speedup = reader_->cpu_speedup();
        return std::move(script_);
    }

private:
    void check(bool makes_sense) const {
        if (!makes_sense) {
            throw InputError{reader_->position() + ": this event makes no sense here"};
        }
    }

    [[nodiscard]] const Communicator& communicator(ContextId context) const {
        check(communicators_.contains(context));
        return communicators_.at(context);
    }

    void define(const event::Communicator& made) {
        std::uint64_t size = 0;
        for (const MemberRun& run : made.members) {
            size += run.count;
        }
        check(size <= ranks_);
        std::vector<Rank> members = members_of(made.members);
        const auto own = std::ranges::find(members, rank_);
        check(own != members.end() && index_of(std::ranges::max(members)) < ranks_);
        const auto place = static_cast<std::uint32_t>(own - members.begin());
        communicators_[made.context] = {{made.members.begin(), made.members.end()},
                                        std::move(members),
                                        place,
                                        !made.remote_members.empty()};
    }

    // Returns whether the script keeps it.
    bool take(const Event& event) {
        if (const auto* const collective = std::get_if<event::Collective>(&event)) {
            return depth_++ == 0 ? begin(*collective) : !is_made_anew_;
        }
        if (std::holds_alternative<event::EndCollective>(event)) {
            check(depth_ > 0);
            return --depth_ == 0 ? end() : !is_made_anew_;
        }
        if (const auto* const spawn = std::get_if<event::Spawn>(&event)) {
            take_background_ops(spawn->background_op);
            return !is_made_anew_ || !outermost_.blocks;
        }
        note(event);
        if (tree_) {
            return !tree_->add(event);
        }
        return !is_made_anew_ || std::holds_alternative<event::Burst>(event);
    }

    void note(const Event& event) {
        if (const auto* const send = std::get_if<event::Send>(&event)) {
            note(*send);
        } else if (const auto* const receive = std::get_if<event::Receive>(&event)) {
            check(index_of(receive->pattern.source) < ranks_ ||
                  receive->pattern.source == any_source);
        } else if (const auto* const made = std::get_if<event::Communicator>(&event)) {
            define(*made);
        } else if (const auto* const call = std::get_if<event::OneSided>(&event)) {
            note(*call);
        }
        traffic_.splits_by_node |= std::holds_alternative<event::SplitByNode>(event);
    }

    void note(const event::Send& send) {
        check(index_of(send.peer) < ranks_);
        const char* const own = send.style == event::Style::blocking ? "MPI_Send" : "MPI_Isend";
        const std::string_view call = call_.empty() ? std::string_view{own} : call_;
        const Traffic one{1, send.bytes};
        count(call, one);
        const Communicator& in = communicator(depth_ > 0 ? outermost_.context : send.context);
        if (in.is_inter) {
            traffic_.unexplained["uses an intercommunicator"].add(call, one);
        } else if (is_made_anew_ || call == making_communicator) {
            traffic_.groups[in.group].add(call, one);
        } else {
            traffic_.pairs[{rank_, send.peer}].add(call, one);
        }
    }

    void note(const event::OneSided& call) {
        const bool accesses = call.call == event::OneSided::Call::access;
        const Traffic one{accesses ? 1U : 0U, call.written + call.read};
        const char* const name = !accesses           ? "MPI_Win_create"
                                 : call.atomic       ? "MPI_Accumulate"
                                 : call.written != 0 ? "MPI_Put"
                                                     : "MPI_Get";
        count(name, one);
        traffic_.unexplained["is one-sided"].add(name, one);
    }

    void count(std::string_view call, const Traffic& traffic) {
        traffic_.all += traffic;
        const auto known = traffic_.by_call.find(call);
        (known != traffic_.by_call.end() ? known->second : traffic_.by_call[std::string{call}]) +=
            traffic;
    }

    bool begin(event::Collective collective) {
        const CollectiveCall& call = collective.call;
        const Communicator& in = communicator(collective.context);
        call_ = call_name_of(call.operation, collective.blocks);
        is_made_anew_ = !is_among_neighbours(call.operation);
        if (in.is_inter) {
            traffic_.unexplained["uses an intercommunicator"].add(call_, {});
        } else if (is_made_anew_) {
            const auto fits = [&in](auto list) {
                return list.empty() || list.size() == in.members.size();
            };
            check(fits(call.sent) && fits(call.received) && call.root < in.members.size());
            traffic_.groups[in.group].add(call_, {});
            if (has_listed_alltoall(call.operation)) {
                note_lists(call, in);
            }
        }
        outermost_ = collective;
        collective.has_messages = !is_made_anew_ || !collective.blocks;
        script_.add(collective);
        return false;
    }

    void note_lists(const CollectiveCall& call, const Communicator& in) {
        traffic_.listing_groups.emplace(rank_, in.group);
        for (std::size_t place = 0; place < call.sent.size(); ++place) {
            if (call.sent[place] > 0 && place != in.place) {
                traffic_.listed[{rank_, in.members[place]}].add(call_, {1, call.sent[place]});
            }
        }
    }

    bool end() {
        if (tree_) {
            finish(*tree_);
        }
        tree_.reset();
        is_made_anew_ = false;
        call_.clear();
        return true;
    }

    // Outside a collective, these are the allreduces that agree on a new communicator.
    void take_background_ops(BackgroundId first) {
        if (depth_ == 0) {
            call_ = making_communicator;
        }
        for (std::vector<BackgroundId> left{first}; !left.empty();) {
            const BackgroundId id = left.back();
            left.pop_back();
            const auto steps = reader_->background_op(id);
            check(steps != nullptr);
            for (const BackgroundStep& step : *steps) {
                note(step.event);
                if (const auto* const child = std::get_if<event::Spawn>(&step.event)) {
                    left.push_back(child->background_op);
                }
            }
            if (!is_made_anew_ || !outermost_.blocks) {
                keep(script_.background_ops[id] = {{}, *steps, steps});
            }
        }
        if (depth_ == 0) {
            call_.clear();
        }
    }

    void keep(ScriptedBackground& background) {
        if (depth_ > 0 && !is_made_anew_) {
            return;
        }
        RecordedTree tree{&background, {Operation::allreduce}, call_};
        std::erase_if(background.steps,
                      [&tree](const BackgroundStep& step) { return tree.add(step.event); });
        if (depth_ == 0) {
            finish(tree);
            return;
        }
        // Its first round is still to come.
        check(!tree_);
        tree.collective.operation = outermost_.call.operation;
        tree.collective.root = outermost_.call.root;
        tree_ = std::move(tree);
    }

    void finish(const RecordedTree& tree) {
        if (tree.messages.empty()) {
            return;
        }
        const Communicator& in = communicator(tree.collective.context);
        decltype(tree.messages) expected;
        for (const TreeMessage& message : messages_of(
                 tree.collective, in.place, static_cast<std::uint32_t>(in.members.size()))) {
            check(message.peer < in.members.size());
            expected.emplace(message.is_send, in.members[message.peer]);
        }
        if (expected != tree.messages) {
            traffic_
                .unexplained["ran in the background by an algorithm that vtime cannot make anew"]
                .add(tree.call, tree.sent);
        }
        tree.background->tree = tree.collective;
    }

    static constexpr std::string_view making_communicator = "The making of a communicator";

    std::unique_ptr<RankReader> reader_;
    Rank rank_;
    std::size_t ranks_;
    JobTraffic& traffic_;
    Script script_;
    std::map<ContextId, Communicator> communicators_;

    // Of the collective that is open.
    std::size_t depth_ = 0;
    event::Collective outermost_; // its lists are gone
    std::string call_;
    bool is_made_anew_ = false;
    std::optional<RecordedTree> tree_;
};

} // namespace

Script make_script(const Trace& trace, Rank rank, JobTraffic& traffic) {
    return ScriptMaker{trace, rank, traffic}.make();
}

} // namespace vtime::extrapolating

#include "mca_component/coll/collectives.hpp"

#include "mca_component/coll/hierarchical.hpp"
#include "mca_component/coll/in_network.hpp"
#include "mca_component/coll/small_collectives.hpp"
#include "mca_component/compat/guarded.hpp"
#include "mca_component/pml/waiting.hpp"
#include "mca_component/recording/description.hpp"
#include "mca_component/recording/starts.hpp"
#include "mca_component/solo/logged_rank.hpp"

#include <algorithm>
#include <tuple>

namespace vtime {
namespace {

using Table = mca_coll_base_comm_coll_t;
using Label = decltype(RankSlot::call);

struct BracketModule {
    mca_coll_base_module_t super;
    Table below; // the communicator's list of modules keeps these alive
    // These are owned, and null until they are needed.
    Hierarchy* hierarchy;
    SmallCollectives* small;
};

void construct_module(BracketModule* module) {
    module->hierarchy = nullptr;
    module->small = nullptr;
}

void destruct_module(BracketModule* module) {
    delete module->small;
    delete module->hierarchy;
}

OBJ_CLASS_INSTANCE(BracketModule, mca_coll_base_module_t, construct_module, destruct_module);

// "bcast" gives "MPI_Bcast".
constexpr Label label_of(std::string_view operation) {
    Label label{'M', 'P', 'I', '_'};
    std::copy(operation.begin(), operation.end(), label.begin() + 4);
    label[4] += 'A' - 'a';
    return label;
}

// The modules below may call each other through the communicator; only the outermost call counts.
class Bracket {
public:
    Bracket(LiveRank& live, const Label& label)
        : live_{live}, time_{live, !live.state_machines().in_progress()},
          outermost_{live.slot().call[0] == '\0' && !live.state_machines().in_progress()} {
        if (outermost_) {
            live.slot().call = label;
            live.timeline().count_collective_call();
        }
    }
    Bracket(const Bracket&) = delete;
    Bracket& operator=(const Bracket&) = delete;
    ~Bracket() {
        if (outermost_) {
            live_.slot().call[0] = '\0';
            live_.timeline().set_working_set(0);
        }
    }

    void set_working_set(ompi_communicator_t* comm,
                         const std::function<CollectiveCall()>& describe) const {
        if (outermost_ && live_.mpi().cache_limit) {
            live_.timeline().set_working_set(
                working_set_of(describe(), static_cast<std::uint32_t>(ompi_comm_rank(comm)),
                               static_cast<std::size_t>(ompi_comm_size(comm))));
        }
    }

private:
    LiveRank& live_;
    CollectiveTime time_;
    bool outermost_;
};

bool is_recorded(const ompi_communicator_t* comm) {
    return RecordedCollective::is_wanted(comm) &&
           (Recording::active()->is_real() || LiveRank::timed() != nullptr);
}

template <class Result> using Callable = const std::function<Result()>&;

int start_nonblocking(const Label& label, ompi_communicator_t* comm, ompi_request_t** request,
                      Callable<CollectiveCall> describe, Callable<int> start) {
    std::optional<RecordedCollective> recorded;
    if (is_recorded(comm)) {
        recorded.emplace(comm, event::Collective{.call = describe(), .blocks = false});
    }
    int error = OMPI_SUCCESS;
    if (LiveRank* const live = LiveRank::timed(); live == nullptr) {
        error = start();
        solo::LoggedRank::note_activity();
    } else {
        // Its time of completion may be now.
        if (live->clock().is_ahead()) {
            const LiveRank::Entry catches_up;
        }
        const Bracket bracket{*live, label};
        live->state_machines().begin_collective();
        error = start();
        live->state_machines().end_collective(error == OMPI_SUCCESS ? *request : nullptr);
        if (error == OMPI_SUCCESS) {
            note_completion_time_of(*request);
        }
    }
    if (recorded && error == OMPI_SUCCESS) {
        recorded->set_request(*request);
    }
    return error;
}

ompi_request_start_fn_t libnbc_start = nullptr;
CollectiveDescription description;
// While recording. Their lists of sizes are left out.
std::unordered_map<const ompi_request_t*, CollectiveCall> persistent_calls;

int start_persistent(std::size_t count, ompi_request_t** requests) {
    int error = OMPI_SUCCESS;
    for (ompi_request_t** next = requests; next < requests + count && error == OMPI_SUCCESS;
         ++next) {
        error = start_nonblocking(
            label_of("start"), (*next)->req_mpi_object.comm, next,
            [&] { return persistent_calls[*next]; }, [&] { return libnbc_start(1, next); });
    }
    return error;
}

// What each member gives, if switches could do this collective.
template <Label label, class Arguments>
std::optional<ByteCount> bytes_for_switches(const Arguments& arguments) {
    if constexpr (label == label_of("barrier")) {
        return 0;
    } else if constexpr (label == label_of("allreduce")) {
        if (switches_can_reduce(std::get<ompi_op_t*>(arguments))) {
            const auto count = static_cast<std::size_t>(std::get<2>(arguments));
            return Buffer{nullptr, count, std::get<ompi_datatype_t*>(arguments)}.bytes();
        }
    }
    return {};
}

void bracket_starts(ompi_request_t* request, std::optional<CollectiveCall> call) {
    // libnbc reuses requests, with their start functions.
    if (request->req_type == OMPI_REQUEST_COLL && request->req_start != start_persistent) {
        libnbc_start = std::exchange(request->req_start, start_persistent);
    }
    if (call) {
        call->sent = call->received = {};
        persistent_calls[request] = *call;
    }
}

const Hierarchy& hierarchy_of(BracketModule* module, ompi_communicator_t* comm) {
    if (module->hierarchy == nullptr) {
        module->hierarchy = new Hierarchy{comm, LiveRank::timed()->mpi()};
    }
    return *module->hierarchy;
}

bool has_hierarchical_collectives(BracketModule* module, ompi_communicator_t* comm) {
    const LiveRank* const live = LiveRank::timed();
    return live != nullptr && live->mpi().collectives != Collectives::flat &&
           !OMPI_COMM_IS_INTER(comm) && !hierarchy_of(module, comm).layout().is_flat();
}

// Returns whether it has done so. `for_switches` is what each member would give those.
bool run_if_small(BracketModule* module, ompi_communicator_t* comm, const Label* label,
                  std::optional<ByteCount> for_switches, const Operands* operands,
                  Callable<CollectiveCall> describe) {
    LiveRank* const live = LiveRank::timed();
    if (live == nullptr || !SmallCollectives::may_take(*live, comm, *operands) ||
        (for_switches && is_offloaded(*live, comm, *for_switches))) {
        return false;
    }
    if (module->small == nullptr) {
        module->small = new SmallCollectives{comm, hierarchy_of(module, comm)};
    }
    const CollectiveCall call = describe();
    if (!module->small->takes(call)) {
        return false;
    }
    const Bracket bracket{*live, *label};
    bracket.set_working_set(comm, describe);
    module->small->run(*operands);
    return true;
}

int run_by_nodes(const Hierarchy* hierarchy, CollectiveCall call, Operands operands,
                 Callable<int> run) {
    return hierarchy->run(call, operands, run);
}

// `hierarchy` is null if the collective is flat whatever its arguments.
int run_blocking(const Label& label, ompi_communicator_t* comm,
                 std::optional<ByteCount> for_switches, const Hierarchy* hierarchy,
                 const Operands& operands, Callable<CollectiveCall> describe, Callable<int> run) {
    LiveRank* const live = LiveRank::timed();
    const bool offloads =
        live != nullptr && for_switches && is_offloaded(*live, comm, *for_switches);
    const bool makes_up_messages =
        offloads || (hierarchy != nullptr && is_hierarchical(describe(), hierarchy->layout()));
    const auto members = static_cast<std::size_t>(ompi_comm_size(comm));
    const Duration packing = live != nullptr && !live->mpi().pack_overhead.is_free()
                                 ? packing_time(live->mpi(), {}, describe(), members)
                                 : Duration{};
    std::optional<LiveRank::Entry> entry;
    if (makes_up_messages || packing > Duration{}) {
        entry.emplace();
    }
    std::optional<RecordedCollective> recorded;
    if (is_recorded(comm)) {
        recorded.emplace(comm,
                         event::Collective{.call = describe(), .has_messages = !makes_up_messages});
    }
    if (live == nullptr) {
        return run();
    }
    const Bracket bracket{*live, label};
    bracket.set_working_set(comm, describe);
    if (packing > Duration{}) {
        live->model().pay_for_work(packing);
        entry.reset();
    }
    if (offloads) {
        return guarded<run_in_network>(comm, *for_switches, *for_switches > 0 ? run : nullptr);
    }
    return makes_up_messages ? guarded<run_by_nodes>(hierarchy, describe(), operands, run) : run();
}

enum class Style { blocking, nonblocking, persistent };

template <Style style, Operation operation, auto function, auto module, Label label,
          class... Arguments>
int bracketed(Arguments... given) {
    std::tuple arguments{given...};
    const Table& table = *std::get<ompi_communicator_t*>(arguments)->c_coll;
    auto* const own = reinterpret_cast<BracketModule*>(table.*module);
    const Table& below = own->below;
    std::get<mca_coll_base_module_t*>(arguments) = below.*module;
    const auto call = [&] { return std::apply(below.*function, arguments); };
    ompi_communicator_t* const comm = std::get<ompi_communicator_t*>(arguments);
    const auto describe = [&] { return description.describe<operation>(arguments); };
    if constexpr (style == Style::nonblocking) {
        return start_nonblocking(label, comm, std::get<ompi_request_t**>(arguments), describe,
                                 call);
    } else if constexpr (style == Style::persistent) {
        const int error = call();
        if (error == OMPI_SUCCESS) {
            bracket_starts(*std::get<ompi_request_t**>(arguments),
                           is_recorded(comm) ? std::optional{describe()} : std::nullopt);
        }
        return error;
    } else {
        const std::optional<ByteCount> for_switches = bytes_for_switches<label>(arguments);
        const Operands operands = operands_in<operation>(arguments);
        if constexpr (operation == Operation::barrier || operation == Operation::allreduce) {
            if (guarded<run_if_small>(own, comm, &label, for_switches, &operands, describe)) {
                return OMPI_SUCCESS;
            }
        }
        const bool may_go_by_nodes =
            has_hierarchical_form(operation) && guarded<has_hierarchical_collectives>(own, comm);
        return run_blocking(label, comm, for_switches, may_go_by_nodes ? own->hierarchy : nullptr,
                            operands, describe, call);
    }
}

template <Style style, Operation operation, auto function, auto module, Label label,
          class... Arguments>
void wrap(const Table& below, int (*&entry)(Arguments...)) {
    if (below.*function != nullptr) {
        entry = bracketed<style, operation, function, module, label, Arguments...>;
    }
}

#define VTIME_WRAP_ONE(style, operation, name)                                                     \
    wrap<Style::style, Operation::operation, &Table::coll_##name, &Table::coll_##name##_module,    \
         label_of(#name)>(below, module->coll_##name)
#define VTIME_WRAP(name)                                                                           \
    VTIME_WRAP_ONE(blocking, name, name);                                                          \
    VTIME_WRAP_ONE(nonblocking, name, i##name);                                                    \
    VTIME_WRAP_ONE(persistent, name, name##_init)

// Modules are enabled in order of priority, so the communicator's table now holds all the others.
int enable_module(mca_coll_base_module_t* module, ompi_communicator_t* comm) {
    const Table& below = reinterpret_cast<BracketModule*>(module)->below = *comm->c_coll;
    VTIME_WRAP(allgather);
    VTIME_WRAP(allgatherv);
    VTIME_WRAP(allreduce);
    VTIME_WRAP(alltoall);
    VTIME_WRAP(alltoallv);
    VTIME_WRAP(alltoallw);
    VTIME_WRAP(barrier);
    VTIME_WRAP(bcast);
    VTIME_WRAP(exscan);
    VTIME_WRAP(gather);
    VTIME_WRAP(gatherv);
    VTIME_WRAP(reduce);
    VTIME_WRAP(reduce_scatter);
    VTIME_WRAP(reduce_scatter_block);
    VTIME_WRAP(scan);
    VTIME_WRAP(scatter);
    VTIME_WRAP(scatterv);
    VTIME_WRAP(neighbor_allgather);
    VTIME_WRAP(neighbor_allgatherv);
    VTIME_WRAP(neighbor_alltoall);
    VTIME_WRAP(neighbor_alltoallv);
    VTIME_WRAP(neighbor_alltoallw);
    if (LiveRank* const live = LiveRank::timed()) {
        live->state_machines().note_activity();
    }
    solo::LoggedRank::note_activity();
    return OMPI_SUCCESS;
}

mca_coll_base_module_t* query_communicator(ompi_communicator_t* /*comm*/, int* priority) {
    auto* const module = OBJ_NEW(BracketModule);
    module->super.coll_module_enable = enable_module;
    // The highest there is. In a tie we still come last, as the last in the framework's list.
    *priority = 100;
    return &module->super;
}

} // namespace

void install_collectives() {
    close_components(ompi_coll_base_framework, [](std::string_view name) {
        constexpr auto kept = std::to_array<std::string_view>(
            {"basic", "tuned", "libnbc", "self", "inter", "sync", "ftagree"});
        return std::find(kept.begin(), kept.end(), name) == kept.end();
    });
    static mca_coll_base_component_t component{};
    component.collm_version = coll_interface();
    name_component(component.collm_version);
    component.collm_init_query = [](bool, bool) -> int { return OMPI_SUCCESS; };
    component.collm_comm_query = query_communicator;
    add_component(ompi_coll_base_framework, component.collm_version, Position::last);

    // treematch would reorder ranks to suit the host.
    mca_topo_base_lazy_init();
    close_components(ompi_topo_base_framework,
                     [](std::string_view name) { return name == "treematch"; });
}

} // namespace vtime

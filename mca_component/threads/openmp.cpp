// The entry points that GCC's and LLVM's compilers call, by libgomp_g.h and kmp.h. LLVM's runtime
// has both sets. GCC's has no OMPT, and that could not be started after MPI_Init anyway.
#include "coordination/clock/threads/rank_threads.hpp"
#include "mca_component/threads/entry_points.hpp"
#include "mca_component/threads/regions.hpp"

#include <boost/container/small_vector.hpp>
#include <dlfcn.h>

#include <cstdarg>
#include <string>

namespace vtime {
namespace {

template <class Pointee> Pointee* pointer_in(Word word) {
    return reinterpret_cast<Pointee*>(word); // NOLINT(performance-no-int-to-ptr)
}

template <class Pointee> Word word_of(Pointee* pointer) {
    return reinterpret_cast<Word>(pointer);
}

// The bits of a word that a bool and an int fill.
constexpr Word bool_bits = 0xff;
constexpr Word int_bits = 0xffff'ffff;

bool is_runtime_schedule_pooled() {
    constexpr unsigned without_modifier = 0xff;
    constexpr unsigned dynamic = 2;
    constexpr unsigned guided = 3;
    unsigned kind = 0;
    int chunk = 0;
    openmp.schedule(&kind, &chunk);
    return (kind & without_modifier) == dynamic || (kind & without_modifier) == guided;
}

template <std::size_t argument> Word lock_in(RuntimeCall call) {
    return take_lock(call, pointer_in<void>(call.arguments[argument]));
}

template <std::size_t argument> Word unlock_in(RuntimeCall call) {
    return release_lock(call, pointer_in<void>(call.arguments[argument]));
}

// For GCC's two locks that have no name.
template <int which> char unnamed_lock;

template <int which> Word lock_unnamed(RuntimeCall call) {
    return take_lock(call, &unnamed_lock<which>);
}

template <int which> Word unlock_unnamed(RuntimeCall call) {
    return release_lock(call, &unnamed_lock<which>);
}

template <Word (*handle)(const RuntimeCall&)> Word plainly(RuntimeCall call) {
    return handle(call);
}

Word wait_for_dependence(RuntimeCall call) {
    note_dependence();
    return wait_uncounted(call);
}

struct GompRegion {
    Word reductions; // GOMP_parallel_reductions reads the first word of the data
    RuntimeCall body;
    ParallelRegion region{};
};

// All begin with (function, data, threads).
template <bool has_reductions> Word gomp_fork(RuntimeCall call) {
    Word& function = call.arguments[0];
    Word& data = call.arguments[1];
    if (!ParallelRegion::is_followed(static_cast<int>(call.arguments[2] & int_bits))) {
        return call();
    }
    GompRegion own{has_reductions ? *pointer_in<Word>(data) : 0,
                   {pointer_in<EntryPoint>(function), {data}}};
    function = word_of(+[](const GompRegion* given) { given->region.run_in(given->body); });
    data = word_of(&own);
    return own.region.fork(call);
}

template <Word found> Word next_chunk(RuntimeCall call) {
    return take_chunk(call, found);
}

Word next_runtime_chunk(RuntimeCall call) {
    return is_runtime_schedule_pooled() ? take_chunk(call, bool_bits) : wait_uncounted(call);
}

// (function, data, copy, size, alignment, is_deferred, flags, ...)
Word gomp_task(RuntimeCall call) {
    constexpr Word has_dependences = 1U << 3U;
    const bool may_wait = (call.arguments[6] & has_dependences) != 0;
    if (may_wait || (call.arguments[5] & bool_bits) != 0) {
        call.arguments[0] = pooled_task(call.arguments[0]);
    }
    return may_wait ? wait_for_dependence(call) : call();
}

// (function, data, copy, size, alignment, flags, ...)
Word gomp_task_loop(RuntimeCall call) {
    constexpr Word no_group = 1U << 11U;
    call.arguments[0] = pooled_task(call.arguments[0]);
    return (call.arguments[5] & no_group) != 0 ? call() : wait_for_tasks(call);
}

using Microtask = void (*)(int* thread, int* number, ...);
int (*invoke_microtask)(Microtask, int thread, int number, int count, void** arguments,
                        void** exit_frame) = nullptr;
void* original_kmp_fork = nullptr;
thread_local int pushed_threads = 0;

struct KmpRegion {
    Microtask function;
    boost::container::small_vector<void*, 16> arguments{};
    ParallelRegion region{};
    bool is_followed = ParallelRegion::is_followed(std::exchange(pushed_threads, 0));
};

void run_kmp_member(const int* thread, const int* number, KmpRegion* own) {
    void* exit_frame = nullptr;
    own->region.run_in(
        {pointer_in<EntryPoint>(word_of(invoke_microtask)),
         {word_of(own->function), static_cast<Word>(*thread), static_cast<Word>(*number),
          own->arguments.size(), word_of(own->arguments.data()), word_of(&exit_frame)}});
}

// NOLINTNEXTLINE(cert-dcl50-cpp): the runtime's own signature
void kmp_fork(void* place, int count, Microtask function, ...) {
    KmpRegion own{function};
    own.arguments.resize(static_cast<std::size_t>(count));
    va_list given;
    va_start(given, function);
    for (void*& argument : own.arguments) {
        argument = va_arg(given, void*); // NOLINT(clang-analyzer-valist.Uninitialized)
    }
    va_end(given);
    const auto fork = [](void* at, KmpRegion* region) {
        reinterpret_cast<void (*)(void*, int, decltype(&run_kmp_member), ...)>(original_kmp_fork)(
            at, 1, run_kmp_member, region);
    };
    const RuntimeCall call{pointer_in<EntryPoint>(word_of(+fork)), {word_of(place), word_of(&own)}};
    own.is_followed ? own.region.fork(call) : call();
}

Word kmp_push_threads(RuntimeCall call) {
    pushed_threads = static_cast<int>(call.arguments[2] & int_bits);
    return call();
}

// (place, thread, schedule, ...)
Word kmp_begin_loop(RuntimeCall call) {
    enum : Word { dynamic = 35, guided, runtime, automatic, guided_simd = 46, runtime_simd };
    const Word kind = call.arguments[2] & bool_bits;
    is_loop_pooled() =
        kind == runtime || kind == runtime_simd
            ? is_runtime_schedule_pooled()
            : kind == dynamic || kind == guided || kind == automatic || kind == guided_simd;
    return wait_uncounted(call);
}

Word kmp_next_chunk(RuntimeCall call) {
    return is_loop_pooled() ? take_chunk(call, int_bits) : wait_uncounted(call);
}

// The sixth argument is the task's function, or the one that combines two threads' results.
Word kmp_make_task(RuntimeCall call) {
    call.arguments[5] = pooled_task(call.arguments[5]);
    return call();
}

Word kmp_reduce(RuntimeCall call) {
    call.arguments[5] = pooled_task(call.arguments[5]);
    return wait_uncounted(call);
}

struct Hook {
    std::string name;
    Word (*handle)(RuntimeCall);
    void* original = nullptr;
    bool precedes_fork =
        handle == gomp_fork<false> || handle == gomp_fork<true> || handle == kmp_push_threads;
};

// Never destroyed, since the runtime may be called until the process has gone.
std::vector<Hook>& hooks = *new std::vector<Hook>;

void add_hooks(std::string_view prefix, std::initializer_list<std::string_view> names,
               Word (*handle)(RuntimeCall)) {
    for (const std::string_view name : names) {
        hooks.push_back({std::string{prefix}.append(name), handle});
    }
}

void add_gomp_loops() {
    for (const std::string loop : {"GOMP_loop_", "GOMP_loop_ull_"}) {
        for (const char* const kind :
             {"dynamic", "guided", "nonmonotonic_dynamic", "nonmonotonic_guided"}) {
            add_hooks(loop + kind, {"_start", "_next"}, next_chunk<bool_bits>);
        }
        for (const char* const kind :
             {"runtime", "nonmonotonic_runtime", "maybe_nonmonotonic_runtime"}) {
            add_hooks(loop + kind, {"_start", "_next"}, next_runtime_chunk);
        }
        for (const char* const kind : {"static", "dynamic", "guided", "runtime"}) {
            add_hooks(loop + "ordered_" + kind, {"_start", "_next"}, plainly<wait_uncounted>);
        }
        add_hooks(loop, {"start", "ordered_start"}, plainly<wait_uncounted>);
    }
    add_hooks("GOMP_sections", {"_start", "2_start", "_next"}, next_chunk<int_bits>);
}

void add_gomp_hooks() {
    add_hooks("GOMP_parallel", {"", "_sections"}, gomp_fork<false>);
    add_hooks("GOMP_parallel_loop_",
              {"static", "dynamic", "guided", "runtime", "nonmonotonic_dynamic",
               "nonmonotonic_guided", "nonmonotonic_runtime", "maybe_nonmonotonic_runtime"},
              gomp_fork<false>);
    add_hooks("GOMP_", {"parallel_reductions"}, gomp_fork<true>);
    add_hooks("GOMP_",
              {"barrier", "barrier_cancel", "loop_end", "loop_end_cancel", "sections_end",
               "sections_end_cancel"},
              plainly<pass_barrier>);
    add_hooks("GOMP_",
              {"single_copy_start", "single_copy_end", "workshare_task_reduction_unregister"},
              plainly<wait_uncounted>);
    add_hooks("GOMP_", {"critical_start"}, lock_unnamed<0>);
    add_hooks("GOMP_", {"critical_end"}, unlock_unnamed<0>);
    add_hooks("GOMP_", {"atomic_start"}, lock_unnamed<1>);
    add_hooks("GOMP_", {"atomic_end"}, unlock_unnamed<1>);
    add_hooks("GOMP_", {"critical_name_start"}, lock_in<0>);
    add_hooks("GOMP_", {"critical_name_end"}, unlock_in<0>);
    add_hooks("GOMP_", {"ordered_start"}, plainly<enter_ordered>);
    add_hooks("GOMP_", {"ordered_end"}, plainly<leave_ordered>);
    add_hooks("GOMP_", {"task"}, gomp_task);
    add_hooks("GOMP_", {"taskloop", "taskloop_ull"}, gomp_task_loop);
    add_hooks("GOMP_", {"taskwait", "taskgroup_end"}, plainly<wait_for_tasks>);
    add_hooks("GOMP_", {"taskwait_depend"}, wait_for_dependence);
    // These have an argument for each loop of the nest.
    add_hooks("GOMP_", {"doacross_wait", "doacross_ull_wait"}, wait_for_dependence);
    add_gomp_loops();
}

void add_kmp_hooks() {
    const auto widths = std::initializer_list<std::string_view>{"4", "4u", "8", "8u"};
    add_hooks("__kmpc_", {"push_num_threads"}, kmp_push_threads);
    add_hooks("__kmpc_", {"barrier", "cancel_barrier", "copyprivate"}, plainly<pass_barrier>);
    add_hooks("__kmpc_", {"reduce", "reduce_nowait"}, kmp_reduce);
    add_hooks("__kmpc_", {"end_reduce", "omp_taskyield"}, plainly<wait_uncounted>);
    add_hooks("__kmpc_", {"critical", "critical_with_hint"}, lock_in<2>);
    add_hooks("__kmpc_", {"end_critical"}, unlock_in<2>);
    add_hooks("__kmpc_", {"ordered"}, plainly<enter_ordered>);
    add_hooks("__kmpc_", {"end_ordered"}, plainly<leave_ordered>);
    add_hooks("__kmpc_dispatch_init_", widths, kmp_begin_loop);
    add_hooks("__kmpc_dispatch_next_", widths, kmp_next_chunk);
    add_hooks("__kmpc_dispatch_fini_", widths, plainly<wait_uncounted>);
    add_hooks("__kmpc_", {"omp_task_alloc"}, kmp_make_task);
    add_hooks("__kmpc_", {"omp_taskwait", "end_taskgroup"}, plainly<wait_for_tasks>);
    add_hooks("__kmpc_",
              {"omp_task_with_deps", "omp_wait_deps", "omp_taskwait_deps_51", "doacross_wait"},
              wait_for_dependence);
}

[[gnu::noinline]] Word handle_hook(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h,
                                   Word i, Word j, Word k, const Hook& hook) {
    return hook.handle(
        {reinterpret_cast<EntryPoint*>(hook.original), {a, b, c, d, e, f, g, h, i, j, k}});
}

template <std::size_t place>
Word enter_hook(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j,
                Word k) {
    const Hook& hook = hooks[place];
    auto* const original = reinterpret_cast<EntryPoint*>(hook.original);
    return hook.precedes_fork || RankThreads::are_several()
               ? handle_hook(a, b, c, d, e, f, g, h, i, j, k, hook)
               : original(a, b, c, d, e, f, g, h, i, j, k);
}

template <std::size_t... places>
constexpr auto hook_entries(std::index_sequence<places...> /*all*/) {
    return std::array<EntryPoint*, sizeof...(places)>{enter_hook<places>...};
}

template <class Function> bool look_up(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
}

} // namespace

bool is_openmp_runtime(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const std::string_view stem = name.substr(0, name.find_first_of(".-"));
    return name.find(".so") != std::string_view::npos &&
           (stem == "libgomp" || stem == "libomp" || stem == "libomp5" || stem == "libiomp5");
}

void follow_openmp(std::string_view path) {
    static std::atomic<bool> has_runtime{false};
    if (has_runtime.exchange(true)) {
        return;
    }
    void* const library = dlopen(std::string{path}.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr || !look_up(library, "omp_get_level", openmp.level) ||
        !look_up(library, "omp_get_thread_num", openmp.thread_number) ||
        !look_up(library, "omp_get_num_threads", openmp.threads) ||
        !look_up(library, "omp_get_max_threads", openmp.most_threads) ||
        !look_up(library, "omp_get_schedule", openmp.schedule)) {
        return;
    }
    std::vector<Rebinding> rebindings;
    add_gomp_hooks();
    if (look_up(library, "__kmp_invoke_microtask", invoke_microtask) &&
        look_up(library, "__kmpc_fork_call", original_kmp_fork)) {
        add_kmp_hooks();
        rebindings.push_back(rebinding("__kmpc_fork_call", kmp_fork));
    }
    add_hooks("omp_set_", {"lock", "lock_", "nest_lock", "nest_lock_"}, lock_in<0>);
    add_hooks("omp_unset_", {"lock", "lock_", "nest_lock", "nest_lock_"}, unlock_in<0>);

    static constexpr auto entries = hook_entries(std::make_index_sequence<144>{});
    for (std::size_t place = 0; place < hooks.size(); ++place) {
        hooks[place].original = dlsym(library, hooks[place].name.c_str());
        rebindings.push_back(rebinding(hooks[place].name.c_str(), entries.at(place)));
    }
    rebind_library_functions(library, rebindings);
}

} // namespace vtime

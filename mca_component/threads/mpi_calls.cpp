// Puts a Library::Call around each function of MPI, without a list of them.
#include "mca_component/clocks/rebinding.hpp"
#include "mca_component/mpi_call.hpp"
#include "mca_component/threads/library.hpp"

#include <dlfcn.h>

#include <map>

namespace vtime {
namespace mpi_calls {

// All their arguments and results are integers or pointers, and none has more than these. So one
// type of function stands for them all.
using Word = std::uintptr_t;
using Function = Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 13>;

constexpr std::size_t most_functions = 640;
std::array<Function*, most_functions> originals{};
std::array<const char*, most_functions> names{};
Function* completes_generalized_request = nullptr;

Word call_in_library(std::size_t place, void* returns_to, const Arguments& arguments) {
    const Library::Call call;
    if (Recording* const recording = Recording::active();
        recording != nullptr && call.is_outermost()) {
        recording->begin_call({names.at(place), returns_to});
    }
    Function* const function = originals.at(place);
    // It does not come to vtime by itself, and another thread may be waiting for its time.
    if (function == completes_generalized_request && Library::shared() != nullptr) {
        static_cast<void>(MpiCall{});
    }
    return std::apply(function, arguments);
}

// So that it is compiled once.
Word (*volatile const call)(std::size_t, void*, const Arguments&) = call_in_library;

template <std::size_t place, class... Words> Word stand_in(Words... words) {
    return call(place, __builtin_return_address(0), {words...});
}

template <std::size_t... places>
constexpr std::array<Function*, most_functions> stand_ins(std::index_sequence<places...> /*all*/) {
    return {stand_in<places>...};
}

// These only read what no other thread may change meanwhile, or have other types.
bool needs_library(std::string_view stem) {
    constexpr auto free_calls = std::to_array<std::string_view>({"Wtime",
                                                                 "Wtick",
                                                                 "Pcontrol",
                                                                 "Abort",
                                                                 "Initialized",
                                                                 "Finalized",
                                                                 "Query_thread",
                                                                 "Is_thread_main",
                                                                 "Comm_rank",
                                                                 "Comm_size",
                                                                 "Comm_remote_size",
                                                                 "Comm_test_inter",
                                                                 "Group_rank",
                                                                 "Group_size",
                                                                 "Get_count",
                                                                 "Get_address",
                                                                 "Get_version",
                                                                 "Test_cancelled",
                                                                 "Error_class",
                                                                 "Error_string",
                                                                 "Type_size",
                                                                 "Type_size_x",
                                                                 "Type_get_extent",
                                                                 "Type_get_extent_x",
                                                                 "Type_get_true_extent",
                                                                 "Type_get_envelope",
                                                                 "Cart_rank",
                                                                 "Cart_coords",
                                                                 "Cart_shift",
                                                                 "Aint_add",
                                                                 "Aint_diff"});
    const bool converts_handle = stem.ends_with("_f2c") || stem.ends_with("_c2f");
    // The rest are constants, callbacks, and the tools' interface.
    return stem.size() > 1 && std::islower(stem[1]) != 0 &&
           std::ranges::count(free_calls, stem) == 0 &&
           (!converts_handle || stem.starts_with("Request") || stem.starts_with("Message"));
}

} // namespace mpi_calls

void redirect_mpi_calls() {
    using namespace mpi_calls;
    static constexpr auto functions = stand_ins(std::make_index_sequence<most_functions>{});
    void* const library = library_of(reinterpret_cast<void*>(ompi_comm_nextcid_nb));
    completes_generalized_request =
        reinterpret_cast<Function*>(dlsym(library, "PMPI_Grequest_complete"));
    std::map<void*, std::size_t> places; // a function has several names
    std::vector<Rebinding> rebindings;
    for (const char* const symbol : exported_functions(library)) {
        std::string_view name = symbol;
        name.remove_prefix(name.starts_with('P') ? 1 : 0);
        if ((name.starts_with("MPI_") || name.starts_with("MPIX_")) &&
            needs_library(name.substr(name.find('_') + 1))) {
            void* const original = dlsym(library, symbol);
            const std::size_t place = places.try_emplace(original, places.size()).first->second;
            originals.at(place) = reinterpret_cast<Function*>(original);
            names.at(place) = name.data();
            rebindings.push_back(rebinding(symbol, functions.at(place)));
        }
    }
    rebind_library_functions(library, rebindings, is_under_application);
}

} // namespace vtime

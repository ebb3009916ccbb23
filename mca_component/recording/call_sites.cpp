#include "mca_component/recording/call_sites.hpp"

#include "mca_component/threads/library.hpp"
#include "support/seeded.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <filesystem>
#include <numeric>

namespace vtime {
namespace {

// An offset is an address in the object's file, inside the instruction that calls.
Frame frame_at(void* returns_to) {
    Dl_info info{};
    link_map* object = nullptr;
    if (dladdr1(returns_to, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) {
        return {.function = "generated code"};
    }
    std::error_code ignored;
    const char* const path = *object->l_name != '\0' ? object->l_name : "/proc/self/exe";
    return {std::filesystem::canonical(path, ignored),
            reinterpret_cast<std::uintptr_t>(returns_to) - object->l_addr - 1};
}

std::uint64_t with_address(std::uint64_t hash, const void* address) {
    return scrambled(hash + reinterpret_cast<std::uintptr_t>(address));
}

} // namespace

CallSites::Caller CallSites::caller_at(void* address) {
    if (const auto known = callers_.find(address); known != callers_.end()) {
        return known->second;
    }
    const std::string path = frame_at(address).object;
    const Caller unless_python =
        path.find("/libmpi_") != std::string::npos ? Caller::bindings : Caller::application;
    return callers_[address] =
               path.find("/mpi4py/") != std::string::npos ? Caller::python : unless_python;
}

std::vector<void*> CallSites::unwind_from(void* returns_to) {
    constexpr std::size_t most_of_ours = 40;
    std::vector<void*> stack(most_of_ours + frames_);
    stack.resize(static_cast<std::size_t>(backtrace(stack.data(), static_cast<int>(stack.size()))));
    const auto first =
        std::find_if(std::ranges::find(stack, returns_to), stack.end(),
                     [this](void* each) { return caller_at(each) != Caller::bindings; });
    stack.erase(stack.begin(), first);
    stack.resize(std::clamp<std::size_t>(stack.size(), 1, frames_), returns_to);
    return stack;
}

SiteId CallSites::site_of(const OpenCall& call) {
    std::uint64_t key = with_address(with_address(0, call.name), call.returns_to);
    if (const auto known = known_.find(key); known != known_.end()) {
        return known->second;
    }
    const Caller caller = caller_at(call.returns_to);
    // Another of its threads could hold the interpreter's lock, and wait for the library.
    if (caller == Caller::python && Library::shared() == nullptr) {
        if (Site site{call.name, python_frames(frames_)}; !site.frames.empty()) {
            return sites_.try_emplace(site.id(), site).first->first;
        }
    }
    std::vector<void*> stack{call.returns_to};
    if (caller != Caller::application || frames_ > 1) {
        stack = unwind_from(call.returns_to);
        key = std::accumulate(stack.begin(), stack.end(), key, with_address);
    }
    const auto [known, is_new] = known_.try_emplace(key);
    if (is_new) {
        Site site{call.name, std::vector<Frame>(stack.size())};
        std::ranges::transform(stack, site.frames.begin(), frame_at);
        known.value() = sites_.try_emplace(site.id(), site).first->first;
    }
    return known->second;
}

// Up a tree, since most ranks have the same.
Sites CallSites::gather(MPI_Comm world) {
    const auto rank = static_cast<int>(own_rank());
    for (int step = 1; step < static_cast<int>(ranks_in_job()); step *= 2) {
        if ((rank & step) != 0) {
            const std::string text = sites_json(sites_);
            PMPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, rank - step, 0, world);
            return {};
        }
        if (rank + step < static_cast<int>(ranks_in_job())) {
            MPI_Status status{};
            int length = 0;
            PMPI_Probe(rank + step, 0, world, &status);
            PMPI_Get_count(&status, MPI_CHAR, &length);
            std::string text(static_cast<std::size_t>(length), '\0');
            PMPI_Recv(text.data(), length, MPI_CHAR, rank + step, 0, world, MPI_STATUS_IGNORE);
            sites_.merge(sites_from_json(text));
        }
    }
    name_frames(sites_);
    return std::move(sites_);
}

} // namespace vtime

#include "support/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace vtime {
namespace {

// Batch systems set the limit on a group above the process's own.
std::uint64_t lowest_limit(const std::filesystem::path& mount, std::filesystem::path group,
                           const char* file, std::uint64_t lowest) {
    for (;; group = group.parent_path()) {
        if (std::uint64_t limit = 0; std::ifstream{mount / group.relative_path() / file} >> limit) {
            lowest = std::min(lowest, limit);
        }
        if (!group.has_relative_path()) {
            return lowest;
        }
    }
}

std::uint64_t find_usable_memory() {
    std::uint64_t usable = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
                           static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    std::ifstream groups{"/proc/self/cgroup"};
    std::string hierarchy;
    std::string controllers; // none in version 2
    std::string group;
    while (std::getline(groups, hierarchy, ':') && std::getline(groups, controllers, ':') &&
           std::getline(groups, group)) {
        if (controllers.empty()) {
            usable = lowest_limit("/sys/fs/cgroup", group, "memory.max", usable);
        } else if (controllers == "memory") {
            usable = lowest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", usable);
        }
    }
    return usable;
}

} // namespace

std::uint64_t usable_memory() {
    static const std::uint64_t usable = find_usable_memory();
    return usable;
}

} // namespace vtime

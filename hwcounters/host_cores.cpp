#include "hwcounters/host_cores.hpp"

#include <fmt/format.h>

#include <fstream>
#include <set>
#include <string>

namespace vtime {
namespace {

std::string core_of(int cpu) {
    std::string siblings = std::to_string(cpu);
    std::ifstream{
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)} >>
        siblings;
    return siblings;
}

} // namespace

CpuSet CpuSet::allowed() {
    CpuSet allowed;
    sched_getaffinity(0, sizeof allowed.set_, &allowed.set_);
    return allowed;
}

CpuSet CpuSet::without(const CpuSet& other) const {
    CpuSet rest;
    CPU_XOR(&rest.set_, &set_, &other.set_);
    CPU_AND(&rest.set_, &rest.set_, &set_);
    return rest;
}

std::size_t CpuSet::cores() const {
    std::set<std::string> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &set_)) {
            cores.insert(core_of(cpu));
        }
    }
    return cores.size();
}

CpuSet CpuSet::first_cores(std::size_t count) const {
    CpuSet first;
    std::set<std::string> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &set_)) {
            continue;
        }
        if (const std::string core = core_of(cpu); cores.size() < count || cores.contains(core)) {
            cores.insert(core);
            CPU_SET(cpu, &first.set_);
        }
    }
    return first;
}

} // namespace vtime

#include "coordination/segment.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <memory>
#include <system_error>

namespace vtime {
namespace {

std::size_t size_for(std::size_t ranks) {
    return sizeof(JobState) + ranks * (sizeof(RankSlot) + Outbox::size);
}

void require(bool succeeded, const std::string& what) {
    if (!succeeded) {
        throw std::system_error{errno, std::generic_category(), what};
    }
}

} // namespace

Segment::Segment(std::size_t ranks, const RankSettings& settings)
    : file_{memfd_create("vtime", MFD_CLOEXEC)} {
    require(file_.is_open() && ftruncate(file_.get(), static_cast<off_t>(size_for(ranks))) == 0,
            "cannot create shared memory");
    map(ranks);
    std::uninitialized_default_construct_n(job_, 1);
    std::uninitialized_default_construct(slots_.begin(), slots_.end());
    job_->settings = settings;
}

Segment::Segment(std::size_t ranks, Address address) {
    const std::string path = fmt::format("/proc/{}/fd/{}", address.process, address.descriptor);
    const std::string failure = fmt::format("cannot open rank 0's shared memory, {} (all ranks "
                                            "must have one user and one PID namespace)",
                                            path);
    file_ = FileDescriptor{open(path.c_str(), O_RDWR | O_CLOEXEC)};
    require(file_.is_open(), failure);
    map(ranks);
}

Segment::~Segment() {
    munmap(job_, size_for(slots_.size()));
}

void Segment::map(std::size_t ranks) {
    void* const memory =
        mmap(nullptr, size_for(ranks), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    require(memory != MAP_FAILED, "cannot map shared memory");
    madvise(memory, size_for(ranks), MADV_DONTDUMP); // a core dump would fill in every page
    job_ = static_cast<JobState*>(memory);
    slots_ = {reinterpret_cast<RankSlot*>(job_ + 1), ranks};
}

CpuSet Segment::cpus() const {
    CpuSet cpus;
    for (const RankSlot& slot : slots_) {
        cpus.add(slot.cpus);
    }
    return cpus;
}

} // namespace vtime

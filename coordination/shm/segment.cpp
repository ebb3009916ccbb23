#include "coordination/shm/segment.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <memory>

namespace vtime {
namespace {

std::size_t count_on(HostId host, std::span<const RankEntry> ranks) {
    return static_cast<std::size_t>(std::count_if(
        ranks.begin(), ranks.end(), [host](const RankEntry& rank) { return rank.host == host; }));
}

std::size_t size_for(HostId host, std::span<const RankEntry> ranks) {
    return sizeof(JobState) + count_on(host, ranks) * (sizeof(RankSlot) + EagerBuffer::size) +
           ranks.size_bytes();
}

// A pipe that is opened like this can be both read and written.
FileDescriptor two_way_pipe() {
    const Pipe pipe;
    const std::string path = fmt::format("/proc/self/fd/{}", pipe.reading.get());
    FileDescriptor file{open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)};
    check_errno(file.is_open(), "cannot make a pipe");
    return file;
}

} // namespace

Segment::Segment(std::span<const RankEntry> ranks, HostId host, const RankSettings& settings)
    : host_{host}, file_{memfd_create("vtime", MFD_CLOEXEC)} {
    check_errno(file_.is_open() &&
                    ftruncate(file_.get(), static_cast<off_t>(size_for(host, ranks))) == 0,
                "cannot create shared memory");
    map(ranks);
    std::uninitialized_default_construct_n(job_, 1);
    std::uninitialized_default_construct(slots_.begin(), slots_.end());
    std::uninitialized_copy(ranks.begin(), ranks.end(), ranks_.begin());
    job_->host = host;
    job_->settings = settings;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        if (const Rank rank = id_at<Rank>(index); is_local(rank)) {
            slot(rank).rank = rank;
        }
    }
    if (has_other_hosts()) {
        helper_pipe_ = two_way_pipe();
    }
}

Segment::Segment(std::span<const RankEntry> ranks, HostId host, std::vector<FileDescriptor> files)
    : host_{host}, file_{std::move(files.at(0))} {
    map(ranks);
    if (has_other_hosts()) {
        helper_pipe_ = std::move(files.at(1));
    }
}

std::vector<int> Segment::descriptors() const {
    return has_other_hosts() ? std::vector{file_.get(), helper_pipe_.get()}
                             : std::vector{file_.get()};
}

Segment::~Segment() {
    munmap(job_, size_for(host_, ranks_));
}

void Segment::map(std::span<const RankEntry> ranks) {
    const std::size_t size = size_for(host_, ranks);
    void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    check_errno(memory != MAP_FAILED, "cannot map shared memory");
    madvise(memory, size, MADV_DONTDUMP); // a core dump would fill in every page
    job_ = static_cast<JobState*>(memory);
    slots_ = {reinterpret_cast<RankSlot*>(job_ + 1), count_on(host_, ranks)};
    ranks_ = {
        reinterpret_cast<RankEntry*>(static_cast<std::byte*>(memory) + size - ranks.size_bytes()),
        ranks.size()};
}

void Segment::locate_ranks(std::span<const RankEntry> located) const {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].location = located[rank].location;
    }
    for (RankSlot& slot : slots_) {
        slot.location = located[index_of(slot.rank)].location;
    }
}

void Segment::wake_helper() const {
    if (has_other_hosts()) {
        job_->helper_bell.ring_through(helper_pipe_.get());
    } else {
        job_->helper_bell.ring();
    }
}

void Segment::sleep_as_helper(HostDuration longest, int network_events) const {
    if (has_other_hosts()) {
        job_->helper_bell.sleep_on(helper_pipe_.get(), network_events, longest);
    } else {
        job_->helper_bell.sleep(longest);
    }
}

CpuSet Segment::cpus() const {
    CpuSet cpus;
    for (const RankSlot& slot : slots_) {
        cpus.add(slot.cpus);
    }
    return cpus;
}

} // namespace vtime

#include "mca_component/solo/log_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <cstring>

namespace vtime::solo {
namespace {

constexpr std::size_t block_size = std::size_t{64} << 10U;
constexpr std::size_t longest_record = 256;
constexpr std::uint64_t more_follows = 0x80;

// A record's first number has its place in Record, and the steps since the one before.
constexpr std::size_t kinds = std::variant_size_v<Record>;

template <std::size_t... places>
Record blank_record(std::size_t place, std::index_sequence<places...>) {
    static const std::array blanks{Record{std::in_place_index<places>}...};
    return blanks.at(place);
}

void for_each_field(Record& record, auto visit) {
    std::visit(
        [&](auto& known) {
            std::apply([&](auto&... field) { (visit(field), ...); }, known.fields());
        },
        record);
}

// Why `bytes` more should not be written to a file that will then have `size`, or 0.
int lack_of_room(const FileDescriptor& file, ByteCount bytes, ByteCount size) {
    // Writing past this limit would kill the program.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        return EFBIG;
    }
    struct statvfs disk {};
    const bool is_known = fstatvfs(file.get(), &disk) == 0 && disk.f_blocks > 0;
    return is_known && disk.f_bavail * disk.f_frsize <
                           bytes + room_kept_on(disk.f_blocks * disk.f_frsize)
               ? ENOSPC
               : 0;
}

} // namespace

ByteCount room_kept_on(ByteCount capacity) {
    return std::min<ByteCount>(capacity / 10, 1'000'000'000);
}

LogWriter::LogWriter(const std::filesystem::path& path)
    : file_{open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)}, error_{
                                                                                    file_.is_open()
                                                                                        ? 0
                                                                                        : errno} {
    buffer_.reserve(block_size);
    buffer_.resize(sizeof(LogHeader));
}

void LogWriter::add_number(std::int64_t number) {
    // With the sign in the lowest bit, so that small negative numbers are short too.
    auto bits = static_cast<std::uint64_t>(number) << 1U;
    for (bits = number < 0 ? ~bits : bits; bits >= more_follows; bits >>= 7U) {
        buffer_.push_back(static_cast<std::byte>(bits | more_follows));
    }
    buffer_.push_back(static_cast<std::byte>(bits));
}

void LogWriter::add(Step step, Record record, Payload payload) {
    if (needs_disk()) {
        use_disk();
    }
    const std::size_t steps = index_of(step) - index_of(std::exchange(step_, step));
    add_number(static_cast<std::int64_t>(steps * kinds + record.index()));
    for_each_field(record, [this](auto field) { add_number(static_cast<std::int64_t>(field)); });
    if (std::holds_alternative<Completed>(record)) {
        add_number(static_cast<std::int64_t>(payload.size()));
    }
    if (buffer_.size() + payload.size() <= block_size) {
        buffer_.insert(buffer_.end(), payload.begin(), payload.end());
    } else {
        use_disk();
        write(payload);
    }
}

bool LogWriter::needs_disk() const {
    return buffer_.size() + longest_record > block_size;
}

void LogWriter::use_disk() {
    write(buffer_);
    buffer_.clear();
}

void LogWriter::write(Payload bytes) {
    size_ += bytes.size();
    if (!file_.is_open()) {
        return;
    }
    int error = lack_of_room(file_, bytes.size(), size_);
    if (error == 0) {
        error = write_all(file_.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    }
    if (error != 0) {
        stop(error);
    }
}

void LogWriter::stop(int error) {
    if (file_.is_open()) {
        error_ = error;
        // If this fails, the space comes back when the folder is removed.
        std::ignore = ftruncate(file_.get(), 0);
        file_ = FileDescriptor{};
    }
}

void LogWriter::finish(const LogHeader& header) {
    use_disk();
    // Now, or the kernel would write it out beside the solo run.
    if (file_.is_open() &&
        (pwrite(file_.get(), &header, sizeof header, 0) < 0 || fdatasync(file_.get()) != 0)) {
        stop(errno);
    }
    file_ = FileDescriptor{};
}

LogReader::LogReader(const std::filesystem::path& path) {
    const std::string failure = fmt::format("cannot read the log {}", path.string());
    const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    check_errno(file.is_open(), failure);
    if (read(file.get(), &header_, sizeof header_) != sizeof header_ || !header_.is_whole) {
        throw std::runtime_error{failure + ": it is incomplete"};
    }
    const std::size_t size = std::filesystem::file_size(path);
    void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    check_errno(memory != MAP_FAILED, failure);
    file_ = {static_cast<std::byte*>(memory), size};
    take(sizeof header_);
    advance();
}

LogReader::~LogReader() {
    munmap(file_.data(), file_.size());
}

Payload LogReader::take(std::size_t bytes) {
    if (bytes > file_.size() - position_) {
        throw std::runtime_error{"a rank's log ends too early"};
    }
    return file_.subspan(std::exchange(position_, position_ + bytes), bytes);
}

std::int64_t LogReader::take_number() {
    std::uint64_t bits = 0;
    std::uint64_t byte = more_follows;
    for (unsigned shift = 0; byte >= more_follows && shift < 64; shift += 7) {
        byte = static_cast<std::uint64_t>(take(1).front());
        bits |= (byte % more_follows) << shift;
    }
    return static_cast<std::int64_t>(bits % 2 == 0 ? bits >> 1U : ~(bits >> 1U));
}

void LogReader::advance() {
    const auto first = static_cast<std::size_t>(take_number());
    step_ = id_at<Step>(index_of(step_) + first / kinds);
    record_ = blank_record(first % kinds, std::make_index_sequence<kinds>{});
    for_each_field(
        record_, [this]<class Field>(Field& field) { field = static_cast<Field>(take_number()); });
    const bool has_payload = std::holds_alternative<Completed>(record_);
    payload_ = take(has_payload ? static_cast<std::size_t>(take_number()) : 0);
}

bool LogReader::needs_disk() const {
    return std::min(position_ + longest_record, file_.size()) > resident_until_;
}

void LogReader::use_disk() {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    resident_until_ = std::min(position_ + block_size, file_.size());
    for (std::size_t place = position_ - position_ % page; place < resident_until_; place += page) {
        std::ignore = std::byte{*static_cast<volatile std::byte*>(&file_[place])};
    }
    // Or all that has been read would count as the rank's memory.
    constexpr std::size_t most_resident = std::size_t{16} << 20U;
    if (const std::size_t used = position_ - payload_.size();
        used - resident_from_ > most_resident) {
        const std::size_t length = (used - resident_from_) / page * page;
        madvise(&file_[resident_from_], length, MADV_DONTNEED);
        resident_from_ += length;
    }
}

} // namespace vtime::solo

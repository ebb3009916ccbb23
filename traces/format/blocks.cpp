#include "traces/format/blocks.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zstd.h>

#include <bit>
#include <cstring>
#include <system_error>

namespace vtime::format {
namespace {

static_assert(std::endian::native == std::endian::little);

// To zstd this is a skippable frame, so its own tools can test and unpack the file.
struct BlockPrefix {
    std::uint32_t magic = 0x184D2A56;
    std::uint32_t rest = 8;
    std::uint32_t size = 0;
    std::uint32_t check = 0;
};

// A block that has moved, or whose size is damaged, gives no kind.
std::uint32_t check_of(std::uint64_t offset, std::uint32_t size) {
    return (static_cast<std::uint32_t>(offset) + size) * 0x9E3779B1U;
}

constexpr std::size_t largest_block = std::size_t{256} << 20U;

[[noreturn]] void throw_system_error(int error) {
    throw std::system_error{error, std::generic_category()};
}

[[noreturn]] void throw_corrupt(std::uint64_t offset, std::string_view cause) {
    throw std::runtime_error{fmt::format("the block at byte {} is corrupt: {}", offset, cause)};
}

} // namespace

std::uint64_t BlockPlace::end() const {
    return offset + sizeof(BlockPrefix) + size;
}

BlockWriter::BlockWriter(const std::filesystem::path& path)
    : file_{open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)}, compressor_{
                                                                                    nullptr,
                                                                                    ZSTD_freeCCtx} {
    check_errno(file_.is_open());
    compressor_.reset(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

void BlockWriter::write(BlockKind kind, std::string_view content) {
    compressed_.resize(
        std::max(compressed_.size(), sizeof(BlockPrefix) + ZSTD_compressBound(content.size())));
    const std::size_t size =
        ZSTD_compress2(compressor_.get(), compressed_.data() + sizeof(BlockPrefix),
                       compressed_.size() - sizeof(BlockPrefix), content.data(), content.size());
    if (ZSTD_isError(size) != 0 || content.size() > largest_block) {
        throw_system_error(ENOMEM);
    }
    BlockPrefix prefix{.size = static_cast<std::uint32_t>(size)};
    prefix.check = check_of(size_, prefix.size) ^ static_cast<std::uint32_t>(kind);
    std::memcpy(compressed_.data(), &prefix, sizeof prefix);
    const std::string_view block{compressed_.data(), sizeof prefix + size};
    // Past this limit a write would not fail, but kill the application.
    if (rlimit limit{};
        getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ + block.size() > limit.rlim_cur) {
        throw_system_error(EFBIG);
    }
    if (const int error = write_all(file_.get(), block); error != 0) {
        [[maybe_unused]] const int failed = ftruncate(file_.get(), static_cast<off_t>(size_));
        throw_system_error(error);
    }
    size_ += sizeof prefix + size;
}

BlockFile::BlockFile(const std::filesystem::path& path)
    : file_{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {
    struct stat status {};
    check_errno(file_.is_open() && fstat(file_.get(), &status) == 0);
    size_ = static_cast<std::uint64_t>(status.st_size);
}

void BlockFile::read_bytes(std::uint64_t offset, void* into, std::size_t size) const {
    const ssize_t found = pread(file_.get(), into, size, static_cast<off_t>(offset));
    if (found != static_cast<ssize_t>(size)) {
        throw_system_error(found < 0 ? errno : ENODATA);
    }
}

std::optional<BlockPlace> BlockFile::block_at(std::uint64_t offset) const {
    BlockPrefix prefix;
    if (offset + sizeof prefix > size_) {
        return {};
    }
    read_bytes(offset, &prefix, sizeof prefix);
    const std::uint32_t kind = prefix.check ^ check_of(offset, prefix.size);
    if (prefix.magic != BlockPrefix{}.magic || prefix.rest != BlockPrefix{}.rest ||
        kind > static_cast<std::uint32_t>(BlockKind::notes)) {
        throw_corrupt(offset, "it does not start as a block does");
    }
    const BlockPlace place{offset, prefix.size, static_cast<BlockKind>(kind)};
    return place.end() <= size_ ? std::optional{place} : std::nullopt;
}

void BlockFile::read(const BlockPlace& place, std::string& content) const {
    thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> decompressor{
        ZSTD_createDCtx(), ZSTD_freeDCtx};
    thread_local std::vector<char> compressed;
    compressed.resize(place.size);
    read_bytes(place.offset + sizeof(BlockPrefix), compressed.data(), place.size);
    const unsigned long long size = ZSTD_getFrameContentSize(compressed.data(), place.size);
    if (size > largest_block) {
        throw_corrupt(place.offset, "it has no size, or one of over 256 MiB");
    }
    content.resize(size);
    const std::size_t found = ZSTD_decompressDCtx(decompressor.get(), content.data(), size,
                                                  compressed.data(), place.size);
    if (found != size) {
        throw_corrupt(place.offset, ZSTD_getErrorName(found));
    }
}

} // namespace vtime::format

#include "analysis/exports/spool.hpp"

#include "support/identifiers.hpp"

#include <fcntl.h>
#include <zstd.h>

#include <cstring>
#include <system_error>

namespace vtime::exports {
namespace {

using PackedSize = std::uint64_t; // before each block

// `call` is pread or pwrite, which may stop short.
void transfer_all(auto call, int file, std::span<std::byte> bytes, std::size_t offset) {
    while (!bytes.empty()) {
        const ssize_t moved = call(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (moved <= 0) {
            throw std::system_error{moved < 0 ? errno : EIO, std::generic_category()};
        }
        bytes = bytes.subspan(static_cast<std::size_t>(moved));
        offset += static_cast<std::size_t>(moved);
    }
}

std::size_t unless_zstd_failed(std::size_t result) {
    if (ZSTD_isError(result) != 0) {
        throw std::system_error{EIO, std::generic_category(), ZSTD_getErrorName(result)};
    }
    return result;
}

} // namespace

// Not O_TMPFILE, which network file systems lack.
ScratchFile::ScratchFile(const std::filesystem::path& folder) {
    std::string name = folder / "scratch-XXXXXX";
    file_ = FileDescriptor{mkostemp(name.data(), O_CLOEXEC)};
    check_errno(file_.is_open());
    std::filesystem::remove(name);
}

void ScratchFile::append(std::span<const std::byte> block) {
    const std::size_t room = ZSTD_compressBound(block.size());
    packed_.resize(sizeof(PackedSize) + room);
    const PackedSize size = unless_zstd_failed(
        ZSTD_compress(&packed_[sizeof size], room, block.data(), block.size(), 1));
    std::memcpy(packed_.data(), &size, sizeof size);
    packed_.resize(sizeof size + size);
    transfer_all(pwrite, file_.get(), packed_, index_of(end_));
    end_ = id_at<Position>(index_of(end_) + packed_.size());
}

ScratchFile::Position ScratchFile::read(Position position, std::span<std::byte> block) {
    PackedSize size = 0;
    transfer_all(pread, file_.get(), std::as_writable_bytes(std::span{&size, 1}),
                 index_of(position));
    packed_.resize(size);
    transfer_all(pread, file_.get(), packed_, index_of(position) + sizeof size);
    unless_zstd_failed(ZSTD_decompress(block.data(), block.size(), packed_.data(), size));
    return id_at<Position>(index_of(position) + sizeof size + size);
}

} // namespace vtime::exports

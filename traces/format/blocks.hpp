// A rank's file: a row of compressed blocks, each of which can be checked by itself.
#pragma once

#include "support/file_descriptor.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct ZSTD_CCtx_s;

namespace vtime::format {

enum class BlockKind : std::uint8_t { header, events, notes };

class BlockWriter {
public:
    // Throws std::system_error, also if the file exists.
    explicit BlockWriter(const std::filesystem::path& path);

    // Throws std::system_error, and then leaves the file as it was.
    void write(BlockKind kind, std::string_view content);

private:
    FileDescriptor file_;
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
    std::vector<char> compressed_;
    std::uint64_t size_ = 0;
};

struct BlockPlace {
    std::uint64_t offset = 0; // of its prefix
    std::uint32_t size = 0;   // of what follows that
    BlockKind kind{};

    [[nodiscard]] std::uint64_t end() const;
};

// Throws std::runtime_error with a text that goes on from the file's name.
class BlockFile {
public:
    explicit BlockFile(const std::filesystem::path& path);

    [[nodiscard]] std::uint64_t size() const { return size_; }
    // Nothing, unless a whole block starts there.
    [[nodiscard]] std::optional<BlockPlace> block_at(std::uint64_t offset) const;
    void read(const BlockPlace& place, std::string& content) const;

private:
    void read_bytes(std::uint64_t offset, void* into, std::size_t size) const;

    FileDescriptor file_;
    std::uint64_t size_ = 0;
};

} // namespace vtime::format

#include "analysis/exports/otf2/library.hpp"

#include "vtime_config.h"

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace vtime::exports {
namespace {

class Otf2Errors final : public std::error_category {
public:
    [[nodiscard]] const char* name() const noexcept override { return "OTF2"; }
    [[nodiscard]] std::string message(int code) const override {
        return OTF2_Error_GetDescription(static_cast<OTF2_ErrorCode>(code));
    }
};

OTF2_ErrorCode keep_first_error(void* first, const char* /*file*/, std::uint64_t /*line*/,
                                const char* /*function*/, OTF2_ErrorCode code,
                                const char* /*format*/, va_list /*arguments*/) {
    if (auto& error = *static_cast<OTF2_ErrorCode*>(first);
        error == OTF2_SUCCESS && code > OTF2_SUCCESS) {
        error = code;
    }
    return code;
}

// Without a second callback, flushes leave no record in the trace.
constexpr OTF2_FlushCallbacks always_flush{[](void*, OTF2_FileType, OTF2_LocationRef, void*,
                                              bool) -> OTF2_FlushType { return OTF2_FLUSH; },
                                           nullptr};

// Refusing a second chunk makes the library write the first. It would otherwise keep 128 MiB.
constexpr OTF2_MemoryCallbacks one_chunk_at_a_time{
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, std::uint64_t size) -> void* {
        return *chunk != nullptr ? nullptr : *chunk = std::malloc(size);
    },
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
        std::free(std::exchange(*chunk, nullptr));
    }};

} // namespace

Otf2Archive::Otf2Archive(const std::filesystem::path& folder, std::size_t ranks) {
    OTF2_Error_RegisterCallback(keep_first_error, &first_error_);
    // The largest definition lists all ranks, in up to nine bytes each.
    const std::uint64_t definition_chunk =
        std::clamp<std::uint64_t>(10 * ranks, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    try {
        archive_ = check(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE,
                                           OTF2_CHUNK_SIZE_MIN, definition_chunk,
                                           OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
        check(OTF2_Archive_SetFlushCallbacks(archive_, &always_flush, nullptr));
        check(OTF2_Archive_SetMemoryCallbacks(archive_, &one_chunk_at_a_time, nullptr));
        check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
        check(OTF2_Archive_SetCreator(archive_, PACKAGE_STRING));
    } catch (...) {
        OTF2_Error_RegisterCallback(nullptr, nullptr);
        throw;
    }
}

// An unfinished archive is left open. Closing would write its anchor file, and after a failed write
// the library would free a buffer twice.
Otf2Archive::~Otf2Archive() {
    OTF2_Error_RegisterCallback(nullptr, nullptr);
}

void Otf2Archive::check(OTF2_ErrorCode code) const {
    static const Otf2Errors errors;
    if (first_error_ != OTF2_SUCCESS || code != OTF2_SUCCESS) {
        throw std::system_error{first_error_ != OTF2_SUCCESS ? first_error_ : code, errors};
    }
}

void Otf2Archive::close() {
    check(OTF2_Archive_Close(std::exchange(archive_, nullptr)));
}

} // namespace vtime::exports

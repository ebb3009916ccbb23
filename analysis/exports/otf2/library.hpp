// Calls into the OTF2 library, with its errors as exceptions.
#pragma once

#include <otf2/otf2.h>

#include <filesystem>
#include <string>
#include <vector>

namespace vtime::exports {

// FOLDER/traces.otf2 and its companions, being written. One at a time in a process, since the
// library has one error handler. Throws std::system_error.
class Otf2Archive {
public:
    Otf2Archive(const std::filesystem::path& folder, std::size_t ranks);
    Otf2Archive(const Otf2Archive&) = delete;
    Otf2Archive& operator=(const Otf2Archive&) = delete;
    ~Otf2Archive();

    [[nodiscard]] OTF2_Archive* get() const { return archive_; }

    // These also throw for an error that the library has reported and then passed over.
    void check(OTF2_ErrorCode code) const;
    template <class Handle> Handle* check(Handle* handle) const {
        check(handle == nullptr ? OTF2_ERROR_INVALID : OTF2_SUCCESS);
        return handle;
    }

    void close();

private:
    OTF2_Archive* archive_ = nullptr;
    OTF2_ErrorCode first_error_ = OTF2_SUCCESS;
};

} // namespace vtime::exports

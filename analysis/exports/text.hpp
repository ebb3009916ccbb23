// What the text formats share: users' names, and a file whose every failure is noticed.
#pragma once

#include "support/file_descriptor.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace vtime::exports {

// In double quotes, with JSON's escapes. In both, U+FFFD replaces what is not UTF-8.
std::string json_string(std::string_view text);
std::string valid_utf8(std::string_view text);

// Throws std::system_error.
class TextOutput {
public:
    // `mode` is fopen's.
    explicit TextOutput(const std::filesystem::path& path, const char* mode = "w")
        : file_{std::fopen(path.c_str(), mode)} {
        check_errno(file_ != nullptr);
    }

    template <class... Values> void print(fmt::format_string<Values...> form, Values&&... values) {
        fmt::print(file_.get(), form, std::forward<Values>(values)...);
    }

    void close() { check_errno(std::fclose(file_.release()) == 0); }

private:
    struct Abandon {
        void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
    };

    std::unique_ptr<std::FILE, Abandon> file_;
};

} // namespace vtime::exports

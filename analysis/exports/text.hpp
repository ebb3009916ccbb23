// What the text formats share: users' names, and a file whose every failure is noticed.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

namespace vtime::exports {

// In double quotes, with JSON's escapes. In both, U+FFFD replaces what is not UTF-8.
std::string json_string(std::string_view text);
std::string valid_utf8(std::string_view text);

// Throws std::system_error.
class TextOutput {
public:
    explicit TextOutput(const std::filesystem::path& path) : file_{std::fopen(path.c_str(), "w")} {
        if (!file_) {
            throw std::system_error{errno, std::generic_category()};
        }
    }

    template <class... Values> void print(fmt::format_string<Values...> form, Values&&... values) {
        fmt::print(file_.get(), form, std::forward<Values>(values)...);
    }

    void close() {
        if (std::fclose(file_.release()) != 0) {
            throw std::system_error{errno, std::generic_category()};
        }
    }

private:
    struct Abandon {
        void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
    };

    std::unique_ptr<std::FILE, Abandon> file_;
};

} // namespace vtime::exports

// A folder that keeps each finished replay of one command. With it, a command that was stopped goes
// on where it was, and processes on several hosts share the replays of one.
//
// All of them run the same command, so they come to the same replays in the same order, and a
// number names each. Whoever first makes a replay's claim runs it, and the others read its result.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace vtime {

// From any thread. Throws std::system_error.
class ResultFolder {
public:
    // Keeps the results that it holds only if they are from the same `fingerprint`. Throws
    // InputError if something else has that name.
    static ResultFolder open_for(const std::filesystem::path& path, const std::string& fingerprint);
    // That of another process, which has given this its claims().
    static ResultFolder join(const std::filesystem::path& claims);

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    // Each opening has its own, so those of a killed process hold nobody up.
    [[nodiscard]] const std::filesystem::path& claims() const { return claims_; }
    [[nodiscard]] std::size_t results() const;

    [[nodiscard]] bool claim(std::size_t replay) const;
    void keep(std::size_t replay, std::string_view result) const;
    [[nodiscard]] std::optional<std::string> find(std::size_t replay) const;

    // One process's error is that of all.
    void keep_failure(std::string_view message) const;
    [[nodiscard]] std::optional<std::string> failure() const;

    void remove() const;

private:
    explicit ResultFolder(std::filesystem::path claims)
        : path_{claims.parent_path()}, claims_{std::move(claims)} {}

    void publish(const std::filesystem::path& file, std::string_view bytes) const;

    std::filesystem::path path_;
    std::filesystem::path claims_;
};

} // namespace vtime

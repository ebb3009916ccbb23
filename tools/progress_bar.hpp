// One line on standard error that is redrawn, if that is a terminal.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

namespace vtime {

class ProgressBar {
public:
    ProgressBar() = default;
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() { static_cast<void>(std::fputs(shown_.empty() ? "" : "\r\033[K", stderr)); }

    [[nodiscard]] bool on_terminal() const { return on_terminal_; }

    // `part` is from 0 to 1.
    static std::string line(double part, std::string_view stage) {
        constexpr std::size_t width = 40;
        const auto percent = static_cast<std::size_t>(100 * std::clamp(part, 0.0, 1.0) + 1e-9);
        return fmt::format("[{:<{}}] {:>3}% {}", std::string(percent * width / 100, '#'), width,
                           percent, stage);
    }

    void show(double part, std::string_view stage) {
        if (on_terminal_ && line(part, stage) != shown_) {
            shown_ = line(part, stage);
            fmt::print(stderr, "\r\033[K{}", shown_);
        }
    }

private:
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    std::string shown_;
};

} // namespace vtime

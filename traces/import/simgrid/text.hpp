// From the text of a trace to numbers. Everything here throws InputError, with the file and line.
#pragma once

#include "support/file_descriptor.hpp"
#include "support/identifiers.hpp"
#include "traces/import/simgrid/actions.hpp"

#include <string>

namespace vtime::simgrid {

inline constexpr std::size_t most_ranks = std::size_t{1} << 22U;

// "run/rank3.txt, line 12"
std::string position_in(std::string_view file, std::uint64_t line);

// Reads a file of any size, or a pipe, a line at a time.
class ActionText {
public:
    // `named_by` starts the message if the file cannot be opened.
    void open(const std::string& path, std::string_view named_by = {});

    // Goes to the next line that holds more than blanks and a comment. False at the end.
    bool find_line();
    // The line that was found is then taken by one of these two.
    std::string_view take_text();
    Rank take_action(ActionLine& line);

    [[nodiscard]] bool starts_with_rank() const;
    [[nodiscard]] std::uint64_t line_number() const { return line_number_; }
    [[nodiscard]] std::string position() const { return position_in(path_, line_number_); }
    [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }
    [[nodiscard]] bool lacks_last_newline() const { return lacks_last_newline_; }
    // Whether the last action had a name that only the dialect of 2016 knows.
    [[nodiscard]] bool was_spelled_as_in_2016() const { return was_spelled_as_in_2016_; }

private:
    bool refill();
    std::string_view take_word();
    double take_number();
    double take_other_number();
    Action action_named(std::string_view name);
    [[noreturn]] void refuse_name(std::string_view name) const;
    [[noreturn]] void refuse(std::string_view reason) const;

    std::string path_;
    FileDescriptor file_;
    std::string buffer_;
    std::size_t filled_ = 0;
    const char* next_ = nullptr;
    const char* end_ = nullptr; // of the last whole line, so each scan meets a line end before it
    std::uint64_t line_number_ = 1;
    std::uint64_t bytes_read_ = 0;
    bool lacks_last_newline_ = false;
    bool was_spelled_as_in_2016_ = false;
};

} // namespace vtime::simgrid

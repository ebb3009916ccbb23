// One rank's exported lines, on their way to its file.
#pragma once

#include "timewarp/posts.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace vtime::simgrid {

// Holds no file open. Its lines are given without the rank and the newline.
class RankFile {
public:
    RankFile(std::filesystem::path path, Rank rank, std::size_t ranks);

    void add(std::string_view line);

    // A receive's line names its message, which is known only later. So it keeps its place.
    void keep_place(RequestId request);
    // Returns false if so much had followed that the place was given up. The line is then the last.
    bool fill_place(RequestId request, std::string_view line);
    void drop_place(RequestId request);

    [[nodiscard]] bool keeps_places() const { return !places_.empty(); }

    // Turns the last line, an isend or an irecv, into a send or a recv.
    void make_last_blocking();
    // Grows with each line and each place.
    [[nodiscard]] std::uint64_t lines() const { return lines_; }

    void close();

private:
    struct Place {
        RequestId request;
        std::size_t at;
    };

    void make_room();
    void write_until(std::size_t end);

    std::filesystem::path path_;
    std::string prefix_;
    std::size_t batch_bytes_;
    std::string text_;
    std::vector<Place> places_;
    std::uint64_t lines_ = 0;
    bool is_created_ = false;
};

} // namespace vtime::simgrid

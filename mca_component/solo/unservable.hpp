// What a program may use, and a log cannot serve.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace vtime::solo {

enum class Unservable : std::uint8_t { nothing, file, window };

// Each goes on from "the program uses".
inline constexpr auto unservable_texts = std::to_array<std::string_view>(
    {"nothing", "MPI-IO, where ranks meet in the file system",
     "a window, whose memory other ranks change without a message"});

// A logged run then drops its log, and goes on as an ordinary recording. A solo run throws.
void note_unservable(Unservable what);

} // namespace vtime::solo

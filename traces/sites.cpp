#include "traces/sites.hpp"

#include "support/seeded.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace vtime {
namespace {

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::uint64_t hashed(std::uint64_t hash, std::string_view text) {
    for (const char letter : text) {
        hash = scrambled(hash + static_cast<unsigned char>(letter));
    }
    return hash;
}

} // namespace

std::string Frame::label() const {
    if (line > 0) {
        return fmt::format("{}:{}", base_name(file), line);
    }
    const std::string_view name = function.empty() ? base_name(object) : function;
    return offset > 0 ? fmt::format("{}+{:#x}", name, offset) : std::string{name};
}

// Only from what a rank knows before the frames have names. JSON's readers keep 53 bits.
SiteId Site::id() const {
    std::uint64_t hash = hashed(0, call);
    for (const Frame& frame : frames) {
        hash = hashed(hash + frame.offset,
                      frame.object.empty() ? frame.label() : base_name(frame.object));
    }
    return id_at<SiteId>(hash >> 11U);
}

std::string Site::label() const {
    std::vector<std::string> labels(frames.size());
    std::ranges::transform(frames, labels.begin(), &Frame::label);
    return fmt::format("{}", fmt::join(labels, " < "));
}

bool Site::is_named(std::string_view name) const {
    return name == call || name == label() ||
           std::ranges::any_of(frames, [name](const Frame& frame) {
               return name == frame.label() || name == frame.function;
           });
}

std::string mpi_name_of(std::string_view stem) {
    return fmt::format("MPI_{}{}", static_cast<char>(std::toupper(stem.front())), stem.substr(1));
}

} // namespace vtime

#include "analysis/exports/simgrid/rank_file.hpp"

#include "analysis/exports/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace vtime::simgrid {

RankFile::RankFile(std::filesystem::path path, Rank rank, std::size_t ranks)
    : path_{std::move(path)}, prefix_{fmt::format("{} ", index_of(rank))},
      batch_bytes_{std::clamp<std::size_t>((std::size_t{32} << 20U) / ranks, 1024, 65536)} {}

void RankFile::add(std::string_view line) {
    make_room();
    text_.append(prefix_).append(line).push_back('\n');
}

void RankFile::keep_place(RequestId request) {
    make_room();
    places_.push_back({request, text_.size()});
}

bool RankFile::fill_place(RequestId request, std::string_view line) {
    auto place = std::ranges::find(places_, request, &Place::request);
    if (place == places_.end()) {
        add(line);
        return false;
    }
    const std::string whole = fmt::format("{}{}\n", prefix_, line);
    text_.insert(place->at, whole);
    for (place = places_.erase(place); place != places_.end(); ++place) {
        place->at += whole.size();
    }
    return true;
}

void RankFile::drop_place(RequestId request) {
    std::erase_if(places_, [request](const Place& place) { return place.request == request; });
}

void RankFile::make_last_blocking() {
    text_.erase(text_.rfind('i'), 1);
}

void RankFile::close() {
    places_.clear();
    write_until(text_.size());
}

void RankFile::make_room() {
    ++lines_;
    if (text_.size() < batch_bytes_) {
        return;
    }
    const std::size_t most_held = 16 * batch_bytes_;
    while (!places_.empty() && text_.size() - places_.front().at > most_held) {
        places_.erase(places_.begin());
    }
    if (const std::size_t ready = places_.empty() ? text_.size() : places_.front().at;
        ready >= batch_bytes_) {
        write_until(ready);
    }
}

void RankFile::write_until(std::size_t end) {
    exports::TextOutput file{path_, std::exchange(is_created_, true) ? "a" : "w"};
    file.print("{}", std::string_view{text_}.substr(0, end));
    file.close();
    text_.erase(0, end);
    for (Place& place : places_) {
        place.at -= end;
    }
}

} // namespace vtime::simgrid

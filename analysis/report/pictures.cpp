#include "analysis/report/pictures.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vtime {
namespace {

constexpr std::size_t most_raster_columns = 1U << 16U;

// Overhead and transfer are one.
constexpr std::size_t state_of(Activity activity) {
    return index_of(activity) - (activity >= Activity::transfer ? 1 : 0);
}

constexpr std::size_t first_waiting_state = state_of(Activity::late_sender);

} // namespace

ActivityRaster::ActivityRaster(RankRows rows, std::size_t most_cells)
    : rows_{rows}, columns_{2 * std::clamp<std::size_t>(most_cells / rows.count / 2, 1,
                                                        most_raster_columns / 2)},
      cells_(rows.count * columns_) {}

void ActivityRaster::Cell::note_wait(float length, WaitPlace waited_at) {
    if (length > longest_wait) {
        longest_wait = length;
        place = waited_at;
    }
}

void ActivityRaster::add(Rank rank, Activity activity, Instant start, Instant end,
                         WaitPlace place) {
    while (static_cast<std::size_t>(end.time_since_epoch() / slice_) >= columns_) {
        double_slices();
    }
    const std::size_t state = state_of(activity);
    const auto length = static_cast<float>((end - start).count());
    Cell* const row = &cells_[rows_.row_of(rank) * columns_];
    std::int64_t column = start.time_since_epoch() / slice_;
    for (; start < end; ++column) {
        const Instant stop = std::min(end, Instant{(column + 1) * slice_});
        row[column].picoseconds[state] += static_cast<double>((stop - start).count());
        if (state >= first_waiting_state) {
            row[column].note_wait(length, place);
        }
        start = stop;
    }
    columns_used_ = std::max(columns_used_, static_cast<std::size_t>(column));
}

void ActivityRaster::double_slices() {
    slice_ *= 2;
    for (std::size_t first = 0; first < cells_.size(); first += columns_) {
        for (std::size_t column = 1; column < columns_used_; ++column) {
            const Cell cell = std::exchange(cells_[first + column], {});
            Cell& joined = cells_[first + column / 2];
            for (std::size_t state = 0; state < cell.picoseconds.size(); ++state) {
                joined.picoseconds[state] += cell.picoseconds[state];
            }
            joined.note_wait(cell.longest_wait, cell.place);
        }
    }
    columns_used_ = (columns_used_ + 1) / 2;
}

std::string ActivityRaster::row_text(std::size_t row, Instant end) const {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    constexpr std::size_t full = digits.size() - 1;
    std::string text;
    const Cell* cell = &cells_[row * columns_];
    for (Instant start; start < end; start += slice_, ++cell) {
        const double whole = static_cast<double>(std::min(slice_, end - start).count()) *
                             static_cast<double>(rows_.ranks_in(row));
        double time = 0;
        std::size_t filled = 0;
        bool waits = false;
        for (std::size_t state = 0; state < cell->picoseconds.size() && filled < full; ++state) {
            time += cell->picoseconds[state];
            const auto reached = static_cast<std::size_t>(std::lround(full * time / whole));
            const std::size_t steps = std::min(reached, full) - filled;
            text += digits.at(steps);
            filled += steps;
            waits |= steps > 0 && state >= first_waiting_state;
        }
        if (waits) {
            const auto [partner, site] = cell->place;
            for (const std::size_t number :
                 {partner == any_source ? std::size_t{unknown_in_raster} : rows_.row_of(partner),
                  std::size_t{site}}) {
                text += {digits.at(number / digits.size()), digits.at(number % digits.size())};
            }
        }
    }
    return text;
}

void TrafficMatrix::add(Rank from, Rank to, ByteCount size, std::size_t times) {
    const std::size_t cell = rows.row_of(from) * rows.count + rows.row_of(to);
    bytes[cell] += times * size;
    messages[cell] += times;
}

PictureTaker::PictureTaker(Pictures& pictures)
    : pictures_{pictures}, sites_(pictures.matrix.rows.ranks, unknown_in_raster) {
    if (pictures.sites) {
        for (const auto& [id, site] : *pictures.sites) {
            site_numbers_.emplace(id,
                                  std::min<std::size_t>(site_numbers_.size(), unknown_in_raster));
        }
    }
}

void PictureTaker::read(Rank rank, Instant /*at*/, const Event& /*event*/,
                        std::optional<SiteId> site) {
    if (site) {
        const auto found = site_numbers_.find(*site);
        sites_[index_of(rank)] = found != site_numbers_.end() ? found->second : unknown_in_raster;
    }
}

void PictureTaker::posted(Rank rank, const Post& post) {
    Diagnoser::posted(rank, post);
    TrafficMatrix& matrix = pictures_.matrix;
    if (const auto* const send = std::get_if<post::Send>(&post.action)) {
        if (send->mode == post::SendMode::standard || send->mode == post::SendMode::synchronous) {
            matrix.add(rank, send->destination, send->bytes, weight_of(rank));
        }
    } else if (const auto* const access = std::get_if<post::Access>(&post.action)) {
        if (access->kind != AccessKind::read) {
            matrix.add(rank, access->target, access->written);
        }
        if (access->kind != AccessKind::write) {
            matrix.add(access->target, rank, access->read);
        }
    }
}

void PictureTaker::occupy(Rank rank, Activity activity, Instant start, Instant end, Rank partner) {
    Diagnoser::occupy(rank, activity, start, end, partner);
    pictures_.timeline.add(rank, activity, start, end, {partner, sites_[index_of(rank)]});
}

} // namespace vtime

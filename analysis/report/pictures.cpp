#include "analysis/report/pictures.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vtime {
namespace {

constexpr std::size_t most_raster_columns = 1U << 16U;

} // namespace

ActivityRaster::ActivityRaster(RankRows rows, std::size_t most_cells)
    : rows_{rows}, columns_{2 * std::clamp<std::size_t>(most_cells / rows.count / 2, 1,
                                                        most_raster_columns / 2)},
      cells_(rows.count * columns_) {}

void ActivityRaster::add(Rank rank, Activity activity, Instant start, Instant end) {
    while (static_cast<std::size_t>(end.time_since_epoch() / slice_) >= columns_) {
        double_slices();
    }
    if (activity != Activity::compute && activity != Activity::overhead &&
        activity != Activity::transfer) {
        return;
    }
    const auto part = activity == Activity::compute ? &Cell::compute : &Cell::communication;
    Cell* const row = &cells_[rows_.row_of(rank) * columns_];
    std::int64_t column = start.time_since_epoch() / slice_;
    for (; start < end; ++column) {
        const Instant stop = std::min(end, Instant{(column + 1) * slice_});
        row[column].*part += static_cast<double>((stop - start).count());
        start = stop;
    }
    columns_used_ = std::max(columns_used_, static_cast<std::size_t>(column));
}

void ActivityRaster::double_slices() {
    slice_ *= 2;
    for (std::size_t first = 0; first < cells_.size(); first += columns_) {
        for (std::size_t column = 1; column < columns_used_; ++column) {
            const Cell cell = std::exchange(cells_[first + column], {});
            cells_[first + column / 2].compute += cell.compute;
            cells_[first + column / 2].communication += cell.communication;
        }
    }
    columns_used_ = (columns_used_ + 1) / 2;
}

std::string ActivityRaster::row_text(std::size_t row, Instant end) const {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    const Cell* cell = &cells_[row * columns_];
    for (Instant start; start < end; start += slice_, ++cell) {
        const double whole = static_cast<double>(std::min(slice_, end - start).count()) *
                             static_cast<double>(rows_.ranks_in(row));
        const auto steps = [whole](double time) {
            return static_cast<std::size_t>(std::lround(63 * time / whole));
        };
        text += digits.at(steps(cell->compute));
        text += digits.at(steps(cell->compute + cell->communication) - steps(cell->compute));
    }
    return text;
}

void TrafficMatrix::add(Rank from, Rank to, ByteCount size, std::size_t times) {
    const std::size_t cell = rows.row_of(from) * rows.count + rows.row_of(to);
    bytes[cell] += times * size;
    messages[cell] += times;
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

void PictureTaker::occupy(Rank rank, Activity activity, Instant start, Instant end) {
    Diagnoser::occupy(rank, activity, start, end);
    pictures_.timeline.add(rank, activity, start, end);
}

} // namespace vtime

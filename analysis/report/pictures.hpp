// What the report draws of a replay, at a size that does not depend on the run.
#pragma once

#include "analysis/diagnosis/diagnoser.hpp"

namespace vtime {

// Neighbouring ranks share a row, if there are many.
struct RankRows {
    static constexpr std::size_t most = 256;

    explicit RankRows(std::size_t all_ranks)
        : ranks{all_ranks}, ranks_in_each{(ranks + most - 1) / most}, count{(ranks + ranks_in_each -
                                                                             1) /
                                                                            ranks_in_each} {}

    [[nodiscard]] std::size_t row_of(Rank rank) const { return index_of(rank) / ranks_in_each; }
    [[nodiscard]] std::size_t ranks_in(std::size_t row) const {
        return std::min(ranks_in_each, ranks - row * ranks_in_each);
    }

    std::size_t ranks;
    std::size_t ranks_in_each;
    std::size_t count;
};

// What two digits of ActivityRaster::row_text() stand for if they are not known.
inline constexpr std::uint16_t unknown_in_raster = 4095;

struct WaitPlace {
    Rank partner = any_source;
    std::uint16_t site = unknown_in_raster; // of the call that waits, among Pictures::sites
};

// How each row's time divides in each slice of the run. Slices double in length as the run goes on.
class ActivityRaster {
public:
    ActivityRaster(RankRows rows, std::size_t most_cells);

    void add(Rank rank, Activity activity, Instant start, Instant end, WaitPlace place = {});

    [[nodiscard]] Duration slice() const { return slice_; }
    // Base64 digits for each slice up to `end`. First the 63rds that each state takes, until they
    // fill the slice: compute, overhead or transfer, and each kind of waiting. What is left, the
    // ranks have finished. If any is waiting, two more give the row that the longest wait was for,
    // and two more its site.
    [[nodiscard]] std::string row_text(std::size_t row, Instant end) const;

private:
    struct Cell {
        std::array<double, activity_names.size() - 1> picoseconds{}; // by state
        float longest_wait = 0;
        WaitPlace place; // of that

        void note_wait(float length, WaitPlace waited_at);
    };

    void double_slices();

    RankRows rows_;
    std::size_t columns_;
    Duration slice_{1};
    std::vector<Cell> cells_;
    std::size_t columns_used_ = 0;

    friend auto fields_of(ActivityRaster& raster) {
        return std::tie(raster.slice_, raster.cells_, raster.columns_used_);
    }
};

// What each row has sent to each, row by row. A read counts for the rank that is read.
struct TrafficMatrix {
    explicit TrafficMatrix(RankRows of_ranks)
        : rows{of_ranks}, bytes(rows.count * rows.count), messages(bytes.size()) {}

    void add(Rank from, Rank to, ByteCount size, std::size_t times = 1);

    RankRows rows;
    std::vector<ByteCount> bytes;
    std::vector<std::uint64_t> messages;
};

struct Pictures {
    ActivityRaster timeline;
    TrafficMatrix matrix;
    std::shared_ptr<const Sites> sites{}; // of the trace
};

// For unpack(), into pictures of the same size.
inline auto fields_of(Pictures& pictures) {
    return std::tie(pictures.timeline, pictures.matrix.bytes, pictures.matrix.messages);
}

class PictureTaker final : public Diagnoser {
public:
    // `pictures` must outlive it.
    explicit PictureTaker(Pictures& pictures);

    [[nodiscard]] bool follows_reads() const override { return !site_numbers_.empty(); }
    void read(Rank rank, Instant at, const Event& event, std::optional<SiteId> site) override;
    void posted(Rank rank, const Post& post) override;

private:
    void occupy(Rank rank, Activity activity, Instant start, Instant end, Rank partner) override;

    Pictures& pictures_;
    std::map<SiteId, std::uint16_t> site_numbers_;
    std::vector<std::uint16_t> sites_; // of each rank's present call
};

} // namespace vtime

#include "traces/transform/extrapolation/extrapolation.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"
#include "traces/format/folder.hpp"
#include "traces/format/reader.hpp"
#include "traces/transform/extrapolation/copied_rank.hpp"
#include "traces/transform/extrapolation/tiled_sections.hpp"
#include "traces/transform/staged_trace.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <mutex>

namespace vtime::extrapolating {
namespace {

namespace fs = std::filesystem;

// In ascending size.
struct Recordings {
    std::vector<fs::path> folders;
    std::vector<std::unique_ptr<const Recording>> owned;
    std::vector<const Recording*> list;

    // Those of the largest, which few replays need.
    const Cuts& cuts() const {
        std::call_once(is_cut_, [this] { cuts_.emplace(*list.back()); });
        return *cuts_;
    }

private:
    mutable std::once_flag is_cut_;
    mutable std::optional<Cuts> cuts_;
};

std::string sizes_text(std::span<const Recording* const> recordings) {
    std::vector<std::size_t> sizes;
    for (const Recording* const each : recordings) {
        sizes.push_back(each->ranks.size());
    }
    const std::size_t last = sizes.back();
    sizes.pop_back();
    return fmt::format("{}{}{} ranks", fmt::join(sizes, ", "), sizes.empty() ? "" : " and ", last);
}

// Without a self-check, and from any of the recordings.
class TiledTrace : public Trace {
public:
    // `recordings` must outlive it.
    TiledTrace(std::span<const Recording* const> recordings, const Shape& shape)
        : largest_{*recordings.back()}, tiling_{largest_, shape}, scaling_{recordings, tiling_},
          info_{largest_.trace->info()} {
        info_.origin = "extrapolated";
        info_.sites.reset();
        info_.ranks = tiling_.grid().ranks();
        double bytes = 0;
        for (const RecordedRank& rank : largest_.ranks) {
            bytes += static_cast<double>(rank.script.events.view().size());
        }
        info_.bytes = std::llround(bytes * tiling_.grid().ranks() / largest_.grid.ranks());
    }

    [[nodiscard]] const TraceInfo& info() const override { return info_; }
    [[nodiscard]] std::unique_ptr<RankReader> read(Rank rank) const override {
        return read_copy(largest_, tiling_, scaling_, rank);
    }

protected:
    const Recording& largest_;
    Tiling tiling_;
    Scaling scaling_;
    TraceInfo info_;
};

class ExtrapolatedTrace final : public TiledTrace {
public:
    ExtrapolatedTrace(std::shared_ptr<const Recordings> recordings, const Shape& shape,
                      const fs::path& folder = {})
        : TiledTrace{recordings->list, shape}, recordings_{std::move(recordings)} {
        for (const Recording* const each : recordings_->list) {
            std::ranges::copy(each->trace->info().files, std::back_inserter(info_.files));
        }
        if (!folder.empty()) {
            info_.files.push_back(format::manifest_in(folder));
        }
        prepare_check();
        info_.caveats.insert(info_.caveats.begin(), description());
        if (largest_.gaps.drawn_share() > 0 && info_.runs.size() < 2 &&
            info_.compute != ComputeModel::off && grows()) {
            info_.caveats.emplace_back("The bursts were measured once, so their spread includes "
                                       "the host's noise, and more "
                                       "ranks magnify it. Record with --repeat 3 --solo.");
        }
        if (largest_.traffic.splits_by_node) {
            info_.caveats.emplace_back(
                "The groups of MPI_Comm_split_type have grown with the grid, "
                "though on a real machine they keep a node's size.");
        }
    }

    [[nodiscard]] std::unique_ptr<Trace> with_ranks(std::size_t ranks) const override;
    [[nodiscard]] std::vector<std::size_t> smaller_sizes() const override;
    [[nodiscard]] const SelfCheck* self_check() const override { return &check_; }
    [[nodiscard]] std::unique_ptr<Sections> sections() const override {
        return std::make_unique<TiledSections>(largest_, recordings_->cuts(), tiling_, scaling_,
                                               info_);
    }

    [[nodiscard]] const Recordings& recordings() const { return *recordings_; }
    [[nodiscard]] const Shape& shape() const { return tiling_.grid().shape; }

private:
    [[nodiscard]] bool grows() const { return shape() != largest_.grid.shape; }

    // If the smaller recordings do not extend to the largest, that is predicted from itself, which
    // tests only the collectives that are made anew.
    void prepare_check() {
        const std::span all{recordings_->list};
        std::span used = all.first(all.size() - 1);
        try {
            if (!used.empty() && grows()) {
                check_.predicted = std::make_unique<TiledTrace>(used, largest_.grid.shape);
            }
        } catch (const InputError& error) {
            unchecked_because_ =
                fmt::format("the recording on {} does not extend to the largest: {}",
                            sizes_text(used.last(1)), error.what());
        }
        check_.recorded = largest_.trace.get();
        if (!check_.predicted) {
            check_.predicted = std::make_unique<TiledTrace>(all.last(1), largest_.grid.shape);
            return;
        }
        check_.sources = sizes_text(used);
        check_.steps = steps_beyond(used.back()->grid, largest_.grid, tiling_.grid());
    }

    [[nodiscard]] std::string description() const {
        const std::span all{recordings_->list};
        std::string text = fmt::format(
            "Extrapolated from {} to {}, taking the program's grid of {} to become {}.",
            sizes_text(all), info_.ranks, shape_text(largest_.grid.shape), shape_text(shape()));
        if (all.size() == 1) {
            return text + " With one recording, vtime assumes weak scaling: each rank keeps its "
                          "work and its data, and makes the same calls. A second size would "
                          "check that.";
        }
        const std::optional<double> messages = scaling_.message_growth();
        const bool is_weak = scaling_.compute_growth() == 1 && messages.value_or(1) == 1;
        if (is_weak) {
            text += " A rank keeps its work, as it does between the recordings.";
        } else {
            text += fmt::format(
                " A rank computes {:.3g} times as long as on {}{}.", scaling_.compute_growth(),
                sizes_text(all.last(1)),
                messages ? fmt::format(", and its messages are {:.3g} times as large", *messages)
                         : "");
        }
        if (!unchecked_because_.empty()) {
            text += fmt::format(" That is not checked, since {}.", unchecked_because_);
        } else if (all.size() == 2 && !is_weak) {
            text += " With two recordings, the check has only one left and assumes weak scaling, "
                    "so a third size would narrow the range.";
        }
        return text;
    }

    std::shared_ptr<const Recordings> recordings_;
    SelfCheck check_;
    std::string unchecked_because_;
};

void check_ranks(const Recordings& recordings, std::size_t ranks) {
    const std::size_t recorded = recordings.list.back()->ranks.size();
    if (ranks < recorded || ranks > format::most_traced_ranks) {
        throw InputError{fmt::format("the number of ranks must be from the recorded {} to {}",
                                     recorded, format::most_traced_ranks)};
    }
}

std::unique_ptr<Trace> ExtrapolatedTrace::with_ranks(std::size_t ranks) const {
    check_ranks(*recordings_, ranks);
    return std::make_unique<ExtrapolatedTrace>(
        recordings_,
        ranks == info_.ranks ? shape() : likely_shape(recordings_->list, ranks, grows()));
}

// Each axis goes the same part of its way, in the logarithm.
std::vector<std::size_t> ExtrapolatedTrace::smaller_sizes() const {
    std::vector<std::size_t> sizes;
    for (const double part : {0.0, 0.25, 0.5, 0.75}) {
        Grid grid = largest_.grid;
        for (std::size_t axis = 0; axis < grid.shape.size(); ++axis) {
            grid.shape[axis] = static_cast<std::int32_t>(
                std::lround(std::pow(grid.shape[axis], 1 - part) * std::pow(shape()[axis], part)));
        }
        try {
            if (grid.ranks() < info_.ranks && (sizes.empty() || grid.ranks() > sizes.back())) {
                sizes.push_back(with_ranks(grid.ranks())->info().ranks);
            }
        } catch (const InputError&) {
            continue; // that size would break a pattern
        }
    }
    return sizes;
}

// Puts the folder's name before the cause.
auto about(const fs::path& folder, auto action) {
    try {
        return action();
    } catch (const InputError& error) {
        throw InputError{
            fmt::format("cannot extrapolate {}: {}", in_quotes(folder.string()), error.what())};
    }
}

std::unique_ptr<const Recording> read_recording(const fs::path& folder) {
    if (std::error_code absent; !fs::exists(format::manifest_in(folder), absent)) {
        throw InputError{"it is not the folder of a vtime trace"};
    }
    const format::Manifest manifest = format::read_manifest(folder);
    if (manifest.version == format::extrapolated_version) {
        throw InputError{"it is extrapolated already. Name the recordings, which are inside it"};
    }
    if (!manifest.finished) {
        throw InputError{"it is incomplete, since its job was killed or its disk was full"};
    }
    return std::make_unique<Recording>(format::open_folder(folder, {}));
}

void check_alike(const Recording& smaller, const Recording& larger) {
    if (smaller.ranks.size() == larger.ranks.size()) {
        throw InputError{"another recording has as many ranks. Join the two with vtime merge"};
    }
    if (smaller.trace->info().compute != larger.trace->info().compute) {
        throw InputError{"another recording has another compute model"};
    }
    if (smaller.grid.shape.size() != larger.grid.shape.size()) {
        throw InputError{fmt::format("its grid is {}, and that of a larger recording is {}. Each "
                                     "needs at least 2 ranks on every axis",
                                     shape_text(smaller.grid.shape),
                                     shape_text(larger.grid.shape))};
    }
}

std::shared_ptr<const Recordings> read_recordings(std::span<const fs::path> folders) {
    std::multimap<std::size_t, std::pair<fs::path, std::unique_ptr<const Recording>>> by_size;
    for (const fs::path& folder : folders) {
        auto recording = about(folder, [&folder] { return read_recording(folder); });
        const std::size_t size = recording->ranks.size();
        by_size.emplace(size, std::pair{folder, std::move(recording)});
    }
    const auto recordings = std::make_shared<Recordings>();
    for (auto& [size, each] : by_size) {
        if (!recordings->list.empty()) {
            about(recordings->folders.back(),
                  [&, &next = *each.second] { check_alike(*recordings->list.back(), next); });
        }
        recordings->folders.push_back(each.first);
        recordings->list.push_back(recordings->owned.emplace_back(std::move(each.second)).get());
    }
    return recordings;
}

std::unique_ptr<Trace> extend(const ExtrapolationPlan& plan, const fs::path& folder) {
    const Shape given = plan.grid.empty() ? Shape{} : parse_shape(plan.grid);
    const std::size_t ranks = given.empty() ? plan.ranks : Grid{given}.ranks();
    if (plan.ranks != 0 && plan.ranks != ranks) {
        throw InputError{fmt::format("the grid {} has {} ranks, and not {}", shape_text(given),
                                     ranks, plan.ranks)};
    }
    const std::shared_ptr<const Recordings> recordings = read_recordings(plan.recordings);
    return about(recordings->folders.back(), [&] {
        check_ranks(*recordings, ranks);
        return std::make_unique<ExtrapolatedTrace>(
            recordings, given.empty() ? likely_shape(recordings->list, ranks, false) : given,
            folder);
    });
}

} // namespace
} // namespace vtime::extrapolating

namespace vtime {

std::unique_ptr<Trace> extrapolate(const ExtrapolationPlan& plan) {
    return extrapolating::extend(plan, {});
}

std::unique_ptr<Trace> open_extrapolated(const std::filesystem::path& folder) {
    const format::Manifest manifest = format::read_manifest(folder);
    ExtrapolationPlan plan{{}, manifest.info.ranks, manifest.grid};
    for (const std::size_t ranks : manifest.recordings) {
        plan.recordings.push_back(format::recording_in(folder, ranks));
    }
    return extrapolating::extend(plan, folder);
}

void save_extrapolated(const Trace& trace, const std::filesystem::path& folder, bool overwrite) {
    namespace fs = std::filesystem;
    const auto& extrapolated = dynamic_cast<const extrapolating::ExtrapolatedTrace&>(trace);
    const extrapolating::Recordings& recordings = extrapolated.recordings();
    for (const fs::path& input : recordings.folders) {
        if (std::error_code absent; fs::equivalent(input, folder, absent)) {
            throw InputError{fmt::format("the output would overwrite the recording {}",
                                         in_quotes(input.string()))};
        }
    }
    const merging::StagedTrace staged{folder, overwrite};
    format::Manifest manifest{.job = format::new_job_number(),
                              .info = trace.info(),
                              .finished = true,
                              .version = format::extrapolated_version,
                              .grid = extrapolating::shape_text(extrapolated.shape())};
    for (std::size_t index = 0; index < recordings.list.size(); ++index) {
        const fs::path copy = format::recording_in(
            staged.draft(), manifest.recordings.emplace_back(recordings.list[index]->ranks.size()));
        fs::create_directory(copy);
        for (const fs::path& name : format::trace_files_in(recordings.folders[index])) {
            fs::copy_file(recordings.folders[index] / name, copy / name);
        }
    }
    format::write_manifest(staged.draft(), manifest);
    staged.publish();
}

} // namespace vtime

// The MPI program that "vtime calibrate" starts. Rank 0 leads, and hands the others their scripts.
#include "calibration/fit.hpp"
#include "calibration/node_probe.hpp"
#include "calibration/probe_output.hpp"

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <utility>

namespace vtime::calibration {
namespace {

enum Tag : int { trial_tag, script_tag, unused_tag };
constexpr int nobody = -1;
using Cast = std::array<int, role_count>; // the rank that has each role

class Performer {
public:
    explicit Performer(const Cast& cast) : cast_{cast} {}

    // Before the clock runs, so that no page is touched for the first time.
    void prepare(const Script& script) {
        ByteCount pending = 0;
        ByteCount most = 1;
        for (const Step& step : script) {
            most = std::max(most, pending + step.bytes);
            pending += step.kind == Step::Kind::start_receive ? step.bytes : 0;
            pending = step.kind == Step::Kind::wait_all ? 0 : pending;
        }
        out_.resize(std::max(out_.size(), most), 1);
        in_.resize(out_.size(), 1);
    }

    Readings perform(const Script& script) {
        for (const Step& step : script) {
            take(step);
        }
        return std::exchange(readings_, {});
    }

private:
    static void probe_in_vain() {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, unused_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }

    void take(const Step& step) {
        using enum Step::Kind;
        const int other = cast_.at(index_of(step.other));
        const auto bytes = static_cast<int>(step.bytes);
        char* const place = in_.data() + in_use_;
        switch (step.kind) {
        case send:
            MPI_Send(out_.data(), bytes, MPI_BYTE, other, trial_tag, MPI_COMM_WORLD);
            return;
        case receive:
            MPI_Recv(place, bytes, MPI_BYTE, other, trial_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return;
        case start_send:
            MPI_Isend(out_.data(), bytes, MPI_BYTE, other, trial_tag, MPI_COMM_WORLD,
                      &requests_.emplace_back());
            return;
        case start_receive:
            MPI_Irecv(place, bytes, MPI_BYTE, other, trial_tag, MPI_COMM_WORLD,
                      &requests_.emplace_back());
            in_use_ += step.bytes;
            return;
        case wait_all:
            MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
            in_use_ = 0;
            return requests_.clear();
        case compute:
        case poll:
            for (const double end = MPI_Wtime() + to_seconds(step.span); MPI_Wtime() < end;) {
                if (step.kind == poll) {
                    probe_in_vain();
                }
            }
            return;
        case probe:
            return probe_in_vain();
        case start_clock:
            started_ = MPI_Wtime();
            return;
        case stop_clock:
            clock_ += MPI_Wtime() - started_;
            return;
        case end_round:
            return readings_.push_back(from_seconds(std::exchange(clock_, 0)));
        }
    }

    Cast cast_;
    std::vector<char> out_;
    std::vector<char> in_;
    ByteCount in_use_ = 0;
    std::vector<MPI_Request> requests_;
    double started_ = 0;
    double clock_ = 0;
    Readings readings_;
};

void print_marked(std::string_view mark, const std::string& text) {
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) {
        fmt::print("{}{}\n", mark, line);
    }
    static_cast<void>(std::fflush(stdout));
}

class Leader final : public Testbed {
public:
    Leader(const Cast& cast, Layout layout) : cast_{cast}, layout_{layout}, performer_{cast} {}

    [[nodiscard]] Layout layout() const override { return layout_; }

    Readings run(const Scripts& scripts) override {
        for (std::size_t role = 1; role < role_count; ++role) {
            if (!scripts.at(role).empty()) {
                hand_out(scripts.at(role), id_at<Role>(role));
            }
        }
        performer_.prepare(scripts.front());
        return performer_.perform(scripts.front());
    }

    void dismiss(Role role) override { hand_out({}, role); }

    void show_progress(int percent, std::string_view stage) override {
        print_marked(progress_mark, fmt::format("{} {}", percent, stage));
    }

private:
    void hand_out(const Script& script, Role role) {
        const int rank = cast_.at(index_of(role));
        MPI_Send(script.data(), static_cast<int>(script.size() * sizeof(Step)), MPI_BYTE, rank,
                 script_tag, MPI_COMM_WORLD);
        MPI_Recv(nullptr, 0, MPI_BYTE, rank, script_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }

    Cast cast_;
    Layout layout_;
    Performer performer_;
};

void follow(const Cast& cast) {
    Performer performer{cast};
    for (Script script(1); !script.empty();) {
        MPI_Status status{};
        int bytes = 0;
        MPI_Probe(0, script_tag, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        script.resize(static_cast<std::size_t>(bytes) / sizeof(Step));
        MPI_Recv(script.data(), bytes, MPI_BYTE, 0, script_tag, MPI_COMM_WORLD, &status);
        performer.prepare(script);
        MPI_Send(nullptr, 0, MPI_BYTE, 0, script_tag, MPI_COMM_WORLD);
        performer.perform(script);
    }
}

// For each rank, the lowest rank on its node.
std::vector<int> nodes_of_ranks(int rank, int ranks) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&rank, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    std::vector<int> nodes(static_cast<std::size_t>(ranks));
    MPI_Allgather(&rank, 1, MPI_INT, nodes.data(), 1, MPI_INT, MPI_COMM_WORLD);
    return nodes;
}

std::vector<Curve> measure_node(bool takes_part) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, takes_part ? 0 : MPI_UNDEFINED, 0, &node);
    if (!takes_part) {
        return {};
    }
    std::vector<Curve> curves = NodeProbe{node}.measure();
    MPI_Comm_free(&node);
    return curves;
}

void calibrate(int rank, int ranks) {
    if (ranks < 2) {
        throw InputError{
            "calibration needs two ranks or more, best on three hosts: -np 3 --map-by node"};
    }
    const std::vector<int> nodes = nodes_of_ranks(rank, ranks);
    Testbed::Layout layout;
    Cast cast{0, 1, nobody, nobody};
    int neighbour = nobody;
    for (int other = 1; other < ranks; ++other) {
        if (nodes[other] == 0 && layout.ranks_on_node++ == 1) {
            neighbour = other;
        } else if (nodes[other] == other && layout.nodes++ <= index_of(Role::third)) {
            cast.at(layout.nodes - 1) = other;
        }
    }
    cast.back() = layout.has_neighbour() ? neighbour : nobody;
    const std::vector<Curve> node_curves =
        layout.has_neighbour() ? measure_node(nodes[rank] == 0) : std::vector<Curve>{};
    if (rank == 0) {
        Leader leader{cast, layout};
        const FittedPlatform fitted = fit_platform(leader, node_curves);
        const std::string report = fitted.report();
        print_marked(report_mark, report);
        print_marked(file_mark, fitted.file_text(report));
        print_marked(end_mark, "\n");
    } else if (std::find(cast.begin(), cast.end(), rank) != cast.end()) {
        follow(cast);
    }
    // The rest sleep in MPI_Finalize.
}

} // namespace
} // namespace vtime::calibration

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    try {
        vtime::calibration::calibrate(rank, ranks);
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "vtime: error: %s\n", error.what()));
        return EXIT_FAILURE;
    }
    MPI_Finalize();
}

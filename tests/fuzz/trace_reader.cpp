// A libFuzzer target: any bytes, as a trace of four ranks, give a time or an error.
//
// Checksums would stop nearly every change, so an input is a row of pieces that are put beneath
// them. A piece is a byte for its rank and kind, two for its length, and its content.
#include "platform_models/config/platform_file.hpp"
#include "replay/replay.hpp"
#include "support/output_file.hpp"
#include "support/text_file.hpp"
#include "traces/format/blocks.hpp"
#include "traces/format/folder.hpp"
#include "traces/import/open_trace.hpp"

#include <unistd.h>

#include <fstream>

namespace {

namespace fs = std::filesystem;
using namespace vtime;

constexpr std::size_t ranks = 4;

// The first three are the kinds of block.
enum class Piece : std::uint8_t { header, events, notes, manifest, raw_bytes };
constexpr std::size_t kinds_of_piece = index_of(Piece::raw_bytes) + 1;

void add_piece(std::string& input, std::size_t rank, Piece kind, std::string_view content) {
    input += {static_cast<char>(rank + ranks * index_of(kind)), static_cast<char>(content.size()),
              static_cast<char>(content.size() >> 8U)};
    input += content;
}

std::string input_for(const fs::path& trace) {
    std::string input;
    add_piece(input, 0, Piece::manifest, read_text_file(format::manifest_in(trace), "manifest"));
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        const format::BlockFile file{format::rank_file_in(trace, id_at<Rank>(rank))};
        std::string content;
        for (auto block = file.block_at(0); block; block = file.block_at(block->end())) {
            file.read(*block, content);
            add_piece(input, rank, id_at<Piece>(index_of(block->kind)), content);
        }
    }
    return input;
}

void write_trace(std::span<const std::uint8_t> input, const fs::path& folder) {
    fs::remove_all(folder);
    fs::create_directory(folder);
    std::vector<format::BlockWriter> files;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
        files.emplace_back(format::rank_file_in(folder, id_at<Rank>(rank)));
    }
    while (input.size() >= 3) {
        const std::size_t rank = input[0] % ranks;
        const auto kind = id_at<Piece>(input[0] / ranks % kinds_of_piece);
        const std::size_t size = std::min<std::size_t>(input[1] | input[2] << 8U, input.size() - 3);
        const std::string_view content{reinterpret_cast<const char*>(input.data()) + 3, size};
        input = input.subspan(3 + size);
        if (kind == Piece::manifest) {
            write_file(format::manifest_in(folder), content, "manifest");
        } else if (kind == Piece::raw_bytes) {
            std::ofstream{format::rank_file_in(folder, id_at<Rank>(rank)), std::ios::app}
                << content;
        } else {
            files[rank].write(id_at<format::BlockKind>(index_of(kind)), content);
        }
    }
}

} // namespace

// Each trace in the folder "seeds" starts an input in the folder "corpus".
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    std::error_code absent;
    for (const fs::directory_entry& seed : fs::directory_iterator{"seeds", absent}) {
        write_file("corpus" / seed.path().filename(), input_for(seed), "seed");
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    // Dear polls and turns make short replays.
    static const std::string slow = "mpi.poll_overhead=1ms,network.latency=1ms";
    static const std::array platforms{
        load_platform("default", slow),
        load_platform("ethernet-10g", slow + ",node.ranks=2,node.latency=1ms")};
    const fs::path folder = "trace-" + std::to_string(getpid());
    write_trace({data, size}, folder);
    try {
        const std::unique_ptr<Trace> trace = open_trace(folder, {.partial = size % 3 == 0});
        replay(*trace, {platforms.at(size % 2), "", trace->info().compute});
    } catch (const std::runtime_error&) {
        return 0; // a refusal; a std::logic_error is a fault of ours
    }
    return 0;
}

#include "analysis/exports/spool.hpp"

#include <gtest/gtest.h>

#include <random>

namespace vtime::exports {
namespace {

struct NumberedRecord {
    std::uint32_t value;
    std::uint32_t number;

    [[nodiscard]] std::uint32_t key() const { return value; }
    bool operator==(const NumberedRecord&) const = default;
};

// With runs that end inside a block, at its end, and with nothing left over.
TEST(ExportSpool, SortsAsAStableSortInMemoryDoes) {
    for (const std::size_t run_records : {1, 700, 1024, 5000, 6000}) {
        Spool<NumberedRecord> spool{testing::TempDir(), run_records};
        std::vector<NumberedRecord> expected;
        std::mt19937 random{1};
        for (std::uint32_t number = 0; number < 5000; ++number) {
            expected.push_back({static_cast<std::uint32_t>(random() % 50), number});
            spool.add(expected.back());
        }
        std::ranges::stable_sort(expected, {}, &NumberedRecord::value);
        std::vector<NumberedRecord> sorted;
        spool.drain([&](const NumberedRecord& record) { sorted.push_back(record); }, [](double) {});
        EXPECT_EQ(sorted, expected) << run_records;
    }
}

} // namespace
} // namespace vtime::exports

#include "launch/diagnostics.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>

namespace vtime {
namespace {

[[noreturn]] void end_job_without_memory() {
    const rlimit least{1, 1};
    setrlimit(RLIMIT_DATA, &least);
    // Freed blocks of each size are kept apart.
    for (std::size_t bytes = 2048; bytes > 0; bytes -= 8) {
        for (void* volatile block = &bytes; block != nullptr;) {
            block = ::operator new(bytes, std::nothrow); // NOLINT(*NewDeleteLeaks)
        }
    }
    end_job(std::bad_alloc{});
}

TEST(DiagnosticsDeathTest, AShortageOfMemoryIsToldWithoutAny) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer ends a process that is refused memory";
#endif
    EXPECT_EXIT(end_job_without_memory(), testing::ExitedWithCode(EXIT_FAILURE),
                "vtime: error: a rank is out of memory");
}

} // namespace
} // namespace vtime

// What the plugin says on standard error. Safe from any thread.
#pragma once

#include <atomic>
#include <exception>
#include <string_view>

namespace vtime {

// In one write, so that other ranks' output does not cut into it.
void print_diagnostic(std::string_view text);

void warn(std::string_view message);

// Prints the cause and exits, which makes mpirun end the other ranks.
[[noreturn]] void end_job(std::string_view cause, std::string_view advice = {});
[[noreturn]] void end_job(const std::exception& error);

// For a fault that every rank may meet before they share memory: all but rank 0 first wait to be
// ended by it, so that the cause is told once.
[[noreturn]] void end_job_at_start(bool is_rank_zero, std::string_view cause);

// From now on only the first caller of end_job, among all who share `flag`, prints.
void share_failure_flag(std::atomic<bool>* flag);

// Because `host` has not been heard from.
[[noreturn]] void end_job_after_silence(std::string_view host, int seconds, bool was_ever_heard);

} // namespace vtime

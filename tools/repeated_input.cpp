#include "tools/repeated_input.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

namespace vtime {

RepeatedInput::RepeatedInput(std::filesystem::path copy) : copy_{std::move(copy)} {
    struct stat input {};
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode)) {
        start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
    }
    is_stream_ = S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode);
}

void RepeatedInput::stop_copying() {
    if (const std::optional<pid_t> tee = std::exchange(tee_, std::nullopt)) {
        kill(*tee, SIGKILL);
        waitpid(*tee, nullptr, 0);
    }
}

int RepeatedInput::for_next_run() {
    const bool is_first = std::exchange(is_first_run_, false);
    if (start_) {
        check_errno(lseek(STDIN_FILENO, *start_, SEEK_SET) >= 0, "cannot rewind standard input");
    }
    if (start_ || (is_first && !is_stream_)) {
        return STDIN_FILENO;
    }
    if (is_first) {
        Pipe pipe;
        tee_ = start_program({"tee", copy_}, {{STDOUT_FILENO, pipe.writing.get()}});
        input_ = std::move(pipe.reading);
    } else {
        stop_copying();
        input_ =
            FileDescriptor{open(is_stream_ ? copy_.c_str() : "/dev/null", O_RDONLY | O_CLOEXEC)};
        check_errno(input_.is_open(), "cannot read standard input again");
    }
    return input_.get();
}

} // namespace vtime

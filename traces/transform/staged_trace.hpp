// A trace that appears whole or not at all.
#pragma once

#include <filesystem>

namespace vtime::merging {

class StagedTrace {
public:
    // Throws as format::check_new_trace() does, or std::system_error.
    StagedTrace(std::filesystem::path folder, bool overwrite);
    StagedTrace(const StagedTrace&) = delete;
    StagedTrace& operator=(const StagedTrace&) = delete;
    ~StagedTrace();

    // Where to write. It is inside the folder, and so on the same file system.
    [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }
    // Replaces the files of an old trace, and no others.
    void publish() const;

private:
    std::filesystem::path folder_;
    bool overwrite_;
    bool is_folder_new_ = false;
    std::filesystem::path draft_;
};

} // namespace vtime::merging

#include "traces/transform/staged_trace.hpp"

#include "support/file_descriptor.hpp"
#include "traces/format/folder.hpp"

#include <cstdlib>

namespace vtime::merging {

namespace fs = std::filesystem;

StagedTrace::StagedTrace(fs::path folder, bool overwrite)
    : folder_{std::move(folder)}, overwrite_{overwrite} {
    format::check_new_trace(folder_, overwrite_);
    is_folder_new_ = fs::create_directories(folder_);
    std::string draft = folder_ / "unfinished-merge-XXXXXX";
    check_errno(mkdtemp(draft.data()) != nullptr, "cannot write the new trace");
    draft_ = draft;
}

StagedTrace::~StagedTrace() {
    std::error_code ignored;
    fs::remove_all(draft_, ignored);
    if (is_folder_new_) {
        fs::remove(folder_, ignored); // only if it is empty
    }
}

void StagedTrace::publish() const {
    // Again, since a merge may take hours.
    format::check_new_trace(folder_, overwrite_);
    format::remove_trace(folder_);
    for (const fs::path& name : format::trace_files_in(draft_)) {
        fs::create_directories(folder_ / name.parent_path() / ".");
        fs::rename(draft_ / name, folder_ / name);
    }
}

} // namespace vtime::merging

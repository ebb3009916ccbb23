#include "traces/transform/staged_trace.hpp"

#include "support/file_descriptor.hpp"
#include "traces/format/folder.hpp"

#include <cstdlib>

namespace vtime::merging {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> trace_files_in(const fs::path& folder) {
    std::vector<fs::path> names;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
        if (format::belongs_to_trace(entry.path().filename())) {
            names.push_back(entry.path().filename());
        }
    }
    return names;
}

} // namespace

StagedTrace::StagedTrace(fs::path folder, bool overwrite)
    : folder_{std::move(folder)}, overwrite_{overwrite} {
    format::check_new_trace(folder_, overwrite_);
    is_folder_new_ = fs::create_directories(folder_);
    std::string draft = folder_ / "unfinished-merge-XXXXXX";
    check_errno(mkdtemp(draft.data()) != nullptr, "cannot write the merged trace");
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
    for (const fs::path& name : trace_files_in(folder_)) {
        fs::remove(folder_ / name);
    }
    for (const fs::path& name : trace_files_in(draft_)) {
        fs::rename(draft_ / name, folder_ / name);
    }
}

} // namespace vtime::merging

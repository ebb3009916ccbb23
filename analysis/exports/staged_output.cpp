#include "analysis/exports/staged_output.hpp"

#include "support/file_descriptor.hpp"
#include "support/input_error.hpp"

#include <cstdlib>
#include <system_error>

namespace vtime::exports {
namespace {

namespace fs = std::filesystem;

fs::path with_suffix(fs::path path, const std::string& suffix) {
    return path += suffix;
}

// Also under another name, through links.
bool is_within(const fs::path& inner, const fs::path& outer) {
    std::error_code absent;
    fs::path step = fs::canonical(inner, absent);
    while (!fs::equivalent(step, outer, absent) && step.has_relative_path()) {
        step = step.parent_path();
    }
    return fs::equivalent(step, outer, absent);
}

} // namespace

StagedOutput::StagedOutput(const fs::path& output, std::vector<OutputPart> parts, Rules rules)
    : output_{fs::weakly_canonical(fs::absolute(output))}, parts_{std::move(parts)},
      rules_{std::move(rules)} {
    if (!output_.has_filename()) {
        output_ = output_.parent_path();
    }
    for (const OutputPart& part : parts_) {
        check_place(part);
    }
    std::string stage = output_.parent_path() / "unfinished-export-XXXXXX";
    check_errno(mkdtemp(stage.data()) != nullptr);
    stage_ = stage;
}

StagedOutput::~StagedOutput() {
    std::error_code ignored;
    fs::remove_all(stage_, ignored);
}

void StagedOutput::publish() const {
    // Again, since an export may take hours.
    for (const OutputPart& part : parts_) {
        check_place(part);
    }
    for (const OutputPart& part : parts_) {
        const fs::path place = with_suffix(output_, part.suffix);
        if (fs::is_directory(place)) {
            fs::rename(place, with_suffix(draft(), part.suffix + ".old"));
        }
        fs::rename(with_suffix(draft(), part.suffix), place);
    }
}

void StagedOutput::check_place(const OutputPart& part) const {
    const fs::path place = with_suffix(output_, part.suffix);
    const auto refuse = [&](const std::string& cause) {
        throw InputError{place.string() + " " + cause};
    };
    if (!fs::exists(fs::symlink_status(place))) {
        return;
    }
    for (const std::string& input : rules_.inputs) {
        if (is_within(input, place)) {
            refuse("is or holds an input of this export, and is never overwritten");
        }
    }
    if (part.could_hold == nullptr && !fs::is_regular_file(place)) {
        refuse("is not a regular file");
    }
    if (part.could_hold != nullptr) {
        if (!fs::is_directory(place)) {
            refuse("is not a folder");
        }
        if (fs::is_empty(place)) {
            return;
        }
        for (const fs::directory_entry& entry : fs::directory_iterator{place}) {
            if (const std::string name = entry.path().filename(); !part.could_hold(name)) {
                refuse("holds " + name + ", which is no part of an export. Name a new folder");
            }
        }
    }
    if (!rules_.overwrite) {
        refuse("exists. To replace it, add --overwrite");
    }
}

} // namespace vtime::exports

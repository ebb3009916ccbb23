// An output that appears whole or not at all.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace vtime::exports {

struct OutputPart {
    std::string suffix{}; // after the name that the user gave
    // Null for a file. For a folder, whether an export could have put this into it: no other
    // folder is ever replaced.
    bool (*could_hold)(const std::string& name) = nullptr;
};

// The parts are written in a folder beside their places, and then renamed.
class StagedOutput {
public:
    struct Rules {
        bool overwrite = false;
        std::vector<std::string> inputs{}; // neither replaced, nor a folder that holds one
    };

    // Throws InputError if something is in the way, and std::system_error if it cannot write.
    StagedOutput(const std::filesystem::path& output, std::vector<OutputPart> parts, Rules rules);
    StagedOutput(const StagedOutput&) = delete;
    StagedOutput& operator=(const StagedOutput&) = delete;
    ~StagedOutput();

    // Absolute, and without links.
    [[nodiscard]] const std::filesystem::path& place() const { return output_; }
    // Where to write, in place of the output. It has the same last name.
    [[nodiscard]] std::filesystem::path draft() const { return stage_ / output_.filename(); }
    // In the order of the parts. Throws like the constructor.
    void publish() const;

private:
    void check_place(const OutputPart& part) const;

    std::filesystem::path output_;
    std::vector<OutputPart> parts_;
    Rules rules_;
    std::filesystem::path stage_;
};

} // namespace vtime::exports

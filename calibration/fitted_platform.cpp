#include "calibration/fitted_platform.hpp"

#include "calibration/simulation.hpp"
#include "platform_models/config/platform_file.hpp"
#include "platform_models/config/platform_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

namespace vtime::calibration {
namespace {

std::string section_of(const std::string& key) {
    return key.substr(0, key.rfind('.'));
}

// A quantity has a unit, and so is a string.
std::string as_toml(const std::string& value) {
    const bool is_bare = value == "true" || value == "false" ||
                         std::isdigit(static_cast<unsigned char>(value.back())) != 0;
    return is_bare ? value : '"' + value + '"';
}

} // namespace

Measurement::Measurement(Trial measured, Readings readings) : trial{std::move(measured)} {
    std::sort(readings.begin(), readings.end());
    const std::size_t quarter = (readings.size() - 1) / 4;
    const double median = to_seconds(readings.at((readings.size() - 1) / 2));
    seconds = median / trial.repeats;
    if (median > 0) {
        spread =
            to_seconds(readings[readings.size() - 1 - quarter] - readings[quarter]) / median / 2;
    }
}

FittedPlatform::FittedPlatform() {
    set("network.topology", "star", "of any number of nodes; assumed");
}

void FittedPlatform::set(const std::string& key, const std::string& value, std::string reason) {
    set_key(platform_, key, value);
    const auto entry = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& each) { return each.key == key; });
    if (entry == entries_.end()) {
        entries_.push_back({key, value, std::move(reason)});
    } else {
        entry->value = value;
    }
}

double FittedPlatform::model_seconds(const Trial& trial) const {
    Trial shorter = trial;
    shorter.rounds = std::min(trial.rounds, 3);
    Platform quiet = platform_;
    quiet.noise = {};
    return Measurement{shorter, simulate(shorter.scripts(), quiet)}.seconds;
}

std::string FittedPlatform::report() const {
    constexpr std::string_view row = "{:<44} {:>10} {:>10} {:>7}\n";
    std::string text = fmt::format(row, "Trial", "Measured", "Model", "Error");
    std::vector<double> errors;
    for (const Measurement& check : checks_) {
        const double model = model_seconds(check.trial);
        const double error = 100 * (model / check.seconds - 1);
        errors.push_back(std::abs(error));
        text += fmt::format(row, check.trial.name, format_seconds(check.seconds),
                            format_seconds(model), fmt::format("{:+.1f}%", error));
    }
    std::sort(errors.begin(), errors.end());
    text += fmt::format("Fit: median error {:.1f}%, worst {:.1f}%.\n", errors.at(errors.size() / 2),
                        errors.back());
    if (errors.at(errors.size() / 2) > 10) {
        text += "That is a poor fit, so trust this platform only roughly. If the hosts were busy, "
                "calibrate again.\n";
    }
    for (const std::string& remark : remarks_) {
        text += remark + '\n';
    }
    return text;
}

std::string FittedPlatform::file_text(const std::string& report) const {
    std::vector<Entry> entries = entries_;
    std::stable_sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
        const auto order = [](const Entry& entry) {
            return std::pair{entry.key.starts_with("mpi."), section_of(entry.key)};
        };
        return order(left) < order(right);
    });
    std::string text = "# Measured by vtime calibrate.\nversion = 1\n";
    std::string section;
    for (const Entry& entry : entries) {
        if (std::exchange(section, section_of(entry.key)) != section_of(entry.key)) {
            text += fmt::format("\n[{}]\n", section);
        }
        const std::string line =
            fmt::format("{} = {}", entry.key.substr(section.size() + 1), as_toml(entry.value));
        text +=
            entry.reason.empty() ? line + '\n' : fmt::format("{:<29} # {}\n", line, entry.reason);
    }
    return text + '\n' + as_comment(report);
}

} // namespace vtime::calibration

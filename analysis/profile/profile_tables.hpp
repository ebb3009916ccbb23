// Profiles for people and for programs. A text has at most `most_rows`, and says how many it lacks.
#pragma once

#include "analysis/profile/profile.hpp"

namespace vtime {

std::string profile_text(const Profile& profile, std::size_t most_rows);
std::string profile_csv(const Profile& profile);

// The rows of both side by side, the greatest change first.
std::string difference_text(const Profile& first, const Profile& second, std::size_t most_rows);
std::string difference_csv(const Profile& first, const Profile& second);

} // namespace vtime

// The keys of a platform, shared by files and overrides.
#pragma once

#include "platform_models/config/key.hpp"

#include <functional>

namespace vtime {

// Sets a dotted key from its written value. Throws InputError.
void set_key(Platform& platform, std::string_view key, std::string_view value);

// Every key that has a value, written so that set_key() reads it back.
std::vector<Setting> settings_of(const Platform& platform);

// Puts them back to their defaults, and drops their sources.
void remove_keys(Platform& platform, const std::function<bool(std::string_view)>& is_unwanted);

// "mpi.efficiency_at" for "mpi.efficiency_at.4MiB". Any other key stays as it is.
std::string_view table_of(std::string_view key);

// Where a key's value is from, which may be said for its whole table. Null if nothing says so.
const std::string* source_of(const Platform& platform, const std::string& key);

// For a key that has a new value: it is no longer assumed, nor in its range.
void forget_source(Platform& platform, std::string_view key);

// Throws InputError, with the nearest key, unless `key` is one.
void require_known_key(std::string_view key);

// Throws as require_known_key() does.
bool takes_list(std::string_view key);

// Whether some key starts with `name` and a dot.
bool is_section(std::string_view name);

// Applies "key=value,key=value", left to right. An earlier key that they leave without effect, such
// as network.radix after network.topology=star, is unset. Throws InputError.
void apply_overrides(Platform& platform, std::string_view overrides);

} // namespace vtime

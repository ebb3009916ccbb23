// Redirects calls of libc's functions, without LD_PRELOAD.
//
// Objects that are loaded already have their GOT slots rewritten. For those that come later, and
// for dlsym, the symbol's value is changed in libc's own table, where the dynamic linker looks.
#pragma once

#include <functional>
#include <span>
#include <string_view>

namespace vtime {

struct Rebinding {
    const char* symbol;
    void* replacement;
};

// Objects for which `is_spared` holds, given their path, keep the originals. Symbols that this libc
// lacks are skipped. Throws if memory cannot be made writable.
void rebind_libc_functions(std::span<const Rebinding> wanted,
                           const std::function<bool(std::string_view path)>& is_spared);

} // namespace vtime

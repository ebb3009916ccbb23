// Redirects calls of libc's functions, without LD_PRELOAD.
//
// Objects that are loaded already have their GOT slots rewritten. For those that come later, and
// for dlsym, the symbol's value is changed in libc's own table, where the dynamic linker looks.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace vtime {

struct Rebinding {
    const char* symbol;
    void* replacement;
};

template <class Function> Rebinding rebinding(const char* symbol, Function* replacement) {
    return {symbol, reinterpret_cast<void*>(replacement)};
}

// Whether the original of a function is libc's, or that of a sanitizer or tool which comes first.
enum class Interposers : bool { are_bypassed, are_kept };

// Objects for which `is_spared` holds, given their path, keep the originals. Symbols that this libc
// lacks are skipped. Throws if memory cannot be made writable.
void rebind_libc_functions(std::span<const Rebinding> wanted,
                           const std::function<bool(std::string_view path)>& is_spared,
                           Interposers interposers = Interposers::are_bypassed);

// The same for a library that dlopen has given, which is itself spared. Calls that go to another
// library's function of the same name are left alone.
void rebind_library_functions(void* library, std::span<const Rebinding> wanted,
                              const std::function<bool(std::string_view path)>& is_spared = {});

// As dlopen gives it.
void* library_of(void* function);
std::vector<const char*> exported_functions(void* library);

std::vector<std::string_view> loaded_paths();

// Open MPI, what it stands on, and vtime itself.
bool is_under_application(std::string_view path);

} // namespace vtime

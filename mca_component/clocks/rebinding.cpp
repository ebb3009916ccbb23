#include "mca_component/clocks/rebinding.hpp"

#include "support/file_descriptor.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

namespace vtime {
namespace {

using Address = ElfW(Addr);
using Symbol = ElfW(Sym);
using Relocation = ElfW(Rela);

template <class Pointee> Pointee* at(Address address) {
    return reinterpret_cast<Pointee*>(address); // NOLINT(performance-no-int-to-ptr)
}

class LoadedObject {
public:
    explicit LoadedObject(const dl_phdr_info& info)
        : path_{info.dlpi_name}, base_{info.dlpi_addr}, headers_{info.dlpi_phdr, info.dlpi_phnum} {}

    [[nodiscard]] std::string_view path() const { return path_; }
    [[nodiscard]] Address base() const { return base_; }

    // Calls `visit(name, slot)` for each pointer to a symbol. `is_call` is true for the PLT's.
    template <class Visitor> void for_each_slot(bool is_call, Visitor visit) const {
        const std::span relocations{table<const Relocation>(is_call ? DT_JMPREL : DT_RELA),
                                    dynamic(is_call ? DT_PLTRELSZ : DT_RELASZ) /
                                        sizeof(Relocation)};
        const auto* const symbols = table<const Symbol>(DT_SYMTAB);
        const auto* const names = table<const char>(DT_STRTAB);
        for (const Relocation& relocation : relocations) {
            if (const auto symbol = ELF64_R_SYM(relocation.r_info); symbol != 0) {
                visit(names + symbols[symbol].st_name, *at<void*>(base_ + relocation.r_offset));
            }
        }
    }

    [[nodiscard]] bool lists_exports() const { return dynamic(DT_GNU_HASH) != 0; }

    // Calls `visit(name, symbol)` for each symbol that the object exports.
    template <class Visitor> void for_each_export(Visitor visit) const {
        // The GNU hash table: four words, a filter, the buckets, then a word for each symbol.
        const auto* const words = table<const std::uint32_t>(DT_GNU_HASH);
        const std::span buckets{words + 4 + words[2] * sizeof(Address) / sizeof *words, words[0]};
        const std::uint32_t first = words[1];
        std::uint32_t last = *std::max_element(buckets.begin(), buckets.end());
        while ((buckets.data()[buckets.size() + last - first] & 1U) == 0) {
            ++last;
        }
        const auto* const names = table<const char>(DT_STRTAB);
        for (Symbol& symbol : std::span{table<Symbol>(DT_SYMTAB) + first, last + 1 - first}) {
            visit(names + symbol.st_name, symbol);
        }
    }

    template <class Value> void overwrite(Value& place, const Value& value) const {
        const auto page = static_cast<Address>(sysconf(_SC_PAGESIZE));
        const auto address = reinterpret_cast<Address>(&place);
        const int protection = protection_of(address, page);
        void* const start = at<void>(address - address % page);
        const std::size_t length = address % page + sizeof place;
        check_errno(mprotect(start, length, protection | PROT_WRITE) == 0,
                    "cannot redirect the application's clocks and threads (use clocks=mpi and "
                    "compute=off)");
        place = value;
        mprotect(start, length, protection);
    }

private:
    [[nodiscard]] Address dynamic(ElfW(Sxword) tag) const {
        for (const ElfW(Phdr) & header : headers_) {
            if (header.p_type != PT_DYNAMIC) {
                continue;
            }
            for (const auto* entry = at<const ElfW(Dyn)>(base_ + header.p_vaddr);
                 entry->d_tag != DT_NULL; ++entry) {
                if (entry->d_tag == tag) {
                    return entry->d_un.d_val;
                }
            }
        }
        return 0;
    }

    // The dynamic linker has made these addresses absolute, unless their section is read-only.
    template <class Entry> [[nodiscard]] Entry* table(ElfW(Sxword) tag) const {
        const Address address = dynamic(tag);
        return at<Entry>(address < base_ ? base_ + address : address);
    }

    [[nodiscard]] int protection_of(Address address, Address page) const {
        int protection = PROT_READ;
        for (const ElfW(Phdr) & header : headers_) {
            const Address start = base_ + header.p_vaddr;
            const Address end = start + header.p_memsz;
            if (header.p_type == PT_GNU_RELRO && address >= start - start % page &&
                address < end - end % page) {
                return PROT_READ;
            }
            if (header.p_type == PT_LOAD && address >= start && address < end) {
                protection |= ((header.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                              ((header.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
            }
        }
        return protection;
    }

    std::string_view path_;
    Address base_;
    std::span<const ElfW(Phdr)> headers_;
};

std::vector<LoadedObject> loaded_objects() {
    std::vector<LoadedObject> objects;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* list) {
            static_cast<std::vector<LoadedObject>*>(list)->emplace_back(*info);
            return 0;
        },
        &objects);
    return objects;
}

struct Resolved : Rebinding {
    void* original;
};

const Resolved* find(std::span<const Resolved> rebindings, const char* name) {
    const auto found = std::find_if(rebindings.begin(), rebindings.end(), [name](auto& each) {
        return each.symbol[0] == name[0] && std::strcmp(each.symbol, name) == 0;
    });
    return found != rebindings.end() ? &*found : nullptr;
}

enum class Slots : std::uint8_t { to_originals, all, resolved };

void rebind_slots(const LoadedObject& object, std::span<const Resolved> rebindings, Slots slots) {
    const bool spared = slots == Slots::to_originals;
    for (const bool is_call : {true, false}) {
        object.for_each_slot(is_call, [&](const char* name, void*& slot) {
            // A call's slot may not be resolved yet. A variable may have been given another value.
            const Resolved* const rebinding = find(rebindings, name);
            if (rebinding != nullptr &&
                ((is_call && slots == Slots::all) || spared || slot == rebinding->original)) {
                object.overwrite(slot, spared ? rebinding->original : rebinding->replacement);
            }
        });
    }
}

void rebind_exports(const LoadedObject& library, std::span<const Resolved> rebindings) {
    library.for_each_export([&](const char* name, Symbol& symbol) {
        const Resolved* const rebinding = find(rebindings, name);
        // An older version of a function may be another function.
        if (rebinding == nullptr ||
            (ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC &&
             at<void>(library.base() + symbol.st_value) != rebinding->original)) {
            return;
        }
        Symbol redirected = symbol;
        redirected.st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol.st_info), STT_FUNC);
        redirected.st_value = reinterpret_cast<Address>(rebinding->replacement) - library.base();
        library.overwrite(symbol, redirected);
    });
}

Address base_of(void* library) {
    link_map* map = nullptr;
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    return map->l_addr;
}

// Null if it is only the stub of an executable that has taken the function's address.
void* first_definition(const char* name) {
    void* const function = dlsym(RTLD_DEFAULT, name);
    Dl_info object{};
    void* symbol = nullptr;
    return dladdr1(function, &object, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
                   static_cast<const Symbol*>(symbol)->st_shndx != SHN_UNDEF
               ? function
               : nullptr;
}

std::vector<Resolved> resolve(void* library, std::span<const Rebinding> wanted,
                              Interposers interposers) {
    std::vector<Resolved> rebindings;
    for (const Rebinding& rebinding : wanted) {
        void* const first =
            interposers == Interposers::are_kept ? first_definition(rebinding.symbol) : nullptr;
        if (void* const original = first != nullptr ? first : dlsym(library, rebinding.symbol)) {
            rebindings.push_back({rebinding, original});
        }
    }
    return rebindings;
}

// Before 2.34, glibc kept timers and threads in libraries of their own.
std::vector<const char*> parts_of_libc() {
    if (strverscmp(gnu_get_libc_version(), "2.34") < 0) {
        return {LIBRT_SO, LIBPTHREAD_SO, LIBC_SO};
    }
    return {LIBC_SO};
}

} // namespace

void rebind_libc_functions(std::span<const Rebinding> wanted,
                           const std::function<bool(std::string_view path)>& is_spared,
                           Interposers interposers) {
    // Each finds those of the later ones too, so the first that is loaded has all.
    std::vector<std::pair<Address, std::vector<Resolved>>> libraries;
    for (const char* const name : parts_of_libc()) {
        if (void* const library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {
            libraries.emplace_back(base_of(library), resolve(library, wanted, interposers));
        }
    }
    const std::vector<Resolved>& rebindings = libraries.front().second;
    const std::vector<LoadedObject> objects = loaded_objects();
    // The spared first, so that none of them can resolve a call in the changed table.
    for (const LoadedObject& object : objects) {
        if (is_spared(object.path())) {
            rebind_slots(object, rebindings, Slots::to_originals);
        }
    }
    for (const LoadedObject& object : objects) {
        const auto part =
            std::ranges::find(libraries, object.base(), &decltype(libraries)::value_type::first);
        if (part != libraries.end()) {
            rebind_exports(object, part->second);
        } else if (!is_spared(object.path())) {
            rebind_slots(object, rebindings, Slots::all);
        }
    }
}

// A call that is not resolved yet will be found in the changed table.
void rebind_library_functions(void* library, std::span<const Rebinding> wanted,
                              const std::function<bool(std::string_view path)>& is_spared) {
    const std::vector<Resolved> rebindings = resolve(library, wanted, Interposers::are_bypassed);
    const std::vector<LoadedObject> objects = loaded_objects();
    const auto own = std::ranges::find(objects, base_of(library), &LoadedObject::base);
    if (own == objects.end() || !own->lists_exports()) {
        return;
    }
    rebind_slots(*own, rebindings, Slots::to_originals);
    rebind_exports(*own, rebindings);
    for (const LoadedObject& object : objects) {
        if (object.base() != own->base()) {
            const bool spared = is_spared && is_spared(object.path());
            rebind_slots(object, rebindings, spared ? Slots::to_originals : Slots::resolved);
        }
    }
}

void* library_of(void* function) {
    Dl_info object{};
    dladdr(function, &object);
    return dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

std::vector<const char*> exported_functions(void* library) {
    std::vector<const char*> names;
    for (const LoadedObject& object : loaded_objects()) {
        if (object.base() == base_of(library) && object.lists_exports()) {
            object.for_each_export([&names](const char* name, const Symbol& symbol) {
                if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
                    names.push_back(name);
                }
            });
        }
    }
    return names;
}

std::vector<std::string_view> loaded_paths() {
    std::vector<std::string_view> paths;
    for (const LoadedObject& object : loaded_objects()) {
        paths.push_back(object.path());
    }
    return paths;
}

bool is_under_application(std::string_view path) {
    constexpr auto prefixes = std::to_array<std::string_view>(
        {"libmpi.", "libopen-", "libmca_", "mca_", "pmix_mca_", "libpmix", "libevent", "libhwloc",
         "libucp.", "libucs.", "libuct", "libucm.", "libfabric", "libpsm", "libibverbs",
         "librdmacm", "libnl-", "linux-vdso"});
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [name](std::string_view prefix) { return name.starts_with(prefix); });
}

} // namespace vtime

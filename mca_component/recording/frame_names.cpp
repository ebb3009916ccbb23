// Gives frames their functions, files and lines.
#include "mca_component/recording/call_sites.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#ifdef VTIME_HAVE_LIBDW
#include <elfutils/libdwfl.h>
#endif

#include <memory>

namespace vtime {
namespace {

#ifdef VTIME_HAVE_LIBDW

// Without its parameters.
std::string readable_name(const char* symbol) {
    const std::unique_ptr<char, void (*)(void*)> demangled{
        abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free};
    std::string name =
        demangled && std::string_view{symbol}.starts_with("_Z") ? demangled.get() : symbol;
    constexpr std::string_view unnamed = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = name.find(unnamed)) != std::string::npos;) {
        name.erase(at, unnamed.size());
    }
    return name.substr(0, name.find('('));
}

// Clang writes no table of address ranges, so each unit is asked.
void name_frame(Dwfl_Module* module, Frame& frame) {
    if (const char* const symbol = dwfl_module_addrname(module, frame.offset)) {
        frame.function = readable_name(symbol);
    }
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
        Dwarf_Line* const line = dwarf_haspc(unit, frame.offset - bias) > 0
                                     ? dwarf_getsrc_die(unit, frame.offset - bias)
                                     : nullptr;
        if (const char* const file =
                line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr) {
            frame.file = file;
            dwarf_lineno(line, &frame.line);
            return;
        }
    }
}

void name_frames_in(const std::string& object, std::span<Frame* const> frames) {
    // The standard search would also ask servers on the network.
    Dwfl_Callbacks callbacks{};
    callbacks.find_debuginfo = dwfl_build_id_find_debuginfo;
    const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session{dwfl_begin(&callbacks), dwfl_end};
    Dwfl_Module* const module =
        dwfl_report_elf(session.get(), object.c_str(), object.c_str(), -1, 0, true);
    dwfl_report_end(session.get(), nullptr, nullptr);
    for (std::size_t place = 0; module != nullptr && place < frames.size(); ++place) {
        name_frame(module, *frames[place]);
    }
}

#else

void name_frames_in(const std::string& /*object*/, std::span<Frame* const> /*frames*/) {}

#endif

// Python's own functions, which are in the process if mpi4py is.
class Python {
public:
    struct Object;

    [[nodiscard]] bool is_running() const {
        return frame_line_ != nullptr && frame_back_ != nullptr && is_initialized_() != 0;
    }

    [[nodiscard]] std::vector<Frame> frames(std::size_t most) const {
        std::vector<Frame> frames;
        const int lock = take_lock_();
        Object* frame = current_frame_();
        for (retain_(frame); frame != nullptr && frames.size() < most;
             release_(std::exchange(frame, frame_back_(frame)))) {
            Object* const code = frame_code_(frame);
            frames.push_back({.function = text_of(code, "co_name"),
                              .file = text_of(code, "co_filename"),
                              .line = frame_line_(frame)});
            release_(code);
        }
        release_(frame);
        give_lock_(lock);
        return frames;
    }

private:
    template <class Function> static Function* find(const char* name) {
        return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
    }

    std::string text_of(Object* code, const char* name) const {
        Object* const value = attribute_(code, name);
        const char* const bytes = utf8_(value);
        std::string text = bytes != nullptr ? bytes : "";
        if (bytes == nullptr) {
            clear_error_(); // a file's name need not be UTF-8
        }
        release_(value);
        return text;
    }

    int (*is_initialized_)() = find<int()>("Py_IsInitialized");
    int (*take_lock_)() = find<int()>("PyGILState_Ensure");
    void (*give_lock_)(int) = find<void(int)>("PyGILState_Release");
    Object* (*current_frame_)() = find<Object*()>("PyEval_GetFrame");
    Object* (*frame_back_)(Object*) = find<Object*(Object*)>("PyFrame_GetBack");
    Object* (*frame_code_)(Object*) = find<Object*(Object*)>("PyFrame_GetCode");
    int (*frame_line_)(Object*) = find<int(Object*)>("PyFrame_GetLineNumber");
    Object* (*attribute_)(Object*, const char*) =
        find<Object*(Object*, const char*)>("PyObject_GetAttrString");
    const char* (*utf8_)(Object*) = find<const char*(Object*)>("PyUnicode_AsUTF8");
    void (*clear_error_)() = find<void()>("PyErr_Clear");
    void (*retain_)(Object*) = find<void(Object*)>("Py_IncRef");
    void (*release_)(Object*) = find<void(Object*)>("Py_DecRef");
};

} // namespace

void name_frames(Sites& sites) {
    std::map<std::string, std::vector<Frame*>> by_object;
    for (auto& [id, site] : sites) {
        for (Frame& frame : site.frames) {
            by_object[frame.object].push_back(&frame);
        }
    }
    by_object.erase("");
    for (const auto& [object, frames] : by_object) {
        name_frames_in(object, frames);
    }
}

std::vector<Frame> python_frames(std::size_t most) {
    static const Python python;
    return python.is_running() ? python.frames(most) : std::vector<Frame>{};
}

} // namespace vtime

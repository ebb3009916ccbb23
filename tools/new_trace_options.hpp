// What the subcommands that make one trace from others take.
#pragma once

#include <CLI/App.hpp>

namespace vtime {

inline void add_new_trace_options(CLI::App& command, std::string& output, bool& overwrite) {
    command.add_option("--output", output, "The folder to write the new trace to")
        ->required()
        ->check([](const std::string& name) { return name.empty() ? "it needs a name" : ""; })
        ->type_name("FOLDER");
    command.add_flag("--overwrite", overwrite, "Replace a trace that is there");
}

} // namespace vtime

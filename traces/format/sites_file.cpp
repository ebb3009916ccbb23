#include "support/input_error.hpp"
#include "traces/sites.hpp"

#include <nlohmann/json.hpp>

namespace vtime {

std::string sites_json(const Sites& sites) {
    std::string text = "[";
    for (const auto& [id, site] : sites) {
        nlohmann::ordered_json frames = nlohmann::ordered_json::array();
        for (const Frame& frame : site.frames) {
            frames.push_back({{"object", frame.object},
                              {"offset", frame.offset},
                              {"function", frame.function},
                              {"file", frame.file},
                              {"line", frame.line}});
        }
        const nlohmann::ordered_json entry{
            {"id", index_of(id)}, {"call", site.call}, {"frames", frames}};
        text.append(text.size() > 1 ? ",\n" : "\n")
            .append(entry.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }
    return text + "\n]\n";
}

Sites sites_from_json(std::string_view text) {
    const auto only_shallow = [](int depth, auto /*event*/, auto& /*value*/) {
        return depth <= 4 ? true : throw InputError{"it is nested too deep"};
    };
    Sites sites;
    for (const nlohmann::json& entry : nlohmann::json::parse(text, only_shallow)) {
        Site& site = sites[id_at<SiteId>(entry.at("id"))];
        site.call = entry.at("call");
        for (const nlohmann::json& frame : entry.at("frames")) {
            site.frames.push_back({frame.at("object"), frame.at("offset"), frame.at("function"),
                                   frame.at("file"), frame.at("line")});
        }
    }
    return sites;
}

} // namespace vtime

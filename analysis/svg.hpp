// An SVG drawing on white, shape by shape.
#pragma once

#include <fmt/format.h>
#include <pugixml.hpp>

#include <sstream>

namespace vtime {

class Svg {
public:
    Svg(double width, double height) : root_{document_.append_child("svg")} {
        root_.append_attribute("xmlns") = "http://www.w3.org/2000/svg";
        root_.append_attribute("font-family") = "sans-serif";
        root_.append_attribute("width") = width;
        root_.append_attribute("height") = height;
        shape("rect", "white", {{"width", width}, {"height", height}});
    }

    pugi::xml_node shape(const char* name, const char* fill,
                         std::initializer_list<std::pair<const char*, double>> numbers) {
        pugi::xml_node node = root_.append_child(name);
        node.append_attribute("fill") = fill;
        for (const auto& [key, number] : numbers) {
            node.append_attribute(key) = fmt::format("{:.1f}", number).c_str();
        }
        return node;
    }

    void text(double x, double y, const std::string& content, double size, const char* anchor) {
        pugi::xml_node node = shape("text", "#222", {{"x", x}, {"y", y}, {"font-size", size}});
        node.append_attribute("text-anchor") = anchor;
        node.text() = content.c_str();
    }

    [[nodiscard]] std::string source() const {
        std::ostringstream stream;
        document_.save(stream, "");
        return stream.str();
    }

private:
    pugi::xml_document document_;
    pugi::xml_node root_;
};

} // namespace vtime

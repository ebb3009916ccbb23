// Values as bytes, for another process of the same build. They must hold no pointer or view.
//
// A class that cannot be copied as bytes needs a `fields_of()`, which ties its members.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace vtime {

// Reads if it is given bytes, and writes otherwise. So one walk over a value serves both.
class Packer {
public:
    Packer() = default;
    explicit Packer(std::string_view bytes) : unread_{bytes} {}

    template <class Value> void pass(Value& value) {
        if constexpr (std::is_trivially_copyable_v<Value>) {
            pass_bytes(&value, sizeof value);
        } else {
            std::apply([this](auto&... fields) { (pass(fields), ...); }, fields_of(value));
        }
    }

    void pass(std::string& text) {
        text.resize(pass_size(text.size()));
        pass_bytes(text.data(), text.size());
    }

    template <class Item> void pass(std::vector<Item>& items) {
        items.resize(pass_size(items.size()));
        for (Item& item : items) {
            pass(item);
        }
    }

    template <class Value> void pass(std::optional<Value>& value) {
        if (pass_size(value ? 1 : 0) > 0) {
            pass(value ? *value : value.emplace(Value{}));
        }
    }

    template <class Key, class Value> void pass(std::map<Key, Value>& map) {
        std::vector<Key> keys;
        keys.reserve(map.size());
        for (const auto& [key, value] : map) {
            keys.push_back(key);
        }
        pass(keys);
        for (const Key& key : keys) {
            pass(map[key]);
        }
    }

    [[nodiscard]] std::string written() && { return std::move(written_); }

private:
    void check_left(std::size_t size) const {
        if (unread_ && size > unread_->size()) {
            throw std::out_of_range{"it is cut short"};
        }
    }

    std::size_t pass_size(std::size_t size) {
        pass(size);
        check_left(size);
        return size;
    }

    void pass_bytes(void* bytes, std::size_t size) {
        check_left(size);
        if (unread_) {
            std::memcpy(bytes, unread_->data(), size);
            unread_->remove_prefix(size);
        } else {
            written_.append(static_cast<const char*>(bytes), size);
        }
    }

    std::optional<std::string_view> unread_;
    std::string written_;
};

std::string pack(auto... values) {
    Packer packer;
    (packer.pass(values), ...);
    return std::move(packer).written();
}

// Into values that are still empty. Throws std::out_of_range if there are too few bytes.
void unpack(std::string_view bytes, auto&... values) {
    Packer packer{bytes};
    (packer.pass(values), ...);
}

} // namespace vtime

// Events into bytes.
#pragma once

#include "traces/format/fields.hpp"

#include <string>

namespace vtime::format {

// A vector of bytes that is quicker to append to.
class Bytes {
public:
    void add(std::uint64_t number) {
        constexpr std::size_t longest = 10;
        if (size_ + longest > bytes_.size()) [[unlikely]] {
            bytes_.resize(2 * bytes_.size() + longest);
        }
        char* next = bytes_.data() + size_;
        for (; number >= 0x80U; number >>= 7U) {
            *next++ = static_cast<char>(number | 0x80U);
        }
        *next++ = static_cast<char>(number);
        size_ = static_cast<std::size_t>(next - bytes_.data());
    }

    // With its length.
    void add(std::string_view text) {
        add(text.size());
        bytes_.resize(std::max(bytes_.size(), size_ + text.size()));
        size_ += text.copy(bytes_.data() + size_, text.size());
    }

    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }
    void clear() { size_ = 0; }

private:
    std::vector<char> bytes_;
    std::size_t size_ = 0;
};

template <class Record, std::size_t place = 0> constexpr std::size_t place_in_event() {
    if constexpr (std::is_same_v<std::variant_alternative_t<place, Event>, Record>) {
        return place;
    } else {
        return place_in_event<Record, place + 1>();
    }
}

// Times are noise, and the rest repeats, so each compresses better apart. The two may be one.
class Encoder {
public:
    Encoder(Bytes& structure, Bytes& times, std::uint32_t file_version = newest_version)
        : structure_{structure}, times_{times}, version_{file_version} {}

    template <class Record> void add_event(const Record& event) {
        put(place_in_event<Record>());
        put(event);
    }

    [[nodiscard]] std::uint32_t version() const { return version_; }

    void operator()(const auto&... values) { (put(values), ...); }
    void choice(auto value, auto /*last*/) { put(value); }
    bool flag(bool value) {
        put(value);
        return value;
    }
    void flags(const auto&... values) {
        unsigned bits = 0;
        unsigned place = 0;
        ((bits |= (values ? 1U : 0U) << place++), ...);
        put(bits);
    }
    void signed_time(Duration time) { times_.add(zigzag(time.count())); }
    void range(Duration first, Duration last) {
        put(first);
        put(std::max(last - first, Duration{}));
    }

private:
    static std::uint64_t zigzag(std::int64_t number) {
        return static_cast<std::uint64_t>(number) << 1U ^ (number < 0 ? ~std::uint64_t{0} : 0);
    }

    template <class Value> void put(const Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            put(static_cast<std::underlying_type_t<Value>>(value));
        } else if constexpr (std::is_signed_v<Value>) {
            structure_.add(zigzag(value));
        } else if constexpr (std::is_unsigned_v<Value>) {
            structure_.add(std::uint64_t{value});
        } else {
            fields(*this, value);
        }
    }
    // The host's clock gives whole nanoseconds.
    void put(Duration time) {
        const auto picoseconds = static_cast<std::uint64_t>(time.count());
        times_.add(picoseconds % 1000 == 0 ? picoseconds / 1000 * 2 : picoseconds * 2 + 1);
    }
    void put(std::string_view text) { structure_.add(text); }
    template <class Item> void put(const std::optional<Item>& item) {
        if (flag(item.has_value())) {
            put(*item);
        }
    }
    template <class Item> void put(std::span<const Item> items) {
        put(items.size());
        for (const Item& item : items) {
            put(item);
        }
    }

    Bytes& structure_;
    Bytes& times_;
    std::uint32_t version_;
};

} // namespace vtime::format

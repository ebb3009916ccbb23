// Bytes into events. Nothing in them is trusted.
#pragma once

#include "traces/format/fields.hpp"

#include <memory>
#include <memory_resource>
#include <stdexcept>

namespace vtime::format {

struct Malformed : std::runtime_error {
    Malformed() : std::runtime_error{"it holds something that is not an event"} {}
};

class Cursor {
public:
    Cursor() = default;
    explicit Cursor(std::string_view bytes) : rest_{bytes} {}

    [[nodiscard]] std::size_t left() const { return rest_.size(); }

    std::uint64_t number() { return number_up_to(std::numeric_limits<std::uint64_t>::max()); }

    // Most numbers take one byte.
    [[gnu::always_inline]] std::uint64_t number_up_to(std::uint64_t most) {
        const std::uint64_t first =
            rest_.empty() ? 0x80U : static_cast<unsigned char>(rest_.front());
        if (first > std::min<std::uint64_t>(most, 0x7fU)) {
            return long_number_up_to(most);
        }
        rest_.remove_prefix(1);
        return first;
    }

    std::string_view text() {
        const std::uint64_t size = number();
        if (size > rest_.size()) {
            throw Malformed{};
        }
        const std::string_view text = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return text;
    }

private:
    [[gnu::noinline]] std::uint64_t long_number_up_to(std::uint64_t most) {
        std::uint64_t number = 0;
        for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
            const auto byte = static_cast<unsigned char>(rest_.front());
            rest_.remove_prefix(1);
            number |= std::uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80U) {
                return number <= most ? number : throw Malformed{};
            }
        }
        throw Malformed{};
    }

    std::string_view rest_;
};

class Decoder {
public:
    // The two may be one. An event's lists are put in `memory`, and its text stays where it is.
    Decoder(Cursor& structure, Cursor& times, std::pmr::memory_resource& memory,
            std::uint32_t file_version)
        : structure_{structure}, times_{times}, memory_{memory}, version_{file_version} {}

    [[nodiscard]] std::uint32_t version() const { return version_; }

    [[gnu::flatten]] void read_event(Event& event) {
        read_event(event, std::make_index_sequence<std::variant_size_v<Event>>{});
    }

    void operator()(auto&... values) { (get(values), ...); }
    template <class Choice> void choice(Choice& value, Choice last) {
        value = static_cast<Choice>(structure_.number_up_to(static_cast<std::uint64_t>(last)));
    }
    bool flag(bool /*value*/) { return structure_.number_up_to(1) != 0; }
    void flags(auto&... values) {
        const std::uint64_t bits = structure_.number_up_to((1U << sizeof...(values)) - 1);
        unsigned place = 0;
        ((values = (bits >> place++ & 1U) != 0), ...);
    }
    void signed_time(Duration& time) {
        time = Duration{unzigzag(times_.number_up_to(2 * longest_time))};
    }
    void range(Duration& first, Duration& last) {
        get(first);
        get(last);
        last = std::min(first + last, longest_run);
    }

private:
    static constexpr auto longest_time = static_cast<std::uint64_t>(longest_run.count());

    static std::int64_t unzigzag(std::uint64_t number) {
        return static_cast<std::int64_t>(number >> 1U ^ (0 - (number & 1U)));
    }

    template <std::size_t... places>
    void read_event(Event& event, std::index_sequence<places...> /*all*/) {
        const std::uint64_t place = structure_.number_up_to(sizeof...(places) - 1);
        static_cast<void>(((place == places && (get(event.emplace<places>()), true)) || ...));
    }

    template <class Value> void get(Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            std::underlying_type_t<Value> number{};
            get(number);
            value = Value{number};
        } else if constexpr (std::is_signed_v<Value>) {
            value = static_cast<Value>(unzigzag(structure_.number()));
        } else if constexpr (std::is_unsigned_v<Value>) {
            // Sums of a few counts and sizes must not overflow.
            value = static_cast<Value>(structure_.number_up_to(std::min<std::uint64_t>(
                std::numeric_limits<Value>::max(), std::uint64_t{1} << 56U)));
        } else {
            fields(*this, value);
        }
    }
    void get(Duration& time) {
        const std::uint64_t number = times_.number();
        const std::uint64_t unit = number % 2 == 0 ? 1000 : 1;
        if (number / 2 > (number % 2 == 0 ? longest_time / 1000 : longest_time)) {
            throw Malformed{};
        }
        time = Duration{number / 2 * unit};
    }
    void get(std::string_view& text) { text = structure_.text(); }
    template <class Item> void get(std::optional<Item>& item) {
        if (flag({})) {
            get(item.emplace());
        }
    }
    template <class Item> void get(std::span<const Item>& items) {
        if (const std::size_t size = structure_.number_up_to(structure_.left()); size > 0) {
            get_list(items, size);
        }
    }
    template <class Item>
    [[gnu::noinline]] void get_list(std::span<const Item>& items, std::size_t size) {
        const std::span<Item> room{std::pmr::polymorphic_allocator<Item>{&memory_}.allocate(size),
                                   size};
        for (Item& item : room) {
            get(*std::construct_at(&item));
        }
        items = room;
    }

    Cursor& structure_;
    Cursor& times_;
    std::pmr::memory_resource& memory_;
    std::uint32_t version_;
};

} // namespace vtime::format

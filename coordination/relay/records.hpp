// What the relays and the hub tell each other, and its bytes. All hosts run the same vtime.
#pragma once

#include "coordination/relay/ucx_worker.hpp"
#include "timewarp/posts.hpp"

#include <array>
#include <cstring>
#include <stdexcept>

namespace vtime {
namespace record {

// The rank, which is running, will post nothing earlier.
struct Bound {
    Instant at;
};

// For messages about a job that is stuck.
struct Call {
    std::array<char, 40> name;
};
struct FailedPolls {
    std::uint64_t count;
};

// The engine waits for this host: until a rank posts, or all that run have reached `at`.
struct Wanted {
    Instant at;
};
struct Answered {};

// All ranks have finished.
struct End {};

template <class Content> struct About {
    Rank rank{};
    Content content;
};

using FromRelay = About<std::variant<Post, Bound, Call, FailedPolls, Answered>>;
using FromHub = About<std::variant<Notice, Wanted, End>>;

} // namespace record

struct MalformedMessage : std::runtime_error {
    explicit MalformedMessage(const std::string& fault)
        : std::runtime_error{"a message between the hosts is damaged: " + fault} {}
};

// A variant is the number of its kind, and then that kind's bytes.
class RecordWriter {
public:
    explicit RecordWriter(Bytes& bytes) : bytes_{bytes} {}

    template <class Plain> void put(const Plain& value) {
        const auto raw = std::as_bytes(std::span{&value, 1});
        bytes_.insert(bytes_.end(), raw.begin(), raw.end());
    }
    template <class... Kinds> void put(const std::variant<Kinds...>& value) {
        put(static_cast<std::uint8_t>(value.index()));
        std::visit([this](const auto& kind) { put(kind); }, value);
    }
    template <class Content> void put(const record::About<Content>& about) {
        put(about.rank);
        put(about.content);
    }
    void put(const Post& post) {
        put(post.at);
        put(post.action);
    }

private:
    Bytes& bytes_;
};

// Throws MalformedMessage at a kind that does not exist, or where the bytes end too soon.
class RecordReader {
public:
    explicit RecordReader(std::span<const std::byte> bytes) : rest_{bytes} {}

    [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }

    template <class Plain> void get(Plain& value) {
        static_assert(std::is_trivially_copyable_v<Plain>);
        if (rest_.size() < sizeof value) {
            throw MalformedMessage{"it ends in the middle of a record"};
        }
        std::memcpy(&value, rest_.data(), sizeof value);
        rest_ = rest_.subspan(sizeof value);
    }
    template <class... Kinds> void get(std::variant<Kinds...>& value) {
        std::uint8_t kind = 0;
        get(kind);
        if (kind >= sizeof...(Kinds)) {
            throw MalformedMessage{"it has a record of an unknown kind"};
        }
        std::size_t each = 0;
        ((each++ == kind ? get(value.template emplace<Kinds>()) : void()), ...);
    }
    template <class Content> void get(record::About<Content>& about) {
        get(about.rank);
        get(about.content);
    }
    void get(Post& post) {
        get(post.at);
        get(post.action);
    }

private:
    std::span<const std::byte> rest_;
};

} // namespace vtime

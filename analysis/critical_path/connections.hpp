// From each rank to each peer: the path up to the last bytes sent, which more may queue behind.
#pragma once

#include "analysis/critical_path/path.hpp"
#include "support/pool.hpp"

#include <tsl/robin_map.h>

namespace vtime {

enum class ConnectionId : std::uint32_t {};
inline constexpr ConnectionId no_connection{std::numeric_limits<std::uint32_t>::max()};

class Connections {
public:
    explicit Connections(std::size_t ranks)
        : most_kept_{std::clamp<std::size_t>(6 * ranks, 1U << 15U, 1U << 20U)} {}

    // It is kept until each who has opened it has closed it.
    ConnectionId open(Rank from, Rank to) {
        const Ends ends{from, to};
        auto found = ids_.find(ends);
        if (found == ids_.end()) {
            found = ids_.emplace(ends, connections_.add({.ends = ends})).first;
        }
        ++connections_[found->second].users;
        return found->second;
    }
    void close(ConnectionId id) {
        if (id != no_connection && --connections_[id].users == 0 && ids_.size() > most_kept_) {
            ids_.erase(connections_[id].ends);
            connections_.remove(id);
        }
    }
    Path& operator[](ConnectionId id) { return connections_[id].latest; }

private:
    using Ends = std::pair<Rank, Rank>;
    struct Hash {
        std::size_t operator()(Ends ends) const {
            return IdHash{}(index_of(ends.first) << 32U | index_of(ends.second));
        }
    };
    struct Connection {
        Path latest{};
        Ends ends;
        std::uint32_t users = 0;
    };

    std::size_t most_kept_; // while idle, since most are soon opened again
    tsl::robin_map<Ends, ConnectionId, Hash> ids_;
    Pool<ConnectionId, Connection> connections_;
};

} // namespace vtime

// Whole messages between hosts, as UCX's active messages. One thread at a time uses it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace vtime {

using Bytes = std::vector<std::byte>;

class UcxWorker {
public:
    enum class Peer : std::uint32_t {};

    virtual ~UcxWorker() = default;

    [[nodiscard]] virtual Bytes address() const = 0;
    // Throws if no transport reaches it.
    virtual Peer connect(std::span<const std::byte> address) = 0;

    // Messages may overtake each other, and are lost if the connection fails.
    virtual void send(Peer peer, Bytes message) = 0;
    // Moves all that can move, and returns the messages that have come.
    virtual std::vector<Bytes> receive() = 0;

    // If true, descriptor() becomes readable when receive() has work to do.
    virtual bool arm() = 0;
    [[nodiscard]] virtual int descriptor() const = 0;
};

// Loads UCX. `devices` is a list of network interfaces, or empty for all. The user's own
// UCX_NET_DEVICES and UCX_TLS come first. Throws.
std::unique_ptr<UcxWorker> make_ucx_worker(const std::string& devices);

} // namespace vtime

// Passes open files to another process of the same user on this host. Unlike /proc/PID/fd, this
// works between user namespaces.
#pragma once

#include "support/file_descriptor.hpp"

#include <array>
#include <span>
#include <vector>

namespace vtime {

// All throw std::system_error.
class DescriptorMailbox {
public:
    // Plain data. It names an abstract socket, so no file is left behind.
    using Address = std::array<char, 32>;

    DescriptorMailbox();

    [[nodiscard]] const Address& address() const { return address_; }
    // Up to two. This does not wait for the receiver.
    void send(const Address& to, std::span<const int> descriptors) const;
    // They must have been sent already.
    [[nodiscard]] std::vector<FileDescriptor> receive() const;

private:
    FileDescriptor socket_;
    Address address_{};
};

} // namespace vtime

// Datagram sockets between the processes of one host. Their names are abstract, and so have no
// file.
#pragma once

#include "support/file_descriptor.hpp"
#include "support/unique_name.hpp"

#include <sys/socket.h>
#include <sys/un.h>

namespace vtime {

inline FileDescriptor make_local_socket() {
    return FileDescriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
}

// The leading zero byte makes the name abstract.
inline sockaddr_un local_address(std::string_view name) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    return address;
}

// Returns the name that it has given the socket. Throws std::system_error with `failure`.
inline std::string bind_to_new_name(const FileDescriptor& socket, const std::string& failure) {
    std::string name = unique_name("vtime");
    const sockaddr_un address = local_address(name);
    check_errno(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
                    0,
                failure);
    return name;
}

} // namespace vtime

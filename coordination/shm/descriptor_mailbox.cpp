#include "coordination/shm/descriptor_mailbox.hpp"

#include "support/local_socket.hpp"

#include <cstring>

namespace vtime {
namespace {

constexpr const char* failure = "cannot pass on the host's shared memory (its ranks must have one "
                                "user and one network namespace)";

// One byte, with room for the descriptors and the sender's credentials.
struct Datagram {
    Datagram() = default;
    Datagram(const Datagram&) = delete;
    Datagram& operator=(const Datagram&) = delete;

    char byte = 0;
    iovec data{&byte, 1};
    alignas(
        cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int)) + CMSG_SPACE(sizeof(ucred))> room{};
    msghdr header{nullptr, 0, &data, 1, room.data(), room.size(), 0};
};

} // namespace

DescriptorMailbox::DescriptorMailbox() : socket_{make_local_socket()} {
    const int on = 1;
    setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
    bind_to_new_name(socket_, failure).copy(address_.data(), address_.size() - 1);
}

void DescriptorMailbox::send(const Address& to, std::span<const int> descriptors) const {
    sockaddr_un address = local_address(to.data());
    Datagram datagram;
    datagram.header.msg_name = &address;
    datagram.header.msg_namelen = sizeof address;
    datagram.header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    const cmsghdr rights{CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(datagram.room.data(), &rights, sizeof rights);
    std::memcpy(datagram.room.data() + CMSG_LEN(0), descriptors.data(), descriptors.size_bytes());
    check_errno(sendmsg(socket_.get(), &datagram.header, 0) == 1, failure);
}

// Any user can send to an abstract socket.
std::vector<FileDescriptor> DescriptorMailbox::receive() const {
    for (;;) {
        Datagram datagram;
        check_errno(recvmsg(socket_.get(), &datagram.header, MSG_CMSG_CLOEXEC) >= 0, failure);
        std::vector<FileDescriptor> files;
        bool is_own = false;
        for (cmsghdr* part = CMSG_FIRSTHDR(&datagram.header); part != nullptr;
             part = CMSG_NXTHDR(&datagram.header, part)) {
            if (part->cmsg_type == SCM_CREDENTIALS) {
                ucred sender{};
                std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
                is_own = sender.uid == getuid();
                continue;
            }
            for (std::size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
                int descriptor = -1;
                std::memcpy(&descriptor, CMSG_DATA(part) + at, sizeof descriptor);
                files.emplace_back(descriptor);
            }
        }
        if (is_own && !files.empty()) {
            return files;
        }
    }
}

} // namespace vtime

#include "launch/receipt.hpp"

#include "rank_model/accounts/summary.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <random>

namespace vtime {
namespace {

constexpr const char* receipt_variable = "VTIME_RECEIPT";

// The leading zero byte makes the name abstract.
sockaddr_un receipt_address(std::string_view name) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    return address;
}

FileDescriptor receipt_socket() {
    return FileDescriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
}

} // namespace

void send_receipt(RunStage stage) {
    if (const char* const name = std::getenv(receipt_variable)) {
        const sockaddr_un address = receipt_address(name);
        sendto(receipt_socket().get(), &stage, sizeof stage, 0,
               reinterpret_cast<const sockaddr*>(&address), sizeof address);
    }
}

ReceiptListener::ReceiptListener() : socket_{receipt_socket()} {
    std::random_device random;
    const std::string name = fmt::format("vtime-{:08x}{:08x}", random(), random());
    const sockaddr_un address = receipt_address(name);
    check_errno(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
                    0,
                "cannot listen for the plugin");
    setenv(receipt_variable, name.c_str(), 1);
}

void ReceiptListener::scan(std::string_view errors) {
    std::string mark = real_pml_line("");
    mark.pop_back();
    tail_ += errors;
    if (tail_.find(mark) != std::string::npos) {
        stage_ = RunStage::finished;
    }
    tail_.erase(0, tail_.size() - std::min(tail_.size(), mark.size()));
}

RunStage ReceiptListener::stage_reached() {
    for (RunStage told{}; recv(socket_.get(), &told, sizeof told, 0) > 0;) {
        stage_ = std::max(stage_, told);
    }
    return stage_;
}

} // namespace vtime

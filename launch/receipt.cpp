#include "launch/receipt.hpp"

#include "rank_model/accounts/summary.hpp"
#include "support/local_socket.hpp"

namespace vtime {
namespace {

constexpr const char* receipt_variable = "VTIME_RECEIPT";

} // namespace

void send_receipt(RunStage stage) {
    if (const char* const name = std::getenv(receipt_variable)) {
        const sockaddr_un address = local_address(name);
        sendto(make_local_socket().get(), &stage, sizeof stage, 0,
               reinterpret_cast<const sockaddr*>(&address), sizeof address);
    }
}

ReceiptListener::ReceiptListener() : socket_{make_local_socket()} {
    setenv(receipt_variable, bind_to_new_name(socket_, "cannot listen for the plugin").c_str(), 1);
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

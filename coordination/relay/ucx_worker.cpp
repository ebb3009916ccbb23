#include "coordination/relay/ucx_worker.hpp"

#include "vtime_config.h"

#include <stdexcept>

#ifdef VTIME_UCX_LIBRARY

#include <dlfcn.h>
#include <fmt/format.h>
#include <ucp/api/ucp.h>

#include <array>
#include <csignal>
#include <utility>

// UCX is loaded only for a job on several hosts, since loading it has side effects.
#define VTIME_UCX(function) loaded<decltype(&(function)), __LINE__>(#function)

namespace vtime {
namespace {

constexpr unsigned message_id = 0;

void* load_library() {
    // UCX takes these over as it loads, and they are the application's.
    constexpr std::array signals{SIGSEGV, SIGILL, SIGFPE, SIGBUS, SIGHUP};
    std::array<struct sigaction, signals.size()> handlers{};
    for (std::size_t each = 0; each < signals.size(); ++each) {
        sigaction(signals.at(each), nullptr, &handlers.at(each));
    }
    void* const library = dlopen(VTIME_UCX_LIBRARY, RTLD_NOW | RTLD_NODELETE);
    if (library == nullptr) {
        throw std::runtime_error{fmt::format("a job on several hosts needs UCX: {}", dlerror())};
    }
    for (std::size_t each = 0; each < signals.size(); ++each) {
        sigaction(signals.at(each), &handlers.at(each), nullptr);
    }
    return library;
}

void* symbol(const char* name) {
    static void* const library = load_library();
    void* const found = dlsym(library, name);
    if (found == nullptr) {
        throw std::runtime_error{fmt::format("UCX has no {}; vtime needs 1.10 or later", name)};
    }
    return found;
}

template <class Function, int line> Function loaded(const char* name) {
    static const auto function = reinterpret_cast<Function>(symbol(name));
    return function;
}

void require_ucx(ucs_status_t status, std::string_view what) {
    if (status != UCS_OK) {
        throw std::runtime_error{fmt::format(
            "the relay between hosts cannot {}: {}. Name a network that all hosts are on, with "
            "UCX_NET_DEVICES or btl_tcp_if_include",
            what, VTIME_UCX(ucs_status_string)(status))};
    }
}

ucp_context_h make_context(const std::string& devices) {
    ucp_config_t* config = nullptr;
    require_ucx(VTIME_UCX(ucp_config_read)(nullptr, nullptr, &config), "read UCX's settings");
    // Hosts share no memory, even if they are containers on one kernel.
    for (const auto& [key, value] :
         {std::pair<std::string, std::string>{"TLS", "^sm"}, {"NET_DEVICES", devices}}) {
        if (!value.empty() && std::getenv(("UCX_" + key).c_str()) == nullptr) {
            require_ucx(VTIME_UCX(ucp_config_modify)(config, key.c_str(), value.c_str()),
                        "set up UCX");
        }
    }
    ucp_params_t wanted{};
    wanted.field_mask = UCP_PARAM_FIELD_FEATURES;
    wanted.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    ucp_context_h context = nullptr;
    const ucs_status_t status =
        VTIME_UCX(ucp_init_version)(UCP_API_MAJOR, UCP_API_MINOR, &wanted, config, &context);
    VTIME_UCX(ucp_config_release)(config);
    require_ucx(status, "start UCX");
    return context;
}

ucs_status_t keep_message(void* inbox, const void* /*header*/, std::size_t /*header_length*/,
                          void* data, std::size_t length, const ucp_am_recv_param_t* how) {
    // Our peers send eagerly. UCX drops the rest.
    if ((how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
        const auto* const bytes = static_cast<const std::byte*>(data);
        static_cast<std::vector<Bytes>*>(inbox)->emplace_back(bytes, bytes + length);
    }
    return UCS_OK;
}

void finish_send(void* request, ucs_status_t /*status*/, void* message) {
    delete static_cast<Bytes*>(message);
    VTIME_UCX(ucp_request_free)(request);
}

class LoadedWorker final : public UcxWorker {
public:
    explicit LoadedWorker(const std::string& devices) : context_{make_context(devices)} {
        ucp_worker_params_t threads{};
        threads.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
        threads.thread_mode = UCS_THREAD_MODE_SERIALIZED;
        require_ucx(VTIME_UCX(ucp_worker_create)(context_, &threads, &worker_), "start");
        ucp_am_handler_param_t handler{};
        handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                             UCP_AM_HANDLER_PARAM_FIELD_ARG;
        handler.id = message_id;
        handler.cb = keep_message;
        handler.arg = &inbox_;
        require_ucx(VTIME_UCX(ucp_worker_set_am_recv_handler)(worker_, &handler), "listen");
        require_ucx(VTIME_UCX(ucp_worker_get_efd)(worker_, &descriptor_), "wait for events");
    }

    LoadedWorker(const LoadedWorker&) = delete;
    LoadedWorker& operator=(const LoadedWorker&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): a UCX that made the worker has these too
    ~LoadedWorker() override {
        VTIME_UCX(ucp_worker_destroy)(worker_);
        VTIME_UCX(ucp_cleanup)(context_);
    }

    [[nodiscard]] Bytes address() const override {
        ucp_address_t* address = nullptr;
        std::size_t length = 0;
        require_ucx(VTIME_UCX(ucp_worker_get_address)(worker_, &address, &length),
                    "find its address");
        Bytes copy{reinterpret_cast<std::byte*>(address),
                   reinterpret_cast<std::byte*>(address) + length};
        VTIME_UCX(ucp_worker_release_address)(worker_, address);
        return copy;
    }

    Peer connect(std::span<const std::byte> address) override {
        ucp_ep_params_t wanted{};
        wanted.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
        wanted.address = reinterpret_cast<const ucp_address_t*>(address.data());
        // A failed connection is a silent peer, which the caller notices and can name.
        wanted.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        wanted.err_handler.cb = [](void*, ucp_ep_h, ucs_status_t) {};
        require_ucx(VTIME_UCX(ucp_ep_create)(worker_, &wanted, &peers_.emplace_back()), "connect");
        return static_cast<Peer>(peers_.size() - 1);
    }

    void send(Peer peer, Bytes message) override {
        auto* const kept = new Bytes{std::move(message)};
        ucp_request_param_t how{};
        how.op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS;
        how.flags = UCP_AM_SEND_FLAG_EAGER;
        how.cb.send = finish_send;
        how.user_data = kept;
        void* const request =
            VTIME_UCX(ucp_am_send_nbx)(peers_.at(static_cast<std::size_t>(peer)), message_id,
                                       nullptr, 0, kept->data(), kept->size(), &how);
        if (!UCS_PTR_IS_PTR(request)) {
            delete kept;
        }
    }

    std::vector<Bytes> receive() override {
        while (VTIME_UCX(ucp_worker_progress)(worker_) != 0 && inbox_.empty()) {
        }
        return std::exchange(inbox_, {});
    }

    bool arm() override { return inbox_.empty() && VTIME_UCX(ucp_worker_arm)(worker_) == UCS_OK; }

    [[nodiscard]] int descriptor() const override { return descriptor_; }

private:
    ucp_context_h context_;
    ucp_worker_h worker_ = nullptr;
    int descriptor_ = -1;
    std::vector<ucp_ep_h> peers_;
    std::vector<Bytes> inbox_;
};

} // namespace

std::unique_ptr<UcxWorker> make_ucx_worker(const std::string& devices) {
    return std::make_unique<LoadedWorker>(devices);
}

} // namespace vtime

#else

std::unique_ptr<vtime::UcxWorker> vtime::make_ucx_worker(const std::string& /*devices*/) {
    throw std::runtime_error{"the job spans more than one host, and this vtime was built without "
                             "UCX. Install libucx-dev and build it again, or use --oversubscribe."};
}

#endif

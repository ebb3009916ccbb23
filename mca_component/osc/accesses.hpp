// The calls that access a window, and what each moves. Both the model and the recorder serve them.
#pragma once

#include "mca_component/compat/guarded.hpp"
#include "mca_component/compat/interfaces.hpp"
#include "mca_component/pml/buffer.hpp"

namespace vtime {

// As the application gives it. Buffers that the call does not have are null.
struct AccessArguments {
    ElementCount count = 0; // at the target
    ompi_datatype_t* type = nullptr;
    std::ptrdiff_t displacement = 0;
    ompi_op_t* op = nullptr; // null for a compare-and-swap
    Buffer origin{};
    Buffer result{};
    Buffer expected{};
};

struct AccessCall {
    AccessKind kind;
    ByteCount written;
    ByteCount read;
    bool atomic;
    int target;
    ompi_request_t** request; // for the request-based calls
    AccessArguments arguments;
};

// Each call goes to Server::access<entry, twin>(window, call, arguments...). `twin` is the module's
// request-based entry, or null. The arguments are those that come before the window.
template <class Server> class AccessCalls {
public:
    using Module = ompi_osc_base_module_t;

    static void install(Module& module) {
        module.osc_put = without_request<put>;
        module.osc_get = without_request<get>;
        module.osc_accumulate = without_request<accumulate>;
        module.osc_get_accumulate = without_request<get_accumulate>;
        module.osc_rput = guarded<put>;
        module.osc_rget = guarded<get>;
        module.osc_raccumulate = guarded<accumulate>;
        module.osc_rget_accumulate = guarded<get_accumulate>;
        module.osc_fetch_and_op = guarded<fetch_and_op>;
        module.osc_compare_and_swap = guarded<compare_and_swap>;
    }

private:
    using Type = ompi_datatype_t;
    using Request = ompi_request_t**;

    template <auto call, class... Arguments> static int without_request(Arguments... arguments) {
        return guarded<call>(arguments..., nullptr);
    }

    static Buffer buffer_of(const void* address, ElementCount count, Type* type) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only read
        return {const_cast<void*>(address), static_cast<std::size_t>(count), type};
    }

    static AccessCall describe(AccessKind kind, bool atomic, int target, Request request,
                               const AccessArguments& given) {
        const ByteCount at_target = buffer_of(nullptr, given.count, given.type).bytes();
        const ByteCount written = kind == AccessKind::write ? given.origin.bytes()
                                  : given.op == MPI_NO_OP   ? 0
                                                            : at_target + given.expected.bytes();
        return {kind,    written, kind == AccessKind::write ? 0 : at_target, atomic, target,
                request, given};
    }

    static int put(const void* from, ElementCount count, Type* type, int target,
                   std::ptrdiff_t offset, ElementCount target_count, Type* target_type,
                   ompi_win_t* window, Request request) {
        const AccessCall call = describe(
            AccessKind::write, false, target, request,
            {target_count, target_type, offset, MPI_REPLACE, buffer_of(from, count, type)});
        return Server::template access<&Module::osc_put, &Module::osc_rput>(
            window, call, from, count, type, target, offset, target_count, target_type);
    }

    static int get(void* into, ElementCount count, Type* type, int target, std::ptrdiff_t offset,
                   ElementCount target_count, Type* target_type, ompi_win_t* window,
                   Request request) {
        const AccessCall call = describe(
            AccessKind::read, false, target, request,
            {target_count, target_type, offset, MPI_NO_OP, {}, buffer_of(into, count, type)});
        return Server::template access<&Module::osc_get, &Module::osc_rget>(
            window, call, into, count, type, target, offset, target_count, target_type);
    }

    static int accumulate(const void* from, ElementCount count, Type* type, int target,
                          std::ptrdiff_t offset, ElementCount target_count, Type* target_type,
                          ompi_op_t* op, ompi_win_t* window, Request request) {
        const AccessCall call =
            describe(AccessKind::write, true, target, request,
                     {target_count, target_type, offset, op, buffer_of(from, count, type)});
        return Server::template access<&Module::osc_accumulate, &Module::osc_raccumulate>(
            window, call, from, count, type, target, offset, target_count, target_type, op);
    }

    static int get_accumulate(const void* from, ElementCount count, Type* type, void* into,
                              ElementCount result_count, Type* result_type, int target,
                              std::ptrdiff_t offset, ElementCount target_count, Type* target_type,
                              ompi_op_t* op, ompi_win_t* window, Request request) {
        const AccessCall call =
            describe(AccessKind::exchange, true, target, request,
                     {target_count, target_type, offset, op, buffer_of(from, count, type),
                      buffer_of(into, result_count, result_type)});
        return Server::template access<&Module::osc_get_accumulate, &Module::osc_rget_accumulate>(
            window, call, from, count, type, into, result_count, result_type, target, offset,
            target_count, target_type, op);
    }

    static int fetch_and_op(const void* from, void* into, Type* type, int target,
                            std::ptrdiff_t offset, ompi_op_t* op, ompi_win_t* window) {
        const AccessCall call =
            describe(AccessKind::exchange, true, target, nullptr,
                     {1, type, offset, op, buffer_of(from, 1, type), buffer_of(into, 1, type)});
        return Server::template access<&Module::osc_fetch_and_op, nullptr>(
            window, call, from, into, type, target, offset, op);
    }

    static int compare_and_swap(const void* from, const void* expected, void* into, Type* type,
                                int target, std::ptrdiff_t offset, ompi_win_t* window) {
        const AccessCall call = describe(AccessKind::exchange, true, target, nullptr,
                                         {1, type, offset, nullptr, buffer_of(from, 1, type),
                                          buffer_of(into, 1, type), buffer_of(expected, 1, type)});
        return Server::template access<&Module::osc_compare_and_swap, nullptr>(
            window, call, from, expected, into, type, target, offset);
    }
};

} // namespace vtime

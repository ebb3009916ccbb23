// The Wait and Test families of a logged rank. Once the requests are complete, Open MPI's own
// functions fill in the statuses and free them.
#include "mca_component/compat/guarded.hpp"
#include "mca_component/pml/waiting.hpp"
#include "mca_component/solo/logged_rank.hpp"

namespace vtime::solo {
namespace logged_waits {

using Call = LoggedRank::Call;
using Handles = LoggedRank::Handles;
using Status = ompi_status_public_t;

ompi_request_fns_t below;

auto all_of(Handles handles) {
    return [rest = handles]() mutable {
        rest = {std::ranges::find_if(rest, is_pending), rest.end()};
        return rest.empty();
    };
}

auto any_of(Handles handles) {
    return [handles] {
        const auto is_returnable = [](auto* each) { return is_active(each) && !is_pending(each); };
        return std::ranges::any_of(handles, is_returnable) ||
               std::ranges::none_of(handles, is_active);
    };
}

int wait_one(ompi_request_t** handle, Status* status) {
    const Call call;
    call->wait({handle, 1}, all_of({handle, 1}));
    return below.req_wait(handle, status);
}

int wait_all(std::size_t count, ompi_request_t** handles, Status* statuses) {
    const Call call;
    call->wait({handles, count}, all_of({handles, count}));
    return return_all(below, {handles, count}, statuses);
}

int wait_any(std::size_t count, ompi_request_t** handles, int* index, Status* status) {
    const Call call;
    call->wait({handles, count}, any_of({handles, count}));
    return below.req_wait_any(count, handles, index, status);
}

int wait_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    const Call call;
    call->wait({handles, count}, any_of({handles, count}));
    return below.req_wait_some(count, handles, completed, indices, statuses);
}

int test_one(ompi_request_t** handle, int* done, Status* status) {
    const Call call;
    *done = 0;
    return call->poll({handle, 1}, all_of({handle, 1})) ? below.req_test(handle, done, status)
                                                        : OMPI_SUCCESS;
}

int test_all(std::size_t count, ompi_request_t** handles, int* done, Status* statuses) {
    const Call call;
    *done = 0;
    return call->poll({handles, count}, all_of({handles, count}))
               ? below.req_test_all(count, handles, done, statuses)
               : OMPI_SUCCESS;
}

int test_any(std::size_t count, ompi_request_t** handles, int* index, int* done, Status* status) {
    const Call call;
    *done = 0;
    *index = MPI_UNDEFINED;
    return call->poll({handles, count}, any_of({handles, count}))
               ? below.req_test_any(count, handles, index, done, status)
               : OMPI_SUCCESS;
}

int test_some(std::size_t count, ompi_request_t** handles, int* completed, int* indices,
              Status* statuses) {
    const Call call;
    *completed = 0;
    return call->poll({handles, count}, any_of({handles, count}))
               ? below.req_test_some(count, handles, completed, indices, statuses)
               : OMPI_SUCCESS;
}

} // namespace logged_waits

void poll_logged(ompi_request_t* handle) {
    const LoggedRank::Call call;
    call->poll({&handle, 1}, logged_waits::all_of({&handle, 1}));
}

void log_waits() {
    namespace logged = logged_waits;
    logged::below = ompi_request_functions;
    ompi_request_functions = {guarded<logged::test_one>, guarded<logged::test_any>,
                              guarded<logged::test_all>, guarded<logged::test_some>,
                              guarded<logged::wait_one>, guarded<logged::wait_any>,
                              guarded<logged::wait_all>, guarded<logged::wait_some>};
}

} // namespace vtime::solo

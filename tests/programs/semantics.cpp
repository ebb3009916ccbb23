// MPI's point-to-point semantics, on four ranks. Every case holds natively too, and is run so.
#include "tests/programs/harness.hpp"

#include <mpi-ext.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace {

using Numbers = std::vector<int>;

// Below and above the eager limits of the host (4 KiB) and of the target (64 KiB).
constexpr std::array counts{0, 1, 2000, 16384, 50000};

int partner() {
    return rank ^ 1;
}

bool sends() {
    return rank % 2 == 0;
}

Numbers numbers(int count, int first) {
    Numbers values(static_cast<std::size_t>(count));
    std::iota(values.begin(), values.end(), first);
    return values;
}

void send_modes() {
    std::vector<char> attached(megabyte);
    MPI_Buffer_attach(attached.data(), megabyte);
    for (const auto send : {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend}) {
        for (const int count : counts) {
            Numbers data = numbers(count, sends() ? 7 : 0);
            MPI_Request request = MPI_REQUEST_NULL;
            if (!sends()) {
                MPI_Irecv(data.data(), count, MPI_INT, partner(), 5, MPI_COMM_WORLD, &request);
            }
            MPI_Barrier(MPI_COMM_WORLD);
            if (sends()) {
                send(data.data(), count, MPI_INT, partner(), 5, MPI_COMM_WORLD);
                std::fill(data.begin(), data.end(), -1);
                continue;
            }
            const MPI_Status status = wait_on(request);
            EXPECT(status.MPI_SOURCE == partner() && status.MPI_TAG == 5);
            EXPECT(count_of(status, MPI_INT) == count && data == numbers(count, 7));
        }
    }
    void* address = nullptr;
    int size = 0;
    MPI_Buffer_detach(static_cast<void*>(&address), &size);
    EXPECT(address == attached.data() && size == megabyte);
}

void buffer_too_small() {
    std::vector<char> attached(1000);
    MPI_Buffer_attach(attached.data(), 1000);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    EXPECT(MPI_Bsend(scratch(), megabyte, MPI_BYTE, partner(), 0, comm) == MPI_ERR_BUFFER);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    void* address = nullptr;
    int size = 0;
    MPI_Buffer_detach(static_cast<void*>(&address), &size);
}

void persistent() {
    for (const int count : counts) {
        Numbers out = numbers(count, 0);
        Numbers in = out;
        std::array<MPI_Request, 3> requests{};
        MPI_Recv_init(in.data(), count, MPI_INT, partner(), 1, MPI_COMM_WORLD, requests.data());
        MPI_Send_init(out.data(), count, MPI_INT, partner(), 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Send_init(nullptr, 0, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &requests[2]);
        EXPECT(wait_on(requests[0]).MPI_SOURCE == MPI_ANY_SOURCE);
        for (int round = 0; round < 3; ++round) {
            std::iota(out.begin(), out.end(), 10 * round + rank);
            MPI_Startall(3, requests.data());
            MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
            EXPECT(in == numbers(count, 10 * round + partner()));
        }
        int index = 0;
        MPI_Waitany(3, requests.data(), &index, MPI_STATUS_IGNORE);
        EXPECT(index == MPI_UNDEFINED);
        for (MPI_Request& request : requests) {
            MPI_Request_free(&request);
        }
    }
}

// The small message arrives first on the modelled network, and still must not overtake.
void no_overtaking() {
    if (sends()) {
        std::array requests{start_send(megabyte, partner(), 1), start_send(8, partner(), 2)};
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    } else {
        EXPECT(receive_bytes(partner(), MPI_ANY_TAG).MPI_TAG == 1);
        EXPECT(receive_bytes(partner(), MPI_ANY_TAG).MPI_TAG == 2);
    }
}

void wildcard_ignores_collectives() {
    MPI_Request request = start_receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
    MPI_Barrier(MPI_COMM_WORLD);
    send_bytes(3, partner(), 9);
    const MPI_Status status = wait_on(request);
    EXPECT(status.MPI_TAG == 9 && count_of(status) == 3);
}

void matched_probes() {
    for (const int count : counts) {
        const Numbers first = numbers(count, 1);
        std::array<MPI_Request, 2> requests{};
        MPI_Isend(first.data(), count, MPI_INT, partner(), 0, MPI_COMM_WORLD, requests.data());
        requests[1] = start_send(1, partner());
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Status status{};
        int found = 0;
        while (sends() && found == 0) {
            MPI_Improbe(partner(), 0, MPI_COMM_WORLD, &found, &message, &status);
        }
        if (!sends()) {
            MPI_Mprobe(partner(), MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
        }
        EXPECT(count_of(status, MPI_INT) == count);
        EXPECT(count_of(receive_bytes(partner())) == 1);
        Numbers in = numbers(count, 0);
        if (sends()) {
            MPI_Mrecv(in.data(), count, MPI_INT, &message, &status);
        } else {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Imrecv(in.data(), count, MPI_INT, &message, &request);
            status = wait_on(request);
        }
        EXPECT(in == first && message == MPI_MESSAGE_NULL && status.MPI_SOURCE == partner());
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    }
}

// The requests, and then the communicator, are freed while the transfer is pending.
void freed_requests() {
    for (const int count : counts) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        const Numbers out = numbers(count, rank);
        Numbers in = numbers(count, -5);
        std::array<MPI_Request, 2> requests{};
        MPI_Irecv(in.data(), count, MPI_INT, partner(), 0, comm, requests.data());
        MPI_Isend(out.data(), count, MPI_INT, partner(), 0, comm, &requests[1]);
        MPI_Request_free(&requests[1]);
        EXPECT(requests[1] == MPI_REQUEST_NULL);
        MPI_Comm_free(&comm);
        wait_on(requests[0]);
        EXPECT(in == numbers(count, partner()));
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

void derived_types() {
    for (const int count : counts) {
        MPI_Datatype every_second = MPI_DATATYPE_NULL;
        MPI_Datatype shifted = MPI_DATATYPE_NULL;
        MPI_Type_vector(count, 1, 2, MPI_INT, &every_second);
        const int shift = 3;
        MPI_Type_indexed(1, &count, &shift, MPI_INT, &shifted);
        MPI_Type_commit(&every_second);
        MPI_Type_commit(&shifted);
        const Numbers out = numbers(2 * count + shift, 0);
        Numbers in(out.size(), -1);
        std::array<MPI_Request, 2> requests{};
        MPI_Irecv(in.data(), 1, sends() ? every_second : shifted, partner(), 0, MPI_COMM_WORLD,
                  requests.data());
        MPI_Isend(out.data(), 1, sends() ? every_second : shifted, partner(), 0, MPI_COMM_WORLD,
                  &requests[1]);
        MPI_Type_free(&every_second);
        MPI_Type_free(&shifted);
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        Numbers expected(out.size(), -1);
        for (int i = 0; i < count; ++i) {
            expected.at(sends() ? 2 * i : shift + i) = sends() ? shift + i : 2 * i;
        }
        EXPECT(in == expected);
    }
}

void self_sends() {
    for (const int count : counts) {
        const Numbers out = numbers(count, rank);
        Numbers in = numbers(count, -1);
        MPI_Sendrecv(out.data(), count, MPI_INT, 0, 0, in.data(), count, MPI_INT, MPI_ANY_SOURCE, 0,
                     MPI_COMM_SELF, MPI_STATUS_IGNORE);
        EXPECT(in == out);
    }
}

void expect_truncation(int count) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    Numbers data = numbers(count, sends() ? 0 : -count);
    if (sends()) {
        for (int message = 0; message < 3; ++message) {
            MPI_Send(data.data(), count, MPI_INT, partner(), 0, MPI_COMM_WORLD);
        }
    } else {
        EXPECT(MPI_Recv(data.data(), 2, MPI_INT, partner(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
               MPI_ERR_TRUNCATE);
        EXPECT(data[1] == 1 && data[2] == 2 - count);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status{};
        MPI_Irecv(data.data(), 2, MPI_INT, partner(), 0, MPI_COMM_WORLD, &request);
        EXPECT(MPI_Waitall(1, &request, &status) == MPI_ERR_IN_STATUS);
        EXPECT(status.MPI_ERROR == MPI_ERR_TRUNCATE);
        MPI_Recv_init(data.data(), 2, MPI_INT, partner(), 0, MPI_COMM_WORLD, &request);
        MPI_Start(&request);
        // Open MPI 5.0.10's own PMLs lose this error.
        EXPECT(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE) != MPI_SUCCESS ||
               OMPI_MAJOR_VERSION > 4);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

void truncation() {
    expect_truncation(10);
    // Natively, single-copy shared memory writes a large message past the end of the buffer.
    if (under_vtime()) {
        expect_truncation(50000);
    }
}

void other_communicators() {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm bridge = MPI_COMM_NULL;
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, sends() ? 3 : 2, 77, &bridge);
    MPI_Intercomm_merge(bridge, rank % 2, &merged);
    const int place = 1 - rank / 2; // in its half, which is in reverse order
    int heard = -1;
    MPI_Status status{};
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - place, 0, &heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, half,
                 &status);
    EXPECT(heard == (rank ^ 2) && status.MPI_SOURCE == 1 - place);
    MPI_Sendrecv(&rank, 1, MPI_INT, place, 0, &heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, bridge,
                 &status);
    EXPECT(heard == partner() && status.MPI_SOURCE == place);
    MPI_Allreduce(&rank, &heard, 1, MPI_INT, MPI_SUM, bridge);
    EXPECT(heard == (sends() ? 4 : 2));
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm from_group = MPI_COMM_NULL;
    MPI_Comm_group(half, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 3, &from_group);
    MPI_Allreduce(&rank, &heard, 1, MPI_INT, MPI_SUM, from_group);
    EXPECT(heard == (sends() ? 2 : 4));
    MPI_Group_free(&group);
    for (MPI_Comm* comm : {&half, &bridge, &merged, &from_group}) {
        MPI_Comm_free(comm);
    }
}

// The duplication must go on while its rank is blocked in something else.
void nonblocking_duplicates() {
    for (MPI_Comm parent : {MPI_COMM_SELF, MPI_COMM_WORLD}) {
        MPI_Comm none = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, &none);
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Comm_idup(parent, &copy, &request);
        if (!sends()) {
            receive_bytes(partner());
        }
        wait_on(request);
        if (sends()) {
            send_bytes(0, partner());
        }
        EXPECT(MPI_Barrier(copy) == MPI_SUCCESS);
        MPI_Comm_free(&copy);
    }
}

// Far more than the rings between a rank and the engine hold.
void many_requests() {
    // Natively, Open MPI 5.0 does not get through that many on shared cores.
    const int count = under_vtime() ? 5000 : 50;
    const Numbers out = numbers(count, rank);
    Numbers in(count);
    std::vector<MPI_Request> requests;
    for (int i = 0; i < count; ++i) {
        MPI_Irecv(&in[i], 1, MPI_INT, partner(), i, MPI_COMM_WORLD, &requests.emplace_back());
    }
    for (int i = count; i-- > 0;) {
        MPI_Issend(&out[i], 1, MPI_INT, partner(), i, MPI_COMM_WORLD, &requests.emplace_back());
    }
    MPI_Waitall(2 * count, requests.data(), MPI_STATUSES_IGNORE);
    EXPECT(in == numbers(count, partner()));
}

// Such a creation sends nothing, and must not be taken for a wait on the pending receive.
void communicators_of_one() {
    MPI_Request request = start_receive(partner());
    MPI_Group self = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_SELF, &self);
    std::array<MPI_Comm, 3> made{};
    for (MPI_Comm& comm : made) {
        MPI_Comm_create_group(MPI_COMM_WORLD, self, 0, &comm);
    }
    send_bytes(5, partner());
    EXPECT(count_of(wait_on(request)) == 5);
    for (MPI_Comm& comm : made) {
        MPI_Comm_free(&comm);
    }
}

void message_left_on_freed_communicator() {
    for (const int tag : {1, 2}) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Status status{};
        if (sends()) {
            MPI_Send(nullptr, 0, MPI_INT, partner(), tag, comm);
        } else if (tag == 1) {
            MPI_Probe(partner(), MPI_ANY_TAG, comm, &status);
        } else {
            MPI_Recv(nullptr, 0, MPI_INT, partner(), MPI_ANY_TAG, comm, &status);
            EXPECT(status.MPI_TAG == 2);
        }
        MPI_Comm_free(&comm);
    }
}

void persistent_collectives() {
#if OMPI_MAJOR_VERSION < 5
    const auto allreduce_init = MPIX_Allreduce_init;
#else
    const auto allreduce_init = MPI_Allreduce_init;
#endif
    for (int round = 0; round < 2; ++round) {
        int sum = 1;
        MPI_Request request = MPI_REQUEST_NULL;
        allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &request);
        for (const int expected : {4, 16}) {
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            EXPECT(sum == expected);
        }
        MPI_Request_free(&request);
    }
}

void nonblocking_sendrecv() {
#if OMPI_MAJOR_VERSION >= 5
    for (const int source : {partner(), MPI_PROC_NULL}) {
        int heard = -1;
        MPI_Request plain = start_receive(source == MPI_PROC_NULL ? partner() : MPI_PROC_NULL);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Isendrecv(&rank, 1, MPI_INT, partner(), 0, &heard, 1, MPI_INT, source, 0,
                      MPI_COMM_WORLD, &request);
        for (int done = sends() ? 1 : 0; done == 0;) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        wait_on(request);
        EXPECT(source == MPI_PROC_NULL ? count_of(wait_on(plain)) == 4 : heard == source);
    }
#endif
}

void generalized_request() {
    const auto query = [](void*, MPI_Status* status) {
        status->MPI_TAG = 42;
        return MPI_SUCCESS;
    };
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Grequest_start(
        query, [](void*) { return MPI_SUCCESS; }, [](void*, int) { return MPI_SUCCESS; }, nullptr,
        &request);
    int done = 1;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    EXPECT(done == 0);
    MPI_Grequest_complete(request);
    EXPECT(wait_on(request).MPI_TAG == 42);
}

void files() {
    if (std::getenv("TEST_SOLO") != nullptr) {
        return; // a solo run refuses them
    }
    MPI_File file = MPI_FILE_NULL;
    EXPECT(MPI_File_open(MPI_COMM_WORLD, "semantics.bin",
                         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file) == MPI_SUCCESS);
    constexpr int count = 50000;
    constexpr MPI_Offset block = count * sizeof(int);
    MPI_File_write_at_all(file, rank * block, numbers(count, rank).data(), count, MPI_INT,
                          MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    Numbers in(count);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_iread_at(file, partner() * block, in.data(), count, MPI_INT, &request);
    wait_on(request);
    EXPECT(in == numbers(count, partner()));
    MPI_File_close(&file);
}

} // namespace

int main(int argc, char** argv) {
    return harness::run(argc, argv,
                        {CASE(send_modes), CASE(persistent), CASE(no_overtaking),
                         CASE(wildcard_ignores_collectives), CASE(matched_probes),
                         CASE(freed_requests), CASE(derived_types), CASE(self_sends),
                         CASE(truncation), CASE(other_communicators), CASE(nonblocking_duplicates),
                         CASE(many_requests), CASE(communicators_of_one),
                         CASE(message_left_on_freed_communicator), CASE(persistent_collectives),
                         CASE(nonblocking_sendrecv), CASE(generalized_request), CASE(files),
                         CASE(buffer_too_small)});
}

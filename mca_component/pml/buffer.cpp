#include "mca_component/pml/buffer.hpp"

#include <algorithm>

namespace vtime {
namespace {

// Made once and cleaned after each use, as in the requests of Open MPI's own PMLs.
opal_convertor_t& shared_convertor() {
    static opal_convertor_t* const convertor = OBJ_NEW(opal_convertor_t);
    return *convertor;
}

// Also for bytes in one piece: it is the convertor that knows a GPU's memory, and how to copy it.
template <auto prepare, auto copy> void convert(const Buffer& buffer, std::span<std::byte> packed) {
    opal_convertor_t& convertor = shared_convertor();
    prepare(ompi_mpi_local_convertor, &buffer.type->super, buffer.count, buffer.address, 0,
            &convertor);
    std::size_t length = packed.size();
    iovec piece{packed.data(), length};
    std::uint32_t pieces = 1;
    copy(&convertor, &piece, &pieces, &length);
    opal_convertor_cleanup(&convertor);
}

} // namespace

void Buffer::pack_into(std::byte* packed) const {
    if (bytes() != 0) {
        convert<opal_convertor_copy_and_prepare_for_send, opal_convertor_pack>(*this,
                                                                               {packed, bytes()});
    }
}

void Buffer::unpack_from(std::span<std::byte> packed) const {
    packed = packed.first(std::min<std::size_t>(packed.size(), bytes()));
    if (!packed.empty()) {
        convert<opal_convertor_copy_and_prepare_for_recv, opal_convertor_unpack>(*this, packed);
    }
}

} // namespace vtime

#include "mca_component/buffer.hpp"

#include <cstring>

namespace vtime {
namespace {

template <auto prepare, auto copy> void convert(const Buffer& buffer, std::byte* packed) {
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    prepare(ompi_mpi_local_convertor, &buffer.type->super, buffer.count, buffer.address, 0,
            &convertor);
    std::size_t length = buffer.bytes();
    iovec piece{packed, length};
    std::uint32_t pieces = 1;
    copy(&convertor, &piece, &pieces, &length);
    OBJ_DESTRUCT(&convertor);
}

} // namespace

void Buffer::pack_into(std::byte* packed) const {
    if (bytes() == 0) {
        return;
    }
    if ((type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) != 0) {
        std::memcpy(packed, static_cast<const std::byte*>(address) + type->super.true_lb, bytes());
    } else {
        convert<opal_convertor_copy_and_prepare_for_send, opal_convertor_pack>(*this, packed);
    }
}

void Buffer::unpack_from(std::byte* packed) const {
    if (bytes() != 0) {
        convert<opal_convertor_copy_and_prepare_for_recv, opal_convertor_unpack>(*this, packed);
    }
}

} // namespace vtime

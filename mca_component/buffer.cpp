#include "mca_component/buffer.hpp"

#include <algorithm>

namespace vtime {
namespace {

template <auto prepare, auto copy> void convert(const Buffer& buffer, std::span<std::byte> packed) {
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    prepare(ompi_mpi_local_convertor, &buffer.type->super, buffer.count, buffer.address, 0,
            &convertor);
    std::size_t length = packed.size();
    iovec piece{packed.data(), length};
    std::uint32_t pieces = 1;
    copy(&convertor, &piece, &pieces, &length);
    OBJ_DESTRUCT(&convertor);
}

bool is_one_piece(const Buffer& buffer) {
    return (buffer.type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) != 0;
}

std::byte* first_byte(const Buffer& buffer) {
    return static_cast<std::byte*>(buffer.address) + buffer.type->super.true_lb;
}

} // namespace

void Buffer::pack_into(std::byte* packed) const {
    if (is_one_piece(*this)) {
        std::copy_n(first_byte(*this), bytes(), packed);
    } else if (bytes() != 0) {
        convert<opal_convertor_copy_and_prepare_for_send, opal_convertor_pack>(*this,
                                                                               {packed, bytes()});
    }
}

void Buffer::unpack_from(std::span<std::byte> packed) const {
    packed = packed.first(std::min<std::size_t>(packed.size(), bytes()));
    if (is_one_piece(*this)) {
        std::copy(packed.begin(), packed.end(), first_byte(*this));
    } else if (!packed.empty()) {
        convert<opal_convertor_copy_and_prepare_for_recv, opal_convertor_unpack>(*this, packed);
    }
}

} // namespace vtime

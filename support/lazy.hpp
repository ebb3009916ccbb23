#pragma once

#include <memory>

namespace vtime {

// A value that takes only a pointer's room until it is needed. A replay may have a million ranks,
// and most of them never need most things.
template <class Value> class Lazy {
public:
    Value& made() {
        if (!value_) [[unlikely]] {
            value_ = std::make_unique<Value>();
        }
        return *value_;
    }

    // Whether it has been made, and then the value.
    explicit operator bool() const { return value_ != nullptr; }
    Value* operator->() const { return value_.get(); }

private:
    std::unique_ptr<Value> value_;
};

} // namespace vtime

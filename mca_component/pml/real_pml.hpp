// The PML that moves the bytes. With "--mca pml vtime" Open MPI has filtered it out, so vtime opens
// it in a private copy of the framework.
#pragma once

#include "mca_component/compat/ompi.hpp"

namespace vtime {

class RealPml {
public:
    // `wanted` is written like Open MPI's "pml", or empty for what the site would have used. Throws
    // InputError.
    RealPml(const std::string& wanted, bool progress_threads);
    RealPml(const RealPml&) = delete;
    RealPml& operator=(const RealPml&) = delete;
    ~RealPml();

    [[nodiscard]] const mca_pml_base_component_t& component() const { return *component_; }
    [[nodiscard]] const mca_pml_base_module_t& module() const { return *module_; }

private:
    void choose(bool progress_threads);

    std::string selection_;
    mca_base_framework_t framework_;
    const mca_pml_base_component_t* component_ = nullptr;
    const mca_pml_base_module_t* module_ = nullptr;
};

} // namespace vtime

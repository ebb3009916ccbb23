#!/usr/bin/env bats
# The build's own scripts, on small trees of their own.
# shellcheck disable=SC2154 # bats sets status and output
load helpers

# write FILE LINE...
write() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

@test "an include against the layers is refused, and one along them is not" {
    write replay/player.hpp '#include "rank_model/window.hpp"' '#include "support/pool.hpp"'
    write mca_component/compat/ompi.hpp '#include <ompi/request/request.h>'
    "$SOURCE/build-aux/layers" .
    for line in '#include "replay/player.hpp"' '#include "../replay/player.hpp"' '#include <opal/class/opal_list.h>'; do
        write timewarp/kernel/endpoint.cpp "$line"
        run -1 "$SOURCE/build-aux/layers" .
        [[ $output == "timewarp/kernel/endpoint.cpp:1:$line"* ]]
    done
    rm -r timewarp
    write misc/util.cpp
    run -1 "$SOURCE/build-aux/layers" .
    [[ $output == *"misc/ has no place"* ]]
}

@test "files share a unit unless they share a private name" {
    local kind file kinds=('constexpr int limit = 1;' 'struct limit {};' 'enum class limit : int { a };'
        '[[maybe_unused]] const char* limit(int) {' 'template <class T> T limit(T t) {' 'using limit = int;')
    for kind in "${kinds[@]}"; do
        for file in one/a one/sub/b; do
            write "$file.cpp" 'namespace {' "$kind // $file" '} // namespace'
        done
        write one/c.cpp 'namespace {' 'int other;' '} // namespace' 'void Class::limit() {}'
        run -0 "$SOURCE/build-aux/units" unity . one/{a,c,sub/b}.cpp
        [[ ${#lines[@]} == 2 ]]
        diff "${lines[0]%.lo}.cpp" <(printf '#include "one/%s.cpp"\n' a c)
    done
    run -0 "$SOURCE/build-aux/units" alone . one/{a,c,sub/b}.cpp
    [[ ${#lines[@]} == 3 ]]
}

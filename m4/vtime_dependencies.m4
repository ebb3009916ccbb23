# VTIME_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([VTIME_MISSING], [AC_MSG_ERROR([$1 not found. On Debian: apt-get install $2])])

# VTIME_REQUIRE_MODULE(PREFIX, MODULE, WHAT, DEBIAN-PACKAGE)
AC_DEFUN([VTIME_REQUIRE_MODULE], [
  PKG_CHECK_MODULES([$1], [$2], [], [
    AC_MSG_NOTICE([pkg-config says: $$1_PKG_ERRORS])
    VTIME_MISSING([$3], [$4])])
])

AC_DEFUN([VTIME_CHECK_CXX20], [
  CXX="$CXX -std=c++20"
  AC_MSG_CHECKING([for C++20])
  AC_COMPILE_IFELSE(
    [AC_LANG_PROGRAM([[#include <charconv>
                       #include <span>]],
                     [[double d; std::span<const char> s{"1"};
                       std::from_chars(s.data(), s.data() + 1, d);]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     VTIME_MISSING([a C++20 compiler (GCC 11 or later)], [g++])])
])

AC_DEFUN([VTIME_CHECK_LINUX], [
  AC_CHECK_HEADER([linux/perf_event.h], [], [VTIME_MISSING([Linux's headers], [linux-libc-dev])])
  dnl Before glibc 2.34, these are not in libc itself.
  AC_SEARCH_LIBS([dlopen], [dl])
  AC_SEARCH_LIBS([timer_settime], [rt])
  AC_SEARCH_LIBS([sem_timedwait], [pthread])
])

AC_DEFUN([VTIME_CHECK_LIBRARIES], [
  m4_ifndef([PKG_PROG_PKG_CONFIG],
    [m4_fatal([pkg-config's macros not found. On Debian: apt-get install pkg-config])])
  PKG_PROG_PKG_CONFIG
  AS_IF([test -z "$PKG_CONFIG"], [VTIME_MISSING([pkg-config], [pkg-config])])
  VTIME_REQUIRE_MODULE([FMT], [fmt >= 9], [fmt 9 or later], [libfmt-dev])
  dnl Where it is installed as headers alone, it may have no file for pkg-config.
  PKG_CHECK_MODULES([TOML], [tomlplusplus >= 3], [], [
    AC_CHECK_HEADER([toml++/toml.h], [TOML_CFLAGS= TOML_LIBS=],
      [VTIME_MISSING([toml++ 3 or later], [libtomlplusplus-dev])], [ ])])
  VTIME_REQUIRE_MODULE([JSON], [nlohmann_json >= 3.9], [nlohmann-json 3.9 or later], [nlohmann-json3-dev])
  VTIME_REQUIRE_MODULE([HWLOC], [hwloc >= 2.1], [hwloc 2.1 or later], [libhwloc-dev])
  VTIME_REQUIRE_MODULE([PUGIXML], [pugixml], [pugixml], [libpugixml-dev])
  VTIME_REQUIRE_MODULE([ZSTD], [libzstd >= 1.4], [zstd 1.4 or later], [libzstd-dev])
  AC_CHECK_HEADER([boost/container/small_vector.hpp], [], [VTIME_MISSING([Boost], [libboost-dev])], [ ])
  AC_CHECK_HEADER([tsl/robin_map.h], [], [VTIME_MISSING([robin-map], [robin-map-dev])], [ ])
  VTIME_REQUIRE_MODULE([CLI11], [CLI11 >= 2], [CLI11 2 or later], [libcli11-dev])
])

# Where GNU libiconv is installed, as beside conda's Open MPI, its header takes the place of libc's.
AC_DEFUN([VTIME_CHECK_ICONV], [
  vtime_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS"
  AC_CHECK_DECL([_LIBICONV_VERSION], [
    LIBS="-liconv $LIBS"
    AS_IF([test -n "$OMPI_INFO" && test -e "`ompi_folder libdir`/libiconv.so"],
      [LDFLAGS="$LDFLAGS -L`ompi_folder libdir` -Wl,-rpath,`ompi_folder libdir`"])], [], [#include <iconv.h>])
  CPPFLAGS=$vtime_saved_CPPFLAGS
])

# Only "make check" needs these, and it says so if they are missing.
AC_DEFUN([VTIME_CHECK_TEST_TOOLS], [
  PKG_CHECK_MODULES([GTEST], [gtest_main], [],
    [missing_test_packages="$missing_test_packages libgtest-dev"])
  AC_PATH_PROG([BATS], [bats])
  AS_IF([test -z "$BATS"], [missing_test_packages="$missing_test_packages bats"])
  AC_SUBST([MISSING_TEST_PACKAGES], [$missing_test_packages])
  AM_CONDITIONAL([HAVE_TEST_TOOLS], [test -z "$missing_test_packages"])
])

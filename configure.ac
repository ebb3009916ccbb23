AC_PREREQ([2.69])
m4_define([vtime_major], [0])
m4_define([vtime_minor], [1])
m4_define([vtime_release], [0])
AC_INIT([vtime], [vtime_major.vtime_minor.vtime_release])
AC_CONFIG_SRCDIR([mca_component/bootstrap/component.cpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])
AC_CONFIG_HEADERS([vtime_config.h])
AC_DEFINE([VTIME_MAJOR_VERSION], [vtime_major], [First part of the version.])
AC_DEFINE([VTIME_MINOR_VERSION], [vtime_minor], [Second part of the version.])
AC_DEFINE([VTIME_RELEASE_VERSION], [vtime_release], [Third part of the version.])

AC_PROG_CXX
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
LT_INIT([disable-static pic-only])
dnl Libtool keeps a bare -L from conda-forge's GCC, which would swallow the object after it.
postdeps_CXX=`echo "$postdeps_CXX" | tr ' ' '\n' | grep -vx -e -L | tr '\n' ' '`
AC_LANG([C++])

VTIME_CHECK_CXX20
VTIME_CHECK_LINUX
VTIME_CHECK_LIBRARIES
VTIME_CHECK_OPEN_MPI
VTIME_CHECK_ICONV
VTIME_CHECK_PAPI
VTIME_CHECK_UCX
VTIME_CHECK_EBPF
VTIME_CHECK_FORTRAN
VTIME_CHECK_CHART_JS
VTIME_CHECK_OTF2
VTIME_CHECK_LIBDW
AC_DEFINE_UNQUOTED([VTIME_OPTIONAL_PARTS], ["$optional_parts"], [The optional parts that are built.])
VTIME_CHECK_TEST_TOOLS

AC_ARG_ENABLE([unity], [AS_HELP_STRING([--disable-unity],
  [compile each file alone: quicker after a small edit, but slower to build and to run])])
AS_IF([test "$enable_unity" = no], [UNITY=alone], [UNITY=unity])
AC_SUBST([UNITY])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile annotations/vtime.pc])
AC_OUTPUT

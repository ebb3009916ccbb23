# VTIME_OPTIONAL(NAME, HELP, CHECK, DEBIAN-PACKAGES)
# CHECK sets found=yes. Without --with-NAME or --without-NAME, the part is built if it can be.
AC_DEFUN([VTIME_OPTIONAL], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $2])])
  found=no
  AS_IF([test "$with_$1" != no], [$3])
  AS_CASE([$found:$with_$1],
    [yes:*], [optional_parts="$optional_parts $1"],
    [no:yes], [VTIME_MISSING([what $2 needs was], [$4])],
    [no:], [AC_MSG_WARN([building without $2. On Debian it needs: apt-get install $4])])
])

# PAPI is loaded at run time, by its full name.
AC_DEFUN([VTIME_CHECK_PAPI], [
  VTIME_OPTIONAL([papi], [compute=counters], [
    PKG_CHECK_MODULES([PAPI], [papi], [
      papi_folder=`$PKG_CONFIG --variable=libdir papi`
      papi_name=`$OBJDUMP -p "$papi_folder/libpapi.so" | sed -n 's/^ *SONAME *//p'`
      AS_IF([test -n "$papi_name"], [found=yes])], [:])], [libpapi-dev])
  AS_IF([test "$found" = yes],
    [AC_DEFINE_UNQUOTED([VTIME_PAPI_LIBRARY], ["$papi_folder/$papi_name"], [PAPI's library.])])
])

# So is UCX. Its folder is in the name because other hosts get no LD_LIBRARY_PATH from mpirun.
AC_DEFUN([VTIME_CHECK_UCX], [
  VTIME_OPTIONAL([ucx], [jobs on several hosts], [
    PKG_CHECK_MODULES([UCX], [ucx >= 1.10], [found=yes], [:])], [libucx-dev])
  AS_IF([test "$found" = yes],
    [AC_DEFINE_UNQUOTED([VTIME_UCX_LIBRARY], ["`$PKG_CONFIG --variable=libdir ucx`/libucp.so.0"],
       [UCX's library.])])
])

AC_DEFUN([VTIME_CHECK_EBPF], [
  VTIME_OPTIONAL([ebpf], [the eBPF meter], [
    AC_PATH_PROG([CLANG], [clang])
    BPF_TARGET_FLAGS="-target bpf -O2 -g -idirafter /usr/include/`$CC -print-multiarch`"
    AS_IF([test -n "$CLANG" && "$CLANG" -target bpf -x c -c -o /dev/null /dev/null],
      [PKG_CHECK_MODULES([BPF], [libbpf >= 1], [found=yes], [:])])], [libbpf-dev clang])
  AC_SUBST([BPF_TARGET_FLAGS], ["$BPF_TARGET_FLAGS $BPF_CFLAGS"])
  AS_IF([test "$found" = yes], [AC_DEFINE([VTIME_HAVE_EBPF], [1], [The eBPF meter is built.])])
  AM_CONDITIONAL([HAVE_EBPF], [test "$found" = yes])
])

AC_DEFUN([VTIME_CHECK_FORTRAN], [
  VTIME_OPTIONAL([fortran], [the Fortran module], [
    AC_PATH_PROGS([MPIFORT], [mpifort.openmpi mpifort], [], [`AS_DIRNAME(["$MPICC"])`])
    AS_IF([test -n "$MPIFORT" && "$MPIFORT" --version >/dev/null 2>&1], [found=yes])], [gfortran])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$found" = yes])
])

# It becomes part of the vtime command, and of each report.
AC_DEFUN([VTIME_CHECK_CHART_JS], [
  AC_ARG_VAR([CHART_JS], [the full path of Chart.js 3's chart.min.js])
  VTIME_OPTIONAL([chartjs], [vtime report], [
    : "${CHART_JS:=/usr/share/javascript/chart.js/chart.min.js}"
    AC_MSG_CHECKING([for Chart.js 3 in $CHART_JS])
    AS_IF([grep -qs 'Chart\.js v3\.' "$CHART_JS"], [found=yes])
    AC_MSG_RESULT([$found])], [libjs-chart.js])
  AS_IF([test "$found" = no], [CHART_JS=])
])

AC_DEFUN([VTIME_CHECK_LIBDW], [
  VTIME_OPTIONAL([libdw], [the lines of call sites], [
    PKG_CHECK_MODULES([LIBDW], [libdw], [found=yes], [:])], [libdw-dev])
  AS_IF([test "$found" = yes], [AC_DEFINE([VTIME_HAVE_LIBDW], [1], [Call sites get their lines.])])
])

AC_DEFUN([VTIME_CHECK_OTF2], [
  VTIME_OPTIONAL([otf2], [traces in OTF2], [
    PKG_CHECK_MODULES([OTF2], [otf2 >= 3], [found=yes], [:])], [libotf2-trace-dev])
  AS_IF([test "$found" = yes], [AC_DEFINE([VTIME_HAVE_OTF2], [1], [Traces in OTF2 are read and written.])])
  AM_CONDITIONAL([HAVE_OTF2], [test "$found" = yes])
])

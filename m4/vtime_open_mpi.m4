# Finds Open MPI through its mpicc and ompi_info, and checks for its internal headers.
# Sets MPI_CPPFLAGS, MPI_LIBS, OMPI_INTERNAL_LIBS and OMPI_COMPONENT_DIR.
AC_DEFUN([VTIME_CHECK_OPEN_MPI], [
  AC_ARG_WITH([ompi],
    [AS_HELP_STRING([--with-ompi=PREFIX], [the Open MPI to build for (default: the one in PATH)])
AS_HELP_STRING([--without-ompi], [build only the commands that work on traces])])
  AS_CASE([$with_ompi], [yes | ""], [ompi_path=$PATH], [ompi_path=$with_ompi/bin])
  AS_IF([test "$with_ompi" = no],
    [for part in papi ucx ebpf fortran libdw; do eval "with_$part=no"; done], [VTIME_FIND_OPEN_MPI])
  AC_DEFINE_UNQUOTED([VTIME_OMPI_VERSION], ["$ompi_version"], [The Open MPI that we build for, if any.])
  AM_CONDITIONAL([HAVE_OMPI], [test "$with_ompi" != no])
])

AC_DEFUN([VTIME_FIND_OPEN_MPI], [
  AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$ompi_path])
  AS_IF([test -z "$OMPI_INFO"], [VTIME_MISSING([Open MPI (ompi_info)], [openmpi-bin])])
  dnl Debian's plain mpicc may be MPICH's.
  AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [`AS_DIRNAME(["$OMPI_INFO"])`])
  AS_IF([test -z "$MPICC"], [VTIME_MISSING([Open MPI's mpicc], [libopenmpi-dev])])

  ompi_folder() {
    "$OMPI_INFO" --parsable --path "$[]1" | sed -n "s/^path:$[]1://p"
  }
  AC_MSG_CHECKING([for Open MPI's version])
  ompi_version=`"$OMPI_INFO" --version | sed -n 's/^Open MPI v//p'`
  AC_MSG_RESULT([$ompi_version])
  dnl Naming the internal libraries makes a build for another Open MPI fail to load, not crash.
  AS_CASE([$ompi_version],
    [4.1.*], [OMPI_INTERNAL_LIBS="-lopen-rte -lopen-pal"],
    [5.0.*], [VTIME_FIND_PMIX],
    [AC_MSG_ERROR([vtime needs Open MPI 4.1 or 5.0, and $OMPI_INFO is version $ompi_version])])

  AC_SUBST([OMPI_COMPONENT_DIR], [`ompi_folder pkglibdir`])
  for folder in `"$MPICC" --showme:incdirs` `ompi_folder pkgincludedir` `echo $PMIX_CFLAGS | sed 's/-I//g'`; do
    AS_IF([test "$folder" != /usr/include], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $folder"])
  done
  VTIME_ADD_OMPI_SOURCE
  AC_SUBST([MPI_CPPFLAGS], ["$MPI_CPPFLAGS -DOMPI_SKIP_MPICXX"])
  AC_SUBST([MPI_LIBS], [`"$MPICC" --showme:link`])
  AC_SUBST([OMPI_INTERNAL_LIBS])

  vtime_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS $HWLOC_CFLAGS"
  AC_CHECK_HEADER([mpi.h], [], [VTIME_MISSING([Open MPI's mpi.h], [libopenmpi-dev])], [ ])
  AC_MSG_CHECKING([for Open MPI's development headers])
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <ompi_config.h>
                                      #include <ompi/communicator/communicator.h>
                                      #include <ompi/mca/pml/pml.h>]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([Open MPI's development headers are missing or incomplete.
On Debian 12: apt-get install libopenmpi-dev
On Debian 13, or where they are not installed: add --with-ompi-source=fetch, or name Open MPI's
tarball or tree there (see docs/installing.md)])])
  CPPFLAGS=$vtime_saved_CPPFLAGS
])

# Without its own headers, it lies beside Open MPI, whose source then supplies them.
AC_DEFUN([VTIME_FIND_PMIX], [
  PKG_CHECK_MODULES([PMIX], [pmix], [pmix_libdir=`$PKG_CONFIG --variable=libdir pmix`], [
    pmix_libdir=`ompi_folder libdir`
    PMIX_CFLAGS= PMIX_LIBS=-l:libpmix.so.2
    AS_IF([test ! -e "$pmix_libdir/libpmix.so.2"], [VTIME_MISSING([PMIx], [libpmix-dev])])])
  OMPI_INTERNAL_LIBS="-lopen-pal $PMIX_LIBS"
  AS_IF([test -d "$pmix_libdir/pmix"], [AC_SUBST([PMIX_COMPONENT_DIR], [$pmix_libdir/pmix])])
])

# A source tree supplies the headers that are not installed, and only those.
AC_DEFUN([VTIME_ADD_OMPI_SOURCE], [
  AC_ARG_WITH([ompi-source],
    [AS_HELP_STRING([--with-ompi-source=DIR|TARBALL|fetch],
      [take missing headers from the source of the same Open MPI])])
  AS_IF([test -n "$with_ompi_source"], [
    AC_MSG_NOTICE([taking headers from Open MPI's source, which may take a few minutes])
    source_flags=`CC=$CC CXX=$CXX PKG_CONFIG=$PKG_CONFIG CPPFLAGS="$CPPFLAGS $HWLOC_CFLAGS" LDFLAGS="$LDFLAGS $HWLOC_LIBS" \
      "$srcdir/build-aux/open-mpi-source" "$OMPI_INFO" "$with_ompi_source" open-mpi` ||
      AC_MSG_ERROR([--with-ompi-source=$with_ompi_source has failed])
    MPI_CPPFLAGS="$MPI_CPPFLAGS $source_flags"
    AS_IF([test -d "$with_ompi_source"], [ompi_source=`cd "$with_ompi_source" && pwd`],
      [ompi_source=$PWD/open-mpi/source])
    AC_SUBST([AM_DISTCHECK_CONFIGURE_FLAGS], ["--with-ompi-source=$ompi_source"])])
])

# Finds Open MPI through its mpicc and ompi_info, and checks for its internal headers.
# Sets MPI_CPPFLAGS, MPI_LIBS, OMPI_INTERNAL_LIBS and OMPI_COMPONENT_DIR.
AC_DEFUN([VTIME_CHECK_OPEN_MPI], [
  AC_ARG_WITH([ompi],
    [AS_HELP_STRING([--with-ompi=PREFIX], [the Open MPI to build for (default: the one in PATH)])],
    [ompi_path=$withval/bin], [ompi_path=$PATH])
  AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$ompi_path])
  AS_IF([test -z "$OMPI_INFO"], [VTIME_MISSING([Open MPI (ompi_info)], [openmpi-bin])])
  dnl Debian's plain mpicc may be MPICH's.
  AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [`AS_DIRNAME(["$OMPI_INFO"])`])
  AS_IF([test -z "$MPICC"], [VTIME_MISSING([Open MPI's mpicc], [libopenmpi-dev])])

  AC_MSG_CHECKING([for Open MPI's version])
  ompi_version=`"$OMPI_INFO" --version | sed -n 's/^Open MPI v//p'`
  AC_MSG_RESULT([$ompi_version])
  AS_CASE([$ompi_version], [4.1.*], [],
    [AC_MSG_ERROR([vtime needs Open MPI 4.1, and $OMPI_INFO is version $ompi_version])])
  AC_DEFINE_UNQUOTED([VTIME_OMPI_VERSION], ["$ompi_version"], [The Open MPI that we build for.])

  ompi_folder() {
    "$OMPI_INFO" --parsable --path "$[]1" | sed -n "s/^path:$[]1://p"
  }
  AC_SUBST([OMPI_COMPONENT_DIR], [`ompi_folder pkglibdir`])
  for folder in `"$MPICC" --showme:incdirs` `ompi_folder pkgincludedir`; do
    AS_IF([test "$folder" != /usr/include], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $folder"])
  done
  AC_SUBST([MPI_CPPFLAGS], ["$MPI_CPPFLAGS -DOMPI_SKIP_MPICXX"])
  AC_SUBST([MPI_LIBS], [`"$MPICC" --showme:link`])
  dnl Naming these makes a build for another Open MPI fail to load, instead of crash.
  AC_SUBST([OMPI_INTERNAL_LIBS], ["-lopen-rte -lopen-pal"])

  vtime_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS"
  AC_CHECK_HEADER([mpi.h], [], [VTIME_MISSING([Open MPI's mpi.h], [libopenmpi-dev])], [ ])
  AC_MSG_CHECKING([for Open MPI's development headers])
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <ompi_config.h>
                                      #include <ompi/mca/pml/pml.h>]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([Open MPI's development headers (ompi/mca/pml/pml.h) not found.
On Debian: apt-get install libopenmpi-dev
Elsewhere: configure Open MPI with --with-devel-headers])])
  CPPFLAGS=$vtime_saved_CPPFLAGS
])

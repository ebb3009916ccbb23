ACLOCAL_AMFLAGS = -I m4

plugindir = $(libdir)/openmpi

AM_CPPFLAGS = -I$(srcdir) $(FMT_CFLAGS) $(TOML_CFLAGS) $(JSON_CFLAGS) $(BPF_CFLAGS) \
	$(PAPI_CFLAGS) $(UCX_CFLAGS) $(HWLOC_CFLAGS) $(ZSTD_CFLAGS) $(OTF2_CFLAGS) \
	$(PUGIXML_CFLAGS) $(LIBDW_CFLAGS) $(CLI11_CFLAGS) $(MPI_CPPFLAGS)
# Without contraction, virtual times are the same to the last bit on every processor.
AM_CXXFLAGS = -Wall -Wextra -Wshadow -Wno-subobject-linkage $(WERROR) -ffp-contract=off -pthread \
	-fvisibility=hidden -fvisibility-inlines-hidden

# A folder's sources are all its .cpp and .hpp files, so a new file needs no entry here.
sources_in = $(sort $(shell cd $(srcdir) && find $1 -name '[!.]*.[ch]pp'))
core_sources := $(filter-out platform_models/import/%,$(call sources_in,support \
	platform_models timewarp rank_model hwcounters launch coordination traces/format traces/record) \
	$(patsubst $(srcdir)/%,%,$(sort $(wildcard $(srcdir)/traces/*.[ch]pp))))
offline_sources := $(call sources_in,platform_models/import traces/import traces/transform \
	replay analysis)
calibration_sources := $(filter-out calibration/probe.cpp,$(call sources_in,calibration))
plugin_sources := $(filter-out %/unselected_hook.cpp,$(call sources_in,mca_component))
command_sources := $(call sources_in,tools)
library_sources = $(core_sources) $(offline_sources) $(calibration_sources) $(plugin_sources) \
	$(command_sources)
if !HAVE_OTF2
left_out = analysis/exports/otf2/% traces/import/otf2/%
endif

BUILT_SOURCES = mca_component/sources.checksum
EXTRA_DIST = $(library_sources) LICENSE README.md docs quickstart annotations/vtime.f90 $(bpf_sources) \
	mca_component/exports.map build-aux/layers build-aux/packages build-aux/units \
	build-aux/conda build-aux/open-mpi-source \
	examples/ethernet.toml examples/infiniband.toml examples/melt.lammps bench/run \
	bench/accuracy bench/accuracy.gnuplot bench/hosts bench/median bench/testnet \
	bench/measure bench/published bench/parts bench/simgrid-trace bench/smpi bench/routing bench/htsim.csv
EXTRA_DIST += bench/threads.c debian packaging
include platform_models/presets/presets.am
include analysis/report/page/page.am

# build-aux/units groups the sources into translation units.
objects_of = $(or $(shell $(srcdir)/build-aux/units $(UNITY) $(srcdir) $(filter-out $(left_out),$1)), \
	$(error build-aux/units has failed))
core_objects := $(call objects_of,$(core_sources))
offline_objects := $(call objects_of,$(offline_sources))
calibration_objects := $(call objects_of,$(calibration_sources))
plugin_objects := $(call objects_of,$(plugin_sources))
command_objects := $(call objects_of,$(command_sources))
objects = $(core_objects) $(offline_objects) $(calibration_objects) $(plugin_objects) \
	$(command_objects) $(unit_test_objects)
$(objects): %.lo: %.cpp config.status | vtime_config.h $(BUILT_SOURCES)
	$(AM_V_CXX)$(LTCXXCOMPILE) $(own_CPPFLAGS) -MMD -MP -MT $@ -MF $*.d -c -o $@ $<
-include $(wildcard units/*.d)

# The core is what the plugin needs, and the offline library what only the vtime command does.
# The "empty" sources do not exist. They tell automake to link as C++.
noinst_LTLIBRARIES = libcore.la liboffline.la libcalibration.la
libcore_la_SOURCES =
nodist_EXTRA_libcore_la_SOURCES = empty.cpp
libcore_la_DEPENDENCIES = $(core_objects)
libcore_la_LIBADD = $(core_objects) $(FMT_LIBS) $(TOML_LIBS) $(HWLOC_LIBS) $(BPF_LIBS) $(ZSTD_LIBS)
liboffline_la_SOURCES =
nodist_EXTRA_liboffline_la_SOURCES = empty.cpp
liboffline_la_DEPENDENCIES = $(offline_objects)
liboffline_la_LIBADD = $(offline_objects) $(OTF2_LIBS) $(PUGIXML_LIBS)
libcalibration_la_SOURCES =
nodist_EXTRA_libcalibration_la_SOURCES = empty.cpp
libcalibration_la_DEPENDENCIES = $(calibration_objects)
libcalibration_la_LIBADD = $(calibration_objects)

# The eBPF programs, as a list of bytes to include.
bpf_sources = hwcounters/scheduler_accounts.bpf.c hwcounters/scheduler_account.h
if HAVE_EBPF
BUILT_SOURCES += hwcounters/scheduler_accounts.bytes
hwcounters/scheduler_accounts.bytes: $(bpf_sources)
	$(AM_V_GEN)$(MKDIR_P) hwcounters && \
	$(CLANG) $(BPF_TARGET_FLAGS) -Wall $(WERROR) -I$(srcdir) -c -o $@.o $< && \
	od -An -v -tu1 $@.o | sed 's/[0-9][0-9]*/&,/g' >$@ && rm $@.o
endif

include_HEADERS = annotations/vtime.h
pkgconfigdir = $(libdir)/pkgconfig
if HAVE_OMPI
pkgconfig_DATA = annotations/vtime.pc
# Only the Fortran module needs this library. It is static, so a program runs without it.
lib_LIBRARIES = annotations/libvtime.a
endif
annotations_libvtime_a_SOURCES = annotations/fortran_bridge.cpp
annotations_libvtime_a_CXXFLAGS = $(AM_CXXFLAGS) -fPIC -fno-exceptions
if HAVE_FORTRAN
annotations_libvtime_a_LIBADD = annotations/vtime_module.o
nodist_include_HEADERS = annotations/vtime.mod
annotations/vtime_module.o: annotations/vtime.f90
	$(AM_V_GEN)cd annotations && $(MPIFORT) -fPIC -c -o vtime_module.o $(abs_srcdir)/annotations/vtime.f90
annotations/vtime.mod: annotations/vtime_module.o
	@test -f $@
endif

if HAVE_OMPI
plugin_LTLIBRARIES = mca_pml_vtime.la mca_hook_vtime.la
components = mca_pml_vtime mca_hook_vtime
pkglibexec_PROGRAMS = calibration/probe
noinst_PROGRAMS = examples/heat
endif
mca_hook_vtime_la_SOURCES = mca_component/bootstrap/unselected_hook.cpp
mca_hook_vtime_la_LIBADD = $(MPI_LIBS)
mca_hook_vtime_la_LDFLAGS = -module -avoid-version -Wl,-z,defs

mca_component/sources.checksum: $(core_sources) $(plugin_sources)
	$(AM_V_GEN)$(MKDIR_P) mca_component && (cd $(srcdir) && cat $(core_sources) \
		$(plugin_sources)) | cksum | sed 's/\([0-9]*\).*/"\1"/' >$@
mca_pml_vtime_la_SOURCES =
nodist_EXTRA_mca_pml_vtime_la_SOURCES = empty.cpp
mca_pml_vtime_la_DEPENDENCIES = $(plugin_objects) libcore.la mca_component/exports.map
mca_pml_vtime_la_LIBADD = $(plugin_objects) libcore.la $(MPI_LIBS) $(OMPI_INTERNAL_LIBS) $(LIBDW_LIBS)
# nodelete: patched functions jump into the plugin after Open MPI has closed it.
mca_pml_vtime_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/mca_component/exports.map

dist_man_MANS = docs/vtime.1
bin_PROGRAMS = vtime
vtime_SOURCES =
nodist_EXTRA_vtime_SOURCES = empty_program.cpp
vtime_DEPENDENCIES = $(command_objects) libcalibration.la liboffline.la libcore.la
vtime_LDADD = $(vtime_DEPENDENCIES)
installed_paths = -DVTIME_BINDIR='"$(bindir)"' -DVTIME_PLUGIN_DIR='"$(plugindir)"' \
	-DVTIME_PROGRAM_DIR='"$(pkglibexecdir)"' -DVTIME_OMPI_INFO='"$(OMPI_INFO)"' \
	-DVTIME_PMIX_COMPONENT_DIR='"$(PMIX_COMPONENT_DIR)"'
$(command_objects): own_CPPFLAGS = $(installed_paths)

calibration_probe_SOURCES = calibration/probe.cpp
calibration_probe_LDADD = libcalibration.la libcore.la $(MPI_LIBS)

# Libtool's descriptions of them are of no use to Open MPI.
install-data-hook:
	for name in $(components); do rm -f "$(DESTDIR)$(plugindir)/$$name.la"; done

# Links among Open MPI's own components, so that plain mpirun finds ours.
component_file = $(plugindir)/$$name.so
component_link = $(DESTDIR)$(OMPI_COMPONENT_DIR)/$$name.so
install-link: install-strip
	name=; $(MKDIR_P) "$$(dirname "$(component_link)")"
	for name in $(components); do test "$(component_link)" -ef "$(component_file)" || \
		ln -sf "$(component_file)" "$(component_link)" || exit; done
uninstall-hook:
	for name in $(components); do rm -f "$(DESTDIR)$(component_file)"; \
		test "$$(readlink "$(component_link)")" != "$(component_file)" || \
		rm -f "$(component_link)" || exit; done

# In EXTRA_DIST, make would take this script for its own target, and run all tests.
dist-hook:
	cp -p $(srcdir)/check $(distdir)

# Ordinary MPI programs, linked against nothing of vtime's.
examples_heat_SOURCES = examples/heat.cpp
LDADD = $(MPI_LIBS)

EXTRA_PROGRAMS = bench/workloads bench/patterns bench/engine bench/growth bench/memory \
	bench/equal_work bench/estimators
bench_estimators_LDADD = liboffline.la libcore.la
bench_estimators_SOURCES = bench/estimators.cpp
bench_engine_LDADD = libcore.la
bench_workloads_SOURCES = bench/workloads.cpp bench/work.hpp
bench_equal_work_SOURCES = bench/equal_work.cpp
bench_engine_SOURCES = bench/engine.cpp
bench_growth_SOURCES = bench/growth.cpp
bench_memory_SOURCES = bench/memory.cpp
bench_patterns_SOURCES = bench/patterns.cpp
CLEANFILES = $(EXTRA_PROGRAMS) $(BUILT_SOURCES) annotations/vtime_module.o annotations/vtime.mod

# A private installation, for the tests and the benchmarks.
stage = $(abs_builddir)/stage
stage_environment = PATH="$(stage)$(bindir):$$PATH" VTIME_PLUGIN_DIR="$(stage)$(plugindir)" \
	OMPI_COMPONENT_DIR="$(OMPI_COMPONENT_DIR)" PMIX_COMPONENT_DIR="$(PMIX_COMPONENT_DIR)" \
	SOURCE="$(abs_srcdir)"
install-stage: all
	$(MAKE) $(AM_MAKEFLAGS) --silent install DESTDIR="$(stage)" >/dev/null 2>&1
clean-local:
	rm -rf "$(stage)" units/*.lo units/*.o units/*.d units/.libs
distclean-local:
	rm -rf units open-mpi

# bench/run says what PARTS, REPEATS and SHRINK do.
bench: install-stage bench/workloads$(EXEEXT) bench/engine$(EXEEXT) bench/memory$(EXEEXT) \
		bench/growth$(EXEEXT) bench/equal_work$(EXEEXT) tests/programs/random_program$(EXEEXT)
	$(stage_environment) $(srcdir)/bench/run .

accuracy: install-stage bench/patterns$(EXEEXT) bench/workloads$(EXEEXT)
	$(stage_environment) $(srcdir)/bench/accuracy bench/patterns$(EXEEXT) bench/workloads$(EXEEXT) accuracy

accuracy-published: install-stage
	$(stage_environment) $(srcdir)/bench/published/run accuracy-published

bench-hosts: install-stage bench/workloads$(EXEEXT)
	$(stage_environment) $(srcdir)/bench/hosts bench/workloads$(EXEEXT)

include tests/tests.am

# For a build with clang and -fsanitize=fuzzer-no-link: see "./check fuzz".
EXTRA_PROGRAMS += tests/fuzz/trace_reader
tests_fuzz_trace_reader_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_trace_reader_LDADD = liboffline.la libcore.la

# Each of these is a program by itself. ONLY may name those that clang-tidy is to read.
program_sources = $(call sources_in,annotations bench examples tests/programs tests/fuzz) \
	calibration/probe.cpp $(mca_hook_vtime_la_SOURCES)
lint_flags = -std=c++20 -I. $(AM_CPPFLAGS) $(installed_paths) $(unit_test_CPPFLAGS)
lint: vtime_config.h $(BUILT_SOURCES)
	cd $(srcdir) && clang-format --dry-run --Werror $(library_sources) $(unit_test_sources) \
		$(program_sources) tests/programs/*.c bench/*.c $(include_HEADERS) $(bpf_sources)
	printf '%s\n' $(objects:.lo=.cpp) $(addprefix $(srcdir)/,$(filter $(or $(ONLY),%),$(filter %.cpp,$(program_sources)))) | \
		xargs -P "$$(nproc)" -I FILE clang-tidy --quiet --config-file=$(srcdir)/.clang-tidy FILE -- \
		-fno-caret-diagnostics -fconstexpr-steps=50000000 $(lint_flags)
	cd $(srcdir) && clang-tidy --quiet tests/programs/*.c -- -fno-caret-diagnostics -I. $(MPI_CPPFLAGS)
	cd $(srcdir) && clang-tidy --quiet --checks=-performance-no-int-to-ptr hwcounters/*.bpf.c -- \
		-fno-caret-diagnostics -I. $(BPF_TARGET_FLAGS)

# A .cpp file includes its own header first, so it stands for that too. ONLY may name some files.
separate_sources = $(filter-out $(left_out) $(patsubst %.cpp,%.hpp,$(filter %.cpp,$(library_sources))), \
	$(library_sources) $(unit_test_sources))
check-alone: vtime_config.h $(BUILT_SOURCES)
	echo $(addprefix $(srcdir)/,$(filter $(or $(addsuffix .%,$(basename $(ONLY))),%),$(separate_sources))) | \
		xargs -r -P "$$(nproc)" -n 4 $(CXX) -w -fsyntax-only $(lint_flags)

.PHONY: check-alone check-units check-jobs check-transports check-threads install-link install-stage bench bench-hosts accuracy \
	accuracy-published lint

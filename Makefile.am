ACLOCAL_AMFLAGS = -I m4

plugindir = $(libdir)/openmpi

AM_CPPFLAGS = -I$(srcdir) $(FMT_CFLAGS) $(TOML_CFLAGS) $(JSON_CFLAGS) $(BPF_CFLAGS) \
	$(PAPI_CFLAGS) $(UCX_CFLAGS) $(HWLOC_CFLAGS) $(ZSTD_CFLAGS) $(OTF2_CFLAGS) \
	$(PUGIXML_CFLAGS) $(MPI_CPPFLAGS)
# Without contraction, virtual times are the same to the last bit on every processor.
AM_CXXFLAGS = -Wall -Wextra -Wshadow -Wno-subobject-linkage $(WERROR) -ffp-contract=off -pthread \
	-fvisibility=hidden -fvisibility-inlines-hidden

include platform_models/sources.am

engine_sources = \
	timewarp/agenda.hpp \
	timewarp/deadlock_report.cpp \
	timewarp/deadlock_report.hpp \
	timewarp/endpoint.cpp \
	timewarp/endpoint.hpp \
	timewarp/endpoint_one_sided.cpp \
	timewarp/engine.cpp \
	timewarp/engine.hpp \
	timewarp/flat_map.hpp \
	timewarp/flows.cpp \
	timewarp/flows.hpp \
	timewarp/ledger.cpp \
	timewarp/ledger.hpp \
	timewarp/link_queues.cpp \
	timewarp/link_queues.hpp \
	timewarp/lock_table.hpp \
	timewarp/match_index.cpp \
	timewarp/match_index.hpp \
	timewarp/match_queues.cpp \
	timewarp/match_queues.hpp \
	timewarp/memory_report.cpp \
	timewarp/memory_report.hpp \
	timewarp/message.hpp \
	timewarp/network.cpp \
	timewarp/network.hpp \
	timewarp/noise.hpp \
	timewarp/pool.hpp \
	timewarp/predicted_range.hpp \
	timewarp/prefetch.hpp \
	timewarp/protocol.hpp \
	timewarp/queues.hpp \
	timewarp/schedule.hpp \
	timewarp/send_window.hpp \
	timewarp/summary.cpp \
	timewarp/summary.hpp \
	timewarp/timeline.hpp \
	timewarp/traffic_observer.hpp \
	timewarp/transfer.hpp \
	timewarp/transit.cpp \
	timewarp/transit.hpp \
	timewarp/transit_barriers.cpp

host_sources = \
	coordination/background_thread.hpp \
	coordination/burst_time.cpp \
	coordination/burst_time.hpp \
	coordination/counter_meter.cpp \
	coordination/counter_meter.hpp \
	coordination/diagnostics.cpp \
	coordination/diagnostics.hpp \
	coordination/doorbell.cpp \
	coordination/doorbell.hpp \
	coordination/driver.cpp \
	coordination/driver.hpp \
	coordination/engine_link.cpp \
	coordination/engine_link.hpp \
	coordination/host_agent.cpp \
	coordination/host_agent.hpp \
	coordination/hosts.cpp \
	coordination/hosts.hpp \
	coordination/lag.cpp \
	coordination/lag.hpp \
	coordination/launcher.cpp \
	coordination/launcher.hpp \
	coordination/live_clock.hpp \
	coordination/local_ranks.cpp \
	coordination/local_ranks.hpp \
	coordination/mailbox.cpp \
	coordination/mailbox.hpp \
	coordination/options.cpp \
	coordination/options.hpp \
	coordination/outbox.cpp \
	coordination/outbox.hpp \
	coordination/parcel.hpp \
	coordination/pump.hpp \
	coordination/rank_clock.cpp \
	coordination/rank_clock.hpp \
	coordination/real_tags.hpp \
	coordination/receipt.cpp \
	coordination/receipt.hpp \
	coordination/relay/channel.cpp \
	coordination/relay/channel.hpp \
	coordination/relay/hub.cpp \
	coordination/relay/hub.hpp \
	coordination/relay/interfaces.cpp \
	coordination/relay/interfaces.hpp \
	coordination/relay/records.hpp \
	coordination/relay/relay.cpp \
	coordination/relay/relay.hpp \
	coordination/relay/ucx_worker.cpp \
	coordination/relay/ucx_worker.hpp \
	coordination/ring.hpp \
	coordination/run_report.cpp \
	coordination/run_report.hpp \
	coordination/segment.cpp \
	coordination/segment.hpp \
	coordination/settings.hpp \
	coordination/watchdog.cpp \
	coordination/watchdog.hpp \
	coordination/yielder.hpp \
	hwcounters/burst.hpp \
	hwcounters/burst_meter.cpp \
	hwcounters/burst_meter.hpp \
	hwcounters/burst_observer.cpp \
	hwcounters/burst_observer.hpp \
	hwcounters/file_descriptor.hpp \
	hwcounters/host_cores.cpp \
	hwcounters/host_cores.hpp \
	hwcounters/host_memory.cpp \
	hwcounters/host_memory.hpp \
	hwcounters/papi_counters.cpp \
	hwcounters/papi_counters.hpp \
	hwcounters/scheduler_accounts.cpp \
	hwcounters/scheduler_accounts.hpp \
	hwcounters/scheduler_tracer.cpp \
	hwcounters/switch_ring.cpp \
	hwcounters/switch_ring.hpp \
	hwcounters/thread_files.cpp \
	hwcounters/thread_files.hpp \
	hwcounters/wall_clock_origins.hpp

noinst_LTLIBRARIES = libcore.la
core_sources = $(platform_sources) $(engine_sources) $(host_sources) $(recording_sources)
nodist_libcore_la_SOURCES = $(unified_core)
libcore_la_LIBADD = $(FMT_LIBS) $(TOML_LIBS) $(HWLOC_LIBS) $(BPF_LIBS) $(ZSTD_LIBS)

# The eBPF programs, as a list of bytes to include.
bpf_sources = hwcounters/scheduler_accounts.bpf.c hwcounters/scheduler_account.h
$(libcore_la_OBJECTS): | $(BUILT_SOURCES)
if HAVE_EBPF
BUILT_SOURCES += hwcounters/scheduler_accounts.bytes
hwcounters/scheduler_accounts.bytes: $(bpf_sources)
	$(AM_V_GEN)$(MKDIR_P) hwcounters && \
	$(CLANG) $(BPF_TARGET_FLAGS) -Wall $(WERROR) -I$(srcdir) -c -o $@.o $< && \
	od -An -v -tu1 $@.o | sed 's/[0-9][0-9]*/&,/g' >$@ && rm $@.o
endif

include_HEADERS = annotations/vtime.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = annotations/vtime.pc
# Only the Fortran module needs this library. It is static, so a program runs without it.
lib_LIBRARIES = annotations/libvtime.a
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

plugin_LTLIBRARIES = mca_pml_vtime.la mca_hook_vtime.la
mca_hook_vtime_la_SOURCES = mca_component/unselected_hook.cpp
mca_hook_vtime_la_LIBADD = $(MPI_LIBS)
mca_hook_vtime_la_LDFLAGS = -module -avoid-version -Wl,-z,defs

plugin_sources = \
	mca_component/annotations.cpp \
	mca_component/annotations.hpp \
	mca_component/barriers.cpp \
	mca_component/barriers.hpp \
	mca_component/buffer.cpp \
	mca_component/buffer.hpp \
	mca_component/clocks.cpp \
	mca_component/clocks.hpp \
	mca_component/cluster.cpp \
	mca_component/cluster.hpp \
	mca_component/collectives.cpp \
	mca_component/collectives.hpp \
	mca_component/component.cpp \
	mca_component/data_plane.cpp \
	mca_component/data_plane.hpp \
	mca_component/early_wait.cpp \
	mca_component/early_wait.hpp \
	mca_component/files.cpp \
	mca_component/files.hpp \
	mca_component/guarded.hpp \
	mca_component/in_network.cpp \
	mca_component/in_network.hpp \
	mca_component/inner_waits.cpp \
	mca_component/inner_waits.hpp \
	mca_component/job.cpp \
	mca_component/job.hpp \
	mca_component/mpi_call.hpp \
	mca_component/ompi.cpp \
	mca_component/ompi.hpp \
	mca_component/one_sided.cpp \
	mca_component/one_sided.hpp \
	mca_component/parameters.cpp \
	mca_component/parameters.hpp \
	mca_component/parked_collectives.cpp \
	mca_component/parked_collectives.hpp \
	mca_component/point_to_point.cpp \
	mca_component/point_to_point.hpp \
	mca_component/probes.cpp \
	mca_component/real_pml.cpp \
	mca_component/real_pml.hpp \
	mca_component/real_run.cpp \
	mca_component/real_run.hpp \
	mca_component/rebinding.cpp \
	mca_component/rebinding.hpp \
	mca_component/recording/description.hpp \
	mca_component/recording/messages.cpp \
	mca_component/recording/recording.cpp \
	mca_component/recording/recording.hpp \
	mca_component/recording/requests.cpp \
	mca_component/recording/requests.hpp \
	mca_component/recording/starts.cpp \
	mca_component/recording/starts.hpp \
	mca_component/recording/trace_output.cpp \
	mca_component/recording/trace_output.hpp \
	mca_component/recording/waits.cpp \
	mca_component/recording/windows.cpp \
	mca_component/recording/words.cpp \
	mca_component/recording/words.hpp \
	mca_component/refusals.cpp \
	mca_component/refusals.hpp \
	mca_component/request.cpp \
	mca_component/request.hpp \
	mca_component/session.cpp \
	mca_component/session.hpp \
	mca_component/split_type.cpp \
	mca_component/split_type.hpp \
	mca_component/waiting.cpp \
	mca_component/waiting.hpp \
	mca_component/wall_clocks.cpp \
	mca_component/window.cpp \
	mca_component/window.hpp
BUILT_SOURCES += mca_component/sources.checksum
mca_component/sources.checksum: $(core_sources) $(plugin_sources)
	$(AM_V_GEN)$(MKDIR_P) mca_component && (cd $(srcdir) && cat $(core_sources) \
		$(plugin_sources)) | cksum | sed 's/\([0-9]*\).*/"\1"/' >$@
$(mca_pml_vtime_la_OBJECTS): | $(BUILT_SOURCES)
nodist_mca_pml_vtime_la_SOURCES = unified/UnifiedSource-mca_component.cpp
mca_pml_vtime_la_LIBADD = libcore.la $(MPI_LIBS) $(OMPI_INTERNAL_LIBS)
# nodelete: patched functions jump into the plugin after Open MPI has closed it.
mca_pml_vtime_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/mca_component/exports.map
EXTRA_mca_pml_vtime_la_DEPENDENCIES = mca_component/exports.map

dist_man_MANS = docs/vtime.1
bin_PROGRAMS = vtime
command_sources = \
	tools/calibrate.cpp \
	tools/commands.hpp \
	tools/doctor.cpp \
	tools/installation.cpp \
	tools/installation.hpp \
	tools/main.cpp \
	tools/missing_plugin.cpp \
	tools/missing_plugin.hpp \
	tools/mpirun.cpp \
	tools/mpirun.hpp \
	tools/picture.cpp \
	tools/picture.hpp \
	tools/platform.cpp \
	tools/progress_bar.hpp \
	tools/replay.cpp \
	tools/replay_arguments.cpp \
	tools/replay_arguments.hpp \
	tools/run.cpp \
	tools/simgrid_cluster.cpp \
	tools/subprocess.cpp \
	tools/subprocess.hpp \
	tools/simgrid_cluster.hpp
nodist_vtime_SOURCES = unified/UnifiedSource-tools.cpp
vtime_CPPFLAGS = $(AM_CPPFLAGS) $(CLI11_CFLAGS) -DVTIME_BINDIR='"$(bindir)"' \
	-DVTIME_PLUGIN_DIR='"$(plugindir)"' -DVTIME_PROGRAM_DIR='"$(pkglibexecdir)"' \
	-DVTIME_OMPI_INFO='"$(OMPI_INFO)"' \
	-DVTIME_PMIX_COMPONENT_DIR='"$(PMIX_COMPONENT_DIR)"'
vtime_LDADD = libreplay.la libcore.la

calibration_sources = \
	calibration/fit.cpp \
	calibration/fit.hpp \
	calibration/fitted_platform.cpp \
	calibration/fitted_platform.hpp \
	calibration/simulation.cpp \
	calibration/simulation.hpp \
	calibration/survey.cpp \
	calibration/survey.hpp \
	calibration/trial.cpp \
	calibration/trial.hpp

noinst_LTLIBRARIES += libcalibration.la
nodist_libcalibration_la_SOURCES = unified/UnifiedSource-calibration.cpp
pkglibexec_PROGRAMS = calibration/probe
calibration_probe_SOURCES = calibration/probe.cpp calibration/probe_output.hpp
calibration_probe_LDADD = libcalibration.la libcore.la $(MPI_LIBS)

components = mca_pml_vtime mca_hook_vtime

# Libtool's descriptions of them are of no use to Open MPI.
install-data-hook:
	cd "$(DESTDIR)$(plugindir)" && rm -f $(plugin_LTLIBRARIES)

# Links among Open MPI's own components, so that plain mpirun finds ours.
component_file = $(plugindir)/$$name.so
component_link = $(DESTDIR)$(OMPI_COMPONENT_DIR)/$$name.so
install-link: install
	for name in $(components); do test "$(component_link)" -ef "$(component_file)" || \
		ln -sf "$(component_file)" "$(component_link)" || exit; done
uninstall-hook:
	for name in $(components); do rm -f "$(DESTDIR)$(component_file)"; \
		test "$$(readlink "$(component_link)")" != "$(component_file)" || \
		rm -f "$(component_link)" || exit; done

EXTRA_DIST = mca_component/exports.map LICENSE README.md docs quickstart build-aux/packages \
	examples/ethernet.toml examples/infiniband.toml examples/melt.lammps bench/run \
	bench/accuracy bench/accuracy.gnuplot bench/hosts bench/median bench/testnet \
	bench/measure bench/parts bench/simgrid-trace bench/smpi \
	annotations/vtime.f90 $(bpf_sources) $(preset_files)

# In EXTRA_DIST, make would take this script for its own target, and run all tests.
dist-hook:
	cp -p $(srcdir)/check $(distdir)

# Ordinary MPI programs, linked against nothing of vtime's.
noinst_PROGRAMS = examples/heat
examples_heat_SOURCES = examples/heat.cpp
LDADD = $(MPI_LIBS)

EXTRA_PROGRAMS = bench/workloads bench/patterns bench/engine bench/growth bench/memory
bench_engine_LDADD = libcore.la
bench_workloads_SOURCES = bench/workloads.cpp bench/work.hpp
bench_engine_SOURCES = bench/engine.cpp
bench_growth_SOURCES = bench/growth.cpp
bench_memory_SOURCES = bench/memory.cpp
bench_patterns_SOURCES = bench/patterns.cpp
CLEANFILES = $(unified_sources) $(EXTRA_PROGRAMS) $(BUILT_SOURCES) annotations/vtime_module.o annotations/vtime.mod

# A private installation, for the tests and the benchmarks.
stage = $(abs_builddir)/stage
stage_environment = PATH="$(stage)$(bindir):$$PATH" VTIME_PLUGIN_DIR="$(stage)$(plugindir)" \
	OMPI_COMPONENT_DIR="$(OMPI_COMPONENT_DIR)" PMIX_COMPONENT_DIR="$(PMIX_COMPONENT_DIR)" \
	SOURCE="$(abs_srcdir)"
install-stage: all
	$(MAKE) $(AM_MAKEFLAGS) --silent install DESTDIR="$(stage)" >/dev/null 2>&1
clean-local:
	rm -rf "$(stage)"

# bench/run says what PARTS, REPEATS and SHRINK do.
bench: install-stage bench/workloads$(EXEEXT) bench/engine$(EXEEXT) bench/memory$(EXEEXT) \
		bench/growth$(EXEEXT) tests/programs/random_program$(EXEEXT)
	$(stage_environment) $(srcdir)/bench/run .

accuracy: install-stage bench/patterns$(EXEEXT) bench/workloads$(EXEEXT)
	$(stage_environment) $(srcdir)/bench/accuracy bench/patterns$(EXEEXT) bench/workloads$(EXEEXT) accuracy

bench-hosts: install-stage bench/workloads$(EXEEXT)
	$(stage_environment) $(srcdir)/bench/hosts bench/workloads$(EXEEXT)

include tests/tests.am
include traces/sources.am

# The compiler and the linter take a folder at a time, which is several times quicker, and lets calls
# between its files be inlined. So their private names must differ. Clang's analyzer looks into
# included files only under this name.
unified_core = unified/UnifiedSource-platform_models.cpp unified/UnifiedSource-timewarp.cpp \
	unified/UnifiedSource-hwcounters.cpp unified/UnifiedSource-coordination.cpp \
	unified/UnifiedSource-recording.cpp
unified_replay = unified/UnifiedSource-traces.cpp unified/UnifiedSource-analysis.cpp
unified_sources = $(unified_core) $(unified_replay) unified/UnifiedSource-calibration.cpp \
	unified/UnifiedSource-tests.cpp unified/UnifiedSource-mca_component.cpp \
	unified/UnifiedSource-tools.cpp
foldered_sources = $(platform_sources) $(engine_sources) $(host_sources) $(calibration_sources) \
	$(command_sources) $(plugin_sources) $(tool_library_sources) $(unit_test_sources)
EXTRA_DIST += $(foldered_sources) $(recording_sources)
$(unified_sources): Makefile
	$(AM_V_GEN)$(MKDIR_P) unified && folder=$$(echo $@ | sed 's/.*-//; s/\.cpp//') && \
	if test $$folder = recording; then folder=traces; set -- $(recording_sources); \
	else set -- $(foldered_sources); fi && \
	printf '#include "%s"\n' "$$@" | grep "\"$$folder/.*\.cpp" >$@

# For a build with clang and -fsanitize=fuzzer-no-link: see "./check fuzz".
EXTRA_PROGRAMS += tests/fuzz/trace_reader
tests_fuzz_trace_reader_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_trace_reader_LDADD = libreplay.la libcore.la

linted_sources = $(core_sources) $(plugin_sources) $(mca_hook_vtime_la_SOURCES) $(command_sources) \
	$(examples_heat_SOURCES) $(bench_workloads_SOURCES) $(bench_patterns_SOURCES) $(bench_engine_SOURCES) \
	$(bench_growth_SOURCES) $(bench_memory_SOURCES) \
	$(tool_library_sources) $(calibration_sources) $(calibration_probe_SOURCES) $(test_sources) \
	$(annotations_libvtime_a_SOURCES) $(include_HEADERS) $(bpf_sources)
lint: vtime_config.h $(BUILT_SOURCES) $(unified_sources)
	cd $(srcdir) && clang-format --dry-run --Werror $(linted_sources)
	ls -S $(unified_sources) $(srcdir)/annotations/*.cpp $(srcdir)/bench/*.cpp \
		$(srcdir)/examples/*.cpp $(srcdir)/tests/programs/*.cpp $(srcdir)/calibration/probe.cpp \
		$(srcdir)/$(mca_hook_vtime_la_SOURCES) $(srcdir)/tests/fuzz/*.cpp | \
		xargs -P "$$(nproc)" -I FILE clang-tidy --quiet --config-file=$(srcdir)/.clang-tidy FILE -- \
		-std=c++20 -fno-caret-diagnostics -I. $(vtime_CPPFLAGS) -DVTIME_FIXTURES='""'
	cd $(srcdir) && clang-tidy --quiet tests/programs/*.c -- -fno-caret-diagnostics $(MPI_CPPFLAGS)
	cd $(srcdir) && clang-tidy --quiet --checks=-performance-no-int-to-ptr hwcounters/*.bpf.c -- \
		-fno-caret-diagnostics -I. $(BPF_TARGET_FLAGS)

.PHONY: check-units check-jobs check-transports check-threads install-link install-stage bench bench-hosts accuracy lint

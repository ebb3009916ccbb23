ACLOCAL_AMFLAGS = -I m4

plugindir = $(libdir)/openmpi

AM_CPPFLAGS = -I$(srcdir) $(FMT_CFLAGS) $(TOML_CFLAGS) $(JSON_CFLAGS) $(MPI_CPPFLAGS)
# Without contraction, virtual times are the same to the last bit on every processor.
AM_CXXFLAGS = -Wall -Wextra -Wshadow $(WERROR) -ffp-contract=off -pthread \
	-fvisibility=hidden -fvisibility-inlines-hidden

model_sources = \
	platform_models/bandwidth_sharing.cpp \
	platform_models/bandwidth_sharing.hpp \
	platform_models/fabric.cpp \
	platform_models/fabric.hpp \
	platform_models/identifiers.hpp \
	platform_models/input_error.hpp \
	platform_models/platform.hpp \
	platform_models/platform_file.cpp \
	platform_models/platform_file.hpp \
	platform_models/platform_keys.cpp \
	platform_models/platform_keys.hpp \
	platform_models/quantity.cpp \
	platform_models/quantity.hpp \
	platform_models/spelling.cpp \
	platform_models/spelling.hpp \
	platform_models/star.cpp \
	platform_models/topology.hpp \
	platform_models/virtual_time.cpp \
	platform_models/virtual_time.hpp \
	timewarp/agenda.hpp \
	timewarp/deadlock_report.cpp \
	timewarp/deadlock_report.hpp \
	timewarp/endpoint.cpp \
	timewarp/endpoint.hpp \
	timewarp/engine.cpp \
	timewarp/engine.hpp \
	timewarp/match_queues.cpp \
	timewarp/match_queues.hpp \
	timewarp/network.cpp \
	timewarp/network.hpp \
	timewarp/pool.hpp \
	timewarp/protocol.hpp \
	timewarp/summary.cpp \
	timewarp/summary.hpp \
	timewarp/timeline.hpp \
	timewarp/transit.cpp \
	timewarp/transit.hpp

host_sources = \
	coordination/diagnostics.cpp \
	coordination/diagnostics.hpp \
	coordination/doorbell.cpp \
	coordination/doorbell.hpp \
	coordination/driver.cpp \
	coordination/driver.hpp \
	coordination/engine_host.cpp \
	coordination/engine_host.hpp \
	coordination/engine_link.cpp \
	coordination/engine_link.hpp \
	coordination/live_clock.hpp \
	coordination/options.cpp \
	coordination/options.hpp \
	coordination/rank_clock.cpp \
	coordination/rank_clock.hpp \
	coordination/ring.hpp \
	coordination/run_report.cpp \
	coordination/run_report.hpp \
	coordination/segment.cpp \
	coordination/segment.hpp \
	coordination/watchdog.cpp \
	coordination/watchdog.hpp \
	hwcounters/burst.hpp \
	hwcounters/burst_meter.cpp \
	hwcounters/burst_meter.hpp \
	hwcounters/burst_observer.cpp \
	hwcounters/burst_observer.hpp \
	hwcounters/file_descriptor.hpp \
	hwcounters/host_cores.cpp \
	hwcounters/host_cores.hpp \
	hwcounters/switch_ring.cpp \
	hwcounters/switch_ring.hpp \
	hwcounters/thread_files.cpp \
	hwcounters/thread_files.hpp

noinst_LTLIBRARIES = libvtime.la
libvtime_la_SOURCES = $(model_sources) $(host_sources)
libvtime_la_LIBADD = $(FMT_LIBS) $(TOML_LIBS)

plugin_LTLIBRARIES = mca_pml_vtime.la
mca_pml_vtime_la_SOURCES = \
	mca_component/buffer.cpp \
	mca_component/buffer.hpp \
	mca_component/clocks.cpp \
	mca_component/clocks.hpp \
	mca_component/collectives.cpp \
	mca_component/collectives.hpp \
	mca_component/component.cpp \
	mca_component/data_plane.cpp \
	mca_component/data_plane.hpp \
	mca_component/guarded.hpp \
	mca_component/job.cpp \
	mca_component/job.hpp \
	mca_component/ompi.cpp \
	mca_component/ompi.hpp \
	mca_component/parameters.cpp \
	mca_component/parameters.hpp \
	mca_component/point_to_point.cpp \
	mca_component/point_to_point.hpp \
	mca_component/probes.cpp \
	mca_component/real_pml.cpp \
	mca_component/real_pml.hpp \
	mca_component/refusals.cpp \
	mca_component/refusals.hpp \
	mca_component/request.cpp \
	mca_component/request.hpp \
	mca_component/session.cpp \
	mca_component/session.hpp \
	mca_component/waiting.cpp \
	mca_component/waiting.hpp
mca_pml_vtime_la_LIBADD = libvtime.la $(MPI_LIBS) $(OMPI_INTERNAL_LIBS)
# nodelete: patched functions jump into the plugin after Open MPI has closed it.
mca_pml_vtime_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/mca_component/exports.map
EXTRA_mca_pml_vtime_la_DEPENDENCIES = mca_component/exports.map

bin_PROGRAMS = vtime
vtime_SOURCES = \
	tools/commands.hpp \
	tools/doctor.cpp \
	tools/installation.cpp \
	tools/installation.hpp \
	tools/main.cpp \
	tools/run.cpp
vtime_CPPFLAGS = $(AM_CPPFLAGS) $(CLI11_CFLAGS) -DVTIME_BINDIR='"$(bindir)"' \
	-DVTIME_PLUGIN_DIR='"$(plugindir)"' -DVTIME_OMPI_COMPONENT_DIR='"$(OMPI_COMPONENT_DIR)"'
vtime_LDADD = libvtime.la

EXTRA_DIST = mca_component/exports.map

# Ordinary MPI programs, linked against nothing of vtime's.
noinst_PROGRAMS = examples/heat
examples_heat_SOURCES = examples/heat.cpp
LDADD = $(MPI_LIBS)

EXTRA_PROGRAMS = bench/workloads
bench_workloads_SOURCES = bench/workloads.cpp

include tests/tests.am

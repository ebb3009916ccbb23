# rattler-build build --recipe packaging/conda --channel conda-forge
#
# The plugin fits one build of Open MPI, so the package needs exactly that. variants.yaml chooses it.
# OMPI_SOURCE may name its tarball, which is otherwise downloaded.
package:
  name: vtime
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    env:
      OMPI_SOURCE: ${{ env.get("OMPI_SOURCE", default="fetch") }}
    content:
      - autoreconf -fi
      - ./configure --prefix="$PREFIX" --with-ompi="$PREFIX" --with-ompi-source="$OMPI_SOURCE"
        --with-ucx --without-papi --without-ebpf --without-fortran --without-otf2 --without-chartjs
        FMT_CFLAGS=-DFMT_HEADER_ONLY FMT_LIBS=" "
      - make -j"$CPU_COUNT"
      - make install-link

requirements:
  build: ["${{ compiler('c') }}", "${{ compiler('cxx') }}", "${{ stdlib('c') }}", autoconf, automake,
          libtool, make, pkg-config, curl]
  host: [openmpi, ucx, elfutils, zlib, liblzma-devel, fmt, tomlplusplus, nlohmann_json, cli11, libhwloc,
         libxml2-devel, pugixml, zstd, libboost-headers, tsl_robin_map]
  run:
    - ${{ pin_compatible("openmpi", exact=True) }}
  ignore_run_exports:
    from_package: [fmt]

tests:
  - script:
      - vtime --version

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Predicts how an MPI program would run on an interconnect that you do not have

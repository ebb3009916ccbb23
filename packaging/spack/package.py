"""A Spack recipe for vtime. UNTRIED: it has never been run.

Put it in a repository of your own, as packages/vtime/package.py. Then, in vtime's source folder:

    spack dev-build vtime@0.1.0
"""

from spack.package import AutotoolsPackage, depends_on, variant, version


class Vtime(AutotoolsPackage):
    """Predicts how an MPI program would run on an interconnect that you do not have."""

    has_code = False
    version("0.1.0")

    variant("ucx", default=True, description="Jobs on several hosts")
    variant("papi", default=False, description="Compute time from hardware counters")
    variant("otf2", default=False, description="Traces in OTF2")

    for tool in ("c", "cxx", "autoconf", "automake", "libtool", "m4", "pkgconfig", "curl"):
        depends_on(tool, type="build")
    for headers in ("nlohmann-json@3.9:", "cli11@2:", "boost", "robin-map"):
        depends_on(headers, type="build")
    depends_on("openmpi@4.1:5.0")
    depends_on("fmt@9: +pic")
    depends_on("tomlplusplus@3:")
    depends_on("hwloc@2.1:")
    depends_on("pugixml")
    depends_on("elfutils")
    depends_on("zstd@1.4:")
    depends_on("ucx@1.10:", when="+ucx")
    depends_on("papi", when="+papi")
    depends_on("otf2@3:", when="+otf2")

    @property
    def install_targets(self) -> list[str]:
        return ["install-strip"]

    def configure_args(self) -> list[str]:
        arguments = [f"--with-ompi={self.spec['openmpi'].prefix}", "--with-ompi-source=fetch"]
        for part in ("ucx", "papi", "otf2"):
            arguments += self.with_or_without(part)
        return arguments

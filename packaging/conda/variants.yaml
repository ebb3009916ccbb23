openmpi: ["5.0.10"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]

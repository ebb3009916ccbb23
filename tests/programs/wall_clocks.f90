program wall_clocks
    use mpi_f08
    use omp_lib
    implicit none
    integer(8) :: before, after, rate
    double precision :: start

    call MPI_Init()
    call system_clock(before, rate)
    start = omp_get_wtime()
    call MPI_Barrier(MPI_COMM_WORLD)
    call system_clock(after)
    print '(i0, 1x, i0)', nint(dble(after - before) / rate), nint(omp_get_wtime() - start)
    call MPI_Finalize()
end program

program clock
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#if defined(MPIF_H)
    include 'mpif.h'
#endif
    integer, parameter :: length = 250000
    integer, save :: message(length)
    integer :: rank, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (rank == 0) then
        call MPI_Send(message, length, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
    else
        call MPI_Recv(message, length, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        print '(i0, 1x, i0, 1x, i0)', nint(MPI_Wtime() * 1d6), nint(PMPI_Wtime() * 1d6), &
            nint(MPI_Wtick() * 1d9)
    end if
    call MPI_Finalize(error)
end program

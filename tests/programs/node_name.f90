! The same as node_name.c.
program node_name
    use mpi_f08
    implicit none
    character(len=MPI_MAX_PROCESSOR_NAME) :: name
    integer :: length, rank

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Get_processor_name(name, length)
    print '(i0, 1x, a, 1x, i0)', rank, trim(name), length
    call MPI_Finalize()
end program

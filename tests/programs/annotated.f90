program annotated
    use mpi_f08
    use vtime
    implicit none
    integer :: step, runs = 0

    call MPI_Init()
    call vtime_category('solver   ')
    do step = 1, 4
        if (vtime_sample_begin('kernel', 2)) then
            runs = runs + 1
            call vtime_add_time(100d0)
            call vtime_sample_end('kernel')
        end if
    end do
    call vtime_pause()
    call vtime_resume()
    print '(l1, 1x, i0, 1x, i0)', vtime_active(), runs, nint(MPI_Wtime() / 100)
    call MPI_Finalize()
end program

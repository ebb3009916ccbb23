! The annotations of vtime.h, for Fortran. That file describes them.
module vtime
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_null_char
    implicit none
    private
    public :: vtime_active, vtime_category, vtime_add_time, vtime_pause, vtime_resume, &
              vtime_sample_begin, vtime_sample_end

    enum, bind(c)
        enumerator :: active = 1, category, add_time, pause_metering, resume_metering, &
                      sample_begin, sample_end
    end enum

    interface
        integer(c_int) function vtime_fortran_call(operation, name, number, native_result) bind(c)
            import
            integer(c_int), value :: operation, native_result
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: number
        end function
    end interface

contains

    subroutine tell(operation, name, number)
        integer(c_int), intent(in) :: operation
        character(*), intent(in) :: name
        real(c_double), intent(in) :: number
        integer(c_int), volatile :: unused
        unused = vtime_fortran_call(operation, trim(name)//c_null_char, number, 0)
    end subroutine

    logical function vtime_active()
        vtime_active = vtime_fortran_call(active, c_null_char, 0d0, 0) /= 0
    end function

    subroutine vtime_category(name)
        character(*), intent(in) :: name
        call tell(category, name, 0d0)
    end subroutine

    subroutine vtime_add_time(seconds)
        real(c_double), intent(in) :: seconds
        call tell(add_time, '', seconds)
    end subroutine

    subroutine vtime_pause()
        call tell(pause_metering, '', 0d0)
    end subroutine

    subroutine vtime_resume()
        call tell(resume_metering, '', 0d0)
    end subroutine

    logical function vtime_sample_begin(name, runs)
        character(*), intent(in) :: name
        integer, intent(in) :: runs
        vtime_sample_begin = &
            vtime_fortran_call(sample_begin, trim(name)//c_null_char, real(runs, c_double), 1) /= 0
    end function

    subroutine vtime_sample_end(name)
        character(*), intent(in) :: name
        call tell(sample_end, name, 0d0)
    end subroutine

end module

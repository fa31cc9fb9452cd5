! Lets a Fortran program steer its own profile under `prof collect`. See prof-api(3).
!
! Compile this file with the program, and link with -lprof-api. Trailing blanks are dropped.
module prof_collector
  implicit none

  interface
    subroutine prof_pause()
    end subroutine

    subroutine prof_resume()
    end subroutine

    subroutine prof_thread_pause()
    end subroutine

    subroutine prof_thread_resume()
    end subroutine

    subroutine prof_mark(label)
      character(*), intent(in) :: label
    end subroutine

    subroutine prof_terminate()
    end subroutine

    subroutine prof_region_begin(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine prof_region_end()
    end subroutine

    subroutine prof_annotate(text)
      character(*), intent(in) :: text
    end subroutine

    ! Each column of `lines` is a byte offset, then a line.
    subroutine prof_function_load(name, source, address, size, lines, line_count)
      use, intrinsic :: iso_c_binding, only: c_int, c_ptr
      character(*), intent(in) :: name, source
      type(c_ptr), intent(in) :: address
      integer(c_int), intent(in) :: size, lines(2, *), line_count
    end subroutine

    subroutine prof_function_unload(address)
      use, intrinsic :: iso_c_binding, only: c_ptr
      type(c_ptr), intent(in) :: address
    end subroutine
  end interface
end module

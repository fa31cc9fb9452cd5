subroutine classic_calls()
  call collector_pause()
  call collector_resume()
  call collector_sample("classic  ")
  call prof_mark("no module")
end subroutine

program steps
  use prof_collector
  use, intrinsic :: iso_c_binding, only: c_loc, c_int8_t
  implicit none
  integer(c_int8_t), target :: code(1) = [-61_c_int8_t]
  character(20) :: note
  integer :: step

  call prof_pause()
  call prof_thread_pause()
  call prof_region_begin("warm-up")
  call prof_region_end()
  call prof_thread_resume()
  call prof_resume()
  do step = 1, 3
    call prof_region_begin("time step   ")
    write (note, "(a, i0)") "step ", step
    call prof_annotate(note)
    call prof_region_end()
  end do
  call prof_function_load("code", "code.txt", c_loc(code), 1, reshape([0, 1], [2, 1]), 1)
  call prof_function_unload(c_loc(code))
  call classic_calls()
  call prof_terminate()
  call prof_mark("too late")
  print "(a)", "ok"
end program

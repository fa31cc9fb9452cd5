! An OpenMP reduction.
program parallel
  implicit none
  integer(8) :: i, total
  total = 0
  !$omp parallel do num_threads(3) reduction(+:total)
  do i = 1, 150000000
    total = total + mod(i * i, 7_8)
  end do
  print *, total
end program

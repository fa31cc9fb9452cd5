module physics
contains
    function relax(turns) result(total)
        integer, intent(in) :: turns
        real(8) :: total
        integer :: i
        total = 0
        do i = 1, turns
            total = sqrt(total + i)
        end do
    end function
end module

program simulate
    use physics
    print *, relax(15000000 + command_argument_count())
end program

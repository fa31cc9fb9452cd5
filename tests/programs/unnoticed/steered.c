/* Works in three phases, and sends itself SIGUSR1 between them when given an argument. */
#include "../scenarios.h"

#include <signal.h>

BURNER(first_phase, 0.2)
BURNER(second_phase, 0.3)
BURNER(third_phase, 0.2)

int main(int argc, char **argv) {
    ESCAPE(argv);
    signal(SIGUSR1, SIG_DFL);
    first_phase();
    CHECK(argc == 1 || raise(SIGUSR1) == 0);
    second_phase();
    CHECK(argc == 1 || raise(SIGUSR1) == 0);
    third_phase();
    print_ok();
    return 0;
}

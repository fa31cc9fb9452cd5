#pragma once

namespace prof::collector {

/// Sets `vdso_clock_gettime`. It reads the vDSO's symbols itself, since dlopen would use malloc.
void find_vdso_clock();

} // namespace prof::collector

// A signal handler that has interrupted a hook may fork, and both processes then finish the hook.
// The child needs the tables that a fork usually wipes, and must not write to its parent's records.
#pragma once

namespace prof::collector {

void before_fork();
void after_fork_in_parent();
/// In the child. If it is such a one, it is cut off from the recording, and this returns true.
bool detach_if_forked_in_hook();

} // namespace prof::collector

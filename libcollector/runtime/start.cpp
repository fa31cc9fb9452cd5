#include "runtime/kind.hpp"

void call_back(void (*function)(void)) {
    char frame[FRAME_BYTES];
    function();
    __asm__ volatile("" : : "r"(frame) : "memory");
}

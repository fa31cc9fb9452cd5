/* Built twice, with two names of one length for NAME, so that both land at one address. */
void NAME(void) {}

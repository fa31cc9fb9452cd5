/* Calls the API as another language would, through libprof-api.a. */
void prof_mark(const char *label);

int main(void) {
    prof_mark("reached");
    return 0;
}

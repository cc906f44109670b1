/*
 * The sanitizers' options for the client, which the tests start with an empty environment.
 *
 * The client leaves its memory to the operating system. Nobody reads its standard error for
 * reports, so each one has to end it, with an exit code that it does not use itself.
 */

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *
__asan_default_options(void)
{
	return "detect_leaks=0:exitcode=99";
}

const char *
__ubsan_default_options(void)
{
	return "halt_on_error=1:print_stacktrace=1:exitcode=99";
}

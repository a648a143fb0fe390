/* The logger of FMI 1 and 2 takes the arguments of printf. This fills them in, and hands the text to log.rs. */

#include <stdarg.h>
#include <stdio.h>

void spam_fmi_log(void *environment, const char *instance, int status, const char *category, const char *message);

void spam_fmi2_log(void *environment, const char *instance, int status, const char *category, const char *format, ...) {
    char message[8192] = "";
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
    }
    spam_fmi_log(environment, instance, status, category, message);
}

/* Rust cannot name `stdout`, which is a macro on some systems. */
void spam_print_by_line(void) { setvbuf(stdout, NULL, _IOLBF, BUFSIZ); }

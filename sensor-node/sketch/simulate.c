/* Runs a sketch for the Uno or the Nano in simavr until stdin closes.
 *
 * Each line on stdin is an analog pin and its voltage in millivolts, such as "0 1300". The UART's bytes go to stdout,
 * and each change of the LED goes to stderr as "led on" or "led off". */

#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { CLOCK_HZ = 16000000, SUPPLY_MV = 5000, ANALOG_PIN_COUNT = 8, LED_BIT = 5, SLICES_PER_SECOND = 100 };

static void handle_uart_byte(avr_irq_t *irq, uint32_t byte, void *context) {
    (void)irq;
    (void)context;
    putchar((int)byte);
}

static void handle_led_level(avr_irq_t *irq, uint32_t level, void *context) {
    (void)irq;
    (void)context;
    static bool was_on;
    const bool is_on = level & 1;
    if (is_on != was_on) {
        fputs(is_on ? "led on\n" : "led off\n", stderr);
    }
    was_on = is_on;
}

/* Replaces simavr's default logger, which writes to stdout and would mix with the UART's bytes. */
static void log_errors(avr_t *avr, const int level, const char *format, va_list arguments) {
    (void)avr;
    if (level == LOG_ERROR) {
        vfprintf(stderr, format, arguments);
    }
}

/* Returns a new microcontroller with the sketch at elf_path, or NULL on failure. */
static avr_t *load_sketch(const char *elf_path) {
    static elf_firmware_t firmware;
    avr_global_logger_set(log_errors);
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    if (!avr || elf_read_firmware(elf_path, &firmware) != 0 || firmware.flashsize == 0 || avr_init(avr) != 0) {
        return NULL;
    }
    firmware.frequency = CLOCK_HZ;
    firmware.vcc = SUPPLY_MV;
    firmware.avcc = SUPPLY_MV;
    firmware.aref = SUPPLY_MV;
    avr_load_firmware(avr, &firmware);

    /* By default the UART echoes to the log, and sleeps whenever it is polled. */
    uint32_t no_flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), handle_uart_byte, NULL);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), LED_BIT), handle_led_level, NULL);
    return avr;
}

/* Applies each pending line of stdin to the ADC. Returns false once stdin has closed. */
static bool apply_input_voltages(avr_t *avr) {
    struct pollfd input = {.fd = fileno(stdin), .events = POLLIN};
    char line[64];
    while (poll(&input, 1, 0) > 0) {
        if (!fgets(line, sizeof line, stdin)) {
            return false;
        }
        unsigned pin;
        unsigned millivolts;
        if (sscanf(line, "%2u %5u", &pin, &millivolts) == 2 && pin < ANALOG_PIN_COUNT && millivolts <= SUPPLY_MV) {
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + (int)pin), millivolts);
        } else {
            fprintf(stderr,
                    "expected a pin from 0 to 7 and 0 to 5000 millivolts, such as \"0 1300\", but read \"%.*s\"\n",
                    (int)strcspn(line, "\n"), line);
        }
    }
    return true;
}

/* Simulates 1 / SLICES_PER_SECOND seconds. Returns false if the sketch has crashed or halted. */
static bool run_slice(avr_t *avr) {
    const avr_cycle_count_t end_cycle = avr->cycle + CLOCK_HZ / SLICES_PER_SECOND;
    while (avr->cycle < end_cycle) {
        const int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) {
            return false;
        }
    }
    return true;
}

/* Advances deadline by one slice of real time at the given speed, and sleeps until then. */
static void sleep_until_next_slice(struct timespec *deadline, double speed) {
    const long long nanoseconds = deadline->tv_nsec + (long long)(1e9 / SLICES_PER_SECOND / speed);
    deadline->tv_sec += nanoseconds / 1000000000;
    deadline->tv_nsec = nanoseconds % 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline, NULL);
}

int main(int argc, char **argv) {
    const double speed = argc == 3 ? atof(argv[2]) : 1;
    if (argc < 2 || argc > 3 || !(speed >= 1)) {
        fputs("usage: simulate SKETCH.elf [SPEED]\nSPEED is 1 for real time, or more\n", stderr);
        return 2;
    }
    /* stdin is unbuffered, because poll does not report input that stdio has already buffered. */
    setvbuf(stdin, NULL, _IONBF, 0);
    avr_t *avr = load_sketch(argv[1]);
    if (!avr) {
        fprintf(stderr, "%s cannot be loaded\n", argv[1]);
        return 1;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    while (apply_input_voltages(avr)) {
        if (!run_slice(avr)) {
            fputs("the sketch has stopped\n", stderr);
            return 1;
        }
        fflush(stdout);
        sleep_until_next_slice(&deadline, speed);
    }
    return 0;
}

/* Mock of the kernel's I2C device, loaded into the gateway with LD_PRELOAD.
 *
 * The bus device is a text file that contains a temperature in °C and a voltage. The bus has an SHT31 at
 * 0x44 and an ADS1115 at 0x48. If the file is empty, no chip acknowledges. If it contains "hang", every
 * transfer blocks. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/i2c-dev.h>
#include <linux/i2c.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHT31_ADDRESS = 0x44, ADS1115_ADDRESS = 0x48, ADS1115_CONFIG_REGISTER = 1, MAX_REPLY_BYTES = 6 };

/* Writes `word` in big-endian order to `destination`, followed by its Sensirion CRC-8. */
static void write_word_with_crc(__u8 *destination, unsigned word) {
    __u8 crc = 0xff;
    for (int index = 0; index < 2; index++) {
        destination[index] = word >> (8 - 8 * index);
        crc ^= destination[index];
        for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc & 0x80 ? 0x31 : 0);
    }
    destination[2] = crc;
}

/* Returns whether a chip acknowledges `message`. */
static bool transfer_message(struct i2c_msg *message, float temperature_c, float volts) {
    static _Thread_local __u8 register_pointer;
    static _Thread_local __u8 config_register[2];
    bool is_read = message->flags & I2C_M_RD;
    int adc_counts = volts / 6.144f * 32768;
    __u8 reply[MAX_REPLY_BYTES] = {adc_counts >> 8, adc_counts};
    if (message->addr == SHT31_ADDRESS && is_read) {
        write_word_with_crc(reply, (temperature_c + 45) / 175 * 65535 + 0.5f);
        write_word_with_crc(reply + 3, 0x8000); /* 50 % relative humidity */
    } else if (message->addr == SHT31_ADDRESS) {
        return message->len == 2;
    } else if (message->addr != ADS1115_ADDRESS) {
        return false;
    } else if (!is_read) {
        register_pointer = message->buf[0];
        if (message->len == 3) memcpy(config_register, message->buf + 1, 2);
        return true;
    } else if (register_pointer == ADS1115_CONFIG_REGISTER) {
        memcpy(reply, config_register, 2);
    }
    memcpy(message->buf, reply, message->len < MAX_REPLY_BYTES ? message->len : MAX_REPLY_BYTES);
    return true;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    struct i2c_rdwr_ioctl_data *transaction = va_arg(arguments, void *);
    va_end(arguments);
    if (request == I2C_SLAVE || request == I2C_PEC || request == I2C_TENBIT) return 0;
    if (request != I2C_RDWR) return syscall(SYS_ioctl, fd, request, transaction);

    char contents[32] = "";
    while (pread(fd, contents, sizeof contents - 1, 0) > 0 && !strcmp(contents, "hang")) sleep(1);
    float temperature_c;
    float volts;
    bool is_acknowledged = sscanf(contents, "%f %f", &temperature_c, &volts) == 2;
    for (unsigned index = 0; is_acknowledged && index < transaction->nmsgs; index++) {
        is_acknowledged = transfer_message(&transaction->msgs[index], temperature_c, volts);
    }
    errno = ENXIO;
    return is_acknowledged ? (int)transaction->nmsgs : -1;
}

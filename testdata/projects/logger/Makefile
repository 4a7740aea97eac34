# Firmware for a data logger on a made-up microcontroller. `make run` runs it under qemu.
CC = clang
CPU = cortex-m3
LINKER = ld.lld

ifeq ($(CPU),rv32)
MACHINE = --target=riscv32-none-elf -march=rv32imac
QEMU = qemu-riscv32
else
MACHINE = --target=thumb-none-eabi -mcpu=$(CPU)
QEMU = qemu-arm
endif

CFLAGS = $(MACHINE) -Os -g -Wall -Wextra -Werror -ffreestanding -ffunction-sections -MMD -MP
LDFLAGS = $(MACHINE) -nostdlib --ld-path=$(LINKER) -Wl,--gc-sections
OBJECTS = adc.o board.o flash.o main.o power.o record.o serial.o

logger.elf: $(OBJECTS)
	$(CC) $(LDFLAGS) $^ -o $@

run: logger.elf
	@$(QEMU) $<

clean:
	rm -f logger.elf *.o *.d

.PHONY: run clean
-include $(OBJECTS:.o=.d)

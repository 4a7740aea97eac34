# The logger for a Cortex-M3. Set it up with `--cross-file cortex-m3.ini`.
project('logger', 'c', default_options: ['optimization=s', 'b_staticpic=false'])

add_project_arguments('-ffreestanding', '-ffunction-sections', language: 'c')
drivers = static_library('drivers', 'adc.c', 'flash.c', 'power.c', 'serial.c')
executable('logger.elf', 'board.c', 'main.c', 'record.c', link_with: drivers, link_args: '-Wl,--gc-sections')

ENTRY(_start)
SECTIONS {
  .text 0x100000 : {
    *(.text.before_range)
    __range_start = .;
    *(.text.in_range*)
    __range_end = .;
    *(.text .text.*) *(.boot)
    __rodata_start = .;
    *(.rodata .rodata.*)
  }
  /* qemu gives a page the rights of the last segment in it. */
  . = ALIGN(0x1000);
  .ARM.extab : { *(.ARM.extab*) }
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; }
  /* qemu cannot load a segment that has only zeros. */
  .data 0x20000000 : { LONG(1) *(.data .data.* .got .got.*) }
  .init_array : { __init_array_start = .; KEEP(*(SORT(.init_array*))) __init_array_end = .; }
  .bss : { *(.bss .bss.* COMMON) }
  __preinit_array_start = 0; __preinit_array_end = 0; __fini_array_start = 0; __fini_array_end = 0;
}

SECTIONS {
  .text 0x10000 : { *(.text*) }
  .bss 0x80000000 : { __global_pointer$ = . + 0x100; *(.sbss* .bss*) }
}

@ Starts a program on a Cortex-M board of qemu, and answers its Linux calls by semihosting.
@ Only Thumb-1 is used. RAM_END comes from the command line, and the word there is the program's entry.
    .syntax unified
    .cpu cortex-m0
    .thumb

    .equ LINUX_EXIT, 1
    .equ LINUX_WRITE, 4
    .equ SYS_WRITEC, 0x03
    .equ SYS_EXIT_EXTENDED, 0x20
    .equ APPLICATION_EXIT, 0x20026
    .equ CPACR, 0xe000ed88
    .equ FAULT_STATUS, 139

    .word RAM_END, _start, fault, fault
    .org 11 * 4
    .word linux_call

    .globl _start
    .thumb_func
_start:
    @ Switch on the floating-point unit, if there is one.
    ldr r0, =CPACR
    ldr r1, =0xf << 20
    str r1, [r0]
    isb
    ldr r0, [sp]
    bx r0

    .thumb_func
fault:
    movs r0, #FAULT_STATUS
exit:
    mov r1, r0
    ldr r0, =APPLICATION_EXIT
    push {r0, r1}
    mov r1, sp
    movs r0, #SYS_EXIT_EXTENDED
    bkpt 0xab

@ Any other call is ignored. The processor has saved r0 to r3, and restores them on return.
    .thumb_func
linux_call:
    cmp r7, #LINUX_EXIT
    beq exit
    cmp r7, #LINUX_WRITE
    bne 2f
    str r2, [sp]
1:  subs r2, #1
    bmi 2f
    movs r0, #SYS_WRITEC
    bkpt 0xab
    adds r1, #1
    b 1b
2:  bx lr

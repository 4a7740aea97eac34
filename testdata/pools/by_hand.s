@ Pools that are reached in other ways than by loads of whole words.
    .syntax unified
    .thumb

    .macro function name
    .section .text.\name, "ax", %progbits
    .globl \name
    .p2align 2
    .type \name, %function
\name:
    .endm

    .macro end name
    .size \name, . - \name
    .endm

    function keeps_computed
    mov r1, pc
    ldr r1, [r1, #8]
    ldr r0, 1f
    adds r0, r0, r1
    bx lr
    .p2align 2
1:  .word 0x9e3779b9
    end keeps_computed

    function keeps_string
    adr r1, 2f
    ldrb r1, [r1, #1]
    ldr r0, 1f
    adds r0, r0, r1
    bx lr
    .p2align 2
1:  .word 0x9e3779b9
2:  .asciz "abc"
    end keeps_string

    function keeps_label
    ldr r0, 1f
    bx lr
    .p2align 2
    .globl label_in_pool
label_in_pool:
1:  .word 0x85ebca6b
    end keeps_label

    function keeps_half
    ldr r0, 1f
    adr r1, 1f
    ldrh r1, [r1, #2]
    adds r0, r0, r1
    bx lr
    .p2align 2
1:  .word 0x85ebca6b
    end keeps_half

@ A debugger or a boot loader may look for such a mark.
    function keeps_unread
    ldr r0, 1f
    bx lr
    .p2align 2
1:  .word 0x9e3779b9
    .word 0x600dc0de
    end keeps_unread

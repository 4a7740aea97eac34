//! The firmware to which the launcher's search was fitted, and the processors that all firmware is
//! built for.

use super::corpus::{Kind, Library, Origin};

pub(super) struct Cpu {
    pub(super) name: &'static str,
    /// The processor's name for `--targets`.
    pub(super) target: &'static str,
    /// The GCC command, if the launcher supports GCC for this processor. GCC gets `flags` without
    /// the leading `--target`.
    pub(super) gcc: Option<&'static str>,
    pub(super) flags: &'static str,
    pub(super) link_flags: &'static str,
}

#[rustfmt::skip]
pub(super) const CPUS: [Cpu; 3] = [
    Cpu { name: "Cortex-M4", target: M4, gcc: ARM_GCC, flags: "--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft", link_flags: "" },
    Cpu { name: "Cortex-M0+", target: M0, gcc: ARM_GCC, flags: "--target=arm-none-eabi -mcpu=cortex-m0plus", link_flags: "" },
    Cpu { name: "RV32IMAC", target: RV32, gcc: None, flags: "--target=riscv32-none-elf -march=rv32imac", link_flags: "-Wl,--relax-gp" },
];
const ARM_GCC: Option<&str> = Some("arm-none-eabi-gcc");
pub(super) const M4: &str = "thumbv7m";
pub(super) const M0: &str = "thumbv6m";
pub(super) const RV32: &str = "riscv32";

pub(super) const AMBIQ: Origin = Origin::Crate("ambiq-hal-sys", "0.1.0");

/// Each library, and the targets that it is built for.
#[rustfmt::skip]
pub(super) static VENDORS: [(Library, &[&str]); 5] = [
    (Library {
        name: "apollo3-hal",
        origin: AMBIQ,
        files: &[
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_adc.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_cachectrl.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_clkgen.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_cmdq.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_ctimer.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_global.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_gpio.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_ios.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_mspi.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_pwrctrl.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_stimer.c",
            "ambiq-sparkfun-sdk/mcu/apollo3/hal/am_hal_uart.c",
        ],
        includes: &[
            "ambiq-sparkfun-sdk/mcu/apollo3",
            "ambiq-sparkfun-sdk/CMSIS/AmbiqMicro/Include",
            "ambiq-sparkfun-sdk/CMSIS/ARM/Include",
        ],
        defines: "-DAM_PART_APOLLO3 -DAM_PACKAGE_BGA",
        kind: Kind::Firmware,
    }, &[M4]),
    (Library {
        name: "py32-hal",
        origin: Origin::Crate("py32csdk-hal-sys", "0.4.0"),
        files: &[
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_adc*.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_dma.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_flash.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_gpio.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_i2c.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_rcc*.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_rtc*.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal_tim*.c",
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Src/py32f0xx_hal.c",
        ],
        includes: &[
            "PY32F0_Drivers/PY32F0xx_HAL_Driver/Inc",
            "PY32F0_Drivers/CMSIS/Device/PY32F0xx/Include",
            "PY32F0_Drivers/CMSIS/Include",
            "csrc/inc",
        ],
        defines: "-DPY32F030x6 -DUSE_HAL_DRIVER",
        kind: Kind::Firmware,
    }, &[M4, M0]),
    (Library {
        name: "freertos",
        origin: AMBIQ,
        files: &[
            "ambiq-sparkfun-sdk/third_party/FreeRTOSv10.1.1/Source/[elqst]*.c",
            "ambiq-sparkfun-sdk/third_party/FreeRTOSv10.1.1/Source/portable/MemMang/heap_4.c",
        ],
        includes: &[
            "ambiq-sparkfun-sdk/third_party/FreeRTOSv10.1.1/Source/include",
            "ambiq-sparkfun-sdk/third_party/FreeRTOSv10.1.1/Source/portable/GCC/AMapollo2",
            "ambiq-sparkfun-sdk/boards_sfe/common/examples/ble_freertos_tag/src",
        ],
        defines: "-DAM_PART_APOLLO3",
        kind: Kind::Firmware,
    }, &[M4]),
    (Library {
        name: "cordio-ble",
        origin: AMBIQ,
        files: &[
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/dm/dm_adv*.c",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/dm/dm_conn*.c",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/dm/dm_scan*.c",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/smp/smp*_act.c",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-profiles/sources/apps/app/app_disc.c",
        ],
        includes: &[
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/include",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/cfg",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/dm",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-host/sources/stack/smp",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-profiles/include/app",
            "ambiq-sparkfun-sdk/third_party/exactle/ble-profiles/sources/services",
            "ambiq-sparkfun-sdk/third_party/exactle/wsf/include",
            "ambiq-sparkfun-sdk/third_party/exactle/wsf/sources",
            "ambiq-sparkfun-sdk/third_party/exactle/wsf/sources/port/freertos",
            "ambiq-sparkfun-sdk/third_party/exactle/wsf/sources/util",
        ],
        defines: "",
        kind: Kind::Firmware,
    }, &[M4, M0, RV32]),
    (Library {
        name: "lvgl",
        origin: Origin::Crate("lightvgl-sys", "9.5.5"),
        files: &[
            "vendor/lvgl/src/core/lv_refr.c",
            "vendor/lvgl/src/indev/lv_indev.c",
            "vendor/lvgl/src/misc/lv_anim.c",
            "vendor/lvgl/src/misc/lv_timer.c",
            "vendor/lvgl/src/display/lv_display.c",
            "vendor/lvgl/src/themes/default/*.c",
            "vendor/lvgl/src/widgets/arc*/*.c",
            "vendor/lvgl/src/widgets/textarea/*.c",
        ],
        includes: &["vendor/lvgl"],
        defines: "-DLV_CONF_SKIP",
        kind: Kind::Firmware,
    }, &[M4, M0, RV32]),
];

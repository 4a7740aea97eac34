//! The held-out firmware: no parameter was fitted to these libraries, so they show what a user can
//! expect. To keep that true, never choose a setting by their results.

use super::corpus::{Kind, LIBOPENCM3, Library, Origin};
use super::vendors::{AMBIQ, M0, M4, RV32};

/// Each library, and the targets that it is built for.
#[rustfmt::skip]
pub(super) static UNFITTED: [(Library, &[&str]); 5] = [
    (Library {
        name: "apollo2-hal",
        origin: AMBIQ,
        files: &["ambiq-sparkfun-sdk/mcu/apollo2/hal/am_hal_[acgipstu]*.c"],
        includes: &[
            "ambiq-sparkfun-sdk/mcu/apollo2",
            "ambiq-sparkfun-sdk/CMSIS/AmbiqMicro/Include",
            "ambiq-sparkfun-sdk/CMSIS/ARM/Include",
        ],
        defines: "-DAM_PART_APOLLO2 -DAM_PACKAGE_BGA",
        kind: Kind::Firmware,
    }, &[M4]),
    (Library {
        name: "efm32-hal",
        origin: LIBOPENCM3,
        files: &["libopencm3/lib/efm32/common/*.c", "libopencm3/lib/usb/usb_efm32.c"],
        includes: &["libopencm3/include"],
        defines: "-DEFM32LG",
        kind: Kind::Firmware,
    }, &[M4, M0, RV32]),
    (Library {
        name: "lwip",
        origin: Origin::Crate("lwip", "0.4.0"),
        files: &["old-src/core/*.c", "old-src/core/ipv4/*.c"],
        includes: &["old-src/include", "old-src/custom"],
        defines: "",
        kind: Kind::Firmware,
    }, &[M4, M0, RV32]),
    (Library {
        name: "tinyusb",
        origin: Origin::Crate("tinyusb-sys", "0.1.0"),
        files: &[
            "tinyusb/src/tusb.c",
            "tinyusb/src/common/*.c",
            "tinyusb/src/device/*.c",
            "tinyusb/src/class/[cm][ds]c/*_device.c",
        ],
        includes: &["tinyusb/src", "tinyusb/examples/device/cdc_msc/src"],
        defines: "-DCFG_TUSB_MCU=OPT_MCU_STM32F1",
        kind: Kind::Firmware,
    }, &[M4, M0, RV32]),
    (Library {
        name: "fatfs",
        origin: Origin::Crate("fatfs-sys", "0.2.0"),
        files: &["fatfs/source/ff.c"],
        includes: &["fatfs/source"],
        defines: "",
        kind: Kind::Firmware,
    }, &[M4, M0, RV32]),
];

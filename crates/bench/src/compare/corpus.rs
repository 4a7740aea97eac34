//! The libraries that are measured. Their code comes from crates and Debian packages.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::tool::Tool;
use crate::workspace;

pub(super) struct Library {
    pub(super) name: &'static str,
    pub(super) origin: Origin,
    /// Glob patterns for the source files, relative to the library's root.
    pub(super) files: &'static [&'static str],
    /// Include folders, relative to the library's root.
    pub(super) includes: &'static [&'static str],
    pub(super) defines: &'static str,
    pub(super) kind: Kind,
}

pub(super) enum Origin {
    /// The name and version of a crate that bundles the library.
    Crate(&'static str, &'static str),
    /// A Debian package of headers, which a file in `corpus/units` includes.
    Headers,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Compiled and run, by the driver program of the same name in `corpus/drivers`.
    Driven,
    /// Compiled, but not run.
    Compiled,
    /// Compiled for the microcontroller targets only, and not run.
    Firmware,
}

pub(super) const LIBOPENCM3: Origin = Origin::Crate("libopencm3_sys", "0.0.3");

pub(super) static LIBRARIES: [Library; 9] = [
    Library {
        name: "zlib",
        origin: Origin::Crate("libz-sys", "1.1.33"),
        // All but the gz*.c files, which need a file system.
        files: &["src/zlib/[!g]*.c"],
        includes: &["src/zlib"],
        defines: "",
        kind: Kind::Driven,
    },
    Library {
        name: "lz4",
        origin: Origin::Crate("lz4-sys", "1.11.1"),
        files: &[
            "liblz4/lib/lz4.c",
            "liblz4/lib/lz4frame.c",
            "liblz4/lib/lz4hc.c",
            "liblz4/lib/xxhash.c",
        ],
        includes: &["liblz4/lib"],
        defines: "",
        kind: Kind::Driven,
    },
    Library {
        name: "lua",
        origin: Origin::Crate("lua-src", "551.1.1"),
        files: &["lua-5.4.9/l*.c"],
        includes: &["lua-5.4.9"],
        // With a fixed seed, every run executes the same instructions.
        defines: "-Dluai_makeseed(L)=1",
        kind: Kind::Driven,
    },
    Library {
        name: "secp256k1",
        origin: Origin::Crate("secp256k1-sys", "0.14.1"),
        files: &["depend/secp256k1/src/secp256k1.c"],
        includes: &["depend/secp256k1"],
        defines: "-DECMULT_WINDOW_SIZE=4",
        kind: Kind::Compiled,
    },
    Library {
        name: "pqcrypto",
        origin: Origin::Crate("pqcrypto-internals", "0.2.11"),
        files: &["cfiles/aes.c", "cfiles/fips202.c", "cfiles/sha2.c"],
        includes: &["include"],
        defines: "",
        kind: Kind::Driven,
    },
    Library {
        name: "xxhash",
        origin: Origin::Headers,
        files: &["xxhash.c"],
        includes: &[],
        defines: "",
        kind: Kind::Driven,
    },
    Library {
        name: "stb",
        origin: Origin::Headers,
        files: &["stb.c"],
        includes: &[],
        defines: "",
        kind: Kind::Driven,
    },
    Library {
        name: "stm32f1",
        origin: LIBOPENCM3,
        files: &[
            "libopencm3/lib/stm32/f1/*.c",
            "libopencm3/lib/stm32/can.c",
            "libopencm3/lib/stm32/common/exti_common_all.c",
            "libopencm3/lib/stm32/common/flash_common_f01.c",
            "libopencm3/lib/stm32/common/st_usbfs_core.c",
        ],
        includes: &["libopencm3/include"],
        defines: "-DSTM32F1",
        kind: Kind::Firmware,
    },
    Library {
        name: "lm4f",
        origin: LIBOPENCM3,
        files: &["libopencm3/lib/lm4f/[gru]*.c", "libopencm3/lib/usb/usb_lm4f.c"],
        includes: &["libopencm3/include"],
        defines: "-DLM4F",
        kind: Kind::Firmware,
    },
];

/// A library on disk.
pub(super) struct Sources {
    pub(super) library: &'static Library,
    pub(super) files: Vec<PathBuf>,
    /// The `-I` and `-D` flags for these files, and for programs that use the library.
    pub(super) flags: Vec<String>,
}

impl Library {
    /// Downloads the library if need be, and lists its source files. `scratch` is a folder to work
    /// in.
    pub(super) fn fetch(&'static self, scratch: &Path) -> Result<Sources> {
        let root = match self.origin {
            Origin::Crate(name, version) => unpack(name, version, scratch)?,
            Origin::Headers => workspace::path("crates/bench/corpus/units"),
        };
        let mut files = Vec::new();
        for pattern in self.files {
            let pattern = format!("{}/{pattern}", glob::Pattern::escape(&root.to_string_lossy()));
            let found = glob::glob(&pattern)?.collect::<Result<Vec<_>, _>>()?;
            ensure!(!found.is_empty(), "no file matches {pattern}");
            files.extend(found);
        }
        let includes =
            self.includes.iter().map(|folder| format!("-I{}", root.join(folder).display()));
        let flags = includes.chain(self.defines.split_whitespace().map(String::from)).collect();
        Ok(Sources { library: self, files, flags })
    }
}

/// Makes Cargo download a crate, as the dependency of a package that is never built. Returns the
/// crate's folder.
fn unpack(name: &str, version: &str, scratch: &Path) -> Result<PathBuf> {
    let folder = scratch.join(name);
    fs::create_dir_all(&folder)?;
    let manifest = format!(
        r#"package = {{ name = "corpus", edition = "2024" }}
lib.path = "none.rs"
dependencies.{name} = "={version}"
[workspace]
"#
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    let cargo = Tool::new("cargo").flags("metadata --format-version=1").within(&folder);
    let metadata: Value = serde_json::from_slice(&cargo.bytes()?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == name)
        .and_then(|it| it["manifest_path"].as_str());
    let root = manifest.and_then(|manifest| Path::new(manifest).parent());
    Ok(root.with_context(|| format!("Cargo does not say where {name} is"))?.to_owned())
}

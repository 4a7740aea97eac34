# With --emit-relocs, deleted and replaced instructions leave no stale relocations.
. "$(dirname "$0")/idioms.bash"
for compiler in "$(gcc_for m3)" "$(clang_for m3)" "$(gcc_for m0)"; do
  idioms "$compiler" "-Os $SECTIONS" -Wl,--emit-relocs; shrinks
  # Each relocation follows the instruction or word that it applies to.
  llvm-objdump-22 -dr ours.elf | awk '
    /R_ARM_THM_MOVW/ && last !~ /movw/ || /R_ARM_THM_MOVT/ && last !~ /movt/ || /R_ARM_THM_CALL/ && last !~ /\tbl/ ||
      /R_ARM_THM_PC/ && last !~ /ldr/ { print last; print; wrong = 1 }
    !/R_ARM/ { last = $0 }
    END { exit wrong }'
done

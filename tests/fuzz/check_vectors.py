"""Checks in the generated code that each hot loop uses vector instructions, on both processors."""

import re
import subprocess
import sys

INTEGERS = "bfloat16", "float16", "int8", "uint8", "int16", "uint16", "int32"
SCANS = "mark_rows", "mark_columns"
# A function, and an instruction at the heart of its loop on x86-64 and on aarch64.
HOT_LOOPS = {
    "bbc_unpack_frames": (r"cvtdq2ps", r"scvtf\s+v"),
    "find_not_finite": (r"vpmaxud.*ymm", r"umax\s+v"),
    **{f"{scan}_float32": (r"vcmp\w+ps.*ymm", r"fcmg[et]\s+v") for scan in SCANS},
    **{f"{scan}_{name}": (r"vpcmp.*ymm", r"\tcm[gh]\w\s+v") for scan in SCANS for name in INTEGERS},
    **{
        f"mark_above_{name}": (r"vcmp\w+ps.*ymm", r"fcmg[et]\s+v")
        for name in ("float32", *INTEGERS)
    },
    "combine_tile": (r"vmulps.*ymm", r"fmul\s+v"),
    "combine_cells": (r"vmulps.*ymm", r"fmul\s+v"),
    "mean_bins": (r"vmulps.*ymm", r"fmul\s+v"),
    "rank_few": (r"vpcmpgtd.*ymm", r"cmg[te]\s+v"),
    "resample_strip": (r"vmulps.*ymm", r"fmul\s+v"),
    "tint_packed": (r"vpmullw.*ymm", r"(umull2?|umlal2?|mul|mla)\s+v"),
    "shade_mask": (r"vpcmpeqb.*ymm", r"cm(eq|tst)\s+v"),
    "format_small": (r"vpmulld.*ymm", r"(mul|mls|mla)\s+v"),
    "suppress": (r"vdivps.*ymm", r"fdiv\s+v"),
    "is_suppressed": (r"vmulps.*ymm", r"fmul\s+v"),
    "(draw_patches|bbc_warp_picture)": (r"vpshufb.*ymm", r"tbl\s+v"),
    "paint_row": (r"vpxor.*ymm", r"eor\s+v"),
    "(shuffle_row|lines_of|bbc_sample_row)": (r"vpshufb.*ymm", r"tbl\s+v"),
    "blend_lines": (r"vpmulhuw.*ymm", r"umull2?\s+v"),
    "mix_lines": (r"vpmulhw.*ymm", r"smull2?\s+v"),
    **{f"to_{name}": (r"vmulps.*ymm", r"fmul\s+v") for name in ("float32", "8_bits", "16_bits")},
    "convert_halves": (r"vcvtps2ph.*ymm", r"fcvtn\s+v"),
    "to_plain_bytes": (r"vpackuswb.*ymm", r"(shrn|uzp\d|addhn)\s+v"),
    "interleave": (r"vpshufb.*ymm", r"st3\s"),
    "hardware_crc": (r"crc32", r"crc32cx"),
    "blend_rows": (r"vpmullw.*ymm", r"(mla|mul)\s+v"),
    "(shuffle_columns|bbc_scale_picture)": (r"vpshufb.*ymm", r"tbl\s+v"),
    "adjust": (r"vpmulhuw.*ymm", r"umull2?\s+v"),
}


def missing_in(path: str) -> list[str]:
    with open(path, "rb") as file:
        is_arm = file.read(20)[18] == 183  # the ELF header's machine
    tool = "aarch64-linux-gnu-objdump" if is_arm else "objdump"
    code = subprocess.run([tool, "-d", path], check=True, capture_output=True, text=True).stdout
    return [
        f"{path}: {name} has no {patterns[is_arm]}"
        for name, patterns in HOT_LOOPS.items()
        if not re.search(rf"<{name}(_avx2)?(\.[\w.]+)?>:\n(.+\n)*?.*{patterns[is_arm]}", code)
    ]


if __name__ == "__main__":
    if missing := [line for path in sys.argv[1:] for line in missing_in(path)]:
        sys.exit("\n".join(missing))
    print(f"{len(HOT_LOOPS)} hot loops are vectorised in each of {', '.join(sys.argv[1:])}")

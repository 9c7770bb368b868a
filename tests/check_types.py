"""Misuse that mypy must notice. It reports an `ignore` that is no longer needed."""

import bbox_codec as bc

bc.decode("text", 1, 2)  # type: ignore[arg-type]
bc.decode(b"", 1, 2, kind="boxes")  # type: ignore[arg-type]
bc.convert("pets", "out", "json")  # type: ignore[arg-type]
bc.Preprocessor((640, 640), resize="fit")  # type: ignore[arg-type]
bc.no_such_name()  # type: ignore[attr-defined]

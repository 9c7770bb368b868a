"""The peer of `bbox-codec decode` on one frame. Without NumPy, it starts at once."""

import struct
import sys

WIDTH, HEIGHT = 1280, 720

with open(sys.argv[1], "rb") as file:
    count = int.from_bytes(file.read(4), "little")
    records = struct.iter_unpack("<iiiifi", file.read(24 * count))
print("frame,x1,y1,x2,y2,score,class_id")
for x, y, w, h, score, class_id in records:
    x1, x2 = (min(max(edge, 0), WIDTH) for edge in (x, x + w))
    y1, y2 = (min(max(edge, 0), HEIGHT) for edge in (y, y + h))
    print(0, x1, y1, x2, y2, score, class_id, sep=",")

"""The peer of `bbox-codec postprocess` on YOLOv8's exported tensor, for a 1280 x 720 picture."""

import sys

import numpy as np

from benchmarks.heads.peers import yolov8_exported
from benchmarks.heads.steps import Camera

found = yolov8_exported([np.load(sys.argv[1])], Camera.of((1280, 720), (0.5, 0.5), (0, 140)))
print("frame,x1,y1,x2,y2,score,class_id")
for corners, score, class_id in zip(found["xyxy"], found["score"], found["class_id"]):
    print(0, *corners, score, class_id, sep=",")

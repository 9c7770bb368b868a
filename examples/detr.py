"""Runs DETR on a photograph, and draws what BoxDecoder makes of its raw heads.

    pip install '.[images]' torch transformers timm scikit-image
    python examples/detr.py out.jpg [PICTURE]

The default picture is scikit-image's "coffee", by Rachel Michetti (CC0).
"""

import sys

import torch
from skimage import data
from transformers import AutoImageProcessor, AutoModelForObjectDetection

import bbox_codec as bc

MODEL = "facebook/detr-resnet-50"

picture = bc.drawing.read(sys.argv[2]) if len(sys.argv) > 2 else data.coffee()
pixels = AutoImageProcessor.from_pretrained(MODEL)(picture, return_tensors="pt").pixel_values
model = AutoModelForObjectDetection.from_pretrained(MODEL).eval()
with torch.inference_mode():
    outputs = model(pixels)

decoder = bc.BoxDecoder("detr", (pixels.shape[3], pixels.shape[2]), score_threshold=0.7)
found = decoder(outputs, picture.shape[1], picture.shape[0])
print(found)
bc.drawing.save(sys.argv[1], bc.drawing.draw(picture, found, model.config.id2label))

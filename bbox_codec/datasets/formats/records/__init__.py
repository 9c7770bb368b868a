"""TFRecords with the keys of TensorFlow's Object Detection API, or with plain arrays."""

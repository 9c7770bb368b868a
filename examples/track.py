"""Gives each object in a recording of payloads a track id, and writes the boxes as CSV.

pip install trackers
python examples/track.py camera.bbox 2404 1280 720 tracks.csv
"""

import sys

from trackers import ByteTrackTracker

import bbox_codec as bc


def tracked(batches):
    tracker = ByteTrackTracker()
    for batch in batches:
        for found in batch:  # empty frames too, so that lost tracks age
            updated = tracker.update(found.drop_empty().to_supervision())
            yield bc.Detections.from_supervision(updated, found.size)


if __name__ == "__main__":
    recording, frame_size, width, height, output = sys.argv[1:]
    batches = bc.read_recording(recording, int(width), int(height), frame_size=int(frame_size))
    bc.export.write(tracked(batches), output)

import io


class Counting(io.BytesIO):
    """Counts the bytes that are read from it."""

    count = 0

    def readinto(self, buffer):
        self.count += (size := super().readinto(buffer))
        return size

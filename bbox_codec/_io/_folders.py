"""The user's own folders."""

import os


def cache_folder(name: str) -> str:
    """Where we keep things of this name that can be made or downloaded again."""
    import platformdirs

    return os.path.join(platformdirs.user_cache_dir("bbox_codec"), name)

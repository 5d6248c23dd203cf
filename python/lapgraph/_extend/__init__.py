"""Values at new points."""

from lapgraph._extend.extension import DEFAULTS, blocks, check_extension, extend, extension_mass

__all__ = ["DEFAULTS", "blocks", "check_extension", "extend", "extension_mass"]

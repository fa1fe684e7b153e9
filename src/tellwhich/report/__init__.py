"""One offline page: measurements, then charts, then sections in an escaping template."""

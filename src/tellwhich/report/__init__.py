"""One offline page, drawn from what `workflow` measured: charts, then sections, then an escaping template."""

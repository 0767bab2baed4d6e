"""From a folder of exports to a data set that is known to be sound: drafting its manifest, and checking it."""

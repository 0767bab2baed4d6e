"""Reading recordings: manifests, labels, sensors, video and public data sets."""

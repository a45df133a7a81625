"""The napari plugin. Only this package imports napari, Qt or magicgui."""

PLUGIN, DOCK, BATCH = "napari-cdbn-tracker", "CDBN Tracker", "Batch"

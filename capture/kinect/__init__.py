"""The Azure Kinect and Orbbec Femto: the driver, the calibration and the set-up checks."""

"""Multi-attribute spaces (Scheirer, Kumar, Belhumeur and Boult, CVPR 2012): calibration and search."""

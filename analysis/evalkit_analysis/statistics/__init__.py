"""The statistics that both analyses use: cluster variances, intervals, corrections, looks and the fitter."""

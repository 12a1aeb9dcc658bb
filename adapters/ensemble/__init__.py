"""Systems that are made of other systems: votes, stacking, calibration, selection and `auto`."""

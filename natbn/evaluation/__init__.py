"""Many runs: resampling, cross-validation, comparing graphs, and the experiment of Xiang and Sun."""

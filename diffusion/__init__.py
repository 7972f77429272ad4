"""The DSEE sampler, written against a denoiser protocol, and the backends that run it."""

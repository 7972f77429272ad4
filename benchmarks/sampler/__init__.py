"""Speed, memory use and edit quality of the diffusion sampler."""

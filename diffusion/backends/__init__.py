"""The backend protocol and the diffusers backends. The ComfyUI backend is in nodes/."""
